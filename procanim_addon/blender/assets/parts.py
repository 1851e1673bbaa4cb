"""Builds the parts of the springs presets' subjects: meshes, vertex groups, helpers and keys."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...core.base.settings import Values
from ..base import compat, timeline
from ..base.scenes import scene_of
from ..scene import colliders, simulation
from . import props, solids

PINS, LIMITS = "Pins", "Limits"


def uv_grid(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return U and V from 0 to 1, each (rows, columns)."""
    u, v = np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows))
    return u, v


def sheet(obj: bpy.types.Object, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> None:
    """Fill an object's mesh with quads through (rows, columns) coordinates, with unit UVs."""
    mesh, faces = obj.data, props.grid_faces(*x.shape)
    mesh.from_pydata(np.dstack([x, y, z]).reshape(-1, 3).tolist(), [], faces, shade_flat=False)
    uvs = np.dstack(uv_grid(*x.shape)).reshape(-1, 2)[np.ravel(faces)]
    mesh.uv_layers.new().data.foreach_set("uv", uvs.ravel())


def chains(obj: bpy.types.Object, points: np.ndarray) -> None:
    """Fill an object's mesh with edges through (strands, points, 3), each root first."""
    starts = np.arange(points[..., 0].size).reshape(points.shape[:2])[:, :-1].ravel()
    edges = np.column_stack([starts, starts + 1])
    obj.data.from_pydata(points.reshape(-1, 3).tolist(), edges.tolist(), [])


def add_group(obj: bpy.types.Object, name: str, weights: np.ndarray) -> str:
    """Add a vertex group, and return its name, which differs if that one was taken."""
    group, rounded = obj.vertex_groups.new(name=name), np.round(weights.ravel().astype(float), 3)
    for weight in np.unique(rounded[rounded > 0]):
        group.add(np.flatnonzero(rounded == weight).tolist(), weight, "REPLACE")
    return str(group.name)


def subdivide(obj: bpy.types.Object, levels: int = 1, thickness: float = 0) -> None:
    """Add subdivision and thickness after the simulation, so that they cost a bake nothing."""
    subdivision = obj.modifiers.new("Subdivision", "SUBSURF")
    subdivision.levels, subdivision.render_levels = 1, levels
    subdivision.boundary_smooth = "PRESERVE_CORNERS"
    if thickness:
        solidify = obj.modifiers.new("Solidify", "SOLIDIFY")
        solidify.thickness, solidify.offset = thickness, 0


def modifier_before(obj: bpy.types.Object, name: str, kind: str) -> bpy.types.Modifier:
    """Add a modifier at the top of the stack, where the simulation follows it."""
    modifier = obj.modifiers.new(name, kind)
    obj.modifiers.move(len(obj.modifiers) - 1, 0)
    return modifier


def helper_object(obj: bpy.types.Object, name: str, data: bpy.types.ID | None) -> bpy.types.Object:
    """Add an object at the 3D cursor, named after `obj` and in its collection."""
    helper = bpy.data.objects.new(f"{obj.name} {name}", data)
    helper.location = scene_of(obj).cursor.location
    obj.users_collection[0].objects.link(helper)
    return helper


def prop(
    obj: bpy.types.Object, name: str, material: bpy.types.Material, *shapes: solids.Solid
) -> bpy.types.Object:
    """Add an object made of solids at the 3D cursor, named after `obj`."""
    helper = solids.add(obj.users_collection[0], f"{obj.name} {name}", material, *shapes)
    helper.location = scene_of(obj).cursor.location
    return helper


def collider(helper: bpy.types.Object, shape: str, **settings: Any) -> bpy.types.Object:
    """Make an object a collider that does not bounce, and return it."""
    colliders.add(helper, {"shape": shape, "restitution": 0.0} | settings)
    return helper


def ground(obj: bpy.types.Object, **settings: Any) -> None:
    """Add an endless plane collider at the 3D cursor. It is not rendered: a set brings its own."""
    helper = props.floor(obj.users_collection[0], f"{obj.name} Ground", 2, None)
    helper.display_type, helper.hide_render = "WIRE", True
    helper.location = scene_of(obj).cursor.location
    collider(helper, "plane", endless=True, **settings)


def key(
    obj: bpy.types.Object, path: str, index: int, keys: Iterable[tuple[float, float]]
) -> bpy.types.FCurve:
    """Insert keys of (seconds from the first frame, value), so that any frame rate moves alike."""
    scene, curve = scene_of(obj), compat.ensure_fcurve(obj, path, index)
    for seconds, value in keys:
        curve.keyframe_points.insert(
            timeline.start(scene) + seconds * simulation.frame_rate(scene), value
        )
    return curve


def place(obj: bpy.types.Object, layout: Values) -> None:
    """Move and rotate an object as a preset's scene table says."""
    obj.location = np.add(obj.location, layout.get("location", (0, 0, 0)))
    obj.rotation_euler = [math.radians(angle) for angle in layout.get("rotation", (0, 0, 0))]
