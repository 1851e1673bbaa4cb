"""The artist's mesh as point masses: welded, in an order that is kind to the cache, in parts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import hilbert
from ..jit import helper, kernel

#: Of the mesh's size. A shorter edge has no direction to speak of.
_NO_LENGTH = 1e-6


@dataclass(frozen=True)
class Mesh:
    points: np.ndarray  # (n, 3) float64, at rest, in the world's axes.
    edges: np.ndarray  # (e, 2), each once, the lower number first.
    triangles: np.ndarray  # (t, 3).
    merged: np.ndarray  # For each of the artist's vertices, its point.
    first: np.ndarray  # For each point, the lowest of its vertices.

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.points[pairs[:, 1]] - self.points[pairs[:, 0]], axis=1)

    def keys(self, pairs: np.ndarray) -> np.ndarray:
        """One number for a pair of points, in either order."""
        return pairs.min(axis=1).astype(np.int64) * len(self.points) + pairs.max(axis=1)

    def pairs(self, keys: np.ndarray) -> np.ndarray:
        return np.column_stack(np.divmod(keys, len(self.points))).astype(np.int32)

    def summed(self, items: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each point, the sum of the values of the edges or triangles that it is in."""
        return np.bincount(items.ravel(), np.repeat(values, items.shape[1]), len(self.points))

    @cached_property
    def areas(self) -> np.ndarray:
        a, b, c = self.points[self.triangles.T]
        return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2

    @cached_property
    def parts(self) -> np.ndarray:
        """For each point, the number of the connected part that it is in."""
        return _labels(len(self.points), self.edges)

    @cached_property
    def spacing(self) -> float:
        """The length of a usual edge."""
        return float(np.median(self.lengths(self.edges))) if len(self.edges) else 1.0

    @cached_property
    def volumes(self) -> np.ndarray:
        """Of each part; under zero if it is inside out, and zero if it is open."""
        count = self.parts.max() + 1
        sides, uses = np.unique(self.keys(sides_of(self.triangles)), return_counts=True)
        opened = np.bincount(self.parts[self.pairs(sides)[:, 0]], uses % 2, count) > 0
        cones = np.linalg.det(self.points[self.triangles]) / 6
        return np.where(opened, 0, np.bincount(self.parts[self.triangles[:, 0]], cones, count))


def sides_of(triangles: np.ndarray) -> np.ndarray:
    """(3 t, 2): each triangle's sides in turn. The corner opposite side i is corner i + 2."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def welded(points: np.ndarray, edges: np.ndarray, triangles: np.ndarray, seams: bool) -> Mesh:
    """Join the ends of edges with no length and, with `seams`, all vertices at one place."""
    lengths = np.linalg.norm(points[edges[:, 1]] - points[edges[:, 0]], axis=1)
    same = edges[lengths <= _NO_LENGTH * np.ptp(points, axis=0).max()]
    if seams:
        order = np.lexsort(points.T)
        equal = np.flatnonzero((points[order[1:]] == points[order[:-1]]).all(axis=1))
        same = np.vstack([same, np.column_stack([order[equal], order[equal + 1]])])
    labels = _labels(len(points), same.astype(np.int32))
    first = np.unique(labels, return_index=True)[1]
    order = np.empty(len(first), np.uint32)
    hilbert.sort(np.array(points[first].T, "f4", order="C"), order, np.empty((3, len(first)), "u4"))
    merged = np.argsort(order).astype(np.int32)[labels]

    triangles = merged[triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    triangles = triangles[np.argsort(triangles.min(axis=1), kind="stable")]
    rough = Mesh(points[first[order]], merged[edges], triangles, merged, first[order])
    kept = rough.pairs(np.unique(rough.keys(rough.edges[rough.edges[:, 0] != rough.edges[:, 1]])))
    return Mesh(rough.points, kept, triangles, merged, rough.first)


@helper
def _root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _labels(count: int, pairs: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the sets that the pairs join."""
    parents, labels = np.empty(count, np.int64), np.empty(count, np.int32)
    for item in range(count):
        parents[item] = item
    for pair in range(len(pairs)):
        a, b = _root(parents, np.int64(pairs[pair, 0])), _root(parents, np.int64(pairs[pair, 1]))
        parents[max(a, b)] = min(a, b)
    found = 0
    for item in range(count):
        root = _root(parents, item)
        labels[item] = found if root == item else labels[root]
        found += root == item
    return labels
