"""Finds the box of cells in which a gas holds anything that matters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import count_bits, trailing_zeros
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, bits, load
from ...compute.padding import padded
from ...compute.vectors import Mask, Record
from .domain import Domain
from .layout import row_start, valid_lanes
from .slab_executor import SlabExecutor

#: Cells along each side of a block.
BLOCK = 4


class Occupancy(NamedTuple):
    """The cells of a gas that hold something."""

    box: np.ndarray | None  # Round them, as in `window`.
    cells: int


def occupied(
    domain: Domain, grid: Record, fields: np.ndarray, thresholds: dict[int, float]
) -> Occupancy:
    """Find the cells where any of some rows is over its threshold in size."""
    found = np.empty((domain.shape[0], 7), np.int64)
    SlabExecutor(grid).run(_measure, len(found), fields, *_limits(thresholds), found, cost=0.6)
    if not (cells := int(found[:, 6].sum())):
        return Occupancy(None, 0)
    i, j, k, *high, _ = found.max(axis=0).tolist()
    return Occupancy(np.add([(-i, -j, -k), high], domain.first), cells)


def _limits(thresholds: dict[int, float]) -> tuple[np.ndarray, np.ndarray]:
    return np.array(list(thresholds), np.int64), np.array(list(thresholds.values()), np.float32)


def occupied_blocks(
    domain: Domain, grid: Record, fields: np.ndarray, thresholds: dict[int, float]
) -> np.ndarray:
    """Return the boxes (n, 2, 3) of the blocks that hold any such cell."""
    x, y, z = domain.shape
    marks = np.zeros((-(-x // BLOCK), -(-y // BLOCK), padded(z) // BLOCK), bool)
    SlabExecutor(grid).run(_mark_blocks, x, fields, *_limits(thresholds), marks, cost=0.6)
    return _boxes(domain, marks)


def blocks_round(domain: Domain, points: np.ndarray) -> np.ndarray:
    """Return the boxes of the blocks that hold points (3, n) of a window's space."""
    shape = -(-np.array(domain.shape) // BLOCK)
    blocks = (points[:, np.isfinite(points).all(axis=0)] / (BLOCK * domain.cell)).astype(np.int64)
    marks = np.zeros(shape, bool)
    marks.flat[np.ravel_multi_index(tuple(blocks), tuple(shape), mode="clip")] = True
    return _boxes(domain, marks)


def _boxes(domain: Domain, marks: np.ndarray) -> np.ndarray:
    """Return the marked blocks' boxes, in Fortran order, in which NumPy's loops are the longest."""
    low = np.array(np.unravel_index(np.flatnonzero(marks), marks.shape)).T * BLOCK
    boxes = np.empty((len(low), 2, 3), np.int64, order="F")
    boxes[:, 0], boxes[:, 1] = low, np.minimum(low + BLOCK, domain.shape)
    boxes += domain.first
    return boxes


@bare_helper
def _over(fields: np.ndarray, rows: np.ndarray, limits: np.ndarray, at: int) -> Mask:
    over = valid_lanes(0, 0)
    for n in range(len(rows)):
        over |= abs(load(fields, rows[n], at)) > limits[n]
    return over


@bare_kernel
def _mark_blocks(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    rows: np.ndarray,
    limits: np.ndarray,
    marks: np.ndarray,
) -> None:
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                over = bits(_over(fields, rows, limits, first + k) & valid_lanes(k, grid.count[2]))
                for lane in range(0, WIDTH if over else 0, BLOCK):
                    if over >> lane & (2**BLOCK - 1):
                        marks[i // BLOCK, j // BLOCK, (k + lane) // BLOCK] = True


@bare_kernel
def _measure(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    rows: np.ndarray,
    limits: np.ndarray,
    found: np.ndarray,
) -> None:
    """Give each slab a row: its occupied cells' low corner negated, their high one, their count."""
    for i in range(start, stop):
        low_y, low_z, high_y, high_z, cells = grid.count[1], grid.count[2], 0, 0, 0
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                over = bits(_over(fields, rows, limits, first + k) & valid_lanes(k, grid.count[2]))
                if over:
                    low_y, high_y, cells = min(low_y, j), j + 1, cells + count_bits(over)
                    low_z, high_z = min(low_z, k + trailing_zeros(over)), max(high_z, k)
                    while over >> min(high_z - k, WIDTH):
                        high_z += 1
        low_x, high_x = (i, i + 1) if cells else (grid.count[0], 0)
        found[i, 0], found[i, 1], found[i, 2] = -low_x, -low_y, -low_z
        found[i, 3], found[i, 4], found[i, 5], found[i, 6] = high_x, high_y, high_z, cells
