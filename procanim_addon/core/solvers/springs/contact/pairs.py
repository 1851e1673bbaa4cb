"""Measures pairs, and keeps them apart with Coulomb friction.

Every substep measures each pair's closest points afresh, where its displacements end. That checks
the substep, and gives the next one its constraints.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.bits import trailing_zeros
from ....compute.float4 import gather
from ....compute.jit import bare_helper, bare_kernel, routine
from ....compute.lanes import bits, dot, load, load_vec, maximum, minimum, splat, store, vec, where
from ....compute.vectors import TINY, Lanes, Mask, Vec, clamp, cross, length
from ....geometry.closest_points import closest_between_segments
from .records import (
    ACTIVE,
    CROSSING,
    DISTANCE,
    EDGE_EDGE,
    FRICTION,
    MAX_PUSH,
    MIN_RISE,
    NORMAL,
    NUDGE,
    PAIR_ROWS,
    SEPARATION,
    VERTEX_FACE,
    WEIGHTS,
    Contacts,
)

# How `measure` takes its result.
FIRST = 0  # At the present positions, with no earlier measure to compare.
TRIAL = 1  # After the displacements. A pair that would cross is marked, and keeps its last measure.
FINAL = 2  # Likewise, but one that does cross is dropped.

#: As fractions of the separation: a pair is solved within the first, and must keep the second.
_ACTIVE_DISTANCE, _MIN_DISTANCE = 1.2, 0.15
#: An overlap of less than this fraction of the separation is rounding, and is left as it is.
_GAP_TOLERANCE = 0.005
_TINY = np.float32(1e-30)


class Closest(NamedTuple):
    """The closest points of sixteen pairs."""

    weights: Vec  #: See `records.WEIGHTS`.
    offset: Vec
    interior: Mask  #: False if either is on a border of its face or at an end of its edge.
    area: Vec  #: The cross product of the face's sides, or of the two edges.


@bare_helper
def blend(weights: Vec, b: Vec, c: Vec, d: Vec) -> Vec:
    """Return a pair's offset, given its other vertices relative to its first."""
    return -(b * weights.x + c * weights.y + d * weights.z)


@bare_helper
def _along(start: Vec, side: Vec) -> tuple[Lanes, Lanes]:
    """Return the fraction of a side that is closest to the origin, and its squared distance."""
    fraction = clamp(-dot(start, side) / maximum(dot(side, side), 1e-30), 0.0, 1.0)
    offset = start + side * fraction
    return fraction, dot(offset, offset)


@bare_helper
def closest(kind: int, b: Vec, c: Vec, d: Vec) -> Closest:
    """Find the closest points of pairs whose first vertex is at the origin."""
    if kind != VERTEX_FACE:
        s, t = closest_between_segments(vec(0.0, 0.0, 0.0), b, c, d)
        weights, interior = vec(-s, 1.0 - t, t), (minimum(s, t) > 0.0) & (maximum(s, t) < 1.0)
        return Closest(weights, blend(weights, b, c, d), interior, cross(b, d - c))
    bc, cd, db = c - b, d - c, b - d
    area = cross(db, bc)
    scale = 1.0 / maximum(dot(area, area), 1e-36)
    first, second = dot(cross(c, cd), area) * scale, dot(cross(d, db), area) * scale
    third = 1.0 - first - second
    interior = (minimum(minimum(first, second), third) >= 0.0) & (scale < 1e35)

    fraction, nearest = _along(b, bc)
    weights = vec(1.0 - fraction, fraction, 0.0)
    fraction, squared = _along(c, cd)
    weights = where(squared < nearest, vec(0.0, 1.0 - fraction, fraction), weights)
    nearest = minimum(nearest, squared)
    fraction, squared = _along(d, db)
    weights = where(squared < nearest, vec(fraction, 0.0, 1.0 - fraction), weights)
    # Over a large face, the blend of its corners would be mostly rounding.
    offset = where(interior, area * (-dot(b, area) * scale), blend(weights, b, c, d))
    return Closest(where(interior, vec(first, second, third), weights), offset, interior, area)


@bare_helper
def relative(table: np.ndarray, vertices: np.ndarray, top: int) -> tuple[Vec, Vec, Vec]:
    """Return the rows of a group's other three vertices, less that of its first."""
    a = gather(table, vertices, top, 0)[0]
    b, c = gather(table, vertices, top + 1, 0)[0], gather(table, vertices, top + 2, 0)[0]
    return b - a, c - a, gather(table, vertices, top + 3, 0)[0] - a


@routine
def measure(contacts: Contacts, group: int, mode: int) -> None:
    """Measure a group's pairs, and set its masks. `mode` is FIRST, TRIAL or FINAL."""
    pairs, control = contacts.pairs, contacts.control[0]
    kind, data, top = pairs.kinds[group], pairs.data, group * PAIR_ROWS
    if kind >= NUDGE:
        return
    b, c, d = relative(contacts.points.positions, pairs.vertices, 4 * group)
    db, dc, dd = relative(contacts.points.displacements, pairs.vertices, 4 * group)
    if mode != FIRST:
        b, c, d = b + db, c + dc, d + dd
    weights, offset, interior, area = closest(kind, b, c, d)
    distance, separation = length(offset), load(data, top + SEPARATION, 0)
    inverse_distance = 1.0 / maximum(distance, TINY)
    normal, motion = offset * inverse_distance, blend(weights, db, dc, dd)
    counts = separation > 0.0
    if kind == EDGE_EDGE:
        counts &= interior

    gap = distance - separation
    overlap = maximum(separation * -_GAP_TOLERANCE - gap, 0.0)
    min_rise = minimum(overlap * control.recovery, control.max_recovery) - maximum(gap, 0.0)
    if kind == VERTEX_FACE:
        # Sliding over a face's border only seems to near it, and must not feel it as a bump.
        upward = area * (dot(normal, area) / maximum(dot(area, area), 1e-36))
        aside = normal - upward
        across = dot(motion, aside)
        curve = across * across * dot(upward, upward) / maximum(dot(aside, aside), 1e-6)
        min_rise -= minimum(curve * inverse_distance, distance) * 0.5
    active = counts & (
        distance + minimum(dot(motion, normal), 0.0) * 2.0 < separation * _ACTIVE_DISTANCE
    )

    crossing = counts & ~counts
    if mode != FIRST:
        last_normal, last_distance = load_vec(data, top + NORMAL, 0), load(data, top + DISTANCE, 0)
        # Beside a face, only a reversal is sure to have gone through it.
        flipped = counts & (dot(normal, last_normal) < where(interior, splat(0.0), -0.7))
        limit = minimum(separation * _MIN_DISTANCE, last_distance - separation * 1e-3)
        if mode == TRIAL:
            crossing = flipped | (counts & (distance < limit))
        elif bits(flipped):
            store(data, top + SEPARATION, 0, where(flipped, 0.0, separation))
            active &= ~flipped
            control.crossed = 1
        if bits(crossing):
            weights = where(crossing, load_vec(data, top + WEIGHTS, 0), weights)
            min_rise = where(crossing, load(data, top + MIN_RISE, 0), min_rise)
            normal = where(crossing, last_normal, normal)
            distance = where(crossing, last_distance, distance)
    store(data, top + WEIGHTS, 0, weights)
    store(data, top + NORMAL, 0, normal)
    store(data, top + DISTANCE, 0, distance)
    store(data, top + MIN_RISE, 0, min_rise)
    pairs.masks[group, ACTIVE], pairs.masks[group, CROSSING] = bits(active), bits(crossing)


@bare_kernel
def measure_new(start: int, stop: int, first_group: int, contacts: Contacts) -> None:
    """Measure the groups `start` to `stop` after `first_group`, which have just been listed."""
    for group in range(first_group + start, first_group + stop):
        measure(contacts, group, np.int64(FIRST))


@routine
def solve(contacts: Contacts, mask: int) -> None:
    """Make one Gauss-Seidel pass over the pairs in a column of the masks.

    Sixteen at a time are tested, and those that need a push are then solved one by one.
    """
    pairs, dx = contacts.pairs, contacts.points.displacements
    vertices, data = pairs.vertices, pairs.data
    for group in range(contacts.control[0].groups):
        lanes, top = np.int64(pairs.masks[group, mask]), group * PAIR_ROWS
        while lanes:
            lane = np.uint32(trailing_zeros(lanes))
            lanes &= lanes - 1
            a, b = np.uint32(vertices[4 * group, lane]), np.uint32(vertices[4 * group + 1, lane])
            c = np.uint32(vertices[4 * group + 2, lane])
            d = np.uint32(vertices[4 * group + 3, lane])
            wb, wc = data[top + WEIGHTS, lane], data[top + WEIGHTS + 1, lane]
            wd = data[top + WEIGHTS + 2, lane]
            wa = wb + wc + wd
            x = wa * dx[a, 0] - wb * dx[b, 0] - wc * dx[c, 0] - wd * dx[d, 0]
            y = wa * dx[a, 1] - wb * dx[b, 1] - wc * dx[c, 1] - wd * dx[d, 1]
            z = wa * dx[a, 2] - wb * dx[b, 2] - wc * dx[c, 2] - wd * dx[d, 2]
            nx, ny = data[top + NORMAL, lane], data[top + NORMAL + 1, lane]
            nz = data[top + NORMAL + 2, lane]
            rise = x * nx + y * ny + z * nz
            push = min(data[top + MIN_RISE, lane] - rise, data[top + MAX_PUSH, lane])
            if not push > 0:
                continue

            x, y, z = x - nx * rise, y - ny * rise, z - nz * rise
            slip = np.sqrt(x * x + y * y + z * z) + _TINY
            stopped = min(push * data[top + FRICTION, lane] / slip, np.float32(1))
            x, y, z = nx * push - x * stopped, ny * push - y * stopped, nz * push - z * stopped
            sa, sb, sc, sd = wa * dx[a, 3], wb * dx[b, 3], wc * dx[c, 3], wd * dx[d, 3]
            # Where the free vertices have next to no say, as beside a pin, they must not be flung.
            leverage = np.float32(0.1) * max(abs(sa), abs(sb), abs(sc), abs(sd))
            mass = np.float32(1) / (max(wa * sa + wb * sb + wc * sc + wd * sd, leverage) + _TINY)
            _move(dx, a, x, y, z, sa * mass)
            _move(dx, b, x, y, z, -sb * mass)
            _move(dx, c, x, y, z, -sc * mass)
            _move(dx, d, x, y, z, -sd * mass)


@bare_helper
def _move(dx: np.ndarray, row: int, x: float, y: float, z: float, share: float) -> None:
    dx[row, 0] += x * share
    dx[row, 1] += y * share
    dx[row, 2] += z * share
