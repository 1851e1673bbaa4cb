"""Sweeps balls against planes, spheres, cylinders and boxes, under any affine transform.

All four are convex, so any plane that touches one has the whole shape behind it. A ball can thus
be moved up to the nearest such plane without a miss, however thin the shape or long the step; doing
so again and again is Newton's method on the distance. The path is taken relative to the collider.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, dot, load, load_vec, maximum, minimum, splat, sqrt, vec, where
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, length, max_component, triple
from . import layout as at
from .carrying import carried, carry_of, row_of, times
from .hits import SEARCH_STEPS, note, order_and_safe
from .settings import CYLINDER, PLANE, SPHERE


@bare_helper
def _round(local: Vec, half: Vec, uneven: int) -> tuple[Lanes, Vec]:
    """Distance and normal to a sphere or ellipsoid; to a circle or ellipse if z is zero."""
    local = where(dot(local, local) > 1e-20, local, vec(1e-10, 0.0, 0.0))
    if not uneven:
        distance = length(local)
        return distance - half.x, local * (1.0 / distance)
    # The nearest point, on the unit sphere, is local * half / (half² + t) for one t.
    squares, t = half * half, splat(0.0)
    lowest = -0.9 * minimum(minimum(squares.x, squares.y), squares.z)
    for _ in range(4):
        weights = 1.0 / (squares + t)
        point = local * half * weights
        square = dot(point, point)
        t = maximum(t + (sqrt(square) - 1.0) * square / dot(point * weights, point), lowest)
    point = local * half / (squares + t)
    slope = point / half
    scale = 1.0 / length(slope)
    return (dot(slope, local) - length(point)) * scale, slope * scale


@routine
def probe(collider: Record, point: Vec, skin: Lanes, edges: bool) -> tuple[Lanes, Vec]:
    """The signed distance to the touching plane nearest a point, and that plane's outward normal.

    Without `edges`, only planes of faces are given.
    """
    local, half = times(collider.axes, point - triple(collider.centre)), triple(collider.half)
    if collider.endless:
        return local.z, row_of(collider.axes, 2)
    if collider.shape == SPHERE:
        distance, normal = _round(local, half, collider.uneven)
        return distance, _to_world(collider, normal)

    behind = skin * -at.ON_FRONT if collider.shape == PLANE else splat(0.0)
    top = where(local.z >= behind, 1.0, -1.0)
    if collider.shape == CYLINDER:
        flat = vec(local.x, local.y, 0.0)
        wall, sides = _round(flat, vec(half.x, half.y, half.x), collider.uneven)
        gaps = vec(wall, wall, local.z * top - half.z)
        rim = (gaps.x > 0.0) & (gaps.z > 0.0)
    else:
        sides = vec(where(local.x >= 0.0, 1.0, -1.0), where(local.y >= 0.0, 1.0, -1.0), 0.0)
        gaps = vec(abs(local.x), abs(local.y), local.z * top) - half
        rim = maximum(minimum(gaps.x, gaps.y), minimum(maximum(gaps.x, gaps.y), gaps.z)) > 0.0
    signs = vec(sides.x, sides.y, top)
    distance = max_component(gaps)
    cap = gaps.z >= distance
    along_x = ~cap & (gaps.x >= distance)
    along_y = ~cap & (gaps.y >= distance) if collider.shape == CYLINDER else ~cap & ~along_x
    face = vec(where(along_x, 1.0, 0.0), where(along_y, 1.0, 0.0), where(cap, 1.0, 0.0))
    normal = _to_world(collider, face * signs)
    if edges and bits(rim):
        # Past an edge, the faces' planes are blended by how far past each the point is.
        past = maximum(gaps, 0.0) * signs
        blend = _to_world(collider, past)
        scale = 1.0 / maximum(length(blend), TINY)
        distance = where(rim, dot(past, past) * scale, distance)
        normal = where(rim, blend * scale, normal)
    return distance, normal


@bare_helper
def _to_world(collider: Record, v: Vec) -> Vec:
    axes = collider.axes
    return row_of(axes, 0) * v.x + row_of(axes, 1) * v.y + row_of(axes, 2) * v.z


@routine
def sweep_primitive(
    collider: Record, index: int, table: np.ndarray, near: Mask, sliding: Mask, skin: Lanes
) -> None:
    """Add a primitive's hits to a sweep's table. `sliding` lanes already rest on something."""
    first, last = load_vec(table, at.START, 0), load_vec(table, at.END, 0)
    start = carried(collider, first, load(table, at.START_TIME, 0))
    path = carried(collider, last, load(table, at.END_TIME, 0)) - start
    radius = load(table, at.RADIUS, 0)
    distance, normal = probe(collider, start, skin, True)
    inside = near & (distance < 0.0) if collider.container else near & ~near
    for within in (False, True):
        lanes = inside if within else near & ~inside
        if not bits(lanes):
            continue
        if within:
            found = _leave(collider, start, path, radius, skin, lanes, sliding)
        else:
            found = _enter(collider, start, path, radius, skin, lanes, distance, normal)
        hit, order, safe, touching, end_gap = found
        if bits(hit):
            carry = carry_of(collider, first + (last - first) * safe)
            anchor = splat(index + 1)
            note(table, 0, hit, collider, anchor, order, safe, touching, carry, end_gap, skin)


@bare_helper
def _enter(
    collider: Record,
    start: Vec,
    path: Vec,
    radius: Lanes,
    skin: Lanes,
    searching: Mask,
    distance: Lanes,
    normal: Vec,
) -> tuple[Mask, Lanes, Lanes, Vec, Lanes]:
    """The hit from outside. `distance` and `normal` are those at the start."""
    share, gap, touching = splat(0.0), distance - radius, skin * at.TOUCHING
    closing, hit = -dot(normal, path), searching
    for _ in range(SEARCH_STEPS):
        hit &= ~searching | (gap - closing * (1.0 - share) < touching)
        searching &= hit & (gap >= touching)
        if not bits(searching):
            break
        share = where(searching, share + (gap - 0.5 * touching) / closing, share)
        distance, turned = probe(collider, start + path * share, skin, True)
        # Rounding can land a point just behind a sheet. The last plane still holds then.
        behind = (dot(turned, normal) < -0.5) & (distance - radius < touching)
        gap = where(searching, distance - radius, gap)
        normal = where(searching & ~behind, turned, normal)
        closing = -dot(normal, path)
    order, safe = order_and_safe(share, gap, closing, skin)
    return hit, order, safe, normal, gap - closing * (1.0 - share)


@bare_helper
def _leave(
    collider: Record, start: Vec, path: Vec, radius: Lanes, skin: Lanes, lanes: Mask, sliding: Mask
) -> tuple[Mask, Lanes, Lanes, Vec, Lanes]:
    """The hit from inside, where the whole path is clear if its end is. It searches from there."""
    distance, outward = probe(collider, start + path, skin, False)
    share, gap = splat(1.0), -distance - radius
    hit = lanes & (gap < skin * at.TOUCHING)
    # A ball that slides round a curve would leave at once, again and again: it takes the plane at
    # its end instead, and so cuts the corner.
    searching = hit & ~sliding
    for _ in range(SEARCH_STEPS):
        closing = dot(outward, path)
        searching &= (gap < 0.75 * skin) & (share > 0.0) & (closing > 0.0)
        if not bits(searching):
            break
        share = where(searching, maximum(share + (gap - skin) / closing, 0.0), share)
        distance, turned = probe(collider, start + path * share, skin, False)
        gap = where(searching, -distance - radius, gap)
        outward = where(searching, turned, outward)
    safe = where(gap >= 0.75 * skin, share, 0.0)
    order = where(sliding, 1.0, safe)  # Whatever else is in the way comes before a cut corner.
    return hit, order, safe, -outward, gap - dot(outward, path) * (1.0 - share)
