"""Joins PNG frames into an H.264 mp4 with Blender's sequencer."""

from __future__ import annotations

import tempfile
from pathlib import Path

import bpy
import numpy as np

from ...core.pipeline import mp4
from ..base import compat, interrupts
from ..base.overrides import set_format
from ..base.scratch import temporary_scene


def pixels(path: Path) -> np.ndarray:
    """Load a picture as (height, width, 4), bottom row first."""
    image = bpy.data.images.load(str(path))
    try:
        values = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(values.ravel())
        return values
    finally:
        bpy.data.images.remove(image)


def set_up(scene: bpy.types.Scene, size: tuple[int, int], output: Path) -> None:
    """Make a scene write its strips as they are, with no sound. `output` has no # or {} in it."""
    # The pictures have been through the artist's view transform already.
    scene.view_settings.view_transform, scene.view_settings.look = "Standard", "None"
    render = scene.render
    render.dither_intensity = 0
    render.resolution_percentage = 100
    render.resolution_x, render.resolution_y = size[0] & ~1, size[1] & ~1  # As yuv420p needs.
    set_format(render.image_settings, "FFMPEG", color_mode="RGB")
    render.ffmpeg.format, render.ffmpeg.codec = "MPEG4", "H264"
    render.ffmpeg.constant_rate_factor, render.ffmpeg.audio_codec = "PERC_LOSSLESS", "NONE"
    render.filepath = str(output)


def encode(
    frames: list[Path], like: bpy.types.Scene, output: Path, square_pixels: bool = False
) -> None:
    """Write `frames`, which lie in one folder, with the rate and pixel aspect of a scene."""
    height, width, _ = pixels(frames[0]).shape
    # Blender reads # and {} in an output path as patterns, so it gets a plain one.
    with temporary_scene(like) as scene, tempfile.TemporaryDirectory() as plain:
        strip = compat.strips(scene).new_image("frames", str(frames[0]), 1, 1)
        for frame in frames[1:]:
            strip.elements.append(frame.name)
        scene.frame_start, scene.frame_end = 1, len(frames)
        set_up(scene, (width, height), Path(plain, "video.mp4"))
        if not square_pixels:
            scene.render.pixel_aspect_x = like.render.pixel_aspect_x
            scene.render.pixel_aspect_y = like.render.pixel_aspect_y
        interrupts.render(animation=True, scene=scene.name)
        mp4.write_fast_start(Path(plain, "video.mp4"), output)
