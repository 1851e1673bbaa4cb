"""The artist's mesh as point masses: welded, in Hilbert order for the cache, and in parts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...compute.jit import helper, kernel
from ...geometry import hilbert

#: As a fraction of the mesh's size. A shorter edge has no usable direction.
_ZERO_LENGTH = 1e-6


class Pose(NamedTuple):
    """A mesh as the animation alone has it at some time."""

    linear: np.ndarray  # (3, 3): how the object is rotated and scaled from rest.
    points: np.ndarray  # (n, 3), from the body's origin.


@dataclass(frozen=True)
class Mesh:
    """A welded mesh at rest. Its *points* are simulated; *vertices* are the artist's."""

    points: np.ndarray  # (n, 3) float64, at rest, in the world's axes.
    edges: np.ndarray  # (e, 2), each once, the lower number first.
    triangles: np.ndarray  # (t, 3).
    point_of_vertex: np.ndarray  # For each of the artist's vertices, its point.
    vertex_of_point: np.ndarray  # For each point, the lowest of its vertices.

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        a, b = self.corners(pairs)
        return norms(b - a)

    def corners(self, items: np.ndarray) -> np.ndarray:
        """Return the points of items (m, k) as (k, 3, m): NumPy is slow along rows of three."""
        return self._axes.take(items.T, axis=1).swapaxes(0, 1)

    def pair_keys(self, pairs: np.ndarray) -> np.ndarray:
        """Return one integer for each pair of points, the same in either order."""
        return np.minimum(*pairs.T).astype(np.int64) * len(self.points) + np.maximum(*pairs.T)

    def key_pairs(self, keys: np.ndarray) -> np.ndarray:
        """Return the pairs (m, 2) that `pair_keys` stand for, the lower point first."""
        return np.column_stack(np.divmod(keys, len(self.points))).astype(np.int32)

    def sum_at_points(self, items: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return, for each point, the sum of the values of the edges or triangles that it is in."""
        return np.bincount(items.ravel(), np.repeat(values, items.shape[1]), len(self.points))

    @cached_property
    def _axes(self) -> np.ndarray:
        return np.ascontiguousarray(self.points.T)

    @cached_property
    def areas(self) -> np.ndarray:
        a, b, c = self.corners(self.triangles)
        return norms(cross_products(b - a, c - a)) / 2

    @cached_property
    def parts(self) -> np.ndarray:
        """For each point, the number of the connected part that it is in."""
        return _connected_components(len(self.points), self.edges)

    @cached_property
    def spacing(self) -> float:
        """The median length of an edge, in metres."""
        return float(np.median(self.lengths(self.edges))) if len(self.edges) else 1.0

    @cached_property
    def volumes(self) -> np.ndarray:
        """Each part's signed volume: negative if it is inside out, and zero if it is open."""
        count = self.parts.max() + 1
        sides, uses = np.unique(self.pair_keys(triangle_sides(self.triangles)), return_counts=True)
        opened = np.bincount(self.parts[sides // len(self.points)], uses % 2, count) > 0
        a, b, c = self.corners(self.triangles)
        cones = np.sum(a * cross_products(b, c), axis=0) / 6
        return np.where(opened, 0, np.bincount(self.parts[self.triangles[:, 0]], cones, count))


def norms(vectors: np.ndarray) -> np.ndarray:
    """Return the lengths of vectors (3, m)."""
    return np.sqrt(np.einsum("am,am->m", vectors, vectors))


def cross_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cross products of vectors (3, m)."""
    return np.array([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def triangle_sides(triangles: np.ndarray) -> np.ndarray:
    """Return each triangle's sides in turn, as (3 t, 2). Side i is opposite corner i + 2."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def weld(points: np.ndarray, edges: np.ndarray, triangles: np.ndarray, coincident: bool) -> Mesh:
    """Merge the ends of edges with no length and, with `coincident`, vertices at one position."""
    lengths = norms((points.take(edges[:, 1], axis=0) - points.take(edges[:, 0], axis=0)).T)
    same = edges[lengths <= _ZERO_LENGTH * np.ptp(points, axis=0).max()]
    if coincident:
        order = np.lexsort(points.T)
        equal = np.flatnonzero((points[order[1:]] == points[order[:-1]]).all(axis=1))
        same = np.vstack([same, np.column_stack([order[equal], order[equal + 1]])])
    labels = _connected_components(len(points), same.astype(np.int32))
    first = np.unique(labels, return_index=True)[1]
    order = np.empty(len(first), np.uint32)
    hilbert.sort(np.array(points[first].T, "f4", order="C"), order, np.empty((3, len(first)), "u4"))
    welded = np.argsort(order).astype(np.int32)[labels]

    triangles = welded[triangles]
    a, b, c = triangles.T
    proper = np.flatnonzero((a != b) & (b != c) & (c != a))
    lowest = np.minimum(np.minimum(a, b), c)[proper]
    triangles = triangles.take(proper[np.argsort(lowest, kind="stable")], axis=0)
    draft = Mesh(points[first[order]], welded[edges], triangles, welded, first[order])
    kept = draft.key_pairs(
        np.unique(draft.pair_keys(draft.edges[draft.edges[:, 0] != draft.edges[:, 1]]))
    )
    return Mesh(draft.points, kept, triangles, welded, draft.vertex_of_point)


@helper
def _find_root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _connected_components(count: int, pairs: np.ndarray) -> np.ndarray:
    """Label the sets of items that `pairs` join, from 0, by union-find."""
    parents, labels = np.empty(count, np.int64), np.empty(count, np.int32)
    for item in range(count):
        parents[item] = item
    for pair in range(len(pairs)):
        a = _find_root(parents, np.int64(pairs[pair, 0]))
        b = _find_root(parents, np.int64(pairs[pair, 1]))
        parents[max(a, b)] = min(a, b)
    found = 0
    for item in range(count):
        root = _find_root(parents, item)
        labels[item] = found if root == item else labels[root]
        found += root == item
    return labels
