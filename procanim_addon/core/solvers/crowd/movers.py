"""Turns the colliders that the routes do not hold, which are those that move, into walls."""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Chunk, Job
from ...compute.jit import bare_helper, bare_kernel, parallel, routine
from ...compute.lanes import bits, dot, reduce_max, splat, vec, where
from ...compute.vectors import Lanes, Record, Vec, length, triple
from ...geometry.mesh_queries import closest_surface, contains
from ...physics.avoidance.bodies import NO_WALL, Bodies
from ...physics.colliders.motion import displacement_at
from ...physics.colliders.primitives import signed_distance
from ...physics.colliders.records import World
from ...physics.colliders.scene import Colliders
from ...physics.colliders.settings import MESH
from ...physics.colliders.sweep import distance_to_bounds

#: The share of a frame over which a collider's velocity is measured.
_INSTANT = 1 / 64
#: An agent gets out of the way of what would reach it within this many seconds.
_WARNING = 2.5
#: A body is felt with a stack of spheres, from this share of its height up.
_SPHERES, _ANKLE = 5, 0.1
#: A surface whose normal is less level than this is a floor or a ceiling.
_STEEP = 0.3


class Movers:
    """The colliders of a job, as they are at the time last given to `move`."""

    def __init__(self, job: Job, first: Chunk, origin: np.ndarray) -> None:
        self._colliders, self._origin, self._fps = Colliders(job, first, origin), origin, job.fps

    def move(self, inputs: Chunk, frame: int, now: float) -> None:
        start = min(max(now - frame, 0), 1 - _INSTANT)
        self._colliders.move(inputs, frame, start, start + _INSTANT)

    def find_walls(
        self,
        bodies: Bodies,
        who: np.ndarray,
        chosen: np.ndarray,
        h: float,
        walls: np.ndarray,
        dodges: np.ndarray,
    ) -> None:
        """Set the two `walls` of the bodies `who`: where the colliders `chosen` are in `h` seconds.

        A row of `dodges` (n, 2) is the velocity that takes a body out of a collider's way, or 0.
        """
        args = self._colliders.world, chosen, self._origin, self._fps / _INSTANT, h
        parallel(_find_walls, len(who), bodies, who, *args, walls, dodges, grain=256)

    def gaps(self, bodies: Bodies, chosen: np.ndarray, h: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the gaps (2, n) in `h` seconds to the two nearest, and the ways (2, n, 2) off."""
        count = len(bodies.radius)
        walls, dodges = np.empty((2, count, 3)), np.empty((count, 2), np.float32)
        self.find_walls(bodies, np.arange(count), chosen, h, walls, dodges)
        return (walls[..., :2] * bodies.position[:, :2]).sum(axis=2) - walls[..., 2], walls[..., :2]


@routine
def _surface(world: World, collider: Record, point: Vec) -> tuple[Lanes, Vec]:
    """Return the distance from a collider to a point, negative inside, and the way out."""
    if collider.shape != MESH:
        distance, outward = signed_distance(collider, point, splat(1e-4), True)
        if collider.container and bits(distance < 0.0):
            return -distance, -outward
        return distance, outward
    mesh, end = (collider, world.triangles, world.boxes), splat(1.0)
    distance, toward = closest_surface(mesh[0], mesh[1], mesh[2], point, end, splat(1e-4))
    is_solid = collider.closed and not collider.container
    may_hold = is_solid and bits(distance_to_bounds(collider, point, point) <= 0.0) != 0
    if may_hold and contains(mesh[0], mesh[1], mesh[2], point, end, 1.0):
        return -distance, toward
    return distance, -toward


@bare_helper
def _nearest_side(
    world: World, collider: Record, bodies: Bodies, i: int, foot: Vec
) -> tuple[float, float, float]:
    """Return a body's gap in plan from a collider, and the level unit vector away from that."""
    radius, height, half_length = bodies.radius[i], bodies.height[i], bodies.half_length[i]
    lowest = min(_ANKLE * height + radius, 0.6 * height)
    rise = max(height - radius - lowest, 0.0) / (_SPHERES - 1)
    best, best_x, best_y, ends = np.inf, 1.0, 0.0, math.ceil(half_length / (1.5 * radius))
    for end in range(-ends, ends + 1):
        along = half_length * end / max(ends, 1)
        for sphere in range(_SPHERES):
            offset = vec(along * bodies.facing[i, 0], along * bodies.facing[i, 1], lowest)
            point = foot + offset + vec(0.0, 0.0, sphere * rise)
            distances, outward = _surface(world, collider, point)
            distance = float(reduce_max(distances))
            x, y = float(reduce_max(outward.x)), float(reduce_max(outward.y))
            if math.hypot(x, y) < _STEEP:
                if distance >= 0 or collider.endless:
                    continue
                # It has come down on the body, which leaves by the side.
                aside = point - 0.5 * (triple(collider.low) + triple(collider.high))
                x, y, distance = float(reduce_max(aside.x)) + 1e-6, float(reduce_max(aside.y)), 0.0
                x, y = x / math.hypot(x, y), y / math.hypot(x, y)
            level = math.hypot(x, y)
            if (distance - radius) / level < best:
                best, best_x, best_y = (distance - radius) / level, x / level, y / level
            if distance > 2 * (height + half_length):  # From afar, one sphere tells enough.
                return best, best_x, best_y
    return best, best_x, best_y


@bare_kernel
def _find_walls(
    start: int,
    stop: int,
    bodies: Bodies,
    who: np.ndarray,
    world: World,
    chosen: np.ndarray,
    origin: np.ndarray,
    rate: float,
    h: float,
    walls: np.ndarray,
    dodges: np.ndarray,
) -> None:
    for item in range(start, stop):
        i = who[item]
        x, y, radius = bodies.position[i, 0], bodies.position[i, 1], bodies.radius[i]
        foot = vec(x - origin[0], y - origin[1], bodies.position[i, 2] - origin[2])
        for wall in range(2):
            walls[wall, i, 0], walls[wall, i, 1], walls[wall, i, 2] = NO_WALL
        dodges[i, 0] = dodges[i, 1] = 0
        nearest, second, soonest = np.inf, np.inf, _WARNING
        for index in chosen:
            collider = world.colliders[index]
            velocity = displacement_at(collider, foot) * rate
            reach = length(velocity) * _WARNING + 2 * (bodies.height[i] + bodies.half_length[i])
            if not bits(distance_to_bounds(collider, foot, foot) < reach):
                continue
            # What passes overhead, or is low enough to step over, is in nobody's way.
            descent = max(-reduce_max(velocity.z), 0.0) * _WARNING
            z, height = bodies.position[i, 2] - origin[2], bodies.height[i]
            if collider.low[2] - descent > z + height or collider.high[2] < z + _ANKLE * height:
                continue
            gap, nx, ny = _nearest_side(world, collider, bodies, i, foot)
            if gap == np.inf:
                continue
            away = vec(nx, ny, 0.0)
            velocity = displacement_at(collider, foot - away * (gap + radius)) * rate
            closing = float(reduce_max(dot(velocity, away)))
            left = gap - closing * h
            if left < second:
                wall = 0 if left < nearest else 1
                for column in range(3):
                    walls[1, i, column] = walls[0, i, column]
                walls[wall, i, 0], walls[wall, i, 1] = nx, ny
                walls[wall, i, 2] = nx * x + ny * y - left
                nearest, second = min(left, nearest), max(left, nearest)
            if closing > 0.1 and gap < soonest * closing:
                dx, dy = _dodge(collider, foot, velocity, away, gap + radius, 3 * radius)
                if dx != 0 or dy != 0:
                    soonest, dodges[i, 0], dodges[i, 1] = gap / closing, dx, dy


@bare_helper
def _dodge(
    collider: Record, foot: Vec, velocity: Vec, away: Vec, distance: float, margin: float
) -> tuple[float, float]:
    """Return the velocity that leaves a collider's path by the nearer side, or 0 if it misses."""
    path = vec(velocity.x, velocity.y, 0.0)
    aside = vec(-velocity.y, velocity.x, 0.0)
    if bits(abs(dot(aside, away)) * distance > length(path) * margin):
        return 0.0, 0.0
    middle = 0.5 * (triple(collider.low) + triple(collider.high))
    dodge = where(dot(foot - middle, aside) < 0.0, -aside, aside) + 0.3 * path
    return float(reduce_max(dodge.x)), float(reduce_max(dodge.y))
