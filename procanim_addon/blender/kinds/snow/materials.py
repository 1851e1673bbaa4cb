"""The ready materials, for the flakes, the settled snow and the ground round it."""

from __future__ import annotations

import bpy

from ...nodes.builder import Builder, Value
from ...nodes.shading import Shader, new_material, no_light_sampling, ready_material
from .flake_shape import cover_and_grain
from .playback import COVER

_WHITE = (0.86, 0.89, 0.93, 1.0)


def _ready(name: str, shader: Shader) -> bpy.types.Material:
    return ready_material(name, lambda _: no_light_sampling(new_material(name, _WHITE[:3], shader)))


def _tilted(nodes: Builder, normal: Value, colour: Value, amount: float) -> Value:
    """Return a normal that a noise's colour has tilted."""
    tilt = nodes.vector("MULTIPLY_ADD", colour, (amount,) * 3, (-amount / 2,) * 3)
    return nodes.vector("NORMALIZE", nodes.vector("ADD", normal, tilt))


def flakes() -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        cover, grain = cover_and_grain(nodes)
        normal = _tilted(nodes, nodes.node("ShaderNodeNewGeometry")["Incoming"], grain, 5.0)
        # Ice passes light on, so a flake has no dark side. The glow stands in for what it scatters.
        front, back = (
            nodes.shade(n, _WHITE, Normal=normal) for n in ("BsdfDiffuse", "BsdfTranslucent")
        )
        lit = nodes.shade("AddShader", front, back)
        ice = nodes.shade("AddShader", lit, nodes.shade("Emission", _WHITE, 0.3))
        return nodes.shade("MixShader", cover, nodes.shade("BsdfTransparent"), ice)

    return _ready("ProcAnim Snowflake", shader)


def _lying(nodes: Builder) -> tuple[Value, Value]:
    """Return the shader of snow that lies, matte and grainy with a sheen, and its grain."""
    options = {"Scale": 22.0, "Detail": 1.0, "Roughness": 0.8}
    position = nodes.node("ShaderNodeTexCoord")["Object"]  # In metres, at any Unit Scale.
    share, colour = nodes.node("ShaderNodeTexNoise", position, **options).values()
    normal = _tilted(nodes, nodes.node("ShaderNodeNewGeometry")["Normal"], colour, 0.4)
    matte = nodes.shade("BsdfDiffuse", _WHITE, Normal=normal)
    sheen = nodes.shade("BsdfAnisotropic", (1, 1, 1, 1), 0.5, Normal=normal)
    return nodes.shade("MixShader", 0.05, matte, sheen), share


def surface() -> bpy.types.Material:
    """Return the settled snow's material. Thin snow is speckled."""

    def shader(nodes: Builder) -> Value:
        snow, share = _lying(nodes)
        cover = list(nodes.node("ShaderNodeAttribute", attribute_name=COVER).values())[2]
        needed = nodes.remap(share, 0.25, 0.75, 0.0, 0.5)
        opaque = nodes.remap(nodes.math("SUBTRACT", cover, needed), 0.0, 0.5, 0.0, 1.0)
        return nodes.shade("MixShader", opaque, nodes.shade("BsdfTransparent"), snow)

    return _ready("ProcAnim Snow", shader)


def ground() -> bpy.types.Material:
    return _ready("ProcAnim Snow Ground", lambda nodes: _lying(nodes)[0])
