"""What a gas takes. No Numba here."""

from __future__ import annotations

from ...base.job import Job
from ..colliders.settings import KINDS
from .domain import Domain

#: Voxels along the longest side of the wind that other simulations read, and a frame of it at most.
WIND_VOXELS = 48
WIND_BYTES = 6 * WIND_VOXELS**3


def gas_memory(job: Job, carried: int = 0) -> int:
    """Bytes, with a checkpoint's copy; and among colliders, the multigrid and its making."""
    x, y, z = Domain.of(job).shape
    fields = 3 * (4 + carried) + 8 + 12 * (KINDS in job.static)
    return 4 * fields * (x + 3) * (y + 3) * (z + 16)
