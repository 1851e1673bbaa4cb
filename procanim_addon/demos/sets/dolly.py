"""A camera mount that travels with a character, wherever a bake takes it."""

from __future__ import annotations

import bpy

from ...blender.base.placement import world_matrix
from ...blender.characters import rig


def add(collection: bpy.types.Collection, obj: bpy.types.Object) -> bpy.types.Object:
    """Add an empty on the floor under the pelvis, scaled as the character is. It never turns."""
    skeleton, dolly = rig.skeleton_of(obj), bpy.data.objects.new("Dolly", None)
    collection.objects.link(dolly)
    dolly.location, dolly.scale = world_matrix(obj).translation, (skeleton.size,) * 3
    dolly.empty_display_size = 0.2
    follow = dolly.constraints.new("COPY_LOCATION")
    follow.target, follow.subtarget, follow.use_z = obj, skeleton.names[0], False
    return dolly
