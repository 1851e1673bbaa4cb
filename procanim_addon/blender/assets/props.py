"""Pieces that the sets share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ..base import units
from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, not_a_lamp

Colour = tuple[float, float, float]


def srgb(code: str) -> Colour:
    """A colour as a picker shows it, in the linear values that shaders take."""
    red, green, blue = (int(code[i : i + 2], 16) / 255 for i in (1, 3, 5))
    return red**2.2, green**2.2, blue**2.2


def rgba(code: str) -> tuple[float, ...]:
    return (*srgb(code), 1)


def mesh_object(
    collection: bpy.types.Collection,
    name: str,
    points: Any,
    faces: Any,
    material: bpy.types.Material,
) -> bpy.types.Object:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(points).tolist(), [], faces, shade_flat=False)
    mesh.materials.append(material)
    obj = bpy.data.objects.new(name, mesh)
    collection.objects.link(obj)
    return obj


def grid_faces(rows: int, columns: int, first: int = 0) -> list[tuple[int, ...]]:
    corners = (first + r * columns + c for r in range(rows - 1) for c in range(columns - 1))
    return [(i, i + 1, i + columns + 1, i + columns) for i in corners]


def floor(
    collection: bpy.types.Collection, name: str, half: float, material: bpy.types.Material
) -> bpy.types.Object:
    corners = [(x, y, 0) for y in (-half, half) for x in (-half, half)]
    return mesh_object(collection, name, corners, grid_faces(2, 2), material)


def unlit(name: str, colour: Colour) -> bpy.types.Material:
    """For silhouettes: one flat colour, which renders without noise and lights nothing."""
    material = new_material(name, colour, lambda nodes: nodes.shade("Emission", (*colour, 1)))
    return not_a_lamp(material)


def sun(
    collection: bpy.types.Collection,
    toward: Sequence[float],
    colour: Colour,
    strength: float,
    angle: float,
) -> None:
    light = bpy.data.lights.new("Sun", "SUN")
    light.color, light.energy, light.angle = colour, strength, angle
    obj = bpy.data.objects.new("Sun", light)
    obj.rotation_euler = Vector(toward).to_track_quat("Z", "Y").to_euler()
    collection.objects.link(obj)


def lamp(
    collection: bpy.types.Collection,
    name: str,
    location: Sequence[float],
    colour: Colour,
    watts: float,
    radius: float,
    flicker: float = 0,
) -> None:
    """Sets have one, two or four lights, which a draft's four samples share without noise."""
    light, unit = bpy.data.lights.new(name, "POINT"), units.scale(bpy.context.scene)
    watts, radius = watts / unit**2, radius / unit
    light.color, light.energy, light.shadow_soft_size = colour, watts, radius
    if flicker:
        waves = "sin(frame * 1.3) * sin(frame * 0.47 + 1)"
        light.driver_add("energy").driver.expression = f"{watts} * (1 + {flicker} * {waves})"
    obj = bpy.data.objects.new(name, light)
    obj.location = location
    collection.objects.link(obj)


def spot(
    collection: bpy.types.Collection,
    name: str,
    location: Sequence[float],
    target: Sequence[float],
    colour: Colour,
    watts: float,
    degrees: float,
) -> None:
    light, unit = bpy.data.lights.new(name, "SPOT"), units.scale(bpy.context.scene)
    light.color, light.energy, light.shadow_soft_size = colour, watts / unit**2, 0.08 / unit
    light.spot_size, light.spot_blend = np.radians(degrees), 0.8
    obj = bpy.data.objects.new(name, light)
    obj.location = location
    obj.rotation_euler = (Vector(location) - Vector(target)).to_track_quat("Z", "Y").to_euler()
    collection.objects.link(obj)


def view_direction(nodes: Builder) -> Value:
    """Where the ray is heading, in a world and in a material alike."""
    return nodes.vector("SCALE", nodes.node("ShaderNodeNewGeometry")["Incoming"], -1.0)


def world_place(nodes: Builder) -> Value:
    """Where in the world a material is being shaded, in metres."""
    place = nodes.node("ShaderNodeNewGeometry")["Position"]
    return nodes.vector("SCALE", place, units.scale(bpy.context.scene))


def height(nodes: Builder, vector: Value) -> Value:
    return nodes.node("ShaderNodeSeparateXYZ", vector)["Z"]


def noise(nodes: Builder, vector: Value, scale: Sequence[float], detail: float) -> Value:
    """Flat noise, which is half the cost of solid noise."""
    stretched = nodes.vector("MULTIPLY", vector, scale)
    return nodes.shade("TexNoise", stretched, Scale=1.0, Detail=detail, noise_dimensions="2D")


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
    not_a_lamp(material)
