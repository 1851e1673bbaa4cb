"""Finds the grains' planes (see `planes`) on meshes.

A grain takes the plane of the triangle that it meets first, then of the first that this plane does
not hide, and so on. So the edges within a flat or convex part give no plane, and no bump.
"""

from __future__ import annotations

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.lanes import (
    bits,
    dot,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    scratch,
    splat,
    splat_vec,
    store,
    vec,
    where,
)
from ...compute.vectors import Lanes, Mask, Record, Vec, cross, length
from ...geometry.bvh import BOX_ROWS, Box, load_boxes
from ...geometry.bvh_traversal import next_node, root
from ...geometry.closest_points import Corners, closest_on_triangle, interpolate
from ...geometry.triangle_bvh import CORNER_ROWS, load_triangles
from ..colliders.hits import skin_width
from ..colliders.motion import to_end_of_step
from ..colliders.records import World
from ..colliders.sweep import distance_to_bounds
from .layout import END, LEAF_ROWS, MARGIN, RADIUS, START, Sorted
from .planes import ITERATIONS, add_planes, next_plane, next_time
from .tiles import around, leaves_of, may_meet, real_lanes

_MAX_PLANES = 4
#: In radii: how far a point may stand out from a plane that hides it.
_FLATNESS = 0.02

# Rows of the work table. Row 0 is for `next_node`.
_START, _END, _SIZES = 1, 4, 7  # Of the leaf's grains. The sizes are radius, margin and skin.
_NORMAL, _GAP, _DEFORMATION, _RANK = 10, 13, 14, 17  # Of the best triangle so far in each lane.
_TAKEN = 18  # 4 rows, with a column for each plane taken: its normal and gap.


@bare_kernel
def find(
    start: int, stop: int, grains: Sorted, world: World, chosen: np.ndarray, step: Record
) -> None:
    """Add the planes of the `chosen` colliders to some blocks."""
    leaves, work = grains.leaves, scratch()
    for leaf in range(leaves_of(grains, start)[0], leaves_of(grains, stop - 1)[1]):
        top = leaf * LEAF_ROWS
        first, last = load_vec(leaves, top + START, 0), load_vec(leaves, top + END, 0)
        radius, margin = load(leaves, top + RADIUS, 0), load(leaves, top + MARGIN, 0)
        for index in chosen:
            collider = world.colliders[index]
            near = distance_to_bounds(collider, first, last) < radius + margin
            waiting = bits(near & real_lanes(grains, leaf))
            if not waiting:
                continue
            store(work, _START, 0, to_end_of_step(collider, first, splat(0.0)))
            store(work, _END, 0, last)
            store(work, _SIZES, 0, vec(radius, margin, skin_width(collider, first, last, radius)))
            while waiting:
                lane = trailing_zeros(waiting)
                waiting &= waiting - 1
                for taken in range(_MAX_PLANES):
                    if not _search(collider, world.triangles, world.boxes, work, lane, taken):
                        break
                    ranks = load(work, _RANK, 0)
                    best = trailing_zeros(bits(ranks == -reduce_max(-ranks)))
                    for row in range(4):
                        work[_TAKEN + row, taken] = work[_NORMAL + row, best]
                    normal, gap = splat_vec(work, _NORMAL, best), splat(work[_GAP, best])
                    own, deformation = lane_numbers() == lane, splat_vec(work, _DEFORMATION, best)
                    add_planes(grains, leaf, own, collider, normal, gap, deformation, step)


@bare_helper
def _bounds(corners: Corners) -> Box:
    a, b, c = corners
    return Box(minimum(minimum(a, b), c), maximum(maximum(a, b), c))


@bare_helper
def _is_hidden(work: np.ndarray, taken: int, offset: Vec, radius: Lanes, skin: Lanes) -> Mask:
    """Return where a point, at `offset` from the grain's start, is behind a plane that it has."""
    height = splat(np.inf)
    for plane in range(taken):
        own = dot(splat_vec(work, _TAKEN, plane), offset) + work[_TAKEN + 3, plane]
        height = minimum(height, own)
    return height + radius < radius * _FLATNESS + skin


@routine
def _search(
    mesh: Record, triangles: np.ndarray, boxes: np.ndarray, work: np.ndarray, lane: int, taken: int
) -> bool:
    """Rank the triangles near one grain's path that are not hidden. Return whether there is any."""
    start, end = splat_vec(work, _START, lane), splat_vec(work, _END, lane)
    sizes = splat_vec(work, _SIZES, lane)
    reach = sizes.x + sizes.y
    first, last = around(start, reach), around(end, reach)
    store(work, _RANK, 0, splat(np.inf))
    level, node, column = root(mesh)
    while level >= 0:
        children = 0
        if level:
            late_boxes = load_boxes(boxes, BOX_ROWS if mesh.deforming else 0, column)
            children = bits(may_meet(first, last, load_boxes(boxes, 0, column), late_boxes))
        else:
            early = load_triangles(triangles, 0, column)
            late = load_triangles(triangles, CORNER_ROWS if mesh.deforming else 0, column)
            lanes = may_meet(first, last, _bounds(early), _bounds(late))
            lanes &= lane_numbers() < mesh.first + mesh.count - column
            area = cross(early[1] - early[0], early[2] - early[0])
            if not mesh.deforming:
                before, after = dot(start - early[0], area), dot(end - early[0], area)
                apart = maximum(minimum(before, after), -maximum(before, after))
                lanes &= apart <= reach * length(area)
            if bits(lanes):
                _rank(mesh, work, taken, lanes, start, end, sizes, early, late, area)
        level, node, column = next_node(mesh, work, level, node, children)
    return bits(load(work, _RANK, 0) < np.inf) != 0


@bare_helper
def _rank(
    mesh: Record,
    work: np.ndarray,
    taken: int,
    lanes: Mask,
    start: Vec,
    end: Vec,
    sizes: Vec,
    early: Corners,
    late: Corners,
    area: Vec,
) -> None:
    """Find the planes of sixteen triangles, and keep in each lane the best so far."""
    radius, margin, skin = sizes.x, sizes.y, sizes.z
    distance, normal, weights, face = closest_on_triangle(start, early, skin)
    deformation = interpolate((late[0] - early[0], late[1] - early[1], late[2] - early[2]), weights)
    path, time, gap = end - start - deformation, splat(0.0), distance - radius
    offset, nearest = normal * -distance, gap
    for _ in range(ITERATIONS):
        cuts, time = next_time(time, gap, normal, path, radius)
        if not bits(cuts & lanes):
            break
        distance, away, _, face = closest_on_triangle(start + path * time, early, skin)
        offset, nearest = path * time - away * distance, distance - radius
        new_gap, new_normal = next_plane(normal, nearest, away, path)
        gap, normal = where(cuts, new_gap, gap), where(cuts, new_normal, normal)
    gap -= dot(normal, path) * time
    lanes &= gap - maximum(-dot(normal, path), 0.0) < margin
    lanes &= ~_is_hidden(work, taken, offset, radius, skin)
    if mesh.oriented and not mesh.container and (mesh.moving or mesh.deforming):
        lanes &= dot(normal, area) > 0.0  # A solid that has swallowed a grain lets it be.
    # Of triangles that are as near, a face comes before an edge, and an early hit before a late.
    rank = nearest + radius * (where(face, 0.0, 0.01) + 0.02 * time)
    lanes &= rank < load(work, _RANK, 0)
    if bits(lanes):
        store(work, _RANK, 0, where(lanes, rank, load(work, _RANK, 0)))
        store(work, _GAP, 0, where(lanes, gap, load(work, _GAP, 0)))
        store(work, _NORMAL, 0, where(lanes, normal, load_vec(work, _NORMAL, 0)))
        store(work, _DEFORMATION, 0, where(lanes, deformation, load_vec(work, _DEFORMATION, 0)))
