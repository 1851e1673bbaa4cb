"""The ready materials, for the flakes and for the settled snow."""

from __future__ import annotations

import bpy

from ...nodes.builder import Builder, Value
from ...nodes.shading import Shader, new_material, no_light_sampling, ready_material
from .playback import COVER

_WHITE = (0.86, 0.89, 0.93, 1.0)


def _ready(name: str, shader: Shader) -> bpy.types.Material:
    return ready_material(name, lambda _: no_light_sampling(new_material(name, _WHITE[:3], shader)))


def flakes() -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        # Ice passes light on, so a flake has no dark side. The glow stands in for that.
        lit = nodes.shade("BsdfDiffuse", _WHITE)
        return nodes.shade("AddShader", lit, nodes.shade("Emission", _WHITE, 0.15))

    return _ready("ProcAnim Snowflake", shader)


def surface() -> bpy.types.Material:
    """Return the settled snow's material: matte and grainy, with a sheen. Thin snow is speckled."""

    def shader(nodes: Builder) -> Value:
        geometry = nodes.node("ShaderNodeNewGeometry")
        options = {"Scale": 22.0, "Detail": 1.0, "Roughness": 0.8}
        position = nodes.node("ShaderNodeTexCoord")["Object"]  # In metres, at any Unit Scale.
        share, colour = nodes.node("ShaderNodeTexNoise", position, **options).values()
        tilt = nodes.vector("MULTIPLY_ADD", colour, (0.4,) * 3, (-0.2,) * 3)
        normal = nodes.vector("NORMALIZE", nodes.vector("ADD", geometry["Normal"], tilt))
        matte = nodes.shade("BsdfDiffuse", _WHITE, Normal=normal)
        sheen = nodes.shade("BsdfAnisotropic", (1, 1, 1, 1), 0.5, Normal=normal)
        snow = nodes.shade("MixShader", 0.05, matte, sheen)
        cover = list(nodes.node("ShaderNodeAttribute", attribute_name=COVER).values())[2]
        needed = nodes.remap(share, 0.25, 0.75, 0.0, 0.5)
        opaque = nodes.remap(nodes.math("SUBTRACT", cover, needed), 0.0, 0.5, 0.0, 1.0)
        return nodes.shade("MixShader", opaque, nodes.shade("BsdfTransparent"), snow)

    return _ready("ProcAnim Snow", shader)
