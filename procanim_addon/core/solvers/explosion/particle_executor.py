"""Spreads the particles' kernels over the threads. `particle_fire` has the algorithm.

Sums over particles must keep their order, or the results would depend on the threads. So each
thread owns a range of cells, and goes through the runs of particles that reach into it.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...compute import pool
from ...compute.blocks import BLOCK, Blocks
from ...compute.int_scans import BIT_RUN
from ...compute.jit import aligned, parallel
from ...compute.lanes import WIDTH
from ...compute.vectors import Record
from ...physics.gas.fluid import Gas
from ...physics.particle_buffer import ParticleBuffer
from . import coupling, motion
from .coupling_rows import CELL
from .runs import RUN

#: Small enough for a block's rows and its part of the gas to stay in a core's cache.
_BLOCK = 8192
#: With more threads than this, blocks are as large as can be, or they would queue for the GIL.
_MANY_THREADS = 12
#: Without colliders a block needs no table and no call of its own.
_SMALL_BLOCK, _NO_TABLE = 2048, np.zeros((0, 0), np.float32)
#: The fewest particles or cells that are worth a thread.
_GRAIN = 8_000
#: About so many particles are looked at for each of the threads' ranges of cells, to balance them.
_SAMPLES = 100
#: The most such ranges. Runs reach over several cells, and so would be gone through for many.
_MAX_RANGES = 48
#: Tables of cells are made for a window so many times as large, but with at most so many to spare;
#: and are given back once they are so many times too large. Fresh pages are slow.
_HEADROOM, _MAX_SPARE, _MAX_WASTE = 2, 2**20, 5


class ParticleExecutor:
    """Runs the stages of a particle step, and holds the tables that pass between them."""

    def __init__(self, gas: Gas, particles: ParticleBuffer) -> None:
        self._gas, self._particles = gas, particles
        self._blocks = Blocks(motion.BLOCK_ROWS)
        self._ranges = np.zeros((0, 2), np.uint32)
        self._changed = np.zeros(0, np.int32)
        #: The offsets of the cells that `particles_to_grid` last accelerated or expanded.
        self.changed_cells = self._changed
        self.fit_window()

    def fit_window(self) -> None:
        """Make room for the gas's cells. The sums are zero between steps, so they may be kept."""
        self._cells = -(-self._gas.fields.shape[1] // BIT_RUN) * BIT_RUN
        self.changed_cells = self._changed[:0]
        if self._cells <= len(self._changed) <= _MAX_WASTE * self._cells:
            return
        # Pages that are never touched take no memory, and fire fills little of a domain.
        cells = min(_HEADROOM * self._cells, self._cells + _MAX_SPARE)
        self._sums = aligned(3, cells + _MAX_RANGES * BIT_RUN, 4)  # With a spare for each range.
        self._marks = np.zeros(self._sums.shape[1], np.uint16)
        #: For each cell, its change of velocity and its new heat, from `particles_to_grid`.
        self.cell_results = aligned(cells, 4)
        self._changed = np.empty(cells, np.int32)

    def burn_and_drag(self, step: Record) -> None:
        """Burn the fuel, and find what each particle contributes to its cell."""
        gas, particles = self._gas, self._particles
        args = particles.table, particles.scratch, gas.grid, gas.fields, gas.pressure, step
        self._ranges = ranges = np.empty((-(-particles.count // RUN), 2), np.uint32)
        grain = _GRAIN // 2 // RUN
        parallel(coupling.burn_and_drag, len(ranges), *args, particles.count, ranges, grain=grain)

    def particles_to_grid(self, step: Record) -> None:
        """Sum the contributions, and solve for each cell's new velocity, heat and expansion."""
        gas, particles, ends = self._gas, self._particles, self._cell_ranges()
        counts = np.empty(len(ends) - 1, np.int64)
        given = (
            np.array(ends, np.int64),
            particles.table,
            particles.count,
            particles.scratch,
            self._ranges,
            step,
        )
        tables = self._sums, self._marks, self.cell_results, gas.fields, gas.pressure
        parallel(
            coupling.particles_to_grid, len(counts), *given, *tables, self._changed, counts, grain=1
        )
        changed = [self._changed[low : low + n] for low, n in zip(ends, counts, strict=False)]
        self.changed_cells = np.concatenate(changed)
        args = self.changed_cells, self.cell_results, gas.grid, gas.fields
        parallel(coupling.update_high_faces, len(self.changed_cells), *args, grain=_GRAIN // 2)

    def _cell_ranges(self) -> list[int]:
        """Return the offsets that part the cells into ranges with about as many particles each."""
        count = self._particles.count
        pieces = min(pool.threads_now(), _MAX_RANGES, count // _GRAIN + 1)
        stride = count // (_SAMPLES * max(pieces, 10)) + 1
        sample = np.sort(self._particles.scratch.view(np.int32)[CELL, :count:stride])
        middles = sample[np.arange(1, pieces) * len(sample) // pieces] // BIT_RUN * BIT_RUN
        return [BIT_RUN, *np.maximum(middles, BIT_RUN).tolist(), self._cells]  # No cell is lower.

    def move(self, step: Record, collide: Callable[[np.ndarray, int], None]) -> None:
        """Move the particles, and spawn the soot that they give off.

        If there are colliders, `collide` gets each block's table of paths, and their number.
        """
        gas, particles, size = self._gas, self._particles, _SMALL_BLOCK
        count = particles.count
        if step["has_colliders"]:
            size = BLOCK if min(pool.threads_now(), count // BLOCK) > _MANY_THREADS else _BLOCK
        shedding, due = (
            np.empty(-(-count // WIDTH), np.uint16),
            np.zeros(-(-count // size), np.int64),
        )
        grids = self.cell_results, gas.grid, gas.fields, gas.pressure
        args = particles.table, particles.scratch, count, size, *grids, step, shedding, due

        def move_block(first: int, last: int, table: np.ndarray) -> None:
            motion.move(first // size, first // size + 1, motion.INTEGRATE, table, *args)
            collide(table, last - first)
            motion.move(first // size, first // size + 1, motion.FINISH, table, *args)

        if step["has_colliders"]:
            self._blocks.run(move_block, 0, count, size)
        else:
            both = motion.INTEGRATE | motion.FINISH
            parallel(motion.move, len(due), both, _NO_TABLE, *args, grain=_GRAIN // 2 // size)
        if due.any():
            starts = count + np.append(0, due.cumsum())
            id_shift = particles.spawn_unset(int(due.sum())) - count
            shed = particles.table, particles.scratch, shedding, starts, size, id_shift
            parallel(motion.shed_soot, len(due), *shed, grain=_GRAIN // 2 // size + 1)
