"""Materials for the built-in models."""

from __future__ import annotations

import bpy

from ...assets import models
from ...nodes.builder import Builder, Value
from ...nodes.shading import new_material
from .playback import RANDOM_ATTRIBUTE

Colour = tuple[float, float, float]

_PLAIN = "ProcAnim Boid"


def plain() -> bpy.types.Material:
    """Return the default material, which is made once per file."""
    existing = bpy.data.materials.get((_PLAIN, None))
    return existing or boid(_PLAIN, [(0.85, 0.16, 0.03), (1.0, 0.55, 0.08)])


def boid(
    name: str,
    colors: list[Colour],
    roughness: float = 0.4,
    metallic: float = 0.0,
    specular: float = 0.5,
    back: Colour | None = None,
    marked: bool = False,
) -> bpy.types.Material:
    """Make a material in which each boid takes its own shade from `colors`.

    `back` darkens what faces up, as on a fish. With `marked`, the shades tint the model's own
    markings.
    """

    def shader(nodes: Builder) -> Value:
        # One of the two is zero, depending on whether the boids are joined into one mesh.
        own = [
            nodes.node("ShaderNodeAttribute", attribute_type=owner, attribute_name=RANDOM_ATTRIBUTE)
            for owner in ("INSTANCER", "GEOMETRY")
        ]
        share = nodes.math("ADD", *(list(outputs.values())[2] for outputs in own))
        steps = max(len(colors) - 1, 1)
        colour = nodes.ramp(share, [(i / steps, rgb) for i, rgb in enumerate(colors)])
        if marked:
            markings = nodes.shade("Attribute", attribute_name=models.MARKINGS)
            colour = nodes.mix("RGBA", 1.0, colour, markings, "MULTIPLY")
        if back:
            normal = nodes.node("ShaderNodeNewGeometry")["Normal"]
            up = nodes.node("ShaderNodeSeparateXYZ", normal)["Z"]
            colour = nodes.mix("RGBA", nodes.remap(up, 0.15, 0.7, 0, 1), colour, (*back, 1))
        return nodes.shade(
            "BsdfPrincipled",
            Base_Color=colour,
            Roughness=roughness,
            Metallic=metallic,
            Specular_IOR_Level=specular,
        )

    return new_material(name, colors[0], shader)
