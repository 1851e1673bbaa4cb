"""The flock's starting state."""

from __future__ import annotations

import math

import numpy as np

from ...base.settings import Values
from ...compute.jit import aligned, parallel
from ...compute.padding import padded
from ...compute.vectors import Record
from ...physics.flocking.boid_state import (
    ID,
    ORIENTATION,
    POSITION,
    RANDOM,
    SINCE_STARTLE,
    STARTLE_REST,
    STATE_ROWS,
    VELOCITY,
)
from .records import BOUNCE

#: Boids are placed so many at a time, which keeps NumPy's arrays in a core's cache.
_BLOCK = 16384


def spawn(settings: Values, step: Record, leader_velocity: np.ndarray) -> np.ndarray:
    """Return a state table of boids spread in a sphere about the origin, moving with the leader."""
    count, is_confined = settings["count"], step["bounds_mode"] >= BOUNCE
    random = np.random.default_rng(settings["seed"])
    draws = random.random((9 if is_confined else 6, count), np.float32)
    state = aligned(STATE_ROWS, padded(count))

    def place(start: int, stop: int) -> None:
        for first in range(start * _BLOCK, stop * _BLOCK, _BLOCK):
            block = slice(first, min(first + _BLOCK, count))
            boids, own = state[:, block], draws[:, block]
            boids[POSITION : POSITION + 3] = _positions(settings, step, own[:-3])
            _launch(boids, step, leader_velocity, settings["spawn_speed"], own[-3:-1])
            boids[SINCE_STARTLE], boids[RANDOM] = STARTLE_REST, own[-1]
            boids[ID].view(np.int32)[:] = np.arange(block.start, block.stop)

    parallel(place, math.ceil(count / _BLOCK), grain=1)
    state[:, count:] = state[:, count - 1 : count]
    return state


def _positions(settings: Values, step: Record, draws: np.ndarray) -> np.ndarray:
    """Return places in the sphere from three rows of draws, or within the bounds from six."""
    position = _directions(draws[1:3]) * (settings["spawn_radius"] * np.cbrt(draws[0]))
    position[2] *= settings["spawn_flatness"]
    if len(draws) == 3:
        return position
    low, high = step["low"][:, None], step["high"][:, None]
    return np.where((position < low) | (position > high), low + (high - low) * draws[3:], position)


def _launch(
    boids: np.ndarray, step: Record, shared: np.ndarray, own_speed: float, draws: np.ndarray
) -> None:
    """Give boids a `shared` velocity and one in a direction of their own, and turn them to it."""
    scatter = _directions(draws)
    velocity = shared[:, None] + own_speed * scatter
    speed = np.linalg.norm(velocity, axis=0)
    heading = np.where(speed > 1e-9, velocity / np.maximum(speed, 1e-9), scatter)
    speed = np.minimum(np.maximum(speed, step["min_speed"]), step["max_speed"])
    boids[VELOCITY : VELOCITY + 3] = heading * speed
    boids[ORIENTATION : ORIENTATION + 4] = _upright(heading)


def _directions(draws: np.ndarray) -> np.ndarray:
    z, angle = 2 * draws[0] - 1, np.float32(2 * np.pi) * draws[1]
    ring = np.sqrt(1 - z * z)
    return np.stack([ring * np.cos(angle), ring * np.sin(angle), z])


def _upright(heading: np.ndarray) -> np.ndarray:
    """Return quaternions (4, n) that point +X along `heading` with no roll."""
    yaw = 0.5 * np.arctan2(heading[1], heading[0])
    pitch = -0.5 * np.arcsin(np.clip(heading[2], -1, 1))
    cos_yaw, sin_yaw, cos_pitch, sin_pitch = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    return np.stack(
        [cos_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * sin_pitch, sin_yaw * cos_pitch]
    )
