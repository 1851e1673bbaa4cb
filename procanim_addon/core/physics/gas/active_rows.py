"""The rows of cells that hold heat or any other scalar. Elsewhere most of a step is skipped.

Active rows are int64 [slab, 2]: the first row along Y, and the one after the last. In an empty slab
the second is not above the first.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, bits, load
from ...compute.vectors import Record
from .boundaries import close_sides
from .layout import HEAT, row_start, valid_lanes


@bare_helper
def _is_empty(grid: Record, fields: np.ndarray, i: int, j: int) -> bool:
    first, found = row_start(grid, i, j), valid_lanes(0, 0)
    for row in range(HEAT, len(fields)):
        for k in range(0, grid.count[2], WIDTH):
            found |= valid_lanes(k, grid.count[2]) & ~(load(fields, row, first + k) == 0.0)
    return not bits(found)


@bare_kernel
def find(start: int, stop: int, grid: Record, fields: np.ndarray, active: np.ndarray) -> None:
    """Fill `active` with each slab's range of rows in which any scalar is not zero.

    A step begins with this, so it also closes the sides, which saves the threads a call.
    """
    for i in range(start, stop):
        close_sides(grid, fields, i)
        low, high = 0, grid.count[1]
        while low < high and _is_empty(grid, fields, i, low):
            low += 1
        while low < high and _is_empty(grid, fields, i, high - 1):
            high -= 1
        active[i, 0], active[i, 1] = low, high if low < high else 0


def dilated(grid: Record, active: np.ndarray, cells: int) -> np.ndarray:
    """Return the active rows grown by so many cells along X and Y."""
    result = np.empty_like(active)
    _dilate(grid, active, cells, result)
    return result


@bare_kernel
def _dilate(grid: Record, active: np.ndarray, cells: int, result: np.ndarray) -> None:
    for i in range(len(active)):
        low, high = grid.count[1], 0
        for near in range(max(i - cells, 0), min(i + cells + 1, len(active))):
            if active[near, 0] < active[near, 1]:
                low, high = min(low, active[near, 0] - cells), max(high, active[near, 1] + cells)
        result[i, 0], result[i, 1] = max(low, 0), min(high, grid.count[1])


def union(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    result = np.maximum(one, other)
    np.minimum(one[:, 0], other[:, 0], out=result[:, 0])
    return result


def boxes(grid: Record, active: np.ndarray) -> np.ndarray:
    """Return two corners for each slab, and last those round all. They differ only along Y."""
    result = np.zeros((len(active) + 1, 2, 3), np.int64)
    _fill_boxes(grid, active, result)
    return result


@bare_kernel
def _fill_boxes(grid: Record, active: np.ndarray, result: np.ndarray) -> None:
    first, last, low, high = len(active), 0, grid.count[1], 0
    for i in range(len(active)):
        result[i, 0, 1], result[i, 1, 1] = active[i, 0], active[i, 1]
        low, high = min(low, active[i, 0]), max(high, active[i, 1])
        if active[i, 0] < active[i, 1]:
            first, last = min(first, i), i + 1
    for i in range(len(result)):
        result[i, 0, 0], result[i, 1, 0], result[i, 1, 2] = min(first, last), last, grid.count[2]
    if last:
        result[-1, 0, 1], result[-1, 1, 1] = low, high
