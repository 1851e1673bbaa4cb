"""Estimates the memory and disk that a gas takes. No Numba here."""

from __future__ import annotations

from ...base.job import Job
from ..colliders.settings import KINDS
from .domain import Domain

#: Voxels along the longest side of the wind that other simulations read.
WIND_VOXELS = 48

NOT_FINITE = (
    "the gas is no longer a finite number. Set substeps to 0, or bring extreme strengths, "
    "constants and positions back toward their defaults."
)


def wind_bytes(domain: Domain) -> int:
    """Estimate the size of one frame of the stored wind."""
    return 6 * min(domain.cells, WIND_VOXELS**3)


def gas_memory(job: Job, scalars: int = 0) -> int:
    """Return the bytes for a gas with so many `scalars` besides heat.

    That counts a checkpoint's copy and, among colliders, the multigrid and its set-up.
    """
    x, y, z = Domain.of(job).shape
    fields = 3 * (4 + scalars) + 8 + 12 * (KINDS in job.static)
    return 4 * fields * (x + 3) * (y + 3) * (z + 16)
