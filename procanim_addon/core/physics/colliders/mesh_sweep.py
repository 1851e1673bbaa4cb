"""Sweeps spheres through a mesh's BVH, one sphere against sixteen boxes or triangles at a time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, routine
from ...compute.lanes import (
    WIDTH,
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
)
from ...compute.vectors import Lanes, Mask, Record, Vec, cross, length, max_component
from ...geometry.bvh import Box
from ...geometry.bvh_traversal import next_node, root
from ...geometry.closest_points import Corners, interpolate, lerp_corners, project
from ...geometry.mesh_queries import contains
from ...geometry.triangle_bvh import CORNER_ROWS, boxes_at, load_triangles, splat_triangle
from .hits import CONTACT_GAP, store_lanes
from .motion import displacement_at, to_end_of_step
from .sweep_rows import (
    ANCHOR,
    DISPLACEMENT,
    END,
    END_TIME,
    NORMAL,
    ORDER,
    RADIUS,
    SAFE,
    SPARE,
    START,
    START_TIME,
)
from .triangle_sweep import sweep_triangles


class _Spheres(NamedTuple):
    """Sixteen swept spheres, or one in every lane."""

    start: Vec
    end: Vec
    start_time: Lanes
    end_time: Lanes
    radius: Lanes
    skin: Lanes


@bare_helper
def _may_meet(start: Vec, end: Vec, first: Box, last: Box, reach: Lanes) -> Mask:
    """Return False where a path starts and ends beyond the same side of a moving box."""
    under = minimum(first.low - start, last.low - end)
    above = minimum(start - first.high, end - last.high)
    return max_component(maximum(under, above)) < reach


@bare_helper
def _bounds(corners: Corners) -> Box:
    a, b, c = corners
    return Box(minimum(minimum(a, b), c), maximum(maximum(a, b), c))


@bare_helper
def _sweep_candidates(
    collider: Record,
    table: np.ndarray,
    offset: int,
    anchor: Lanes,
    lanes: Mask,
    sphere: _Spheres,
    early: Corners,
    late: Corners,
) -> int:
    """Call `sweep_triangles` for the pairs that cheap tests do not rule out."""
    start, end, start_time, end_time, radius, skin = sphere
    first = last = early
    reach = radius + skin * CONTACT_GAP
    if collider.deforming:
        first, last = lerp_corners(early, late, start_time), lerp_corners(early, late, end_time)
    lanes &= _may_meet(start, end, _bounds(first), _bounds(last), reach)
    if not bits(lanes):
        return 0
    if not collider.deforming:
        area = cross(first[1] - first[0], first[2] - first[0])
        before, after = dot(start - first[0], area), dot(end - last[0], area)
        lanes &= maximum(minimum(before, after), -maximum(before, after)) <= reach * length(area)
        if not bits(lanes):
            return 0
    motion = late[0] - early[0], late[1] - early[1], late[2] - early[2]
    path = end - start
    return sweep_triangles(
        collider, table, offset, anchor, lanes, start, path, radius, skin, first, last, motion
    )


@routine
def sweep_mesh(
    collider: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    table: np.ndarray,
    near: Mask,
    skin: Lanes,
) -> None:
    """Add a mesh's hits to a sweep's table."""
    first, last = load_vec(table, START, 0), load_vec(table, END, 0)
    start_time, end_time = load(table, START_TIME, 0), load(table, END_TIME, 0)
    start = to_end_of_step(collider, first, start_time)
    end = to_end_of_step(collider, last, end_time)
    radius, before = maximum(load(table, RADIUS, 0), collider.margin), load(table, ORDER, 0)
    spheres = _Spheres(start, end, start_time, end_time, radius, skin)
    if collider.count <= WIDTH // 2 and not collider.closed:
        # A floor or a wall: each triangle against all the spheres fills the lanes better.
        late_row = CORNER_ROWS if collider.deforming else 0
        for column in range(collider.first, collider.first + collider.count):
            early = splat_triangle(triangles, 0, column)
            late = splat_triangle(triangles, late_row, column)
            _sweep_candidates(collider, table, 0, splat(-1 - column), near, spheres, early, late)
    else:
        _search(collider, triangles, boxes, table, bits(near), spheres)
    if collider.moving:
        displacement = displacement_at(collider, first + (last - first) * load(table, SAFE, 0))
        found = load(table, ORDER, 0) < before
        store_lanes(table, DISPLACEMENT, found, load_vec(table, DISPLACEMENT, 0) + displacement)


@bare_helper
def _search(
    collider: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    table: np.ndarray,
    waiting: int,
    spheres: _Spheres,
) -> None:
    """Traverse the BVH with each sphere that has a bit in `waiting`."""
    late_row, spare = CORNER_ROWS if collider.deforming else 0, SPARE - ORDER
    work = scratch()  # Row 0 is for `next_node`.
    store(work, 1, 0, spheres.start)
    store(work, 4, 0, spheres.end)
    store(work, 7, 0, vec(spheres.start_time, spheres.end_time, spheres.radius))
    store(work, 10, 0, spheres.skin)
    while waiting:
        lane = trailing_zeros(waiting)
        waiting &= waiting - 1
        start = splat_vec(work, 1, lane)
        end = splat_vec(work, 4, lane)
        rest = splat_vec(work, 7, lane)
        sphere = _Spheres(start, end, rest.x, rest.y, rest.z, splat(work[10, lane]))
        reach = sphere.radius + sphere.skin
        store(table, SPARE, 0, splat(np.inf))
        found = 0
        level, node, column = root(collider)
        while level >= 0:
            children = 0
            if level:
                first = boxes_at(collider, boxes, column, sphere.start_time)
                last = boxes_at(collider, boxes, column, sphere.end_time)
                children = bits(_may_meet(start, end, first, last, reach))
            else:
                early = load_triangles(triangles, 0, column)
                late = load_triangles(triangles, late_row, column)
                anchor = -1.0 - column - lane_numbers()
                real = anchor >= -(collider.first + collider.count)
                found |= _sweep_candidates(
                    collider, table, spare, anchor, real, sphere, early, late
                )
            level, node, column = next_node(collider, work, level, node, children)
        if not found:
            continue
        orders = load(table, SPARE, 0)
        soonest = -reduce_max(-orders)
        best = trailing_zeros(bits(orders == soonest))
        if soonest < table[ORDER, lane] and not _is_escaping(
            collider, triangles, boxes, table, best, sphere
        ):
            for row in range(ORDER, SPARE):
                table[row, lane] = table[row + spare, best]


@bare_helper
def _is_escaping(
    collider: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    table: np.ndarray,
    best: int,
    sphere: _Spheres,
) -> bool:
    """Return whether the hit in the SPARE rows is from inside a moving solid.

    A solid may press a sphere against something else, and so swallow it. Such a sphere must not
    be trapped when the solid moves off again.
    """
    if not collider.closed or collider.container or not (collider.moving or collider.deforming):
        return False
    spare = SPARE - ORDER
    a, b, c = splat_triangle(triangles, 0, -1 - int(table[ANCHOR + spare, best]))
    if not bits(dot(cross(b - a, c - a), splat_vec(table, NORMAL + spare, best)) < 0.0):
        return False
    return contains(collider, triangles, boxes, sphere.start, sphere.start_time, 1.0)


@bare_helper
def follow_triangle(triangles: np.ndarray, column: int, point: Vec) -> Vec:
    """Return where a point fixed over a triangle at the start of the step is at its end."""
    early = splat_triangle(triangles, 0, column)
    late = splat_triangle(triangles, CORNER_ROWS, column)
    weights, height, normal = project(point, early)
    motion = late[0] - early[0], late[1] - early[1], late[2] - early[2]
    return point + interpolate(motion, weights) + (project(point, late).normal - normal) * height
