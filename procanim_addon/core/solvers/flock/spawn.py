"""The flock's starting state."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute.jit import aligned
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


def spawn(settings: Values, step: Record, leader_velocity: np.ndarray) -> np.ndarray:
    """Return a state table of boids spread in a sphere about the origin, moving with the leader."""
    count = settings["count"]
    random = np.random.default_rng(settings["seed"])
    state = aligned(STATE_ROWS, padded(count))
    boids = state[:, :count]

    radii = settings["spawn_radius"] * np.cbrt(random.random(count, np.float32))
    position = _directions(random, count) * radii
    position[2] *= settings["spawn_flatness"]
    if step["bounds_mode"] >= BOUNCE:
        low, high = step["low"][:, None], step["high"][:, None]
        outside = (position < low) | (position > high)
        anywhere = low + (high - low) * random.random(position.shape, np.float32)
        position = np.where(outside, anywhere, position)
    boids[POSITION : POSITION + 3] = position

    scatter = _directions(random, count)
    velocity = leader_velocity[:, None] + settings["spawn_speed"] * scatter
    speed = np.linalg.norm(velocity, axis=0)
    heading = np.where(speed > 1e-9, velocity / np.maximum(speed, 1e-9), scatter)
    speed = np.minimum(np.maximum(speed, step["min_speed"]), step["max_speed"])
    boids[VELOCITY : VELOCITY + 3] = heading * speed
    boids[ORIENTATION : ORIENTATION + 4] = _upright(heading)

    boids[SINCE_STARTLE] = STARTLE_REST
    boids[RANDOM] = random.random(count, np.float32)
    boids[ID].view(np.int32)[:] = np.arange(count)
    state[:, count:] = boids[:, -1:]
    return state


def _directions(random: np.random.Generator, count: int) -> np.ndarray:
    z = 2 * random.random(count, np.float32) - 1
    angle = np.float32(2 * np.pi) * random.random(count, np.float32)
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
