"""Strips and their keys, under the names that each Blender has for them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy

from .. import compat

_RENAMED = "left_handle" in getattr(bpy.types, "Strip", bpy.types.Scene).bl_rna.properties


def content_frames(strip: Any) -> int:
    return int(strip.content_duration if _RENAMED else strip.frame_duration)


def ends(strip: Any) -> tuple[int, int]:
    """Its first frame, and the one after its last."""
    if _RENAMED:
        return strip.left_handle, strip.right_handle
    return strip.frame_final_start, strip.frame_final_end


def trim(strip: Any, start: int, end: int) -> None:
    if _RENAMED:
        strip.right_handle, strip.left_handle = end, start
    else:
        strip.frame_final_end, strip.frame_final_start = end, start


def move(strip: Any, start: int) -> None:
    setattr(strip, "content_start" if _RENAMED else "frame_start", start)


def new_black(scene: bpy.types.Scene, frames: int) -> None:
    """On the lowest channel, from frame 0."""
    end = {"length" if bpy.app.version >= (5, 0, 0) else "frame_end": frames}
    compat.strips(scene).new_effect("black", "COLOR", 1, 0, **end).color = 0, 0, 0


def new_speed(scene: bpy.types.Scene, strip: Any, channel: int) -> Any:
    """An effect that shows the frame of `strip` that its `speed_frame_number` names, from 0."""
    source = {"input1" if bpy.app.version >= (4, 5, 0) else "seq1": strip}
    speed = compat.strips(scene).new_effect("speed", "SPEED", channel, ends(strip)[0], **source)
    speed.speed_control = "FRAME_NUMBER"
    return speed


def key(strip: Any, name: str, values: Iterable[tuple[float, float]]) -> None:
    """Animate a property in straight lines through (frame, value)."""
    curve = compat.ensure_fcurve(strip.id_data, strip.path_from_id(name), 0)
    for frame, value in values:
        curve.keyframe_points.insert(frame, value, options={"FAST"}).interpolation = "LINEAR"
    curve.update()
