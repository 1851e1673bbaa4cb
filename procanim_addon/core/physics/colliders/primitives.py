"""Sweeps spheres against planes, spheres, cylinders and boxes, under any affine transform.

All four are convex, so any plane that touches one has the whole shape behind it. A sphere can thus
be moved up to the nearest such plane without a miss, however thin the shape or long the step; doing
so again and again is conservative advancement, or Newton's method on the distance. The path is
taken relative to the collider.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, dot, load, load_vec, maximum, minimum, splat, sqrt, vec, where
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, length, max_component, triple
from ...geometry.closest_points import ON_FRONT
from .hits import CONTACT_GAP, MAX_ITERATIONS, order_and_safe, record_hit
from .motion import displacement_at, matrix_row, to_end_of_step, transform
from .settings import CYLINDER, PLANE, SPHERE
from .sweep_rows import END, END_TIME, RADIUS, START, START_TIME


class _Hit(NamedTuple):
    """The result of a search along sixteen paths (see `sweep_rows`)."""

    lanes: Mask
    order: Lanes
    safe: Lanes
    normal: Vec
    end_gap: Lanes


@bare_helper
def ellipsoid_distance(local: Vec, half: Vec, elliptical: int) -> tuple[Lanes, Vec]:
    """Return the distance and normal to an ellipsoid, or to an ellipse if z is zero."""
    local = where(dot(local, local) > 1e-20, local, vec(1e-10, 0.0, 0.0))
    if not elliptical:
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
def signed_distance(collider: Record, point: Vec, skin: Lanes, edges: bool) -> tuple[Lanes, Vec]:
    """Return the signed distance to the nearest tangent plane, and that plane's outward normal.

    Without `edges`, only planes of faces are given.
    """
    local, half = transform(collider.axes, point - triple(collider.centre)), triple(collider.half)
    if collider.endless:
        return local.z, matrix_row(collider.axes, 2)
    if collider.shape == SPHERE:
        distance, normal = ellipsoid_distance(local, half, collider.elliptical)
        return distance, direction_to_world(collider, normal)

    behind = skin * -ON_FRONT if collider.shape == PLANE else splat(0.0)
    top = where(local.z >= behind, 1.0, -1.0)
    if collider.shape == CYLINDER:
        flat = vec(local.x, local.y, 0.0)
        wall, sides = ellipsoid_distance(flat, vec(half.x, half.y, half.x), collider.elliptical)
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
    normal = direction_to_world(collider, face * signs)
    if edges and bits(rim):
        # Past an edge, the faces' planes are blended by how far past each the point is.
        past = maximum(gaps, 0.0) * signs
        blend = direction_to_world(collider, past)
        scale = 1.0 / maximum(length(blend), TINY)
        distance = where(rim, dot(past, past) * scale, distance)
        normal = where(rim, blend * scale, normal)
    return distance, normal


@bare_helper
def direction_to_world(collider: Record, v: Vec) -> Vec:
    axes = collider.axes
    return matrix_row(axes, 0) * v.x + matrix_row(axes, 1) * v.y + matrix_row(axes, 2) * v.z


@routine
def sweep_primitive(
    collider: Record, index: int, table: np.ndarray, near: Mask, sliding: Mask, skin: Lanes
) -> None:
    """Add a primitive's hits to a sweep's table. `sliding` lanes already rest on something."""
    first, last = load_vec(table, START, 0), load_vec(table, END, 0)
    start = to_end_of_step(collider, first, load(table, START_TIME, 0))
    path = to_end_of_step(collider, last, load(table, END_TIME, 0)) - start
    radius = load(table, RADIUS, 0)
    distance, normal = signed_distance(collider, start, skin, True)
    inside = near & (distance < 0.0) if collider.container else near & ~near
    for within in (False, True):
        lanes = inside if within else near & ~inside
        if not bits(lanes):
            continue
        if within:
            found = _leave(collider, start, path, radius, skin, lanes, sliding)
        else:
            found = _enter(collider, start, path, radius, skin, lanes, distance, normal)
        hit, order, safe, hit_normal, end_gap = found
        if bits(hit):
            moved = displacement_at(collider, first + (last - first) * safe)
            anchor = splat(index + 1)
            record_hit(table, hit, collider, anchor, order, safe, hit_normal, moved, end_gap, skin)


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
) -> _Hit:
    """Find the hit from outside. `distance` and `normal` are those at the start."""
    fraction, gap, contact_gap = splat(0.0), distance - radius, skin * CONTACT_GAP
    closing, hit = -dot(normal, path), searching
    for _ in range(MAX_ITERATIONS):
        hit &= ~searching | (gap - closing * (1.0 - fraction) < contact_gap)
        searching &= hit & (gap >= contact_gap)
        if not bits(searching):
            break
        fraction = where(searching, fraction + (gap - 0.5 * contact_gap) / closing, fraction)
        distance, new_normal = signed_distance(collider, start + path * fraction, skin, True)
        # Rounding can land a point just behind a sheet. The last plane still holds then.
        behind = (dot(new_normal, normal) < -0.5) & (distance - radius < contact_gap)
        gap = where(searching, distance - radius, gap)
        normal = where(searching & ~behind, new_normal, normal)
        closing = -dot(normal, path)
    order, safe = order_and_safe(fraction, gap, closing, skin)
    return _Hit(hit, order, safe, normal, gap - closing * (1.0 - fraction))


@bare_helper
def _leave(
    collider: Record, start: Vec, path: Vec, radius: Lanes, skin: Lanes, lanes: Mask, sliding: Mask
) -> _Hit:
    """Find the hit from inside, searching from the end: the whole path is clear if its end is."""
    distance, outward = signed_distance(collider, start + path, skin, False)
    fraction, gap = splat(1.0), -distance - radius
    hit = lanes & (gap < skin * CONTACT_GAP)
    # A sphere that slides round a curve would leave at once, again and again: it takes the plane at
    # its end instead, and so cuts the corner.
    searching = hit & ~sliding
    for _ in range(MAX_ITERATIONS):
        closing = dot(outward, path)
        searching &= (gap < 0.75 * skin) & (fraction > 0.0) & (closing > 0.0)
        if not bits(searching):
            break
        fraction = where(searching, maximum(fraction + (gap - skin) / closing, 0.0), fraction)
        distance, new_normal = signed_distance(collider, start + path * fraction, skin, False)
        gap = where(searching, -distance - radius, gap)
        outward = where(searching, new_normal, outward)
    safe = where(gap >= 0.75 * skin, fraction, 0.0)
    order = where(sliding, 1.0, safe)  # Whatever else is in the way comes before a cut corner.
    return _Hit(hit, order, safe, -outward, gap - dot(outward, path) * (1.0 - fraction))
