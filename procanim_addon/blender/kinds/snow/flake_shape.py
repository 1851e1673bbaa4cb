"""Cuts a flake's sphere, in its material, into a tumbling clump of six-armed crystals.

So any number of flakes stay light points, and a near one still shows its shape.
"""

from __future__ import annotations

import math

from ...nodes.builder import Builder, Value
from .playback import FLAKE_SEED, FLAKE_TURN

#: Each crystal's centre and radius, in the flake's radii, and its rotation in the flake.
_CRYSTALS = (
    ((0.25, 0.05, 0.0), 0.74, (0.0, 0.0, 0.0)),
    ((-0.3, 0.25, 0.1), 0.58, (1.1, 0.3, 0.5)),
    ((-0.15, -0.35, -0.2), 0.55, (0.2, 1.2, 1.0)),
)
#: In a crystal's radii: half the width of an arm, and the gap from one side branch to the next.
_ARM, _BRANCH_GAP = 0.06, 0.21


def _turned(nodes: Builder, vector: Value, angles: Value) -> Value:
    return nodes.shade("VectorRotate", vector, Rotation=angles, rotation_type="EULER_XYZ")


def _crystal(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Return 1 where the ray through Point meets a dendrite of radius 1 in the plane z = 0."""
    point, ray = inputs["Point"], inputs["Ray"]
    back = nodes.math("DIVIDE", nodes.xyz(point)[2], nodes.xyz(ray)[2])
    hit = nodes.vector("SUBTRACT", point, nodes.vector("SCALE", ray, back))
    (x, y, _), radius = nodes.xyz(hit), nodes.vector("LENGTH", hit)
    # Folded into one half of one arm, which lies along X.
    angle = nodes.math("PINGPONG", nodes.math("ARCTAN2", y, x), math.pi / 6)
    along, across = (
        nodes.math("MULTIPLY", radius, nodes.math(f, angle)) for f in ("COSINE", "SINE")
    )
    # The branches leave the arm at 60 degrees, and get shorter toward its tip.
    root = nodes.math("MULTIPLY_ADD", across, -1 / math.sqrt(3), along)
    is_branch = nodes.math("LESS_THAN", nodes.math("MODULO", root, _BRANCH_GAP), 0.55 * _BRANCH_GAP)
    branch = nodes.math("MULTIPLY", is_branch, nodes.math("MULTIPLY_ADD", root, -0.5, 0.5))
    inside = nodes.math("LESS_THAN", across, nodes.math("MAXIMUM", branch, _ARM))
    return nodes.math("MULTIPLY", inside, nodes.math("LESS_THAN", radius, 1.0))


def cover_and_grain(nodes: Builder) -> tuple[Value, Value]:
    """Return how opaque the flake is at the shaded point, and a colour that varies across it.

    Geometry that lacks the flakes' attributes is wholly opaque.
    """
    geometry = nodes.node("ShaderNodeNewGeometry")
    turn = nodes.node("ShaderNodeAttribute", attribute_name=FLAKE_TURN)["Vector"]
    seed = list(nodes.node("ShaderNodeAttribute", attribute_name=FLAKE_SEED).values())[2]
    normal, incoming = geometry["Normal"], geometry["Incoming"]
    # Where the ray comes nearest to the sphere's centre, in radii and along the flake's own axes.
    nearest = nodes.vector("SUBTRACT", normal, nodes.vector("PROJECT", normal, incoming))
    point, ray = _turned(nodes, nearest, turn), _turned(nodes, incoming, turn)

    own = nodes.vector("ADD", point, seed)
    options = {"Scale": 1.7, "Detail": 3.0, "Roughness": 0.75}
    noise, grain = nodes.node("ShaderNodeTexNoise", own, **options).values()
    # The rime that holds the crystals together. Some flakes have much more of it than others.
    size = nodes.remap(nodes.math("FRACT", seed), 0.0, 1.0, 0.1, 0.55)
    edge = nodes.math("MULTIPLY_ADD", nodes.math("SUBTRACT", noise, 0.5), 1.8, size)
    radius = nodes.vector("LENGTH", point)
    depth = nodes.math("SUBTRACT", nodes.math("MINIMUM", edge, 1.0), radius)
    cover = nodes.remap(depth, 0.0, 0.15, 0.0, 1.0)
    for centre, reach, angles in _CRYSTALS:
        moved = nodes.vector("SCALE", nodes.vector("SUBTRACT", point, centre), 1 / reach)
        given = {"Point": _turned(nodes, moved, angles), "Ray": _turned(nodes, ray, angles)}
        ice = nodes.group(".ProcAnim Snow Crystal", _crystal, given)
        cover = nodes.mix("FLOAT", nodes.math("MULTIPLY", ice, 0.7), cover, 1.0)
    return nodes.math("MAXIMUM", cover, nodes.math("LESS_THAN", seed, 0.5)), grain
