"""A tight bound round each triangle of a mesh that does not deform, to cull paths cheaply.

It is the slab that holds the triangle, cut off by an upright plane along each edge. The table has
a column for each of `World.triangles`.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel, parallel
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, minimum, store
from ...compute.vectors import Lanes, Mask, Vec, cross, unit
from ...geometry.bvh_build import leaf_count
from ...geometry.closest_points import Corners
from ...geometry.triangle_bvh import load_triangles

_NORMAL, _MIDDLE, _HALF_THICKNESS = 0, 3, 4
_EDGES = 5  # 4 rows for each: the outward direction, and the plane's offset along it.
_ROWS = _EDGES + 12


def allocate(triangles: np.ndarray) -> np.ndarray:
    return aligned(_ROWS, triangles.shape[1])


def fit(mesh: np.void, triangles: np.ndarray, slabs: np.ndarray) -> None:
    """Write the bounds of a mesh's triangles, as they are at the start of the step."""
    parallel(_fit_leaves, leaf_count(mesh), triangles, slabs, int(mesh["first"]), grain=4096)


@bare_helper
def _furthest(corners: Corners, direction: Vec) -> Lanes:
    a, b, c = corners
    return maximum(maximum(dot(a, direction), dot(b, direction)), dot(c, direction))


@bare_kernel
def _fit_leaves(
    start: int, stop: int, triangles: np.ndarray, slabs: np.ndarray, first: int
) -> None:
    # The planes are set by all three corners, so they hold even a sliver whose normal is noise.
    for column in range(first + start * WIDTH, first + stop * WIDTH, WIDTH):
        a, b, c = corners = load_triangles(triangles, 0, column)
        normal = unit(cross(b - a, c - a))
        top, bottom = _furthest(corners, normal), -_furthest(corners, -normal)
        store(slabs, _NORMAL, column, normal)
        store(slabs, _MIDDLE, column, 0.5 * (top + bottom))
        store(slabs, _HALF_THICKNESS, column, 0.5 * (top - bottom))
        for row in range(_EDGES, _ROWS, 4):
            outward = unit(cross(b - a, normal))
            store(slabs, row, column, outward)
            store(slabs, row + 3, column, _furthest(corners, outward))
            a, b, c = b, c, a


@bare_helper
def _beyond_edge(
    slabs: np.ndarray, row: int, column: int, start: Vec, path: Vec, enter: Lanes, leave: Lanes
) -> Lanes:
    """Return how far outside an edge a path stays, between two fractions of its length."""
    outward = load_vec(slabs, row, column)
    gap, growth = dot(outward, start) - load(slabs, row + 3, column), dot(outward, path)
    return gap + minimum(growth * enter, growth * leave)


@bare_helper
def may_meet(slabs: np.ndarray, column: int, start: Vec, path: Vec, reach: Lanes) -> Mask:
    """Return False for those of sixteen triangles that a path does not come within `reach` of."""
    normal = load_vec(slabs, _NORMAL, column)
    depth, pace = load(slabs, _MIDDLE, column) - dot(normal, start), 1.0 / dot(normal, path)
    half = load(slabs, _HALF_THICKNESS, column) + reach
    under, over = (depth - half) * pace, (depth + half) * pace
    enter, leave = maximum(minimum(under, over), 0.0), minimum(maximum(under, over), 1.0)
    gap = _beyond_edge(slabs, _EDGES, column, start, path, enter, leave)
    gap = maximum(gap, _beyond_edge(slabs, _EDGES + 4, column, start, path, enter, leave))
    gap = maximum(gap, _beyond_edge(slabs, _EDGES + 8, column, start, path, enter, leave))
    return (enter <= leave) & (gap < reach)
