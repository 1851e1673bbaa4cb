"""Searches a mesh's tree of boxes, one ball at a time against sixteen boxes or triangles.

Triangles in Hilbert order are cut into leaves of sixteen, under nodes of sixteen children. Each
box is held for both ends of the step, so a fast mesh is searched as narrowly as a still one.
"""

from __future__ import annotations

from typing import TypeAlias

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
    where,
)
from ...compute.vectors import Lanes, Mask, Record, Vec, cross, length, max_component
from ...geometry.bvh_traversal import column_of, leaf_of, next_node
from . import layout as at
from .carrying import carried, carry_of
from .hits import put
from .triangles import Corners, between, blend, nearest, over, sweep_triangles

#: The start and end of the paths, their two times, the radii and the skins.
Balls: TypeAlias = tuple[Vec, Vec, Lanes, Lanes, Lanes, Lanes]

#: Along which crossings are counted: askew, so that it runs along no modelled edge.
_RAY = (0.5272159, 0.3419837, 0.7778751)


@bare_helper
def one(triangles: np.ndarray, row: int, column: int) -> Corners:
    """One triangle in every lane."""
    a, b = splat_vec(triangles, row, column), splat_vec(triangles, row + 3, column)
    return a, b, splat_vec(triangles, row + 6, column)


@bare_helper
def _boxes_at(collider: Record, boxes: np.ndarray, column: int, time: Lanes) -> tuple[Vec, Vec]:
    low, high = load_vec(boxes, 0, column), load_vec(boxes, 3, column)
    if collider.bending:
        low += (load_vec(boxes, at.BOX_ROWS, column) - low) * time
        high += (load_vec(boxes, at.BOX_ROWS + 3, column) - high) * time
    return low, high


@bare_helper
def _meets(
    start: Vec, end: Vec, first: tuple[Vec, Vec], last: tuple[Vec, Vec], reach: Lanes
) -> Mask:
    """False where a path starts and ends beyond the same side of a box."""
    under, above = (
        minimum(first[0] - start, last[0] - end),
        minimum(start - first[1], end - last[1]),
    )
    return max_component(maximum(under, above)) < reach


@bare_helper
def _bounds(corners: Corners) -> tuple[Vec, Vec]:
    a, b, c = corners
    return minimum(minimum(a, b), c), maximum(maximum(a, b), c)


@bare_helper
def _try(
    collider: Record,
    table: np.ndarray,
    offset: int,
    anchor: Lanes,
    lanes: Mask,
    ball: Balls,
    early: Corners,
    late: Corners,
) -> int:
    """`sweep_triangles`, for those that cheap tests do not rule out."""
    start, end, start_time, end_time, radius, skin = ball
    first = last = early
    reach = radius + skin * at.TOUCHING
    if collider.bending:
        first, last = between(early, late, start_time), between(early, late, end_time)
    lanes &= _meets(start, end, _bounds(first), _bounds(last), reach)
    if not bits(lanes):
        return 0
    if not collider.bending:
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
    first, last = load_vec(table, at.START, 0), load_vec(table, at.END, 0)
    times = load(table, at.START_TIME, 0), load(table, at.END_TIME, 0)
    start, end = carried(collider, first, times[0]), carried(collider, last, times[1])
    radius, before = maximum(load(table, at.RADIUS, 0), collider.margin), load(table, at.ORDER, 0)
    balls = start, end, times[0], times[1], radius, skin
    if collider.count <= WIDTH // 2 and not collider.closed:
        # A floor or a wall: each triangle against all the balls fills the lanes better.
        late_row = at.CORNER_ROWS if collider.bending else 0
        for column in range(collider.first, collider.first + collider.count):
            early, late = one(triangles, 0, column), one(triangles, late_row, column)
            _try(collider, table, 0, splat(-1 - column), near, balls, early, late)
    else:
        _search(collider, triangles, boxes, table, bits(near), balls)
    if collider.moving:
        carry = carry_of(collider, first + (last - first) * load(table, at.SAFE, 0))
        found = load(table, at.ORDER, 0) < before
        put(table, at.CARRY, found, load_vec(table, at.CARRY, 0) + carry)


@bare_helper
def _search(
    collider: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    table: np.ndarray,
    waiting: int,
    balls: Balls,
) -> None:
    """Take each ball that has a bit in `waiting` through the tree."""
    late_row, spare = at.CORNER_ROWS if collider.bending else 0, at.SPARE - at.ORDER
    work = scratch()  # Row 0 is for `next_node`.
    store(work, 1, 0, balls[0])
    store(work, 4, 0, balls[1])
    store(work, 7, 0, vec(balls[2], balls[3], balls[4]))
    store(work, 10, 0, balls[5])
    while waiting:
        lane = trailing_zeros(waiting)
        waiting &= waiting - 1
        start, end, rest = (
            splat_vec(work, 1, lane),
            splat_vec(work, 4, lane),
            splat_vec(work, 7, lane),
        )
        ball = start, end, rest.x, rest.y, rest.z, splat(work[10, lane])
        reach = ball[4] + ball[5]
        store(table, at.SPARE, 0, splat(np.inf))
        found = 0
        level, node, column = collider.depth, 0, column_of(collider, collider.depth, 0)
        while level >= 0:
            children = 0
            if level:
                first = _boxes_at(collider, boxes, column, ball[2])
                last = _boxes_at(collider, boxes, column, ball[3])
                children = bits(_meets(start, end, first, last, reach))
            else:
                early, late = leaf_of(triangles, 0, column), leaf_of(triangles, late_row, column)
                anchor = -1.0 - column - lane_numbers()
                real = anchor >= -(collider.first + collider.count)
                found |= _try(collider, table, spare, anchor, real, ball, early, late)
            level, node, column = next_node(collider, work, level, node, children)
        if not found:
            continue
        orders = load(table, at.SPARE, 0)
        soonest = -reduce_max(-orders)
        best = trailing_zeros(bits(orders == soonest))
        if soonest < table[at.ORDER, lane] and not _escaping(
            collider, triangles, boxes, table, best, ball
        ):
            for row in range(at.ORDER, at.SPARE):
                table[row, lane] = table[row + spare, best]


@bare_helper
def _escaping(
    collider: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    table: np.ndarray,
    best: int,
    ball: Balls,
) -> bool:
    """Whether a spare hit is from within a solid, which pressed a ball against something else.

    Such a ball must not be trapped when the solid moves off again.
    """
    if not collider.closed or collider.container or not (collider.moving or collider.bending):
        return False
    spare = at.SPARE - at.ORDER
    a, b, c = one(triangles, 0, -1 - int(table[at.ANCHOR + spare, best]))
    if not bits(dot(cross(b - a, c - a), splat_vec(table, at.NORMAL + spare, best)) < 0.0):
        return False
    return encloses(collider, triangles, boxes, ball[0], ball[2], 1.0)


@bare_helper
def _leaf_at(collider: Record, triangles: np.ndarray, column: int, time: Lanes) -> Corners:
    early = leaf_of(triangles, 0, column)
    if collider.bending:
        return between(early, leaf_of(triangles, at.CORNER_ROWS, column), time)
    return early


@routine
def encloses(
    collider: Record, triangles: np.ndarray, boxes: np.ndarray, point: Vec, time: Lanes, way: float
) -> bool:
    """Whether a closed mesh holds a point, which is the same in every lane.

    That is whether a ray leaves it more often than it enters, so that parts may overlap; or, if
    its faces do not agree on the outside, an odd number of times. `way` is 1 or -1, for two rays.

    """
    work, ray = scratch(), vec(_RAY[0], _RAY[1], _RAY[2]) * way
    winding = splat(0.0)
    level, node, column = collider.depth, 0, column_of(collider, collider.depth, 0)
    while level >= 0:
        children = 0
        if level:
            low, high = _boxes_at(collider, boxes, column, time)
            near, far = (low, high) if way > 0 else (high, low)
            leaves = -max_component((point - far) * (1.0 / ray))
            enters = maximum(max_component((near - point) * (1.0 / ray)), 0.0)
            children = bits(enters <= leaves * 1.0001 + 1e-6)
        else:
            a, b, c = _leaf_at(collider, triangles, column, time)
            a, b, c = a - point, b - point, c - point
            # Two triangles get exactly opposite numbers for the edge that they share.
            sides = vec(dot(cross(b, c), ray), dot(cross(c, a), ray), dot(cross(a, b), ray))
            volume = dot(cross(b - a, c - a), a)
            front = (max_component(-sides) < 0.0) & (volume > 0.0)
            back = (max_component(sides) < 0.0) & (volume < 0.0)
            real = lane_numbers() < collider.first + collider.count - column
            winding += where(front & real, 1.0, where(back & real, -1.0, 0.0))
        level, node, column = next_node(collider, work, level, node, children)
    store(work, 1, 0, winding)
    total = 0
    for lane in range(WIDTH):
        total += int(work[1, lane])
    return total != 0 if collider.oriented else total % 2 != 0


@routine
def to_surface(
    collider: Record,
    triangles: np.ndarray,
    boxes: np.ndarray,
    point: Vec,
    time: Lanes,
    skin: Lanes,
) -> tuple[Lanes, Vec]:
    """The distance and direction from a point, the same in every lane, to the nearest triangle.

    From the surface itself the direction is that triangle's front.
    """
    work = scratch()
    best, bound, way = np.float32(np.inf), np.float32(np.inf), vec(0.0, 0.0, 1.0)
    level, node, column = collider.depth, 0, column_of(collider, collider.depth, 0)
    while level >= 0:
        children = 0
        if level:
            low, high = _boxes_at(collider, boxes, column, time)
            # Each box holds a triangle, so the answer is no further than its far corner.
            furthest = length(maximum(abs(low - point), abs(high - point)))
            bound = min(bound, -reduce_max(-furthest))
            children = bits(length(maximum(maximum(low - point, point - high), 0.0)) <= bound)
        else:
            corners = _leaf_at(collider, triangles, column, time)
            distance, away, _, _ = nearest(point, corners, skin)
            shortest = -reduce_max(-distance)
            if shortest < best:
                best, bound = shortest, min(bound, max(shortest, np.float32(0)))
                on = distance < 0.25 * skin
                store(work, 1, 0, where(on, over(point, corners)[2], -away))
                way = splat_vec(work, 1, trailing_zeros(bits(distance == shortest)))
        level, node, column = next_node(collider, work, level, node, children)
    return splat(best), way


@bare_helper
def carried_by(triangles: np.ndarray, column: int, point: Vec) -> Vec:
    """Where a point fixed over a triangle at the start of the step is at its end."""
    early, late = one(triangles, 0, column), one(triangles, at.CORNER_ROWS, column)
    weights, height, normal = over(point, early)
    motion = late[0] - early[0], late[1] - early[1], late[2] - early[2]
    return point + blend(motion, weights) + (over(point, late)[2] - normal) * height
