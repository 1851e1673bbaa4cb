"""Estimates the memory and disk that smoke takes, and a loop's lead-in. No Numba here."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Job
from ...physics.fire.looping import timing
from ...physics.fire.sources import sizes
from ...physics.gas.domain import Domain
from ...physics.gas.limits import expected_shape, expected_shapes, wind_bytes, window_memory

#: Bytes a voxel: two frames' grids and a file's bytes; and on the disk, where most are empty.
_VOXEL_MEMORY, _VOXEL_DISK = 20, 0.4
#: Bytes a marker, and the most seconds' worth of them that are kept.
_MARKER_MEMORY, _MARKER_SECONDS = 100, 20
#: The box round a young plume, in widths of its source.
_PLUME = np.array([3.0, 3.0, 8.0])
#: In Lifetimes, the age at which smoke has thinned to a twentieth.
_FADED = 1.5


def closing_frames(job: Job) -> int:
    return timing.age_frames(job, _FADED * job.settings["smoke_life"])


def lead_in(job: Job) -> int:
    return timing.settling_frames(job) + closing_frames(job)


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Estimate the bytes of memory and of disk that a bake takes.

    How far the smoke spreads is known only in the bake, which checks its memory as it grows.
    """
    centres, widths = zip(*sizes.first_places(job) or [(np.zeros(3), 1.0)], strict=True)
    plumes = np.outer(widths, _PLUME)
    shapes = expected_shapes(job, np.array(centres), plumes)
    # The air between clouds that share a window is not written.
    filled = sum(math.prod(expected_shape(job, plume)) for plume in plumes)
    voxels = min(sum(map(math.prod, shapes)), filled) * job.settings["upres"] ** 3
    seconds = min(
        (job.frame_end - job.first_frame) / job.fps, job.settings["smoke_life"] or math.inf
    )
    scalars = sizes.contents(job, paced=not job.settings["size"]).scalars
    memory = sum(window_memory(job, shape, scalars) for shape in shapes) + _VOXEL_MEMORY * voxels
    memory += int(_MARKER_MEMORY * job.settings["markers"] * min(seconds, _MARKER_SECONDS))
    disk = (wind_bytes(Domain.of(job)) + int(_VOXEL_DISK * voxels)) * frames
    if job.period:
        cells = sum(map(math.prod, shapes))
        disk += timing.record_bytes(job, closing_frames(job), cells, 1 + scalars)
    return memory, disk
