"""Finds the ground's height and normal under a point, by a vertical line through the BVH.

The ground may have several storeys, so each probe has a `ceiling`: a little above the feet, by as
much as can be stepped up. The answer is the highest surface at or below that, or with none the
lowest above it. Undersides of solids are never stood on, and a surface that is buried in a solid
gives way to that solid's top. Which way the artist's normals point does not matter.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.job import Arrays
from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel, parallel, routine
from ...compute.lanes import bits, maximum, minimum, scratch, store, vec
from ...geometry import solids, triangle_bvh
from ...geometry.arrays import area_vectors
from ...geometry.bvh import load_boxes
from ...geometry.bvh_traversal import next_node, root
from . import layout

#: What a triangle is: part of an open sheet, or of a solid's top or underside.
_SHEET, _TOP, _UNDERSIDE = 0, 1, 2
#: A face whose normal rises less than this is a wall, which no vertical line can be said to meet.
_WALL = 1e-4
#: Cracks narrower than this are closed, in metres, and as a share of the ground's size.
_CRACK, _ROUNDING = 1e-4, 3e-7


class Ground(NamedTuple):
    """A still surface. Kernels take it as an argument, and hand it to `under`."""

    meshes: np.ndarray  #: One `triangle_bvh.MESH` record, or none for an endless level.
    triangles: np.ndarray
    boxes: np.ndarray
    sides: np.ndarray  #: (columns,) uint8: _SHEET, _TOP or _UNDERSIDE.
    origin: np.ndarray  #: (3,) float64: where the triangles' zero is in the world.
    slack: float  #: Metres within which two places count as one.


def of(static: Arrays, name: str = layout.GROUND) -> Ground | None:
    """Build the ground that a job's static arrays hold, if they do."""
    if not layout.is_in(static, name):
        return None
    origin, points, triangles = layout.stored(static, name)
    mended = solids.mend(points, triangles)
    normals = area_vectors(points, mended.triangles)
    walls = np.abs(normals[:, 2]) <= _WALL * np.linalg.norm(normals, axis=1)
    if walls.all():
        return level(math.nan)
    # A solid's triangles get their own copies of the points, which then tell them from a sheet's.
    numbered = mended.triangles + len(points) * mended.solid[:, None].astype(np.int32)
    meshes = np.zeros(1, triangle_bvh.MESH)
    bvh = triangle_bvh.build(np.vstack([points, points]), numbered[~walls], meshes[0])
    is_up = area_vectors(points, bvh.indices % len(points))[:, 2] > 0
    sides = np.where(bvh.indices[:, 0] < len(points), _SHEET, np.where(is_up, _TOP, _UNDERSIDE))
    slack = _CRACK + _ROUNDING * float(np.abs(points).max())
    return Ground(meshes, bvh.triangles, bvh.boxes, sides.astype(np.uint8), np.array(origin), slack)


def level(height: float) -> Ground:
    """Return an endless level ground, so that one kernel serves with a ground and without."""
    meshes, table = np.zeros(0, triangle_bvh.MESH), np.zeros((1, 16), np.float32)
    return Ground(meshes, table, table, np.zeros(0, np.uint8), np.array([0, 0, height], float), 0.0)


@bare_helper
def _crossings(
    ground: Ground, x: float, y: float, ceiling: float
) -> tuple[float, int, float, int, float, int, float]:
    """Return what a vertical line meets round a height, all from the ground's origin.

    That is the height and the column of the highest surface at or below it, of the lowest above
    it, and of the lowest top above it; then the height of the lowest underside above it.
    A column of -1 means none.
    """
    mesh, work, slack = ground.meshes[0], scratch(), ground.slack
    below, above, top, underside = -np.inf, np.inf, np.inf, np.inf
    below_at = above_at = top_at = -1
    depth, node, column = root(mesh)
    while depth >= 0:
        children = 0
        if depth:
            low, high = load_boxes(ground.boxes, 0, column)
            outside = maximum(maximum(low.x - x, x - high.x), maximum(low.y - y, y - high.y))
            children = bits(outside <= slack)
        else:
            a, b, c = triangle_bvh.load_triangles(ground.triangles, 0, column)
            point = vec(x, y, 0.0)
            a, b, c = a - point, b - point, c - point
            u, v, w = b.x * c.y - b.y * c.x, c.x * a.y - c.y * a.x, a.x * b.y - a.y * b.x
            area, low, high = u + v + w, minimum(minimum(a, b), c), maximum(maximum(a, b), c)
            du = (abs(b.x - c.x) + abs(b.y - c.y)) * slack
            dv = (abs(c.x - a.x) + abs(c.y - a.y)) * slack
            dw = (abs(a.x - b.x) + abs(a.y - b.y)) * slack
            within = ((u >= -du) & (v >= -dv) & (w >= -dw)) | ((u <= du) & (v <= dv) & (w <= dw))
            near = maximum(maximum(low.x, -high.x), maximum(low.y, -high.y)) <= slack
            hits = bits(within & near & (abs(area) > 0.0))
            if hits:
                heights = a.z + (v * (b.z - a.z) + w * (c.z - a.z)) / area
                store(work, 1, 0, minimum(maximum(heights, low.z), high.z))
            while hits:
                lane = trailing_zeros(hits)
                hits &= hits - 1
                height, side = float(work[1, lane]), ground.sides[column + lane]
                if side == _UNDERSIDE:
                    if ceiling < height < underside:
                        underside = height
                elif height <= ceiling:
                    if height > below:
                        below, below_at = height, column + lane
                else:
                    if height < above:
                        above, above_at = height, column + lane
                    if side == _TOP and height < top:
                        top, top_at = height, column + lane
        depth, node, column = next_node(mesh, work, depth, node, children)
    return below, below_at, above, above_at, top, top_at, underside


@routine
def under(ground: Ground, x: float, y: float, ceiling: float) -> tuple[float, float, float, float]:
    """Return the ground's height and its upward unit normal's x, y and z. For kernels.

    All is in the world. Where there is no ground the height is NaN and the normal is straight up.
    """
    origin = ground.origin
    if not len(ground.meshes):
        return origin[2], 0.0, 0.0, 1.0
    x, y, limit = x - origin[0], y - origin[1], ceiling - origin[2]
    height, at = np.nan, -1
    while True:  # With one call in a loop, inlining it copies nothing.
        below, below_at, above, above_at, top, top_at, underside = _crossings(ground, x, y, limit)
        if at < 0:
            height, at = (below, below_at) if below_at >= 0 else (above, above_at)
            if at < 0:
                return np.nan, 0.0, 0.0, 1.0
        elif top_at >= 0 and underside >= top - ground.slack:
            height, at = top, top_at
        else:
            break
        if top_at < 0:  # There is no solid overhead, or round the surface.
            break
        limit = height + 4 * ground.slack
    t = ground.triangles
    ax, ay, az = float(t[3, at] - t[0, at]), float(t[4, at] - t[1, at]), float(t[5, at] - t[2, at])
    bx, by, bz = float(t[6, at] - t[0, at]), float(t[7, at] - t[1, at]), float(t[8, at] - t[2, at])
    nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    scale = math.copysign(1.0, nz) / math.sqrt(nx * nx + ny * ny + nz * nz)
    return height + origin[2], nx * scale, ny * scale, nz * scale


@bare_kernel
def _probe(
    start: int,
    stop: int,
    ground: Ground,
    points: np.ndarray,
    reach: float,
    heights: np.ndarray,
    normals: np.ndarray,
) -> None:
    for i in range(start, stop):
        found = under(ground, points[i, 0], points[i, 1], points[i, 2] + reach)
        heights[i], normals[i, 0], normals[i, 1], normals[i, 2] = found


def probe(ground: Ground, points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Return `under` for points (..., 3): heights (...) and normals (..., 3), both float64.

    Each point's ceiling is `reach` above it. With infinity, the topmost surface is found.
    """
    rows = np.array(points, float, order="C").reshape(-1, 3)
    heights, normals = np.empty(len(rows)), np.empty((len(rows), 3))
    parallel(_probe, len(rows), ground, rows, float(reach), heights, normals, grain=4096)
    return heights.reshape(np.shape(points)[:-1]), normals.reshape(np.shape(points))
