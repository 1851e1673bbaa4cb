"""Nodes that draw the springs themselves, coloured by strain."""

from __future__ import annotations

from .. import playback
from ..nodes import Builder, Value

STRAIN, COLOUR = "strain", "strain_color"
_SQUEEZED_TO_STRETCHED = (
    (0.0, (0.02, 0.12, 0.9)),
    (0.5, (0.7, 0.7, 0.65)),
    (1.0, (0.9, 0.03, 0.01)),
)
_SIDES = 6


def swept(nodes: Builder, curves: Value, profile: Value, radius: Value, caps: Value) -> Value:
    mesh = nodes.geo(
        "CurveToMesh", nodes.geo("SetCurveRadius", curves, Radius=radius), profile, Fill_Caps=caps
    )
    if "Scale" in mesh.node.inputs:  # From 4.5 the radius counts only if it is plugged in.
        nodes.tree.links.new(nodes.geo("InputRadius"), mesh.node.inputs["Scale"])
    return mesh


def springs(nodes: Builder, inputs: dict[str, Value]) -> Value:
    index, position = nodes.geo("InputIndex"), nodes.geo("InputPosition")
    spring = nodes.math("FLOOR", nodes.math("DIVIDE", index, 2))
    one, other, rest = nodes.xyz(nodes.row(inputs["Springs"], "FLOAT_VECTOR", position, spring))
    a, b = (nodes.row(inputs["Points"], "FLOAT_VECTOR", position, end) for end in (one, other))
    count = nodes.math("MULTIPLY", playback.point_count(nodes, inputs["Springs"]), 2)
    ends = nodes.geo("Points", count, nodes.switch("VECTOR", nodes.math("MODULO", index, 2), a, b))

    strain = nodes.math(
        "DIVIDE", nodes.math("SUBTRACT", nodes.vector("DISTANCE", a, b), rest), rest
    )
    ends = nodes.store(ends, STRAIN, "FLOAT", strain)
    share = nodes.math("DIVIDE", nodes.attribute(STRAIN), inputs["Strain Range"])
    colour = nodes.ramp(nodes.math("MULTIPLY_ADD", share, 0.5, 0.5), _SQUEEZED_TO_STRETCHED)
    lines = nodes.geo("PointsToCurves", nodes.store(ends, COLOUR, "FLOAT_COLOR", colour), spring)

    ring = nodes.geo("CurvePrimitiveCircle", _SIDES)
    tubes = swept(nodes, lines, ring, inputs["Spring Radius"], False)
    # A curve's radius is scaled with its object.
    scale = nodes.node("GeometryNodeObjectInfo", nodes.geo("SelfObject"))["Scale"]
    size = nodes.vector("DOT_PRODUCT", nodes.vector("ABSOLUTE", scale), (1 / 3,) * 3)
    radius = nodes.math("DIVIDE", inputs["Spring Radius"], size)
    lines = nodes.geo("SetCurveRadius", lines, Radius=radius)
    drawn = nodes.switch("GEOMETRY", nodes.math("SUBTRACT", inputs["Draw"], 1), lines, tubes)
    drawn = nodes.geo("SetPosition", drawn, Position=playback.to_object(nodes, position))
    own, ready = inputs["Material"], inputs["Ready Material"]
    material = nodes.switch("MATERIAL", nodes.is_unset(own), own, ready)
    return nodes.geo("SetMaterial", drawn, Material=material)
