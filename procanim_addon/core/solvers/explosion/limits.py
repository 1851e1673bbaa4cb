"""What an explosion's bake will take, and the settings that it refuses. No Numba here."""

from __future__ import annotations

import math

import numpy as np

from ...base.errors import InputError
from ...base.job import Chunk, Job
from ...physics.gas.domain import Domain
from ...physics.gas.limits import gas_memory, wind_bytes
from . import charges_layout as charge
from . import columns, layout
from .recipe import Recipe, has_particles, portions

#: Bytes a particle: its rows, a checkpoint's copy, and frames on their way to the disk.
MEMORY_EACH = 4 * (2 * layout.ROWS + layout.TRADE_ROWS + 4) + 2 * columns.ROW.itemsize
#: Bytes a voxel with smoke in it: two frames' grids and OpenVDB's tree; and on the disk.
_VOXEL_MEMORY, _VOXEL_DISK = 40, 3
#: Smoke fills about this many times the gas that its fuel made.
_SWELLING = 12
#: The share of the most particles that a usual frame holds.
_ALIVE = 0.6
#: Rounds of diffusion a second, for each cell of resolution. Each is a pass over the grid.
_MOST_DIFFUSION = 100


def _fireballs(job: Job, seconds: float) -> tuple[float, float]:
    """In charges of strength 1: what `particle_count` stands for, and the most that is about."""
    if charge.KINDS not in job.static:
        return 1.0, 1.0
    kinds, values = job.static[charge.KINDS], job.static[charge.FIRST_VALUES]
    duration = np.where(values[:, charge.DURATION] > 0, values[:, charge.DURATION], math.inf)
    sprayed = np.clip(np.minimum(duration, seconds - values[:, charge.TIME]), 0, None)
    lasting = np.minimum(sprayed, job.settings["smoke_life"] + Recipe(job.settings).burn_time)
    about = values[:, charge.STRENGTH] * np.where(kinds[:, 0] == charge.JET, lasting, 1)
    return max(float(portions(kinds, values).sum()), 1e-30), float(about.sum())


def most_particles(job: Job) -> int:
    """If none left the domain. Soot comes as its fuel dies, whose place is kept a while."""
    counted, about = _fireballs(job, (job.frame_end - job.first_frame) / job.fps)
    each = max(job.settings["soot_count"], 1) + 0.5
    return int(job.settings["particle_count"] * about / counted * each)


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Bytes of memory and of disk that a bake takes."""
    domain, settings, particles = Domain.of(job), job.settings, most_particles(job)
    upres = settings["upres"] if has_particles(job) else 1
    smoke = _fireballs(job, (job.frame_end - job.first_frame) / job.fps)[1]
    smoke *= _SWELLING * Recipe(settings).volume / domain.cell**3
    voxels = min(smoke, domain.cells / 2) * upres**3 * settings["volume"]
    memory = gas_memory(job, scalars=0 if has_particles(job) else 2) + 16 * domain.cells
    memory += particles * MEMORY_EACH + voxels * _VOXEL_MEMORY
    # OpenVDB takes a copy of the whole box round the smoke, which far-flung charges fill out.
    memory += 4 * domain.cells * upres**3 * settings["volume"]
    frame = wind_bytes(domain) + voxels * _VOXEL_DISK
    return int(memory), int((frame + particles * columns.ROW.itemsize * _ALIVE) * frames)


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    settings, domain = inputs.job.settings, Domain.of(inputs.job)
    recipe = Recipe(settings)
    for name in ("ignition_temperature", "max_temperature"):
        if settings[name] <= settings["ambient_temperature"] + 1:
            raise InputError(f"{name} is not above ambient_temperature. Raise it, or lower that.")
    if not has_particles(inputs.job) and not settings["volume"]:
        raise InputError(
            "with particle_count at 0 and volume off there is nothing to show. Set one of them."
        )
    excess = 8 * recipe.diffusion / domain.cell**2 / (_MOST_DIFFUSION * settings["resolution"])
    if excess > 1:
        most = 0.95 * settings["diffusion"] / excess
        raise InputError(
            f"diffusion is too fast for cells this small. Lower it to {most:.2g}, "
            "or lower resolution."
        )
