"""Estimates the memory and disk that smoke takes. No Numba here."""

from __future__ import annotations

from ...base.job import Job
from ...physics.gas.domain import Domain
from ...physics.gas.limits import gas_memory, wind_bytes

#: Bytes a cell: two frames' grids and OpenVDB's tree; and on the disk, where most cells are empty.
_CELL_MEMORY, _CELL_DISK = 40, 1


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Estimate the bytes of memory and of disk that a bake takes."""
    domain = Domain.of(job)
    memory = gas_memory(job, scalars=2) + _CELL_MEMORY * domain.cells
    return memory, (wind_bytes(domain) + _CELL_DISK * domain.cells) * frames
