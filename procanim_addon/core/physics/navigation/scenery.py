"""The ground and the colliders as plain triangles, and the body that walks among them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...base.job import Arrays
from ...geometry import solids
from ...geometry.arrays import area_vectors, unit
from ..colliders import settings as colliders
from ..ground import layout

#: Half the side of the square that stands for an endless plane.
ENDLESS = 1e4
_SIDES, _RINGS = 32, 16


class Walker(NamedTuple):
    """The body for which routes are found."""

    radius: float
    height: float
    max_step: float  #: The highest that it steps up or down.
    max_grade: float  #: The tangent of the steepest slope that it walks on.


class Part(NamedTuple):
    """One object's triangles in the world."""

    points: np.ndarray  #: (v, 3) float64.
    triangles: np.ndarray  #: (t, 3), facing outward where they are `solid`.
    solid: np.ndarray  #: (t,) bool: whether it bounds a volume that nobody can be in.

    def steep(self, max_grade: float) -> np.ndarray:
        """Return which triangles are too steep to walk on."""
        normals = area_vectors(self.points, self.triangles)
        return np.hypot(normals[:, 0], normals[:, 1]) > max_grade * np.abs(normals[:, 2])

    def tops(self, max_grade: float) -> Part:
        """Return the triangles that can be walked on."""
        is_under = self.solid & (area_vectors(self.points, self.triangles)[:, 2] < 0)
        return sheet(self.points, self.triangles[~self.steep(max_grade) & ~is_under])


def sheet(points: np.ndarray, triangles: np.ndarray) -> Part:
    """Return a part that has no inside."""
    return Part(np.asarray(points, float), triangles, np.zeros(len(triangles), bool))


def mesh(points: np.ndarray, triangles: np.ndarray) -> Part:
    """Return a part whose closed pieces are solid. A hole may be a door, so none is capped."""
    mended = solids.mend(points, triangles, max_holes=0)
    return Part(np.asarray(points, float), mended.triangles, mended.solid & mended.watertight)


def joined(parts: Iterable[Part]) -> Part:
    each = [sheet(np.zeros((0, 3)), np.zeros((0, 3), np.int32)), *parts]
    firsts = np.cumsum([0, *(len(part.points) for part in each)])
    triangles = [part.triangles + first for part, first in zip(each, firsts, strict=False)]
    return Part(
        np.vstack([part.points for part in each]),
        np.vstack(triangles).astype(np.int32),
        np.concatenate([part.solid for part in each]),
    )


def ground(static: Arrays) -> Part | None:
    """Return a job's ground, if it has one."""
    if not layout.is_in(static):
        return None
    origin, points, triangles = layout.stored(static)
    return mesh(points + origin, triangles)


def level(centre: np.ndarray) -> Part:
    """Return a level floor round a point, too large to walk off."""
    points, triangles = _unit_shape(colliders.PLANE)
    return sheet(points * ENDLESS + centre, triangles)


def collider_shape(static: Arrays, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and triangles of a job's collider, in the space of its matrix."""
    shape = static[colliders.KINDS][index, 0]
    if shape == colliders.MESH:
        return static[colliders.vertices(index)], static[colliders.triangles(index)]
    return _unit_shape(shape)


def collider_points(
    static: Arrays, index: int, matrix: np.ndarray, vertices: np.ndarray | None = None
) -> np.ndarray:
    """Return a job's collider's points at a pose. `vertices` are those of a deformed mesh."""
    is_endless = static[colliders.KINDS][index, 2]
    axes = unit(matrix[:3, :3].T) * ENDLESS if is_endless else matrix[:3, :3].T
    points = collider_shape(static, index)[0] if vertices is None else vertices
    return points @ axes + matrix[:3, 3]


def collider(static: Arrays, index: int, matrix: np.ndarray) -> Part:
    """Return a job's collider at a pose."""
    points, triangles = collider_points(static, index, matrix), collider_shape(static, index)[1]
    is_container = static[colliders.KINDS][index, 1]
    return sheet(points, triangles) if is_container else mesh(points, triangles)


@functools.cache
def _unit_shape(shape: int) -> tuple[np.ndarray, np.ndarray]:
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], float)
    if shape == colliders.PLANE:
        return np.c_[square, np.zeros(4)], np.array([(0, 1, 2), (0, 2, 3)], np.int32)
    profile = [(0.0, -1.0), (1.0, -1.0), (1.0, 1.0), (0.0, 1.0)]
    if shape == colliders.BOX:
        return _lathed(square, profile)
    if shape == colliders.SPHERE:
        angles = np.linspace(0, math.pi, _RINGS + 1)
        profile = list(zip(np.sin(angles).round(12), -np.cos(angles), strict=True))
    turns = np.linspace(0, math.tau, _SIDES, endpoint=False)
    return _lathed(np.c_[np.cos(turns), np.sin(turns)], profile)


def _lathed(ring: np.ndarray, profile: list[tuple[float, float]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the surface through copies of a ring (n, 2), each at a scale and a height."""
    count = len(ring)
    points = np.vstack([np.c_[ring * scale + 0.0, np.full(count, z)] for scale, z in profile])
    triangles = []
    for row, at in itertools.product(range(len(profile) - 1), range(count)):
        a, b = row * count + at, row * count + (at + 1) % count
        if profile[row][0]:
            triangles.append((a, b, b + count))
        if profile[row + 1][0]:
            triangles.append((a, b + count, a + count))
    return points, np.array(triangles, np.int32)
