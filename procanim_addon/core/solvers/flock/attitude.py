"""Which way a boid's body points and how it banks.

The rotation is a quaternion that only ever turns by a small, limited step. It is never rebuilt
from the velocity and the world's up, which is what flips when a boid flies straight up and
jitters when it stands still.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np

from ...compute.jit import helper
from ...compute.lanes import dot, load, load_vec, maximum, minimum, sqrt, store, vec, where
from ...compute.vectors import TINY, Lanes, Record, Vec, clamp, length, unit
from . import layout as at

Quaternion: TypeAlias = tuple[Lanes, Vec]

_GRAVITY = 9.81
_AIM_TIME, _LEAN_TIME, _ROLL_TIME = 0.03, 0.15, 0.12  # s
_FASTEST_AIM, _FASTEST_ROLL = 3 * math.pi, 1.5 * math.pi  # rad/s
_STEEPEST_LEAN = math.tan(math.radians(70))
#: The tightest curve that a body follows, in ranges; so a boid that barely moves barely turns.
_TIGHTEST_CURVE = 0.1


@helper
def load_rotation(state: np.ndarray, i: int) -> Quaternion:
    return load(state, at.ROTATION, i), load_vec(state, at.ROTATION + 1, i)


@helper
def body_axes(rotation: Quaternion) -> tuple[Vec, Vec, Vec]:
    """Forward, left and up."""
    w, v = rotation
    x, y, z = v.x, v.y, v.z
    return (
        2.0 * vec(0.5 - y * y - z * z, x * y + w * z, x * z - w * y),
        2.0 * vec(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x),
        2.0 * vec(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y),
    )


@helper
def rotated(rotation: Quaternion, by: Vec) -> Quaternion:
    """Turn about an axis in the body's frame; the length of `by` is tan(angle / 2)."""
    w, v = rotation
    cross = vec(v.y * by.z - v.z * by.y, v.z * by.x - v.x * by.z, v.x * by.y - v.y * by.x)
    w, v = w - dot(v, by), v + by * w + cross
    scale = 1.0 / sqrt(w * w + dot(v, v))
    return w * scale, v * scale


@helper
def _part_of_turn(sine: Lanes, cosine: Lanes, share: Lanes, largest: Lanes) -> Lanes:
    """tan(step / 2), for a step that covers `share` of an angle but at most `largest` radians."""
    tangent = where(cosine > -0.999, sine / (1.0 + cosine), 50.0)
    return minimum(tangent * share, 0.5 * largest)


@helper
def turn_body(state: np.ndarray, i: int, velocity: Vec, acceleration: Vec, step: Record) -> None:
    """Aim the boids of one leaf along their velocity, then roll them into their turn."""
    h = step.h
    rotation = load_rotation(state, i)
    forward, left, up = body_axes(rotation)
    heading = unit(velocity)
    axis = vec(0.0, -dot(heading, up), dot(heading, left))
    sine = length(axis)
    axis = where(sine > 1e-6, axis / sine, vec(0.0, 0.0, 1.0))
    rate = minimum(length(velocity) / (_TIGHTEST_CURVE * step.range), _FASTEST_AIM)
    aim = _part_of_turn(sine, dot(heading, forward), 1 - math.exp(-h / _AIM_TIME), rate * h)
    rotation = rotated(rotation, axis * aim)

    # Banked as in a coordinated turn. Smoothing twice hides the kicks from changing neighbours.
    forward, left, up = body_axes(rotation)
    level_left = vec(-forward.y, forward.x, 0.0)
    wanted = dot(acceleration, level_left) * (step.banking / _GRAVITY) * (rate / _FASTEST_AIM)
    lean = load(state, at.LEAN, i)
    lean += (clamp(wanted, -_STEEPEST_LEAN, _STEEPEST_LEAN) - lean) * -math.expm1(-h / _LEAN_TIME)
    store(state, at.LEAN, i, lean)

    sky = vec(0.0, 0.0, 1.0) + level_left * lean
    sine, cosine = -dot(sky, left), dot(sky, up)
    scale = 1.0 / maximum(sqrt(sine * sine + cosine * cosine), TINY)
    # Straight up or down no roll is more upright than another, so the urge fades to nothing.
    level = dot(level_left, level_left)
    share = level * -math.expm1(-h / _ROLL_TIME)
    roll = _part_of_turn(abs(sine) * scale, cosine * scale, share, level * (_FASTEST_ROLL * h))
    w, v = rotated(rotation, vec(where(sine < 0.0, -roll, roll), 0.0, 0.0))
    store(state, at.ROTATION, i, w)
    store(state, at.ROTATION + 1, i, v)
