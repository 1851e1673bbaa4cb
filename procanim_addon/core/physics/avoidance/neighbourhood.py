"""Lists each body's nearest neighbours."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import aligned, bare_helper, kernel, parallel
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


class Neighbourhood(NamedTuple):
    """Who is near whom. All the arrays are int32."""

    #: The bodies that take part. Those that are close together are close in this list too, so
    #: going through them in its order finds their neighbours in the processor's cache.
    order: np.ndarray
    counts: np.ndarray  #: (n,)
    lists: np.ndarray  #: (n, MAX_NEIGHBOURS)


def find_neighbours(bodies: Bodies, members: np.ndarray, reach: float) -> Neighbourhood:
    """Return the neighbours within `reach` metres, among the bodies whose indices are `members`.

    Bodies on different storeys are not neighbours.
    """
    count, members = len(bodies.radius), np.asarray(members, np.int32)
    counts, lists = np.zeros(count, np.int32), np.zeros((count, MAX_NEIGHBOURS), np.int32)
    if not len(members):
        return Neighbourhood(members, counts, lists)
    owners, places, firsts = _spine_points(bodies, members)
    table = aligned(4, padded(len(owners)))
    table[:3, : len(owners)] = (places - places[0]).T
    table[3].view(np.int32)[: len(owners)] = np.arange(len(owners))
    bvh = PointBvh(len(owners), len(table))
    points = bvh.rebuild(table)
    found = np.full((len(owners), _NEAREST), -1, np.int32)
    parallel(_search, bvh.leaves, points, new_query(reach, _NEAREST), owners, found, grain=64)

    is_first = np.zeros(len(owners), bool)
    is_first[firsts] = True
    visited = points.table[3].view(np.int32)[: len(owners)]
    starts = visited[is_first[visited]]
    near = Neighbourhood(owners[starts], counts, lists)
    parallel(_merge, len(starts), bodies, starts, owners, found, near, grain=1024)
    return near


def _spine_points(bodies: Bodies, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the body and the place of each point to search from, and each body's first point."""
    if not bodies.half_length.any():
        return members, bodies.position.take(members, axis=0), np.arange(len(members))
    slenderness = bodies.half_length[members] / bodies.radius[members]
    each = np.minimum(np.rint(slenderness * 0.75).astype(int) + 1, _MAX_POINTS)
    owners, firsts = np.repeat(members, each), np.cumsum(each) - each
    gaps = np.repeat(each - 1, each)
    share = (2 * (np.arange(len(owners)) - np.repeat(firsts, each)) - gaps) / np.maximum(gaps, 1)
    places = bodies.position[owners]
    places[:, :2] += bodies.facing[owners] * (share * bodies.half_length[owners])[:, None]
    return owners, places, firsts


@kernel
def _search(
    start: int, stop: int, points: Points, query: Record, owners: np.ndarray, found: np.ndarray
) -> None:
    """Write the owners of each point's nearest points into its row of `found`."""
    work, numbers = new_workspace(points, query), points.table[3].view(np.int32)
    filled = np.empty(WIDTH, np.int64)
    for leaf in range(start, stop):
        filled[:] = 0
        real = (1 << min(len(owners) - leaf * WIDTH, WIDTH)) - 1
        for row in range(search(points, leaf, vec(0.0, 0.0, 0.0), query, work)):
            other = owners[numbers[work.found[row]]]
            lanes = bits(load(work.squares, row, 0) < np.inf) & real
            while lanes:
                lane = trailing_zeros(lanes)
                lanes &= lanes - 1
                found[numbers[leaf * WIDTH + lane], filled[lane]] = other
                filled[lane] += 1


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
    starts: np.ndarray,
    owners: np.ndarray,
    found: np.ndarray,
    near: Neighbourhood,
) -> None:
    """List the different bodies that each body's points found, or the nearest if too many."""
    listed_by = np.full(len(bodies.radius), -1, np.int32)
    others = np.empty(_MAX_POINTS * _NEAREST, np.int32)
    for item in range(start, stop):
        point, i, count = starts[item], near.order[item], 0
        listed_by[i] = i
        while point < len(owners) and owners[point] == i:
            for slot in range(_NEAREST):
                j = found[point, slot]
                if j >= 0 and listed_by[j] != i and _on_one_storey(bodies, i, j):
                    listed_by[j], others[count] = i, j
                    count += 1
            point += 1
        while count > MAX_NEIGHBOURS:
            farthest, widest = 0, -np.inf
            for slot in range(count):
                gap = between(bodies, i, others[slot])[0] - bodies.radius[others[slot]]
                if gap > widest:
                    farthest, widest = slot, gap
            count -= 1
            others[farthest] = others[count]
        near.counts[i] = count
        for slot in range(count):
            near.lists[i, slot] = others[slot]
