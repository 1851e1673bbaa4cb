"""Gives new grains an orientation. Quaternions are the rows w, x, y, z of a table."""

from __future__ import annotations

import numpy as np

from ...compute import randomness
from .extras import ROTATION, Rows
from .layout import KEY

_FIRST_STREAM = 210


def turn_at_random(new: np.ndarray, rows: Rows, seed: int) -> None:
    """Give new grains orientations that are uniform over all rotations (Shoemake 1992)."""
    keys = np.ascontiguousarray(new[KEY]).view(np.uint32)
    share, *turns = randomness.uniforms(seed, keys, _FIRST_STREAM, 3)
    (a, b), (one, other) = np.sqrt([share, 1 - share]), np.float32(2 * np.pi) * np.array(turns)
    new[rows[ROTATION]] = a * np.cos(one), a * np.sin(one), b * np.cos(other), b * np.sin(other)
