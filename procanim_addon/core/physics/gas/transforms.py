"""The pressure in an empty box: sine and cosine transforms along X and Y, elimination along Z.

Each of the three passes finishes a plane while it is in a core's cache.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel
from ...compute.lane_math import fma
from ...compute.lane_memory import prefetch
from ...compute.lanes import WIDTH, load, splat, store, where
from ...compute.vectors import Record
from ...geometry.neighbours import padded
from . import dct, projection
from .boundaries import NO_FACES, mirror_slab
from .projection import POTENTIAL
from .shuffles import SIDE, transpose
from .slabs import Slabs, row_start


class Transforms:
    def __init__(self, grid: Record) -> None:
        self._counts = x, y, z = grid["count"].tolist()
        self._slabs = Slabs(grid, 2, max(dct.PITCH * max(x, y), WIDTH * padded(z)) | WIDTH)
        axes = [(self._counts[axis], *grid["open"][axis].tolist()) for axis in range(2)]
        self._plans = [dct.plan(*axis) for axis in axes]
        along_x, along_y = (dct.stiffness(*axis) for axis in axes)
        self._stiffness = aligned(y, padded(x))
        # Spare lanes repeat the last mode, as `transpose` does.
        self._stiffness[:] = along_y[:, None] + along_x.take(range(padded(x)), mode="clip")

    def solve(self, moved: np.ndarray, pressure: np.ndarray) -> None:
        """Fill the potential, and its ghosts within each slab."""
        run, (x, y, _) = self._slabs.run_with_work, self._counts
        run(_along_y, x, moved, pressure, self._plans[1], 0)
        run(_along_x_and_z, y, pressure, self._plans[0], self._stiffness)
        run(_along_y, x, moved, pressure, self._plans[1], 1)


@bare_kernel
def _along_y(
    start: int,
    stop: int,
    grid: Record,
    work: np.ndarray,
    moved: np.ndarray,
    pressure: np.ndarray,
    plan: dct.Plan,
    way: int,
) -> None:
    row, values = np.int64(POTENTIAL), pressure[POTENTIAL:]
    for i in range(start, stop):
        if way == 0:
            projection.shortfall(i, i + 1, grid, moved, pressure, pressure, row)
        first = row_start(grid, i, 0)
        dct.transform(values, first, grid.stride[1], grid.count[2], work, plan, way)
        if way == 1:
            mirror_slab(grid, pressure, row, np.int64(NO_FACES), -1.0, i)


@bare_kernel
def _along_x_and_z(
    start: int,
    stop: int,
    grid: Record,
    work: np.ndarray,
    pressure: np.ndarray,
    plan: dct.Plan,
    stiffness: np.ndarray,
) -> None:
    values, step, length = pressure[POTENTIAL:], grid.stride[0], grid.count[2]
    for j in range(start, stop):
        first = row_start(grid, 0, j)
        dct.transform(values, first, step, length, work, plan, np.int64(0))
        if stiffness[j, 0] == 0 and not grid.open[2, 0] + grid.open[2, 1]:
            _level_out(values[0, first : first + length])
        for i in range(0, grid.count[0], WIDTH):
            for back in range(2):
                for lane in range(0, WIDTH, SIDE):
                    own = min(i + lane, grid.count[0] - 1)
                    for k in range(0, length, SIDE):
                        lines = first + own * step + k, step, grid.count[0] - 1 - own
                        turned = k * WIDTH + lane, WIDTH, SIDE
                        for line in range(back, SIDE if k % WIDTH == 0 else 0, 2):
                            prefetch(values, 0, lines[0] + line * step + grid.stride[1])
                        if back:
                            transpose(work[0], turned, values[0], lines)
                        else:
                            transpose(values[0], lines, work[0], turned)
                if not back:
                    _eliminate(grid, work, stiffness, j, i)
        dct.transform(values, first, step, length, work, plan, np.int64(1))


@bare_helper
def _level_out(line: np.ndarray) -> None:
    """A closed box cannot swell."""
    whole = 0.0
    for k in range(len(line)):
        whole += line[k]
    for k in range(len(line)):
        line[k] -= whole / len(line)


@bare_helper
def _eliminate(grid: Record, work: np.ndarray, stiffness: np.ndarray, j: int, i: int) -> None:
    """Thomas's algorithm on the sixteen modes from (i, j) on, which are in the work table."""
    count, own = grid.count[2], load(stiffness, j, i)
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
