"""Obstacle avoidance: boids look ahead and steer round colliders, or else slide along them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.settings import Values
from ...compute.blocks import Blocks
from ...compute.jit import kernel
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, store, vec, where
from ...compute.vectors import Record, length, unit
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.flocking.boid_state import POSITION, RANDOM, VELOCITY
from .orientation import body_axes, load_orientation
from .records import SWERVE, WALL, WRAP

_SPAWN_CENTRE = np.zeros(3)
#: A fraction of the top speed. Any slower along a wall, and a boid would hang there for good.
_MIN_WALL_SPEED = 0.3


class Obstacles:
    """The colliders of a flock. `boids` is always the table of `boid_state`."""

    def __init__(self, colliders: Colliders) -> None:
        self.colliders, self._blocks = colliders, Blocks(sphere_rows.ROWS)

    def _cast(
        self, block: np.ndarray, start: Any, end: np.ndarray, radius: float, h: float
    ) -> None:
        spheres = block[:, : end.shape[1]]
        spheres[sphere_rows.START : sphere_rows.START + 3] = start
        spheres[sphere_rows.END : sphere_rows.END + 3] = end
        spheres[sphere_rows.START_TIME] = 0
        spheres[sphere_rows.END_TIME] = 1
        spheres[sphere_rows.RADIUS] = radius
        collide(self.colliders.world, block, end.shape[1], modes.CAST, h, np.inf, _SPAWN_CENTRE)

    def _swept(
        self, starts: np.ndarray, ways: np.ndarray, radii: Any, mode: int, spawn: int, h: float
    ) -> np.ndarray:
        """Return the table of `sphere_rows` after `collide`, for spheres that are given by row."""
        found, radii = np.empty((sphere_rows.ROWS, len(starts))), np.resize(radii, len(starts))

        def work(first: int, last: int, block: np.ndarray) -> None:
            spheres, start, way = block[:, : last - first], starts[first:last].T, ways[first:last].T
            block[:, : last - first + WIDTH] = 0  # With the lanes after the last sphere.
            spheres[: sphere_rows.END_VELOCITY + 3] = np.vstack(
                [start, start + way, *[way / h] * 2]
            )
            spheres[sphere_rows.END_TIME] = spawn == sphere_rows.NO_SPAWN
            spheres[sphere_rows.RADIUS], spheres[sphere_rows.SPAWN] = radii[first:last], spawn
            collide(self.colliders.world, block, last - first, mode, h, np.inf, _SPAWN_CENTRE)
            found[:, first:last] = spheres

        self._blocks.run(work, 0, len(starts), size=4096)
        return found

    def first_hits(
        self, starts: np.ndarray, ways: np.ndarray, radii: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Cast spheres along `ways` (n, 3). Return the clear share of each, and the normal met.

        Those are infinity and zero where nothing is met.
        """
        found = self._swept(starts, ways, radii, modes.CAST, sphere_rows.NO_SPAWN, 1.0)
        hit, normals = found[sphere_rows.TOUCHED] > 0, found[sphere_rows.HIT_NORMAL :][:3]
        return np.where(hit, found[sphere_rows.HIT_TIME], np.inf), np.where(hit, normals, 0).T

    def slid(self, starts: np.ndarray, ways: np.ndarray, radii: np.ndarray, h: float) -> np.ndarray:
        """Return (n, 3) where spheres end that slide along the colliders, in a step of `h`."""
        found = self._swept(starts, ways, radii, modes.SLIDE, sphere_rows.NO_SPAWN, h)
        return np.where(
            found[sphere_rows.TOUCHED] > 0, found[sphere_rows.END :][:3], (starts + ways).T
        ).T

    def are_free(self, centres: np.ndarray, radius: float) -> np.ndarray:
        """Return whether each of some spheres (n, 3) is outside all the colliders."""
        found = self._swept(
            centres, 0 * centres, radius, modes.SLIDE, sphere_rows.SPAWN_IN_PLACE, 1.0
        )
        moved = np.linalg.norm(found[sphere_rows.END :][:3].T - centres, axis=1)
        buried = (found[sphere_rows.TOUCHED] > 0) & (found[sphere_rows.KILL_TIME] < 0)
        return (moved < 0.05 * radius) & ~buried

    def depenetrate(self, boids: np.ndarray) -> None:
        """Bring boids that spawned behind a collider, such as the ground, to the centre's side."""

        def work(first: int, last: int, block: np.ndarray) -> None:
            position = boids[POSITION : POSITION + 3, first:last]
            spheres = block[:, : last - first]
            for mirror in (True, False):
                self._cast(block, 0, position, 0, 1.0)
                hit = spheres[sphere_rows.TOUCHED] > 0
                spot = position[:, hit]
                normal = spheres[sphere_rows.HIT_NORMAL : sphere_rows.HIT_NORMAL + 3, hit]
                beyond = spot * (1 - spheres[sphere_rows.HIT_TIME, hit])
                back = 2 * normal * np.sum(beyond * normal, axis=0) if mirror else beyond
                position[:, hit] = spot - back

        self._blocks.run(work, 0, boids.shape[1])

    def look_ahead(
        self, boids: np.ndarray, avoidance: np.ndarray, settings: Values, step: Record
    ) -> None:
        """Fill `avoidance` (OBSTACLE_ROWS, padded count) from a sphere cast along each flight."""
        ahead, h = float(settings["look_ahead"]), float(step["h"])
        radius = settings["body_radius"] + settings["clearance"]
        min_speed = _MIN_WALL_SPEED * settings["max_speed"]

        def work(first: int, last: int, block: np.ndarray) -> None:
            position, velocity = np.split(boids[POSITION : VELOCITY + 3, first:last], 2)
            self._cast(block, position, position + velocity * ahead, radius, h)
            _swerve(boids, first, last, block, ahead, h, min_speed, avoidance)

        self._blocks.run(work, 0, boids.shape[1], size=4096)

    def slide(
        self, boids: np.ndarray, before: np.ndarray | None, settings: Values, step: Record
    ) -> None:
        """Slide the boids' paths from `before` along the colliders. It is None at a spawn."""
        h = float(step["h"]) or 1.0

        def work(first: int, last: int, block: np.ndarray) -> None:
            spheres, own = block[:, : last - first], boids[:, first:last]
            position, velocity = np.split(own[POSITION : VELOCITY + 3], 2)
            start = position if before is None else before[:, first:last]
            spheres[sphere_rows.SPAWN] = (
                sphere_rows.SPAWN_FROM_SOURCE if before is None else sphere_rows.NO_SPAWN
            )
            spheres[sphere_rows.START_TIME], spheres[sphere_rows.END_TIME] = 0, before is not None
            if step["bounds_mode"] == WRAP and before is not None:
                # One that wrapped did not cross the box: it spawns anew at the far side.
                half = (step["high"] - step["low"])[:, None] / 2
                wrapped = (np.abs(position - start - velocity * h) > half).any(axis=0)
                start = np.where(wrapped, position, start)
                spheres[sphere_rows.SPAWN, wrapped] = sphere_rows.SPAWN_IN_PLACE
                spheres[sphere_rows.START_TIME, wrapped] = 1
            spheres[sphere_rows.START : sphere_rows.END_VELOCITY + 3] = np.vstack(
                [start, position, velocity, velocity]
            )
            spheres[sphere_rows.RADIUS] = settings["body_radius"]
            spheres[sphere_rows.DRAG_RATE] = 0
            spheres[sphere_rows.ANCHOR] = 0
            collide(
                self.colliders.world, block, last - first, modes.SLIDE, h, np.inf, _SPAWN_CENTRE
            )
            position[:] = spheres[sphere_rows.END : sphere_rows.END + 3]
            velocity[:] = spheres[sphere_rows.END_VELOCITY : sphere_rows.END_VELOCITY + 3]

        self._blocks.run(work, 0, boids.shape[1], size=4096)


@kernel
def _swerve(
    state: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    ahead: float,
    h: float,
    min_speed: float,
    avoidance: np.ndarray,
) -> None:
    """Steer along the surface ahead, without slowing, the harder the sooner it would be met."""
    for i in range(first, last, WIDTH):
        j = i - first
        sees = load(block, sphere_rows.TOUCHED, j) > 0.0
        clear = load(block, sphere_rows.HIT_TIME, j)
        normal = load_vec(block, sphere_rows.HIT_NORMAL, j)
        velocity = load_vec(state, VELOCITY, i) - load_vec(block, sphere_rows.HIT_VELOCITY, j)
        # Head on, no side is nearer: each boid has one that it prefers.
        _, left, up = body_axes(load_orientation(state, i))
        random, speed = load(state, RANDOM, i), length(velocity)
        leaning = velocity + (left * (random - 0.5) + up * 0.05) * (0.1 * speed + 1e-4)
        # Those that are held up all turn the same way, or they would pull each other back.
        leaning += vec(-normal.y, normal.x, 0.0) * maximum(2.0 * min_speed - speed, 0.0) * 0.5
        along = unit(leaning - normal * dot(leaning, normal))
        urgency = 1.0 - clear
        wanted = unit(along + normal * (0.25 * urgency)) * maximum(speed, min_speed * urgency)
        soon = maximum((clear + 0.25) * (0.4 * ahead), h)
        swerve = where(dot(wanted - velocity, normal) > 0.0, (wanted - velocity) / soon, 0.0)
        store(avoidance, SWERVE, i, where(sees, swerve, 0.0))
        store(avoidance, WALL, i, where(sees, normal * urgency, 0.0))
