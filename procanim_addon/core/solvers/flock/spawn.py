"""The flock's starting state."""

from __future__ import annotations

import numpy as np

from ...base.settings import Values
from ...compute.jit import aligned
from ...compute.vectors import Record
from ...geometry.neighbours import padded
from . import layout as at


def spawn(settings: Values, step: Record, leader_velocity: np.ndarray) -> np.ndarray:
    """A state table of boids spread evenly in a ball about the origin, moving with the leader."""
    count = settings["count"]
    random = np.random.default_rng(settings["seed"])
    state = aligned(at.STATE_ROWS, padded(count))
    boids = state[:, :count]

    radii = settings["spawn_radius"] * np.cbrt(random.random(count, np.float32))
    position = _directions(random, count) * radii
    position[2] *= settings["spawn_flatness"]
    if step["bounds_mode"] >= at.BOUNCE:
        low, high = step["low"][:, None], step["high"][:, None]
        outside = (position < low) | (position > high)
        anywhere = low + (high - low) * random.random(position.shape, np.float32)
        position = np.where(outside, anywhere, position)
    boids[at.POSITION : at.POSITION + 3] = position

    scatter = _directions(random, count)
    velocity = leader_velocity[:, None] + settings["spawn_speed"] * scatter
    speed = np.linalg.norm(velocity, axis=0)
    heading = np.where(speed > 1e-9, velocity / np.maximum(speed, 1e-9), scatter)
    speed = np.minimum(np.maximum(speed, step["min_speed"]), step["max_speed"])
    boids[at.VELOCITY : at.VELOCITY + 3] = heading * speed
    boids[at.ROTATION : at.ROTATION + 4] = _upright(heading)

    boids[at.STARTLED] = at.STARTLE_REST
    boids[at.QUIRK] = random.random(count, np.float32)
    boids[at.ID].view(np.int32)[:] = np.arange(count)
    state[:, count:] = boids[:, -1:]
    return state


def _directions(random: np.random.Generator, count: int) -> np.ndarray:
    z = 2 * random.random(count, np.float32) - 1
    angle = np.float32(2 * np.pi) * random.random(count, np.float32)
    ring = np.sqrt(1 - z * z)
    return np.stack([ring * np.cos(angle), ring * np.sin(angle), z])


def _upright(heading: np.ndarray) -> np.ndarray:
    """Quaternions (4, n) that point +X along `heading` with no roll."""
    yaw = 0.5 * np.arctan2(heading[1], heading[0])
    pitch = -0.5 * np.arcsin(np.clip(heading[2], -1, 1))
    cos_yaw, sin_yaw, cos_pitch, sin_pitch = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    return np.stack(
        [cos_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * sin_pitch, sin_yaw * cos_pitch]
    )
