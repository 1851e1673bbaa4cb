"""Finds where the mesh is near itself: a vertex to a triangle, or an edge to an edge.

Each such pair gets the plane between them as the stage begins. While its four points keep to their
sides of that plane, which `touching.keep_apart` sees to, they cannot cross.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..blocks import Blocks
from ..colliders import layout as tree
from ..colliders import trees
from ..colliders.triangles import blend, nearest
from ..colliders.walking import column_of, leaf_of, next_node
from ..jit import aligned, bare_helper, bare_kernel
from ..lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    least,
    load_vec,
    most,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ..vectors import TINY, Lanes, Record, Vec, clamp, largest, length
from .batches import Batch
from .body import Body
from .mesh import sides_of

#: Pairs are found within this many thicknesses, and their closing in the stage.
REACH = 1.8
#: Of their distance at rest, the most that two near parts are held apart.
_NEAR = 0.6
_BLOCK = 2048


class _Tree:
    """Over triangles, or over edges as triangles with no width."""

    def __init__(self, body: Body, items: np.ndarray) -> None:
        self.records = np.zeros(1, tree.COLLIDER)
        self.records["count"] = self.count = len(items)
        self.items = trees.ordered(body.mesh.points, items)
        self.tables = trees.tables([self.records[0]])
        #: Each corner's row in the body, then its position at rest.
        self.fixed = aligned(12, len(self.items))
        self.fixed[:3], self.fixed[3:] = self.items.T, body.mesh.points[self.items].reshape(-1, 9).T

    def fit(self, ends: tuple[np.ndarray, np.ndarray]) -> None:
        for half, points in enumerate(ends):
            tables = (np.split(table, 2)[half] for table in self.tables)
            trees.refit(self.records[0], points, self.items, *tables)


class Layers:
    def __init__(self, body: Body, thickness: float) -> None:
        self._body, mesh = body, body.mesh
        self.thickness = thickness or mesh.spacing / 4
        edges = mesh.pairs(np.unique(mesh.keys(np.vstack([mesh.edges, sides_of(mesh.triangles)]))))
        self._edges = _Tree(body, edges[:, [0, 1, 1]])
        self._faces = _Tree(body, mesh.triangles) if len(mesh.triangles) else None
        self._vertices = np.repeat(np.arange(body.count, dtype=np.int32)[:, None], 3, axis=1)
        self._rest, self._blocks = mesh.points.astype(np.float32), Blocks(0)

    def find(self, state: np.ndarray, steps: int) -> Batch:
        start = np.ascontiguousarray(state[0, : self._body.count, :3])
        ends = start, start + state[1, : self._body.count, :3] * np.float32(steps)
        found = self._search(self._edges, self._edges.items[: self._edges.count], ends)
        if self._faces:
            found += self._search(self._faces, self._vertices, ends)
        return np.vstack([rows for rows, _ in found]), np.vstack([numbers for _, numbers in found])

    def fastest(self, moves: np.ndarray, layers: Batch) -> float:
        """The longest move of one layer past a near one."""
        return _fastest(moves, *layers)

    def _search(
        self, among: _Tree, items: np.ndarray, ends: tuple[np.ndarray, np.ndarray]
    ) -> list[Batch]:
        among.fit(ends)
        args: tuple[Any, ...] = (
            items,
            *ends,
            self._rest,
            among.records,
            *among.tables,
            among.fixed,
            self.thickness,
        )
        args += (self._faces is not None,)

        def work(first: int, last: int, _: np.ndarray) -> Batch:
            room = 8 * (last - first)
            while True:
                rows, numbers = np.empty((room, 4), np.int32), np.empty((room, 8), np.float32)
                count = _pairs(first, last, *args, rows, numbers)
                if count <= room:
                    return rows[:count], numbers[:count]
                room = count

        return self._blocks.run(work, 0, len(items), _BLOCK)


@bare_kernel
def _fastest(moves: np.ndarray, rows: np.ndarray, numbers: np.ndarray) -> float:
    most_squared = 0.0
    for i in range(len(rows)):
        x = y = z = 0.0
        for corner in range(4):
            row, weight = np.uint32(rows[i, corner]), numbers[i, corner]
            x, y, z = (
                x + weight * moves[row, 0],
                y + weight * moves[row, 1],
                z + weight * moves[row, 2],
            )
        most_squared = max(most_squared, x * x + y * y + z * z)
    return np.sqrt(most_squared)


@bare_helper
def _point(points: np.ndarray, row: int) -> Vec:
    return vec(points[row, 0], points[row, 1], points[row, 2])


@bare_helper
def _between(a: Vec, b: Vec, c: Vec, d: Vec) -> tuple[Lanes, Lanes]:
    """The shares along two segments at which they are nearest (Ericson 2005, 5.1.9)."""
    u, v, w = b - a, d - c, a - c
    uu, uv, vv, uw, vw = (
        most(dot(u, u), 1e-20),
        dot(u, v),
        most(dot(v, v), 1e-20),
        dot(u, w),
        dot(v, w),
    )
    skew = uu * vv - uv * uv
    s = where(skew > 1e-6 * uu * vv, clamp((uv * vw - vv * uw) / skew, 0.0, 1.0), 0.5)
    t = clamp((uv * s + vw) / vv, 0.0, 1.0)
    return clamp((uv * t - uw) / uu, 0.0, 1.0), t


@bare_kernel
def _pairs(
    first: int,
    last: int,
    items: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    rests: np.ndarray,
    records: np.ndarray,
    corners: np.ndarray,
    boxes: np.ndarray,
    fixed: np.ndarray,
    thickness: float,
    faces: bool,
    rows: np.ndarray,
    numbers: np.ndarray,
) -> int:
    """The pairs of some vertices (i, i, i) or edges (i, j, j). Returns how many, even past room."""
    mesh: Record = records[0]
    work, reach, count = scratch(), np.float32(REACH * thickness), 0
    for item in range(first, last):
        i, j = items[item, 0], items[item, 1]
        a, b, late_a, late_b = (
            _point(starts, i),
            _point(starts, j),
            _point(ends, i),
            _point(ends, j),
        )
        low, high, late_low, late_high = (
            least(a, b),
            most(a, b),
            least(late_a, late_b),
            most(late_a, late_b),
        )
        level, node, column = mesh.depth, 0, column_of(mesh, mesh.depth, 0)
        while level >= 0:
            children = 0
            if level:
                under = least(
                    load_vec(boxes, 0, column) - high, load_vec(boxes, 6, column) - late_high
                )
                over = least(
                    low - load_vec(boxes, 3, column), late_low - load_vec(boxes, 9, column)
                )
                children = bits(largest(most(under, over)) < reach)
                if i != j:  # Each pair of edges once: skip the boxes of those before this one.
                    children &= -1 << max((item >> 4 * level) - node * WIDTH, 0)
            else:
                early, late = (
                    leaf_of(corners, 0, column),
                    leaf_of(corners, tree.CORNER_ROWS, column),
                )
                theirs, place = load_vec(fixed, 0, column), lane_numbers() + column
                apart = least(abs(theirs - i), abs(theirs - j))
                lanes = (largest(-apart) < 0.0) & (place < mesh.count)
                if i == j:
                    own, weights = splat(0.0), nearest(a, early, splat(0.0))[2]
                else:
                    own, along = _between(a, b, early[0], early[1])
                    weights = vec(1.0 - along, along, 0.0)
                    # An end that is nearest is a vertex near a triangle, if there are triangles.
                    inner = (least(own, along) > 0.0) & (most(own, along) < 1.0)
                    lanes &= (place > item) & (inner | (own < (0.0 if faces else 2.0)))
                offset = a + (b - a) * own - blend(early, weights)
                distance = length(offset)
                normal = offset * (1.0 / most(distance, TINY))
                later = dot(late_a + (late_b - late_a) * own - blend(late, weights), normal)
                lanes &= (least(distance, later) < reach) & (distance > 1e-3 * thickness)
                waiting = bits(lanes)
                if waiting:
                    resting = _point(rests, i) + (_point(rests, j) - _point(rests, i)) * own
                    room = length(resting - blend(leaf_of(fixed, 3, column), weights)) * _NEAR
                    store(work, 1, 0, vec(1.0 - own, own, least(room, thickness)))
                    store(work, 4, 0, -weights)
                    store(work, 7, 0, normal)
                while waiting:
                    lane = trailing_zeros(waiting)
                    waiting &= waiting - 1
                    if count < len(rows):
                        own_count = 1 if i == j else 2
                        rows[count, 0], numbers[count, 0] = i, work[1, lane]
                        rows[count, 1], numbers[count, 1] = j, work[2, lane]
                        for corner in range(4 - own_count):
                            rows[count, own_count + corner] = fixed[corner, column + lane]
                            numbers[count, own_count + corner] = work[4 + corner, lane]
                        for axis in range(3):
                            numbers[count, 4 + axis] = work[7 + axis, lane]
                        numbers[count, 7] = work[3, lane]
                    count += 1
            level, node, column = next_node(mesh, work, level, node, children)
    return count
