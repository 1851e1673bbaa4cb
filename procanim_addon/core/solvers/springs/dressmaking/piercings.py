"""Finds the edges that pierce faces near some points, and moves points until fewer do.

A *pair* is a row of five points: an edge's two ends, then a face's three corners.
"""

from __future__ import annotations

import math

import numpy as np

from ....compute.jit import aligned, bare_kernel, helper, kernel
from ....compute.lanes import WIDTH
from ....geometry import broad_phase
from ....geometry.broad_phase import Forest, find_pairs
from ..contact.detection import SEARCH

#: How many positions a point tries in one step.
_SAMPLES = 96
#: What a piercing costs besides its depth, over the step. Depth alone leads to grazing ones.
_TOLL = 0.25
#: Within this fraction of its length, an edge touches a face. Symmetry puts welds right on faces.
TOUCHING = 1e-3

_Triple = tuple[float, float, float]


class PairFinder:
    """Lists the pairs of some edges and faces, which have about the shape `points`.

    The faces must be from `broad_phase.in_tree_order`.
    """

    def __init__(self, points: np.ndarray, edges: np.ndarray, faces: np.ndarray) -> None:
        lists = [broad_phase.in_tree_order(points, edges), faces]
        self._forest, self._edge_count = broad_phase.build(lists), len(edges)
        self._slack = TOUCHING * float(np.abs(np.subtract(*points[edges.T])).max())

    def near(self, points: np.ndarray, chosen: np.ndarray, reach: float) -> np.ndarray:
        """Return the pairs that have a `chosen` point, and whose boxes are within `reach`."""
        forest, (positions, fresh) = self._forest, aligned(2, len(points), 4)
        positions[:, :3], fresh[:, 3] = points, chosen
        broad_phase.refit(0, 2, np.arange(2), forest, positions, fresh, 0, 0)
        # Contact's own type of record, or `find_pairs` would be compiled once more.
        searches = np.zeros(1, SEARCH)
        searches[["other", "last", "reach"]] = 1, self._edge_count, reach + self._slack
        columns = np.empty((2, 1 << 17), np.int32)
        while (count := _list(forest, searches, columns)) + WIDTH > columns.shape[1]:
            columns = np.empty((2, count + WIDTH), np.int32)
        edges, faces = columns[:, :count]
        return np.column_stack([*forest.indices[:2, edges], *forest.indices[:, faces]])


@bare_kernel
def _list(forest: Forest, searches: np.ndarray, columns: np.ndarray) -> int:
    return find_pairs(forest, searches[0], columns)


@helper
def _offset(points: np.ndarray, start: int, end: int) -> _Triple:
    return (
        points[end, 0] - points[start, 0],
        points[end, 1] - points[start, 1],
        points[end, 2] - points[start, 2],
    )


@helper
def _dot(a: _Triple, b: _Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def _cross(a: _Triple, b: _Triple) -> _Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def _depth(points: np.ndarray, pairs: np.ndarray, row: int, margin: float) -> float:
    """Return about how far an edge must move to leave its face, or 0 if they do not meet."""
    p, q, a = pairs[row, 0], pairs[row, 1], pairs[row, 2]
    normal = _cross(_offset(points, a, pairs[row, 3]), _offset(points, a, pairs[row, 4]))
    edge, squared = _offset(points, p, q), _dot(normal, normal)
    rise = _dot(normal, edge)
    if rise == 0:
        return 0.0
    along = _dot(normal, _offset(points, p, a)) / rise
    # How far inside the edge and the face they meet, as a fraction of those.
    inside = min(along, 1 - along) + margin
    for side in range(3):
        if inside <= 0:
            break
        start, end = pairs[row, 2 + side], pairs[row, 2 + (side + 1) % 3]
        inward = _cross(normal, _offset(points, start, end))
        weight = (_dot(inward, _offset(points, start, p)) + along * _dot(inward, edge)) / squared
        inside = min(inside, weight + margin)
    return max(inside, 0.0) * abs(rise) / math.sqrt(squared)


@kernel
def depths(points: np.ndarray, pairs: np.ndarray, margin: float) -> np.ndarray:
    """Return for each pair how deeply its edge pierces its face, in the points' unit.

    Both are first grown by the fraction `margin`, or shrunk if that is negative.
    """
    found = np.empty(len(pairs))
    for row in range(len(pairs)):
        found[row] = _depth(points, pairs, row, margin)
    return found


def step_clear(points: np.ndarray, pairs: np.ndarray, movers: np.ndarray, step: float) -> None:
    """Move each of `movers` in turn by up to `step`, to where its pairs are pierced the least."""
    moves, ends = np.zeros(len(points), bool), pairs.ravel()
    moves[movers] = True
    order = np.flatnonzero(moves[ends])
    order = order[np.argsort(ends[order], kind="stable")]
    ranges = np.searchsorted(ends[order], np.column_stack([movers, movers + 1]))
    _descend(points, pairs, order // 5, movers, ranges, _ball() * step, step)


def _ball() -> np.ndarray:
    """Return points that fill the unit ball evenly, from its centre outward."""
    i = np.arange(_SAMPLES)
    z, angle = 2 * (i * 0.7548776662 % 1) - 1, 2 * np.pi * (i * 0.5698402910 % 1)
    ring = np.sqrt(1 - z * z)
    radii = np.cbrt((i + 1) / _SAMPLES)[:, None]
    return np.column_stack([ring * np.cos(angle), ring * np.sin(angle), z]) * radii


@helper
def _cost(
    points: np.ndarray, pairs: np.ndarray, rows: np.ndarray, toll: float, enough: float
) -> float:
    """Return the sum of some piercings' depths and a `toll` each, or a part above `enough`."""
    total = 0.0
    for row in rows:
        depth = _depth(points, pairs, row, TOUCHING)
        total += depth + toll * (depth > 0)
        if total > enough:
            break
    return total


@helper
def _may_meet(points: np.ndarray, pair: np.ndarray, mover: int, step: float) -> bool:
    """Return False if some plane keeps a pair apart, wherever one of its points steps to."""
    edge, first = _offset(points, pair[0], pair[1]), _offset(points, pair[2], pair[3])
    second = _offset(points, pair[2], pair[4])
    # Enough for both to be grown by `TOUCHING`, after the step.
    size = math.sqrt(_dot(edge, edge) + _dot(first, first) + _dot(second, second))
    slack, normal = 8 * TOUCHING * (size + 2 * step), _cross(first, second)
    for plane in range(7):
        side = _offset(points, pair[2 + plane % 3], pair[2 + (plane + 1) % 3])
        axis = normal if plane == 0 else _cross(side, normal if plane > 3 else edge)
        scale = math.sqrt(_dot(axis, axis))
        low = face_low = np.inf
        high = face_high = -np.inf
        for corner in range(5):
            along = _dot(axis, _offset(points, mover, pair[corner]))
            play = scale * step * (pair[corner] == mover)
            if corner < 2:
                low, high = min(low, along - play), max(high, along + play)
            else:
                face_low, face_high = min(face_low, along - play), max(face_high, along + play)
        if max(low - face_high, face_low - high) > slack * scale:
            return False
    return True


@kernel
def _descend(
    points: np.ndarray,
    pairs: np.ndarray,
    rows: np.ndarray,
    movers: np.ndarray,
    ranges: np.ndarray,
    offsets: np.ndarray,
    step: float,
) -> None:
    """Give each mover its best offset. Its `ranges` say which of `rows` are its pairs."""
    toll = _TOLL * step
    for i in range(len(movers)):
        point, own = movers[i], rows[ranges[i, 0] : ranges[i, 1]]
        lowest = _cost(points, pairs, own, toll, np.inf)
        if lowest == 0:
            continue
        kept = 0
        for row in own:
            own[kept] = row
            kept += _may_meet(points, pairs[row], point, step)
        own = own[:kept]
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        best, sums, clear = (x, y, z), (0.0, 0.0, 0.0), 0
        for k in range(len(offsets) + 1):
            if k < len(offsets):
                tried = x + offsets[k, 0], y + offsets[k, 1], z + offsets[k, 2]
            elif clear:  # The middle of the clear positions has the most room.
                tried = sums[0] / clear, sums[1] / clear, sums[2] / clear
            else:
                break
            points[point, 0], points[point, 1], points[point, 2] = tried
            depth = _cost(points, pairs, own, toll, lowest)
            if depth == 0:
                sums = sums[0] + tried[0], sums[1] + tried[1], sums[2] + tried[2]
                clear += 1
            # It is not worth moving for a slight gain.
            if depth < 0.9 * lowest or (depth == 0 and k == len(offsets)):
                best, lowest = tried, depth
        points[point, 0], points[point, 1], points[point, 2] = best
