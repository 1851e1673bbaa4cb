"""Spreads what points carry over the eight cells round each."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, load_vec, splat, store
from ...compute.vectors import Record
from ..gas.layout import HEAT
from ..turbulence import turbulence


@bare_helper
def _corner(grid: Record, points: np.ndarray, n: int, corner: int) -> tuple[int, float]:
    """Return the offset and the trilinear weight of one of a point's eight cells."""
    at, weight = grid.first, 1.0
    for axis in range(3):
        along = points[axis, n] * grid.inv_cell - 0.5
        low, side = math.floor(along), corner >> axis & 1
        weight *= along - low if side else 1 - (along - low)
        at += min(max(low + side, 0), grid.count[axis] - 1) * grid.stride[axis]
    return at, weight


@bare_kernel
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
    for n in range(points.shape[1]):
        inside, total = True, 0.0
        for axis in range(3):
            inside &= -0.5 <= points[axis, n] * grid.inv_cell <= grid.count[axis] + 0.5
        for corner in range(8 if inside else 0):
            at, weight = _corner(grid, points, n, corner)
            total += (weight + 1e-9) * (is_gas[at] if grid.has_solids else 1)
        for corner in range(8 if total else 0):
            at, weight = _corner(grid, points, n, corner)
            weight = (weight + 1e-9) * (is_gas[at] if grid.has_solids else 1) / total
            for index in range(len(rows)):
                old = fields[rows[index], at]
                new = old + weight * amounts[index, n]
                if rows[index] == HEAT:
                    new = min(max(new, min(old, min_heat)), max(old, max_heat))
                fields[rows[index], at] = new


@bare_kernel
def sample_noise(points: np.ndarray, time: float) -> None:
    """Replace points (3, whole lanes), in widths of the largest eddies, by the turbulence there."""
    for n in range(0, points.shape[1], WIDTH):
        store(points, 0, n, turbulence(load_vec(points, 0, n), splat(time)))
