"""The forces on a small body, for every simulation that has particles or point masses."""

from __future__ import annotations

import math

import numpy as np

from ..base.settings import Values
from ..compute.jit import bare_helper, routine
from ..compute.vectors import TINY, Lanes, Record, Vec, clamp, triple
from .fields import field_force
from .turbulence import shift_of, turbulence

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
    ],
    align=True,
)


def record(settings: Values, origin: np.ndarray) -> Record:
    """The settings of the same names, for positions relative to `origin`."""
    forces = np.zeros(1, FORCES)[0]
    for name in (*_NUMBERS, *_VECTORS):
        forces[name] = settings[name]
    forces["fluid_level"] = settings["fluid_level"] - origin[2]
    forces["turbulence_shift"] = shift_of(settings["seed"])
    return forces


@bare_helper
def acceleration(
    forces: Record,
    fields: np.ndarray,
    position: Vec,
    velocity: Vec,
    seconds: Lanes,
    per_mass: Lanes,
    radius: Lanes,
) -> Vec:
    """All but the magnetic force, which `spin` gives."""
    pull = triple(forces.gravity) + (triple(forces.wind) - velocity) * (per_mass * forces.drag)
    if forces.turbulence > 0:
        pull += _swirl(forces, position, seconds)
    if len(fields):
        pull += _fields(fields, position, velocity, seconds) * (per_mass * forces.field_weight)
    if forces.charge != 0:
        pull += triple(forces.electric_field) * (per_mass * forces.charge)
    if forces.fluid_density > 0:
        pull += _buoyancy(forces, position.z, velocity, radius) * per_mass
    return pull


# These are kept out of line, so that a flight without them stays in the registers.


@routine
def _swirl(forces: Record, position: Vec, seconds: Lanes) -> Vec:
    place = position * (1 / forces.turbulence_size) + triple(forces.turbulence_shift)
    return turbulence(place, seconds * (1 / forces.turbulence_time)) * forces.turbulence


@routine
def _fields(fields: np.ndarray, position: Vec, velocity: Vec, seconds: Lanes) -> Vec:
    return field_force(fields, position, velocity, seconds)


@routine
def _buoyancy(forces: Record, height: Lanes, velocity: Vec, radius: Lanes) -> Vec:
    depth = clamp((forces.fluid_level - height) / (2.0 * radius + TINY) + 0.5, 0.0, 1.0)
    under = depth * depth * (3.0 - 2.0 * depth)  # The share of a ball in a cap that deep.
    displaced = radius * radius * radius * (4 / 3 * math.pi * forces.fluid_density)
    return (triple(forces.gravity) * displaced + velocity * forces.fluid_drag) * -under


@bare_helper
def spin(forces: Record, per_mass: Lanes) -> Vec:
    """The magnetic acceleration is the velocity crossed with this."""
    return triple(forces.magnetic_field) * (per_mass * forces.charge)
