"""Closest points on triangles and segments, sixteen at a time (see `compute.lanes`)."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from ..compute.jit import bare_helper, routine
from ..compute.lanes import dot, maximum, minimum, vec, where
from ..compute.vectors import TINY, Lanes, Mask, Vec, clamp, cross, length

#: Sixteen triangles, or a vector for each of their corners.
Corners: TypeAlias = tuple[Vec, Vec, Vec]

#: A point this fraction of the tolerance behind a surface is still on it, and counts as in front.
ON_FRONT = 0.1


class Projection(NamedTuple):
    """Points relative to the planes of triangles."""

    weights: Vec  #: Barycentric; one is negative outside the triangle.
    height: Lanes  #: Signed, along the normal.
    normal: Vec  #: Of length 1, or shorter for a degenerate triangle.


class Closest(NamedTuple):
    """The closest points of triangles."""

    distance: Lanes  #: Slightly negative for a point that ON_FRONT counts as in front.
    direction: Vec  #: A unit vector away from the triangle.
    weights: Vec  #: Barycentric.
    on_face: Mask  #: False if it is on an edge or a corner.


@bare_helper
def lerp_corners(first: Corners, last: Corners, time: Lanes) -> Corners:
    return (
        first[0] + (last[0] - first[0]) * time,
        first[1] + (last[1] - first[1]) * time,
        first[2] + (last[2] - first[2]) * time,
    )


@bare_helper
def interpolate(corners: Corners, weights: Vec) -> Vec:
    """Return the mix of the corners by barycentric `weights`."""
    return corners[0] * weights.x + corners[1] * weights.y + corners[2] * weights.z


@bare_helper
def project(point: Vec, corners: Corners) -> Projection:
    """Project points onto the planes of triangles."""
    a, b, c = corners
    ab, ac, ap = b - a, c - a, point - a
    area = cross(ab, ac)
    scale = 1.0 / maximum(length(area), 1e-18)
    normal = area * scale
    second, third = dot(cross(ap, ac), normal) * scale, dot(cross(ab, ap), normal) * scale
    return Projection(vec(1.0 - second - third, second, third), dot(ap, normal), normal)


@bare_helper
def _from_segment(point: Vec, a: Vec, b: Vec) -> tuple[Vec, Lanes]:
    """Return the offset from the closest point of a segment, and the fraction along it."""
    edge, offset = b - a, point - a
    along = clamp(dot(offset, edge) / maximum(dot(edge, edge), 1e-30), 0.0, 1.0)
    return offset - edge * along, along


@routine
def closest_on_triangle(point: Vec, corners: Corners, tolerance: Lanes) -> Closest:
    """Find the closest point of each triangle. `tolerance` is a length that covers rounding."""
    a, b, c = corners
    projected, height, normal = project(point, corners)
    offset, along = _from_segment(point, a, b)
    weights = vec(1.0 - along, along, 0.0)
    other, along = _from_segment(point, b, c)
    nearer = dot(other, other) < dot(offset, offset)
    offset = where(nearer, other, offset)
    weights = where(nearer, vec(0.0, 1.0 - along, along), weights)
    other, along = _from_segment(point, c, a)
    nearer = dot(other, other) < dot(offset, offset)
    offset = where(nearer, other, offset)
    weights = where(nearer, vec(along, 0.0, 1.0 - along), weights)

    within = minimum(minimum(projected.x, projected.y), projected.z) >= 0.0
    # Right over an edge, the direction from it would be mostly rounding.
    aside = offset - normal * dot(offset, normal)
    face = (within | (dot(aside, aside) < 0.01 * tolerance * tolerance)) & (
        dot(normal, normal) > 0.5
    )
    side = where(height >= tolerance * -ON_FRONT, 1.0, -1.0)
    distance = length(offset)
    away = where(distance > TINY, offset * (1.0 / distance), vec(0.0, 0.0, 1.0))
    return Closest(
        where(face, height * side, distance),
        where(face, normal * side, away),
        where(face & within, projected, weights),
        face,
    )


@bare_helper
def closest_between_segments(a: Vec, b: Vec, c: Vec, d: Vec) -> tuple[Lanes, Lanes]:
    """Return the fractions along ab and cd at which they are closest (Ericson 2005, 5.1.9)."""
    u, v, w = b - a, d - c, a - c
    uu, vv = maximum(dot(u, u), 1e-20), maximum(dot(v, v), 1e-20)
    uv, uw, vw = dot(u, v), dot(u, w), dot(v, w)
    skew = uu * vv - uv * uv
    s = where(skew > 1e-6 * uu * vv, clamp((uv * vw - vv * uw) / skew, 0.0, 1.0), 0.5)
    t = clamp((uv * s + vw) / vv, 0.0, 1.0)
    return clamp((uv * t - uw) / uu, 0.0, 1.0), t
