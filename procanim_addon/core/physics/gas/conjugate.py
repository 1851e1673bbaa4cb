"""The pressure among solid cells: conjugate gradients, preconditioned by multigrid."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ...compute.jit import bare_helper, bare_kernel, kernel
from ...compute.lanes import WIDTH, load, maximum, reduce_max, splat, store, where
from ...compute.vectors import Lanes, Record
from . import projection
from .coarse import ANSWER, ASKED, DIAGONAL
from .layout import table
from .multigrid import Multigrid, beside
from .projection import LAST, POTENTIAL
from .slabs import Slabs, row_start, send_for, total

#: What may be left of the divergence, both at its worst and as a root mean square.
TOLERANCE = 9e-4
_MOST_ROUNDS = 100
#: Of the greatest speed: less than this is rounding.
_ROUNDING = 2e-7

#: The one row of the search: its direction.
_WAY = 0


class Conjugate:
    def __init__(self, grid: Record) -> None:
        self._grid, self._slabs, self._multigrid = grid, Slabs(grid), Multigrid(grid)
        self._search, self._count = table(grid, 1), int(grid["count"][0])
        self._sums, self._peaks = np.zeros((2, self._count))
        self._sealed = self._rooms = np.zeros(0, np.int64)

    def set_gas(self, gas: np.ndarray) -> None:
        self._multigrid.set_gas(gas)
        rooms, count = ndimage.label(gas)
        sealed = np.arange(count + 1) > 0
        for axis, side in np.argwhere(self._grid["open"]):
            sealed[rooms.take(-side, axis)] = False
        places = np.nonzero(sealed[rooms]) if sealed.any() else (np.zeros(0, np.int64),) * 3
        self._sealed = self._grid["first"] + self._grid["stride"] @ places
        self._rooms = rooms[places].astype(np.int64)

    def solve(self, moved: np.ndarray, pressure: np.ndarray, guess: float, speed: float) -> None:
        """Fill the potential, starting from `guess` times the last pressure."""
        level, search, run, count = (
            self._multigrid.finest,
            self._search,
            self._slabs.run,
            self._count,
        )
        run(projection.shortfall, count, moved, pressure, level, ASKED)
        if len(self._sealed):
            _level_out(level[ASKED], self._sealed, self._rooms)
        run(_begin, count, level, search, pressure, guess, self._sums, self._peaks)
        wanted = TOLERANCE**2 * self._sums.sum()
        worst, rounding = TOLERANCE * self._peaks.max(), _ROUNDING * speed

        def go(distance: float) -> None:
            run(_advance, count, level, search, pressure, distance, self._sums, self._peaks)

        if guess:
            run(_measure, count, level, search, self._sums, self._peaks)
            # Only as far as it helps, since a blast's pressure changes from step to step.
            go(self._peaks.sum() / self._sums.sum() if self._sums.sum() > 0 else 0.0)
        last = 0.0
        for _ in range(_MOST_ROUNDS):
            peak = self._peaks.max()
            if not peak > rounding or (peak <= worst and self._sums.sum() <= wanted):
                return
            product = self._multigrid.cycle()
            run(_turn, count, level, search, product / last if last else 0.0)
            run(_measure, count, level, search, self._sums, self._peaks)
            if not (product > 0 and self._sums.sum() > 0):
                return
            last = product
            go(product / self._sums.sum())


@kernel
def _level_out(values: np.ndarray, places: np.ndarray, rooms: np.ndarray) -> None:
    """A sealed room cannot swell, so take away its mean."""
    sums, counts = np.zeros(rooms.max() + 1), np.zeros(rooms.max() + 1)
    for n in range(len(places)):
        sums[rooms[n]] += values[places[n]]
        counts[rooms[n]] += 1
    for n in range(len(places)):
        values[places[n]] -= sums[rooms[n]] / counts[rooms[n]]


@bare_kernel
def _begin(
    start: int,
    stop: int,
    grid: Record,
    level: np.ndarray,
    search: np.ndarray,
    pressure: np.ndarray,
    guess: float,
    sums: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """Measure what is asked, clear the potential, and make the guess the first direction."""
    for i in range(start, stop):
        square = peak = splat(0.0)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                asked, gas = load(level, ASKED, at), load(level, DIAGONAL, at) > 0.0
                store(search, _WAY, at, where(gas, load(pressure, LAST, at) * guess, 0.0))
                store(pressure, POTENTIAL, at, splat(0.0))
                square, peak = square + asked * asked, maximum(abs(asked), peak)
        sums[i], peaks[i] = total(square), reduce_max(peak)


@bare_kernel
def _turn(
    start: int, stop: int, grid: Record, level: np.ndarray, search: np.ndarray, keep: float
) -> None:
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                store(search, _WAY, at, load(level, ANSWER, at) + load(search, _WAY, at) * keep)


@bare_helper
def _effect(grid: Record, level: np.ndarray, search: np.ndarray, at: int) -> Lanes:
    """Minus the direction's Laplacian. Finding it twice is quicker than keeping it."""
    x, diagonal = grid.stride[0], load(level, DIAGONAL, at)
    send_for(search, _WAY, at + x, 1)
    send_for(level, ASKED, at, 2)
    near = load(search, _WAY, at - x) + load(search, _WAY, at + x)
    near += beside(search, _WAY, at, grid.stride[1])
    return where(diagonal > 0.0, diagonal * load(search, _WAY, at) - near, 0.0)


@bare_kernel
def _measure(
    start: int,
    stop: int,
    grid: Record,
    level: np.ndarray,
    search: np.ndarray,
    curvatures: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """The direction's products with its effect and with what is still asked."""
    for i in range(start, stop):
        curvature = slope = splat(0.0)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                way, effect = load(search, _WAY, at), _effect(grid, level, search, at)
                curvature, slope = curvature + way * effect, slope + way * load(level, ASKED, at)
        curvatures[i], slopes[i] = total(curvature), total(slope)


@bare_kernel
def _advance(
    start: int,
    stop: int,
    grid: Record,
    level: np.ndarray,
    search: np.ndarray,
    pressure: np.ndarray,
    distance: float,
    sums: np.ndarray,
    peaks: np.ndarray,
) -> None:
    for i in range(start, stop):
        square = peak = splat(0.0)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                send_for(pressure, POTENTIAL, at, 1)
                potential = load(pressure, POTENTIAL, at) + load(search, _WAY, at) * distance
                asked = load(level, ASKED, at) - _effect(grid, level, search, at) * distance
                store(pressure, POTENTIAL, at, potential)
                store(level, ASKED, at, asked)
                square, peak = square + asked * asked, maximum(abs(asked), peak)
        sums[i], peaks[i] = total(square), reduce_max(peak)
