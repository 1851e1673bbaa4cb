"""Finds followers: fine meshes and grooms that a coarse simulation, their *driver*, carries."""

from __future__ import annotations

import bpy

from ..nodes import playback

#: Marks the node group of a follower's modifier, and that of the modifier which a driver gains.
FOLLOWS, DRIVES = "procanim_follows", "procanim_drives"
#: The inputs of a follower's modifier: the driver, and an object that holds its rest shape.
DRIVER, REST_SHAPE = "Driver", "Rest Shape"


def is_marked(modifier: bpy.types.Modifier, mark: str) -> bool:
    return modifier.type == "NODES" and bool(modifier.node_group) and mark in modifier.node_group


def modifier_of(obj: bpy.types.Object, mark: str = FOLLOWS) -> bpy.types.NodesModifier | None:
    return next((modifier for modifier in obj.modifiers if is_marked(modifier, mark)), None)


def driver_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """Return the object that this one follows, if any."""
    modifier = modifier_of(obj)
    return playback.get_input(modifier, DRIVER) if playback.has_input(modifier, DRIVER) else None


def driver_or_self(obj: bpy.types.Object) -> bpy.types.Object:
    """Return the object whose bake this one shows."""
    return driver_of(obj) or obj


def followers_of(driver: bpy.types.Object) -> list[bpy.types.Object]:
    if modifier_of(driver, DRIVES) is None:  # Most have none, and a file may have many objects.
        return []
    return [obj for obj in bpy.data.objects if driver_of(obj) == driver]
