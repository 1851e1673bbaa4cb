"""The line on the floor that the character follows, sampled evenly along its length."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....characters import planar, quaternions

_SPACING = 0.04  # m, for a grown person.
_MAX_POINTS = 1_000_000


class Waypoint(NamedTuple):
    """A point that a route must come near."""

    along: float  # The arc length at which it is visited.
    point: np.ndarray
    slack: float  # How near is near enough.


@dataclass(frozen=True, eq=False)
class Route:
    """An evenly sampled polyline, in metres."""

    points: np.ndarray  # (p, 2), with p at least 2.
    spacing: float
    size: float  # Of the character.

    @staticmethod
    def through(points: np.ndarray, size: float) -> Route:
        """Resample a polyline for a character of this `size`."""
        along = arc_lengths(points)
        count = int(np.clip(along[-1] / (_SPACING * size), 1, _MAX_POINTS))
        even = np.linspace(0, along[-1], count + 1)
        columns = [np.interp(even, along, column) for column in points.T[:2]]
        return Route(np.column_stack(columns), along[-1] / count, size)

    @property
    def length(self) -> float:
        return self.spacing * (len(self.points) - 1)

    @cached_property
    def along(self) -> np.ndarray:
        return np.arange(len(self.points)) * self.spacing

    @cached_property
    def table(self) -> np.ndarray:
        """Each point and the direction to the next, as (p, 4) for kernels."""
        directions = quaternions.unit(np.diff(self.points, axis=0))
        return np.column_stack([self.points, np.concatenate([directions, directions[-1:]])])

    def passes(self, point: np.ndarray, after: float) -> np.ndarray:
        """Return the arc lengths beyond `after` at which it makes its nearest passes of a point."""
        apart = np.linalg.norm(self.points - point[:2], axis=1)
        apart[: min(int(after / self.spacing), len(apart) - 1)] = np.inf
        near = planar.true_runs(apart < apart.min() + 0.5 * self.size)
        return self.along[[start + apart[start:stop].argmin() for start, stop in near]]

    def by_way_of(self, stops: list[Waypoint]) -> tuple[Route, np.ndarray]:
        """Return the route bent through some waypoints, and their arc lengths on it."""
        points = self.points.copy()
        for index, (along, point, slack) in enumerate(stops):
            offset = point[:2] - points[round(along / self.spacing)]
            apart = np.linalg.norm(offset)
            if apart <= slack:
                continue
            width = max(2 * self.size, 2.5 * (apart - slack))
            # Stops that are already met stay put.
            behind = min([width, *(along - s.along for s in stops[:index] if s.along < along)])
            away = np.maximum((along - self.along) / behind, (self.along - along) / width)
            points += planar.smoothstep(1 - away)[:, None] * offset * (1 - slack / apart)
        visited_at = np.interp([stop.along for stop in stops], self.along, arc_lengths(points))
        return Route.through(points, self.size), visited_at


def arc_lengths(points: np.ndarray) -> np.ndarray:
    """Return the arc length at each point of a polyline, seen from above."""
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1))])


def laps(points: np.ndarray, length: float) -> np.ndarray:
    """Repeat a closed path until it is `length` long."""
    lap = arc_lengths(np.concatenate([points, points[:1]]))[-1]
    count = int(min(length / lap, _MAX_POINTS / len(points))) + 1
    return np.concatenate([np.tile(points, (count, 1)), points[:1]])
