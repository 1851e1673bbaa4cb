"""Turns a path, or the lack of one, and the constraints into a route with times to keep."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....base.settings import Values
from ....characters import planar
from ..request import Constraint, MotionRequest
from . import dubins, wander
from .route import Route, Waypoint, arc_lengths, laps
from .speed_options import SpeedOptions

#: How far from the root, on the floor and in m, each limb can be put without going there.
_REACH = {"hand": 0.45, "foot": 0.15, "head": 0.0}
#: In m and rad: a target so near the last one is met by waiting there.
_SAME_POSITION, _SAME_HEADING = 0.1, 0.2


@dataclass(frozen=True, eq=False)
class Itinerary:
    """A route, and when the character should be where on it."""

    route: Route
    #: The arc length that is due at some frames, which are counted from 0 and in order.
    stops: dict[int, float]
    #: The route ends, and the character must not go past that.
    ends: bool
    pace: float  # After the last stop.


def has_point(constraint: Constraint) -> bool:
    return constraint.kind in ("position", "placement", "limb")


def has_heading(constraint: Constraint) -> bool:
    return constraint.kind in ("heading", "placement")


def slack(constraint: Constraint, size: float) -> float:
    """Return how far from a constraint's point the root may stay, in metres."""
    return _REACH[constraint.limb.split("_")[-1]] * size if constraint.kind == "limb" else 0.0


def plan(
    request: MotionRequest,
    constraints: dict[int, list[Constraint]],
    speed_options: SpeedOptions,
    settings: Values,
    count: int,
    fps: float,
) -> Itinerary:
    """Plan `count` frames along the request's path, or between its constraints if it has none."""
    pace, size = settings["speed"] or speed_options.usual, request.skeleton.size
    farthest = 1.5 * speed_options.free[-1] * count / fps + 5 * size
    if not len(request.path):
        return _wandering(request, constraints, speed_options, settings, pace, farthest, fps)
    route = Route.through(laps(request.path, farthest) if request.closed else request.path, size)
    visits, frames, along, last = [], [], 0.0, 0
    for frame, constraint in _points(constraints):
        expected = along + speed_options.nearest(pace, slice(last, frame)).sum() / fps
        if not request.closed and not settings["speed"]:
            expected = along + (route.length - along) * (frame - last) / max(count - 1 - last, 1)
        passes = route.passes(np.array(constraint.point), along)
        along, last = passes[np.abs(passes - expected).argmin()] if frame else 0.0, frame
        visits.append(Waypoint(along, np.array(constraint.point), slack(constraint, size)))
        frames.append(frame)
    route, visited_at = route.by_way_of(visits)
    stops = dict(zip(frames, visited_at.tolist(), strict=True))
    if not request.closed and not settings["speed"]:
        stops.setdefault(count - 1, route.length)
    return Itinerary(route, stops, not request.closed, pace)


def _points(constraints: dict[int, list[Constraint]]) -> list[tuple[int, Constraint]]:
    """Return one constraint with a point for each frame that has any, preferring the root's."""
    found = []
    for frame in sorted(constraints):
        pointed = sorted(filter(has_point, constraints[frame]), key=lambda c: c.kind == "limb")
        found += [(frame, constraint) for constraint in pointed[:1]]
    return found


def _beside(
    constraint: Constraint, start: np.ndarray, heading: float | None, size: float
) -> np.ndarray:
    """Return where the root goes for a constraint: for a limb, to one side of its point."""
    point = np.array(constraint.point[:2], float)
    bearing = math.atan2(*(point - start)[::-1]) if heading is None else heading
    aside = slack(constraint, size) * (0.8 if constraint.limb.startswith("right") else -0.8)
    return point + aside * np.array([-math.sin(bearing), math.cos(bearing)])


def _wandering(
    request: MotionRequest,
    constraints: dict[int, list[Constraint]],
    speed_options: SpeedOptions,
    settings: Values,
    pace: float,
    farthest: float,
    fps: float,
) -> Itinerary:
    """Join the constraints by Dubins paths, and wander at random after the last."""
    size, ahead = request.skeleton.size, math.atan2(*request.skeleton.forward[1::-1])
    turn_rate = 0.6 * max(settings["bend"], 0.6)
    fastest = max(speed_options.nearest(pace, slice(None)).max(), 0.1 * size)
    curvature = min(0.8 * turn_rate / fastest, 0.7 / size)
    position, facing = np.zeros(2), None
    points, last = dict(_points(constraints)), 0
    stops: dict[int, float] = {}
    legs: list[np.ndarray] = []
    for frame in sorted(constraints):
        heading = next((c.heading for c in constraints[frame] if has_heading(c)), None)
        if frame not in points and heading is None:
            continue
        minimum, natural, maximum = (
            speed_options.nearest(s, slice(last, frame)).sum() / fps for s in (0, pace, np.inf)
        )
        if frame in points:
            point = _beside(points[frame], position, heading, size)
        else:
            bearing = ahead if facing is None else facing
            bearing += math.remainder((heading or 0.0) - bearing, math.tau) / 2
            point = position + 0.9 * natural * np.array([math.cos(bearing), math.sin(bearing)])
        if not legs and frame == min(points, default=-1) <= round(settings["preroll"] * fps):
            # As at the first frame with no preroll, it starts wherever this needs it to.
            facing = ahead if heading is None else heading
            position = point - natural * np.array([math.cos(facing), math.sin(facing)])
        minimum = natural if settings["speed"] else minimum
        turn = (
            0.0 if heading is None or facing is None else abs(planar.wrap_angle(heading - facing))
        )
        if (
            legs
            and not minimum
            and turn < _SAME_HEADING
            and math.dist(point, position) < _SAME_POSITION * size
        ):
            stops[frame], last = stops[last], frame
            continue
        if frame:
            allowance = dubins.Allowance((frame - last) / fps, minimum, natural, maximum, turn_rate)
            leg, heading = dubins.path_between(position, facing, point, heading, allowance, size)
            legs.append(leg)
            stops[frame] = arc_lengths(np.concatenate(legs))[-1]
        position, facing, last = point, heading, frame
    start = np.append(position, ahead if facing is None else facing)
    radius = settings["wander_radius"]
    legs.append(wander.roam(start, farthest, radius, curvature, size, settings["seed"]))
    return Itinerary(Route.through(np.concatenate(legs), size), stops, False, pace)
