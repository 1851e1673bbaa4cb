"""The pressure's Poisson equation among solid cells, by conjugate gradients with multigrid."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel
from ...compute.lanes import WIDTH, load, maximum, reduce_max, splat, store, where
from ...compute.vectors import Lanes, Record
from . import projection
from .layout import new_table, prefetch_ahead, row_start, sum_lanes
from .multigrid import Multigrid, in_slab_neighbours
from .multigrid_coarse import DIAGONAL, RHS, SOLUTION
from .projection import LAST_PRESSURE, POTENTIAL
from .sealed import sealed_cells
from .slab_executor import SlabExecutor

if TYPE_CHECKING:
    from .poisson_dct import DctSolver

#: The relative residual at which to stop, both in the maximum norm and as a root mean square.
TOLERANCE = 9e-4
_MAX_ITERATIONS = 100
#: A residual under this share of the greatest speed is rounding error.
_ROUNDING = 2e-7
#: A transform is worth its cost while the residual is this many tolerances, in a grid of at least
#: so many cells whose sides along X and Y have no prime factors but these.
_TRANSFORM_FROM, _TRANSFORM_CELLS, _TRANSFORM_PRIMES = 40, 40**3, (2, 3, 5, 7, 11, 13)

#: The only row of the search table.
_DIRECTION = 0


class PcgSolver:
    """Solves for the potential. The multigrid's finest RHS holds the residual throughout."""

    def __init__(self, grid: Record) -> None:
        self._grid, self._executor, self._multigrid = grid, SlabExecutor(grid), Multigrid(grid)
        self._search, self._count = new_table(grid, 1), int(grid["count"][0])
        #: Two results for each slab from the last kernel: the residual's sum of squares and its
        #: maximum, or the two of `_dot_products`.
        self._sums, self._peaks = np.zeros((2, self._count))
        self._sealed = self._regions = np.zeros(0, np.int64)
        x, y, z = grid["count"].tolist()
        is_smooth = pow(math.prod(_TRANSFORM_PRIMES), (x * y).bit_length(), x * y) == 0
        self._transforms = is_smooth and x * y * z >= _TRANSFORM_CELLS
        self._dct: DctSolver | None = None

    def set_gas_cells(self, is_gas: np.ndarray, pressure: np.ndarray) -> None:
        """Take the cells that are not solid, as bool [x, y, z] and as the row IS_GAS."""
        self._multigrid.set_gas_cells(pressure)
        self._sealed, self._regions = sealed_cells(self._grid, is_gas)

    def solve(self, advected: np.ndarray, pressure: np.ndarray, guess: float, speed: float) -> None:
        """Fill the potential, starting from `guess` times the last pressure."""
        level, search = self._multigrid.finest, self._search
        run, count = partial(self._executor.run, cost=0.4), self._count
        run(projection.right_hand_side, count, advected, pressure, level, RHS)
        if len(self._sealed):
            _remove_means(level[RHS], self._sealed, self._regions)
        run(_begin, count, level, search, pressure, guess, self._sums, self._peaks)
        max_square = TOLERANCE**2 * self._sums.sum()
        max_peak, rounding = TOLERANCE * self._peaks.max(), _ROUNDING * speed

        def advance(alpha: float) -> None:
            run(_update_solution, count, level, search, pressure, alpha, self._sums, self._peaks)

        def search_line() -> None:
            run(_dot_products, count, level, search, self._sums, self._peaks)
            advance(self._peaks.sum() / self._sums.sum() if self._sums.sum() > 0 else 0.0)

        if guess:
            search_line()  # Since a blast's pressure changes from step to step.
        last_product = 0.0
        for iteration in range(_MAX_ITERATIONS):
            peak = self._peaks.max()
            if not peak > rounding or (peak <= max_peak and self._sums.sum() <= max_square):
                return
            is_far = self._sums.sum() > _TRANSFORM_FROM**2 * max_square
            if iteration == 1 and is_far and self._transforms:
                self._solve_without_solids()
                search_line()
                last_product = 0.0
                continue
            product = self._multigrid.cycle()
            beta = product / last_product if last_product else 0.0
            run(_update_direction, count, level, search, beta)
            run(_dot_products, count, level, search, self._sums, self._peaks)
            if not (product > 0 and self._sums.sum() > 0):
                return
            last_product = product
            advance(product / self._sums.sum())

    def _solve_without_solids(self) -> None:
        """Make the direction what the residual would need in an empty box.

        That is exact but beside the solids. A cycle has dealt with the flow round them by now, and
        left a rough residual everywhere, so this does the work of two or three more.
        """
        from .poisson_dct import DctSolver

        self._dct, level = self._dct or DctSolver(self._grid), self._multigrid.finest
        self._dct.solve_for(level[RHS:], level[DIAGONAL:], self._search)


@kernel
def _remove_means(values: np.ndarray, offsets: np.ndarray, regions: np.ndarray) -> None:
    """Subtract each sealed region's mean, since it cannot expand."""
    sums, counts = np.zeros(regions.max() + 1), np.zeros(regions.max() + 1)
    for n in range(len(offsets)):
        sums[regions[n]] += values[offsets[n]]
        counts[regions[n]] += 1
    for n in range(len(offsets)):
        values[offsets[n]] -= sums[regions[n]] / counts[regions[n]]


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
    """Measure the residual, clear the potential, and make the guess the first direction."""
    for i in range(start, stop):
        square = peak = splat(0.0)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                residual, is_gas = load(level, RHS, at), load(level, DIAGONAL, at) > 0.0
                guessed = where(is_gas, load(pressure, LAST_PRESSURE, at) * guess, 0.0)
                store(search, _DIRECTION, at, guessed)
                store(pressure, POTENTIAL, at, splat(0.0))
                square, peak = square + residual * residual, maximum(abs(residual), peak)
        sums[i], peaks[i] = sum_lanes(square), reduce_max(peak)


@bare_kernel
def _update_direction(
    start: int, stop: int, grid: Record, level: np.ndarray, search: np.ndarray, beta: float
) -> None:
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                direction = load(level, SOLUTION, at) + load(search, _DIRECTION, at) * beta
                store(search, _DIRECTION, at, direction)


@bare_helper
def _apply_matrix(grid: Record, level: np.ndarray, search: np.ndarray, at: int) -> Lanes:
    """Return minus the direction's Laplacian. Computing it twice is quicker than storing it."""
    x, diagonal = grid.stride[0], load(level, DIAGONAL, at)
    prefetch_ahead(search, _DIRECTION, at + x, 1)
    prefetch_ahead(level, RHS, at, 2)
    near = load(search, _DIRECTION, at - x) + load(search, _DIRECTION, at + x)
    near += in_slab_neighbours(search, _DIRECTION, at, grid.stride[1])
    return where(diagonal > 0.0, diagonal * load(search, _DIRECTION, at) - near, 0.0)


@bare_kernel
def _dot_products(
    start: int,
    stop: int,
    grid: Record,
    level: np.ndarray,
    search: np.ndarray,
    curvatures: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Find each slab's d · Ad and d · r, for the direction d and the residual r."""
    for i in range(start, stop):
        curvature = slope = splat(0.0)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                direction = load(search, _DIRECTION, at)
                curvature += direction * _apply_matrix(grid, level, search, at)
                slope += direction * load(level, RHS, at)
        curvatures[i], slopes[i] = sum_lanes(curvature), sum_lanes(slope)


@bare_kernel
def _update_solution(
    start: int,
    stop: int,
    grid: Record,
    level: np.ndarray,
    search: np.ndarray,
    pressure: np.ndarray,
    alpha: float,
    sums: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """Step by `alpha` along the direction, and measure the new residual."""
    for i in range(start, stop):
        square = peak = splat(0.0)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for at in range(first, first + grid.count[2], WIDTH):
                prefetch_ahead(pressure, POTENTIAL, at, 1)
                potential = load(pressure, POTENTIAL, at) + load(search, _DIRECTION, at) * alpha
                residual = load(level, RHS, at) - _apply_matrix(grid, level, search, at) * alpha
                store(pressure, POTENTIAL, at, potential)
                store(level, RHS, at, residual)
                square, peak = square + residual * residual, maximum(abs(residual), peak)
        sums[i], peaks[i] = sum_lanes(square), reduce_max(peak)
