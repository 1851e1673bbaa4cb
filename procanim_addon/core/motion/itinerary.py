"""Turns a path, or the lack of one, and the constraints into a route with times to keep."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..settings import Values
from . import route as routes
from . import wander
from .brief import Brief, Constraint
from .paces import Paces
from .route import Route

#: How far from the root, on the floor and in m, each limb can be put without going there.
_REACH = {"hand": 0.45, "foot": 0.15, "head": 0.0}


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


def _wandering(
    brief: Brief,
    constraints: dict[int, list[Constraint]],
    paces: Paces,
    settings: Values,
    pace: float,
    farthest: float,
    fps: float,
) -> Itinerary:
    size, (x, y, _) = brief.skeleton.size, brief.skeleton.forward
    fastest = max(paces.nearest(pace, slice(None)).max(), 0.1 * size)
    curvature = min(0.5 * max(settings["bend"], 0.6) / fastest, 0.7 / size)
    place, points, stops, last = (
        np.array([0, 0, math.atan2(y, x)]),
        dict(_points(constraints)),
        {},
        0,
    )
    legs: list[np.ndarray] = []
    for frame in sorted(constraints):
        heading = next((c.heading for c in constraints[frame] if has_heading(c)), None)
        if frame not in points and heading is None:
            continue
        frames = slice(last, frame)
        natural = paces.nearest(pace, frames).sum() / fps
        if frame in points:
            point = np.array(points[frame].point[:2], float)
            if aside := slack(points[frame], size):  # Pass by with that limb toward it.
                bearing = math.atan2(*(point - place[:2])[::-1]) if heading is None else heading
                side = aside * (0.8 if points[frame].limb.startswith("right") else -0.8)
                point += side * np.array([-math.sin(bearing), math.cos(bearing)])
        else:
            bearing = place[2] + math.remainder(heading - place[2], math.tau) / 2
            point = place[:2] + 0.9 * natural * np.array([math.cos(bearing), math.sin(bearing)])
        if frame == 0:
            place = np.append(point, place[2] if heading is None else heading)
            continue
        if not legs and not any(map(has_heading, constraints.get(0, []))) and frame in points:
            place[2] = math.atan2(*(point - place[:2])[::-1])  # It may as well start that way.
        least = natural if settings["speed"] else paces.nearest(0, frames).sum() / fps
        legs.append(wander.leg(place, point, heading, least, curvature))
        place, last = wander.end_of(legs[-1], place[2]), frame
        stops[frame] = routes.lengths(np.concatenate(legs))[-1]
    radius = settings["wander_radius"]
    legs.append(wander.roam(place, farthest, radius, curvature, size, settings["seed"]))
    return Itinerary(Route.through(np.concatenate(legs), size), stops, False, pace)
