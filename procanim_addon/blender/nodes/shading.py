"""Makes materials and worlds from a function that builds their shader."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import bpy

from ..base import compat
from .builder import Builder, Value

Shader = Callable[[Builder], Value]
#: Marks a ready material, and holds its first name.
READY = "procanim_ready"


def _fill(owner: bpy.types.ID, output: str, shader: Shader) -> None:
    nodes = Builder(compat.node_tree(owner))
    nodes.tree.nodes.clear()
    nodes.node(output, shader(nodes))
    nodes.arrange()


def new_material(name: str, viewport: Sequence[float], shader: Shader) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color = (*viewport, 1)
    _fill(material, "ShaderNodeOutputMaterial", shader)
    return material


def ready_material(
    name: str,
    make: Callable[[str], bpy.types.Material],
    fits: Callable[[bpy.types.Material], bool] = lambda _: True,
) -> bpy.types.Material:
    """Return the file's copy of a built-in material, even if renamed, or else make one."""
    for material in bpy.data.materials:
        if material.get(READY) == name and not material.library and fits(material):
            return material
    material = make(name)
    material[READY] = name
    return material


def no_light_sampling(material: bpy.types.Material) -> bpy.types.Material:
    """Keep Cycles from sampling an emissive material as a light, and return the material."""
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"
    return material


def new_world(name: str, shader: Shader) -> bpy.types.World:
    world = bpy.data.worlds.new(name)
    _fill(world, "ShaderNodeOutputWorld", shader)
    return world
