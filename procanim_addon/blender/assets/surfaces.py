"""Cheap procedural materials. Patterns lie in object space, so that a prop may stand anywhere."""

from __future__ import annotations

from collections.abc import Sequence

import bpy

from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, no_light_sampling
from .props import srgb


def object_position(nodes: Builder) -> Value:
    return nodes.node("ShaderNodeTexCoord")["Object"]


def gradient(nodes: Builder, share: Value, codes: Sequence[str]) -> Value:
    """Return the colour at `share` along an even gradient of hex colours."""
    return nodes.ramp(share, [(i / (len(codes) - 1), srgb(code)) for i, code in enumerate(codes)])


def diffuse_gloss(
    nodes: Builder, colour: Value, gloss: float = 0, roughness: float = 0.25
) -> Value:
    """Return a diffuse shader with a share of tinted gloss, far cheaper than the Principled one."""
    matte = nodes.shade("BsdfDiffuse", colour)
    if not gloss:
        return matte
    return nodes.shade("MixShader", gloss, matte, nodes.shade("BsdfAnisotropic", colour, roughness))


def with_fill_light(nodes: Builder, shader: Value, colour: Value, amount: Value) -> Value:
    """Add a glow to a shader in place of bounced light, which would make a draft noisy."""
    return nodes.shade("AddShader", shader, nodes.shade("Emission", colour, amount))


def mottled(
    name: str, codes: Sequence[str], scale: float | Sequence[float], gloss: float = 0
) -> bpy.types.Material:
    """Make a material whose colours are mixed by noise."""

    def shader(nodes: Builder) -> Value:
        stretch = (scale,) * 3 if isinstance(scale, int | float) else scale
        where = nodes.vector("MULTIPLY", object_position(nodes), stretch)
        blots = nodes.shade("TexNoise", where, Scale=1.0, Detail=2.5, Roughness=0.7)
        return diffuse_gloss(
            nodes, gradient(nodes, nodes.remap(blots, 0.25, 0.75, 0, 1), codes), gloss, 0.35
        )

    return new_material(name, srgb(codes[0]), shader)


def random_per_island(name: str, codes: Sequence[str], glow: float = 0) -> bpy.types.Material:
    """Make a material that gives each loose part of a mesh its own colour."""

    def shader(nodes: Builder) -> Value:
        share = nodes.node("ShaderNodeNewGeometry")["Random Per Island"]
        colour = gradient(nodes, share, codes)
        return nodes.shade(
            "AddShader", diffuse_gloss(nodes, colour), nodes.shade("Emission", colour, glow)
        )

    return no_light_sampling(new_material(name, srgb(codes[0]), shader))
