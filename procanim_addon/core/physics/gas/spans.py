"""Where a gas carries anything. Elsewhere there is only air, and most of a step is skipped.

Spans are int64 [slab, 2]: the first row of cells along Y, and the one after the last. In an empty
slab the first is the greater.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel
from ...compute.lanes import WIDTH, bits, load
from ...compute.vectors import Record
from .layout import HEAT
from .slabs import row_start, within


@bare_helper
def _is_empty(grid: Record, fields: np.ndarray, i: int, j: int) -> bool:
    first, found = row_start(grid, i, j), within(0, 0)
    for row in range(HEAT, len(fields)):
        for k in range(0, grid.count[2], WIDTH):
            found |= within(k, grid.count[2]) & ~(load(fields, row, first + k) == 0.0)
    return not bits(found)


@bare_kernel
def find(start: int, stop: int, grid: Record, fields: np.ndarray, spans: np.ndarray) -> None:
    """Of the rows that hold heat, or anything else but velocity."""
    for i in range(start, stop):
        low, high = 0, grid.count[1]
        while low < high and _is_empty(grid, fields, i, low):
            low += 1
        while low < high and _is_empty(grid, fields, i, high - 1):
            high -= 1
        spans[i, 0], spans[i, 1] = low, high if low < high else 0


@kernel
def widened(grid: Record, spans: np.ndarray, cells: int) -> np.ndarray:
    """By so many cells along X and Y."""
    result = np.empty_like(spans)
    for i in range(len(spans)):
        low, high = grid.count[1], 0
        for near in range(max(i - cells, 0), min(i + cells + 1, len(spans))):
            if spans[near, 0] < spans[near, 1]:
                low, high = min(low, spans[near, 0] - cells), max(high, spans[near, 1] + cells)
        result[i, 0], result[i, 1] = max(low, 0), min(high, grid.count[1])
    return result


def union(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where([True, False], np.minimum(one, other), np.maximum(one, other))


def box_round(grid: Record, spans: np.ndarray) -> np.ndarray:
    """Two corners, as high as the grid."""
    slabs = np.flatnonzero(spans[:, 0] < spans[:, 1])
    if not len(slabs):
        return np.array([(0, 0, 0), (0, 0, grid["count"][2])])
    low, high = (
        (slabs[0], spans[:, 0].min(), 0),
        (slabs[-1] + 1, spans[:, 1].max(), grid["count"][2]),
    )
    return np.array([low, high])
