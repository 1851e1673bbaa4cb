"""Adds inputs for the scene's Unit Scale and Time Stretching, and for loops, to a playback group.

A group is built to play once, in a scene in metres that is not stretched, and gains an input when
it first has to do otherwise. That is the same for every kind, for groups of earlier releases, and
for the artist's edits. With the input at its `NEUTRAL` value, the group works as it did.
"""

from __future__ import annotations

from collections.abc import Callable

import bpy

from .builder import Builder, Value, is_shared_group

UNIT_SCALE, STRETCHING = "Unit Scale", "Time Stretching"
#: The frames after which the bake repeats. "Last Frame" is then its closing frame.
PERIOD = "Loop Length"
NEUTRAL = {UNIT_SCALE: 1.0, STRETCHING: 1.0, PERIOD: 0.0}

#: Changes one node of a tree, given a function that returns the tree's new input.
_Change = Callable[[Builder, bpy.types.Node, Callable[[], Value]], None]


def add_input(group: bpy.types.NodeTree, label: str) -> None:
    """Give a group one of the inputs in `NEUTRAL`, and wire it in."""
    _rewire(group, label, _CHANGES[label])
    if label not in group.interface.items_tree:  # Nothing in it depends on that.
        _new_input(group, label)


def adapt(group: bpy.types.NodeTree, node: bpy.types.Node) -> None:
    """Wire a shared sub-group's node, new to a group, to those of these inputs that it has."""
    for label, change in _CHANGES.items():
        if label in group.interface.items_tree:
            _rewire(node.node_tree, label, change)
            if label in node.inputs:
                group.links.new(Builder(group).node("NodeGroupInput")[label], node.inputs[label])


def _new_input(tree: bpy.types.NodeTree, label: str) -> Value:
    panel = next((item for item in tree.interface.items_tree if item.item_type == "PANEL"), None)
    socket = tree.interface.new_socket(label, socket_type="NodeSocketFloat", parent=panel)
    socket.default_value = NEUTRAL[label]
    return Builder(tree).node("NodeGroupInput")[label]


def _rewire(tree: bpy.types.NodeTree, label: str, change: _Change) -> None:
    """Change a tree and its sub-groups. One that has the input has been changed already."""
    if tree.library or label in tree.interface.items_tree:
        return
    nodes = Builder(tree)
    made: list[Value] = []

    def source() -> Value:
        if not made:
            made.append(_new_input(tree, label))
        return made[0]

    for node in list(tree.nodes):
        # The artist's own groups may serve other objects, and are left alone.
        if node.type == "GROUP" and node.node_tree and is_shared_group(node.node_tree):
            _rewire(node.node_tree, label, change)
            if label in node.inputs:
                tree.links.new(source(), node.inputs[label])
        change(nodes, node, source)


def _after(nodes: Builder, output: Value, convert: Callable[[Value], Value]) -> None:
    """Insert a conversion after an output socket."""
    if targets := [link.to_socket for link in output.links]:
        for link in output.links:  # A socket that takes several links would keep this one.
            nodes.tree.links.remove(link)
        converted = convert(output)
        converted.node.location = output.node.location
        for target in targets:
            nodes.tree.links.new(converted, target)


def _before(nodes: Builder, socket: Value, convert: Callable[[Value], Value]) -> None:
    """Insert a conversion before a linked input socket."""
    if socket.is_linked:
        converted = convert(socket.links[0].from_socket)
        converted.node.location = socket.node.location
        nodes.tree.links.new(converted, socket)


def _in_metres(nodes: Builder, node: bpy.types.Node, unit: Callable[[], Value]) -> None:
    """Convert what a node reads from the scene to metres, in which the cache is stored."""

    def matrix(transform: Value) -> Value:
        scaling = nodes.out("FunctionNodeCombineTransform", Scale=unit())
        return nodes.out("FunctionNodeMatrixMultiply", scaling, transform)

    def model_size(size: Value) -> Value:
        built_in = nodes.node("NodeGroupInput")["Built In"]
        return nodes.math("MULTIPLY", size, nodes.switch("FLOAT", built_in, unit(), 1.0))

    if node.bl_idname == "GeometryNodeObjectInfo":
        _after(nodes, node.outputs["Transform"], matrix)
        _after(nodes, node.outputs["Location"], lambda xyz: nodes.vector("SCALE", xyz, unit()))
    elif node.bl_idname == "GeometryNodeInstanceOnPoints":
        has_models = "Built In" in nodes.tree.interface.items_tree
        if has_models and node.inputs["Pick Instance"].default_value:
            _before(nodes, node.inputs["Scale"], model_size)


def _stretched(nodes: Builder, node: bpy.types.Node, stretch: Callable[[], Value]) -> None:
    """Adapt motion blur and subframes to Time Stretching. Blender stretches the clock itself."""

    def blurred(geometry: Value) -> Value:
        # Cycles takes `velocity` to be per second of the rendered film.
        velocity = nodes.vector("SCALE", nodes.attribute("velocity", "FLOAT_VECTOR"), stretch())
        scaled = nodes.store(geometry, "velocity", "FLOAT_VECTOR", velocity)
        return nodes.switch("GEOMETRY", nodes.math("COMPARE", stretch(), 1, 0), scaled, geometry)

    def exact(wanted: Value) -> Value:
        return nodes.math("ADD", wanted, nodes.math("FRACT", stretch()))

    if node.bl_idname == "GeometryNodeGeometryToInstance":
        for link in node.inputs[0].links:
            _after(nodes, link.from_socket, blurred)
    elif node.type == "GROUP" and "Exact Subframes" in node.inputs:
        _before(nodes, node.inputs["Exact Subframes"], exact)


def _looped(nodes: Builder, node: bpy.types.Node, period: Callable[[], Value]) -> None:
    """Wrap a time round the loop, before it is clamped between the first frame and the last."""
    if node.bl_idname != "ShaderNodeClamp":
        return
    ends = [link.from_socket for name in ("Min", "Max") for link in node.inputs[name].links]

    def wrapped(time: Value) -> Value:
        within = nodes.math("FLOORED_MODULO", nodes.math("SUBTRACT", time, ends[0]), period())
        return nodes.switch("FLOAT", period(), time, nodes.math("ADD", ends[0], within))

    if [socket.name for socket in ends] == ["First Frame", "Last Frame"]:
        _before(nodes, node.inputs["Value"], wrapped)


_CHANGES: dict[str, _Change] = {UNIT_SCALE: _in_metres, STRETCHING: _stretched, PERIOD: _looped}
