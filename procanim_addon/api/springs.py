"""What only springs have."""

from __future__ import annotations

import bpy

from ..blender.bake import storage
from ..blender.base import timeline
from ..blender.base.scenes import scene_of
from ..blender.kinds.springs import starting_shape
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, simulation_of
from ..core.base.errors import InputError, about
from ..core.cache.manifest import Manifest
from .bakes import read_frame


def apply_starting_shape(obj: Target, frame: int | None = None) -> str:
    """Make a baked frame, by default the one shown, the shape that the springs start from.

    It becomes a new shape key, whose name is returned. The mesh keeps its old shape, which becomes
    `rest_shape_key` unless that is set. An armature's pose at that frame is taken out of the key.
    """
    found = simulation_of(obj)
    with about(found.name):
        if not simulation.is_kind(found, "springs"):
            raise InputError("it has no springs. Choose cloth or a soft body.")
        starting_shape.require_applicable(found)
        bake, manifest = storage.playing(found), storage.playing_manifest(found)
        if bake is None or manifest is None:
            raise InputError("it is not baked. Bake it first.")
    frame = _shown_frame(found, manifest) if frame is None else frame
    arrays = read_frame(found, frame)
    with about(found.name):
        starting_shape.require_same_mesh(found, bake, len(arrays["position"]))
        return starting_shape.apply(found, arrays["position"], frame)


def _shown_frame(obj: bpy.types.Object, manifest: Manifest) -> int:
    kind, first = simulation.kind_of(obj), manifest.frame_start
    offset, speed = (
        simulation.value_of(obj, kind.setting(name)) for name in ("time_offset", "playback_speed")
    )
    frame = round(first + (timeline.now(scene_of(obj)) - first - offset) * speed)
    return int(manifest.played(frame))
