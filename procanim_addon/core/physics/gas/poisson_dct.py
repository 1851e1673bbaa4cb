"""The pressure's Poisson equation in an empty box: DCT or DST along X and Y, tridiagonal along Z.

Each of the three passes finishes a plane while it is in a core's cache.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel
from ...compute.lane_math import fma
from ...compute.lane_memory import prefetch
from ...compute.lane_shuffles import TILE, transpose_tile
from ...compute.lanes import WIDTH, load, splat, store, where
from ...compute.padding import padded
from ...compute.vectors import Record
from . import dct, projection
from .boundaries import CELL_CENTRED, fill_slab_ghosts
from .layout import row_start
from .projection import POTENTIAL
from .slab_executor import SlabExecutor
from .work_tables import borrow, give_back, work_tables


class DctSolver:
    """Solves for the potential directly, where no cell is solid."""

    def __init__(self, grid: Record) -> None:
        self._counts = x, y, z = grid["count"].tolist()
        self._executor = SlabExecutor(grid)
        self._work = work_tables(2, max(dct.PITCH * max(x, y), WIDTH * padded(z)) | WIDTH)
        axes = [(self._counts[axis], *grid["open"][axis].tolist()) for axis in range(2)]
        self._plans = [dct.make_plan(*axis) for axis in axes]
        along_x, along_y = (dct.eigenvalues(*axis) for axis in axes)
        self._eigenvalues = aligned(y, padded(x))
        # Spare lanes repeat the last mode, as `transpose_tile` does.
        self._eigenvalues[:] = along_y[:, None] + along_x.take(range(padded(x)), mode="clip")

    def solve(self, advected: np.ndarray, pressure: np.ndarray) -> None:
        """Fill the potential, and its ghost cells."""
        run, work, (x, y, _) = self._executor.run, self._work, self._counts
        across, along = (self._plans[0], self._eigenvalues), self._plans[1]
        run(_along_y, x, *work, advected, pressure, along, dct.FORWARD, cost=1.5)
        run(_along_x_and_z, y, *work, pressure[POTENTIAL:], *across, cost=1.5)
        run(_along_y, x, *work, advected, pressure, along, dct.INVERSE, cost=0.8)

    def solve_for(self, rhs: np.ndarray, mask: np.ndarray, result: np.ndarray) -> None:
        """Solve for any right-hand side, and clear the result wherever `mask` is zero.

        Each is the first row of a table.
        """
        run, work, (x, y, _) = self._executor.run, self._work, self._counts
        across, along = (self._plans[0], self._eigenvalues), self._plans[1]
        run(_masked_along_y, x, *work, rhs, mask, result, along, dct.FORWARD, cost=1.5)
        run(_along_x_and_z, y, *work, result, *across, cost=1.5)
        run(_masked_along_y, x, *work, result, mask, result, along, dct.INVERSE, cost=0.8)


@bare_kernel
def _masked_along_y(
    start: int,
    stop: int,
    grid: Record,
    states: np.ndarray,
    tables: np.ndarray,
    source: np.ndarray,
    mask: np.ndarray,
    values: np.ndarray,
    plan: dct.Plan,
    direction: int,
) -> None:
    """Transform slabs along Y. `source` is masked into `values` first if forward, else last."""
    slot = borrow(states, tables)
    work = tables[slot]
    for i in range(start, stop):
        first = row_start(grid, i, 0)
        for stage in range(2):
            if stage != direction:
                dct.transform(values, first, grid.stride[1], grid.count[2], work, plan, direction)
                continue
            for at in range(first, row_start(grid, i, grid.count[1]), WIDTH):
                store(values, 0, at, where(load(mask, 0, at) > 0.0, load(source, 0, at), 0.0))
    give_back(states, slot)


@bare_kernel
def _along_y(
    start: int,
    stop: int,
    grid: Record,
    states: np.ndarray,
    tables: np.ndarray,
    advected: np.ndarray,
    pressure: np.ndarray,
    plan: dct.Plan,
    direction: int,
) -> None:
    """Transform slabs along Y. The forward pass first finds the right-hand side."""
    slot = borrow(states, tables)
    work = tables[slot]
    row, values = np.int64(POTENTIAL), pressure[POTENTIAL:]
    for i in range(start, stop):
        if direction == dct.FORWARD:
            projection.right_hand_side(i, i + 1, grid, advected, pressure, pressure, row)
        first = row_start(grid, i, 0)
        dct.transform(values, first, grid.stride[1], grid.count[2], work, plan, direction)
        if direction == dct.INVERSE:
            fill_slab_ghosts(grid, pressure, row, np.int64(CELL_CENTRED), -1.0, i)
    give_back(states, slot)


@bare_kernel
def _along_x_and_z(
    start: int,
    stop: int,
    grid: Record,
    states: np.ndarray,
    tables: np.ndarray,
    values: np.ndarray,
    plan: dct.Plan,
    eigenvalues: np.ndarray,
) -> None:
    """Transform some Y modes along X, solve them along Z, and transform them back."""
    slot = borrow(states, tables)
    work = tables[slot]
    step, length = grid.stride[0], grid.count[2]
    for j in range(start, stop):
        first = row_start(grid, 0, j)
        dct.transform(values, first, step, length, work, plan, np.int64(dct.FORWARD))
        if eigenvalues[j, 0] == 0 and not grid.open[2, 0] + grid.open[2, 1]:
            _remove_mean(values[0, first : first + length])
        for i in range(0, grid.count[0], WIDTH):
            for back in range(2):
                for lane in range(0, WIDTH, TILE):
                    own = min(i + lane, grid.count[0] - 1)
                    for k in range(0, length, TILE):
                        lines = first + own * step + k, step, grid.count[0] - 1 - own
                        tile = k * WIDTH + lane, WIDTH, TILE
                        for line in range(back, TILE if k % WIDTH == 0 else 0, 2):
                            prefetch(values, 0, lines[0] + line * step + grid.stride[1])
                        if back:
                            transpose_tile(work[0], tile, values[0], lines)
                        else:
                            transpose_tile(values[0], lines, work[0], tile)
                if not back:
                    _solve_tridiagonal(grid, work, eigenvalues, j, i)
        dct.transform(values, first, step, length, work, plan, np.int64(dct.INVERSE))
    give_back(states, slot)


@bare_helper
def _remove_mean(line: np.ndarray) -> None:
    """Subtract the mean, since a closed box cannot expand."""
    whole = 0.0
    for k in range(len(line)):
        whole += line[k]
    for k in range(len(line)):
        line[k] -= whole / len(line)


@bare_helper
def _solve_tridiagonal(
    grid: Record, work: np.ndarray, eigenvalues: np.ndarray, j: int, i: int
) -> None:
    """Run Thomas's algorithm on the sixteen modes from (i, j) on, which are in the work table."""
    count, own = grid.count[2], load(eigenvalues, j, i)
    inverse = value = splat(0.0)
    for k in range(count):
        low = 2 * grid.open[2, 0] if k == 0 else 1
        high = 2 * grid.open[2, 1] if k == count - 1 else 1
        pivot = own + (low + high) - inverse
        inverse = splat(1.0) / pivot
        if k == count - 1:
            inverse = where(pivot > 0.0, inverse, 0.0)
        value = (load(work, 0, k * WIDTH) + value) * inverse
        store(work, 0, k * WIDTH, value)
        store(work, 1, k * WIDTH, inverse)
    for k in range(count - 2, -1, -1):
        value = fma(value, load(work, 1, k * WIDTH), load(work, 0, k * WIDTH))
        store(work, 0, k * WIDTH, value)
