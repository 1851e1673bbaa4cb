"""Closest points and inside tests on one still mesh, for arrays of points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compute.bits import trailing_zeros
from ..compute.jit import bare_kernel, parallel
from ..compute.lanes import (
    bits,
    dot,
    lane_numbers,
    maximum,
    reduce_max,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ..compute.vectors import Record, cross, length
from . import triangle_bvh
from .bvh import load_boxes
from .bvh_build import new_tree
from .bvh_traversal import next_node, root
from .closest_points import closest_on_triangle
from .mesh_queries import contains

#: The least cosine between a direction that is asked for and the normal of a triangle that has it.
_AGREEMENT = 0.5


class Found(NamedTuple):
    """The closest points to n points. Where there is none, all but the distance is arbitrary."""

    distances: np.ndarray  #: (n,), or infinity.
    points: np.ndarray  #: (n, 3).
    triangles: np.ndarray  #: (n, 3): the vertices of the triangle that it is on.
    weights: np.ndarray  #: (n, 3), barycentric.
    columns: np.ndarray  #: (n,): that triangle's place in the tree.


class Nearest:
    """A mesh of at least one triangle, with its tree.

    With `in_order`, the triangles come from `bvh_build.hilbert_order` and are not sorted again.
    """

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray, in_order: bool = False) -> None:
        self.vertices = np.ascontiguousarray(vertices, np.float32)
        if in_order:
            mesh = new_tree(len(triangles), triangle_bvh.MESH)
            tables = triangle_bvh.allocate_meshes([mesh])
            triangle_bvh.refit(mesh, self.vertices, triangles, *tables)
            self.bvh = triangle_bvh.TriangleBvh(mesh, *tables, triangles)
        else:
            self.bvh = triangle_bvh.build(self.vertices, np.ascontiguousarray(triangles, np.int32))

    def find(
        self, points: np.ndarray, reach: float = np.inf, facing: np.ndarray | None = None
    ) -> Found:
        """Return the closest points to some (n, 3), no further off than `reach`.

        With unit vectors `facing` (n, 3), only triangles that face about that way count.
        """
        queries = np.zeros((len(points), 6), np.float32)
        queries[:, :3], queries[:, 3:] = points, 0 if facing is None else facing
        found, columns = np.zeros((len(points), 4), np.float32), np.zeros(len(points), np.int64)
        args = *self.bvh[:3], queries, float(min(reach, 1e18)), found, columns
        parallel(_find, len(points), *args, grain=1024)
        triangles, weights = self.bvh.indices[columns], found[:, 1:]
        closest = np.einsum("nc,nca->na", weights, self.vertices[triangles])
        return Found(found[:, 0], closest, triangles, weights, columns)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Return which points (n, 3) a closed mesh holds. First set `bvh.mesh["oriented"]`."""
        inside, points = np.zeros(len(points), bool), np.ascontiguousarray(points, np.float32)
        parallel(_holds, len(points), *self.bvh[:3], points, inside, grain=1024)
        return inside


@bare_kernel
def _find(
    start: int,
    stop: int,
    mesh: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    queries: np.ndarray,
    reach: float,
    found: np.ndarray,
    columns: np.ndarray,
) -> None:
    work = scratch()  # Row 0 is for `next_node`.
    for i in range(start, stop):
        point = vec(queries[i, 0], queries[i, 1], queries[i, 2])
        facing = vec(queries[i, 3], queries[i, 4], queries[i, 5])
        bound, found[i, 0] = np.float32(reach), np.inf
        for search in range(2):  # The first goes straight to a near leaf, to bound the second.
            level, node, column = root(mesh)
            while level >= 0:
                children = 0
                if level:
                    low, high = load_boxes(boxes, 0, column)
                    gaps = length(maximum(maximum(low - point, point - high), 0.0))
                    children = bits(gaps <= bound)
                    if not search:
                        children &= bits(gaps == -reduce_max(-gaps))
                        children &= -children
                else:
                    a, b, c = triangle_bvh.load_triangles(triangles, 0, column)
                    distance, _, weights, _ = closest_on_triangle(point, (a, b, c), splat(0.0))
                    area = cross(b - a, c - a)
                    counts = dot(area, facing) >= length(area) * dot(facing, facing) * _AGREEMENT
                    counts &= lane_numbers() < mesh.count - column
                    distance = where(counts, abs(distance), np.inf)
                    shortest = -reduce_max(-distance)
                    if shortest < bound:
                        lane = trailing_zeros(bits(distance == shortest))
                        bound, found[i, 0], columns[i] = shortest, shortest, column + lane
                        store(work, 1, 0, weights)
                        for corner in range(3):
                            found[i, 1 + corner] = work[1 + corner, lane]
                level, node, column = next_node(mesh, work, level, node, children)


@bare_kernel
def _holds(
    start: int,
    stop: int,
    mesh: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    points: np.ndarray,
    inside: np.ndarray,
) -> None:
    for i in range(start, stop):
        point = vec(points[i, 0], points[i, 1], points[i, 2])
        inside[i] = contains(mesh, triangles, boxes, point, splat(0.0), 1.0)
