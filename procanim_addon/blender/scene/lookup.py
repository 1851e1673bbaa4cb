"""Finds the object, and the frames, that a caller of the API means."""

from __future__ import annotations

import operator
from typing import Any, TypeAlias

import bpy

from ...core.base.errors import InputError, ProcAnimError, about, unknown
from ...core.base.settings import LAST_FRAME
from . import simulation

#: An object, or its name.
Target: TypeAlias = bpy.types.Object | str


def require_registered() -> None:
    if not hasattr(bpy.types.Object, "procanim"):
        raise ProcAnimError("ProcAnim is not enabled. Call procanim_addon.register() first.")


def simulations(scene: bpy.types.Scene | None = None) -> list[bpy.types.Object]:
    """Return the simulation objects of a scene, by default the current one."""
    require_registered()
    return simulation.all_simulations(scene or bpy.context.scene)


def object_of(obj: Target) -> bpy.types.Object:
    require_registered()
    if isinstance(obj, str):
        if obj not in bpy.data.objects:
            raise unknown("object", obj, (o.name for o in bpy.data.objects if o.name[0] != "."))
        return bpy.data.objects[obj]
    if not isinstance(obj, bpy.types.Object):
        raise InputError(f"{obj!r} is not a Blender object. Give an object or its name.")
    try:
        return obj.original
    except ReferenceError:
        raise InputError("That object has been deleted. Add it again.") from None


def simulation_of(obj: Target) -> bpy.types.Object:
    found = object_of(obj)
    with about(found.name):
        simulation.kind_of(found)
    return found


def frame_span(frames: Any) -> tuple[int, int] | None:
    return None if frames is None else frame_ends(frames)


def frame_ends(frames: Any) -> tuple[int, int]:
    try:
        ends = (frames[0], frames[-1]) if isinstance(frames, range) else frames
        start, end = map(operator.index, ends)
    except (TypeError, ValueError, IndexError):
        raise InputError(f"frames cannot be {frames!r}. Give (first, last).") from None
    if end < start:
        raise InputError(f"Frames {start} to {end} run backward. Put the first before the last.")
    if max(-start, end) > LAST_FRAME:
        raise InputError(
            f"Frames {start} to {end} go too far. Keep within Blender's {LAST_FRAME:,}."
        )
    return start, end
