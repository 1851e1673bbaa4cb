"""Fits the demos, which are timed at 24 fps, to the scene's frame rate."""

from __future__ import annotations

import bpy

from ..blender.scene import simulation


def frame_scale(scene: bpy.types.Scene) -> float:
    """Return how many of the scene's frames last as long as one of a preset's, at 24 fps."""
    return simulation.frame_rate(scene) / 24
