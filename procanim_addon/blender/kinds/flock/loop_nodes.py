"""Has each boid beat its wings a whole number of times in a loop.

A group gains these nodes when it first plays one, as do groups of earlier releases.
"""

from __future__ import annotations

import bpy

from ...nodes import playback
from ...nodes.builder import Builder, Value
from ...nodes.scene_nodes import PERIOD

_RATE, _NAME = "Rate", "Whole Beats"


def add(modifier: bpy.types.NodesModifier) -> None:
    group = modifier.node_group
    if not playback.has_input(modifier, PERIOD) or group.library or _NAME in group.nodes:
        return
    for node in filter(_counts_cycles, group.nodes[:]):
        nodes, socket = Builder(group), node.inputs[1]
        inputs = nodes.node("NodeGroupInput") | {_RATE: socket.links[0].from_socket}
        rate = nodes.group(f".ProcAnim {_NAME}", _rate, inputs, _RATE, PERIOD, "Frame Rate")
        rate.node.name, rate.node.location = _NAME, (node.location.x - 220, node.location.y + 220)
        group.links.new(rate, socket)


def _counts_cycles(node: bpy.types.Node) -> bool:
    """Return whether a node turns the seconds and a boid's rate into its cycles."""
    if node.bl_idname != "ShaderNodeMath" or node.operation != "MULTIPLY_ADD":
        return False
    if not (node.inputs[0].is_linked and node.inputs[1].is_linked):
        return False
    seconds = node.inputs[0].links[0].from_node
    divisors = seconds.inputs[1].links if getattr(seconds, "operation", "") == "DIVIDE" else ()
    return any(link.from_socket.name == "Frame Rate" for link in divisors)


def _rate(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return the nearest rate at which a moving model's cycles fit the loop."""
    lap = nodes.math("DIVIDE", inputs[PERIOD], inputs["Frame Rate"])
    beats = nodes.math("ROUND", nodes.math("MULTIPLY", inputs[_RATE], lap))
    beats = nodes.math("MAXIMUM", beats, nodes.math("GREATER_THAN", inputs[_RATE], 0.0))
    return nodes.switch("FLOAT", inputs[PERIOD], inputs[_RATE], nodes.math("DIVIDE", beats, lap))
