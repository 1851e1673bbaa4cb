"""Builds the matrices of the multigrid's levels, from the cells that are not solid."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_shuffles import pairwise_add
from ...compute.lanes import WIDTH, lane_numbers, load, maximum, reduce_max, splat, store, where
from ...compute.vectors import Lanes, Record
from .layout import row_start, valid_lanes
from .multigrid_coarse import DIAGONAL, FACE_WEIGHTS, INV_DIAGONAL, even_lanes
from .projection import IS_GAS


@bare_helper
def _weights(
    grid: Record, table: np.ndarray, finest: bool, axis: int, i: int, j: int, k: int
) -> Lanes:
    """Return the weights of the low faces along an axis of the cells from (i, j, k) on.

    `table` holds the coarse levels, or for the `finest` is a gas's `pressure`.
    """
    if i >= grid.count[0] + (axis == 0) or j >= grid.count[1] + (axis == 1) or k > grid.count[2]:
        return splat(0.0)
    at, real = row_start(grid, i, j) + k, valid_lanes(k, grid.count[2] + (axis == 2))
    if not finest:
        return where(real, load(table, FACE_WEIGHTS + axis, at), 0.0)
    index = lane_numbers() + k if axis == 2 else splat(j if axis else i)
    # The pressure is zero on an open side, which is half as far as a neighbour.
    low = where(index > 0.0, load(table, IS_GAS, at - grid.stride[axis]), 2 * grid.open[axis, 0])
    high = where(index < grid.count[axis], load(table, IS_GAS, at), 2 * grid.open[axis, 1])
    return where(real, low * high, 0.0)


@bare_kernel
def set_diagonal(
    start: int, stop: int, grid: Record, table: np.ndarray, finest: bool, level: np.ndarray
) -> None:
    """Sum the weights of each cell's faces, from `table` as `_weights` reads it."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            for k in range(0, grid.count[2], WIDTH):
                diagonal = splat(0.0)
                for side in range(2):
                    diagonal += _weights(grid, table, finest, np.int64(0), i + side, j, k)
                    diagonal += _weights(grid, table, finest, np.int64(1), i, j + side, k)
                    diagonal += _weights(grid, table, finest, np.int64(2), i, j, k + side)
                diagonal = where(valid_lanes(k, grid.count[2]), diagonal, 0.0)
                at, inverse = row_start(grid, i, j) + k, 1.0 / maximum(diagonal, 1e-6)
                store(level, DIAGONAL, at, diagonal)
                store(level, INV_DIAGONAL, at, where(diagonal > 0.0, inverse, 0.0))


@bare_kernel
def coarsen(
    start: int,
    stop: int,
    grid: Record,
    fine: Record,
    table: np.ndarray,
    finest: bool,
    levels: np.ndarray,
) -> None:
    """Set a level's face weights to sums of four of the level above, over twice the distance."""
    for i in range(start, stop):
        for axis in range(3 if i < grid.count[0] else 1):
            scale = 0.5 if fine.count[axis] > 1 else 1.0
            for j in range(grid.count[1] + (axis == 1)):
                # The last face of an odd count has no cell to pair with.
                low_i, low_j = min(2 * i, fine.count[0]), min(2 * j, fine.count[1])
                for k in range(0, grid.count[2] + (axis == 2), WIDTH):
                    low = high = splat(0.0)
                    for fine_i in range(low_i, low_i + 1 + (axis != 0)):
                        for fine_j in range(low_j, low_j + 1 + (axis != 1)):
                            low += _weights(fine, table, finest, axis, fine_i, fine_j, 2 * k)
                            high += _weights(
                                fine, table, finest, axis, fine_i, fine_j, 2 * k + WIDTH
                            )
                    if axis == 2:
                        even = even_lanes(k)
                        low, high = where(even, low, 0.0), where(even, high, 0.0)
                    summed = pairwise_add(low, high) * scale
                    store(levels, FACE_WEIGHTS + axis, row_start(grid, i, j) + k, summed)
                if axis == 2 and fine.count[2] & 1:
                    last = splat(0.0)
                    for n in range(4):
                        last += _weights(
                            fine, table, finest, axis, low_i + n // 2, low_j + n % 2, fine.count[2]
                        )
                    at = row_start(grid, i, j) + grid.count[2]
                    levels[FACE_WEIGHTS + axis, at] = reduce_max(last) * scale
