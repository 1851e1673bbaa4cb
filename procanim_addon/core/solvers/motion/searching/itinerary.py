"""Turns a path, or the lack of one, and the constraints into a route with times to keep."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....base.settings import Values
from .. import ground
from ..request import Brief, Constraint
from . import detours, wander
from . import route as routes
from .paces import Paces
from .route import Route

#: How far from the root, on the floor and in m, each limb can be put without going there.
_REACH = {"hand": 0.45, "foot": 0.15, "head": 0.0}
#: In m and rad: a target so near the last one is met by waiting there.
_SAME_PLACE, _SAME_WAY = 0.1, 0.2


@dataclass(frozen=True, eq=False)
class Itinerary:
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
    return _REACH[constraint.limb.split("_")[-1]] * size if constraint.kind == "limb" else 0.0


def plan(
    brief: Brief,
    constraints: dict[int, list[Constraint]],
    paces: Paces,
    settings: Values,
    count: int,
    fps: float,
) -> Itinerary:
    pace, size = settings["speed"] or paces.usual, brief.skeleton.size
    farthest = 1.5 * paces.free[-1] * count / fps + 5 * size
    if not len(brief.path):
        return _wandering(brief, constraints, paces, settings, pace, farthest, fps)
    route = Route.through(routes.laps(brief.path, farthest) if brief.closed else brief.path, size)
    visits, frames, along, last = [], [], 0.0, 0
    for frame, constraint in _points(constraints):
        expected = along + paces.nearest(pace, slice(last, frame)).sum() / fps
        if not brief.closed and not settings["speed"]:
            expected = along + (route.length - along) * (frame - last) / max(count - 1 - last, 1)
        passes = route.passes(np.array(constraint.point), along)
        along, last = passes[np.abs(passes - expected).argmin()] if frame else 0.0, frame
        visits.append((along, np.array(constraint.point), slack(constraint, size)))
        frames.append(frame)
    route, places = route.by_way_of(visits)
    stops = dict(zip(frames, places.tolist(), strict=True))
    if not brief.closed and not settings["speed"]:
        stops.setdefault(count - 1, route.length)
    return Itinerary(route, stops, not brief.closed, pace)


def _points(constraints: dict[int, list[Constraint]]) -> list[tuple[int, Constraint]]:
    """One a frame, and for choice the root's."""
    found = []
    for frame in sorted(constraints):
        pointed = sorted(filter(has_point, constraints[frame]), key=lambda c: c.kind == "limb")
        found += [(frame, constraint) for constraint in pointed[:1]]
    return found


def _beside(
    constraint: Constraint, start: np.ndarray, heading: float | None, size: float
) -> np.ndarray:
    """Where the root goes for a constraint: for a limb, past the point with that side toward it."""
    point = np.array(constraint.point[:2], float)
    bearing = math.atan2(*(point - start)[::-1]) if heading is None else heading
    aside = slack(constraint, size) * (0.8 if constraint.limb.startswith("right") else -0.8)
    return point + aside * np.array([-math.sin(bearing), math.cos(bearing)])


def _wandering(
    brief: Brief,
    constraints: dict[int, list[Constraint]],
    paces: Paces,
    settings: Values,
    pace: float,
    farthest: float,
    fps: float,
) -> Itinerary:
    size, ahead = brief.skeleton.size, math.atan2(*brief.skeleton.forward[1::-1])
    turn_rate = 0.6 * max(settings["bend"], 0.6)
    fastest = max(paces.nearest(pace, slice(None)).max(), 0.1 * size)
    curvature = min(0.8 * turn_rate / fastest, 0.7 / size)
    place, facing = np.zeros(2), None
    points, last = dict(_points(constraints)), 0
    stops: dict[int, float] = {}
    legs: list[np.ndarray] = []
    for frame in sorted(constraints):
        heading = next((c.heading for c in constraints[frame] if has_heading(c)), None)
        if frame not in points and heading is None:
            continue
        least, natural, most = (
            paces.nearest(s, slice(last, frame)).sum() / fps for s in (0, pace, np.inf)
        )
        if frame in points:
            point = _beside(points[frame], place, heading, size)
        else:
            bearing = ahead if facing is None else facing
            bearing += math.remainder((heading or 0.0) - bearing, math.tau) / 2
            point = place + 0.9 * natural * np.array([math.cos(bearing), math.sin(bearing)])
        if not legs and frame == min(points, default=-1) <= round(settings["preroll"] * fps):
            # As at the first frame with no preroll, it starts wherever this needs it to.
            facing = ahead if heading is None else heading
            place = point - natural * np.array([math.cos(facing), math.sin(facing)])
        least = natural if settings["speed"] else least
        turn = 0.0 if heading is None or facing is None else abs(ground.wrapped(heading - facing))
        if legs and not least and turn < _SAME_WAY and math.dist(point, place) < _SAME_PLACE * size:
            stops[frame], last = stops[last], frame
            continue
        if frame:
            allowance = detours.Allowance((frame - last) / fps, least, natural, most, turn_rate)
            leg, heading = detours.between(place, facing, point, heading, allowance, size)
            legs.append(leg)
            stops[frame] = routes.lengths(np.concatenate(legs))[-1]
        place, facing, last = point, heading, frame
    place = np.append(place, ahead if facing is None else facing)
    radius = settings["wander_radius"]
    legs.append(wander.roam(place, farthest, radius, curvature, size, settings["seed"]))
    return Itinerary(Route.through(np.concatenate(legs), size), stops, False, pace)
