"""Which scene an object belongs to."""

from __future__ import annotations

import bpy


def scene_of(obj: bpy.types.Object) -> bpy.types.Scene:
    """Return an object's scene, preferring the current one if it is in several."""
    if len(bpy.data.scenes) == 1:  # Asking the object takes as long as the scene has objects.
        return bpy.data.scenes[0]
    scenes = obj.users_scene
    return bpy.context.scene if bpy.context.scene in scenes or not scenes else scenes[0]
