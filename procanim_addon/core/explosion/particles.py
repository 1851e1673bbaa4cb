"""The fuel and soot particles, and their part of a step."""

from __future__ import annotations

import math

import numpy as np

from ..blocks import Blocks
from ..colliders import layout as ball
from ..colliders.balls import collide
from ..colliders.scene import Colliders
from ..errors import ProcAnimError
from ..gas.fluid import Gas
from ..gas.projection import EXPANSION
from ..jit import aligned, kernel, parallel
from ..job import Arrays
from ..lanes import WIDTH
from ..vectors import Record
from . import layout as at
from . import motion, trade

#: Small enough for a block's rows and its part of the gas to stay in a core's cache.
_BLOCK = 4096
#: Cells along each side of the boxes by which particles are sorted.
_BOX = 2


class Particles:
    """`table[:, :count]` is in use, holes included. There is never room for more than `most`."""

    def __init__(self, gas: Gas, expected: int, most: int) -> None:
        self._gas, self._most = gas, most
        self.table, self._trades = _table(at.ROWS, expected), _table(at.TRADE_ROWS, expected)
        self.count = self.born = 0
        self._blocks = Blocks(motion.BLOCK_ROWS)
        # Pages that are never touched take no memory, and fire fills little of a domain.
        self._sums = aligned(gas.fields.shape[1], at.CELL_COLUMNS)
        self._settled = aligned(gas.fields.shape[1], 4)
        self._touched, self._found = np.zeros(gas.domain.cells, np.int32), 0

    def extend(self, number: int) -> np.ndarray:
        """Zeroed columns for newborns, with their ids."""
        first, self.count = self.count, self.count + number
        if self.count > self._most:
            raise ProcAnimError(
                f"it has {self.count:,} particles, more than fit in memory. "
                "Lower particle_count, soot_count or smoke_life."
            )
        self._make_room(first)
        new = self.table[:, first : self.count]
        self.table[:, first : self.count + WIDTH] = 0  # Holes fill the last lanes.
        self._trades[at.BURNT : at.TRADE_ROWS, first : self.count + WIDTH] = 0
        ids = new[at.ID].view(np.uint32)
        np.add(np.arange(number, dtype=np.uint32), np.uint32(self.born % 2**32), out=ids)
        self.born += number
        return new

    def _make_room(self, kept: int) -> None:
        if self.count + WIDTH > self.table.shape[1]:
            old, columns = (self.table, self._trades), self.count + self.count // 2
            self.table, self._trades = _table(at.ROWS, columns), _table(at.TRADE_ROWS, columns)
            self.table[:, :kept], self._trades[:, :kept] = (rows[:, :kept] for rows in old)

    def trade(self, step: Record) -> None:
        """Burn, and change the gas's velocity, heat and expansion."""
        gas, tables = self._gas, (self.table, self._trades)
        parts = gas.grid, gas.fields, gas.pressure, step
        parallel(trade.offer, -(-self.count // WIDTH), *tables, *parts, grain=2000)
        self._found = trade.gather(self.count, self._trades, self._sums, self._touched)
        trade.settle(self._touched[: self._found], self._sums, self._settled, *parts)

    def move(self, step: Record, colliders: Colliders) -> None:
        """Finish the trade, move through the step, and give off soot."""
        gas, tables, h = self._gas, (self.table, self._trades), float(step["h"])

        def move(first: int, last: int, block: np.ndarray) -> float:
            motion.fly(
                *tables, self._settled, first, last, block, gas.grid, gas.fields, gas.pressure, step
            )
            if len(colliders):
                collide(colliders.world, block, last - first, ball.GLIDE, h, math.inf, np.zeros(3))
            return motion.land(*tables, first, last, block, gas.grid, step)

        count = self.count
        due = self._blocks.run(move, 0, count, _BLOCK)
        gas.pressure[EXPANSION, self._touched[: self._found]] = 0
        self.extend(int(sum(due)))
        motion.shed(self.table, self._trades, count)

    def sort(self) -> None:
        """Close the holes, and put neighbours in space together in memory."""
        order = _order(self.table, self.count, self._gas.grid)
        rows, spare = self.table.view(np.int32), self._trades.view(np.int32)
        for first in range(0, at.ROWS, len(spare)):
            some = rows[first : first + len(spare)]
            parallel(_take, len(order), some, order, spare, grain=50_000)
            some[:, : len(order)] = spare[: len(some), : len(order)]
        self.count = len(order)
        self.extend(0)

    def state(self) -> Arrays:
        return {"particles": self.table[:, : self.count].copy(), "born": np.array(self.born)}

    def restore(self, state: Arrays) -> None:
        self.count, self.born = state["particles"].shape[1], int(state["born"])
        self._make_room(0)
        self.table[:, : self.count] = state["particles"]
        self.extend(0)


def _table(rows: int, columns: int) -> np.ndarray:
    # An odd number of lanes wide, so that the rows fall in different cache sets.
    return aligned(rows, (columns // WIDTH + 2) * WIDTH | WIDTH)


@kernel
def _order(particles: np.ndarray, count: int, grid: Record) -> np.ndarray:
    """The living, by a counting sort of their boxes."""
    counts, scale = grid.count // _BOX + 1, grid.per_cell / np.float32(_BOX)
    boxes = counts.prod()
    keys, starts = np.empty(count, np.uint32), np.zeros(boxes + 2, np.uint32)
    for n in range(count):
        key = 0
        for axis in range(3):
            box = int(min(max(particles[axis, n] * scale, 0), 1e6))
            key = key * counts[axis] + min(max(box, 0), counts[axis] - 1)
        keys[n] = boxes if particles[at.STATE, n] == at.GONE else key
        starts[keys[n] + 1] += 1
    for box in range(boxes + 1):
        starts[box + 1] += starts[box]
    order, living = np.empty(count, np.uint32), starts[boxes]
    for n in range(count):
        order[starts[keys[n]]] = n
        starts[keys[n]] += 1
    return order[:living]


@kernel
def _take(start: int, stop: int, rows: np.ndarray, order: np.ndarray, result: np.ndarray) -> None:
    for row in range(len(rows)):
        source, target, picks = rows[row], result[row, start:stop], order[start:stop]
        for n in range(len(picks)):
            target[n] = source[picks[n]]
