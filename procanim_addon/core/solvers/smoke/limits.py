"""Estimates the memory and disk that smoke takes. No Numba here."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Job
from ...physics.fire.sources import sizes
from ...physics.gas.domain import Domain
from ...physics.gas.limits import expected_shape, wind_bytes, window_memory

#: Bytes a voxel: two frames' grids and OpenVDB's tree; and on the disk, where most are empty.
_VOXEL_MEMORY, _VOXEL_DISK = 20, 0.4
#: Bytes a marker, and the most seconds' worth of them that are kept.
_MARKER_MEMORY, _MARKER_SECONDS = 100, 20
#: The box round a young plume, in widths of its source.
_PLUME = np.array([3.0, 3.0, 8.0])


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Estimate the bytes of memory and of disk that a bake takes.

    How far the smoke spreads is known only in the bake, which checks its memory as it grows.
    """
    shape = expected_shape(job, _PLUME * sizes.largest(job))
    voxels = math.prod(shape) * job.settings["upres"] ** 3
    seconds = min(
        (job.frame_end - job.first_frame) / job.fps, job.settings["smoke_life"] or math.inf
    )
    memory = window_memory(job, shape, sizes.contents(job).scalars) + _VOXEL_MEMORY * voxels
    memory += int(_MARKER_MEMORY * job.settings["markers"] * min(seconds, _MARKER_SECONDS))
    return memory, (wind_bytes(Domain.of(job)) + int(_VOXEL_DISK * voxels)) * frames
