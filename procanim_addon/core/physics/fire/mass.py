"""Restores the mass that advection changed, in each cloud of smoke by itself.

The grid is summed in blocks. Thick blocks that touch are one cloud, and faint ones go with the
nearest. So no cloud gains what another has lost, while within one the correction is even, and moves
nothing. The sums are kept in a table with a column for each layer of each block. Only numbering
the clouds and adding up their blocks is left to one thread.
"""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel, routine
from ...compute.lanes import WIDTH, bits, load, maximum, splat, store, where
from ...compute.padding import padded
from ...compute.vectors import Lanes, Record
from ..gas.layout import row_start, valid_lanes
from ..gas.occupancy import BLOCK
from ..gas.projection import EXPANSION
from ..gas.slab_executor import SlabExecutor
from .rows import SMOKE, Rows

#: Rows of the table for each of the smoke and the fuels: its sum before advection and after; its
#: flux out of the open sides, in cells · m/s; and the factor that restores it.
BEFORE, _AFTER, _FLUX, _SCALE, KINDS = range(5)
#: A block is thick if it holds as much as this many cells of the faintest that shows.
_THICK = 16
#: Cells. Smoke that goes further in a step may skip a block, and so all counts as one cloud.
_MAX_TRAVEL = 1.5 * BLOCK
#: What a block holds: nothing, or one of these. The last is one that has been given its cloud.
_FAINT, _FULL, _LABELLED = 1, 2, 4


class Masses:
    """The sums over one grid, for `count` kinds of matter. Burning begins them in each step."""

    def __init__(self, grid: Record, count: int) -> None:
        self._grid, self._executor = grid, SlabExecutor(grid)
        x, y, z = grid["count"].tolist()
        across = -(-x // BLOCK), -(-y // BLOCK)
        self.sums = aligned(KINDS * count, math.prod(across) * padded(z))
        #: The rows [x, y] of cells in which burning wrote φ.
        self.expanding = np.zeros((x, y), bool)
        #: The blocks, with a rim of empty ones, and the sums of those that are not empty.
        self._blocks = across[0] + 2, across[1] + 2, padded(z) // BLOCK + 2
        self._totals = np.empty((math.prod(self._blocks), KINDS * count), np.float32)
        self._queue = np.empty(len(self._totals), np.int64)

    def restore(
        self,
        fields: np.ndarray,
        pressure: np.ndarray,
        rows: Rows,
        box: np.ndarray,
        faint: np.ndarray,
        h: float,
        speed: float,
    ) -> None:
        """Restore each cloud in a box after a step, but for what left by the open sides.

        `faint` is the least that shows of each kind of matter.
        """
        grid, run = self._grid, self._executor.run_blocks
        used = np.zeros((*self.expanding.shape, len(faint)), bool)
        held, labels = np.zeros(self._blocks, np.uint8), np.zeros(self._blocks, np.int32)
        run(_sum, BLOCK, fields, box, self.sums, used, faint, held, self._totals, cost=0.5)
        flat = held.reshape(-1), labels.reshape(-1)
        parts = speed * h / float(grid["cell"]) <= _MAX_TRAVEL
        clouds = _label(*flat, self._queue, *self._blocks[1:]) if parts else 0
        scales = np.zeros((clouds + 1, len(self.sums)))
        _find_scales(grid, *flat, self._totals, h, scales)
        found = used, self.expanding, held, labels, scales
        run(_rescale, BLOCK, fields, pressure, rows, self.sums, *found, cost=0.3)


@bare_helper
def sums_start(grid: Record, i: int, j: int) -> int:
    """Return the column of the table for cell (i, j, 0)."""
    across, layers = -(-grid.count[1] // BLOCK), -(-grid.count[2] // WIDTH) * WIDTH
    return (i // BLOCK * across + j // BLOCK) * layers


@bare_helper
def clear(grid: Record, sums: np.ndarray, slab: int) -> None:
    """Clear the sums of one slab of blocks."""
    first, last = sums_start(grid, slab * BLOCK, 0), sums_start(grid, (slab + 1) * BLOCK, 0)
    for row in range(len(sums)):
        for at in range(first, last, WIDTH):
            store(sums, row, at, splat(0.0))


@bare_helper
def add_to(sums: np.ndarray, row: int, kind: int, at: int, values: Lanes) -> None:
    """Add to one `kind` of sum of a row of the gas's fields."""
    own = (row - SMOKE) * KINDS + kind
    store(sums, own, at, load(sums, own, at) + values)


@bare_kernel
def _sum(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    box: np.ndarray,
    sums: np.ndarray,
    used: np.ndarray,
    faint: np.ndarray,
    held: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Sum the smoke and fuels in some slabs of blocks, and their flux out of the open sides.

    Also note the rows of cells that hold any, and what each block holds.
    """
    z = grid.count[2]
    for i in range(max(start * BLOCK, box[0, 0]), min(stop * BLOCK, box[1, 0])):
        for row in range(SMOKE, SMOKE + used.shape[2]):
            for j in range(box[0, 1], box[1, 1]):
                first, column, is_used = row_start(grid, i, j), sums_start(grid, i, j), False
                for k in range(0, z, WIDTH):
                    values = where(valid_lanes(k, z), load(fields, row, first + k), 0.0)
                    if bits(values > 0.0):
                        add_to(sums, row, _AFTER, column + k, values)
                        is_used = True
                used[i, j, row - SMOKE] = is_used
                for side in range(2 if is_used else 0):
                    sign, end = 2 * side - 1, side * (z - 1)
                    for axis in range(2):
                        index = j if axis else i
                        if not grid.open[axis, side] or index != side * (grid.count[axis] - 1):
                            continue
                        for k in range(0, z, WIDTH):
                            speed = load(fields, axis, first + k + side * grid.stride[axis]) * sign
                            flux = load(fields, row, first + k) * maximum(speed, 0.0)
                            flux = where(valid_lanes(k, z), flux, 0.0)
                            add_to(sums, row, _FLUX, column + k, flux)
                    out = max(fields[2, first + side * z] * sign, 0) * grid.open[2, side]
                    sums[(row - SMOKE) * KINDS + _FLUX, column + end] += (
                        fields[row, first + end] * out
                    )
    layers = held.shape[2] - 2
    for a in range(start, stop):
        for b in range(held.shape[1] - 2):
            column = sums_start(grid, a * BLOCK, b * BLOCK)
            for c in range(layers):
                block, found = ((a + 1) * held.shape[1] + b + 1) * (layers + 2) + c + 1, 0
                for n in range(len(faint)):
                    for kind in range(_FLUX):
                        total = _block_sum(sums, n * KINDS + kind, column + c * BLOCK)
                        found = max(found, (total > 0) + (total > _THICK * faint[n]))
                held[a + 1, b + 1, c + 1] = found
                for row in range(len(sums) if found else 0):
                    totals[block, row] = _block_sum(sums, row, column + c * BLOCK)


@bare_helper
def _block_sum(sums: np.ndarray, row: int, first: int) -> float:
    total = np.float32(0)
    for layer in range(BLOCK):
        total += sums[np.uint64(row), np.uint64(first + layer)]
    return float(total)


@bare_kernel
def _label(held: np.ndarray, labels: np.ndarray, queue: np.ndarray, y: int, z: int) -> int:
    """Number the clouds from 1, and return how many there are. Faint blocks near none stay 0.

    A lone cloud has all the faint ones, so none is numbered.
    """
    clouds, end = 0, np.int64(0)
    for block in range(len(held)):
        if held[block] == _FULL:
            clouds += 1
            held[block], labels[block], queue[end] = _LABELLED, clouds, block
            end = _flood(held, labels, queue, y, z, end, end + 1, np.int64(_FULL))
    if clouds > 1:
        _flood(held, labels, queue, y, z, np.int64(0), end, np.int64(_FAINT))
        return clouds
    for n in range(end):
        labels[queue[n]] = 0
    return 0


@routine
def _flood(
    held: np.ndarray,
    labels: np.ndarray,
    queue: np.ndarray,
    y: int,
    z: int,
    start: int,
    end: int,
    kind: int,
) -> int:
    """Spread the labels of the queued blocks to those of one kind. Return the queue's new end."""
    one = np.uint64(1)
    while start < end:
        block, start = queue[start], start + 1
        for a in range(-1, 2):
            for b in range(-1, 2):
                middle = np.uint64(block + (a * y + b) * z)
                if not (held[middle - one] | held[middle] | held[middle + one]) & kind:
                    continue
                for near in range(middle - one, middle + one + one):
                    if held[near] == kind:
                        held[near], labels[near] = _LABELLED, labels[block]
                        queue[end], end = near, end + 1
    return end


@bare_kernel
def _find_scales(
    grid: Record,
    held: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    h: float,
    scales: np.ndarray,
) -> None:
    """Add up each cloud's sums in its row of `scales`, and find the factors that restore it."""
    for block in range(len(held)):
        for row in range(scales.shape[1] if held[block] else 0):
            scales[np.uint32(labels[block]), row] += totals[block, row]
    for cloud in range(len(scales)):
        for n in range(0, scales.shape[1], KINDS):
            before, after = scales[cloud, n + BEFORE], scales[cloud, n + _AFTER]
            # The flux is only an estimate, so any loss of up to twice as much is put down to it.
            left = scales[cloud, n + _FLUX] * h * grid.inv_cell
            wanted = min(max(after, before - 2 * left), before - left / 2)
            scales[cloud, n + _SCALE] = min(max(wanted / max(after, 1e-30), 0.5), 2.0)


@bare_kernel
def _rescale(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    rows: Rows,
    sums: np.ndarray,
    used: np.ndarray,
    expanding: np.ndarray,
    held: np.ndarray,
    labels: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Scale the smoke and the fuels in some slabs of blocks, and clear φ where `burn` wrote it."""
    for a in range(start, stop):
        for b in range(held.shape[1] - 2):
            column = sums_start(grid, a * BLOCK, b * BLOCK)
            for c in range(held.shape[2] - 2):
                for row in range(_SCALE, len(sums) if held[a + 1, b + 1, c + 1] else 0, KINDS):
                    scale = scales[labels[a + 1, b + 1, c + 1], row]
                    for layer in range(BLOCK):
                        sums[row, column + c * BLOCK + layer] = scale
    for i in range(start * BLOCK, min(stop * BLOCK, grid.count[0])):
        for j in range(grid.count[1]):
            first, column = row_start(grid, i, j), sums_start(grid, i, j)
            for n in range(used.shape[2]):
                for k in range(0, grid.count[2] if used[i, j, n] else 0, WIDTH):
                    at, scale = first + k, load(sums, n * KINDS + _SCALE, column + k)
                    store(fields, SMOKE + n, at, load(fields, SMOKE + n, at) * scale)
                    if rows.pace and SMOKE + n == rows.fuel:
                        for row in range(rows.pace, rows.pace + 2):
                            store(fields, row, at, load(fields, row, at) * scale)
            if expanding[i, j]:
                for at in range(first, first + grid.count[2], WIDTH):
                    store(pressure, EXPANSION, at, splat(0.0))
