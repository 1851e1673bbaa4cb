"""Spreads what points carry over the eight cells round each."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lanes import WIDTH, load_vec, splat, store
from ...compute.vectors import Record
from ..gas.layout import HEAT
from ..gas.slab_executor import grain_of
from ..turbulence import turbulence

#: Nanoseconds to spread one point.
_COST = 30


@bare_helper
def _sides(grid: Record, along: float, axis: int) -> tuple[tuple[int, int], tuple[float, float]]:
    """Return the offsets and the weights of a point's two cells along an axis."""
    along = along * grid.inv_cell - 0.5
    low, last, step = math.floor(along), grid.count[axis] - 1, grid.stride[axis]
    offsets = min(max(low, 0), last) * step, min(max(low + 1, 0), last) * step
    return offsets, (1 - (along - low), along - low)


def deposit(
    grid: Record,
    fields: np.ndarray,
    is_gas: np.ndarray,
    points: np.ndarray,
    amounts: np.ndarray,
    rows: np.ndarray,
    min_heat: float,
    max_heat: float,
) -> None:
    """Add `amounts` (rows, n) to those `rows` of the fields. Solid cells pass theirs to the rest.

    A point that is outside the grid, or has only solid cells round it, gives nothing. Heat is not
    driven beyond its limits.
    """
    if not points.size:
        return
    ends = (float(end.reduce(points[0]) * grid["inv_cell"]) for end in (np.fmin, np.fmax))
    low, high = (int(min(end, grid["count"][0] - 1)) if end > 0 else 0 for end in ends)
    low, high = max(low - 1, 0), high + 2
    args = low, grid, fields, is_gas, points, amounts, rows, min_heat, max_heat
    parallel(_deposit, high - low, *args, grain=grain_of(_COST * points.shape[1] / (high - low)))


@bare_kernel
def _deposit(
    start: int,
    stop: int,
    low: int,
    grid: Record,
    fields: np.ndarray,
    is_gas: np.ndarray,
    points: np.ndarray,
    amounts: np.ndarray,
    rows: np.ndarray,
    min_heat: float,
    max_heat: float,
) -> None:
    """Do that in some slabs, counted from `low`. Each cell takes its points in their order."""
    first, last = low + start, low + stop
    for n in range(points.shape[1]):
        if not first - 0.5 <= points[0, n] * grid.inv_cell <= last + 0.5:
            continue
        inside, total = True, 0.0
        for axis in range(3):
            inside &= -0.5 <= points[axis, n] * grid.inv_cell <= grid.count[axis] + 0.5
        if not inside:
            continue
        x, u = _sides(grid, points[0, n], np.int64(0))
        y, v = _sides(grid, points[1, n], np.int64(1))
        z, w = _sides(grid, points[2, n], np.int64(2))
        for adding in range(2):
            for corner in range(8 if total or not adding else 0):
                a, b, c = corner & 1, corner >> 1 & 1, corner >> 2
                at = np.uint64(grid.first + x[a] + y[b] + z[c])
                weight = (u[a] * v[b] * w[c] + 1e-9) * (is_gas[at] if grid.has_solids else 1)
                if not adding:
                    total += weight
                    continue
                if not first * grid.stride[0] <= x[a] < last * grid.stride[0]:
                    continue
                weight /= total
                for index in range(len(rows)):
                    row = np.uint64(rows[index])
                    old = fields[row, at]
                    new = old + weight * amounts[index, n]
                    if row == HEAT:
                        new = min(max(new, min(old, min_heat)), max(old, max_heat))
                    fields[row, at] = new


@bare_kernel
def sample_noise(points: np.ndarray, time: float) -> None:
    """Replace points (3, whole lanes), in widths of the largest eddies, by the turbulence there."""
    for n in range(0, points.shape[1], WIDTH):
        store(points, 0, n, turbulence(load_vec(points, 0, n), splat(time)))
