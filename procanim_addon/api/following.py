"""Followers: a fine mesh that a coarse simulated one carries, or a groom that guide hairs do."""

from __future__ import annotations

import bpy

from ..blender.kinds.springs.following import binding
from ..blender.scene import followers as store
from ..blender.scene.lookup import Target, object_of
from ..core.base.errors import about


def follow(obj: Target, driver: Target, hide: bool | None = None) -> bpy.types.Object:
    """Make a mesh or hair follow `driver`, which has springs, and return it. It needs no new bake.

    `hide` keeps the driver out of renders; by default it does so if `obj` is about as large.
    Calling this again binds the two afresh.
    """
    found, leading = object_of(obj), object_of(driver)
    with about(found.name):
        binding.follow(found, leading, hide)
    return found


def unfollow(obj: Target) -> None:
    """Undo `follow`."""
    found = object_of(obj)
    with about(found.name):
        binding.unfollow(found)


def followers(driver: Target) -> list[bpy.types.Object]:
    """Return the objects that follow this one."""
    return store.followers_of(object_of(driver))
