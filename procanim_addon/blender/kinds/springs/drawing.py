"""Nodes that draw the springs themselves, coloured by strain."""

from __future__ import annotations

from ....core.solvers.springs.look import DRAWINGS
from ...nodes import cache_nodes
from ...nodes.builder import Builder, Value

STRAIN, COLOUR = "strain", "strain_color"
_SQUEEZED_TO_STRETCHED = (
    (0.0, (0.02, 0.12, 0.9)),
    (0.5, (0.7, 0.7, 0.65)),
    (1.0, (0.9, 0.03, 0.01)),
)
_SIDES = 8
#: A line's share of a tube's radius.
_LINE = 0.25


def swept(nodes: Builder, curves: Value, profile: Value, radius: Value, caps: Value) -> Value:
    """Sweep a profile along curves, at this radius."""
    mesh = nodes.geo(
        "CurveToMesh", nodes.geo("SetCurveRadius", curves, Radius=radius), profile, Fill_Caps=caps
    )
    if "Scale" in mesh.node.inputs:  # From 4.5 the radius counts only if it is plugged in.
        nodes.tree.links.new(nodes.geo("InputRadius"), mesh.node.inputs["Scale"])
    return mesh


def springs(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Draw each spring as a line or a tube, with its strain and colour as attributes."""
    index, position = nodes.geo("InputIndex"), nodes.geo("InputPosition")
    spring = nodes.math("FLOOR", nodes.math("DIVIDE", index, 2))
    one, other, rest = nodes.xyz(nodes.row(inputs["Springs"], "FLOAT_VECTOR", position, spring))
    a, b = (nodes.row(inputs["Points"], "FLOAT_VECTOR", position, end) for end in (one, other))
    count = nodes.math("MULTIPLY", cache_nodes.point_count(nodes, inputs["Springs"]), 2)
    ends = nodes.geo("Points", count, nodes.switch("VECTOR", nodes.math("MODULO", index, 2), a, b))

    strain = nodes.math(
        "DIVIDE", nodes.math("SUBTRACT", nodes.vector("DISTANCE", a, b), rest), rest
    )
    ends = nodes.store(ends, STRAIN, "FLOAT", strain)
    share = nodes.math("DIVIDE", nodes.attribute(STRAIN), inputs["Strain Range"])
    colour = nodes.ramp(nodes.math("MULTIPLY_ADD", share, 0.5, 0.5), _SQUEEZED_TO_STRETCHED)
    lines = nodes.geo("PointsToCurves", nodes.store(ends, COLOUR, "FLOAT_COLOR", colour), spring)

    # Even lines are a mesh: Blender does not render the curves of a mesh object.
    is_tube = nodes.math("SUBTRACT", inputs["Draw"], DRAWINGS.index("lines"))
    ring = nodes.geo("CurvePrimitiveCircle", nodes.switch("INT", is_tube, 3, _SIDES))
    thinness = nodes.switch("FLOAT", is_tube, _LINE, 1.0)
    radius = nodes.math("MULTIPLY", inputs["Spring Radius"], thinness)
    drawn = swept(nodes, lines, ring, radius, False)
    drawn = nodes.geo("SetPosition", drawn, Position=cache_nodes.to_object(nodes, position))
    own, ready = inputs["Material"], inputs["Ready Material"]
    material = nodes.switch("MATERIAL", nodes.is_unset(own), own, ready)
    return nodes.geo("SetMaterial", drawn, Material=material)
