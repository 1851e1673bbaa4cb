"""The multigrid's coarse levels, which share one table and run a schedule of operations."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_math import fma
from ...compute.lane_shuffles import duplicate_low_half, pairwise_add
from ...compute.lanes import WIDTH, lane_numbers, load, splat, store, where
from ...compute.vectors import Lanes, Mask, Record, fraction
from .layout import row_start

# Rows of a level. Its ghosts and solid cells are zero throughout.
SOLUTION, RHS, DIAGONAL, INV_DIAGONAL = range(4)
#: 3 rows: the weights of each cell's low faces. The finest level needs none, since the zeros in
#: solid cells do the same.
FACE_WEIGHTS = 4
ROWS = FACE_WEIGHTS + 3

#: Operations on a level: smooth the cells of one colour; smooth the red ones from a zero guess;
#: restrict the finer level's residual to it; or add the coarser level's correction.
RED, BLACK, RED_FROM_ZERO, RESTRICT, PROLONG = range(5)


@bare_helper
def even_lanes(number: int) -> Mask:
    """Return the mask of the lanes whose index plus `number` is even."""
    return fraction((lane_numbers() + (number & 1)) * 0.5) == 0.0


@bare_helper
def _neighbour_sum(grid: Record, levels: np.ndarray, at: int, left: Lanes) -> Lanes:
    """Return the right-hand side plus the weighted sum of the six neighbours.

    `left` is the solution at `at` - 1.
    """
    low = fma(left, load(levels, FACE_WEIGHTS + 2, at), load(levels, RHS, at))
    high = load(levels, SOLUTION, at + 1) * load(levels, FACE_WEIGHTS + 2, at + 1)
    for axis in range(2):
        step = grid.stride[axis]
        low = fma(load(levels, SOLUTION, at - step), load(levels, FACE_WEIGHTS + axis, at), low)
        high = fma(
            load(levels, SOLUTION, at + step), load(levels, FACE_WEIGHTS + axis, at + step), high
        )
    return low + high


@routine
def _smooth(grid: Record, levels: np.ndarray, i: int, operation: int) -> None:
    """Do half a red-black Gauss-Seidel sweep of slab i."""
    # Every other row first, so that no load waits for the row that was just stored.
    for half in range(2):
        own = even_lanes(i + half + (operation == BLACK))
        for j in range(half, grid.count[1], 2):
            first = row_start(grid, i, j)
            left = load(levels, SOLUTION, first - 1)
            for k in range(0, grid.count[2], WIDTH):
                at = first + k
                total, old = load(levels, RHS, at), splat(0.0)
                if operation != RED_FROM_ZERO:
                    total = _neighbour_sum(grid, levels, at, left)
                    # Before the store, which a load that overlaps it would have to wait for.
                    old, left = load(levels, SOLUTION, at), load(levels, SOLUTION, at + WIDTH - 1)
                store(levels, SOLUTION, at, where(own, total * load(levels, INV_DIAGONAL, at), old))


@bare_helper
def _residual(fine: Record, levels: np.ndarray, i: int, j: int, k: int) -> Lanes:
    """Return the residual, summed over the four fine rows that make coarse row (i, j)."""
    residual = splat(0.0)
    for fine_i in range(2 * i, min(2 * i + 2, fine.count[0]) if k < fine.count[2] else 0):
        for fine_j in range(2 * j, min(2 * j + 2, fine.count[1])):
            at = row_start(fine, fine_i, fine_j) + k
            diagonal = load(levels, DIAGONAL, at)
            total = _neighbour_sum(fine, levels, at, load(levels, SOLUTION, at - 1))
            residual += where(diagonal > 0.0, total - diagonal * load(levels, SOLUTION, at), 0.0)
    return residual


@routine
def _restrict(grid: Record, fine: Record, levels: np.ndarray, i: int) -> None:
    """Set the right-hand side of slab i to the finer level's residual."""
    for j in range(grid.count[1]):
        for k in range(0, grid.count[2], WIDTH):
            low = _residual(fine, levels, i, j, 2 * k)
            high = _residual(fine, levels, i, j, 2 * k + WIDTH)
            store(levels, RHS, row_start(grid, i, j) + k, pairwise_add(low, high))


@routine
def _prolong(grid: Record, coarse: Record, levels: np.ndarray, i: int) -> None:
    """Add the coarser level's solution to slab i."""
    for j in range(grid.count[1]):
        first, below = row_start(grid, i, j), row_start(coarse, i >> 1, j >> 1)
        for k in range(0, grid.count[2], WIDTH):
            new = load(levels, SOLUTION, first + k) + duplicate_low_half(
                load(levels, SOLUTION, below + (k >> 1))
            )
            is_gas = load(levels, INV_DIAGONAL, first + k) > 0.0
            store(levels, SOLUTION, first + k, where(is_gas, new, 0.0))


@bare_kernel
def run_schedule(
    start: int, stop: int, grids: np.ndarray, levels: np.ndarray, schedule: np.ndarray
) -> None:
    """Run the operations, which are rows of (operation, index in `grids`), in those slabs."""
    for n in range(len(schedule)):
        operation, depth = schedule[n, 0], schedule[n, 1]
        for i in range(start, min(stop, grids[depth].count[0])):
            if operation == RESTRICT:
                _restrict(grids[depth], grids[depth - 1], levels, i)
            elif operation == PROLONG:
                _prolong(grids[depth], grids[depth + 1], levels, i)
            else:
                _smooth(grids[depth], levels, i, operation)
