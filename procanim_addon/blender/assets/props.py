"""Colours, plain meshes and node snippets that the other assets and the demo sets share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..nodes.builder import Builder, Value
from ..nodes.shading import new_material, no_light_sampling

Colour = tuple[float, float, float]


def srgb(code: str) -> Colour:
    """Convert a hex colour such as "#a8301f" to the linear values that shaders take."""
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
    """Add a smooth-shaded mesh object with one material to a collection."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(points).tolist(), [], faces, shade_flat=False)
    mesh.materials.append(material)
    obj = bpy.data.objects.new(name, mesh)
    collection.objects.link(obj)
    return obj


def grid_faces(rows: int, columns: int, first: int = 0) -> list[tuple[int, ...]]:
    """Return the quads of a grid whose vertices are numbered row by row from `first`."""
    corners = (first + r * columns + c for r in range(rows - 1) for c in range(columns - 1))
    return [(i, i + 1, i + columns + 1, i + columns) for i in corners]


def floor(
    collection: bpy.types.Collection, name: str, half: float, material: bpy.types.Material
) -> bpy.types.Object:
    """Add a square in the XY plane, `half` from its centre to each side."""
    corners = [(x, y, 0) for y in (-half, half) for x in (-half, half)]
    return mesh_object(collection, name, corners, grid_faces(2, 2), material)


def unlit(name: str, colour: Colour) -> bpy.types.Material:
    """Make a material of one flat colour, which renders without noise and lights nothing."""
    material = new_material(name, colour, lambda nodes: nodes.shade("Emission", (*colour, 1)))
    return no_light_sampling(material)


def height(nodes: Builder, vector: Value) -> Value:
    return nodes.node("ShaderNodeSeparateXYZ", vector)["Z"]


def noise(nodes: Builder, vector: Value, scale: Sequence[float], detail: float) -> Value:
    """Return 2D noise, which is half the cost of 3D noise."""
    stretched = nodes.vector("MULTIPLY", vector, scale)
    return nodes.shade("TexNoise", stretched, Scale=1.0, Detail=detail, noise_dimensions="2D")
