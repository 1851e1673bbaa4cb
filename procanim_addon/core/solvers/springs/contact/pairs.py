"""Measures pairs, and keeps them apart with Coulomb friction.

Every substep measures each pair where its displacements end. That checks
the substep, and gives the next one its constraints.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.bits import trailing_zeros
from ....compute.float4 import gather
from ....compute.jit import bare_helper, routine
from ....compute.lane_memory import prefetch
from ....compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    store,
    vec,
    where,
)
from ....compute.single_rows import add_to_row, as_one_row, weighted_sum
from ....compute.vectors import TINY, Lanes, Mask, Record, Vec, clamp, cross, length, max_component
from ....geometry.closest_points import closest_between_segments
from .records import (
    ACTIVE,
    ACTIVE_DISTANCE,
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
    SLACK,
    SQUEEZED,
    VERTEX_FACE,
    WEIGHTS,
    Contacts,
)

# How `measure` takes its result.
FIRST = 0  # At the present positions, with no earlier measure to compare.
NEXT = 1  # After the displacements. A pair that would cross is marked, and keeps its last measure.
AGAIN = 2  # Likewise, after they have been changed.
FINAL = 3  # Likewise, but one that does cross is dropped.

#: As fractions of the separation: a pair is solved within the first, is squeezed within the second,
#: and must keep the third.
_ACTIVE_DISTANCE, _SQUEEZED, _MIN_DISTANCE = 1.2, 0.85, 0.15
#: A measure lasts while the vertices move by this fraction of the distance beyond half the
#: separation, along any axis. That is too little to cross by.
_SLACK = 0.55
#: An overlap of less than this fraction of the separation is rounding, and is left as it is.
_GAP_TOLERANCE = 0.005
#: Friction fades out as a pair is squeezed between these fractions of its separation. So cloth
#: slips out of a closing knee or armpit, which would else pass through it.
_FULL_GRIP, _NO_GRIP = np.float32(0.95), np.float32(0.75)
#: As a fraction of the separation: a push that is too small to matter.
_SETTLED = np.float32(0.02)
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


@bare_helper
def _min_rise(distance: Lanes, separation: Lanes, control: Record) -> Lanes:
    gap = distance - separation
    overlap = maximum(separation * -_GAP_TOLERANCE - gap, 0.0)
    return minimum(overlap * control.recovery, control.max_recovery) - maximum(gap, 0.0)


@bare_helper
def _extrapolate(contacts: Contacts, group: int, db: Vec, dc: Vec, dd: Vec) -> bool:
    """Update a group's distances along its last normals, if it has hardly moved since those."""
    pairs, data, top = contacts.pairs, contacts.pairs.data, group * PAIR_ROWS
    moved = max_component(maximum(maximum(abs(db), abs(dc)), abs(dd)))
    slack, separation = load(data, top + SLACK, 0) - moved, load(data, top + SEPARATION, 0)
    if bits((slack < 0.0) & (separation > 0.0)):
        return False
    motion = blend(load_vec(data, top + WEIGHTS, 0), db, dc, dd)
    rise = dot(motion, load_vec(data, top + NORMAL, 0))
    distance = load(data, top + DISTANCE, 0) + rise
    store(data, top + SLACK, 0, slack)
    store(data, top + DISTANCE, 0, distance)
    store(data, top + MIN_RISE, 0, _min_rise(distance, separation, contacts.control[0]))
    near = distance + minimum(rise, 0.0) * 2.0 < load(data, top + ACTIVE_DISTANCE, 0)
    pairs.masks[group, ACTIVE] = bits(near & (separation > 0.0))
    pairs.masks[group, SQUEEZED] = bits(near & (distance < separation * _SQUEEZED))
    return True


@routine
def measure(contacts: Contacts, first: int, last: int, mode: int) -> None:
    """Measure the pairs of the groups from `first` to `last`, and set their masks."""
    # Handing `contacts` to a routine costs a third as much as a group, so the loop is in here.
    masks, control, crossing, squeezed = contacts.pairs.masks, contacts.control[0], 0, 0
    for group in range(first, last):
        # The list outgrows the cache, and a group's rows are not read in their order.
        for row in range(PAIR_ROWS):
            prefetch(contacts.pairs.data, (group + 1) * PAIR_ROWS + row, 0)
        _measure_group(contacts, group, mode)
        crossing, squeezed = crossing | masks[group, CROSSING], squeezed | masks[group, SQUEEZED]
    # Every thread reads `control`, so it is written no more than it must be.
    if crossing and not control.any_crossing:
        control.any_crossing = 1
    if squeezed and not control.any_squeezed:
        control.any_squeezed = 1


@bare_helper
def _measure_group(contacts: Contacts, group: int, mode: int) -> None:
    pairs, control = contacts.pairs, contacts.control[0]
    kind, data, top = np.int64(pairs.kinds[group]), pairs.data, group * PAIR_ROWS
    if kind >= NUDGE:
        return
    db, dc, dd = relative(contacts.points.displacements, pairs.vertices, 4 * group)
    if mode == NEXT and _extrapolate(contacts, group, db, dc, dd):
        return
    b, c, d = relative(contacts.points.positions, pairs.vertices, 4 * group)
    if mode != FIRST:
        b, c, d = b + db, c + dc, d + dd
    weights, offset, interior, area = closest(kind, b, c, d)
    distance, separation = length(offset), load(data, top + SEPARATION, 0)
    inverse_distance = 1.0 / maximum(distance, TINY)
    normal, motion = offset * inverse_distance, blend(weights, db, dc, dd)
    counts = separation > 0.0
    if kind == EDGE_EDGE:
        counts &= interior

    min_rise = _min_rise(distance, separation, control)
    slack = (distance - separation * 0.5) * _SLACK
    if kind == VERTEX_FACE:
        # Sliding over a face's border only seems to near it, and must not feel it as a bump.
        upward = area * (dot(normal, area) / maximum(dot(area, area), 1e-36))
        aside = normal - upward
        across = dot(motion, aside)
        curve = across * across * dot(upward, upward) / maximum(dot(aside, aside), 1e-6)
        min_rise -= minimum(curve * inverse_distance, distance) * 0.5
        slack = where(
            interior, slack, maximum(distance - separation, separation * 0.1) * (_SLACK / 2)
        )
    active_distance = where(counts, separation * _ACTIVE_DISTANCE, -np.inf)
    active = distance + minimum(dot(motion, normal), 0.0) * 2.0 < active_distance

    crossing = counts & ~counts
    if mode != FIRST:
        last_normal, last_distance = load_vec(data, top + NORMAL, 0), load(data, top + DISTANCE, 0)
        # Beside a face, only a reversal is sure to have gone through it.
        flipped = counts & (dot(normal, last_normal) < where(interior, splat(0.0), -0.7))
        limit = minimum(separation * _MIN_DISTANCE, last_distance - separation * 1e-3)
        if mode != FINAL:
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
    store(data, top + ACTIVE_DISTANCE, 0, active_distance)
    store(data, top + SLACK, 0, slack)
    pairs.masks[group, ACTIVE], pairs.masks[group, CROSSING] = bits(active), bits(crossing)
    pairs.masks[group, SQUEEZED] = bits(active & (distance < separation * _SQUEEZED))


@bare_helper
def _at(table: np.ndarray, column: np.uint64, row: int) -> float:
    """Return table[row, column], for rows of sixteen, with that stride known to the compiler."""
    return as_one_row(table)[0, column + np.uint64(row * WIDTH)]


@routine
def solve(contacts: Contacts, mask: int, first: int, last: int) -> bool:
    """Make one Gauss-Seidel pass over some of `Pairs.entries`, for the pairs in one of the masks.

    Returns whether any was pushed by enough to call for another.
    """
    pairs, dx, unsettled = contacts.pairs, contacts.points.displacements, False
    for entry in range(first, last):
        group = np.uint32(pairs.entries[np.uint32(entry), 0])
        lanes = np.int64(pairs.masks[group, mask] & pairs.entries[np.uint32(entry), 1])
        if not lanes:
            continue
        vertices, data = pairs.vertices[4 * group :], pairs.data[group * PAIR_ROWS :]
        while lanes:
            lane = np.uint64(trailing_zeros(lanes))
            lanes &= lanes - 1
            a, b = np.uint64(_at(vertices, lane, 0)), np.uint64(_at(vertices, lane, 1))
            c, d = np.uint64(_at(vertices, lane, 2)), np.uint64(_at(vertices, lane, 3))
            wb, wc = _at(data, lane, WEIGHTS), _at(data, lane, WEIGHTS + 1)
            wd = _at(data, lane, WEIGHTS + 2)
            wa = wb + wc + wd
            x, y, z = weighted_sum(dx, (a, b, c, d), (wa, -wb, -wc, -wd))
            nx, ny = _at(data, lane, NORMAL), _at(data, lane, NORMAL + 1)
            nz = _at(data, lane, NORMAL + 2)
            rise = x * nx + y * ny + z * nz
            push = min(_at(data, lane, MIN_RISE) - rise, _at(data, lane, MAX_PUSH))
            if not push > 0:
                continue
            unsettled |= push > _SETTLED * _at(data, lane, SEPARATION)

            x, y, z = x - nx * rise, y - ny * rise, z - nz * rise
            slip = np.sqrt(x * x + y * y + z * z) + _TINY
            room = _at(data, lane, DISTANCE) / _at(data, lane, SEPARATION)
            grip = min(
                max((room - _NO_GRIP) / (_FULL_GRIP - _NO_GRIP), np.float32(0)), np.float32(1)
            )
            stopped = min(push * grip * _at(data, lane, FRICTION) / slip, np.float32(1))
            change = nx * push - x * stopped, ny * push - y * stopped, nz * push - z * stopped
            sa, sb = wa * _inverse_mass(dx, a), wb * _inverse_mass(dx, b)
            sc, sd = wc * _inverse_mass(dx, c), wd * _inverse_mass(dx, d)
            # Where the free vertices have next to no say, as beside a pin, they must not be flung.
            leverage = np.float32(0.6) * max(abs(sa), abs(sb), abs(sc), abs(sd))
            mass = np.float32(1) / (max(wa * sa + wb * sb + wc * sc + wd * sd, leverage) + _TINY)
            # A collider's rows are left unwritten, since other threads read them.
            if _inverse_mass(dx, a):
                add_to_row(dx, a, change, sa * mass)
            if _inverse_mass(dx, b):
                add_to_row(dx, b, change, -sb * mass)
            if _inverse_mass(dx, c):
                add_to_row(dx, c, change, -sc * mass)
            if _inverse_mass(dx, d):
                add_to_row(dx, d, change, -sd * mass)
    return unsettled


@bare_helper
def _inverse_mass(displacements: np.ndarray, row: np.uint64) -> float:
    return as_one_row(displacements)[0, row * np.uint64(4) + np.uint64(3)]
