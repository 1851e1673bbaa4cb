"""Sets the straight paths along which `detection` lists pairs."""

from __future__ import annotations

import numpy as np

from ....compute.float4 import load_rows, store_rows
from ....compute.jit import bare_kernel
from ....compute.lanes import WIDTH, bits, dot, where
from .records import Points

#: As fractions of its allowance. A vertex gets a fresh path along with those that have strayed if
#: it is off its own by the first, or at its present velocity will end off it by the second.
_NEARLY_STRAYED, _BOUND_TO_STRAY = 0.9, 0.7


@bare_kernel
def renew(points: Points, rows: int, left: int) -> bool:
    """Give fresh paths to those of the first `rows` that stray, now or in the substeps `left`.

    Returns whether any does.
    """
    any_fresh = 0
    for i in range(0, rows, WIDTH):
        position, move = load_rows(points.positions, i)[0], load_rows(points.displacements, i)[0]
        (path, max_squared), stride = load_rows(points.paths, i), load_rows(points.strides, i)[0]
        now, at_end = position - path, position - path + (move - stride) * left
        fresh = dot(now, now) > max_squared * _NEARLY_STRAYED**2
        fresh |= dot(at_end, at_end) > max_squared * _BOUND_TO_STRAY**2
        store_rows(points.paths, i, where(fresh, position, path), max_squared)
        store_rows(points.strides, i, where(fresh, move, stride), where(fresh, 1.0, 0.0))
        any_fresh |= bits(fresh)
    return any_fresh != 0


@bare_kernel
def set_going(
    points: Points, first: int, start: np.ndarray, end: np.ndarray, poses: np.ndarray, substeps: int
) -> None:
    """Send a collider's rows from `start` to `end`: points (n, 3) under the (2, 3, 4) `poses`."""
    rate = 1 / substeps
    for i in range(len(start)):
        row, x, y, z = np.uint64(first + i), start[i, 0], start[i, 1], start[i, 2]
        u, v, w = end[i, 0], end[i, 1], end[i, 2]
        for axis in range(3):
            one, other = poses[0, axis], poses[1, axis]
            before = one[0] * x + one[1] * y + one[2] * z + one[3]
            after = other[0] * u + other[1] * v + other[2] * w + other[3]
            points.positions[row, axis] = points.paths[row, axis] = before
            move = (after - before) * rate
            points.displacements[row, axis] = points.strides[row, axis] = move
