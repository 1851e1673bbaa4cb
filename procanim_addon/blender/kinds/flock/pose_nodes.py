"""Adds the nodes by which a herd or a perching flock picks its poses, to a group that needs them.

Groups of earlier releases gain them in the same way, and other flocks in the file pass them by.
"""

from __future__ import annotations

import bpy

from ...nodes import cache_nodes, playback
from ...nodes.builder import Builder, Value
from .playback import size_factor

_ROWS, _OWN_VARIANTS = "Pose Rows", "Baked Variants"
_INDEX = "Flying Index"
_READ = ("Poses", "Scale Random", "First Frame", "Last Frame", "Frame Rate", "Time Offset", "Speed")


def set_rows(modifier: bpy.types.NodesModifier, rows: int, has_variants: bool) -> None:
    """Say how many rows each variant's poses are in, or 0, and if the frames name the variants."""
    if rows and not playback.has_input(modifier, _ROWS) and not modifier.node_group.library:
        _add(modifier.node_group)
    if playback.has_input(modifier, _ROWS):
        playback.set_inputs(modifier, {_ROWS: rows, _OWN_VARIANTS: has_variants})


def _add(group: bpy.types.NodeTree) -> None:
    panel = next((item for item in group.interface.items_tree if item.item_type == "PANEL"), None)
    group.interface.new_socket(_ROWS, socket_type="NodeSocketInt", parent=panel)
    group.interface.new_socket(_OWN_VARIANTS, socket_type="NodeSocketBool", parent=panel)
    nodes = Builder(group)
    instancer = next(
        (n for n in group.nodes if n.bl_idname == "GeometryNodeInstanceOnPoints"), None
    )
    if instancer and (socket := instancer.inputs["Instance Index"]).is_linked:
        inputs = nodes.node("NodeGroupInput") | {_INDEX: socket.links[0].from_socket}
        index = nodes.group(
            ".ProcAnim Boid Pose", _index, inputs, _INDEX, _ROWS, _OWN_VARIANTS, *_READ
        )
        index.node.location = instancer.location.x - 220, instancer.location.y + 320
        group.links.new(index, socket)


def _index(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the child to show, given the one that would be if all of a variant were one cycle."""
    math, plain, each, rows = nodes.math, inputs[_INDEX], inputs["Poses"], inputs[_ROWS]
    time, cadence = cache_nodes.bake_time(nodes, inputs), nodes.attribute("cadence")
    since = math("SUBTRACT", time, math("FLOOR", math("ADD", time, 0.5)))
    since = math("DIVIDE", since, inputs["Frame Rate"])
    # A larger animal's strides are longer.
    cycles = math("MULTIPLY_ADD", cadence, since, nodes.attribute("cycles"))
    size = size_factor(nodes, inputs)
    # By the end of a loop it has taken a whole number of them.
    slip = math("DIVIDE", nodes.attribute("slip"), size)
    odd = math(
        "MULTIPLY", math("SUBTRACT", slip, math("ROUND", slip)), nodes.attribute("slip_share")
    )
    cycles = math("SUBTRACT", math("DIVIDE", cycles, size), odd)
    count = math("DIVIDE", each, rows)
    paced = math("MODULO", math("ROUND", math("MULTIPLY", math("FRACT", cycles), count)), count)
    clocked = math("FLOOR", math("DIVIDE", math("MODULO", plain, each), rows))
    pose = nodes.switch("FLOAT", math("GREATER_THAN", cadence, 0.0), clocked, paced)
    row = math("MINIMUM", nodes.attribute("pose_row"), math("SUBTRACT", rows, 1))
    variant = math("FLOOR", math("DIVIDE", plain, each))
    variant = nodes.switch("FLOAT", inputs[_OWN_VARIANTS], variant, nodes.attribute("variant"))
    index = math("MULTIPLY_ADD", variant, each, math("MULTIPLY_ADD", row, count, pose))
    return nodes.switch("FLOAT", rows, plain, index)
