"""Finds the box of cells in which a gas holds anything that matters."""

from __future__ import annotations

import numpy as np

from ...compute.jit import aligned, bare_kernel
from ...compute.lanes import WIDTH, bits, load, store, where
from ...compute.padding import padded
from ...compute.vectors import Record
from .layout import row_start, valid_lanes
from .slab_executor import SlabExecutor


def occupied(grid: Record, fields: np.ndarray, thresholds: dict[int, float]) -> np.ndarray | None:
    """Return the two corners round the cells where any row is over its threshold in size."""
    x, y, z = grid["count"]
    columns, layers = np.zeros((x, y), bool), aligned(x, padded(z))
    rows, limits = np.array(list(thresholds)), np.array(list(thresholds.values()), np.float32)
    SlabExecutor(grid).run(_project, x, fields, rows, limits, columns, layers)
    found = [np.flatnonzero(a) for a in (columns.any(1), columns.any(0), layers.any(0))]
    return np.array([(a[0], a[-1] + 1) for a in found]).T if len(found[0]) else None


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
    """Mark the occupied cells of some slabs in `columns` [x, y] and in `layers` [x, z]."""
    for i in range(start, stop):
        for n in range(len(rows)):
            for j in range(grid.count[1]):
                first = row_start(grid, i, j)
                for k in range(0, grid.count[2], WIDTH):
                    over = abs(load(fields, rows[n], first + k)) > limits[n]
                    over &= valid_lanes(k, grid.count[2])
                    if bits(over):
                        columns[i, j] = True
                        store(layers, i, k, where(over, 1.0, load(layers, i, k)))
