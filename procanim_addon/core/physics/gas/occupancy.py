"""Finds the box of cells in which a gas holds anything that matters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel
from ...compute.lanes import WIDTH, bits, load, store, where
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
    x, y, z = domain.shape
    columns, layers = np.zeros((x, y), bool), aligned(x, padded(z))
    rows = np.array(list(thresholds), np.int64)
    limits = np.array(list(thresholds.values()), np.float32)
    SlabExecutor(grid).run(_project, x, fields, rows, limits, columns, layers, cost=0.6)
    counts = layers.sum(axis=0)
    found = [along.nonzero()[0] for along in (columns.any(1), columns.any(0), counts)]
    if not len(found[0]):
        return Occupancy(None, 0)
    box = np.array([(along[0], along[-1] + 1) for along in found]).T + domain.first
    return Occupancy(box, int(counts.sum(dtype=float)))


def occupied_blocks(
    domain: Domain, grid: Record, fields: np.ndarray, thresholds: dict[int, float]
) -> np.ndarray:
    """Return the boxes (n, 2, 3) of the blocks that hold any such cell."""
    x, y, z = domain.shape
    marks = np.zeros((-(-x // BLOCK), -(-y // BLOCK), padded(z) // BLOCK), bool)
    rows = np.array(list(thresholds), np.int64)
    limits = np.array(list(thresholds.values()), np.float32)
    SlabExecutor(grid).run(_mark_blocks, x, fields, rows, limits, marks, cost=0.6)
    return _boxes(domain, np.argwhere(marks))


def blocks_round(domain: Domain, points: np.ndarray) -> np.ndarray:
    """Return the boxes of the blocks that hold points (3, n) of a window's space."""
    shape = -(-np.array(domain.shape) // BLOCK)
    blocks = (points[:, np.isfinite(points).all(axis=0)] / (BLOCK * domain.cell)).astype(np.int64)
    used = np.unique(np.ravel_multi_index(tuple(blocks), tuple(shape), mode="clip"))
    return _boxes(domain, np.transpose(np.unravel_index(used, tuple(shape))))


def _boxes(domain: Domain, blocks: np.ndarray) -> np.ndarray:
    return np.minimum(np.stack([blocks, blocks + 1], axis=1) * BLOCK, domain.shape) + domain.first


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
def _project(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    rows: np.ndarray,
    limits: np.ndarray,
    columns: np.ndarray,
    layers: np.ndarray,
) -> None:
    """Mark some slabs' occupied cells in `columns` [x, y], and count them in `layers` [x, z]."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                over = _over(fields, rows, limits, first + k) & valid_lanes(k, grid.count[2])
                if bits(over):
                    columns[i, j] = True
                    store(layers, i, k, load(layers, i, k) + where(over, 1.0, 0.0))
