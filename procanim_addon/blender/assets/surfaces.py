"""Materials for the sets. Patterns lie in object space, so that a set may stand anywhere."""

from __future__ import annotations

from collections.abc import Sequence

import bpy

from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, not_a_lamp
from .props import noise, rgba, srgb


def place(nodes: Builder) -> Value:
    return nodes.node("ShaderNodeTexCoord")["Object"]


def between(nodes: Builder, share: Value, codes: Sequence[str]) -> Value:
    return nodes.ramp(share, [(i / (len(codes) - 1), srgb(code)) for i, code in enumerate(codes)])


def finish(nodes: Builder, colour: Value, gloss: float = 0, roughness: float = 0.25) -> Value:
    """Diffuse with a share of tinted gloss, which is far cheaper than the Principled shader."""
    matte = nodes.shade("BsdfDiffuse", colour)
    if not gloss:
        return matte
    return nodes.shade("MixShader", gloss, matte, nodes.shade("BsdfAnisotropic", colour, roughness))


def filled(nodes: Builder, shader: Value, colour: Value, amount: float) -> Value:
    """With a glow that stands in for bounced light, which would make a draft noisy."""
    return nodes.shade("AddShader", shader, nodes.shade("Emission", colour, amount))


def mottled(
    name: str, codes: Sequence[str], scale: float | Sequence[float], gloss: float = 0
) -> bpy.types.Material:
    def shader(nodes: Builder) -> Value:
        stretch = (scale,) * 3 if isinstance(scale, int | float) else scale
        where = nodes.vector("MULTIPLY", place(nodes), stretch)
        blots = nodes.shade("TexNoise", where, Scale=1.0, Detail=2.5, Roughness=0.7)
        return finish(
            nodes, between(nodes, nodes.remap(blots, 0.25, 0.75, 0, 1), codes), gloss, 0.35
        )

    return new_material(name, srgb(codes[0]), shader)


def piecemeal(name: str, codes: Sequence[str], glow: float = 0) -> bpy.types.Material:
    """Each loose part has its own colour."""

    def shader(nodes: Builder) -> Value:
        share = nodes.node("ShaderNodeNewGeometry")["Random Per Island"]
        colour = between(nodes, share, codes)
        return nodes.shade(
            "AddShader", finish(nodes, colour), nodes.shade("Emission", colour, glow)
        )

    return not_a_lamp(new_material(name, srgb(codes[0]), shader))


def masonry(
    name: str, codes: Sequence[str], size: tuple[float, float], upright: bool = False
) -> bpy.types.Material:
    """Bricks or slabs in two colours, with joints of a third."""

    def shader(nodes: Builder) -> Value:
        x, y, z = nodes.xyz(place(nodes))
        flat = nodes.shade("CombineXYZ", x, z if upright else y, 0.0)
        colours = ((*srgb(code), 1) for code in codes)
        sizes = {"Brick_Width": size[0], "Row_Height": size[1], "Mortar_Size": 0.008}
        bricks = nodes.shade("TexBrick", flat, *colours, Scale=1.0, **sizes)
        options = {"Scale": 1.6, "Detail": 4.0, "Roughness": 0.75, "noise_dimensions": "2D"}
        stains = nodes.remap(nodes.shade("TexNoise", flat, **options), 0.25, 0.7, 0.45, 1.0)
        return finish(nodes, nodes.vector("SCALE", bricks, stains))

    return new_material(name, srgb(codes[0]), shader)


def planks(
    name: str, codes: Sequence[str], size: tuple[float, float], polish: float
) -> bpy.types.Material:
    """Boards along X in two colours, with joints of a third."""

    def shader(nodes: Builder) -> Value:
        sizes = {"Brick_Width": size[0], "Row_Height": size[1], "Mortar_Size": 0.012 * size[1]}
        boards = nodes.shade("TexBrick", place(nodes), *map(rgba, codes), Scale=1.0, **sizes)
        grain = noise(nodes, place(nodes), (2 / size[0], 9 / size[1], 0), 2)
        wood = finish(nodes, nodes.vector("SCALE", boards, nodes.remap(grain, 0.2, 0.7, 0.78, 1.0)))
        if not polish:
            return wood
        varnish = nodes.shade("BsdfAnisotropic", (1, 1, 1, 1), 0.15)
        return nodes.shade("MixShader", polish, wood, varnish)

    return new_material(name, srgb(codes[0]), shader)


def water(
    name: str, tint: str, scale: Sequence[float], tilt: float, pace: float
) -> bpy.types.Material:
    """A rippled mirror."""

    def shader(nodes: Builder) -> Value:
        drift = nodes.shade("Value")
        drift.driver_add("default_value").driver.expression = f"frame * {pace}"
        where = nodes.vector(
            "MULTIPLY_ADD", place(nodes), scale, nodes.shade("CombineXYZ", 0, 0, drift)
        )
        waves = nodes.node("ShaderNodeTexNoise", where, Scale=1.0, Detail=1.0)["Color"]
        normal = nodes.vector("MULTIPLY_ADD", waves, (tilt, tilt, 0), (-tilt / 2, -tilt / 2, 1))
        normal = nodes.vector("NORMALIZE", normal)
        return nodes.shade("BsdfAnisotropic", (*srgb(tint), 1), 0.0, Normal=normal)

    return new_material(name, srgb(tint), shader)
