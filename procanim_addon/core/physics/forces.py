"""The forces on a small body, for every simulation that has particles or point masses."""

from __future__ import annotations

import math

import numpy as np

from ..base.settings import Values
from ..compute.jit import bare_helper, routine
from ..compute.vectors import TINY, Lanes, Record, Vec, clamp, triple
from .fields import field_force
from .turbulence import FREQUENCIES, frequencies, shift_of, turbulence_at

_NUMBERS = (
    *("drag", "turbulence", "turbulence_size", "turbulence_time", "field_weight"),
    *("charge", "fluid_density", "fluid_level", "fluid_drag"),
)
_VECTORS = ("gravity", "wind", "electric_field", "magnetic_field")

FORCES = np.dtype(
    [
        *((name, "f4") for name in _NUMBERS),
        *((name, "f4", 3) for name in _VECTORS),
        ("turbulence_shift", "f4", 3),
        ("turbulence_rates", *FREQUENCIES),
    ],
    align=True,
)


def record(settings: Values, origin: np.ndarray, period: float = 0) -> Record:
    """Return the force settings as a `FORCES` record, for positions relative to `origin`.

    The turbulence repeats after `period` seconds, unless that is 0.
    """
    forces = np.zeros(1, FORCES)[0]
    for name in (*_NUMBERS, *_VECTORS):
        forces[name] = settings[name]
    forces["fluid_level"] = settings["fluid_level"] - origin[2]
    forces["turbulence_shift"] = shift_of(settings["seed"])
    forces["turbulence_rates"] = frequencies(period / settings["turbulence_time"])
    return forces


@bare_helper
def acceleration(
    forces: Record,
    fields: np.ndarray,
    position: Vec,
    velocity: Vec,
    seconds: Lanes,
    inverse_mass: Lanes,
    radius: Lanes,
) -> Vec:
    """Return the acceleration, in m/s², from all forces but the magnetic (`gyrofrequency`)."""
    total = triple(forces.gravity) + (triple(forces.wind) - velocity) * (inverse_mass * forces.drag)
    if forces.turbulence > 0:
        total += _turbulence(forces, position, seconds)
    if len(fields):
        total += _fields(fields, position, velocity, seconds) * (inverse_mass * forces.field_weight)
    if forces.charge != 0:
        total += triple(forces.electric_field) * (inverse_mass * forces.charge)
    if forces.fluid_density > 0:
        total += _buoyancy(forces, position.z, velocity, radius) * inverse_mass
    return total


# These are kept out of line, so that a step without them stays in the registers.


@routine
def _turbulence(forces: Record, position: Vec, seconds: Lanes) -> Vec:
    local = position * (1 / forces.turbulence_size) + triple(forces.turbulence_shift)
    time = seconds * (1 / forces.turbulence_time)
    return turbulence_at(local, time, forces.turbulence_rates) * forces.turbulence


@routine
def _fields(fields: np.ndarray, position: Vec, velocity: Vec, seconds: Lanes) -> Vec:
    return field_force(fields, position, velocity, seconds)


@routine
def _buoyancy(forces: Record, height: Lanes, velocity: Vec, radius: Lanes) -> Vec:
    """Return the buoyancy and the fluid's drag on a sphere, in newtons."""
    depth = clamp((forces.fluid_level - height) / (2.0 * radius + TINY) + 0.5, 0.0, 1.0)
    submerged = depth * depth * (3.0 - 2.0 * depth)  # The volume fraction of a cap that deep.
    displaced = radius * radius * radius * (4 / 3 * math.pi * forces.fluid_density)
    return (triple(forces.gravity) * displaced + velocity * forces.fluid_drag) * -submerged


@bare_helper
def gyrofrequency(forces: Record, inverse_mass: Lanes) -> Vec:
    """Return qB/m, in rad/s. The magnetic acceleration is the velocity crossed with this."""
    return triple(forces.magnetic_field) * (inverse_mass * forces.charge)
