"""Leads a character round the colliders in its way, and onto those that it can step on."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

import numpy as np

from ...base.job import Arrays
from ...characters import quaternions
from ...characters.footing.levels import Heights
from ...physics.colliders import settings as colliders
from ...physics.ground import probe
from ...physics.navigation import building, detours, scenery
from ...physics.navigation.scenery import Part, Walker
from .request import MotionRequest
from .searching.itinerary import Itinerary
from .searching.route import Route, arc_lengths

#: For a grown person, in metres: half its width, its height, and the highest step that it takes.
_BODY, _MAX_SLOPE = (0.27, 1.75, 0.3), math.radians(40)
#: In its heights: how far from its route a way round is looked for.
_REACH = 20
#: A collider's top that is less than this above the floor is not worth stepping onto, in m.
_FLUSH = 0.02
#: How many points tell whether it wanders in a closed room.
_SAMPLES = 4000


class Surroundings:
    """A job's colliders and ground, from the armature's origin. `notices` grows as it is used."""

    def __init__(self, static: Arrays, origin: np.ndarray, size: float) -> None:
        def moved(part: Part) -> Part:
            return part._replace(points=part.points - origin)

        radius, height, step = (size * length for length in _BODY)
        self._walker, self._size = Walker(radius, height, step, math.tan(_MAX_SLOPE)), size
        matrices, ground = static[colliders.MATRICES][0], scenery.ground(static)
        self._parts = [moved(scenery.collider(static, *each)) for each in enumerate(matrices)]
        self._ground = moved(ground) if ground else scenery.level(np.zeros(3))
        self._bare = building.floor_of([self._ground], [], self._walker)
        self._floor = building.floor_of([self._ground], self._parts, self._walker)
        self._origin, self._has_ground = origin, bool(ground)
        self.notices: list[str] = []

    def with_detours(self, request: MotionRequest) -> MotionRequest:
        """Return the request with its path led round the colliders."""
        path = request.path
        if not len(path):
            return request
        line = self._draped(np.vstack([path, path[:1]]) if request.closed else path, request)
        obstacles = self._obstacles(line)
        self._check_start(line[0], "the start of its path")
        bent = self._round_about(obstacles, line) if obstacles else line
        if np.array_equal(bent, line):
            return request
        bent[0, 2] = path[0, 2]  # Which tells the storey.
        return replace(request, path=bent[:-1] if request.closed else bent)

    def heights(self, request: MotionRequest, radius: float) -> Heights | None:
        """Return the ground with the colliders' tops, if it may come to step on one.

        Without a path, that is within `radius` of the origin or on its way to a constraint.
        """
        if len(request.path):
            loop = [request.path, request.path[: request.closed]]
            points = self._draped(np.vstack(loop), request)
        else:
            ends = np.array([(radius,) * 3, *(each.point for each in request.constraints)])
            side = np.linspace(-1, 1, 200) * np.abs(ends[:, :2]).max()
            points = np.stack(np.meshgrid(side, side, 0.0), axis=-1).reshape(-1, 3)
            points[:, 2] = probe.probe(self._bare, points, 0.0)[0]
            points[:, 2] = probe.probe(self._floor, points, self._walker.max_step)[0]
        if not (points[:, 2] - probe.probe(self._bare, points, _FLUSH)[0] > _FLUSH).any():
            return None
        return lambda places: probe.probe(self._floor, places, 0.0)[0]

    def room_to_wander(self, request: MotionRequest, radius: float) -> float:
        """Return the radius, or less if walls shut much of its disc off from the origin."""
        reach = np.sqrt(np.arange(_SAMPLES) / _SAMPLES) * radius
        angle = np.arange(_SAMPLES) * math.pi * (3 - math.sqrt(5))
        points = np.c_[reach * np.cos(angle), reach * np.sin(angle), np.zeros(_SAMPLES)]
        points[:, 2] = np.nan_to_num(probe.probe(self._floor, points, self._walker.max_step)[0])
        if len(request.path) or not (obstacles := self._obstacles(points)):
            return radius
        islands = obstacles.islands_at(points)
        beyond = reach[(islands >= 0) & (islands != islands[(islands >= 0).argmax()])]
        if len(beyond) < _SAMPLES / 10:
            return radius
        return min(max(float(beyond[0]) - self._size, 2 * self._size), radius)

    def led_round(self, plan: Itinerary, request: MotionRequest) -> Itinerary:
        """Return an itinerary that keeps its stops, and goes round colliders between them."""
        route = plan.route
        line = detours.draped(self._floor, route.points, self._start(request), self._walker)
        if not (obstacles := self._obstacles(line)):
            return plan
        if not len(request.path):
            self._check_start(line[0], "the armature")
        stops = {frame: round(along / route.spacing) for frame, along in plan.stops.items()}
        ends = sorted({0, len(line) - 1, *stops.values()})
        # What lies beyond the last stop of a wander may never be walked.
        last = ends[-1] if len(request.path) else max(stops.values(), default=0)
        legs = [
            self._round_about(obstacles, line[a : b + 1], is_quiet=a >= last)
            for a, b in itertools.pairwise(ends)
        ]
        whole = np.vstack([line[:1], *(leg[1:] for leg in legs)])
        if np.array_equal(whole, line):
            return plan
        gained = np.cumsum([0, *(arc_lengths(leg)[-1] for leg in legs)]) - route.along[ends]
        due = {f: plan.stops[f] + gained[ends.index(at)] for f, at in stops.items()}
        bent = Route.through(whole, self._size)
        return replace(plan, route=bent, stops={f: min(s, bent.length) for f, s in due.items()})

    def _check_start(self, point: np.ndarray, what: str) -> None:
        """Give notice if its shins or its chest are inside a collider, and name `what` to move."""
        heights = 1.05 * self._walker.max_step, 0.7 * self._walker.height
        body = point + np.outer(heights, quaternions.UP)
        if not any(_encloses(part, each) for part in self._parts for each in body):
            return
        x, y, _ = np.round(point + self._origin, 1) + 0.0
        self.notices.append(
            f"It starts inside a collider, at X {x:.1f} m, Y {y:.1f} m, and walks out through it. "
            f"Move {what}, or the collider."
        )

    def _start(self, request: MotionRequest) -> float:
        """Return the height of the floor on which the character starts."""
        if not self._has_ground:
            return 0.0
        point = request.path[0] if len(request.path) else np.zeros(3)
        return float(np.nan_to_num(probe.probe(self._bare, point, self._walker.max_step)[0]))

    def _draped(self, path: np.ndarray, request: MotionRequest) -> np.ndarray:
        points = Route.through(path, self._size).points
        return detours.draped(self._floor, points, self._start(request), self._walker)

    def _obstacles(self, line: np.ndarray) -> detours.Obstacles | None:
        """Return the colliders round a line, or None if it comes near to none."""
        walker, near = self._walker, []
        body = np.array([(-walker.radius, -walker.radius, walker.max_step), (walker.radius,) * 3])
        body[1, 2] = walker.height
        for part in self._parts:
            low, high = part.points.min(axis=0), part.points.max(axis=0)
            meets = ((line + body[1] >= low) & (line + body[0] <= high)).all(axis=1)
            near += [line[meets, :2]] if meets.any() else []
        if not near:
            return None
        points, reach = np.vstack(near), _REACH * walker.height
        corners = np.vstack([part.points[:, :2] for part in self._parts])
        low = np.maximum(points.min(axis=0) - reach, corners.min(axis=0) - reach / 3)
        high = np.minimum(points.max(axis=0) + reach, corners.max(axis=0) + reach / 3)
        box = np.array([low, high])
        return detours.Obstacles(self._ground, self._parts, self._floor, walker, box)

    def _round_about(
        self, obstacles: detours.Obstacles, line: np.ndarray, is_quiet: bool = False
    ) -> np.ndarray:
        bent, shut = obstacles.round_about(line)
        if shut and not is_quiet and not self.notices:
            x, y, _ = np.round(shut[0] + self._origin, 1) + 0.0
            self.notices.append(
                f"There is no way round the collider at X {x:.1f} m, Y {y:.1f} m, so it walks "
                "through. Leave a gap there, or move its path or its constraint."
            )
        return bent


def _encloses(part: Part, point: np.ndarray) -> bool:
    """Return whether a part's solids wind round a point (Van Oosterom and Strackee)."""
    offsets = part.points - point
    if not len(offsets) or (offsets.min(axis=0) > 0).any() or (offsets.max(axis=0) < 0).any():
        return False
    a, b, c = quaternions.unit(offsets)[part.triangles[part.solid]].swapaxes(0, 1)
    halves = np.arctan2(np.sum(a * np.cross(b, c), axis=1), 1 + np.sum(a * b + b * c + c * a, 1))
    return bool(abs(halves.sum()) > 0.95 * math.tau)
