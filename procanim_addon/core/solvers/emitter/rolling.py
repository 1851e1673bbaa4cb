"""Turns grains as they spin. Quaternions are the rows w, x, y, z of a table."""

from __future__ import annotations

import numpy as np

from ...compute import randomness
from ...compute.jit import bare_kernel, parallel
from ...physics.particle_buffer import ParticleBuffer
from .extras import ROTATION, SPIN, Rows
from .layout import KEY

_FIRST_STREAM = 210


def turn_at_random(new: np.ndarray, rows: Rows, seed: int) -> None:
    """Give new grains orientations that are uniform over all rotations (Shoemake 1992)."""
    keys = np.ascontiguousarray(new[KEY]).view(np.uint32)
    share, *turns = randomness.uniforms(seed, keys, _FIRST_STREAM, 3)
    (a, b), (one, other) = np.sqrt([share, 1 - share]), np.float32(2 * np.pi) * np.array(turns)
    new[rows[ROTATION]] = a * np.cos(one), a * np.sin(one), b * np.cos(other), b * np.sin(other)


def turn(particles: ParticleBuffer, rows: Rows, seconds: float) -> None:
    """Turn all grains at their present spin for a time."""
    args = (particles.table, rows[SPIN].start, rows[ROTATION].start, seconds)
    parallel(_turn, particles.count, *args, grain=32768)


@bare_kernel
def _turn(start: int, stop: int, table: np.ndarray, spin: int, row: int, seconds: float) -> None:
    for i in range(start, stop):
        a, b, c = table[spin, i], table[spin + 1, i], table[spin + 2, i]
        rate = np.sqrt(np.float64(a * a + b * b + c * c))
        if rate > 0:
            cosine, sine = np.cos(0.5 * seconds * rate), np.sin(0.5 * seconds * rate) / rate
            w, x, y, z = table[row, i], table[row + 1, i], table[row + 2, i], table[row + 3, i]
            scale = 1 / np.sqrt(max(w * w + x * x + y * y + z * z, 1e-9))
            table[row, i] = scale * (cosine * w - sine * (a * x + b * y + c * z))
            table[row + 1, i] = scale * (cosine * x + sine * (a * w + b * z - c * y))
            table[row + 2, i] = scale * (cosine * y + sine * (b * w + c * x - a * z))
            table[row + 3, i] = scale * (cosine * z + sine * (c * w + a * y - b * x))
