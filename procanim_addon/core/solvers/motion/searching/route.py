"""The line on the floor that the character follows, sampled evenly along its length."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import ground, quaternions

_SPACING = 0.04  # m, for a grown person.
_MOST_POINTS = 1_000_000


@dataclass(frozen=True, eq=False)
class Route:
    points: np.ndarray  # (p, 2), with p at least 2.
    spacing: float
    size: float  # Of the character.

    @staticmethod
    def through(points: np.ndarray, size: float) -> Route:
        along = lengths(points)
        count = int(np.clip(along[-1] / (_SPACING * size), 1, _MOST_POINTS))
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
        """(p, 4) for kernels: each point, and the direction to the next."""
        directions = quaternions.unit(np.diff(self.points, axis=0))
        return np.column_stack([self.points, np.concatenate([directions, directions[-1:]])])

    def passes(self, point: np.ndarray, after: float) -> np.ndarray:
        """How far along it is each time that it comes about as near to a point as it ever does."""
        apart = np.linalg.norm(self.points - point[:2], axis=1)
        apart[: min(int(after / self.spacing), len(apart) - 1)] = np.inf
        near = ground.stretches(apart < apart.min() + 0.5 * self.size)
        return self.along[[start + apart[start:stop].argmin() for start, stop in near]]

    def by_way_of(self, stops: list[tuple[float, np.ndarray, float]]) -> tuple[Route, np.ndarray]:
        """Pulled aside, at each distance along it, to within a slack of a point; and where."""
        points = self.points.copy()
        for index, (along, point, slack) in enumerate(stops):
            offset = point[:2] - points[round(along / self.spacing)]
            apart = np.linalg.norm(offset)
            if apart <= slack:
                continue
            width = max(2 * self.size, 2.5 * (apart - slack))
            # Stops that are already met stay put.
            behind = min([width, *(along - other for other, *_ in stops[:index] if other < along)])
            away = np.maximum((along - self.along) / behind, (self.along - along) / width)
            points += ground.eased(1 - away)[:, None] * offset * (1 - slack / apart)
        places = np.interp([along for along, *_ in stops], self.along, lengths(points))
        return Route.through(points, self.size), places


def lengths(points: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1))])


def laps(points: np.ndarray, length: float) -> np.ndarray:
    """A closed path, gone round until it is this long."""
    lap = lengths(np.concatenate([points, points[:1]]))[-1]
    count = int(min(length / lap, _MOST_POINTS / len(points))) + 1
    return np.concatenate([np.tile(points, (count, 1)), points[:1]])
