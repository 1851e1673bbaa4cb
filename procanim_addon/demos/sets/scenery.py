"""Materials and haze for the sets' floors, walls and water."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ...blender.assets.props import noise, rgba, srgb
from ...blender.assets.surfaces import diffuse_gloss, object_position
from ...blender.base import units
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, no_light_sampling


def view_direction(nodes: Builder) -> Value:
    """Return the direction of the ray, in a world and in a material alike."""
    return nodes.vector("SCALE", nodes.node("ShaderNodeNewGeometry")["Incoming"], -1.0)


def world_position(nodes: Builder) -> Value:
    """Return the world position that a material is shading, in metres."""
    position = nodes.node("ShaderNodeNewGeometry")["Position"]
    return nodes.vector("SCALE", position, units.scale(bpy.context.scene))


def fade(material: bpy.types.Material, colour: Any, near: float, far: float) -> None:
    """Fade a material with distance into `colour(nodes)`: haze without the cost of a volume."""
    nodes = Builder(material.node_tree)
    output = next(node for node in nodes.tree.nodes if node.type == "OUTPUT_MATERIAL")
    surface = output.inputs["Surface"]
    distance = nodes.node("ShaderNodeCameraData")["View Distance"]
    unit = units.scale(bpy.context.scene)
    share = nodes.remap(distance, near / unit, far / unit, 0.0, 1.0)
    haze = nodes.shade("Emission", colour(nodes))
    nodes.tree.links.new(
        nodes.shade("MixShader", share, surface.links[0].from_socket, haze), surface
    )
    nodes.arrange()
    no_light_sampling(material)


def masonry(
    name: str, codes: Sequence[str], size: tuple[float, float], upright: bool = False
) -> bpy.types.Material:
    """Make bricks or slabs in two colours, with joints of a third."""

    def shader(nodes: Builder) -> Value:
        x, y, z = nodes.xyz(object_position(nodes))
        flat = nodes.shade("CombineXYZ", x, z if upright else y, 0.0)
        colours = ((*srgb(code), 1) for code in codes)
        sizes = {"Brick_Width": size[0], "Row_Height": size[1], "Mortar_Size": 0.008}
        bricks = nodes.shade("TexBrick", flat, *colours, Scale=1.0, **sizes)
        options = {"Scale": 1.6, "Detail": 4.0, "Roughness": 0.75, "noise_dimensions": "2D"}
        stains = nodes.remap(nodes.shade("TexNoise", flat, **options), 0.25, 0.7, 0.45, 1.0)
        return diffuse_gloss(nodes, nodes.vector("SCALE", bricks, stains))

    return new_material(name, srgb(codes[0]), shader)


def planks(
    name: str, codes: Sequence[str], size: tuple[float, float], polish: float
) -> bpy.types.Material:
    """Make boards along X in two colours, with joints of a third."""

    def shader(nodes: Builder) -> Value:
        sizes = {"Brick_Width": size[0], "Row_Height": size[1], "Mortar_Size": 0.012 * size[1]}
        boards = nodes.shade(
            "TexBrick", object_position(nodes), *map(rgba, codes), Scale=1.0, **sizes
        )
        grain = noise(nodes, object_position(nodes), (2 / size[0], 9 / size[1], 0), 2)
        wood = diffuse_gloss(
            nodes, nodes.vector("SCALE", boards, nodes.remap(grain, 0.2, 0.7, 0.78, 1.0))
        )
        if not polish:
            return wood
        varnish = nodes.shade("BsdfAnisotropic", (1, 1, 1, 1), 0.15)
        return nodes.shade("MixShader", polish, wood, varnish)

    return new_material(name, srgb(codes[0]), shader)


def water(
    name: str, tint: str, scale: Sequence[float], tilt: float, pace: float
) -> bpy.types.Material:
    """Make a rippled mirror."""

    def shader(nodes: Builder) -> Value:
        drift = nodes.shade("Value")
        drift.driver_add("default_value").driver.expression = f"frame * {pace}"
        where = nodes.vector(
            "MULTIPLY_ADD", object_position(nodes), scale, nodes.shade("CombineXYZ", 0, 0, drift)
        )
        waves = nodes.node("ShaderNodeTexNoise", where, Scale=1.0, Detail=1.0)["Color"]
        normal = nodes.vector("MULTIPLY_ADD", waves, (tilt, tilt, 0), (-tilt / 2, -tilt / 2, 1))
        normal = nodes.vector("NORMALIZE", normal)
        return nodes.shade("BsdfAnisotropic", (*srgb(tint), 1), 0.0, Normal=normal)

    return new_material(name, srgb(tint), shader)
