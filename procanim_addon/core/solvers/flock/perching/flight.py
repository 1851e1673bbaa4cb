"""The paths of a bird to its spot and away from it. Arrays have a row for each bird."""

from __future__ import annotations

import math

import numpy as np

from ....base.settings import Values
from ....characters import quaternions
from ..attitude import attitude

SIGHT = 6.0  #: Metres for which a bird looks along the way to its spot.
_GRAVITY = 9.81
#: In m/s²: slowing for the spot, manoeuvring, and taking off.
_SLOWING, _AGILITY, _THRUST = 4.0, 16.0, 12.0
_FLARE_SPEED, _LEAP_SPEED = 2.0, 1.5  # m/s.
_TAIL = 0.35  # The share of its size by which a flare keeps higher, to clear its tail.
_GLIDE = 0.35  # The slope on which it comes down.
_FLARE_TIME, _PULL_UP_TIME = 0.7, 0.4  # s.
_FLARE_PITCH, _CLIMB, _MAX_PITCH, _MAX_BANK = np.radians([55, 50, 35, 50])


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1)


def along(velocity: np.ndarray, acceleration: np.ndarray) -> np.ndarray:
    """Return the attitude of a slow bird, which is banked but more level than its path."""
    heading = np.arctan2(velocity[:, 1], velocity[:, 0])
    pitch = np.arctan2(velocity[:, 2], _length(velocity[:, :2]))
    rightward = acceleration[:, 0] * np.sin(heading) - acceleration[:, 1] * np.cos(heading)
    roll = np.clip(np.arctan(rightward / _GRAVITY), -_MAX_BANK, _MAX_BANK)
    return attitude(heading, np.clip(pitch, -_MAX_PITCH / 2, _MAX_PITCH), roll)


def homing(
    offset: np.ndarray,
    velocity: np.ndarray,
    wall: np.ndarray,
    size: float,
    settings: Values,
    h: float,
) -> np.ndarray:
    """Return the next velocity toward a spot at `offset`, so as to come at it from above.

    `wall` is the normal of a collider that is in the way, or zero.
    """
    aim, run = offset.copy(), _length(offset[:, :2])
    aim[:, 2] += size + _GLIDE * np.minimum(run, SIGHT)
    aim[:, 2] += 2 * np.maximum(aim[:, 2], 0)  # It climbs before it is under the roof.
    aim = quaternions.unit(aim)
    # Over a wall, and off a roof or a ceiling by way of its edge.
    into = np.minimum(np.sum(aim * wall, axis=1, keepdims=True), 0)
    aim -= 1.1 * into * wall
    aim[:, 2] += _length(wall[:, :2])
    top = settings["max_speed"]
    speed = np.sqrt(_FLARE_SPEED**2 + 2 * _SLOWING * np.maximum(_length(offset) - 3 * size, 0))
    speed = np.minimum(speed, np.clip(_length(velocity), 0.6 * top, top))
    change = quaternions.unit(aim) * speed[:, None] - velocity
    most = _AGILITY * h / np.maximum(_length(change), 1e-9)
    return velocity + change * np.minimum(most, -math.expm1(-h / 0.15))[:, None]


def flare_time(offset: np.ndarray, velocity: np.ndarray, size: float) -> np.ndarray:
    """Return the seconds of a flare that starts now, or NaN if it is too soon for one."""
    distance, speed = _length(offset), _length(velocity)
    closing = np.sum(offset * velocity, axis=1) > 0.6 * distance * speed
    is_near = (closing & (distance < size + 0.5 * _FLARE_TIME * speed)) | (distance < 1.5 * size)
    is_above = -offset[:, 2] > 0.15 * _length(offset[:, :2])
    seconds = np.clip(2 * distance / np.maximum(speed, 1e-6), 0.3, 1.5 * _FLARE_TIME)
    return np.where(is_near & is_above, seconds, np.nan)


def flare(
    start: np.ndarray,
    velocity: np.ndarray,
    spot: np.ndarray,
    seconds: np.ndarray,
    progress: np.ndarray,
    size: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return position, velocity and pitch on the cubic that comes to rest on the spot."""
    t, way, tangent = progress[:, None], spot - start, velocity * seconds[:, None]
    tangent[:, 2] = np.maximum(tangent[:, 2], 2.5 * way[:, 2])  # Or it would dip under the spot.
    position = start + way * (t * t * (3 - 2 * t)) + tangent * (t * (1 - t) ** 2)
    rate = way * (6 * t * (1 - t)) + tangent * ((1 - t) * (1 - 3 * t))
    angle, lift = np.pi * progress**1.3, _TAIL * size
    position[:, 2] += lift * np.sin(angle)
    rate[:, 2] += lift * np.cos(angle) * 1.3 * np.pi * progress**0.3
    return position, rate / seconds[:, None], _FLARE_PITCH * np.sin(angle)


def _climb_speed(settings: Values) -> float:
    return max(settings["min_speed"], min(0.5 * settings["max_speed"], 5.0))


def climb_time(settings: Values) -> float:
    """Return the seconds after which a bird that took off flies with the flock."""
    return max((_climb_speed(settings) - _LEAP_SPEED) / _THRUST, 0.4)


def climbing(heading: np.ndarray, seconds: np.ndarray, settings: Values) -> np.ndarray:
    """Return the velocity so long after a leap."""
    speed = np.minimum(_LEAP_SPEED + _THRUST * seconds, _climb_speed(settings))
    level, up = math.cos(_CLIMB) * speed, math.sin(_CLIMB) * speed
    return np.column_stack([level * np.cos(heading), level * np.sin(heading), up])


def lowest_climb(height: np.ndarray) -> np.ndarray:
    """Return the least upward speed, mostly negative, with which a bird levels off in time."""
    return -height / _PULL_UP_TIME
