"""Estimates an explosion's memory and disk, and checks its settings. No Numba here."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from ...base.job import Chunk, Job
from ...physics.fire import checks as fire_checks
from ...physics.fire.looping import timing
from ...physics.fire.model import FireModel
from ...physics.fire.sources import sizes
from ...physics.gas.domain import Domain
from ...physics.gas.limits import expected_shape, wind_bytes, window_memory
from . import columns, coupling_rows, laps, particle_rows
from .charge_inputs import fuel_amounts
from .charges_layout import DURATION, FIRST_VALUES, JET, KINDS, SHAPE, STRENGTH, TIME

#: Bytes a particle: its rows, a checkpoint's copy, and frames on their way to the disk.
BYTES_PER_PARTICLE = (
    4 * (2 * particle_rows.ROWS + coupling_rows.ROWS + 4) + 2 * columns.ROW.itemsize
)
#: Bytes a voxel with smoke in it: two frames' grids and a file's bytes; and on the disk.
_VOXEL_MEMORY, _VOXEL_DISK = 40, 3
#: Bytes a voxel of the coarser grids that `breakup` reads.
_BREAKUP_MEMORY = 30
#: Smoke fills about this many times the gas that its fuel made.
_ENTRAINMENT = 12
#: The share of the most particles that a usual frame holds.
_ALIVE = 0.6
#: The box round a fireball and its smoke, in widths of the fireball.
_PLUME = np.array([2.5, 2.5, 3.5])
#: In squares of the fireball's width: the area that a ring of dust and a trail of debris black out.
_DUST, _DEBRIS = 13.0, 0.19
#: In those squares: a puff of dust times the particles of its charge's soot; and the largest puff
#: of a trail, which is so thin that it needs small ones.
CLOUD_PUFF, TRAIL_PUFF = 55.0, 1e-4
#: Neither has more particles than this many times its charge's soot. Its puffs grow instead.
MAX_THROWN = 1.5
#: The most particles that are written beside a volume, unless all are asked for.
_EMBERS = 20_000


class _Fuel(NamedTuple):
    """A job's amounts of fuel, in charges of strength 1."""

    counted: float  # What `particle_count` stands for.
    peak: float  # The most that is in the air at once, as fuel or as smoke.


def has_particles(job: Job) -> bool:
    return job.settings["particle_count"] > 0


def _fuel(job: Job) -> _Fuel:
    """Estimate the job's fuel from its charges on the first frame."""
    if KINDS not in job.static:
        return _Fuel(1.0, 1.0)
    seconds = (job.frame_end - job.first_frame) / job.fps
    kinds, values = job.static[KINDS], job.static[FIRST_VALUES]
    duration = np.where(values[:, DURATION] > 0, values[:, DURATION], math.inf)
    sprayed = np.clip(np.minimum(duration, seconds - values[:, TIME]), 0, None)
    lasting = np.minimum(sprayed, job.settings["smoke_life"] + FireModel(job.settings).burn_time)
    peaks = values[:, STRENGTH] * np.where(kinds[:, SHAPE] == JET, lasting, 1)
    if lap := timing.lap_seconds(job):  # The smoke of earlier laps is still in the air.
        alive = min(seconds, job.settings["smoke_life"])
        each_lap = np.where(kinds[:, SHAPE] == JET, np.minimum(duration, lap), 1)
        peaks = values[:, STRENGTH] * each_lap * math.ceil(alive / lap)
    return _Fuel(max(float(fuel_amounts(kinds, values).sum()), 1e-30), float(peaks.sum()))


def max_particles(job: Job) -> int:
    """Return the most particles that the buffer holds, if none leaves the domain.

    Soot is born as its fuel dies, and the dead keep their columns until the next sort.
    """
    fuel = _fuel(job)
    each = max(job.settings["soot_count"], 1) + 0.5
    return int(job.settings["particle_count"] * fuel.peak / fuel.counted * each * _thrown(job))


def _thrown(job: Job) -> float:
    """Return the factor by which dust and debris may add to the smoke's particles."""
    settings = job.settings
    soot = max(settings["particle_count"], 1) * max(settings["soot_count"], 1) / _fuel(job).counted
    dust = _DUST * settings["dust"] / CLOUD_PUFF
    debris = _DEBRIS * settings["debris"] / min(CLOUD_PUFF, TRAIL_PUFF * soot)
    return 1 + min(dust, MAX_THROWN) + min(debris, MAX_THROWN)


def has_grid_dust(job: Job) -> bool:
    """Return whether the gas has a last row that tells dust from other smoke."""
    return bool(job.settings["dust"]) and not has_particles(job)


def scalars(job: Job) -> int:
    """Return the gas's rows besides heat: for sources, and for charges that have no particles."""
    contents = sizes.contents(job, charges=not has_particles(job))
    return contents.scalars + has_grid_dust(job) if contents.charges or sizes.count(job) else 0


def ember_stride(job: Job) -> int:
    """Return one in how many particles is written beside a volume."""
    return 1 if job.settings["all_points"] else max(math.ceil(max_particles(job) / _EMBERS), 1)


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Estimate the bytes of memory and of disk that a bake takes."""
    domain, settings, particles = Domain.of(job), job.settings, max_particles(job)
    upres, fuel = settings["upres"] if has_particles(job) else 1, _fuel(job).peak
    plume = np.maximum(_PLUME, 3.5) if settings["dust"] or settings["debris"] else _PLUME
    shape = expected_shape(job, plume * settings["size"] * fuel ** (1 / 3))
    smoke = fuel * _ENTRAINMENT * FireModel(settings).gas_volume / domain.cell**3
    voxels = min(smoke, domain.cells / 2) * upres**3 * settings["volume"]
    memory = window_memory(job, shape, scalars(job))
    memory += particles * BYTES_PER_PARTICLE + voxels * _VOXEL_MEMORY
    if settings["breakup"] and settings["volume"]:
        memory += particles * 8 * particle_rows.REST_ROWS + voxels * _BREAKUP_MEMORY
    points = particles / (ember_stride(job) if settings["volume"] else 1)
    frame = wind_bytes(domain) + voxels * _VOXEL_DISK + points * columns.ROW.itemsize * _ALIVE
    disk = frame * frames
    if job.period:  # The record has each particle in its turn, and on the last two frames.
        disk += timing.record_bytes(
            job, laps.closing_frames(job), math.prod(shape), 1 + scalars(job)
        )
        disk += 3 * _ALIVE * particles * 4 * (particle_rows.ROWS + particle_rows.REST_ROWS)
    return int(memory), int(disk)


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    fire_checks.check(inputs)
    if not has_particles(inputs.job) and not inputs.job.settings["volume"]:
        raise InputError(
            "with particle_count at 0 and volume off there is nothing to show. Set one of them."
        )
