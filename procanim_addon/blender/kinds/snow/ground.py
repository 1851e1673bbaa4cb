"""Finds the ground under snow that is being added, or makes one."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...assets import props
from ...base import units
from ...base.placement import world_matrix
from ...base.scenes import scene_of
from ...scene import simulation
from . import materials

#: A flat object is a ground if it spans this share of a box, as a selected floor does.
_SPAN = 0.75
#: The greatest height over width of a flat object, and of a level one.
_FLAT, _LEVEL = 0.15, 0.02
#: The radius of a new ground, in widths of the box.
_RADIUS = 12.0
_SIDES = 64


def _corners(obj: bpy.types.Object, corners: list[Vector]) -> np.ndarray:
    points = np.array([world_matrix(obj) @ Vector(corner) for corner in corners])
    return np.array([points.min(axis=0), points.max(axis=0)])


def _grounds(scene: bpy.types.Scene, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """Return the bounds (2, 3) of the meshes that render, and lie all along a box's floor."""
    found, middle, half = [], (low + high)[:2] / 2, (high - low)[:2] / 2
    for obj in scene.objects:
        if obj.type != "MESH" or obj.hide_render or simulation.is_simulation(obj):
            continue
        start, end = bounds = _corners(obj, obj.bound_box)
        reach = half * (_SPAN if _steepness(bounds) < _FLAT else 1)
        spans = (start[:2] <= middle - reach).all() and (end[:2] >= middle + reach).all()
        if spans and start[2] < high[2]:
            found.append(bounds)
    return found


def _steepness(bounds: np.ndarray) -> float:
    *sides, height = bounds[1] - bounds[0]
    return height / max(min(sides), 1e-9)


def level_under(scene: bpy.types.Scene, low: np.ndarray, high: np.ndarray) -> float | None:
    """Return the height of the level ground that a box stands in or near above, if there is one."""
    tops = [each[1, 2] for each in _grounds(scene, low, high) if _steepness(each) < _LEVEL]
    lowest = low[2] - (high - low).max()
    return max((top for top in tops if lowest <= top < high[2]), default=None)


def ensure(snow: bpy.types.Object) -> bool:
    """Lay a field of old snow under the snow's box, unless it has a ground. Return if it did."""
    low, high = _corners(snow, [vertex.co for vertex in snow.data.vertices])
    bpy.context.view_layer.update()
    if _grounds(scene_of(snow), low, high):
        return False
    angles = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
    rim = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    rim *= _RADIUS * (high - low)[:2].max()
    collection, faces = simulation.collection_of(snow), [range(_SIDES)]
    ground = props.mesh_object(collection, f"{snow.name} Ground", rim, faces, materials.ground())
    # It hides the speckled dusting, which would only darken it.
    dusting = simulation.value_of(snow, simulation.kind_of(snow).settings["dusting"])
    ground.location = (*(low + high)[:2] / 2, low[2] + dusting / units.of(snow))
    return True
