"""Lists each body's nearest neighbours."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import aligned, bare_helper, bare_kernel, kernel, parallel
from ...compute.lanes import WIDTH, bits, load, vec
from ...compute.padding import padded
from ...compute.vectors import Record
from ...geometry.neighbours import new_query, new_workspace, search
from ...geometry.point_bvh import PointBvh, Points
from .bodies import Bodies, between

#: A list has room for this many. Round bodies fill only `_NEAREST`.
MAX_NEIGHBOURS = 16
_NEAREST = 10
#: A long body searches, and is found, from at most this many points along its spine.
_MAX_POINTS = 4
#: After x, y and z, the table of points holds the bits of two integers.
_ROW, _OWNER = 3, 4


class Neighbourhood(NamedTuple):
    """Who is near whom. All the arrays are int32."""

    order: np.ndarray  #: The bodies that take part.
    counts: np.ndarray  #: (n,)
    lists: np.ndarray  #: (n, MAX_NEIGHBOURS)
    #: Round bodies in the order of the search's tree, which a later search may use again.
    curve: np.ndarray


def find_neighbours(
    bodies: Bodies, members: np.ndarray, reach: float, recent: Neighbourhood | None = None
) -> Neighbourhood:
    """Return the neighbours within `reach` metres, among the bodies whose indices are `members`.

    Bodies on different storeys are not neighbours. A `recent` result may spare sorting them.
    """
    count, members = len(bodies.radius), np.asarray(members, np.int32)
    near = _empty(members, count)
    if not len(members):
        return near
    if not bodies.half_length.any():
        is_sorted = False
        if recent and len(recent.curve) and np.array_equal(recent.order, members):
            members, is_sorted = recent.curve, True
        curve = _find(bodies, bodies.position, members, members, reach, near, is_sorted)
        return near._replace(curve=curve)
    owners, places, firsts = _spine_points(bodies, members)
    found = _empty(np.arange(len(owners), dtype=np.int32), len(owners))
    _find(bodies, places, found.order, owners, reach, found, is_sorted=False)
    parallel(_merge, len(members), bodies, firsts, found, near, grain=1024)
    return near


def _empty(order: np.ndarray, count: int) -> Neighbourhood:
    # The search clears the rows of those who take part, on all threads.
    lists = (np.empty if len(order) == count else np.zeros)((count, MAX_NEIGHBOURS), np.int32)
    return Neighbourhood(order, np.zeros(count, np.int32), lists, order[:0])


def _spine_points(bodies: Bodies, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the body and the place of each point to search from, and where each body's begin."""
    slenderness = bodies.half_length[members] / bodies.radius[members]
    each = np.minimum(np.rint(slenderness * 0.75).astype(int) + 1, _MAX_POINTS)
    owners, firsts = np.repeat(members, each), np.cumsum(each) - each
    gaps = np.repeat(each - 1, each)
    share = (2 * (np.arange(len(owners)) - np.repeat(firsts, each)) - gaps) / np.maximum(gaps, 1)
    places = bodies.position[owners]
    places[:, :2] += bodies.facing[owners] * (share * bodies.half_length[owners])[:, None]
    return owners, places, np.append(firsts, len(owners))


def _find(
    bodies: Bodies,
    places: np.ndarray,
    rows: np.ndarray,
    owners: np.ndarray,
    reach: float,
    found: Neighbourhood,
    is_sorted: bool,
) -> np.ndarray:
    """List, for some rows of `places`, the `owners` of the nearest. Return those rows, sorted."""
    count, origin = len(rows), places[rows[0]]
    table, bvh = aligned(5, padded(count)), PointBvh(count, 5)
    names = table[_ROW:].view(np.int32)
    parallel(_tabulate, count, places, origin, rows, owners, table, names, grain=4096)
    bvh.sort_state[0] = is_sorted
    points, query = bvh.update(table), new_query(reach, _NEAREST)
    level = 0.9 * float(bodies.height.min())
    parallel(_search, bvh.leaves, points, query, bodies, level, found, grain=4)
    return points.table[_ROW, :count].view(np.int32).copy()


@bare_kernel
def _tabulate(
    start: int,
    stop: int,
    places: np.ndarray,
    origin: np.ndarray,
    rows: np.ndarray,
    owners: np.ndarray,
    table: np.ndarray,
    names: np.ndarray,
) -> None:
    for k in range(start, stop):
        for axis in range(3):
            table[axis, k] = places[rows[k], axis] - origin[axis]
        names[0, k], names[1, k] = rows[k], owners[k]


@kernel
def _search(
    start: int,
    stop: int,
    points: Points,
    query: Record,
    bodies: Bodies,
    level: float,
    found: Neighbourhood,
) -> None:
    """Do as `_find` for some leaves. Points within `level` in height are surely on one storey."""
    work, table, filled = new_workspace(points, query), points.table, np.empty(WIDTH, np.int64)
    rows, owners = table[_ROW].view(np.uint32), table[_OWNER].view(np.int32)
    for leaf in range(start, stop):
        filled[:], first = 0, leaf * WIDTH
        count, heights = min(len(found.order) - first, WIDTH), load(table, 2, first)
        for lane in range(count):
            for slot in range(MAX_NEIGHBOURS):
                found.lists[rows[first + lane], slot] = 0
        for row in range(search(points, leaf, vec(0.0, 0.0, 0.0), query, work)):
            other = owners[work.found[row]]
            lanes = bits(load(work.squares, row, 0) < np.inf) & ((1 << count) - 1)
            unsure = bits(abs(heights - table[2, work.found[row]]) >= level)
            while lanes:
                lane = trailing_zeros(lanes)
                lanes &= lanes - 1
                if not unsure >> lane & 1 or _on_one_storey(bodies, owners[first + lane], other):
                    found.lists[rows[first + lane], filled[lane]] = other
                    filled[lane] += 1
        for lane in range(count):
            found.counts[rows[first + lane]] = filled[lane]


@bare_helper
def within(bodies: Bodies, near: Neighbourhood, i: int, gap: float) -> int:
    """Return a bit for each slot of a body's list whose neighbour may be within a gap of it.

    Going through those bits spares a branch for each, which the processor could not predict.
    """
    position, found = bodies.position, 0
    own = 1.001 * (gap + bodies.radius[i] + bodies.half_length[i])
    for slot in range(near.counts[i]):
        j = np.uint32(near.lists[i, slot])
        x, y = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
        found |= (x * x + y * y < (own + bodies.radius[j] + bodies.half_length[j]) ** 2) << slot
    return found


@bare_helper
def _on_one_storey(bodies: Bodies, i: int, j: int) -> bool:
    position = bodies.position
    rise = position[j, 2] - position[i, 2]
    if -bodies.height[j] < rise < bodies.height[i]:
        return True
    # Low, long bodies on a slope differ in height by more than they measure.
    run = math.hypot(position[j, 0] - position[i, 0], position[j, 1] - position[i, 1])
    return abs(rise) < 0.8 * run


@kernel
def _merge(
    start: int,
    stop: int,
    bodies: Bodies,
    firsts: np.ndarray,
    found: Neighbourhood,
    near: Neighbourhood,
) -> None:
    """List the different bodies that each body's points found, or the nearest if too many."""
    others = np.empty(_MAX_POINTS * _NEAREST, np.int32)
    for item in range(start, stop):
        i, count = near.order[item], 0
        for point in range(firsts[item], firsts[item + 1]):
            for j in found.lists[point, : found.counts[point]]:
                is_new = j != i
                for slot in range(count):
                    is_new &= others[slot] != j
                others[count] = j
                count += is_new
        while count > MAX_NEIGHBOURS:
            farthest, widest = 0, -np.inf
            for slot in range(count):
                gap = between(bodies, i, others[slot])[0] - bodies.radius[others[slot]]
                if gap > widest:
                    farthest, widest = slot, gap
            count -= 1
            others[farthest] = others[count]
        near.counts[i] = count
        for slot in range(MAX_NEIGHBOURS):
            near.lists[i, slot] = others[slot] if slot < count else 0
