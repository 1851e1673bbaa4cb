"""Turns a boid's body to point along its flight, and banks it.

The orientation is a quaternion that only ever turns by a small, limited step. It is never rebuilt
from the velocity and the world's up, which is what flips when a boid flies straight up and
jitters when it stands still.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import helper
from ...compute.lanes import dot, load, load_vec, maximum, minimum, sqrt, store, vec, where
from ...compute.vectors import TINY, Lanes, Record, Vec, clamp, length, unit
from ...physics.flocking.boid_state import BANK, ORIENTATION

_GRAVITY = 9.81
_AIM_TIME, _BANK_TIME, _ROLL_TIME = 0.03, 0.15, 0.12  # s
_MAX_AIM_RATE, _MAX_ROLL_RATE = 3 * math.pi, 1.5 * math.pi  # rad/s
_MAX_BANK = math.tan(math.radians(70))
#: The minimum turning radius of a body, in ranges; so a boid that barely moves barely turns.
_MIN_RADIUS = 0.1


class Quaternion(NamedTuple):
    w: Lanes
    xyz: Vec


@helper
def load_orientation(state: np.ndarray, i: int) -> Quaternion:
    return Quaternion(load(state, ORIENTATION, i), load_vec(state, ORIENTATION + 1, i))


@helper
def body_axes(orientation: Quaternion) -> tuple[Vec, Vec, Vec]:
    """Return the body's forward, left and up directions."""
    w, v = orientation
    x, y, z = v.x, v.y, v.z
    return (
        2.0 * vec(0.5 - y * y - z * z, x * y + w * z, x * z - w * y),
        2.0 * vec(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x),
        2.0 * vec(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y),
    )


@helper
def rotated(orientation: Quaternion, by: Vec) -> Quaternion:
    """Turn about an axis in the body's frame; the length of `by` is tan(angle / 2)."""
    w, v = orientation
    cross = vec(v.y * by.z - v.z * by.y, v.z * by.x - v.x * by.z, v.x * by.y - v.y * by.x)
    w, v = w - dot(v, by), v + by * w + cross
    scale = 1.0 / sqrt(w * w + dot(v, v))
    return Quaternion(w * scale, v * scale)


@helper
def _part_of_turn(sine: Lanes, cosine: Lanes, fraction: Lanes, max_angle: Lanes) -> Lanes:
    """Return tan(step / 2) for a `fraction` of an angle, but at most `max_angle` radians."""
    tangent = where(cosine > -0.999, sine / (1.0 + cosine), 50.0)
    return minimum(tangent * fraction, 0.5 * max_angle)


@helper
def turn_body(state: np.ndarray, i: int, velocity: Vec, acceleration: Vec, step: Record) -> None:
    """Aim the boids of one leaf along their velocity, then roll them into their turn."""
    h = step.h
    orientation = load_orientation(state, i)
    forward, left, up = body_axes(orientation)
    heading = unit(velocity)
    axis = vec(0.0, -dot(heading, up), dot(heading, left))
    sine = length(axis)
    axis = where(sine > 1e-6, axis / sine, vec(0.0, 0.0, 1.0))
    rate = minimum(length(velocity) / (_MIN_RADIUS * step.range), _MAX_AIM_RATE)
    aim = _part_of_turn(sine, dot(heading, forward), 1 - math.exp(-h / _AIM_TIME), rate * h)
    orientation = rotated(orientation, axis * aim)

    # Banked as in a coordinated turn. Smoothing twice hides the kicks from changing neighbours.
    forward, left, up = body_axes(orientation)
    level_left = vec(-forward.y, forward.x, 0.0)
    wanted = dot(acceleration, level_left) * (step.banking / _GRAVITY) * (rate / _MAX_AIM_RATE)
    bank = load(state, BANK, i)
    bank += (clamp(wanted, -_MAX_BANK, _MAX_BANK) - bank) * -math.expm1(-h / _BANK_TIME)
    store(state, BANK, i, bank)

    wanted_up = vec(0.0, 0.0, 1.0) + level_left * bank
    sine, cosine = -dot(wanted_up, left), dot(wanted_up, up)
    scale = 1.0 / maximum(sqrt(sine * sine + cosine * cosine), TINY)
    # Straight up or down no roll is more upright than another, so the urge fades to nothing.
    level = dot(level_left, level_left)
    fraction = level * -math.expm1(-h / _ROLL_TIME)
    roll = _part_of_turn(abs(sine) * scale, cosine * scale, fraction, level * (_MAX_ROLL_RATE * h))
    w, v = rotated(orientation, vec(where(sine < 0.0, -roll, roll), 0.0, 0.0))
    store(state, ORIENTATION, i, w)
    store(state, ORIENTATION + 1, i, v)
