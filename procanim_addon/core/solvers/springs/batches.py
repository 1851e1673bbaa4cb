"""Orders constraints so that the sixteen in any lanes share no row, and can be solved at once."""

from __future__ import annotations

import functools
from typing import TypeAlias

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import aligned, kernel
from ...compute.lanes import WIDTH

#: The rows (k, m) int32 that each constraint joins, and its numbers (j, m) float32.
Batch: TypeAlias = tuple[np.ndarray, np.ndarray]

TOGETHER = 1024  # Rows.


def batch(
    rows: np.ndarray, numbers: list[np.ndarray], spare: list[int], together: int = TOGETHER
) -> Batch:
    """From rows (m, k). Lanes are filled up with weightless constraints on the `spare` rows."""
    if not len(rows):
        return in_order(rows, numbers, spare)
    colours = _colours(np.ascontiguousarray(rows, np.int32), int(rows.max()) + 1)
    # All the colours of some rows before the next, while those are in the fastest cache.
    colours += functools.reduce(np.minimum, rows.T) // together * (colours.max() + 1)
    order, sizes = np.argsort(colours, kind="stable"), np.bincount(colours)
    padding = -sizes % WIDTH
    columns = np.arange(len(rows)) + (np.cumsum(padding) - padding)[colours[order]]
    total = int(np.sum(sizes + padding))
    indices = np.repeat(np.array(spare, np.int32)[:, None], total, axis=1)
    table = np.zeros((len(numbers), total), np.float32)
    for row, values in zip([*indices, *table], [*rows.T, *numbers], strict=True):
        row[columns] = values[order]
    return indices, table


def in_order(rows: np.ndarray, numbers: list[np.ndarray], spare: list[int]) -> Batch:
    """As `batch`, for what only adds to another table, and so may share rows."""
    total = len(rows) + -len(rows) % WIDTH
    indices = np.repeat(np.array(spare, np.int32)[:, None], total, axis=1)
    table = np.zeros((len(numbers), total), np.float32)
    for row, values in zip([*indices, *table], [*rows.T, *numbers], strict=True):
        row[: len(rows)] = values
    return indices, table


def joined(batches: list[Batch]) -> tuple[Batch, np.ndarray]:
    """One after another; and the column at which each starts, and the last ends."""
    indices, tables = zip(*batches, strict=True)
    ends = np.cumsum([0, *(rows.shape[1] for rows in indices)])
    numbers = np.concatenate(tables, axis=1, out=aligned(len(tables[0]), ends[-1]))
    return (np.hstack(indices), numbers), ends


def independence(rows: np.ndarray, spare: int) -> np.ndarray:
    """For each sixteen, whether they share no row under `spare` with the sixteen before them."""
    independent = np.ones(rows.shape[1] // WIDTH, bool)
    _mark_dependent(rows, np.full(spare, -2, np.int32), independent)
    return independent


@kernel
def _mark_dependent(rows: np.ndarray, last_use: np.ndarray, independent: np.ndarray) -> None:
    for column in range(rows.shape[1]):
        for end in range(len(rows)):
            row = rows[end, column]
            if row < len(last_use):
                independent[column // WIDTH] &= last_use[row] != column // WIDTH - 1
                last_use[row] = column // WIDTH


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
