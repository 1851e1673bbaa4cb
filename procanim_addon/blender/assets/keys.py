"""Keys from a preset's tables, whose times are in seconds from the scene's first frame."""

from __future__ import annotations

import bpy
import numpy as np

from ..base import compat, timeline
from ..scene import simulation


def stretch(scene: bpy.types.Scene) -> float:
    """How many of the scene's frames last as long as one of a preset's, which are at 24 fps."""
    return simulation.frame_rate(scene) / 24


def insert(
    scene: bpy.types.Scene,
    block: bpy.types.ID,
    path: str,
    seconds: np.ndarray,
    columns: np.ndarray,
    interpolation: str | None = None,
) -> None:
    """`columns` is (the property's components, keys)."""
    frames = timeline.start(scene) + seconds * simulation.frame_rate(scene)
    for index, values in enumerate(columns):
        curve = compat.ensure_fcurve(block, path, index)
        for frame, value in zip(frames, values, strict=True):
            key = curve.keyframe_points.insert(frame, value)
            key.interpolation = interpolation or key.interpolation
