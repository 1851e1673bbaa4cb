"""Orders constraints by graph colouring, so that any sixteen SIMD lanes share no vertex."""

from __future__ import annotations

import functools

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import aligned, kernel
from ...compute.lanes import WIDTH
from .model import Batch

#: All the colours of this many rows are solved before the next rows', while they are in L1 cache.
TILE_ROWS = 1024


def coloured_batch(
    indices: np.ndarray, data: list[np.ndarray], spare: list[int], tile_rows: int = TILE_ROWS
) -> Batch:
    """Return constraints, given as `indices` (m, k) and arrays (m,), as a batch sorted by colour.

    Each colour is padded to whole lanes with weightless constraints on the k `spare` rows.
    """
    if not len(indices):
        return uncoloured_batch(indices, data, spare)
    colours = _greedy_colours(np.ascontiguousarray(indices, np.int32), int(indices.max()) + 1)
    colours += functools.reduce(np.minimum, indices.T) // tile_rows * (colours.max() + 1)
    order, sizes = np.argsort(colours, kind="stable"), np.bincount(colours)
    padding = -sizes % WIDTH
    columns = np.arange(len(indices)) + (np.cumsum(padding) - padding)[colours[order]]
    batch = _padding(spare, len(data), int(np.sum(sizes + padding)))
    for row, values in zip([*batch.indices, *batch.data], [*indices.T, *data], strict=True):
        row[columns] = values[order]
    return batch


def uncoloured_batch(indices: np.ndarray, data: list[np.ndarray], spare: list[int]) -> Batch:
    """Return a batch in the given order, for work that reads one table and adds to another."""
    batch = _padding(spare, len(data), len(indices) + -len(indices) % WIDTH)
    for row, values in zip([*batch.indices, *batch.data], [*indices.T, *data], strict=True):
        row[: len(indices)] = values
    return batch


def empty_batch() -> Batch:
    return _padding([0], 1, 0)


def _padding(spare: list[int], data_rows: int, columns: int) -> Batch:
    indices = np.repeat(np.array(spare, np.int32)[:, None], columns, axis=1)
    return Batch(indices, np.zeros((data_rows, columns), np.float32))


def concatenate(batches: list[Batch]) -> Batch:
    indices = np.hstack([batch.indices for batch in batches])
    data = aligned(len(batches[0].data), indices.shape[1])
    return Batch(indices, np.concatenate([batch.data for batch in batches], axis=1, out=data))


def offsets(batches: list[Batch]) -> np.ndarray:
    """Return the column at which each batch starts once concatenated, and where the last ends."""
    return np.cumsum([0, *(batch.indices.shape[1] for batch in batches)])


def find_independent(indices: np.ndarray, spare_start: int) -> np.ndarray:
    """Return whether each sixteen columns share no row, but spare ones, with the sixteen before."""
    independent = np.ones(indices.shape[1] // WIDTH, bool)
    _mark_dependent(indices, np.full(spare_start, -2, np.int32), independent)
    return independent


@kernel
def _mark_dependent(indices: np.ndarray, last_use: np.ndarray, independent: np.ndarray) -> None:
    for column in range(indices.shape[1]):
        for end in range(len(indices)):
            row = indices[end, column]
            if row < len(last_use):
                independent[column // WIDTH] &= last_use[row] != column // WIDTH - 1
                last_use[row] = column // WIDTH


@kernel
def _greedy_colours(indices: np.ndarray, row_count: int) -> np.ndarray:
    """Give each constraint the first colour that none on its rows has, 63 colours at a time."""
    colours, waiting = np.empty(len(indices), np.int32), np.empty(len(indices), np.int32)
    used = np.empty(row_count, np.int64)
    for item in range(len(indices)):
        waiting[item] = item
    remaining, base = len(indices), 0
    while remaining:
        for row in range(row_count):
            used[row] = 0
        deferred = 0
        for item in waiting[:remaining]:
            taken = 0
            for row in indices[item]:
                taken |= used[row]
            colour = trailing_zeros(~taken)
            if colour == 63:
                waiting[deferred] = item
                deferred += 1
                continue
            colours[item] = base + colour
            for row in indices[item]:
                used[row] |= 1 << colour
        remaining, base = deferred, base + 63
    return colours
