"""Finds the vertices that are inside solid colliders, and the nearest way out for each.

Inside means that the solids' surfaces, with their holes capped, wind round the point. So parts
that overlap are one solid, and a face that lies within another part is no way out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.bits import count_bits, trailing_zeros
from ....compute.float4 import gather
from ....compute.jit import bare_helper, bare_kernel, routine
from ....compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    load,
    maximum,
    minimum,
    scratch,
    store,
    vec,
)
from ....compute.vectors import Vec, cross, length, unit
from ....geometry.broad_phase import Forest, child_boxes
from ....geometry.bvh_traversal import next_node, root
from .pairs import closest
from .records import VERTEX_FACE

#: Values of `Solids.grades`. A face of a sheet has 0.
CAPPED, WATERTIGHT = 1, 2
# Values of `Solids.exposed`, where 0 is not yet known.
_EXPOSED, _BURIED = 1, 2
#: In metres. Rays start this far to one side, so that they do not run along modelled edges.
_ASIDE_Y, _ASIDE_Z = 1.37e-6, 2.11e-6


class Solids(NamedTuple):
    """The colliders that act on one member. All their trees must be fitted to the present."""

    faces: np.ndarray  # The numbers of their trees of faces.
    closed: np.ndarray  # Those, and the numbers of their trees of caps.
    containers: int  # How many of them face inward, so that all outside them is solid.
    grades: np.ndarray  # (1, columns) float32: for each of the forest's items, how closed it is.
    exposed: np.ndarray  # (columns,) int8: work space, to be cleared whenever they move.


@bare_helper
def _corners(
    forest: Forest, positions: np.ndarray, column: int, point: Vec
) -> tuple[Vec, Vec, Vec]:
    """Return the corners of sixteen faces, relative to a point."""
    a, b = (
        gather(positions, forest.indices, 0, column),
        gather(positions, forest.indices, 1, column),
    )
    return a[0] - point, b[0] - point, gather(positions, forest.indices, 2, column)[0] - point


@routine
def _is_inside(
    forest: Forest, solids: Solids, positions: np.ndarray, start: Vec, min_grade: float
) -> bool:
    """Return whether a point, given in every lane, is inside. It casts a ray along X."""
    point, pending, winding = start + vec(0.0, _ASIDE_Y, _ASIDE_Z), scratch(), solids.containers
    for number in solids.closed:
        tree = forest.trees[number]
        level, node, column = root(tree)
        while level >= 0:
            low, high = child_boxes(forest, level, column)
            before, after = low - point, high - point
            on_ray = (maximum(before.y, before.z) <= 0.0) & (minimum(after.y, after.z) >= 0.0)
            on_ray &= after.x >= 0.0
            if not level and bits(on_ray):
                on_ray &= load(solids.grades, 0, column) >= min_grade
                a, b, c = _corners(forest, positions, column, point)
                u, v, w = cross(b, c).x, cross(c, a).x, cross(a, b).x
                ahead = a.x * u + b.x * v + c.x * w
                leaves = (minimum(minimum(u, v), w) >= 0.0) & (ahead > 0.0)
                enters = (maximum(maximum(u, v), w) <= 0.0) & (ahead < 0.0)
                winding += count_bits(bits(on_ray & leaves)) - count_bits(bits(on_ray & enters))
            level, node, column = next_node(
                tree, pending, level, node, bits(on_ray) if level else 0
            )
    return winding > 0


@bare_helper
def _point(positions: np.ndarray, row: int) -> Vec:
    return vec(positions[row, 0], positions[row, 1], positions[row, 2])


@bare_kernel
def flood(
    forest: Forest,
    solids: Solids,
    positions: np.ndarray,
    own: np.ndarray,
    neighbours: tuple[np.ndarray, np.ndarray],
    seeds: np.ndarray,
    min_grade: float,
    queue: np.ndarray,
    inside: np.ndarray,
) -> None:
    """Mark the vertices that are inside, and joined to a seed through others that are.

    `own` is one member's part of `positions`, and `neighbours` where each of its vertices' lists
    starts, and the lists. `inside` starts as zeros and gets 1, or -1 for what was tested in vain.
    `queue` is work space.
    """
    (starts, lists), done, queued = neighbours, 0, 0
    for seed in seeds:
        if not inside[seed]:
            queue[queued], inside[seed], queued = seed, -1, queued + 1
    while done < queued:
        vertex, done = queue[done], done + 1
        if not _is_inside(forest, solids, positions, _point(own, vertex), min_grade):
            continue
        inside[vertex] = 1
        for other in lists[starts[vertex] : starts[vertex + 1]]:
            if not inside[other]:
                queue[queued], inside[other], queued = other, -1, queued + 1


def contains(
    forest: Forest, solids: Solids, positions: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Return which points of a float4 table are inside."""
    queue, marks = np.zeros((2, len(points)), np.int32)
    no_neighbours = np.zeros(len(points) + 1, np.int64), queue
    seeds = np.arange(len(points), dtype=np.int64)
    flood(forest, solids, positions, points, no_neighbours, seeds, float(CAPPED), queue, marks)
    return marks > 0


@bare_helper
def _is_exposed(
    forest: Forest, solids: Solids, positions: np.ndarray, face: int, clearance: float
) -> bool:
    """Return whether a face is solid, and there is open space just in front of it."""
    if not solids.exposed[face]:
        a = _point(positions, forest.indices[0, face])
        b, c = (
            _point(positions, forest.indices[1, face]),
            _point(positions, forest.indices[2, face]),
        )
        before = (a + b + c) * (1 / 3) + unit(cross(b - a, c - a)) * clearance
        buried = not solids.grades[0, face] or _is_inside(
            forest, solids, positions, before, np.float64(CAPPED)
        )
        solids.exposed[face] = _BURIED if buried else _EXPOSED
    return solids.exposed[face] == _EXPOSED


@bare_kernel
def nearest_faces(
    forest: Forest,
    solids: Solids,
    positions: np.ndarray,
    rows: np.ndarray,
    radii: tuple[float, float],
    clearance: float,
    faces: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Find the column of each row's nearest face, or -1, and the weights (n, 3) of its corners.

    The search widens from the first of `radii` to the second. With a `clearance`, only faces with
    that much open space in front of them count.
    """
    pending, work = scratch(), scratch()
    for i in range(len(rows)):
        point, radius, faces[i] = _point(positions, rows[i]), np.float32(radii[0] / 2), -1
        while faces[i] < 0 and radius < radii[1]:
            nearest = radius = min(radius + radius, np.float32(radii[1] * 1.001))
            for number in solids.faces:
                tree = forest.trees[number]
                level, node, column = root(tree)
                while level >= 0:
                    low, high = child_boxes(forest, level, column)
                    away = maximum(maximum(low - point, point - high), 0.0)
                    near = dot(away, away) < nearest * nearest
                    if not level and bits(near):
                        a, b, c = _corners(forest, positions, column, point)
                        found = closest(np.int64(VERTEX_FACE), a, b, c)
                        store(work, 0, 0, found.weights)
                        store(work, 3, 0, length(found.offset))
                        lanes = bits(near & (lane_numbers() < tree.count - node * WIDTH))
                        while lanes:
                            lane = trailing_zeros(lanes)
                            lanes &= lanes - 1
                            if work[3, lane] < nearest and (
                                not clearance
                                or _is_exposed(forest, solids, positions, column + lane, clearance)
                            ):
                                nearest, faces[i] = work[3, lane], column + lane
                                for corner in range(3):
                                    weights[i, corner] = work[corner, lane]
                    children = bits(near) if level else 0
                    level, node, column = next_node(tree, pending, level, node, children)
