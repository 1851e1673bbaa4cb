"""Keeps Blender's own physics right, which depends on the file's name and the order of frames."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.base.errors import InputError
from ..base.externals import point_cache_files
from ..scene import mesh_inputs


def _caches(scene: bpy.types.Scene) -> list[tuple[str, bpy.types.PointCache]]:
    """Return the scene's point caches, each with its owner's name."""
    owners = [(scene.name, scene.rigidbody_world)]
    for obj in scene.objects:
        canvases = filter(None, (getattr(m, "canvas_settings", None) for m in obj.modifiers))
        surfaces = [surface for canvas in canvases for surface in canvas.canvas_surfaces]
        owners += [(obj.name, part) for part in (*obj.modifiers, *obj.particle_systems, *surfaces)]
    return [(name, part.point_cache) for name, part in owners if hasattr(part, "point_cache")]


def disk_files(scene: bpy.types.Scene) -> Iterator[Path]:
    """Yield the files of disk caches and external caches. Blender lists only folders."""
    for _, cache in _caches(scene):
        yield from point_cache_files(cache)


def require_found_by_copy(scene: bpy.types.Scene, other_fix: str = "") -> None:
    for name, cache in _caches(scene):
        if cache.use_disk_cache and not cache.use_external:
            raise InputError(
                f"'{name}' keeps Blender's own physics in a Disk Cache, which the copy of the file "
                f"that is worked on would not find. Turn Disk Cache off{other_fix}."
            )


def needs_playing(scene: bpy.types.Scene) -> bool:
    """Return whether a frame may come out wrong unless the frames before it are played first."""
    unbaked = any(not cache.is_baked for _, cache in _caches(scene))
    return unbaked or any(map(mesh_inputs.has_zones, scene.objects))


def played(scene: bpy.types.Scene, start: int, end: int) -> Iterator[int]:
    """Play the frames from `start` up to `end`, if unbaked physics needs them to reach `end`."""
    for frame in range(start, end) if needs_playing(scene) else ():
        scene.frame_set(frame)
        yield frame


class Playhead:
    """Brings the physics up to each frame of a render that starts late or passes over frames."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self._scene, self._next = scene, scene.frame_start

    def up_to(self, frame: int) -> Iterator[int]:
        """Play the frames before `frame`, as in `played`. The caller then goes to `frame`."""
        start = self._next if self._next <= frame else self._scene.frame_start
        self._next = frame + 1
        return played(self._scene, start, frame)
