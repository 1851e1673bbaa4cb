"""The multigrid's coarse levels, which share one table and follow a list of moves."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lane_math import fma
from ...compute.lanes import WIDTH, lane_numbers, load, splat, store, where
from ...compute.vectors import Lanes, Mask, Record, fraction
from .shuffles import doubled, pair_sums
from .slabs import row_start

# Rows of a level. Its ghosts and solid cells are zero throughout.
ANSWER, ASKED, DIAGONAL, INVERSE = range(4)
#: 3 rows: how open each cell's low faces are. The finest level needs none, as zeros stand in.
FACES = 4
ROWS = FACES + 3

#: What a move does to its level: solve the cells of one colour, solve the red from zeros, ask it
#: for what the level above still lacks, or add the answer of the level below.
RED, BLACK, FRESH, RESTRICT, PROLONG = range(5)


@bare_helper
def even(number: int) -> Mask:
    """The lanes whose number, plus this, is even."""
    return fraction((lane_numbers() + (number & 1)) * 0.5) == 0.0


@bare_helper
def _wanted(grid: Record, levels: np.ndarray, at: int, left: Lanes) -> Lanes:
    """What is asked, plus the weighted sum of the neighbours. `left` is the one at `at` - 1."""
    low = fma(left, load(levels, FACES + 2, at), load(levels, ASKED, at))
    high = load(levels, ANSWER, at + 1) * load(levels, FACES + 2, at + 1)
    for axis in range(2):
        step = grid.stride[axis]
        low = fma(load(levels, ANSWER, at - step), load(levels, FACES + axis, at), low)
        high = fma(load(levels, ANSWER, at + step), load(levels, FACES + axis, at + step), high)
    return low + high


@routine
def _smooth(grid: Record, levels: np.ndarray, i: int, move: int) -> None:
    # Every other row first, so that no load waits for the row that was just stored.
    for half in range(2):
        own = even(i + half + (move == BLACK))
        for j in range(half, grid.count[1], 2):
            first = row_start(grid, i, j)
            left = load(levels, ANSWER, first - 1)
            for k in range(0, grid.count[2], WIDTH):
                at = first + k
                wanted, old = load(levels, ASKED, at), splat(0.0)
                if move != FRESH:
                    wanted = _wanted(grid, levels, at, left)
                    # Before the store, which a load that overlaps it would have to wait for.
                    old, left = load(levels, ANSWER, at), load(levels, ANSWER, at + WIDTH - 1)
                store(levels, ANSWER, at, where(own, wanted * load(levels, INVERSE, at), old))


@bare_helper
def _lacking(fine: Record, levels: np.ndarray, i: int, j: int, k: int) -> Lanes:
    """Summed over the four rows that make row (i, j) of the next level."""
    lack = splat(0.0)
    for fine_i in range(2 * i, min(2 * i + 2, fine.count[0]) if k < fine.count[2] else 0):
        for fine_j in range(2 * j, min(2 * j + 2, fine.count[1])):
            at = row_start(fine, fine_i, fine_j) + k
            diagonal = load(levels, DIAGONAL, at)
            wanted = _wanted(fine, levels, at, load(levels, ANSWER, at - 1))
            lack += where(diagonal > 0.0, wanted - diagonal * load(levels, ANSWER, at), 0.0)
    return lack


@routine
def _restrict(grid: Record, fine: Record, levels: np.ndarray, i: int) -> None:
    for j in range(grid.count[1]):
        for k in range(0, grid.count[2], WIDTH):
            low = _lacking(fine, levels, i, j, 2 * k)
            high = _lacking(fine, levels, i, j, 2 * k + WIDTH)
            store(levels, ASKED, row_start(grid, i, j) + k, pair_sums(low, high))


@routine
def _prolong(grid: Record, coarse: Record, levels: np.ndarray, i: int) -> None:
    for j in range(grid.count[1]):
        first, below = row_start(grid, i, j), row_start(coarse, i >> 1, j >> 1)
        for k in range(0, grid.count[2], WIDTH):
            new = load(levels, ANSWER, first + k) + doubled(load(levels, ANSWER, below + (k >> 1)))
            store(
                levels, ANSWER, first + k, where(load(levels, INVERSE, first + k) > 0.0, new, 0.0)
            )


@bare_kernel
def follow(start: int, stop: int, grids: np.ndarray, levels: np.ndarray, moves: np.ndarray) -> None:
    """Make the moves, which are rows of (move, index in `grids`), in those slabs."""
    for n in range(len(moves)):
        move, depth = moves[n, 0], moves[n, 1]
        for i in range(start, min(stop, grids[depth].count[0])):
            if move == RESTRICT:
                _restrict(grids[depth], grids[depth - 1], levels, i)
            elif move == PROLONG:
                _prolong(grids[depth], grids[depth + 1], levels, i)
            else:
                _smooth(grids[depth], levels, i, move)
