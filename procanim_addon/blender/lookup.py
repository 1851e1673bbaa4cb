"""Finds the object that a caller of the API means."""

from __future__ import annotations

import bpy

from ..core.errors import InputError, ProcAnimError, unknown


def require_registered() -> None:
    if not hasattr(bpy.types.Object, "procanim"):
        raise ProcAnimError("ProcAnim is not enabled. Call procanim_addon.register() first.")


def object_of(obj: bpy.types.Object | str) -> bpy.types.Object:
    require_registered()
    if isinstance(obj, str):
        if obj not in bpy.data.objects:
            raise unknown("object", obj, bpy.data.objects.keys())
        return bpy.data.objects[obj]
    if not isinstance(obj, bpy.types.Object):
        raise InputError(f"{obj!r} is not a Blender object. Give an object or its name.")
    try:
        return obj.original
    except ReferenceError:
        raise InputError("That object has been deleted. Add it again.") from None
