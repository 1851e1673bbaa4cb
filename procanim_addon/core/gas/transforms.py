"""The pressure in an empty box: sine and cosine transforms along Y and Z, elimination along X."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import fft

from ..jit import aligned, kernel, parallel
from ..lanes import WIDTH, load, splat, store, where
from ..vectors import Record
from . import projection
from .layout import cells
from .slabs import Slabs, row_start

#: By whether the low and the high side are open: there, back, their type, and the lowest mode.
_TRANSFORMS: dict[tuple[int, ...], tuple[Any, ...]] = {
    (0, 0): (fft.dct, fft.idct, 2, 0.0),
    (1, 1): (fft.dst, fft.idst, 2, 1.0),
    (0, 1): (fft.dct, fft.idct, 4, 0.5),
    (1, 0): (fft.dst, fft.idst, 4, 0.5),
}
#: Cells that are transformed at once, so that they stay in a core's cache.
_BATCH = 70_000


class Transforms:
    def __init__(self, grid: Record) -> None:
        self._grid, self._slabs = grid, Slabs(grid)
        self._kinds = {axis: _TRANSFORMS[tuple(grid["open"][axis])] for axis in (1, 2)}
        along_y, along_z = (
            4 * np.sin(np.pi / 2 * (np.arange(n) + self._kinds[axis][3]) / n) ** 2
            for axis, n in enumerate(grid["count"][1:], 1)
        )
        self._stiffness = aligned(len(along_y), int(grid["stride"][1]))
        self._stiffness[:, : len(along_z)] = along_y[:, None] + along_z
        self._batch = max(_BATCH // int(grid["stride"][0]), 1)

    def solve(self, moved: np.ndarray, pressure: np.ndarray) -> None:
        """Fill the potential."""
        grid, count = self._grid, int(self._grid["count"][0])
        values = cells(grid, pressure[projection.POTENTIAL])

        def transform(start: int, stop: int, way: int) -> None:
            # Fixed batches, so that rounding does not depend on the threads.
            for first in range(start * self._batch, min(stop * self._batch, count), self._batch):
                last = min(first + self._batch, count)
                if way == 0:
                    target = pressure, projection.POTENTIAL
                    projection.shortfall(first, last, grid, moved, pressure, *target)
                batch = result = values[first:last]
                for axis, kind in self._kinds.items():
                    result = kind[way](result, kind[2], axis=axis, overwrite_x=True)
                if not np.may_share_memory(result, batch):
                    batch[:] = result

        batches = -(-count // self._batch)
        parallel(transform, batches, 0, grain=1)
        if not grid["open"].any():
            values[:, 0, 0] -= values[:, 0, 0].mean(dtype=np.float64)  # A closed box cannot swell.
        self._slabs.run(_eliminate, int(grid["count"][1]), self._stiffness, pressure)
        parallel(transform, batches, 1, grain=1)


@kernel
def _eliminate(
    start: int, stop: int, grid: Record, stiffness: np.ndarray, pressure: np.ndarray
) -> None:
    """Thomas's algorithm, on the modes of rows `start` to `stop` along Y."""
    count, length, row = grid.count[0], grid.count[2], projection.POTENTIAL
    inverses = np.empty((count, grid.stride[1]), np.float32)
    for j in range(start, stop):
        for i in range(count):
            low = 2 * grid.open[0, 0] if i == 0 else 1
            high = 2 * grid.open[0, 1] if i == count - 1 else 1
            first = row_start(grid, i, j)
            for k in range(0, length, WIDTH):
                pivot, value = load(stiffness, j, k) + (low + high), load(pressure, row, first + k)
                if i:
                    pivot -= load(inverses, i - 1, k)
                    value += load(pressure, row, first + k - grid.stride[0])
                inverse = where(pivot > 0.0, splat(1.0) / pivot, 0.0)
                store(inverses, i, k, inverse)
                store(pressure, row, first + k, value * inverse)
        for i in range(count - 2, -1, -1):
            first = row_start(grid, i, j)
            for k in range(0, length, WIDTH):
                ahead = load(pressure, row, first + k + grid.stride[0]) * load(inverses, i, k)
                store(pressure, row, first + k, load(pressure, row, first + k) + ahead)
