"""Builds node trees from Python expressions, the same way in every Blender version."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import bpy

#: A socket, or a plain value to type into one.
Value: TypeAlias = Any


def _usable(sockets: Any) -> list[bpy.types.NodeSocket]:
    # Nodes with a data type keep hidden sockets of the other types, under the same names.
    return [socket for socket in sockets if socket.enabled]


class Builder:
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

    def geo(self, kind: str, /, *inputs: Value, **named: Value) -> Value:
        return self.out(f"GeometryNode{kind}", *inputs, **named)

    def shade(self, kind: str, /, *inputs: Value, **named: Value) -> Value:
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

    def attribute(self, name: str, data_type: str = "FLOAT") -> Value:
        return self.geo("InputNamedAttribute", name, data_type=data_type)

    def store(self, geometry: Value, name: str, data_type: str, value: Value) -> Value:
        return self.geo(
            "StoreNamedAttribute", geometry, Name=name, Value=value, data_type=data_type
        )

    def remove(self, geometry: Value, *names: str) -> Value:
        for name in names:
            geometry = self.geo("RemoveAttribute", geometry, Name=name)
        return geometry

    def random(self, seed: int, low: Value = 0.0, high: Value = 1.0) -> Value:
        """A number for each id."""
        return self.out("FunctionNodeRandomValue", low, high, Seed=seed, data_type="FLOAT")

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
