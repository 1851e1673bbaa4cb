"""Restores the mass that advection changed, in each cloud of smoke by itself.

The grid is summed in blocks. Thick blocks that touch are one cloud, and faint ones go with the
nearest. So no cloud gains what another has lost, while within one the correction is even, and moves
nothing. The sums are kept in a table with a column for each layer of each block.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel, kernel
from ...compute.lanes import WIDTH, bits, load, maximum, splat, store, where
from ...compute.padding import padded
from ...compute.vectors import Lanes, Record
from ..gas.layout import row_start, valid_lanes
from ..gas.occupancy import BLOCK
from ..gas.projection import EXPANSION
from .rows import SMOKE, Rows

#: Rows of the table for each of the smoke and the fuels: its sum before advection and after; its
#: flux out of the open sides, in cells · m/s; and the factor that restores it.
BEFORE, _AFTER, _FLUX, _SCALE, KINDS = range(5)
#: A block is thick if it holds as much as this many cells of the faintest that shows.
_THICK = 16
#: Cells. Smoke that goes further in a step may skip a block, and so all counts as one cloud.
MAX_TRAVEL = 1.5 * BLOCK


def new_sums(shape: tuple[int, int, int], count: int) -> np.ndarray:
    """Return a zeroed table for `count` kinds of matter."""
    x, y, z = shape
    return aligned(KINDS * count, -(-x // BLOCK) * -(-y // BLOCK) * padded(z))


@bare_helper
def sums_start(grid: Record, i: int, j: int) -> int:
    """Return the column of the table for cell (i, j, 0)."""
    across, layers = -(-grid.count[1] // BLOCK), -(-grid.count[2] // WIDTH) * WIDTH
    return (i // BLOCK * across + j // BLOCK) * layers


@bare_helper
def add_to(sums: np.ndarray, row: int, kind: int, at: int, values: Lanes) -> None:
    """Add to one `kind` of sum of a row of the gas's fields."""
    own = (row - SMOKE) * KINDS + kind
    store(sums, own, at, load(sums, own, at) + values)


@bare_kernel
def sum_masses(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    box: np.ndarray,
    sums: np.ndarray,
    used: np.ndarray,
) -> None:
    """Sum the smoke and fuels in some slabs of blocks, and their flux out of the open sides.

    Also note the rows of cells that hold any.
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


@kernel
def find_scales(grid: Record, sums: np.ndarray, faint: np.ndarray, h: float, parts: bool) -> None:
    """Fill in the factors that restore each cloud, but for what left by the open sides in `h`.

    `faint` is the least that shows of each kind of matter. Unless it `parts`, all is one cloud.
    """
    x, y = -(-grid.count[0] // BLOCK), -(-grid.count[1] // BLOCK)
    z, count = sums.shape[1] // (x * y * BLOCK), len(faint)
    # 0 is an empty block, 1 a faint one and 2 a thick one.
    held = np.zeros(x * y * z, np.uint8)
    for n in range(count):
        for kind in range(_FLUX):
            row, thick = sums[n * KINDS + kind], _THICK * faint[n]
            for block in range(len(held)):
                total = _block_sum(row, block)
                held[block] = max(held[block], (total > 0) + (total > thick))
    labels, blocks = np.zeros(len(held), np.int32), np.flatnonzero(held)
    clouds = _label(held, x, y, z, labels) if parts else 0
    for n in range(count):
        totals = np.zeros((clouds + 1, KINDS))
        for kind in range(_SCALE):
            row = sums[n * KINDS + kind]
            for block in blocks:
                totals[labels[block], kind] += _block_sum(row, block)
        for own in totals:
            # The flux is only an estimate, so any loss of up to twice as much is put down to it.
            left = own[_FLUX] * h * grid.inv_cell
            wanted = min(max(own[_AFTER], own[BEFORE] - 2 * left), own[BEFORE] - left / 2)
            own[_SCALE] = min(max(wanted / max(own[_AFTER], 1e-30), 0.5), 2.0)
        row = sums[n * KINDS + _SCALE]
        for block in blocks:
            for layer in range(BLOCK):
                row[block * BLOCK + layer] = totals[labels[block], _SCALE]


@bare_helper
def _block_sum(row: np.ndarray, block: int) -> float:
    total = np.float32(0)
    for layer in range(BLOCK):
        total += row[np.uint64(block * BLOCK + layer)]
    return float(total)


@kernel
def _label(held: np.ndarray, x: int, y: int, z: int, labels: np.ndarray) -> int:
    """Number the clouds from 1, and return how many there are. Faint blocks near none stay 0."""
    queue, clouds, end = np.empty(len(held), np.int64), 0, 0
    for block in range(len(held)):
        if held[block] == 2 and not labels[block]:
            clouds += 1
            labels[block], queue[end] = clouds, block
            end = _flood(held, x, y, z, labels, queue, end, end + 1, np.int64(2))
    if clouds > 1:
        _flood(held, x, y, z, labels, queue, np.int64(0), end, np.int64(1))
        return clouds
    labels[:] = 0
    return 0


@kernel
def _flood(
    held: np.ndarray,
    x: int,
    y: int,
    z: int,
    labels: np.ndarray,
    queue: np.ndarray,
    start: int,
    end: int,
    kind: int,
) -> int:
    """Spread the labels of the queued blocks to those of one kind. Return the queue's new end."""
    while start < end:
        block, start = queue[start], start + 1
        i, j, k = block // (y * z), block // z % y, block % z
        for a in range(max(i - 1, 0), min(i + 2, x)):
            for b in range(max(j - 1, 0), min(j + 2, y)):
                first = (a * y + b) * z
                for near in range(first + max(k - 1, 0), first + min(k + 2, z)):
                    if held[near] == kind and not labels[near]:
                        labels[near], queue[end], end = labels[block], near, end + 1
    return end


@bare_kernel
def rescale(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    rows: Rows,
    sums: np.ndarray,
    used: np.ndarray,
    expanding: np.ndarray,
) -> None:
    """Scale the smoke and the fuels, and clear φ where `burn` wrote it."""
    for i in range(start, stop):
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
