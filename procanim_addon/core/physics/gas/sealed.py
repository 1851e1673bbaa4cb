"""Finds the regions of gas that solids and closed sides seal off from the outside air.

It joins runs of cells along Z by union-find. SciPy's `label` visits every cell, which a moving
collider would pay for in every step, and takes a fifth of a second to import.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, helper, kernel
from ...compute.vectors import Record

#: The run that stands for the outside air.
_OUTSIDE = 0


@bare_helper
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@bare_helper
def _join(parents: np.ndarray, one: int, other: int) -> None:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)


@helper
def _runs(is_gas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each row's first run, and each run's first cell and the one after it."""
    x, y, z = is_gas.shape
    firsts = np.full(x * y + 1, _OUTSIDE + 1, np.int64)
    flags = is_gas.view(np.uint8).reshape(x * y, z)
    for row in range(x * y):
        count = np.uint32(flags[row, 0])
        for k in range(np.uint64(z - 1)):
            count = np.uint32(count + (flags[row, k + np.uint64(1)] > flags[row, k]))
        firsts[row + 1] = firsts[row] + count
    ends = np.zeros((firsts[-1], 2), np.int64)
    for row in range(x * y):
        k = 0
        for run in range(firsts[row], firsts[row + 1]):
            while not flags[row, k]:
                k += 1
            ends[run, 0] = k
            if run == firsts[row + 1] - 1 and flags[row, z - 1]:
                k = z
            while k < z and flags[row, k]:
                k += 1
            ends[run, 1] = k
    return firsts, ends


@kernel
def sealed_cells(grid: Record, is_gas: np.ndarray) -> np.ndarray:
    """Return (2, n): the sealed cells' offsets in a field, and their regions, counted from 0."""
    x, y, z = is_gas.shape
    firsts, ends = _runs(is_gas)
    parents, is_open = np.arange(len(ends)), grid.open
    for row in range(x * y):
        i, j = row // y, row % y
        on_side = (i == 0) * is_open[0, 0] + (i == x - 1) * is_open[0, 1]
        on_side += (j == 0) * is_open[1, 0] + (j == y - 1) * is_open[1, 1]
        for run in range(firsts[row], firsts[row + 1]):
            low, high = ends[run, 0], ends[run, 1]
            if on_side + (low == 0) * is_open[2, 0] + (high == z) * is_open[2, 1]:
                _join(parents, run, np.int64(_OUTSIDE))
            for near, exists in ((row - y, i > 0), (row - 1, j > 0)):
                for other in range(firsts[near], firsts[near + 1]) if exists else range(0):
                    if ends[other, 0] < high and low < ends[other, 1]:
                        _join(parents, run, other)
    regions, region_count, count = np.full(len(ends), -1), 0, 0
    for run in range(_OUTSIDE + 1, len(ends)):
        root = _root(parents, run)
        if root == run:
            regions[run], region_count = region_count, region_count + 1
        regions[run] = regions[root]
        count += (ends[run, 1] - ends[run, 0]) * (root != _OUTSIDE)
    result, count = np.empty((2, count), np.int64), 0
    for row in range(x * y):
        first = grid.first + row // y * grid.stride[0] + row % y * grid.stride[1]
        for run in range(firsts[row], firsts[row + 1]):
            for k in range(ends[run, 0], ends[run, 1] if regions[run] >= 0 else 0):
                result[0, count], result[1, count], count = first + k, regions[run], count + 1
    return result
