"""The table of particles, which grows with births and closes up over the dead."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...compute.jit import aligned, kernel, parallel
from ...compute.lanes import WIDTH
from ...geometry.neighbours import padded
from . import layout as at

#: The dead are left as holes until they are this share of the table.
_MOST_HOLES = 1 / 8


class Population:
    """`table[:, :count]` is in use. `count` is whole lanes; holes fill the last."""

    def __init__(self, expected: int) -> None:
        self.table = _table(expected)
        self.count = self.born = 0

    def extend(self, number: int) -> slice:
        """Columns for newborns, with their ids, that start on whole lanes."""
        first, self.count = self.count, self.count + padded(number)
        if self.count > self.table.shape[1]:
            old, self.table = self.table, _table(self.count + self.count // 2)
            self.table[:, :first] = old[:, :first]
        new = slice(first, first + number)
        ids = self.table[at.ID, new].view(np.uint32)
        np.add(np.arange(number, dtype=np.uint32), np.uint32(self.born % 2**32), out=ids)
        self.table[at.FLIGHT, new], self.table[at.STUCK, new] = at.UNBORN, 0
        self._clear(first + number)
        self.born += number
        return new

    def _clear(self, first: int) -> None:
        holes = self.table[:, first : self.count]
        holes[:], holes[at.LIFETIME], holes[at.MASS] = 0, at.GONE, 1

    def alive(self) -> np.ndarray:
        return self.table[at.LIFETIME, : self.count] > 0

    def close_up(self) -> None:
        alive = self.alive()
        living = int(np.count_nonzero(alive))
        if self.count - living > _MOST_HOLES * self.count + WIDTH:
            parallel(_keep, at.STATE_ROWS, self.table.view(np.int32), alive, grain=4)
            self.count = padded(living)
            self._clear(living)

    def state(self) -> Arrays:
        return {"particles": self.table[:, : self.count].copy(), "born": np.array(self.born)}

    def restore(self, state: Arrays) -> None:
        self.count, self.born = state["particles"].shape[1], int(state["born"])
        if self.count > self.table.shape[1]:
            self.table = _table(self.count)
        self.table[:, : self.count] = state["particles"]


def _table(columns: int) -> np.ndarray:
    # An odd number of lanes wide, so that the rows fall in different cache sets. Pages that are
    # never touched take no memory.
    return aligned(at.STATE_ROWS, padded(columns) | WIDTH)


@kernel
def _keep(start: int, stop: int, table: np.ndarray, alive: np.ndarray) -> None:
    for row in range(start, stop):
        values, kept = table[row], np.uint64(0)
        for i in range(len(alive)):
            values[kept] = values[i]
            kept += np.uint64(alive[i])
