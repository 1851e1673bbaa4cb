"""The meshes of the smoke benchmarks, which both sides build alike. It runs in Blender 3.4 too."""

from __future__ import annotations

from typing import Any

import bpy

#: The side of the domain in m. It stands on the floor, which is its only closed side.
SIDE, FPS = 4.0, 24


def add_source(scene: str) -> Any:
    if scene == "fire":
        bpy.ops.mesh.primitive_monkey_add(size=0.8, location=(0, 0, 0.55))
    else:
        bpy.ops.mesh.primitive_uv_sphere_add(radius=0.3, location=(0, 0, 0.45))
    return bpy.context.object


def add_obstacle() -> Any:
    """Add a mesh in the plume's way, which no primitive could stand in for."""
    bpy.ops.mesh.primitive_monkey_add(size=0.8, location=(0, 0, 1.5))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.fill_holes(sides=0)
    bpy.ops.object.mode_set(mode="OBJECT")
    return bpy.context.object
