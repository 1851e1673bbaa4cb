"""Nodes that put a coloured marker on each vertex that is crossed or stretched.

A playback group gains them when they are first asked for, so those of earlier releases do too.
"""

from __future__ import annotations

import bpy

from ....core.cache.flaws import CROSSED, STRETCHED
from ...nodes import cache_nodes, scene_nodes
from ...nodes.builder import Builder, Value, shared_name
from ...nodes.shading import new_material, no_light_sampling, ready_material

#: The value of the input "Draw" that shows them. To the rest of the group it means the surface.
DRAW = -1

_GROUP, _VERTICES = "ProcAnim Flaws", "ProcAnim Vertices"
#: For each flaw, its markers' colour, and their radius over the diagonal of the object's bounds.
_STYLES = {CROSSED: ((1.0, 0.02, 0.02), 0.007), STRETCHED: ((1.0, 0.7, 0.0), 0.006)}


def add_to(group: bpy.types.NodeTree) -> None:
    """Give a playback group the markers, unless it has them or is no longer fit for them."""
    parts = {shared_name(node.node_tree): node for node in group.nodes if node.type == "GROUP"}
    output = next((n.inputs[0] for n in group.nodes if n.type == "GROUP_OUTPUT"), None)
    if _GROUP in parts or _VERTICES not in parts or group.library or not (output and output.links):
        return
    nodes = Builder(group)
    inputs = {
        "Geometry": output.links[0].from_socket,
        "Points": parts[_VERTICES].outputs[0],
        "Draw": nodes.node("NodeGroupInput")["Draw"],
    }
    shown = nodes.group(_GROUP, _with_markers, inputs)
    shown.node.location = output.node.location.x, output.node.location.y - 220
    scene_nodes.adapt(group, shown.node)
    group.links.new(shown, output)


def _with_markers(nodes: Builder, inputs: dict[str, Value]) -> Value:
    bounds = nodes.node("GeometryNodeBoundBox", inputs["Points"])
    size = nodes.vector("DISTANCE", bounds["Min"], bounds["Max"])
    markers = []
    for name, (colour, radius) in _STYLES.items():
        ball = nodes.geo("MeshIcoSphere", nodes.math("MULTIPLY", size, radius), 1)
        ball = nodes.geo("SetMaterial", ball, Material=_material(name, colour))
        markers.append(nodes.geo("InstanceOnPoints", inputs["Points"], nodes.attribute(name), ball))
    # As instances, they are passed over by a Subdivision or Solidify modifier that follows.
    marked = nodes.join(
        inputs["Geometry"], cache_nodes.into_object_space(nodes, nodes.join(*markers))
    )
    wanted = nodes.math("COMPARE", inputs["Draw"], DRAW, 0.5)
    return nodes.switch("GEOMETRY", wanted, inputs["Geometry"], marked)


def _material(flaw: str, colour: tuple[float, float, float]) -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        return nodes.shade("Emission", (*colour, 1))

    return ready_material(
        f"ProcAnim {flaw.title()}",
        lambda name: no_light_sampling(new_material(name, colour, shader)),
    )
