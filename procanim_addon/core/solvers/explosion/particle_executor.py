"""Spreads the particles' kernels over the threads. `particle_fire` has the algorithm.

Sums over particles must keep their order, or the results would depend on the threads. So each
thread owns a range of cells, and goes through all the particles for those that fall in it.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...compute.blocks import Blocks
from ...compute.jit import THREADS, aligned, parallel
from ...compute.lanes import WIDTH
from ...compute.vectors import Record
from ...physics.gas.fluid import Gas
from ...physics.particle_buffer import ParticleBuffer
from . import coupling, motion
from .coupling_rows import CELL, SUM_COLUMNS

#: Small enough for a block's rows and its part of the gas to stay in a core's cache.
_BLOCK = 4096
#: The fewest particles or cells that are worth a thread.
_GRAIN = 20_000
#: One particle in so many is looked at to balance the threads' ranges of cells.
_SAMPLE_STRIDE = 499


class ParticleExecutor:
    """Runs the stages of a particle step, and holds the tables that pass between them."""

    def __init__(self, gas: Gas, particles: ParticleBuffer) -> None:
        self._gas, self._particles = gas, particles
        self._blocks, cells = Blocks(motion.BLOCK_ROWS), gas.fields.shape[1]
        # Pages that are never touched take no memory, and fire fills little of a domain.
        self._sums = aligned(cells, SUM_COLUMNS)
        #: For each cell, its change of velocity and its new heat, from `particles_to_grid`.
        self.cell_results = aligned(cells, 4)
        self._occupied = np.zeros(cells + THREADS, np.int32)
        #: The offsets of the cells that `particles_to_grid` last accelerated or expanded.
        self.changed_cells = self._occupied[:0]

    def burn_and_drag(self, step: Record) -> None:
        """Burn the fuel, and find what each particle contributes to its cell."""
        gas, particles = self._gas, self._particles
        args = particles.table, particles.scratch, gas.grid, gas.fields, gas.pressure, step
        parallel(coupling.burn_and_drag, -(-particles.count // WIDTH), *args, grain=2000)

    def particles_to_grid(self, step: Record) -> None:
        """Sum the contributions, and solve for each cell's new velocity, heat and expansion."""
        gas, count, scratch = self._gas, self._particles.count, self._particles.scratch
        ends = self._cell_ranges()
        changed = [self._occupied[:0]] * (len(ends) - 1)
        tables = self._sums, self.cell_results, gas.fields, gas.pressure

        def solve_ranges(start: int, stop: int) -> None:
            for n in range(start, stop):
                cells = self._occupied[ends[n] + n :]  # With one to spare, which `scatter` writes.
                found = coupling.scatter(ends[n], ends[n + 1], count, scratch, self._sums, cells)
                changed[n] = cells[: coupling.solve_cells(cells[:found], *tables, step)]

        parallel(solve_ranges, len(changed), grain=1)
        self.changed_cells = np.concatenate(changed)
        args = self.changed_cells, self.cell_results, gas.grid, gas.fields
        parallel(coupling.update_high_faces, len(self.changed_cells), *args, grain=_GRAIN)

    def _cell_ranges(self) -> list[int]:
        """Return the offsets that part the cells into ranges with about as many particles each."""
        count = self._particles.count
        sample = np.sort(self._particles.scratch.view(np.int32)[CELL, :count:_SAMPLE_STRIDE])
        pieces = min(THREADS, count // _GRAIN + 1)
        middles = [max(int(sample[n * len(sample) // pieces]), 1) for n in range(1, pieces)]
        return [1, *middles, self._gas.fields.shape[1]]

    def for_each_block(self, work: Callable[[int, int, np.ndarray], float]) -> list[float]:
        """Return `work(first, last, table)` for each block of particles, in order."""
        return self._blocks.run(work, 0, self._particles.count, _BLOCK)

    def shed_soot(self, due: list[float]) -> None:
        """Spawn the soot that each block of `for_each_block` has due."""
        if not sum(due):
            return
        particles = self._particles
        starts = particles.count + np.cumsum([0, *due]).astype(np.int64)
        particles.spawn(int(sum(due)))
        args = particles.table, particles.scratch, starts, _BLOCK
        parallel(motion.shed_soot, len(due), *args, grain=_GRAIN // _BLOCK)
