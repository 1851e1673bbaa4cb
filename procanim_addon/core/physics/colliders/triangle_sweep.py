"""Sweeps spheres against triangles whose corners move linearly, sixteen pairs at a time."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, dot, maximum, minimum, splat, where
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec
from ...geometry.closest_points import (
    ON_FRONT,
    Corners,
    closest_on_triangle,
    interpolate,
    lerp_corners,
    project,
)
from .hits import CONTACT_GAP, MAX_ITERATIONS, order_and_safe, record_hit


@routine
def sweep_triangles(
    collider: Record,
    table: np.ndarray,
    anchor: Lanes,
    lanes: Mask,
    start: Vec,
    path: Vec,
    radius: Lanes,
    skin: Lanes,
    first: Corners,
    last: Corners,
    motion: Corners,
) -> int:
    """Record the hits of paths with triangles, lane by lane, and return one bit for each.

    The triangles are at `first` and `last` as a path starts and ends; `motion` is a whole step's.
    As for primitives, this is conservative advancement, which is exact for a still triangle.
    """
    strides = last[0] - first[0], last[1] - first[1], last[2] - first[2]
    fraction, contact_gap = splat(0.0), skin * CONTACT_GAP
    distance, normal, weights, face = closest_on_triangle(start, first, skin)
    gap, closing = distance - radius, dot(normal, interpolate(strides, weights) - path)
    hit = searching = lanes
    for _ in range(MAX_ITERATIONS):
        hit &= ~searching | (gap - closing * (1.0 - fraction) < contact_gap)
        searching &= hit & (gap >= contact_gap)
        if not bits(searching):
            break
        fraction = where(searching, fraction + (gap - 0.5 * contact_gap) / closing, fraction)
        corners = lerp_corners(first, last, fraction)
        distance, new_normal, new_weights, on_face = closest_on_triangle(
            start + path * fraction, corners, skin
        )
        # A triangle that turns can overtake the estimate, and so can rounding.
        behind = on_face & (dot(new_normal, normal) < -0.5)
        gap = where(searching, where(behind, -distance, distance) - radius, gap)
        normal = where(searching, where(behind, -new_normal, new_normal), normal)
        weights = where(searching, new_weights, weights)
        face = (searching & on_face) | (~searching & face)
        closing = dot(normal, interpolate(strides, weights) - path)
    order, safe = order_and_safe(fraction, gap, closing, skin)
    # The edge between two faces of a flat floor must not get in before either.
    order += where(
        face, 0.0, where(fraction > 0.0, minimum(skin / maximum(closing, TINY), 1.0), skin)
    )
    end_gap = gap - closing * (1.0 - fraction)

    if collider.deforming:
        missed, new_normal, new_weights, height = _hit_by_rotation(
            start, path, radius, skin, first, last
        )
        # The plane as it is at the end also serves a face that was hit, and is then met in one go.
        instead = lanes & missed & ~hit
        ended = instead | (
            hit & face & (dot(new_normal, normal) > 0.5) & (height - radius < contact_gap)
        )
        hit |= instead
        order, safe = where(instead, 1.0, order), where(instead, 0.0, safe)
        normal, weights = where(ended, new_normal, normal), where(instead, new_weights, weights)
        end_gap = where(ended, height - radius, end_gap)
    if bits(hit):
        displacement = interpolate(motion, weights)
        record_hit(table, hit, collider, anchor, order, safe, normal, displacement, end_gap, skin)
    return bits(hit)


@bare_helper
def _hit_by_rotation(
    start: Vec, path: Vec, radius: Lanes, skin: Lanes, first: Corners, last: Corners
) -> tuple[Mask, Vec, Vec, Lanes]:
    """Find hits that only a triangle's rotation causes: a sphere ends on it, or went through it.

    Returns their lanes, the face's normal on the sphere's side, the barycentric weights and
    the sphere's height at the end.
    """
    before = project(start, first).height
    side = where(before >= skin * -ON_FRONT, 1.0, -1.0)
    weights, after, normal = project(start + path, last)
    before, after = before * side, after * side
    crossed = after < 0.0
    low, high, above, below = splat(0.0), splat(1.0), maximum(before, 0.0), after
    for _ in range(4 if bits(crossed) else 0):
        fraction = where(crossed, low + (high - low) * above / maximum(above - below, TINY), 1.0)
        at, height, _ = project(start + path * fraction, lerp_corners(first, last, fraction))
        weights, height = where(crossed, at, weights), height * side
        early = height > 0.0
        low, above = where(early, fraction, low), where(early, height, above)
        high, below = where(early, high, fraction), where(early, below, height)
    within = minimum(minimum(weights.x, weights.y), weights.z) >= -1e-3
    missed = within & (after - radius < skin * CONTACT_GAP) & (dot(normal, normal) > 0.5)
    return missed, normal * side, weights, after
