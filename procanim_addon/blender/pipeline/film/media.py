"""Measures video and sound files with Blender's sequencer."""

from __future__ import annotations

from typing import Any

import bpy

from ....core.pipeline import mp4
from ....core.pipeline.film.timeline import Footage, in_square_pixels
from ...base import compat
from ...base.scratch import temporary_scene
from . import sequencer


def measure(clip: str) -> Footage | None:
    """Return a clip's frames, rate and size, or None if it is not a video."""
    with temporary_scene(bpy.context.scene) as scene:
        try:
            strip = compat.strips(scene).new_movie("clip", clip, 1, 1)
        except RuntimeError:
            return None
        picture, frames = strip.elements[0], sequencer.content_frames(strip)
        # FFmpeg opens a still picture as one frame, and a song's cover as 90,000 a second.
        if not (0 < strip.fps < 10_000 and picture.orig_width and frames > 1):
            return None
        size = in_square_pixels(picture.orig_width, picture.orig_height, pixel_aspect(strip))
        return Footage(1, frames, strip.fps, *size)


def pixel_aspect(strip: Any) -> float:
    picture = strip.elements[0]
    return mp4.pixel_aspect(strip.filepath, (picture.orig_width, picture.orig_height))


def has_sound(file: str) -> bool:
    with temporary_scene(bpy.context.scene) as scene:
        try:
            return bool(compat.strips(scene).new_sound("sound", file, 1, 1).sound.samplerate)
        except RuntimeError:
            return False
