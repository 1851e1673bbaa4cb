"""Estimates the memory and disk of a bake of snow, and checks its settings. No Numba."""

from __future__ import annotations

import numpy as np

from ...base.errors import InputError
from ...base.job import SETTING, Chunk, Job
from ...base.settings import Values
from ...physics.gas.domain import Domain
from ...physics.gas.limits import wind_bytes
from . import columns

#: Bytes of memory: the state, a checkpoint's copy, and frames on their way to the disk.
FLAKE_MEMORY, _GAS_MEMORY, _SURFACE_MEMORY = 220, 150, 700
#: Bytes on the disk for a cell of the ground, in each frame.
_SURFACE_DISK = 64
#: In m/s: what the cache can hold of a flake's speed, with room for the rush round a corner.
_MAX_WIND = 100


def inflow(domain: Domain, settings: Values) -> np.ndarray:
    """Return the m³ of snowy air that enter each second, by axis and by low and high side."""
    velocity = domain.direction(settings["wind"]) - (0, 0, settings["fall_speed"])
    inward = np.maximum(np.outer(velocity, (1, -1)), 0) * domain.open
    inward[2, 0] = 0  # No snow comes up out of the ground.
    return inward * (domain.size.prod() / domain.size)[:, None]


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake takes."""
    domain, settings = Domain.of(job), job.settings
    lifted = 1 if np.any(settings["wind"]) else 0
    flakes = settings["flake_count"] * (
        settings["snowfall"] + lifted * max(settings["snowfall"], 1)
    )
    cells = 1.25 * domain.shape[0] * domain.shape[1] * settings["detail"] ** 2
    memory = FLAKE_MEMORY * flakes + _GAS_MEMORY * domain.cells + _SURFACE_MEMORY * cells
    each = columns.FLAKE.itemsize * flakes + _SURFACE_DISK * cells
    return int(memory), int(frames * (each + wind_bytes(domain)) + memory / 4)


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    domain, settings = Domain.of(inputs.job), inputs.job.settings
    inputs.refuse(
        np.linalg.norm(inputs.setting("wind"), axis=-1) > _MAX_WIND,
        f"its wind is over {_MAX_WIND} m/s{{when}}. Lower it; time_lapse builds drifts faster.",
    )
    keyed = SETTING + "wind" in inputs.arrays
    if not (keyed or settings["start_depth"] or inflow(domain, settings).any()):
        raise InputError(
            "no snow can enter its domain. Turn open_top on, and keep any updraught under "
            "fall_speed, or let the wind blow in through an open side."
        )
    if settings["start_depth"] >= domain.size[2]:
        raise InputError(
            f"start_depth fills its whole domain, which is {domain.size[2]:.3g} m high. "
            "Lower it, or make the domain taller."
        )
