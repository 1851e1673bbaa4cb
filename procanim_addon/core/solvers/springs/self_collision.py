"""Finds where the mesh is near itself: a vertex to a triangle, or an edge to an edge.

Each such pair gets the plane between them as the stage begins. While its four points keep to their
sides of that plane, which `touching.keep_apart` sees to, they cannot cross.
"""

from __future__ import annotations

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.float4 import gather
from ...compute.jit import aligned, bare_helper, bare_kernel, parallel
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ...compute.vectors import TINY, Lanes, Vec, clamp, length
from ...physics.colliders.triangles import blend, nearest
from .batches import Batch
from .body import Body
from .broad_phase import fit, near, tree_of
from .mesh import sides_of

#: Pairs are found within this many thicknesses, and their closing in the stage.
REACH = 1.8
#: Of their distance at rest, the most that two near parts are held apart.
_NEAR = 0.6
_BLOCK = 4096


class Layers:
    def __init__(self, body: Body, thickness: float) -> None:
        mesh = body.mesh
        self.thickness = thickness or mesh.spacing / 4
        edges = mesh.pairs(np.unique(mesh.keys(np.vstack([mesh.edges, sides_of(mesh.triangles)]))))
        self._trees = [tree_of(mesh.points, edges)]
        searches = [(self._trees[0], self._trees[0])]
        if len(mesh.triangles):
            vertices = tree_of(mesh.points, np.arange(body.count)[:, None])
            searches.append((vertices, tree_of(mesh.points, mesh.triangles)))
            self._trees += searches[-1]
        self._blocks = [
            (own, other, first, min(first + _BLOCK, own[1].shape[1]))
            for own, other in searches
            for first in range(0, own[1].shape[1], _BLOCK)
        ]
        #: For each block, how many near boxes to expect.
        self._rooms = [0] * len(self._blocks)
        self._rest = aligned(body.count, 4)
        self._rest[:, :3] = mesh.points

    def find(self, state: np.ndarray, steps: int) -> Batch:
        for tree in self._trees:
            fit(tree, state, steps)
        found: dict[int, Batch] = {}

        def work(first: int, last: int) -> None:
            for block in range(first, last):
                found[block] = self._search(block, state, steps)

        parallel(work, len(self._blocks), grain=1)
        rows, numbers = zip(*(found[block] for block in range(len(found))), strict=True)
        return np.vstack(rows), np.vstack(numbers)

    def fastest(self, moves: np.ndarray, layers: Batch) -> float:
        """The longest move of one layer past a near one."""
        return _fastest(moves, *layers)

    def _search(self, block: int, state: np.ndarray, steps: int) -> Batch:
        own, other, first, last = self._blocks[block]
        while True:
            room = self._rooms[block]
            listed = np.empty((4, room + WIDTH), np.int32)
            count = near(own, other, first, last, np.float32(REACH * self.thickness), listed)
            self._rooms[block] = count + count // 4
            if count <= room:
                break
        listed[:, count : count + WIDTH] = 0
        rows, numbers = np.empty((count, 4), np.int32), np.empty((count, 8), np.float32)
        kinds = own is other, len(self._trees) > 1
        count = _pairs(listed, state, self._rest, steps, self.thickness, *kinds, rows, numbers)
        # So that the steps sweep over the mesh, and settle one vertex's contacts together.
        order = np.argsort(rows[:count, 0], kind="stable")
        return rows.take(order, axis=0), numbers.take(order, axis=0)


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
def _between(a: Vec, b: Vec, c: Vec, d: Vec) -> tuple[Lanes, Lanes]:
    """The shares along two segments at which they are nearest (Ericson 2005, 5.1.9)."""
    u, v, w = b - a, d - c, a - c
    uu, uv, vv, uw, vw = (
        maximum(dot(u, u), 1e-20),
        dot(u, v),
        maximum(dot(v, v), 1e-20),
        dot(u, w),
        dot(v, w),
    )
    skew = uu * vv - uv * uv
    s = where(skew > 1e-6 * uu * vv, clamp((uv * vw - vv * uw) / skew, 0.0, 1.0), 0.5)
    t = clamp((uv * s + vw) / vv, 0.0, 1.0)
    return clamp((uv * t - uw) / uu, 0.0, 1.0), t


@bare_helper
def _sum(table: np.ndarray, listed: np.ndarray, i: int, own: Lanes, theirs: Vec) -> Vec:
    """From one part to the other, where rows 1 to 3 weigh `theirs` and row 0 weighs `own`."""
    corners = (
        gather(table, listed, 1, i)[0],
        gather(table, listed, 2, i)[0],
        gather(table, listed, 3, i)[0],
    )
    return gather(table, listed, 0, i)[0] * own - blend(corners, theirs)


@bare_kernel
def _pairs(
    listed: np.ndarray,
    state: np.ndarray,
    rests: np.ndarray,
    steps: int,
    thickness: float,
    edges: bool,
    faces: bool,
    rows: np.ndarray,
    numbers: np.ndarray,
) -> int:
    """Keep those of the pairs that `near` listed which do come near. Returns how many."""
    work, reach, count = scratch(), np.float32(REACH * thickness), 0
    for i in range(0, len(rows), WIDTH):
        a, b = gather(state[0], listed, 0, i)[0], gather(state[0], listed, 1, i)[0]
        c, d = gather(state[0], listed, 2, i)[0], gather(state[0], listed, 3, i)[0]
        lanes = lane_numbers() < len(rows) - i
        if edges:
            share, along = _between(a, b, c, d)
            own, theirs = 1.0 - share, vec(-share, 1.0 - along, along)
            offset = a + (b - a) * share - (c + (d - c) * along)
            if faces:  # An end that is nearest is a vertex near a triangle.
                lanes &= (minimum(share, along) > 0.0) & (maximum(share, along) < 1.0)
                if not bits(lanes):
                    continue
        else:
            own, theirs = splat(1.0), nearest(a, (b, c, d), splat(0.0))[2]
            offset = a - blend((b, c, d), theirs)
        distance = length(offset)
        normal = offset * (1.0 / maximum(distance, TINY))
        later = distance + dot(_sum(state[1], listed, i, own, theirs), normal) * steps
        waiting = bits(lanes & (minimum(distance, later) < reach) & (distance > 1e-3 * thickness))
        if not waiting:
            continue
        store(work, 0, 0, own)
        store(work, 1, 0, -theirs)
        store(work, 4, 0, normal)
        store(work, 7, 0, minimum(length(_sum(rests, listed, i, own, theirs)) * _NEAR, thickness))
        while waiting:
            lane = trailing_zeros(waiting)
            waiting &= waiting - 1
            for corner in range(4):
                rows[count, corner] = listed[corner, i + lane]
            for row in range(8):
                numbers[count, row] = work[row, lane]
            count += 1
    return count
