"""Boids look ahead and steer round colliders; what steering fails to avoid, they glide along."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.settings import Values
from ...compute.blocks import Blocks
from ...compute.jit import kernel
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, store, vec, where
from ...compute.vectors import Record, length, unit
from ...physics.colliders import layout as ball
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from . import layout as at
from .attitude import body_axes, load_rotation

_HOME = np.zeros(3)  # Where the flock spawns.
#: Of the top speed. Any slower along a wall, and a boid would hang there for good.
_BRISK = 0.3


class Obstacles:
    def __init__(self, colliders: Colliders) -> None:
        self.colliders, self._blocks = colliders, Blocks(ball.BALL_ROWS)

    def _sweep(
        self, block: np.ndarray, start: Any, end: np.ndarray, radius: float, h: float
    ) -> None:
        balls = block[:, : end.shape[1]]
        balls[ball.FROM : ball.FROM + 3], balls[ball.TO : ball.TO + 3] = start, end
        balls[ball.FROM_TIME], balls[ball.TO_TIME], balls[ball.SIZE] = 0, 1, radius
        collide(self.colliders.world, block, end.shape[1], ball.LOOK, h, np.inf, _HOME)

    def gather(self, boids: np.ndarray) -> None:
        """Bring boids that spawned behind a collider, such as the ground, to the centre's side."""

        def work(first: int, last: int, block: np.ndarray) -> None:
            position = boids[at.POSITION : at.POSITION + 3, first:last]
            balls = block[:, : last - first]
            for mirror in (True, False):
                self._sweep(block, 0, position, 0, 1.0)
                hit = balls[ball.TOUCHED] > 0
                spot, normal = position[:, hit], balls[ball.HIT_NORMAL : ball.HIT_NORMAL + 3, hit]
                beyond = spot * (1 - balls[ball.HIT_TIME, hit])
                back = 2 * normal * np.sum(beyond * normal, axis=0) if mirror else beyond
                position[:, hit] = spot - back

        self._blocks.run(work, 0, boids.shape[1])

    def look(self, boids: np.ndarray, senses: np.ndarray, settings: Values, step: Record) -> None:
        """Fill the senses' rows for what lies ahead."""
        ahead, h = float(settings["look_ahead"]), float(step["h"])
        room = settings["body_radius"] + settings["clearance"]

        def work(first: int, last: int, block: np.ndarray) -> None:
            position, velocity = np.split(boids[at.POSITION : at.VELOCITY + 3, first:last], 2)
            self._sweep(block, position, position + velocity * ahead, room, h)
            _swerve(boids, first, last, block, ahead, h, _BRISK * settings["max_speed"], senses)

        self._blocks.run(work, 0, boids.shape[1], size=4096)

    def glide(
        self, boids: np.ndarray, before: np.ndarray | None, settings: Values, step: Record
    ) -> None:
        """Keep the move from the positions `before` out of the colliders. None is the spawn."""
        h = float(step["h"]) or 1.0

        def work(first: int, last: int, block: np.ndarray) -> None:
            balls, own = block[:, : last - first], boids[:, first:last]
            position, velocity = np.split(own[at.POSITION : at.VELOCITY + 3], 2)
            start = position if before is None else before[:, first:last]
            balls[ball.NEWBORN] = ball.FROM_HOME if before is None else ball.OLD
            balls[ball.FROM_TIME], balls[ball.TO_TIME] = 0, before is not None
            if step["bounds_mode"] == at.WRAP and before is not None:
                # One that wrapped did not fly across the box: it is born anew at the far side.
                half = (step["high"] - step["low"])[:, None] / 2
                wrapped = (np.abs(position - start - velocity * h) > half).any(axis=0)
                start = np.where(wrapped, position, start)
                balls[ball.NEWBORN, wrapped], balls[ball.FROM_TIME, wrapped] = ball.FROM_HERE, 1
            balls[ball.FROM : ball.TO_VELOCITY + 3] = np.vstack(
                [start, position, velocity, velocity]
            )
            balls[ball.SIZE], balls[ball.GIVE], balls[ball.STUCK] = settings["body_radius"], 0, 0
            collide(self.colliders.world, block, last - first, ball.GLIDE, h, np.inf, _HOME)
            position[:] = balls[ball.TO : ball.TO + 3]
            velocity[:] = balls[ball.TO_VELOCITY : ball.TO_VELOCITY + 3]

        self._blocks.run(work, 0, boids.shape[1], size=4096)


@kernel
def _swerve(
    state: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    ahead: float,
    h: float,
    slowest: float,
    senses: np.ndarray,
) -> None:
    """Turn along the surface ahead, without slowing, the harder the sooner it would be met."""
    for i in range(first, last, WIDTH):
        j = i - first
        sees, clear = load(block, ball.TOUCHED, j) > 0.0, load(block, ball.HIT_TIME, j)
        normal = load_vec(block, ball.HIT_NORMAL, j)
        velocity = load_vec(state, at.VELOCITY, i) - load_vec(block, ball.HIT_VELOCITY, j)
        # Head on, no side is nearer: each boid has one that it prefers.
        _, left, up = body_axes(load_rotation(state, i))
        quirk, speed = load(state, at.QUIRK, i), length(velocity)
        leaning = velocity + (left * (quirk - 0.5) + up * 0.05) * (0.1 * speed + 1e-4)
        # Those that are held up all keep to one hand, or they would pull each other back.
        leaning += vec(-normal.y, normal.x, 0.0) * maximum(2.0 * slowest - speed, 0.0) * 0.5
        along = unit(leaning - normal * dot(leaning, normal))
        urgency = 1.0 - clear
        wanted = unit(along + normal * (0.25 * urgency)) * maximum(speed, slowest * urgency)
        soon = maximum((clear + 0.25) * (0.4 * ahead), h)
        swerve = where(dot(wanted - velocity, normal) > 0.0, (wanted - velocity) / soon, 0.0)
        store(senses, at.SWERVE, i, where(sees, swerve, 0.0))
        store(senses, at.WALL, i, where(sees, normal * urgency, 0.0))
