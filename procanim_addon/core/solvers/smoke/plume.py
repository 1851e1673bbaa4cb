"""The forces on smoke and steady fire, scaled to their sources.

The constants are in widths of the largest source, and in the times of `matter.time_of`.
"""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...physics.fire.flame_model import FlameModel
from ...physics.fire.matter import time_of
from ...physics.gas.domain import Domain
from ...physics.gas.fluid import GasParameters
from ...physics.turbulence import shift_of

#: Vorticity confinement at a swirl of 1, for each cell's side.
_CONFINEMENT = 2.0
#: Confinement and noise have their full strength in gas with this much heat, in K, or smoke.
_FULL_HEAT, _FULL_SMOKE = 60.0, 0.5
#: The noise: its acceleration, its width, its lifetime, how fast it rises, and the speed of the gas
#: from which it has its full strength.
_NOISE, _NOISE_SIZE, _NOISE_TIME, _NOISE_RISE, _NOISE_SPEED = 0.5, 0.28, 0.8, 0.7, 1.2
#: The acceleration of full smoke at a weight of 1, in g.
_WEIGHT = 0.15
#: Gas as hot as a flame cools by this share of its heat in a unit of time.
_COOLING = 1.0
_MIN_STEP_RATE = 5.0


def min_step_rate(model: FlameModel) -> float:
    """Return the fewest steps a second, since burning and rising take turns."""
    return _MIN_STEP_RATE / model.swirl_time


def gas_parameters(
    model: FlameModel, domain: Domain, settings: Values, seconds: float
) -> GasParameters:
    """Return what acts on the gas, so many `seconds` after the start."""
    size, gravity = model.swirl_size, domain.direction(settings["gravity"])
    time, wind = time_of(size), domain.direction(settings["wind"])
    speed, width = size / time, max(_NOISE_SIZE * size, 4 * domain.cell)
    # The pattern rises as the gas does, so that a parcel feels one swirl for long enough to turn.
    up = -domain.direction(model.settings["gravity"])
    drift = up / (np.linalg.norm(up) or 1) * (_NOISE_RISE * speed * seconds)
    return GasParameters(
        wind=wind,
        buoyancy=-settings["buoyancy"] * gravity,
        confinement=settings["swirl"] * _CONFINEMENT * domain.cell / time,
        confinement_heat=_FULL_HEAT,
        noise=settings["swirl"] * _NOISE * speed / time,
        noise_size=width,
        noise_time=seconds / (_NOISE_TIME * time),
        noise_offset=shift_of(settings["seed"]) - drift / width,
        full_smoke=_FULL_SMOKE / size,
        weight=settings["weight"] * _WEIGHT * gravity,
        noise_speed=_NOISE_SPEED * speed,
        ambient=model.ambient,
        max_temperature=model.ambient + model.gas_heat,
        cooling=settings["cooling"] * _COOLING * model.gas_heat / model.time,
    )
