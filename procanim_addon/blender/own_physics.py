"""Blender's own physics in a wedge or a film, which work on copies and pass over frames."""

from __future__ import annotations

from collections.abc import Iterator

import bpy

from ..core.errors import InputError
from .cluster import physics


def require_found_by_copy(scene: bpy.types.Scene, other_fix: str = "") -> None:
    for name, cache in physics._caches(scene):
        if cache.use_disk_cache and not cache.use_external:
            raise InputError(
                f"'{name}' keeps Blender's own physics in a Disk Cache, which the copy that is "
                f"rendered would not find. Turn Disk Cache off{other_fix}."
            )


def played(scene: bpy.types.Scene, start: int, end: int) -> Iterator[int]:
    """Go through the frames from `start` up to `end`, if what is not baked needs them for `end`."""
    for frame in range(start, end) if physics.needs_playing(scene) else ():
        scene.frame_set(frame)
        yield frame
