"""Follows one storey of the ground along a track, under bridges and over gaps."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..quaternions import UP

#: For points (..., 3), the ground's height at or below each, or else above it. NaN for none.
Heights: TypeAlias = Callable[[np.ndarray], np.ndarray]

#: The most that can be stepped up or down, in metres for a grown person.
MAX_STEP = 0.75


def along(heights: Heights, tracks: np.ndarray, start: float, size: float) -> np.ndarray:
    """Return (t, n): the ground under n tracks (t, n, 2 or 3) that begin near the height `start`.

    The height is held where there is no ground, or none within a step.
    """
    found, points = np.empty(tracks.shape[:2]), np.empty((tracks.shape[1], 3))
    level, begun = np.full(len(points), float(start)), np.zeros(len(points), bool)
    travel = np.linalg.norm(np.diff(tracks[..., :2], axis=0, prepend=tracks[:1, :, :2]), axis=-1)
    for row, reach in enumerate(MAX_STEP * size + travel):
        points[:, :2], points[:, 2] = tracks[row, :, :2], level + reach
        now = heights(points)
        first = ~begun & np.isfinite(now)
        level = np.where(first | (np.abs(now - level) <= reach), now, level)
        found[:row, first], found[row], begun = level[first], level, begun | first
    return found


def near(heights: Heights, points: np.ndarray, level: np.ndarray, size: float) -> np.ndarray:
    """Return the ground under points (..., 3), or NaN where it is not within a step of `level`."""
    reach = MAX_STEP * size
    found = heights(points * (1, 1, 0) + (np.asarray(level) + reach)[..., None] * UP)
    return np.where(np.abs(found - level) <= reach, found, np.nan)
