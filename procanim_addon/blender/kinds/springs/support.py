"""Tells when springs have nothing to land on or hang from."""

from __future__ import annotations

import bpy

from ...base.scenes import scene_of
from ...sampling import fields
from ...scene import colliders, simulation
from ...scene.followers import driver_or_self


def _is_held(obj: bpy.types.Object) -> bool:
    """Return whether it floats or hangs, or has a force field that may hold it."""
    springs = simulation.stored(obj)
    has_roots = springs.topology == "strands" and springs.pin_roots
    if springs.pin_group or springs.limit_group or has_roots or springs.fluid_density:
        return True
    return not any(springs.gravity) or bool(fields.inputs(obj))


def _can_meet(obj: bpy.types.Object) -> bool:
    return simulation.is_kind(obj, "springs") and simulation.stored(obj).together


def notices(obj: bpy.types.Object) -> list[str]:
    if _is_held(obj):
        return []
    others = [o for o in scene_of(obj).objects if _can_meet(o)] if _can_meet(obj) else []
    # Springs that fall beside it are no floor, even as colliders.
    solid = (each for each in colliders.acting_on(obj) if driver_or_self(each.obj) not in others)
    if any(solid) or any(map(_is_held, others)):
        return []
    return [
        "It has nothing to land on or hang from, so it will fall for ever. "
        "Select a floor and click Add Collider, or pin some of its vertices in Edit Mode."
    ]
