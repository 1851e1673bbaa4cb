"""Estimates the memory and disk that a gas takes. No Numba here."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Job
from ..colliders.settings import KINDS
from . import tiling, window
from .domain import Domain

#: Voxels along the longest side of the wind that other simulations read.
WIND_VOXELS = 48
#: Bytes a cell for what the parts keep, and a voxel for the dense box round the smoke.
_CELL_BYTES, _VOXEL_BYTES = 16, 4

NOT_FINITE = (
    "the gas is no longer a finite number. Set substeps to 0, or bring extreme strengths, "
    "constants and positions back toward their defaults."
)


def wind_bytes(domain: Domain) -> int:
    """Estimate the size of one frame of the stored wind."""
    return 6 * min(domain.cells, WIND_VOXELS**3)


def is_adaptive(job: Job) -> bool:
    """Return whether a job's gas fills only a window of its domain."""
    return job.settings.get("adaptive", False) and Domain.of(job).cells > window.SMALL_DOMAIN


def expected_shape(job: Job, extents: np.ndarray) -> tuple[int, ...]:
    """Return the shape of the grid that holds smoke of these extents, in metres."""
    domain = Domain.of(job)
    if not is_adaptive(job):
        return domain.shape
    cells = np.minimum(np.ceil(extents / domain.cell), domain.shape)
    return tuple(np.minimum(cells + window.margins(cells.min()), domain.shape).astype(int).tolist())


def expected_shapes(job: Job, centres: np.ndarray, extents: np.ndarray) -> list[tuple[int, ...]]:
    """Return the shapes of the windows for clouds with world centres and extents, each (n, 3)."""
    domain = Domain.of(job)
    if not is_adaptive(job):
        return [domain.shape]
    middles = domain.direction(np.nan_to_num(centres) - domain.to_world[:3, 3])
    cells = np.clip(np.ceil(extents / domain.cell), 1, domain.shape)
    low = np.clip(middles / domain.cell - cells / 2, 0, domain.shape - cells)
    found = tiling.tiles(np.stack([low, low + cells], axis=1).astype(int))
    return [expected_shape(job, (np.diff(t.box, axis=0)[0] - 0.5) * domain.cell) for t in found]


def window_memory(job: Job, shape: tuple[int, ...], scalars: int) -> int:
    """Return the bytes for a burning gas of that shape, and for its volume on the way to disk."""
    voxels = math.prod(shape) * _upres(job) ** 3 * job.settings.get("volume", True)
    return gas_memory(job, scalars, shape) + _CELL_BYTES * math.prod(shape) + _VOXEL_BYTES * voxels


def _upres(job: Job) -> int:
    return job.settings.get("upres", 1) if job.settings.get("particle_count", 1) else 1


def gas_memory(job: Job, scalars: int = 0, shape: tuple[int, ...] | None = None) -> int:
    """Return the bytes for a gas with so many `scalars` besides heat, by default in all its domain.

    That counts a checkpoint's copy and, among colliders, the multigrid and its set-up.
    """
    x, y, z = shape or Domain.of(job).shape
    fields = 3 * (4 + scalars) + 8 + 12 * (KINDS in job.static)
    return 4 * fields * (x + 3) * (y + 3) * (z + 16)
