"""The neighbour search: exact, within a range, for the sixteen points of a leaf at a time.

    points, query = PointBvh(count, rows).rebuild(table), new_query(range)
    # In a kernel:
    work = new_workspace(points, query)
    for leaf in range(start, stop):
        for row in range(search(points, leaf, heading, query, work)):
            other, squared_distances = work.found[row], load(work.squares, row, 0)

A query may keep only the k nearest, limit the field of view, and wrap round a box. The points of a
leaf search together, one a lane, each shrinking its own radius as it finds neighbours. Unlike a
hash grid the BVH has no cell size, so the cost does not depend on the density, on the range or on
how far the points are spread. `knn` is a fast path for small k on points that move little.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..compute.bits import trailing_zeros
from ..compute.jit import bare_helper, helper
from ..compute.lanes import (
    WIDTH,
    bits,
    dot,
    floor,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    scratch,
    splat,
    splat_vec,
    store,
    where,
)
from ..compute.vectors import Lanes, Record, Vec, clamp, triple
from .bvh import Box, load_boxes, splat_box
from .bvh_traversal import children_column
from .point_bvh import Points

_QUERY = np.dtype(
    [("max_neighbours", "i8"), ("range", "f4"), ("view_cosine", "f4"), ("period", "f4", 3)],
    align=True,
)
_GROUP = 8  # Slots of the list of nearest that `_insert` holds in registers.
_STACK = 8 * WIDTH  # Enough for 16**8 leaves.


class Workspace(NamedTuple):
    """One thread's arrays for `search`. The first two hold its result."""

    found: np.ndarray  #: The column of each candidate.
    squares: np.ndarray  #: (candidates, 16): squared distances, infinite where it is no neighbour.
    best: np.ndarray  #: Each lane's smallest squared distances so far, sorted.
    stack: np.ndarray  #: The level and number of nodes that are still to be visited.


def new_query(
    max_distance: float,
    max_neighbours: int = 0,
    field_of_view: float = math.tau,
    period: np.ndarray | float = 0.0,
) -> Record:
    """Return the parameters of a search, as a record for kernels.

    `max_neighbours` of 0 keeps all in range. `field_of_view` is the full angle in radians.
    `period` is the size (3,) of a box whose opposite faces join, or 0 for open space.
    """
    query = np.zeros(1, _QUERY)[0]
    query["range"], query["max_neighbours"] = max_distance, max_neighbours
    query["view_cosine"], query["period"] = math.cos(field_of_view / 2), period
    return query


@bare_helper
def minimum_image(offset: Vec, query: Record) -> Vec:
    """Return the shortest equivalent of an offset between two points, if the query wraps."""
    if query.period[0] > 0:
        period = triple(query.period)
        return offset - period * floor(offset * (1.0 / period) + 0.5)
    return offset


@bare_helper
def view_threshold(heading: Vec, query: Record) -> Lanes:
    """Return cos·|cos| of half of each lane's field of view; under -1 if it sees all round."""
    threshold = (
        query.view_cosine * abs(query.view_cosine) if query.view_cosine > -1 else np.float32(-2)
    )
    return where(dot(heading, heading) > 0.5, threshold, -2.0)


@bare_helper
def squared_gap(a: Box, b: Box) -> Lanes:
    """Return the squared distance between boxes, in open space.

    Rounding never makes it larger than that of two points in them. It is NaN or infinite for an
    empty box, so such a box is never in reach.
    """
    outside = maximum(0.0, maximum(a.low - b.high, b.low - a.high))
    return dot(outside, outside)


@bare_helper
def _centre_and_half(box: Box) -> tuple[Vec, Vec]:
    # The margin covers rounding in the centre, so that a box never hides its own points.
    margin = 4e-7 * maximum(-box.low, box.high)
    return 0.5 * (box.low + box.high), 0.5 * (box.high - box.low) + margin


@bare_helper
def _wrapped_gap(offset: Vec, half: Vec, query: Record) -> Lanes:
    """Return the squared distance to a box in wrapping space, from the offset to its centre."""
    outside = maximum(0.0, abs(minimum_image(offset, query)) - half)
    return dot(outside, outside)


@helper
def _lanes_array(rows: int) -> np.ndarray:
    spare = np.empty((rows + 1) * WIDTH, np.float32)
    skip = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


@helper
def new_workspace(points: Points, query: Record) -> Workspace:
    """Allocate a workspace for the worst case. Pages that are never touched cost nothing."""
    size = points.tree.count + WIDTH
    best = _lanes_array(query.max_neighbours + _GROUP + WIDTH * WIDTH)
    return Workspace(
        np.empty(size, np.uint32), _lanes_array(size), best, np.empty((_STACK, 2), np.int64)
    )


@bare_helper
def search(points: Points, leaf: int, heading: Vec, query: Record, work: Workspace) -> int:
    """Find the neighbours of the points of one leaf, and return how many rows of `work` hold them.

    Point `work.found[i]` is a neighbour in each lane where `work.squares[i]` is finite. A point is
    not its own neighbour. `heading` is a unit vector a lane, or zero to see all round.
    """
    tree, squares, best, stack = points.tree, work.squares, work.best, work.stack
    position = load_vec(points.table, 0, leaf * WIDTH)
    max_square = splat(query.range * query.range)
    k = query.max_neighbours
    for slot in range(k + _GROUP):
        store(best, slot, 0, max_square)
    reach = max_square
    count = 0

    # Climb from the leaf itself: the nearest boxes come first, and shrink the reach for the rest.
    # All the leaves under a node are scanned in one batch, since a branch for each would cost
    # more in mispredictions than the slightly stale reach does.
    node, children = leaf // WIDTH, 1 << (leaf % WIDTH)
    waiting, climbed, ancestor = 0, 0, leaf
    while True:
        before = count
        while children:
            child = node * WIDTH + trailing_zeros(children)
            children &= children - 1
            count = _scan(points, child, leaf, position, heading, reach, query, work, count)
        if k:
            _insert(squares, before, count, best, k)
            reach = load(best, k - 1, 0)

        while not children:
            if waiting:
                waiting -= 1
                level, node, seen = stack[waiting, 0], stack[waiting, 1], 0
            elif climbed < tree.depth:
                seen = 1 << (ancestor % WIDTH)
                climbed, ancestor = climbed + 1, ancestor // WIDTH
                level, node = climbed, ancestor
            else:
                return _keep_nearest(work, count, k, reach, max_square)
            first = children_column(tree, level, node)
            children = _in_reach(points.boxes, first, seen, leaf, position, reach, query)
            while children and level > 1:
                stack[waiting, 0] = level - 1
                stack[waiting, 1] = node * WIDTH + trailing_zeros(children)
                waiting += 1
                children &= children - 1


@bare_helper
def _in_reach(
    boxes: np.ndarray, first: int, seen: int, leaf: int, position: Vec, reach: Lanes, query: Record
) -> int:
    """Return a bit for each of sixteen boxes that some lane reaches into, but those `seen`."""
    # First all the boxes at once against the leaf's box, then those left against each lane.
    children, own = load_boxes(boxes, 0, first), splat_box(boxes, 0, leaf)
    if query.period[0] > 0:
        return _in_wrapped_reach(children, own, seen, position, reach, query)
    near, reached = bits(squared_gap(children, own) < reduce_max(reach)) & ~seen, 0
    while near:
        child = trailing_zeros(near)
        near &= near - 1
        box = splat_box(boxes, 0, first + child)
        outside = position - clamp(position, box.low, box.high)
        reached |= (bits(dot(outside, outside) < reach) != 0) << child
    return reached


@bare_helper
def _in_wrapped_reach(
    children: Box, own: Box, seen: int, position: Vec, reach: Lanes, query: Record
) -> int:
    """Do as `_in_reach` in wrapping space, where distances are measured from the boxes' centres."""
    (centres, halves), (own_centre, own_half) = _centre_and_half(children), _centre_and_half(own)
    gaps, table = _wrapped_gap(centres - own_centre, halves + own_half, query), scratch()
    store(table, 0, 0, centres)
    store(table, 3, 0, halves)
    near, reached = bits(gaps < reduce_max(reach)) & ~seen, 0
    while near:
        child = trailing_zeros(near)
        near &= near - 1
        gap = _wrapped_gap(splat_vec(table, 0, child) - position, splat_vec(table, 3, child), query)
        reached |= (bits(gap < reach) != 0) << child
    return reached


@bare_helper
def _scan(
    points: Points,
    child: int,
    leaf: int,
    position: Vec,
    heading: Vec,
    reach: Lanes,
    query: Record,
    work: Workspace,
    count: int,
) -> int:
    """Append the points of leaf `child` that some lane reaches, and return the new count.

    Every point is written, and overwritten if no lane wants it: there is no branch to mispredict.
    """
    table, found, squares, first = points.table, work.found, work.squares, child * WIDTH
    plain = query.view_cosine <= -1 and query.period[0] <= 0
    if plain and child != leaf and first + WIDTH <= points.tree.count:
        for lane in range(WIDTH):
            offset = splat_vec(table, 0, first + lane) - position
            square = dot(offset, offset)
            found[np.uint64(count)] = first + lane
            store(squares, count, 0, square)
            count += bits(square < reach) != 0
        return count

    own = lane_numbers() + (0 if child == leaf else WIDTH)
    threshold = view_threshold(heading, query)
    for lane in range(min(WIDTH, points.tree.count - first)):
        offset = minimum_image(splat_vec(table, 0, first + lane) - position, query)
        square, ahead = dot(offset, offset), dot(offset, heading)
        hidden = (own == lane) | (ahead * abs(ahead) < threshold * square)
        square = where(hidden, np.inf, square)
        found[np.uint64(count)] = first + lane
        store(squares, count, 0, square)
        count += bits(square < reach) != 0
    return count


@bare_helper
def _insert(squares: np.ndarray, start: int, stop: int, best: np.ndarray, k: int) -> None:
    """Merge new squared distances into each lane's sorted list of its smallest.

    The list is held in registers, eight slots at a time; what falls out of one group is kept in
    the rows after the list, and goes through the next.
    """
    spill = k + _GROUP
    for top in range(0, k, _GROUP):
        a, b = load(best, top, 0), load(best, top + 1, 0)
        c, d = load(best, top + 2, 0), load(best, top + 3, 0)
        e, f = load(best, top + 4, 0), load(best, top + 5, 0)
        g, h = load(best, top + 6, 0), load(best, top + 7, 0)
        for row in range(stop - start):
            new = load(best, spill + row, 0) if top else load(squares, start + row, 0)
            a, new = minimum(new, a), maximum(new, a)
            b, new = minimum(new, b), maximum(new, b)
            c, new = minimum(new, c), maximum(new, c)
            d, new = minimum(new, d), maximum(new, d)
            e, new = minimum(new, e), maximum(new, e)
            f, new = minimum(new, f), maximum(new, f)
            g, new = minimum(new, g), maximum(new, g)
            h, new = minimum(new, h), maximum(new, h)
            store(best, spill + row, 0, new)
        for slot, kept in enumerate((a, b, c, d, e, f, g, h)):
            store(best, top + slot, 0, kept)


@bare_helper
def _keep_nearest(work: Workspace, count: int, k: int, reach: Lanes, max_square: Lanes) -> int:
    """Drop candidates that nearer ones displaced. Of those tied for last place, the first win."""
    found, squares, best = work.found, work.squares, work.best
    tied_slots = splat(0.0)
    for slot in range(k):
        tied_slots += where((load(best, slot, 0) == reach) & (reach < max_square), 1.0, 0.0)
    kept = 0
    for row in range(count):
        square = load(squares, row, 0)
        tied = square == reach
        keep = (square < reach) | (tied & (tied_slots > 0.0))
        tied_slots = where(tied, tied_slots - 1.0, tied_slots)
        found[np.uint64(kept)] = found[np.uint64(row)]
        store(squares, kept, 0, where(keep, square, np.inf))
        kept += bits(keep) != 0
    return kept
