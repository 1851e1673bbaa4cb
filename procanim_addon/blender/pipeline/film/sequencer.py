"""Makes, moves and keys sequencer strips, in any version of Blender."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy

from ...base import compat


def content_frames(strip: Any) -> int:
    return int(getattr(strip, compat.STRIP_FRAMES))


def ends(strip: Any) -> tuple[int, int]:
    """Return a strip's first frame, and the one after its last."""
    return getattr(strip, compat.STRIP_LEFT), getattr(strip, compat.STRIP_RIGHT)


def trim(strip: Any, start: int, end: int) -> None:
    setattr(strip, compat.STRIP_RIGHT, end)
    setattr(strip, compat.STRIP_LEFT, start)


def move(strip: Any, start: int) -> None:
    setattr(strip, compat.STRIP_START, start)


def new_black(scene: bpy.types.Scene, frames: int) -> None:
    """Add a black strip on the lowest channel, from frame 0."""
    end = {compat.EFFECT_LENGTH: frames}
    compat.strips(scene).new_effect("black", "COLOR", 1, 0, **end).color = 0, 0, 0


def new_speed(scene: bpy.types.Scene, strip: Any, channel: int) -> Any:
    """Add an effect that shows the frame of `strip` that `speed_frame_number` names, from 0."""
    source = {compat.EFFECT_INPUT: strip}
    speed = compat.strips(scene).new_effect("speed", "SPEED", channel, ends(strip)[0], **source)
    speed.speed_control = "FRAME_NUMBER"
    return speed


def key(strip: Any, name: str, values: Iterable[tuple[float, float]]) -> None:
    """Animate a property in straight lines through (frame, value)."""
    curve = compat.ensure_fcurve(strip.id_data, strip.path_from_id(name), 0)
    for frame, value in values:
        curve.keyframe_points.insert(frame, value, options={"FAST"}).interpolation = "LINEAR"
    curve.update()
