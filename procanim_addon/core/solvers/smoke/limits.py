"""Estimates the memory and disk that smoke takes. No Numba here."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Job
from ...physics.fire.sources import sizes
from ...physics.gas.domain import Domain
from ...physics.gas.limits import expected_shape, wind_bytes, window_memory

#: Bytes a cell: two frames' grids and OpenVDB's tree; and on the disk, where most cells are empty.
_CELL_MEMORY, _CELL_DISK = 20, 1
#: The box round a young plume, in widths of its source.
_PLUME = np.array([3.0, 3.0, 8.0])


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Estimate the bytes of memory and of disk that a bake takes.

    How far the smoke spreads is known only in the bake, which checks its memory as it grows.
    """
    shape = expected_shape(job, _PLUME * sizes.largest(job))
    cells = math.prod(shape)
    memory = window_memory(job, shape, sizes.contents(job).scalars) + _CELL_MEMORY * cells
    return memory, (wind_bytes(Domain.of(job)) + _CELL_DISK * cells) * frames
