"""Finds the walls round each animal, with feelers: the ground's edge, cliffs and colliders."""

from __future__ import annotations

import numpy as np

from ....compute.vectors import Record
from ....physics.avoidance.bodies import NO_WALL, Bodies
from ....physics.ground import probe
from ..obstacles import Obstacles
from . import terrain

#: Each feeler's angle from straight ahead, and its share of the way that is looked ahead.
_ANGLES = np.radians([0, 30, -30, 80, -80, 150, -150])[:, None]
_SHARES = np.array([1, 0.4, 0.4, 0.1, 0.1, 0, 0])[:, None]
#: A collider's face whose normal rises more than this is a floor.
_FLOOR = 0.85
_MARGIN = 0.4  # Radii.
#: An animal changes its way round a wall only if it leans this far the other way, of 1.5 at most.
_OBVIOUS = 0.7


def centres(bodies: Bodies) -> np.ndarray:
    """Return (n, 3) the balls with which animals meet colliders. They clear a sloping ground."""
    lifted = bodies.position.copy()
    lifted[:, 2] += np.maximum(0.3 * bodies.height, 1.4 * bodies.radius)
    return lifted


class Walls:
    """What a herd may not cross. `origin` is the point that the colliders are measured from."""

    def __init__(
        self, ground: probe.Ground, obstacles: Obstacles | None, origin: np.ndarray
    ) -> None:
        self._ground, self._obstacles, self._origin = ground, obstacles, origin

    def round(
        self,
        bodies: Bodies,
        limits: Record,
        ahead: np.ndarray,
        clearance: float,
        give: np.ndarray,
        clear: np.ndarray,
    ) -> np.ndarray:
        """Return walls for `physics.avoidance`, as far as `ahead` (n,) metres before each nose.

        One that an animal is already in moves it by at most `give` (n,) metres. `clear` is
        from `OpenGround`.
        """
        cosine, sine, (x, y) = np.cos(_ANGLES), np.sin(_ANGLES), bodies.facing.T
        rays = np.stack([cosine * x - sine * y, sine * x + cosine * y], axis=-1)
        body = bodies.half_length * np.abs(cosine) + bodies.radius
        lengths = body + 0.5 * bodies.radius + _SHARES * (ahead + clearance)
        distances, normals = terrain.edges(self._ground, limits, bodies, rays, lengths, clear)
        if self._obstacles:
            self._add_colliders(self._obstacles, bodies, rays, lengths, distances, normals)

        walls = np.empty((*lengths.shape, 3))
        walls[:] = NO_WALL
        ray, i = np.nonzero(np.isfinite(distances))
        normal = normals[ray, i]
        extent = bodies.radius[i] + bodies.half_length[i] * np.abs(_dot(normal, bodies.facing[i]))
        gap = -distances[ray, i] * _dot(normal, rays[ray, i]) - extent
        # It stops a little short, and is moved only once that is used up: feelers are not exact.
        gap = np.maximum(gap - _MARGIN * bodies.radius[i], np.minimum(gap, 0))
        # The line of a far wall may pass through the animal, though the wall itself does not.
        is_far = distances[ray, i] > body[ray, i] + 0.5 * bodies.radius[i]
        gap = np.maximum(gap, np.where(is_far, 0.0, -give[i]))
        walls[ray, i] = np.column_stack([normal, _dot(normal, bodies.position[i, :2]) - gap])
        return walls

    def _add_colliders(
        self,
        obstacles: Obstacles,
        bodies: Bodies,
        rays: np.ndarray,
        lengths: np.ndarray,
        distances: np.ndarray,
        normals: np.ndarray,
    ) -> None:
        """Shorten the feelers that meet a collider. The one ahead also feels at head height."""
        count = len(bodies.radius)
        ray = np.repeat([*range(len(rays)), 0], count)
        i, starts = np.tile(np.arange(count), len(rays) + 1), centres(bodies)
        starts, radius, length = starts[i], bodies.radius[i], lengths[ray, i]
        head = bodies.position[:, 2] + bodies.height - bodies.radius
        starts[-count:, 2] = np.maximum(starts[-count:, 2], head)
        # Along the ground, or on a hill they would pass under or over what stands on it.
        way = np.column_stack([rays[ray, i] * length[:, None], np.zeros(len(i))])
        floor, _ = probe.probe(self._ground, starts + way, 0.0)
        way[:, 2] = np.clip(np.nan_to_num(floor - bodies.position[i, 2]), -length, length)
        times, found = obstacles.first_hits(starts - self._origin, way, radius)

        hit = np.flatnonzero(np.isfinite(times) & (np.abs(found[:, 2]) < _FLOOR))
        points = starts[hit] + way[hit] * times[hit, None] - found[hit] * radius[hit, None]
        normal = found[hit, :2] / np.linalg.norm(found[hit, :2], axis=1, keepdims=True)
        # The ground is often a collider too, and a slope of it is no wall.
        floor, up = probe.probe(self._ground, points, 0.01)
        is_ground = (np.abs(points[:, 2] - floor) < 0.02) & (_dot(up, found[hit]) > 0.9)
        facing = -_dot(normal, rays[ray[hit], i[hit]])
        depth = _dot(normal, starts[hit, :2] - points[:, :2])
        distance = np.maximum(depth, 0) / np.maximum(facing, 1e-3)
        for is_head in (False, True):
            nearer = ~is_ground & (facing > 1e-3) & (distance < distances[ray[hit], i[hit]])
            nearer &= (hit >= len(rays) * count) == is_head
            where = ray[hit[nearer]], i[hit[nearer]]
            distances[where], normals[where] = distance[nearer], normal[nearer]


def swerve(
    bodies: Bodies, walls: np.ndarray, wish: np.ndarray, sight: np.ndarray, side: np.ndarray
) -> None:
    """Turn each wish along the wall that is most in its way, the more the nearer that is.

    `side` (n,) is the way round that each has chosen, or 0. One that chose anew on every step
    would dither before a tree.
    """
    near = np.flatnonzero(np.isfinite(walls[..., 2]).any(axis=0))
    own_wish, own_side = wish[near], side[near]
    _swerve(
        Bodies(*(each[near] for each in bodies)), walls[:, near], own_wish, sight[near], own_side
    )
    side[:] = 0
    wish[near], side[near] = own_wish, own_side


def _swerve(
    bodies: Bodies, walls: np.ndarray, wish: np.ndarray, sight: np.ndarray, side: np.ndarray
) -> None:
    normals, gaps = walls[..., :2], np.einsum("wij,ij->wi", walls[..., :2], bodies.position[:, :2])
    squarely = np.maximum(-np.einsum("wij,ij->wi", normals, wish[:, :2]), 0)
    urgency = np.clip(squarely - (gaps - walls[..., 2]) / sight, 0, 1)
    worst = urgency.argmax(axis=0), np.arange(len(wish))
    (nx, ny), urgency = normals[worst].T, urgency[worst] * (wish[:, 2] > 0)
    along = np.column_stack([-ny, nx])
    leaning = _dot(along, wish[:, :2] + 0.5 * bodies.facing)
    chosen = np.where((side == 0) | (side * leaning < -_OBVIOUS), np.copysign(1, leaning), side)
    side[:] = chosen * (urgency > 0)
    share = np.minimum(2 * urgency, 1)[:, None]
    turned = wish[:, :2] * (1 - share) + along * side[:, None] * share
    wish[:, :2] = turned / np.maximum(np.linalg.norm(turned, axis=1, keepdims=True), 1e-9)
    wish[:, 2] *= 1 - 0.6 * urgency**2


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)
