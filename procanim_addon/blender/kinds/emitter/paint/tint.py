"""Nodes that colour the particles as their birthplace, and hand its colour and UV to materials."""

from __future__ import annotations

from .....core.solvers.emitter.paint.settings import COLOR, UV
from ....nodes.builder import Builder, Value
from ..particles import has

#: The names under which materials read them. To Cycles, plain `uv` is a model's own UV map.
SOURCE_COLOR, SOURCE_UV = "source_color", "source_uv"
UV_MAP = "UVMap"
#: The grey of the default Color over Life.
_NEUTRAL = 0.8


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
