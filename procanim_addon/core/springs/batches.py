"""Orders constraints so that the sixteen in any lanes share no row, and can be solved at once."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..jit import kernel
from ..lanes import WIDTH

#: The rows (k, m) int32 that each constraint joins, and its numbers (j, m) float32.
Batch: TypeAlias = tuple[np.ndarray, np.ndarray]

_PATCH = 1024  # Rows.


def batch(rows: np.ndarray, numbers: list[np.ndarray], spare: list[int]) -> Batch:
    """From rows (m, k). Lanes are filled up with weightless constraints on the `spare` rows."""
    colours = _colours(np.ascontiguousarray(rows, np.int32), int(rows.max(initial=0)) + 1)
    # All the colours of one patch before the next, while its vertices are in the fastest cache.
    colours = colours + rows.min(axis=1, initial=2**31 - 1) // _PATCH * (colours.max(initial=0) + 1)
    order, sizes = np.argsort(colours, kind="stable"), np.bincount(colours)
    padding = -sizes % WIDTH
    columns = np.arange(len(rows)) + (np.cumsum(padding) - padding)[colours[order]]
    total = int(np.sum(sizes + padding))
    indices = np.repeat(np.array(spare, np.int32)[:, None], total, axis=1)
    table = np.zeros((len(numbers), total), np.float32)
    indices[:, columns] = rows[order].T
    for row, values in zip(table, numbers, strict=True):
        row[columns] = values[order]
    return indices, table


def joined(batches: list[Batch]) -> Batch:
    return np.hstack([rows for rows, _ in batches]), np.hstack([table for _, table in batches])


@kernel
def _colours(rows: np.ndarray, count: int) -> np.ndarray:
    """Each constraint takes the first colour that none on its rows has, 63 colours at a time."""
    colours, waiting = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    used = np.empty(count, np.int64)
    for item in range(len(rows)):
        waiting[item] = item
    left, base = len(rows), 0
    while left:
        for row in range(count):
            used[row] = 0
        kept = 0
        for item in waiting[:left]:
            taken = 0
            for row in rows[item]:
                taken |= used[row]
            colour = trailing_zeros(~taken)
            if colour == 63:
                waiting[kept] = item
                kept += 1
                continue
            colours[item] = base + colour
            for row in rows[item]:
                used[row] |= 1 << colour
        left, base = kept, base + 63
    return colours
