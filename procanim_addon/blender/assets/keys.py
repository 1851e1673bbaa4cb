"""Inserts keys from a preset's tables, whose times are in seconds from the scene's first frame."""

from __future__ import annotations

import bpy
import numpy as np

from ..base import compat, timeline
from ..scene import simulation


def insert(
    scene: bpy.types.Scene,
    block: bpy.types.ID,
    path: str,
    seconds: np.ndarray,
    columns: np.ndarray,
    interpolation: str | None = None,
) -> None:
    """Key a property at those times. `columns` is (the property's components, keys)."""
    frames = timeline.start(scene) + seconds * simulation.frame_rate(scene)
    for index, values in enumerate(columns):
        curve = compat.ensure_fcurve(block, path, index)
        for frame, value in zip(frames, values, strict=True):
            key = curve.keyframe_points.insert(frame, value)
            key.interpolation = interpolation or key.interpolation
