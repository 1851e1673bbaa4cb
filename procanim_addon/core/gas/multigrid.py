"""One multigrid cycle for the pressure among solid cells.

Eight cells make one of the next level, and the faces between them add up, so a thin wall stays a
wall on the coarse levels. Red-black smoothing is mirrored on the way up, which makes the cycle
symmetric, as conjugate gradients need.
"""

from __future__ import annotations

import numpy as np

from ..jit import bare_helper, bare_kernel
from ..lanes import WIDTH, lane_numbers, load, most, splat, store, where
from ..vectors import Lanes, Record, fraction
from .layout import cells, grid_of, table
from .slabs import Slabs, row_start, total

# Rows of a level. Its ghosts and solid cells are zero throughout.
ANSWER, ASKED, DIAGONAL = range(3)
#: 3 rows: how open each cell's low faces are. The finest level needs none, as zeros stand in.
_FACES = 3
#: Rounds of smoothing on the finest level and on the others, and the levels that go down twice.
#: Coarse levels cost little, and working harder there saves half of the cycles.
_ROUNDS, _TWICE = (1, 2), (1, 2)
_COARSEST, _LAST_ROUNDS = 3, 4


@bare_helper
def around(
    grid: Record, level: np.ndarray, values: np.ndarray, row: int, at: int, left: Lanes
) -> Lanes:
    """The weighted sum of the six neighbours. `left` is the one at `at` - 1."""
    x, y = grid.stride[0], grid.stride[1]
    if len(level) == _FACES:
        sideways = load(values, row, at - x) + load(values, row, at + x)
        sideways += load(values, row, at - y) + load(values, row, at + y)
        return sideways + (left + load(values, row, at + 1))
    result = left * load(level, _FACES + 2, at)
    result += load(values, row, at + 1) * load(level, _FACES + 2, at + 1)
    for axis, step in ((0, x), (1, y)):
        result += load(values, row, at - step) * load(level, _FACES + axis, at)
        result += load(values, row, at + step) * load(level, _FACES + axis, at + step)
    return result


@bare_kernel
def _smooth(
    start: int,
    stop: int,
    grid: Record,
    level: np.ndarray,
    colour: int,
    fresh: bool,
    sums: np.ndarray,
) -> None:
    """Solve the cells of one colour; if `fresh`, from zeros. `sums` gets ANSWER · ASKED."""
    for i in range(start, stop):
        product = splat(0.0)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            own = fraction((lane_numbers() + (i + j + colour)) * 0.5) == 0.0
            left = splat(0.0) if fresh else load(level, ANSWER, first - 1)
            for at in range(first, first + grid.count[2], WIDTH):
                asked, diagonal = load(level, ASKED, at), load(level, DIAGONAL, at)
                wanted, old = asked, splat(0.0)
                if not fresh:
                    wanted += around(grid, level, level, ANSWER, at, left)
                    # Before the store, which a load that overlaps it would have to wait for.
                    old, left = load(level, ANSWER, at), load(level, ANSWER, at + WIDTH - 1)
                new = where(own & (diagonal > 0.0), wanted / most(diagonal, 1e-6), old)
                store(level, ANSWER, at, new)
                product += new * asked
        sums[i] = total(product)


@bare_kernel
def _restrict(
    start: int,
    stop: int,
    grid: Record,
    work: np.ndarray,
    coarse: np.ndarray,
    fine_grid: Record,
    fine: np.ndarray,
) -> None:
    """Ask the coarse level for what the fine one still lacks."""
    for i in range(start, stop):
        for j in range(grid.count[1]):
            for k in range(0, 2 * grid.count[2], WIDTH):
                lack = splat(0.0)
                for fine_i in range(2 * i, min(2 * i + 2, fine_grid.count[0])):
                    for fine_j in range(2 * j, min(2 * j + 2, fine_grid.count[1])):
                        at = row_start(fine_grid, fine_i, fine_j) + k
                        diagonal, left = load(fine, DIAGONAL, at), load(fine, ANSWER, at - 1)
                        own = load(fine, ASKED, at) + around(
                            fine_grid, fine, fine, ANSWER, at, left
                        )
                        lack += where(diagonal > 0.0, own - diagonal * load(fine, ANSWER, at), 0.0)
                store(work, 0, k, lack)
            first = row_start(grid, i, j)
            pairs, out = work[0], coarse[ASKED, first : first + grid.count[2]]
            for k in range(len(out)):
                out[k] = pairs[2 * k] + pairs[2 * k + 1]


@bare_kernel
def _prolong(
    start: int,
    stop: int,
    grid: Record,
    work: np.ndarray,
    coarse: np.ndarray,
    fine_grid: Record,
    fine: np.ndarray,
) -> None:
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            pairs, found = work[0], coarse[ANSWER, first : first + grid.count[2]]
            for k in range(len(found)):
                pairs[2 * k] = pairs[2 * k + 1] = found[k]
            for fine_i in range(2 * i, min(2 * i + 2, fine_grid.count[0])):
                for fine_j in range(2 * j, min(2 * j + 2, fine_grid.count[1])):
                    first = row_start(fine_grid, fine_i, fine_j)
                    for k in range(0, fine_grid.count[2], WIDTH):
                        new = load(fine, ANSWER, first + k) + load(work, 0, k)
                        gas = load(fine, DIAGONAL, first + k) > 0.0
                        store(fine, ANSWER, first + k, where(gas, new, 0.0))


class _Level:
    def __init__(self, grid: Record, rows: int) -> None:
        self.grid, self.values, self.slabs = grid, table(grid, rows), Slabs(grid, work_rows=1)
        self.count = int(grid["count"][0])
        self.sums = np.zeros(self.count)

    def fill(self, faces: list[np.ndarray]) -> None:
        x, y, z = faces
        diagonal = x[:-1] + x[1:] + y[:, :-1] + y[:, 1:] + z[..., :-1] + z[..., 1:]
        cells(self.grid, self.values[DIAGONAL])[:] = diagonal
        for axis, row in enumerate(self.values[_FACES:]):
            cells(self.grid, row, axis)[:] = faces[axis]

    def smooth(self, colour: int, fresh: bool = False) -> None:
        self.slabs.run(_smooth, self.count, self.values, colour, fresh, self.sums)


class Multigrid:
    """`finest` is the table in which to ask and be answered."""

    def __init__(self, grid: Record) -> None:
        self._levels = [_Level(grid, _FACES)]
        while grid["count"].max() > _COARSEST:
            grid = grid_of(tuple((grid["count"] + 1) // 2), 1.0, grid["open"])
            self._levels.append(_Level(grid, _FACES + 3))
        self.finest = self._levels[0].values

    def set_gas(self, gas: np.ndarray) -> None:
        """`gas` is bool [x, y, z]: the cells that are not solid."""
        faces = []
        for axis, (low, high) in enumerate(self._levels[0].grid["open"].astype(np.uint8)):
            layers = np.moveaxis(gas, axis, 0).view(np.uint8)
            # The pressure is zero on an open side, which is half as far as a neighbour.
            parts = layers[:1] * (2 * low), layers[:-1] & layers[1:], layers[-1:] * (2 * high)
            faces.append(np.concatenate([np.moveaxis(part, 0, axis) for part in parts], axis))
        self._levels[0].fill(faces)
        for level in self._levels[1:]:
            faces = [_coarser(weights, axis) for axis, weights in enumerate(faces)]
            level.fill(faces)

    def cycle(self) -> float:
        """Fill the finest ANSWER, and return its product with what was ASKED."""
        self._improve(0, fresh=True)
        return float(self._levels[0].sums.sum())

    def _improve(self, depth: int, fresh: bool) -> None:
        level = self._levels[depth]
        if depth + 1 == len(self._levels):
            for turn in range(2 * _LAST_ROUNDS + 1):
                level.smooth(turn % 2, fresh and turn == 0)
            return
        coarse, turns = self._levels[depth + 1], range(2 * _ROUNDS[min(depth, len(_ROUNDS) - 1)])
        for turn in turns:
            level.smooth(turn % 2, fresh and turn == 0)
        coarse.slabs.run_with_work(_restrict, coarse.count, coarse.values, level.grid, level.values)
        for visit in range(1 + (depth in _TWICE)):
            self._improve(depth + 1, visit == 0)
        coarse.slabs.run_with_work(_prolong, coarse.count, coarse.values, level.grid, level.values)
        for turn in reversed(turns):
            level.smooth(turn % 2)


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
