"""One multigrid cycle for the pressure among solid cells.

Eight cells make one of the next level, and the faces between them add up, so a thin wall stays a
wall on the coarse levels. Red-black smoothing is mirrored on the way up, which makes the cycle
symmetric, as conjugate gradients need.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ...compute.jit import THREADS, aligned, bare_helper, bare_kernel, parallel
from ...compute.lanes import WIDTH, load, splat, store, where
from ...compute.vectors import Lanes, Record
from . import coarse
from .coarse import ANSWER, ASKED, DIAGONAL, FACES, INVERSE, even
from .layout import GRID, cells, columns, grid_of, table
from .shuffles import doubled, pair_sums
from .slabs import GRAIN, Slabs, row_start, send_for, total, work_start

#: Rounds of smoothing on the coarse levels, and how many of them go down twice. They cost little,
#: and working harder there saves half of the cycles.
_ROUNDS, _TWICE = 2, 2
_COARSEST, _LAST_ROUNDS = 3, 4

# Rows of the work table: the red cells of two slabs in turn, the black likewise, and what a pair of
# slabs lacks.
_REDS, _BLACKS, _LACK, _WORK_ROWS = 0, 2, 4, 5


@bare_helper
def beside(values: np.ndarray, row: int, at: int, pitch: int) -> Lanes:
    """The sum of the four neighbours within a slab."""
    along_y = load(values, row, at - pitch) + load(values, row, at + pitch)
    return along_y + (load(values, row, at - 1) + load(values, row, at + 1))


@bare_kernel
def _finest(
    start: int,
    stop: int,
    grid: Record,
    work: np.ndarray,
    fine: np.ndarray,
    below: Record,
    levels: np.ndarray,
    up: bool,
    sums: np.ndarray,
) -> None:
    """The finest level's way down or up, each in one pass. `start` and `stop` count slabs `below`.

    Both solve red, black and red again, each a slab behind the last. Down, the last only finds what
    is lacking, and nothing else is kept: the way up finds the first red again, and adds the coarse
    answer to it. `sums` then gets ANSWER · ASKED.
    """
    count, pitch = grid.count[0], grid.stride[1]
    for i in range(2 * start - 4, min(2 * stop, count)):
        ahead, behind = (max(min(i + 2, count), -1), max(i + 1, -1))
        now, product = i & 1, splat(0.0)
        for j in range(grid.count[1]):
            first, second = row_start(grid, ahead, j), row_start(grid, behind, j)
            third, own, is_red = row_start(grid, i, j), work_start(grid, j), even(i + j)
            found, lacks = row_start(below, ahead >> 1, j >> 1), work_start(grid, j & -2)
            for k in range(0, grid.count[2], WIDTH):
                at, inverse = own + k, load(fine, INVERSE, first + k)
                send_for(fine, ASKED, first + k, 1)
                send_for(fine, INVERSE, first + k, 1)
                red = load(fine, ASKED, first + k) * inverse
                if up:
                    red += where(
                        inverse > 0.0, doubled(load(levels, ANSWER, found + (k >> 1))), 0.0
                    )
                black = beside(work, _REDS + 1 - now, at, pitch) + load(work, _REDS + now, at)
                black += red + load(fine, ASKED, second + k)
                black *= load(fine, INVERSE, second + k)
                near = beside(work, _BLACKS + now, at, pitch) + load(work, _BLACKS + 1 - now, at)
                store(work, _REDS + now, at, red)
                store(work, _BLACKS + 1 - now, at, black)
                if i < 2 * start:
                    continue
                inverse, near = load(fine, INVERSE, third + k), near + black
                if up:
                    send_for(fine, ANSWER, third + k, 1)
                    asked = load(fine, ASKED, third + k)
                    answer = where(is_red, (asked + near) * inverse, load(work, _BLACKS + now, at))
                    store(fine, ANSWER, third + k, answer)
                    product += answer * asked
                else:
                    lack = where(is_red & (inverse > 0.0), near, 0.0)
                    store(work, _LACK, lacks + k, load(work, _LACK, lacks + k) + lack)
        if i >= 2 * start and up:
            sums[i] = total(product)
        elif i >= 2 * start and (now or i == count - 1):
            _hand_down(grid, work, below, levels, i >> 1)


@bare_helper
def _hand_down(grid: Record, work: np.ndarray, below: Record, levels: np.ndarray, i: int) -> None:
    for j in range(below.count[1]):
        for k in range(0, below.count[2], WIDTH):
            at = work_start(grid, 2 * j) + 2 * k
            lack = pair_sums(load(work, _LACK, at), load(work, _LACK, at + WIDTH))
            store(levels, ASKED, row_start(below, i, j) + k, lack)
            store(work, _LACK, at, splat(0.0))
            store(work, _LACK, at + WIDTH, splat(0.0))


def _moves(depth: int, deepest: int, fresh: bool) -> Iterator[tuple[int, int]]:
    """What improves the answer of a coarse level."""
    turns = [turn % 2 for turn in range(2 * _ROUNDS if depth < deepest else 2 * _LAST_ROUNDS + 1)]
    yield coarse.FRESH if fresh else coarse.RED, depth
    yield from ((turn, depth) for turn in turns[1:])
    if depth < deepest:
        yield coarse.RESTRICT, depth + 1
        for visit in range(1 + (depth < _TWICE)):
            yield from _moves(depth + 1, deepest, visit == 0)
        yield coarse.PROLONG, depth
        yield from ((turn, depth) for turn in reversed(turns))


def _fill(grid: Record, level: np.ndarray, faces: list[np.ndarray]) -> None:
    x, y, z = faces
    diagonal = cells(grid, level[DIAGONAL])
    diagonal[:] = x[:-1] + x[1:] + y[:, :-1] + y[:, 1:] + z[..., :-1] + z[..., 1:]
    np.divide(diagonal > 0, np.maximum(diagonal, 1e-6), out=cells(grid, level[INVERSE]))
    for axis, row in enumerate(level[FACES:]):
        cells(grid, row, axis)[:] = faces[axis]


class Multigrid:
    """`finest` is the table in which to ask and be answered."""

    def __init__(self, grid: Record) -> None:
        self._grid, self._slabs, self.finest = grid, Slabs(grid, _WORK_ROWS), table(grid, FACES)
        self._sums, used = np.zeros(grid["count"][0]), 0
        grids: list[Record] = []
        while not grids or grid["count"].max() > _COARSEST:
            grid = grid_of(tuple((grid["count"] + 1) // 2), 1.0, grid["open"])
            grid["first"] += used
            used += columns(grid, grid["count"][0] + 3)
            grids.append(grid)
        self._grids, self._levels = np.array(grids, GRID), aligned(coarse.ROWS, used | WIDTH)
        # A move on a large level is shared among the threads, and a run of small ones is one call.
        self._calls: list[tuple[np.ndarray, int, int]] = []
        counts, moves = self._grids["count"], _moves(0, len(grids) - 1, fresh=True)
        for large, run in groupby(moves, lambda move: counts[move[1]].prod() > 2 * GRAIN):
            for some in [[move] for move in run] if large else [list(run)]:
                slabs = int(max(counts[depth, 0] for _, depth in some))
                grain = -(-slabs // THREADS) if large else slabs
                self._calls.append((np.array(some, np.int64), slabs, grain))

    def set_gas(self, gas: np.ndarray) -> None:
        """`gas` is bool [x, y, z]: the cells that are not solid."""
        faces = []
        for axis, (low, high) in enumerate(self._grid["open"].astype(np.uint8)):
            layers = np.moveaxis(gas, axis, 0).view(np.uint8)
            # The pressure is zero on an open side, which is half as far as a neighbour.
            parts = layers[:1] * (2 * low), layers[:-1] & layers[1:], layers[-1:] * (2 * high)
            faces.append(np.concatenate([np.moveaxis(part, 0, axis) for part in parts], axis))
        _fill(self._grid, self.finest, faces)
        for grid in self._grids:
            faces = [_coarser(weights, axis) for axis, weights in enumerate(faces)]
            _fill(grid, self._levels, faces)

    def cycle(self) -> float:
        """Fill the finest ANSWER, and return its product with what was ASKED."""
        below = self._grids[0]
        count, tables = int(below["count"][0]), (self.finest, below, self._levels)
        self._slabs.run_with_work(_finest, count, *tables, False, self._sums)
        for moves, slabs, grain in self._calls:
            parallel(coarse.follow, slabs, self._grids, self._levels, moves, grain=grain)
        self._slabs.run_with_work(_finest, count, *tables, True, self._sums)
        return float(self._sums.sum())


def _coarser(weights: np.ndarray, axis: int) -> np.ndarray:
    """The next level's faces along an axis: sums of four, over twice the distance."""
    count = weights.shape[axis] - 1
    weights = weights.take([*range(0, count, 2), count], axis)
    for other in {0, 1, 2} - {axis}:
        layers = np.moveaxis(weights, other, 0)
        summed = layers[::2].copy("K")
        summed[: len(layers) // 2] += layers[1::2]
        weights = np.moveaxis(summed, 0, other)
    return weights * np.float32(0.5 if count > 1 else 1)
