"""Reads images for the solver, which has no colour management."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....sampling import file_digests

#: Larger images are halved until they fit. A particle is far larger than one of their pixels.
_MAX_SIDE = 2048
_PINK = np.array([[(255, 0, 255, 255)]], np.uint8)


def is_missing(image: bpy.types.Image) -> bool:
    return not image.is_dirty and not all(
        path.exists() for path in file_digests.files_of(image, "filepath")
    )


def describe(image: bpy.types.Image) -> Any:
    """Return what decides an image's pixels, besides its file or its painting."""
    made = [image.generated_type, image.generated_width, image.generated_height]
    made += [*image.generated_color, image.use_generated_float]
    is_made = image.source == "GENERATED" and not image.is_dirty
    return image.colorspace_settings.name, image.alpha_mode, made if is_made else None


def pixels_of(image: bpy.types.Image) -> np.ndarray:
    """Return (height, width, 4): uint8 if they are in sRGB, and otherwise linear float16."""
    (width, height), count = image.size, len(image.pixels)
    if not count:
        return _PINK  # As Blender shows it.
    pixels = np.empty(count, np.float32)
    image.pixels.foreach_get(pixels)
    pixels = pixels.reshape(height, width, -1)
    for axis in (0, 1):
        while pixels.shape[axis] > _MAX_SIDE:
            rows = pixels.swapaxes(0, axis)
            pixels = ((rows[:-1:2] + rows[1::2]) / 2).swapaxes(0, axis)
    if pixels.shape[2] < 4:
        pixels = np.dstack([pixels[..., :3] * np.ones(3), np.ones(pixels.shape[:2])])
    # Blender has made a float image linear already, and leaves bytes as they were stored.
    space = image.colorspace_settings
    if image.is_float or space.is_data or space.name.startswith(("Linear", "ACES")):
        return np.ascontiguousarray(np.nan_to_num(pixels).clip(-6e4, 6e4), np.float16)
    return np.ascontiguousarray(np.rint(pixels * 255), np.uint8)
