"""A swept BVH (see `bvh`) over the triangles of a mesh.

The items are a float32 table with one column a triangle and nine rows, three for each corner. The
mesh at the start of a step comes first; then, if it deforms, the mesh at the end.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..compute.jit import aligned, bare_helper, bare_kernel, parallel
from ..compute.lanes import WIDTH, load, load_vec, maximum, minimum, splat_vec
from ..compute.vectors import Lanes, Record
from .bvh import BOX_ROWS, TREE_FIELDS, Box, load_boxes
from .bvh_build import allocate, enclose, hilbert_order, leaf_count, new_tree, refit_nodes
from .closest_points import Corners, lerp_corners

#: What `mesh_queries` needs of a mesh's record.
MESH_FIELDS: list[Any] = [
    ("deforming", "i4"),  # The rows for the end of the step are filled, and differ.
    ("closed", "i4"),  # It has an inside.
    ("oriented", "i4"),  # It is closed, and its faces agree on which side is the inside.
    *TREE_FIELDS,  # Not first, or Numba would warn that it takes MESH for a subtype of TREE.
]
MESH = np.dtype(MESH_FIELDS, align=True)
CORNER_ROWS = 9


class TriangleBvh(NamedTuple):
    """The tree of one still mesh."""

    mesh: np.void  #: A record with MESH_FIELDS. The caller sets `closed` and `oriented`.
    triangles: np.ndarray
    boxes: np.ndarray
    indices: np.ndarray  #: (columns, 3): the vertices of each column of `triangles`.


def build(points: np.ndarray, triangles: np.ndarray, mesh: np.void | None = None) -> TriangleBvh:
    """Build the tree of a still mesh, described in `mesh` if that is given or in a new record."""
    mesh = new_tree(0, MESH) if mesh is None else mesh
    mesh["count"] = len(triangles)
    bvh = TriangleBvh(mesh, *allocate_meshes([mesh]), hilbert_order(points, triangles))
    refit(mesh, np.ascontiguousarray(points, np.float32), bvh.indices, bvh.triangles, bvh.boxes)
    return bvh


def allocate_meshes(meshes: list[np.void]) -> tuple[np.ndarray, np.ndarray]:
    """Return empty tables of triangles and of boxes, shared by records whose `count` is set."""
    columns = WIDTH * sum(map(leaf_count, meshes))
    return aligned(2 * CORNER_ROWS, columns), allocate(meshes, swept=True)


def refit(
    mesh: np.void,
    points: np.ndarray,
    indices: np.ndarray,
    triangles: np.ndarray,
    boxes: np.ndarray,
    at_end: bool = False,
) -> None:
    """Write a mesh's triangles and boxes for the start of the step, or for its end.

    `points` is (n, 3) float32, and `indices` comes from `bvh_build.hilbert_order`.
    """
    triangles = triangles[CORNER_ROWS:] if at_end else triangles[:CORNER_ROWS]
    boxes = boxes[BOX_ROWS:] if at_end else boxes[:BOX_ROWS]
    args = (points, indices, triangles, int(mesh["first"]), boxes, int(mesh["levels"][0]))
    parallel(_refit_leaves, leaf_count(mesh), *args, grain=1024)
    refit_nodes(mesh, boxes)


@bare_kernel
def _refit_leaves(
    start: int,
    stop: int,
    points: np.ndarray,
    indices: np.ndarray,
    triangles: np.ndarray,
    first: int,
    boxes: np.ndarray,
    first_box: int,
) -> None:
    for leaf in range(start, stop):
        for i in range(leaf * WIDTH, (leaf + 1) * WIDTH):
            for corner in range(3):
                for axis in range(3):
                    triangles[3 * corner + axis, first + i] = points[indices[i, corner], axis]
        column = first + leaf * WIDTH
        for axis in range(3):
            a, b = load(triangles, axis, column), load(triangles, 3 + axis, column)
            c = load(triangles, 6 + axis, column)
            low, high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
            enclose(boxes, axis, first_box + leaf, low, high)


@bare_helper
def load_triangles(triangles: np.ndarray, row: int, column: int) -> Corners:
    """Load the sixteen triangles from `column` on. `row` is 0, or CORNER_ROWS for a step's end."""
    a, b = load_vec(triangles, row, column), load_vec(triangles, row + 3, column)
    return a, b, load_vec(triangles, row + 6, column)


@bare_helper
def splat_triangle(triangles: np.ndarray, row: int, column: int) -> Corners:
    """Load one triangle into every lane."""
    a, b = splat_vec(triangles, row, column), splat_vec(triangles, row + 3, column)
    return a, b, splat_vec(triangles, row + 6, column)


@bare_helper
def triangles_at(mesh: Record, triangles: np.ndarray, column: int, time: Lanes) -> Corners:
    """Return sixteen triangles at a fraction of the step."""
    early = load_triangles(triangles, 0, column)
    if mesh.deforming:
        return lerp_corners(early, load_triangles(triangles, CORNER_ROWS, column), time)
    return early


@bare_helper
def boxes_at(mesh: Record, boxes: np.ndarray, column: int, time: Lanes) -> Box:
    """Return sixteen boxes at a fraction of the step."""
    low, high = load_boxes(boxes, 0, column)
    if mesh.deforming:
        late = load_boxes(boxes, BOX_ROWS, column)
        low += (late.low - low) * time
        high += (late.high - high) * time
    return Box(low, high)
