"""The fuel and soot particles, and their part of a step."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import ProcAnimError
from ...base.job import Arrays
from ...compute.blocks import Blocks
from ...compute.jit import THREADS, aligned, kernel, parallel
from ...compute.lanes import WIDTH
from ...compute.vectors import Record
from ...physics.colliders import layout as ball
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas.fluid import Gas
from ...physics.gas.projection import EXPANSION
from . import coupling as trade
from . import layout as at
from . import motion

#: Small enough for a block's rows and its part of the gas to stay in a core's cache.
_BLOCK = 4096
#: Cells along each side of the boxes by which particles are sorted.
_BOX = 2
#: Particles or cells that are worth a thread, and the particles of which one is looked at to share
#: them out.
_FEWEST, _SAMPLED = 20_000, 499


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
        self._touched = np.zeros(gas.fields.shape[1] + THREADS, np.int32)
        #: The places that the last trade pushed or swelled.
        self._busy = self._touched[:0]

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
        # Each thread owns a range of places, with about as many particles as the others.
        sample = np.sort(self._trades.view(np.int32)[at.PLACE, : self.count : _SAMPLED])
        pieces = min(THREADS, self.count // _FEWEST + 1)
        middles = [max(int(sample[n * len(sample) // pieces]), 1) for n in range(1, pieces)]
        ends, busy = [1, *middles, gas.fields.shape[1]], [self._touched[:0]] * pieces

        def settle(start: int, stop: int) -> None:
            for n in range(start, stop):
                own = self._touched[ends[n] + n :]  # With one to spare, which `gather` writes.
                found = trade.gather(
                    ends[n], ends[n + 1], self.count, self._trades, self._sums, own
                )
                changed = self._sums, self._settled, gas.fields, gas.pressure
                busy[n] = own[: trade.settle(own[:found], *changed, step)]

        parallel(settle, pieces, grain=1)
        self._busy = np.concatenate(busy)
        pushed = self._busy, self._settled, gas.grid, gas.fields
        parallel(trade.push_high_faces, len(self._busy), *pushed, grain=_FEWEST)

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
        gas.pressure[EXPANSION][self._busy] = 0
        if sum(due):
            self.extend(int(sum(due)))
            starts = count + np.cumsum([0, *due]).astype(np.int64)
            shed = self.table, self._trades, starts, _BLOCK
            parallel(motion.shed, len(due), *shed, grain=_FEWEST // _BLOCK)

    def sort(self) -> None:
        """Close the holes, and put neighbours in space together in memory."""
        order = _order(self.table, self.count, self._gas.grid)
        rows, spares = self.table.view(np.int32), list(self._trades.view(np.int32))

        def arrange(start: int, stop: int) -> None:
            spare = spares.pop()
            for row in rows[start:stop]:
                _take(row, order, spare)
                row[: len(order)] = spare[: len(order)]
            spares.append(spare)

        # In no more pieces than there are spare rows.
        parallel(arrange, at.ROWS, grain=-(-at.ROWS // len(spares)))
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
def _take(source: np.ndarray, order: np.ndarray, target: np.ndarray) -> None:
    for n in range(len(order)):
        target[n] = source[order[n]]
