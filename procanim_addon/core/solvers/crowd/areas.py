"""How a job holds the areas in which a crowd starts, and its goals. No Numba here."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from ...base.job import Arrays, Chunk
from ...geometry.arrays import area_vectors
from ...physics.navigation.scenery import Part, sheet
from ..group import mention
from .layout import LEADER, ORIGIN

SPAWN, GOAL = "spawn", "goal"
#: The triangle of an area that is a single point.
POINT = np.zeros((1, 3)), np.zeros((1, 3), np.int32)


def arrays(
    setting: str, shapes: dict[int, tuple[np.ndarray, np.ndarray]], growing: list[int]
) -> Arrays:
    """Return the static arrays for a setting's areas.

    `shapes` holds points and triangles in each object's own space, by the object's number in the
    setting. `growing` are the numbers of those that need not hold all their agents.
    """
    found = {f"{setting}.objects": np.array([(n, n in growing) for n in shapes], np.int32)}
    for index, (points, triangles) in enumerate(shapes.values()):
        found[f"{setting}.{index}.points"] = np.asarray(points, np.float32)
        found[f"{setting}.{index}.triangles"] = np.asarray(triangles, np.int32)
    return found if shapes else {}


def matrices(setting: str) -> str:
    """Return the name of the animated (s, areas, 4, 4) matrices from their spaces to the world."""
    return f"{setting}.matrices"


@dataclass(frozen=True)
class Area:
    """A set of triangles, which counts as seen from above."""

    name: str  #: For messages, such as "its goal 'Gate'".
    points: np.ndarray
    triangles: np.ndarray
    grows: bool
    matrix: np.ndarray  #: On the first frame.

    def at(self, matrix: np.ndarray) -> Part:
        return sheet(self.points @ matrix[:3, :3].T + matrix[:3, 3], self.triangles)

    @property
    def part(self) -> Part:
        return self.at(self.matrix)

    @property
    def is_point(self) -> bool:
        return len(self.points) == 1

    @functools.cached_property
    def middle(self) -> np.ndarray:
        """The centre of its box, in its own space, as (x, y, z, 1)."""
        return np.append((self.points.min(axis=0) + self.points.max(axis=0)) / 2, 1)

    @property
    def centre(self) -> np.ndarray:
        return (self.matrix @ self.middle)[:3]

    def is_same_as(self, other: Area) -> bool:
        is_there = np.array_equal(self.matrix, other.matrix)
        return is_there and np.array_equal(self.points, other.points)


def scattered(part: Part, count: int, random: np.random.Generator) -> np.ndarray:
    """Return points (count, 3) on triangles, uniform as seen from above."""
    normals = area_vectors(part.points, part.triangles)
    # An upright face is a line from above, which has points too if there is nothing else.
    weights = np.cumsum(np.abs(normals[:, 2]) + 1e-4 * np.linalg.norm(normals, axis=1) + 1e-30)
    chosen = np.searchsorted(weights, random.random(count) * weights[-1])
    a, b, c = part.points[part.triangles].transpose(1, 2, 0).take(chosen, axis=2)
    u, v = random.random((2, count))
    return np.column_stack([*a + np.sqrt(u) * (b - a + v * (c - b))])


def starts(first: Chunk) -> list[Area]:
    """Return the start areas. With none, the agents gather round the crowd's object."""
    return _stored(first, SPAWN, "start area") or [
        _point("the crowd's object", first.job.static[ORIGIN])
    ]


def goals(first: Chunk) -> list[Area]:
    """Return the goals, or the leader in their place."""
    if LEADER in first.arrays:
        return [_point(f"its leader {mention(LEADER, 0)}", first.arrays[LEADER][0])]
    return _stored(first, GOAL, "goal")


def goal_matrices(inputs: Chunk, frame: float) -> np.ndarray:
    """Return the matrices (g, 4, 4) of `goals` at a time."""
    if LEADER in inputs.arrays:
        return _translation(inputs.at(LEADER, frame))[None]
    name = matrices(GOAL)
    return inputs.at(name, frame) if name in inputs.arrays else np.zeros((0, 4, 4))


def _stored(first: Chunk, setting: str, title: str) -> list[Area]:
    static = first.job.static
    return [
        Area(
            f"its {title} {mention(setting, number)}",
            static[f"{setting}.{index}.points"].astype(float),
            static[f"{setting}.{index}.triangles"],
            bool(grows),
            first.arrays[matrices(setting)][0, index],
        )
        for index, (number, grows) in enumerate(static.get(f"{setting}.objects", ()))
    ]


def _point(name: str, place: np.ndarray) -> Area:
    return Area(name, *POINT, grows=True, matrix=_translation(place))


def _translation(place: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = place
    return matrix
