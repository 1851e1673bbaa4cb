"""Finds the box of cells in which a gas holds anything that matters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import aligned, bare_kernel
from ...compute.lanes import WIDTH, bits, load, store, where
from ...compute.padding import padded
from ...compute.vectors import Record
from .domain import Domain
from .layout import row_start, valid_lanes
from .slab_executor import SlabExecutor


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
    rows, limits = np.array(list(thresholds)), np.array(list(thresholds.values()), np.float32)
    SlabExecutor(grid).run(_project, x, fields, rows, limits, columns, layers)
    found = [np.flatnonzero(a) for a in (columns.any(1), columns.any(0), layers.any(0))]
    if not len(found[0]):
        return Occupancy(None, 0)
    box = np.array([(along[0], along[-1] + 1) for along in found]).T + domain.first
    return Occupancy(box, int(layers.sum(dtype=float)))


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
                over = valid_lanes(0, 0)
                for n in range(len(rows)):
                    over |= abs(load(fields, rows[n], first + k)) > limits[n]
                over &= valid_lanes(k, grid.count[2])
                if bits(over):
                    columns[i, j] = True
                    store(layers, i, k, load(layers, i, k) + where(over, 1.0, 0.0))
