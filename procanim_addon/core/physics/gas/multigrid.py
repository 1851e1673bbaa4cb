"""One multigrid cycle for the pressure among solid cells: the preconditioner of `poisson_pcg`.

Eight cells make one of the next level, and the weights of the faces between them add up, so a thin
wall stays a wall on the coarse levels. Red-black Gauss-Seidel smoothing is mirrored on the way up,
which makes the cycle symmetric, as conjugate gradients need.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel, parallel
from ...compute.lane_shuffles import duplicate_low_half, pairwise_add
from ...compute.lanes import WIDTH, load, splat, store, where
from ...compute.vectors import Lanes, Record
from . import multigrid_coarse
from .layout import (
    GRID,
    make_grid,
    new_table,
    prefetch_ahead,
    row_start,
    sum_lanes,
    table_width,
    work_start,
)
from .multigrid_coarse import FACE_WEIGHTS, INV_DIAGONAL, RHS, SOLUTION, even_lanes
from .multigrid_matrix import coarsen, set_diagonal
from .slab_executor import SlabExecutor, grain_of
from .work_tables import borrow, give_back, work_tables

#: Smoothing sweeps on the coarse levels, and how many of those levels recurse twice, as in a
#: W-cycle. They cost little, and working harder there saves half of the cycles.
_SWEEPS, _W_LEVELS = 2, 2
_COARSEST, _COARSEST_SWEEPS = 3, 4
#: Threads share the operations on a level with more cells, which take so many ns for each.
_LARGE, _COST = 120_000, 0.8

# Rows of the work table: the red cells of two slabs in turn, the black likewise, and the residual
# of a pair of slabs.
_REDS, _BLACKS, _RESIDUAL, _WORK_ROWS = 0, 2, 4, 5


@bare_helper
def in_slab_neighbours(values: np.ndarray, row: int, at: int, pitch: int) -> Lanes:
    """Return the sum of the four neighbours within a slab."""
    along_y = load(values, row, at - pitch) + load(values, row, at + pitch)
    return along_y + (load(values, row, at - 1) + load(values, row, at + 1))


@bare_kernel
def _finest_pass(
    start: int,
    stop: int,
    grid: Record,
    states: np.ndarray,
    tables: np.ndarray,
    fine: np.ndarray,
    below: Record,
    levels: np.ndarray,
    up: bool,
    sums: np.ndarray,
) -> None:
    """Do the finest level's way down or up in one pass. `start` and `stop` count slabs `below`.

    Both smooth red, black and red again, each a slab behind the last. Down, the last only finds the
    residual, and nothing else is kept: the way up finds the first red again, and adds the coarse
    correction to it. `sums` then gets each slab's SOLUTION · RHS.
    """
    slot = borrow(states, tables)
    work = tables[slot]
    count, pitch = grid.count[0], grid.stride[1]
    for i in range(2 * start - 4, min(2 * stop, count)):
        ahead, behind = (max(min(i + 2, count), -1), max(i + 1, -1))
        now, product = i & 1, splat(0.0)
        for j in range(grid.count[1]):
            first, second = row_start(grid, ahead, j), row_start(grid, behind, j)
            third, own, is_red = row_start(grid, i, j), work_start(grid, j), even_lanes(i + j)
            coarse_at, residual_at = row_start(below, ahead >> 1, j >> 1), work_start(grid, j & -2)
            for k in range(0, grid.count[2], WIDTH):
                at, inverse = own + k, load(fine, INV_DIAGONAL, first + k)
                prefetch_ahead(fine, RHS, first + k, 1)
                prefetch_ahead(fine, INV_DIAGONAL, first + k, 1)
                red = load(fine, RHS, first + k) * inverse
                if up:
                    correction = duplicate_low_half(load(levels, SOLUTION, coarse_at + (k >> 1)))
                    red += where(inverse > 0.0, correction, 0.0)
                black = in_slab_neighbours(work, _REDS + 1 - now, at, pitch) + load(
                    work, _REDS + now, at
                )
                black += red + load(fine, RHS, second + k)
                black *= load(fine, INV_DIAGONAL, second + k)
                near = in_slab_neighbours(work, _BLACKS + now, at, pitch) + load(
                    work, _BLACKS + 1 - now, at
                )
                store(work, _REDS + now, at, red)
                store(work, _BLACKS + 1 - now, at, black)
                if i < 2 * start:
                    continue
                inverse, near = load(fine, INV_DIAGONAL, third + k), near + black
                if up:
                    prefetch_ahead(fine, SOLUTION, third + k, 1)
                    rhs = load(fine, RHS, third + k)
                    solution = where(is_red, (rhs + near) * inverse, load(work, _BLACKS + now, at))
                    store(fine, SOLUTION, third + k, solution)
                    product += solution * rhs
                else:
                    residual = where(is_red & (inverse > 0.0), near, 0.0)
                    residual = load(work, _RESIDUAL, residual_at + k) + residual
                    store(work, _RESIDUAL, residual_at + k, residual)
        if i >= 2 * start and up:
            sums[i] = sum_lanes(product)
        elif i >= 2 * start and (now or i == count - 1):
            _restrict(grid, work, below, levels, i >> 1)
    give_back(states, slot)


@bare_helper
def _restrict(grid: Record, work: np.ndarray, below: Record, levels: np.ndarray, i: int) -> None:
    """Move the residual in the work table to slab i of the level below."""
    for j in range(below.count[1]):
        for k in range(0, below.count[2], WIDTH):
            at = work_start(grid, 2 * j) + 2 * k
            residual = pairwise_add(load(work, _RESIDUAL, at), load(work, _RESIDUAL, at + WIDTH))
            store(levels, RHS, row_start(below, i, j) + k, residual)
            store(work, _RESIDUAL, at, splat(0.0))
            store(work, _RESIDUAL, at + WIDTH, splat(0.0))


def _schedule(depth: int, deepest: int, from_zero: bool) -> Iterator[tuple[int, int]]:
    """Yield the (operation, depth) pairs that improve the solution of a coarse level."""
    colours = [
        colour % 2 for colour in range(2 * _SWEEPS if depth < deepest else 2 * _COARSEST_SWEEPS + 1)
    ]
    yield multigrid_coarse.RED_FROM_ZERO if from_zero else multigrid_coarse.RED, depth
    yield from ((colour, depth) for colour in colours[1:])
    if depth < deepest:
        yield multigrid_coarse.RESTRICT, depth + 1
        for visit in range(1 + (depth < _W_LEVELS)):
            yield from _schedule(depth + 1, deepest, visit == 0)
        yield multigrid_coarse.PROLONG, depth
        yield from ((colour, depth) for colour in reversed(colours))


class _Batch(NamedTuple):
    """Operations on the coarse levels that one call runs."""

    schedule: np.ndarray
    slabs: int
    grain: int  # Or 0 if one thread must run it.


class Multigrid:
    """The hierarchy of levels. The table `finest` takes the RHS and gives the SOLUTION."""

    def __init__(self, grid: Record) -> None:
        self._grid, self._executor = grid, SlabExecutor(grid)
        self._work = work_tables(_WORK_ROWS, table_width(grid, slabs=1))
        self.finest = new_table(grid, FACE_WEIGHTS)
        self._sums, used = np.zeros(grid["count"][0]), 0
        grids: list[Record] = []
        while not grids or grid["count"].max() > _COARSEST:
            grid = make_grid(tuple((grid["count"] + 1) // 2), 1.0, grid["open"])
            grid["first"] += used
            used += table_width(grid, grid["count"][0] + 3)
            grids.append(grid)
        self._grids = np.array(grids, GRID)
        self._levels = aligned(multigrid_coarse.ROWS, used | WIDTH)
        # Threads share an operation on a large level, and a run of small ones is one call.
        self._batches: list[_Batch] = []
        counts, schedule = self._grids["count"], _schedule(0, len(grids) - 1, from_zero=True)
        for large, run in groupby(schedule, lambda operation: counts[operation[1]].prod() > _LARGE):
            for batch in [[operation] for operation in run] if large else [list(run)]:
                slabs = int(max(counts[depth, 0] for _, depth in batch))
                grain = grain_of(_COST * counts[batch[0][1], 1:].prod()) if large else 0
                self._batches.append(_Batch(np.array(batch, np.int64), slabs, grain))

    def set_gas_cells(self, pressure: np.ndarray) -> None:
        """Build each level's matrix from the row IS_GAS of a gas's `pressure`."""
        fine, table, levels = self._grid, pressure, self._levels
        self._executor.run(set_diagonal, len(self._sums), table, True, self.finest)
        for grid in self._grids:
            run, slabs = SlabExecutor(grid).run, int(grid["count"][0])
            run(coarsen, slabs + 1, fine, table, table is pressure, levels)
            run(set_diagonal, slabs, levels, False, levels)
            fine, table = grid, levels

    def cycle(self) -> float:
        """Fill the finest SOLUTION, and return its dot product with the RHS."""
        below = self._grids[0]
        count, tables = int(below["count"][0]), (*self._work, self.finest, below, self._levels)
        self._executor.run_overlapping(_finest_pass, count, *tables, False, self._sums, cost=3)
        for batch in self._batches:
            args = self._grids, self._levels, batch.schedule
            if batch.grain:
                parallel(multigrid_coarse.run_schedule, batch.slabs, *args, grain=batch.grain)
            else:
                multigrid_coarse.run_schedule(0, batch.slabs, *args)
        self._executor.run_overlapping(_finest_pass, count, *tables, True, self._sums, cost=3)
        return float(self._sums.sum())
