"""The fuel and soot particles, and their part of a step."""

from __future__ import annotations

import math

import numpy as np

from ...compute.blocks import Blocks
from ...compute.jit import THREADS, aligned, kernel, parallel
from ...compute.lanes import WIDTH
from ...compute.vectors import Record
from ...physics.colliders import modes
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas.fluid import Gas
from ...physics.gas.projection import EXPANSION
from ...physics.particle_buffer import ParticleBuffer, ParticleLayout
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

#: A hole is all zeros, since GONE is 0. The scratch rows hold the coupling with the gas.
LAYOUT = ParticleLayout(
    name="particles",
    rows=at.ROWS,
    count_settings="particle_count, soot_count or smoke_life",
    id_row=at.ID,
    initial=dict.fromkeys(range(at.ROWS), 0),
    scratch_rows=at.TRADE_ROWS,
)


class ParticleStepper:
    """Steps the fuel and soot particles in `buffer`."""

    def __init__(self, gas: Gas, buffer: ParticleBuffer) -> None:
        self._gas, self._buffer = gas, buffer
        self._blocks = Blocks(motion.BLOCK_ROWS)
        # Pages that are never touched take no memory, and fire fills little of a domain.
        self._sums = aligned(gas.fields.shape[1], at.CELL_COLUMNS)
        self._settled = aligned(gas.fields.shape[1], 4)
        self._touched = np.zeros(gas.fields.shape[1] + THREADS, np.int32)
        #: The places that the last trade pushed or swelled.
        self._busy = self._touched[:0]

    def trade(self, step: Record) -> None:
        """Burn, and change the gas's velocity, heat and expansion."""
        gas, count, trades = self._gas, self._buffer.count, self._buffer.scratch
        tables = self._buffer.table, trades
        parts = gas.grid, gas.fields, gas.pressure, step
        parallel(trade.offer, -(-count // WIDTH), *tables, *parts, grain=2000)
        # Each thread owns a range of places, with about as many particles as the others.
        sample = np.sort(trades.view(np.int32)[at.PLACE, :count:_SAMPLED])
        pieces = min(THREADS, count // _FEWEST + 1)
        middles = [max(int(sample[n * len(sample) // pieces]), 1) for n in range(1, pieces)]
        ends, busy = [1, *middles, gas.fields.shape[1]], [self._touched[:0]] * pieces

        def settle(start: int, stop: int) -> None:
            for n in range(start, stop):
                own = self._touched[ends[n] + n :]  # With one to spare, which `gather` writes.
                found = trade.gather(ends[n], ends[n + 1], count, trades, self._sums, own)
                changed = self._sums, self._settled, gas.fields, gas.pressure
                busy[n] = own[: trade.settle(own[:found], *changed, step)]

        parallel(settle, pieces, grain=1)
        self._busy = np.concatenate(busy)
        pushed = self._busy, self._settled, gas.grid, gas.fields
        parallel(trade.push_high_faces, len(self._busy), *pushed, grain=_FEWEST)

    def move(self, step: Record, colliders: Colliders) -> None:
        """Finish the trade, move through the step, and give off soot."""
        gas, buffer, h = self._gas, self._buffer, float(step["h"])
        tables = buffer.table, buffer.scratch

        def move(first: int, last: int, block: np.ndarray) -> float:
            motion.fly(
                *tables, self._settled, first, last, block, gas.grid, gas.fields, gas.pressure, step
            )
            if len(colliders):
                collide(colliders.world, block, last - first, modes.SLIDE, h, math.inf, np.zeros(3))
            return motion.land(*tables, first, last, block, gas.grid, step)

        count = buffer.count
        due = self._blocks.run(move, 0, count, _BLOCK)
        gas.pressure[EXPANSION][self._busy] = 0
        if sum(due):
            buffer.spawn(int(sum(due)))
            starts = count + np.cumsum([0, *due]).astype(np.int64)
            shed = buffer.table, buffer.scratch, starts, _BLOCK
            parallel(motion.shed, len(due), *shed, grain=_FEWEST // _BLOCK)

    def sort(self) -> None:
        """Close the holes, and put neighbours in space together in memory."""
        buffer = self._buffer
        buffer.reorder(_order(buffer.table, buffer.count, self._gas.grid))


@kernel
def _order(particles: np.ndarray, count: int, grid: Record) -> np.ndarray:
    """The living, by a counting sort of their boxes."""
    counts, scale = grid.count // _BOX + 1, grid.inv_cell / np.float32(_BOX)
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
