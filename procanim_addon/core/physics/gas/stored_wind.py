"""Turns velocities into the half floats of the wind that other simulations read."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel, parallel
from .slab_executor import grain_of

#: About the most that a half float holds.
_MOST = np.float32(6e4)
_HALF_INFINITY, _HALF_NAN = 0x7C00, 0x7E00


def as_halves(velocity: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Return velocities (3, n), rotated and clamped, as float16 (n, 3)."""
    velocity, rotation = (np.ascontiguousarray(a, np.float32) for a in (velocity, rotation))
    result = np.empty(velocity.shape[::-1], np.uint16)
    parallel(_convert, len(result), velocity, rotation, result, grain=grain_of(3))
    return result.view(np.float16)


def is_finite(halves: np.ndarray) -> bool:
    """Judge by their bits, as NumPy takes ten times as long over half floats."""
    return bool((halves.view(np.uint16) & 0x7FFF).max(initial=0) < _HALF_INFINITY)


@bare_kernel
def _convert(
    start: int, stop: int, velocity: np.ndarray, rotation: np.ndarray, result: np.ndarray
) -> None:
    """Round to the nearest even by integer arithmetic, since not every x86 has F16C."""
    for n in range(np.uint64(start), np.uint64(stop)):
        x, y, z = velocity[0, n], velocity[1, n], velocity[2, n]
        for axis in range(3):
            value = rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2] * z
            size = np.float32(_MOST if abs(value) > _MOST else abs(value))
            bits = size.view(np.int32)
            half = (bits - (112 << 23) + 0xFFF + (bits >> 13 & 1)) >> 13  # The biases differ.
            if bits < 113 << 23:  # It counts steps of 2⁻²⁴, as the floats above a half do.
                half = np.float32(size + np.float32(0.5)).view(np.int32) - (126 << 23)
            result[n, axis] = half | (value < 0) << 15 if value == value else _HALF_NAN
