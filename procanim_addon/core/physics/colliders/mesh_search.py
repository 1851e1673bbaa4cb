"""Finds which triangles of a mesh each of sixteen swept spheres may meet.

A `Search` lists pairs of a sphere and a node for each level of the BVH, and pairs of a sphere and a
triangle below them. Testing a pair against the node's sixteen children only adds to the next list.
So no test waits for another, and there is no branch for the processor to guess, as there would be
at each node of a depth-first walk.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import count_bits
from ...compute.compaction import store_set_bits
from ...compute.jit import bare_helper, routine
from ...compute.lanes import WIDTH, bits, maximum, minimum, splat, splat_vec, store
from ...compute.vectors import Lanes, Mask, Record, Vec, max_component
from ...geometry.bvh import Box, load_boxes
from ...geometry.bvh_traversal import children_column
from ...geometry.closest_points import Corners
from ...geometry.triangle_bvh import boxes_at, triangles_at
from . import slabs
from .records import World

# Rows of `Search.spheres`. The paths are in the mesh's pose at the end of the step.
START, PATH, START_TIME, END_TIME, RADIUS, SKIN = 0, 3, 6, 7, 8, 9
_END, _REACH, _LOW, _HIGH = 10, 13, 14, 17

#: A list for the triangles, and one for each level that a tree may have.
LISTS = 8
#: A list is worked off once it has this many pairs.
_FULL = 128
LIST_LENGTH = _FULL + 2 * WIDTH
#: A pair is an int32: the sphere's lane, above so many bits that number the node or triangle.
ITEM_BITS = 27
ITEM_MASK = (1 << ITEM_BITS) - 1


class Search(NamedTuple):
    """A search under way. List 0 is of triangles, and list 1 of leaves."""

    spheres: np.ndarray  # A `lanes.scratch` table.
    pairs: np.ndarray  # int32, (LISTS, LIST_LENGTH).
    counts: np.ndarray  # int32, (1, LISTS).


@bare_helper
def begin(search: Search, mesh: Record, lanes: Mask, start: Vec, end: Vec, reach: Lanes) -> None:
    """Start a search for what is within `reach` of some paths. The caller sets their times."""
    spheres, pairs, counts = search
    store(spheres, START, 0, start)
    store(spheres, PATH, 0, end - start)
    store(spheres, _END, 0, end)
    store(spheres, _REACH, 0, reach)
    store(spheres, _LOW, 0, minimum(start, end) - reach)
    store(spheres, _HIGH, 0, maximum(start, end) + reach)
    for index in range(LISTS):
        counts[0, index] = 0
    top = mesh.depth + 1
    store_set_bits(pairs, top, 0, bits(lanes), 0)
    for index in range(WIDTH):
        pairs[top, index] <<= ITEM_BITS
    counts[0, top] = count_bits(bits(lanes))


@routine
def find_more(search: Search, world: World, mesh: Record) -> None:
    """Add to the list of triangles. If it then has under sixteen pairs, there are no more."""
    spheres, pairs, counts = search
    level = 0
    while level <= mesh.depth and counts[0, 0] < WIDTH:
        waiting, found = np.int64(counts[0, level + 1]), np.int64(counts[0, level])
        if not waiting:
            level += 1
            continue
        real = ((mesh.count - 1) >> (4 * level)) + 1  # The children that are no padding.
        while waiting and found < _FULL:
            waiting -= 1
            pair = np.uint32(pairs[level + 1, np.uint64(waiting)])
            lane, node = np.uint64(pair >> ITEM_BITS), np.int64(pair & ITEM_MASK)
            column = children_column(mesh, level, node)
            if level:
                children = bits(_near_boxes(mesh, world.boxes, column, spheres, lane))
            else:
                children = bits(_near_triangles(world, mesh, column, spheres, lane))
            children &= (1 << min(real - node * WIDTH, WIDTH)) - 1
            store_set_bits(pairs, level, found, children, pair + node * (WIDTH - 1))
            found += count_bits(children)
        counts[0, level + 1], counts[0, level] = waiting, found
        level = max(level - 1, 0)


@bare_helper
def may_meet(start: Vec, end: Vec, first: Box, last: Box, reach: Lanes) -> Mask:
    """Return False where a path starts and ends beyond the same side of a moving box."""
    under = minimum(first.low - start, last.low - end)
    above = minimum(start - first.high, end - last.high)
    return max_component(maximum(under, above)) < reach


@bare_helper
def bounds(corners: Corners) -> Box:
    a, b, c = corners
    return Box(minimum(minimum(a, b), c), maximum(maximum(a, b), c))


@bare_helper
def _may_meet_lane(spheres: np.ndarray, lane: int, first: Box, last: Box) -> Mask:
    start, end = splat_vec(spheres, START, lane), splat_vec(spheres, _END, lane)
    return may_meet(start, end, first, last, splat(spheres[_REACH, lane]))


@bare_helper
def _near_boxes(
    mesh: Record, boxes: np.ndarray, column: int, spheres: np.ndarray, lane: int
) -> Mask:
    if mesh.deforming:
        first = boxes_at(mesh, boxes, column, splat(spheres[START_TIME, lane]))
        last = boxes_at(mesh, boxes, column, splat(spheres[END_TIME, lane]))
        return _may_meet_lane(spheres, lane, first, last)
    low, high = load_boxes(boxes, 0, column)
    under, above = low - splat_vec(spheres, _HIGH, lane), splat_vec(spheres, _LOW, lane) - high
    return max_component(maximum(under, above)) < 0.0


@bare_helper
def _near_triangles(
    world: World, mesh: Record, column: int, spheres: np.ndarray, lane: int
) -> Mask:
    if mesh.deforming:
        first = triangles_at(mesh, world.triangles, column, splat(spheres[START_TIME, lane]))
        last = triangles_at(mesh, world.triangles, column, splat(spheres[END_TIME, lane]))
        return _may_meet_lane(spheres, lane, bounds(first), bounds(last))
    start, path = splat_vec(spheres, START, lane), splat_vec(spheres, PATH, lane)
    return slabs.may_meet(world.slabs, column, start, path, splat(spheres[_REACH, lane]))
