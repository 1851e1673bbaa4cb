"""A floor for grains that would otherwise fall for ever."""

from __future__ import annotations

import bpy
import numpy as np

from ...assets import props
from ...base import units
from ...base.placement import world_bounds, world_matrix
from ...scene import colliders, simulation, vanishing
from .grain_setup import world_points

#: How far under a point the floor is, in metres, to leave room for a pile.
_DROP = 1.5
_SETTINGS = {"shape": "plane", "endless": True, "restitution": 0.2, "friction": 0.8}


def is_missing(obj: bpy.types.Object) -> bool:
    """Return whether an emitter's particles fall, and nothing can stop them."""
    return simulation.stored(obj).gravity[2] < 0 and not colliders.acting_on(obj)


def is_missing_under_fill(obj: bpy.types.Object) -> bool:
    """Return whether a filled mesh has no collider under it. It may have a plough beside it."""
    points = world_points(vanishing.source_of(obj))[0] / units.of(obj)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return not any(_may_be_under(collider, centre) for collider in colliders.acting_on(obj))


def _may_be_under(collider: colliders.Collider, point: np.ndarray) -> bool:
    if collider.obj.find_armature():  # A character wades through grains, and carries none.
        return False
    bounds = world_bounds([collider.obj])
    if bounds is None or colliders.stored(collider.owner).endless:
        return True
    return bool((bounds[0] <= point).all() and (point[:2] <= bounds[1][:2]).all())


def add(obj: bpy.types.Object) -> bpy.types.Object:
    """Add the floor: just under a mesh that starts full, and else some way down."""
    emitter, unit = simulation.stored(obj), units.of(obj)
    source = emitter.source_object or obj
    (x, y, z), half = world_matrix(source).translation, _DROP / unit
    if emitter.source != "point" and len(points := world_points(source)[0] / unit):
        (x, y, _), z = points.mean(axis=0), points[:, 2].min()
        half = float(max(points.max(axis=0) - points.min(axis=0)))
    floor = props.floor(simulation.collection_of(obj), f"{obj.name} Floor", 2 * half, None)
    floor.location = x, y, z - (0 if emitter.fill and emitter.source == "volume" else half)
    floor.display_type, floor.hide_render = "WIRE", True
    colliders.add(floor, _SETTINGS)
    if emitter.colliders:
        emitter.colliders.objects.link(floor)
    return floor
