"""Nodes that colour the particles as their birthplace, and hand its colour and UV to materials."""

from __future__ import annotations

import bpy

from .....core.solvers.emitter.extras import COLUMNS
from .....core.solvers.emitter.paint.settings import COLOR, UV
from ....nodes.builder import Builder, Value, shared_name
from ..particles import Inputs, has, with_extra

#: The names under which materials read them. To Cycles, plain `uv` is a model's own UV map.
SOURCE_COLOR, SOURCE_UV = "source_color", "source_uv"
UV_MAP = "UVMap"
#: The grey of the default Color over Life.
_NEUTRAL = 0.8
_ADDED = ".ProcAnim Source Colors"


def tinted(nodes: Builder, ramp: Value) -> Value:
    """Return the source's colour times the ramp's, or just the ramp's if the source gave none.

    The ramp changes nothing from its default grey up to white.
    """
    own = nodes.attribute(COLOR.name, "FLOAT_COLOR")
    raised = nodes.vector("MINIMUM", nodes.vector("SCALE", ramp, 1 / _NEUTRAL), (1, 1, 1))
    product = nodes.mix("RGBA", 1.0, own, nodes.vector("MAXIMUM", ramp, raised), "MULTIPLY")
    return nodes.switch("RGBA", own.node.outputs["Exists"], ramp, product)


def named_for_materials(nodes: Builder, points: Value) -> Value:
    colour, uv = (
        nodes.attribute(COLOR.name, "FLOAT_COLOR"),
        nodes.attribute(UV.name, "FLOAT_VECTOR"),
    )
    coloured = nodes.store(points, SOURCE_COLOR, "FLOAT_COLOR", colour)
    points = nodes.switch("GEOMETRY", has(nodes, points, COLOR.name), points, coloured)
    mapped = nodes.store(points, SOURCE_UV, "FLOAT_VECTOR", uv)
    return nodes.switch("GEOMETRY", has(nodes, points, UV.name), points, mapped)


def with_uv_map(nodes: Builder, geometry: Value, domain: str) -> Value:
    """Give points, or a mesh that was made from them, the source's UV as a UV map of their own."""
    uv = nodes.attribute(SOURCE_UV, "FLOAT_VECTOR")
    mapped = nodes.store(geometry, UV_MAP, "FLOAT2", uv, domain)
    return nodes.switch("GEOMETRY", has(nodes, geometry, SOURCE_UV), geometry, mapped)


def add_to_older(group: bpy.types.NodeTree) -> None:
    """Have a playback group from before particles had colours show them, after its styling."""
    parts = {shared_name(node.node_tree): node for node in group.nodes if node.type == "GROUP"}
    style = parts.get(".ProcAnim Style")
    if style is None or group.library or _ADDED in parts:
        return
    names = (node.inputs.get("Name") for node in style.node_tree.nodes)
    if all(name.default_value != SOURCE_COLOR for name in names if name):
        targets = [link.to_socket for link in style.outputs[0].links]
        coloured = Builder(group).group(_ADDED, _coloured, {"Points": style.outputs[0]})
        coloured.node.location = style.location.x, style.location.y - 300
        for target in targets:
            group.links.new(coloured, target)


def _coloured(nodes: Builder, inputs: Inputs) -> Value:
    points = inputs["Points"]
    for name in (COLOR.name, UV.name):
        points = with_extra(nodes, points, name, COLUMNS[name])
    colour = tinted(nodes, nodes.attribute("particle_color", "FLOAT_COLOR"))
    return named_for_materials(nodes, nodes.store(points, "particle_color", "FLOAT_COLOR", colour))
