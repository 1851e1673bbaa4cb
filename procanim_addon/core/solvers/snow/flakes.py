"""The flakes in the air: their table, and their rows in the cache."""

from __future__ import annotations

import numpy as np

from ...base import resources
from ...base.errors import ProcAnimError
from ...compute.jit import aligned, bare_helper, bare_kernel, kernel, parallel
from ...compute.lanes import WIDTH
from . import columns, limits
from . import layout as at


def new_flakes(numbers: np.ndarray, source: int) -> np.ndarray:
    flakes = np.zeros((at.FLAKE_ROWS, len(numbers)), np.float32)
    flakes[at.ID].view(np.uint32)[:] = numbers * columns.SOURCES + source
    return flakes


class Flakes:
    """The first `count` columns of `table` (see `layout`), in the order of their births."""

    def __init__(self) -> None:
        self.table, self.count = aligned(at.FLAKE_ROWS, WIDTH), 0
        self._room = resources.available_memory() // limits.FLAKE_MEMORY

    @property
    def living(self) -> np.ndarray:
        return self.table[:, : self.count]

    def require_room(self, more: float) -> None:
        if self.count + more > 1.15 * self._room:
            raise ProcAnimError(
                f"it has {self.count + more:,.0f} flakes, more than fit in memory. "
                "Lower flake_count or snowfall."
            )

    def add(self, new: np.ndarray) -> None:
        total = self.count + new.shape[1]
        if total + WIDTH > self.table.shape[1]:
            self.require_room(new.shape[1])
            larger = aligned(at.FLAKE_ROWS, (total * 5 // 4 // WIDTH + 2) * WIDTH)
            larger[:, : self.count] = self.living
            self.table = larger
        self.table[:, self.count : total], self.count = new, total

    def take_ended(self) -> np.ndarray:
        """Remove and return those that have landed or gone."""
        ended = np.flatnonzero(self.living[at.FATE])
        taken = self.table[:, ended]
        if len(ended):
            rows = self.table.view(np.uint32)
            parallel(_close_up, len(rows), rows, self.count, ended, grain=1 + 2**20 // self.count)
            self.count -= len(ended)
        return taken

    def volume(self) -> float:
        return float(self.living[at.VOLUME].sum(dtype=float))

    def packed(self, to_world: np.ndarray) -> np.ndarray:
        rows = np.empty(self.count, columns.FLAKE)
        ids = self.table[at.ID].view(np.uint32)
        parallel(_pack, self.count, self.table, ids, to_world, rows, grain=50_000)
        return rows


@kernel
def _close_up(start: int, stop: int, table: np.ndarray, count: int, ended: np.ndarray) -> None:
    for row in table[start:stop]:
        for gap in range(len(ended)):
            last = ended[gap + 1] if gap + 1 < len(ended) else count
            for n in range(np.uint64(ended[gap] + 1), np.uint64(last)):
                row[n - np.uint64(gap + 1)] = row[n]


@bare_kernel
def _pack(
    start: int, stop: int, table: np.ndarray, ids: np.ndarray, m: np.ndarray, rows: np.ndarray
) -> None:
    """The domain is upright, so the matrix `m` only turns about Z."""
    for n in range(start, stop):
        row = rows[n]
        x, y, z = table[at.POSITION, n], table[at.POSITION + 1, n], table[at.POSITION + 2, n]
        row.x, row.y = m[0, 0] * x + m[0, 1] * y + m[0, 3], m[1, 0] * x + m[1, 1] * y + m[1, 3]
        row.z = z + m[2, 3]
        x, y, z = table[at.VELOCITY, n], table[at.VELOCITY + 1, n], table[at.VELOCITY + 2, n]
        row.vx, row.vy = _short(m[0, 0] * x + m[0, 1] * y), _short(m[1, 0] * x + m[1, 1] * y)
        row.vz, row.id_low, row.id_high = _short(np.float64(z)), ids[n] & 0xFFFF, ids[n] >> 16


@bare_helper
def _short(speed: float) -> int:
    return int(np.rint(min(max(speed * columns.SPEED_UNIT, -32767.0), 32767.0)))
