"""Scales a preset's props, which are modelled in metres, to the scene's Unit Scale."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from mathutils import Vector

from . import compat, units


@contextmanager
def from_metres(scene: bpy.types.Scene, centre: Vector, *also: bpy.types.Object) -> Iterator[None]:
    """Scale the objects made inside the block from metres to the scene's unit, on exit.

    Those in `also` are scaled too, and all about `centre`.
    """
    unit, centre = units.scale(scene), centre.copy()
    before = set(bpy.data.objects) if unit != 1 else set()
    yield
    made = set(bpy.data.objects) - before | set(also) if unit != 1 else set()
    for obj in made:
        if obj.parent not in made:
            _enlarge(obj, 1 / unit, Vector() if obj.parent else centre, made)


def _enlarge(
    obj: bpy.types.Object, factor: float, centre: Vector, made: set[bpy.types.Object]
) -> None:
    obj.location = centre + (obj.location - centre) * factor
    obj.delta_location *= factor
    origins = {"location": centre, "delta_location": Vector()}
    # A lamp's size is a setting of its own, and what is instanced may have its true size already.
    instanced = obj.instance_collection.all_objects if obj.instance_collection else ()
    if obj.type != "LIGHT" and made.issuperset(instanced):
        obj.scale *= factor
        origins["scale"] = Vector()
    for curve in compat.fcurves(obj):
        if curve.data_path in origins:
            origin = origins[curve.data_path][curve.array_index]
            for key in curve.keyframe_points:
                for point in (key.co, key.handle_left, key.handle_right):
                    point.y = origin + (point.y - origin) * factor
            for modifier in curve.modifiers:
                if modifier.type == "NOISE":
                    modifier.strength *= factor
