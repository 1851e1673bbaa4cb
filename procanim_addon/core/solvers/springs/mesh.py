"""The artist's mesh as point masses: welded, in Hilbert order for the cache, and in parts."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...compute.jit import helper, kernel
from ...geometry import hilbert
from .piecewise import piecewise

#: As a fraction of the mesh's size. A shorter edge has no usable direction.
_ZERO_LENGTH = 1e-6


class Pose(NamedTuple):
    """A mesh as the animation alone has it at some time."""

    linear: np.ndarray  # (3, 3): how the object is rotated and scaled from rest.
    points: np.ndarray  # (n, 3), from the body's origin.


class Pattern(NamedTuple):
    """A rest shape apart from the starting one. Triangles that meet at a seam need not touch."""

    points: np.ndarray  # (n, 3): a position for each point. At a seam, that in one of its panels.
    corners: np.ndarray  # (t, 3, 3): each triangle's corners.


@dataclass(frozen=True)
class Mesh:
    """A welded mesh. Its *points* are simulated; *vertices* are the artist's."""

    points: np.ndarray  # (n, 3) float64, as it starts, in the world's axes.
    edges: np.ndarray  # (e, 2), each once, the lower number first.
    triangles: np.ndarray  # (t, 3).
    point_of_vertex: np.ndarray  # For each of the artist's vertices, its point.
    vertex_of_point: np.ndarray  # For each point, the vertex whose animation it follows.
    #: The shape at rest, which lengths, areas and angles come from. If None, `points` are at rest.
    pattern: Pattern | None = None
    #: For each triangle, its row in the job.
    source_triangles: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    def distances(self, pairs: np.ndarray) -> np.ndarray:
        """Return how far apart pairs of points start."""
        return piecewise(lambda s: [norms(np.subtract(*self.corners(pairs[s])))], len(pairs))[0]

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        """Return how far apart pairs of points are at rest.

        At a seam that is known only within a triangle, or across two that share a side.
        """
        if self.pattern is None:
            return self.distances(pairs)
        lengths = norms(np.subtract(*self.pattern.points[pairs.T]).T)
        keys = self.pair_keys(pairs)
        for known, values in self._pattern_lengths:
            slots = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            lengths = np.where(known[slots] == keys, values[slots], lengths)
        return lengths

    def rest_corners(self, some: slice = slice(None)) -> np.ndarray:
        """Return the triangles at rest, laid out as by `corners`."""
        if self.pattern is None:
            return self.corners(self.triangles[some])
        return self.pattern.corners[some].transpose(1, 2, 0)

    def shared_sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs of rows of `triangle_sides` that are the same edge.

        Where more than two faces meet, each is paired with the next, and first within its panel.
        """
        keys = self.side_keys
        if self.pattern is None:
            order = np.argsort(keys, kind="stable")
        else:
            middles = self.pattern.corners + np.roll(self.pattern.corners, -1, axis=1)
            order = np.lexsort([*middles.reshape(-1, 3).T, keys])
        keys = keys.take(order)
        shared = np.flatnonzero(keys[1:] == keys[:-1])
        return order[shared], order[shared + 1]

    def rest_flaps(self, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs of triangles at rest, as (4, 3, m), and which are joined by a seam.

        They are given by their `shared_sides`. The corners are the ends of side `one`, then the far
        corner of each triangle. Across a seam, the second triangle is laid flat beside the first.
        """
        first, second = (s - s % 3 + (s + np.arange(3)[:, None]) % 3 for s in (one, other))
        points = self.triangles.ravel()
        if self.pattern is None:
            return self.corners(points[np.vstack([first, second[2]])].T), np.zeros(len(one), bool)
        second[:2] = np.where(points[first[0]] == points[second[0]], second[:2], second[1::-1])
        rest = self.pattern.corners.reshape(-1, 3)
        (a, b, c), (p, q, d) = rest[first].swapaxes(1, 2), rest[second].swapaxes(1, 2)
        is_seam = ((a != p) | (b != q)).any(axis=0)
        edge, own_edge = _unit(b - a), _unit(q - p)
        outward = _unit(cross_products(edge, cross_products(edge, c - a)))
        along, height = np.sum((d - p) * own_edge, axis=0), norms(cross_products(d - p, own_edge))
        flat = a + edge * along + outward * height
        return np.array([a, b, c, np.where(is_seam, flat, d)]), is_seam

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
    def side_keys(self) -> np.ndarray:
        """The `pair_keys` of the `triangle_sides`."""
        keys = np.empty(self.triangles.shape, np.int64)
        for side in range(3):
            keys[:, side] = self.pair_keys(self.triangles[:, [side, (side + 1) % 3]])
        return keys.ravel()

    @cached_property
    def _axes(self) -> np.ndarray:
        return np.ascontiguousarray(self.points.T)

    @cached_property
    def _pattern_lengths(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Sorted `pair_keys` with their mean rest lengths: across two triangles, then of sides."""
        one, other = self.shared_sides()
        far, rest = np.roll(self.triangles, 1, axis=1).ravel(), self.rest_corners()
        (_, _, c, d), _ = self.rest_flaps(one, other)
        sides = np.linalg.norm(np.roll(rest, -1, axis=0) - rest, axis=1).T.ravel()
        tables = []
        for pairs, lengths in (
            (np.column_stack([far[one], far[other]]), norms(d - c)),
            (triangle_sides(self.triangles), sides),
        ):
            keys, which = np.unique(self.pair_keys(pairs), return_inverse=True)
            if len(keys):
                tables.append((keys, np.bincount(which, lengths) / np.bincount(which)))
        return tables

    @cached_property
    def _side_uses(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted `pair_keys` of the triangles' sides, and how many triangles have each."""
        return np.unique(self.side_keys, return_counts=True)

    @cached_property
    def loose_edges(self) -> np.ndarray:
        """For each edge, whether no triangle has it."""
        sides, keys = np.append(self._side_uses[0], -1), self.pair_keys(self.edges)
        return sides[slots_in(sides[:-1], keys)] != keys

    @cached_property
    def areas(self) -> np.ndarray:
        def measure(some: slice) -> list[np.ndarray]:
            a, b, c = self.rest_corners(some)
            return [norms(cross_products(b - a, c - a)) / 2]

        return piecewise(measure, len(self.triangles))[0]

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
        count, (sides, uses), pattern = self.parts.max() + 1, self._side_uses, self.pattern
        opened = np.bincount(self.parts[sides // len(self.points)], uses % 2, count) > 0
        if opened.all():
            return np.zeros(count)
        # Panels that lie apart at rest enclose nothing.
        seamless = pattern and np.array_equal(pattern.points[self.triangles], pattern.corners)
        a, b, c = self.rest_corners() if seamless else self.corners(self.triangles)
        cones = np.sum(a * cross_products(b, c), axis=0) / 6
        return np.where(opened, 0, np.bincount(self.parts[self.triangles[:, 0]], cones, count))


def norms(vectors: np.ndarray) -> np.ndarray:
    """Return the lengths of vectors (3, m)."""
    return np.sqrt(np.einsum("am,am->m", vectors, vectors))


def slots_in(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return where keys belong among sorted ones."""
    return piecewise(lambda some: [np.searchsorted(known, keys[some])], len(keys))[0]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(norms(vectors), 1e-300)


def cross_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cross products of vectors (3, m)."""
    return np.array([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def triangle_sides(triangles: np.ndarray) -> np.ndarray:
    """Return each triangle's sides in turn, as (3 t, 2). Side i is opposite corner i + 2."""
    return triangles.take([0, 1, 1, 2, 2, 0], axis=1).reshape(-1, 2)


def weld(
    points: np.ndarray,
    edges: np.ndarray,
    triangles: np.ndarray,
    coincident: bool,
    pattern: Pattern | None = None,
) -> Mesh:
    """Merge the ends of edges with no length and, with `coincident`, vertices at one position.

    `pattern` is the rest shape of the given points and triangles.
    """
    given = Mesh(points, edges, triangles, *np.zeros((2, 0), np.int32))
    axes = given._axes
    same = edges.compress(given.distances(edges) <= _ZERO_LENGTH * np.ptp(axes, axis=1).max(), 0)
    if coincident:
        order = np.lexsort(axes)
        equal = np.flatnonzero(~np.diff(axes.take(order, axis=1)).any(axis=0))
        same = np.vstack([same, np.column_stack([order[equal], order[equal + 1]])])
    labels = _connected_components(len(points), same.astype(np.int32))
    first = np.unique(labels, return_index=True)[1]
    order = np.empty(len(first), np.uint32)
    hilbert.sort(axes.take(first, axis=1).astype("f4"), order, np.empty((3, len(first)), "u4"))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    welded = ranks.take(labels)

    triangles = welded.take(triangles)
    a, b, c = triangles.T
    proper = np.flatnonzero((a != b) & (b != c) & (c != a))
    lowest = np.minimum(np.minimum(a, b), c)[proper]
    sources = proper[np.argsort(lowest, kind="stable")]
    triangles = triangles.take(sources, axis=0)
    chosen = first[order]
    draft = Mesh(points.take(chosen, axis=0), welded.take(edges), triangles, welded, chosen)
    kept = draft.key_pairs(np.unique(draft.pair_keys(draft.edges)[np.not_equal(*draft.edges.T)]))
    if pattern:
        pattern = Pattern(pattern.points[draft.vertex_of_point], pattern.corners[sources])
    return Mesh(draft.points, kept, triangles, welded, draft.vertex_of_point, pattern, sources)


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
