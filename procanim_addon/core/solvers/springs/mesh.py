"""The artist's mesh as point masses: welded, in an order that is kind to the cache, in parts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...compute.jit import helper, kernel
from ...geometry import hilbert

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
        a, b = self.corners(pairs)
        return norms(b - a)

    def corners(self, items: np.ndarray) -> np.ndarray:
        """For items (m, k), their points as (k, 3, m): NumPy is slow along rows of three."""
        return self._axes.take(items.T, axis=1).swapaxes(0, 1)

    def keys(self, pairs: np.ndarray) -> np.ndarray:
        """One number for a pair of points, in either order."""
        return np.minimum(*pairs.T).astype(np.int64) * len(self.points) + np.maximum(*pairs.T)

    def pairs(self, keys: np.ndarray) -> np.ndarray:
        return np.column_stack(np.divmod(keys, len(self.points))).astype(np.int32)

    def summed(self, items: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each point, the sum of the values of the edges or triangles that it is in."""
        return np.bincount(items.ravel(), np.repeat(values, items.shape[1]), len(self.points))

    @cached_property
    def _axes(self) -> np.ndarray:
        return np.ascontiguousarray(self.points.T)

    @cached_property
    def areas(self) -> np.ndarray:
        a, b, c = self.corners(self.triangles)
        return norms(crossed(b - a, c - a)) / 2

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
        opened = np.bincount(self.parts[sides // len(self.points)], uses % 2, count) > 0
        a, b, c = self.corners(self.triangles)
        cones = np.sum(a * crossed(b, c), axis=0) / 6
        return np.where(opened, 0, np.bincount(self.parts[self.triangles[:, 0]], cones, count))


def norms(vectors: np.ndarray) -> np.ndarray:
    """Of vectors (3, m)."""
    return np.sqrt(np.einsum("am,am->m", vectors, vectors))


def crossed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of vectors (3, m)."""
    return np.array([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def sides_of(triangles: np.ndarray) -> np.ndarray:
    """(3 t, 2): each triangle's sides in turn. The corner opposite side i is corner i + 2."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def welded(points: np.ndarray, edges: np.ndarray, triangles: np.ndarray, seams: bool) -> Mesh:
    """Join the ends of edges with no length and, with `seams`, all vertices at one place."""
    lengths = norms((points.take(edges[:, 1], axis=0) - points.take(edges[:, 0], axis=0)).T)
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
    a, b, c = triangles.T
    whole = np.flatnonzero((a != b) & (b != c) & (c != a))
    lowest = np.minimum(np.minimum(a, b), c)[whole]
    triangles = triangles.take(whole[np.argsort(lowest, kind="stable")], axis=0)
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
