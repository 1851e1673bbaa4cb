"""Keeps the domain upright, since snow lies in level cells. No Numba."""

from __future__ import annotations

import numpy as np


def is_tilted(matrix: np.ndarray) -> bool:
    """Return whether a box's own Z is off the world's by more than rounding."""
    axis = matrix[:3, 2]
    return bool(np.hypot(axis[0], axis[1]) > 1e-5 * axis[2])


def upright(matrix: np.ndarray) -> np.ndarray:
    """Return the upright box round that of `matrix`, facing the same way (`domain.MATRIX`)."""
    if not np.isfinite(matrix).all():
        return matrix
    axes = matrix[:3, :3]
    x, y = axes[:2, 0]
    if np.hypot(x, y) <= abs(axes[2, 0]):  # Its X points more up than sideways, so Y must tell.
        x, y = axes[1, 1], -axes[0, 1]
    heading = np.arctan2(y, x)
    cos, sin = np.cos(heading), np.sin(heading)
    turn, box = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), matrix.copy()
    box[:3, :3] = turn * np.abs(turn.T @ axes).sum(axis=1)
    return box
