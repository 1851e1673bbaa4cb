"""Sweeps balls against triangles whose corners move in straight lines, sixteen pairs at a time."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ...compute.jit import bare_helper, routine
from ...compute.lanes import bits, dot, maximum, minimum, splat, vec, where
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, clamp, cross, length
from . import layout as at
from .hits import SEARCH_STEPS, note, order_and_safe

#: Three vecs.
Corners: TypeAlias = Any


@bare_helper
def between(first: Corners, last: Corners, time: Lanes) -> Corners:
    return (
        first[0] + (last[0] - first[0]) * time,
        first[1] + (last[1] - first[1]) * time,
        first[2] + (last[2] - first[2]) * time,
    )


@bare_helper
def blend(corners: Corners, weights: Vec) -> Vec:
    return corners[0] * weights.x + corners[1] * weights.y + corners[2] * weights.z


@bare_helper
def over(point: Vec, corners: Corners) -> tuple[Vec, Lanes, Vec]:
    """A point's barycentric weights in a triangle's plane, its height over it, and the normal."""
    a, b, c = corners
    ab, ac, ap = b - a, c - a, point - a
    area = cross(ab, ac)
    scale = 1.0 / maximum(length(area), 1e-18)
    normal = area * scale
    second, third = dot(cross(ap, ac), normal) * scale, dot(cross(ab, ap), normal) * scale
    return vec(1.0 - second - third, second, third), dot(ap, normal), normal


@bare_helper
def _to_edge(point: Vec, a: Vec, b: Vec) -> tuple[Vec, Lanes]:
    edge, offset = b - a, point - a
    along = clamp(dot(offset, edge) / maximum(dot(edge, edge), 1e-30), 0.0, 1.0)
    return offset - edge * along, along


@routine
def nearest(point: Vec, corners: Corners, skin: Lanes) -> tuple[Lanes, Vec, Vec, Mask]:
    """The distance, the direction away, the nearest point's weights, and whether it is a face's."""
    a, b, c = corners
    flat, height, normal = over(point, corners)
    offset, along = _to_edge(point, a, b)
    weights = vec(1.0 - along, along, 0.0)
    other, along = _to_edge(point, b, c)
    nearer = dot(other, other) < dot(offset, offset)
    offset = where(nearer, other, offset)
    weights = where(nearer, vec(0.0, 1.0 - along, along), weights)
    other, along = _to_edge(point, c, a)
    nearer = dot(other, other) < dot(offset, offset)
    offset = where(nearer, other, offset)
    weights = where(nearer, vec(along, 0.0, 1.0 - along), weights)

    within = minimum(minimum(flat.x, flat.y), flat.z) >= 0.0
    # Right over an edge, the direction from it would be mostly rounding.
    aside = offset - normal * dot(offset, normal)
    face = (within | (dot(aside, aside) < 0.01 * skin * skin)) & (dot(normal, normal) > 0.5)
    side = where(height >= skin * -at.ON_FRONT, 1.0, -1.0)
    distance = length(offset)
    away = where(distance > TINY, offset * (1.0 / distance), vec(0.0, 0.0, 1.0))
    return (
        where(face, height * side, distance),
        where(face, normal * side, away),
        where(face & within, flat, weights),
        face,
    )


@routine
def sweep_triangles(
    collider: Record,
    table: np.ndarray,
    offset: int,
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
    """Note the hits of paths with triangles, lane by lane, and return one bit for each.

    The triangles are at `first` and `last` as a path starts and ends; `motion` is a whole step's.
    As for primitives, this is Newton's method on the distance, which is exact for a still triangle.
    """
    strides = last[0] - first[0], last[1] - first[1], last[2] - first[2]
    share, touching = splat(0.0), skin * at.TOUCHING
    distance, normal, weights, face = nearest(start, first, skin)
    gap, closing = distance - radius, dot(normal, blend(strides, weights) - path)
    hit = searching = lanes
    for _ in range(SEARCH_STEPS):
        hit &= ~searching | (gap - closing * (1.0 - share) < touching)
        searching &= hit & (gap >= touching)
        if not bits(searching):
            break
        share = where(searching, share + (gap - 0.5 * touching) / closing, share)
        corners = between(first, last, share)
        distance, turned, moved, on_face = nearest(start + path * share, corners, skin)
        # A triangle that turns can overtake the estimate, and so can rounding.
        behind = on_face & (dot(turned, normal) < -0.5)
        gap = where(searching, where(behind, -distance, distance) - radius, gap)
        normal = where(searching, where(behind, -turned, turned), normal)
        weights = where(searching, moved, weights)
        face = (searching & on_face) | (~searching & face)
        closing = dot(normal, blend(strides, weights) - path)
    order, safe = order_and_safe(share, gap, closing, skin)
    # The edge between two faces of a flat floor must not get in before either.
    order += where(face, 0.0, where(share > 0.0, minimum(skin / maximum(closing, TINY), 1.0), skin))
    end_gap = gap - closing * (1.0 - share)

    if collider.bending:
        missed, turned, moved, height = _overtaken(start, path, radius, skin, first, last)
        # The plane as it is at the end also serves a face that was hit, and is then met in one go.
        instead = lanes & missed & ~hit
        ended = instead | (hit & face & (dot(turned, normal) > 0.5) & (height - radius < touching))
        hit |= instead
        order, safe = where(instead, 1.0, order), where(instead, 0.0, safe)
        normal, weights = where(ended, turned, normal), where(instead, moved, weights)
        end_gap = where(ended, height - radius, end_gap)
    if bits(hit):
        carry = blend(motion, weights)
        note(table, offset, hit, collider, anchor, order, safe, normal, carry, end_gap, skin)
    return bits(hit)


@bare_helper
def _overtaken(
    start: Vec, path: Vec, radius: Lanes, skin: Lanes, first: Corners, last: Corners
) -> tuple[Mask, Vec, Vec, Lanes]:
    """Hits that only a triangle's turning brings about: a ball ends on it, or went through it.

    Also gives the face's normal on the ball's side, the weights and the ball's height at the end.
    """
    _, before, _ = over(start, first)
    side = where(before >= skin * -at.ON_FRONT, 1.0, -1.0)
    weights, after, normal = over(start + path, last)
    before, after = before * side, after * side
    crossed = after < 0.0
    low, high, above, below = splat(0.0), splat(1.0), maximum(before, 0.0), after
    for _ in range(4 if bits(crossed) else 0):
        share = where(crossed, low + (high - low) * above / maximum(above - below, TINY), 1.0)
        weights, height, _ = over(start + path * share, between(first, last, share))
        height *= side
        early = height > 0.0
        low, above = where(early, share, low), where(early, height, above)
        high, below = where(early, high, share), where(early, below, height)
    within = minimum(minimum(weights.x, weights.y), weights.z) >= -1e-3
    missed = within & (after - radius < skin * at.TOUCHING) & (dot(normal, normal) > 0.5)
    return missed, normal * side, weights, after
