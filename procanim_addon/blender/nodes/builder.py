"""Builds node trees from Python expressions, the same way in every Blender version."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import bpy

from ..base import compat

#: A socket, or a plain value to type into one.
Value: TypeAlias = Any

#: Marks a shared sub-group. Raise the version when any of them changes, as files keep the old.
_SHARED, _SHARED_VERSION = "procanim_part", 4
_SOCKET_TYPES = {"VALUE": "Float", "BOOLEAN": "Bool", "RGBA": "Color"}


def is_shared_group(tree: bpy.types.NodeTree) -> bool:
    """Return whether a tree is one of the sub-groups that `Builder.group` makes."""
    return _SHARED in tree


def shared_name(tree: bpy.types.NodeTree | None) -> str:
    """Return the name that `Builder.group` made a tree under, whatever it is called now, or ""."""
    return str(tree.get(_SHARED, "")).rpartition(" ")[0] if tree else ""


def _usable(sockets: Any) -> list[bpy.types.NodeSocket]:
    # Nodes with a data type keep hidden sockets of the other types, under the same names.
    return [socket for socket in sockets if socket.enabled]


def _declare(tree: bpy.types.NodeTree, side: str, sockets: dict[str, Value]) -> None:
    for name, socket in sockets.items():
        kind = _SOCKET_TYPES.get(socket.type, socket.type.title())
        tree.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")


class Builder:
    """Adds nodes to one tree. Most methods return the new node's first output."""

    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree

    def node(self, kind: str, /, *inputs: Value, **named: Value) -> dict[str, Value]:
        """Add a node and return its outputs by name.

        Inputs go by position, None skipping one, or by their Capitalised_Name. Lower-case names
        are the node's own options.
        """
        node = self.tree.nodes.new(kind)
        for name, value in named.items():
            if name.islower():
                setattr(node, name, value)
        sockets = _usable(node.inputs)
        pairs = list(zip(sockets, inputs, strict=False))
        for name, value in named.items():
            if not name.islower():
                pairs.append((next(s for s in sockets if s.name == name.replace("_", " ")), value))
        for socket, value in pairs:
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket)
            elif value is not None:
                socket.default_value = value
        return {socket.name: socket for socket in _usable(node.outputs)}

    def out(self, kind: str, /, *inputs: Value, **named: Value) -> Value:
        """Add a node and return its first output."""
        return next(iter(self.node(kind, *inputs, **named).values()))

    def group(
        self, name: str, build: Callable[..., Value], inputs: dict[str, Value], *wanted: str
    ) -> Value:
        """Call `build(nodes, inputs)` as a sub-group that the whole file shares.

        It gets the `wanted` inputs, or all. It returns a socket or a dict of them, and so does
        this. Small groups are also far quicker to build: each new link updates its whole tree.
        """
        given = {label: inputs[label] for label in wanted or inputs}
        mark = f"{name} {_SHARED_VERSION}"
        local = (tree for tree in bpy.data.node_groups if not tree.library)
        tree = next((tree for tree in local if tree.get(_SHARED) == mark), None)
        if tree is None:
            tree = bpy.data.node_groups.new(name, self.tree.bl_idname)
            _declare(tree, "INPUT", given)
            inner = Builder(tree)
            result = build(inner, inner.node("NodeGroupInput") if given else {})
            results = result if isinstance(result, dict) else {"Result": result}
            _declare(tree, "OUTPUT", results)
            inner.node("NodeGroupOutput", *results.values())
            inner.arrange()
            tree[_SHARED] = mark
        kind = self.tree.bl_idname.replace("Tree", "Group")
        outputs = self.node(kind, *given.values(), node_tree=tree)
        return outputs.get("Result", outputs)

    def geo(self, kind: str, /, *inputs: Value, **named: Value) -> Value:
        """Add a `GeometryNode...` node."""
        return self.out(f"GeometryNode{kind}", *inputs, **named)

    def shade(self, kind: str, /, *inputs: Value, **named: Value) -> Value:
        """Add a `ShaderNode...` node, many of which also work in geometry trees."""
        return self.out(f"ShaderNode{kind}", *inputs, **named)

    def math(self, operation: str, *inputs: Value) -> Value:
        return self.shade("Math", *inputs, operation=operation)

    def vector(self, operation: str, *inputs: Value) -> Value:
        return self.shade("VectorMath", *inputs, operation=operation)

    def mix(self, data_type: str, factor: Value, a: Value, b: Value, blend: str = "MIX") -> Value:
        return self.shade("Mix", factor, a, b, data_type=data_type, blend_type=blend)

    def remap(self, value: Value, low: Value, high: Value, first: Value, last: Value) -> Value:
        """Ease from `first` to `last` as `value` goes from `low` to `high`."""
        return self.shade(
            "MapRange", value, low, high, first, last, interpolation_type="SMOOTHSTEP"
        )

    def ramp(self, value: Value, stops: Sequence[tuple[float, tuple[float, ...]]]) -> Value:
        """Map a value to a colour, through (position, RGB) stops."""
        colour = self.shade("ValToRGB", value)
        ramp = colour.node.color_ramp
        ramp.elements.remove(ramp.elements[1])
        ramp.elements[0].position = stops[0][0]
        for index, (position, rgb) in enumerate(stops):
            element = ramp.elements.new(position) if index else ramp.elements[0]
            element.color = (*rgb, 1)
        return colour

    def switch(self, data_type: str, condition: Value, no: Value, yes: Value) -> Value:
        return self.geo("Switch", condition, no, yes, input_type=data_type)

    def choose(self, data_type: str, index: Value, *options: Value) -> Value:
        """Pick one of the options by index. The others are not evaluated."""
        chosen = self.geo("IndexSwitch", index, data_type=data_type)
        while len(chosen.node.index_switch_items) < len(options):
            chosen.node.index_switch_items.new()
        for option, socket in zip(options, chosen.node.inputs[1:], strict=False):
            self.tree.links.new(option, socket)
        return chosen

    def join(self, *geometries: Value) -> Value:
        joined = self.geo("JoinGeometry")
        for geometry in reversed(geometries):  # The last one linked comes first.
            self.tree.links.new(geometry, joined.node.inputs[0])
        return joined

    def xyz(self, vector: Value) -> list[Value]:
        return list(self.node("ShaderNodeSeparateXYZ", vector).values())

    def attribute(self, name: str, data_type: str = "FLOAT") -> Value:
        return self.geo("InputNamedAttribute", name, data_type=data_type)

    def row(self, geometry: Value, data_type: str, field: Value, index: Value = None) -> Value:
        """Sample a field at a point of another geometry: by default, at this same index."""
        index = self.geo("InputIndex") if index is None else index
        return self.geo("SampleIndex", geometry, field, index, data_type=data_type)

    def is_unset(self, material: Value) -> Value:
        """Test whether a material socket is empty."""
        # No node compares materials, but one finds the faces that have none.
        sample = self.geo("SetMaterial", self.geo("MeshGrid"), Material=material)
        bare = self.geo("MaterialSelection")
        return self.geo("SampleIndex", sample, bare, data_type="BOOLEAN", domain="FACE")

    def store(
        self, geometry: Value, name: str, data_type: str, value: Value, domain: str = "POINT"
    ) -> Value:
        options = {"data_type": data_type, "domain": domain}
        return self.geo("StoreNamedAttribute", geometry, Name=name, Value=value, **options)

    def remove(self, geometry: Value, *names: str) -> Value:
        for name in names:
            geometry = self.geo("RemoveAttribute", geometry, Name=name)
        return geometry

    def remove_matching(self, geometry: Value, *patterns: str) -> Value:
        """Remove attributes by patterns with one `*` each, which may match nothing unwarned."""
        for pattern in patterns:
            geometry = self.geo("RemoveAttribute", geometry, Name=pattern)
            compat.set_option(geometry.node, "pattern_mode", "WILDCARD")
        return geometry

    def random(self, seed: int, low: Value = 0.0, high: Value = 1.0) -> Value:
        """Give each id a uniform random number."""
        return self.out("FunctionNodeRandomValue", low, high, Seed=seed, data_type="FLOAT")

    def random_vector(self, seed: int, low: float, high: float) -> Value:
        ends = (low,) * 3, (high,) * 3
        return self.out("FunctionNodeRandomValue", *ends, Seed=seed, data_type="FLOAT_VECTOR")

    def arrange(self) -> None:
        """Lay the nodes out in columns, for an artist who opens the tree."""
        depth: Counter[str] = Counter()
        # A node is always made after those that feed it, and so is each link.
        for source, target in reversed([(k.from_node, k.to_node) for k in self.tree.links]):
            depth[source.name] = max(depth[source.name], depth[target.name] + 1)
        rows: Counter[int] = Counter()
        for node in self.tree.nodes:
            column = depth[node.name]
            node.location = (-220 * column, -220 * rows[column])
            node.select = False
            rows[column] += 1
