"""Orders the particles so that neighbours in space are neighbours in memory."""

from __future__ import annotations

import numpy as np

from ...compute.jit import kernel
from ...compute.vectors import Record
from .particle_rows import DEAD, STATE

#: Cells along each side of the bins by which particles are sorted.
_BIN = 2


@kernel
def spatial_order(particles: np.ndarray, count: int, grid: Record) -> np.ndarray:
    """Return the columns of the living particles, by a counting sort of their bins."""
    counts, scale = grid.count // _BIN + 1, grid.inv_cell / np.float32(_BIN)
    bins = counts.prod()
    keys, starts = np.empty(count, np.uint32), np.zeros(bins + 2, np.uint32)
    for n in range(count):
        key = 0
        for axis in range(3):
            index = int(min(max(particles[axis, n] * scale, 0), 1e6))
            key = key * counts[axis] + min(max(index, 0), counts[axis] - 1)
        keys[n] = bins if particles[STATE, n] == DEAD else key
        starts[keys[n] + 1] += 1
    for index in range(bins + 1):
        starts[index + 1] += starts[index]
    order, living = np.empty(count, np.uint32), starts[bins]
    for n in range(count):
        order[starts[keys[n]]] = n
        starts[keys[n]] += 1
    return order[:living]
