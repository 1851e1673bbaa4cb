"""A fast path of the neighbour search: the k nearest, warm-started from a guess at their distance.

It finds the same neighbours in the same BVH as `neighbours.search`, but sorted and sooner. A packet
of eight points lists all that lies within the guess of its box, and ranks that without branches.
The result shows whether the guess held. If it cannot be made to, or two distances are too close for
their keys to tell apart, the caller falls back on `search`.

Packets that follow each other need much the same leaves. So the tree is searched once for a region
round several, and each packet tests only the leaves found. No result depends on those regions.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from ..compute.jit import bare_helper, helper, routine
from ..compute.lanes import WIDTH, splat, store
from ..compute.vectors import Record, Vec
from .bvh import BOX_ROWS, HIGH, LOW
from .bvh_traversal import children_column
from .knn_intrinsics import (
    EMPTY,
    INDEX_BITS,
    PACKET,
    SLOTS,
    append_marked,
    extent,
    last_key,
    mark_near,
    mark_overlapping,
    select_nearest,
    select_visible,
)
from .neighbours import view_threshold
from .point_bvh import Points

_LIST = 1 << INDEX_BITS
#: A factor on the guess. A larger one lists more candidates, and a smaller one retries more often.
_SLACK = 1.1
#: A region is round so many leaves, by this multiple of the radius that the first one searches.
_REGION_LEAVES, _REGION_MARGIN = 8, 1.25
#: A workspace's `span` has the number of leaves in the region, and the first that it is not round.
_COUNT, _END = range(2)
_LARGEST = np.finfo(np.float32).max

_Box: TypeAlias = tuple[np.float32, ...]  # As in `knn_intrinsics`.


class KnnWorkspace(NamedTuple):
    """One thread's arrays for `k_nearest` on one state of the points. The first has its result."""

    nearest: np.ndarray  #: (SLOTS, 16) int32: the columns of each lane's neighbours, nearest first.
    candidates: np.ndarray
    reached: np.ndarray  #: The nodes whose children are being tested.
    masks: np.ndarray  #: For each of those, a bit for each child that is in reach.
    views: np.ndarray  #: Each lane's heading (3 rows) and `view_threshold`.
    region: np.ndarray  #: A box.
    nearby: np.ndarray  #: The first column of each leaf in the region.
    boxes: np.ndarray  #: Those leaves' boxes.
    span: np.ndarray


@helper
def new_knn_workspace(points: Points) -> KnnWorkspace:
    """Allocate a workspace for the worst case. Pages that are never touched cost nothing."""
    size, span = points.boxes.shape[1] + WIDTH, np.empty(2, np.int64)
    span[_COUNT] = span[_END] = 0
    return KnnWorkspace(
        np.empty((SLOTS, WIDTH), np.int32),
        np.empty(size * WIDTH, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.uint16),
        np.empty((4, WIDTH), np.float32),
        np.empty(BOX_ROWS, np.float32),
        np.empty(size, np.int32),
        np.empty((BOX_ROWS, size), np.float32),
        span,
    )


@bare_helper
def _enter_region(
    points: Points, leaf: int, reach: _Box, margin: float, work: KnnWorkspace
) -> None:
    """List the leaves in a region that holds `reach`, and a margin round the next few leaves."""
    tree, nearby, reached, masks = points.tree, work.nearby, work.reached, work.masks
    region, end = work.region, min(leaf + _REGION_LEAVES, tree.count // WIDTH)
    for axis in range(3):
        low, high = reach[LOW + axis], reach[HIGH + axis]
        for ahead in range(leaf, end):
            lower = np.float32(points.boxes[LOW + axis, np.uint64(ahead)] - margin)
            higher = np.float32(points.boxes[HIGH + axis, np.uint64(ahead)] + margin)
            low, high = lower if lower < low else low, higher if higher > high else high
        # An infinite region would touch even the empty boxes that pad the tree.
        region[LOW + axis], region[HIGH + axis] = low, high if high < _LARGEST else _LARGEST
    box = region[0], region[1], region[2], region[3], region[4], region[5]
    # A level at a time from the root. Tests and appends have a loop each, since a load that
    # follows a store to an unknown address waits for it.
    nearby[0], count = 0, 1
    for level in range(tree.depth, 0, -1):
        for item in range(count):
            node = nearby[np.uint64(item)]
            mark_overlapping(masks, item, points.boxes, children_column(tree, level, node), box)
            reached[np.uint64(item)] = node * WIDTH
        parents, count = count, 0
        for item in range(parents):
            count = append_marked(nearby, count, reached[np.uint64(item)], masks, item)
    for item in range(count):
        near = np.uint32(nearby[np.uint64(item)])
        for row in range(BOX_ROWS):
            work.boxes[row, np.uint64(item)] = points.boxes[row, near]
        nearby[np.uint64(item)] = near * WIDTH
    store(work.boxes, LOW, count, splat(np.nan))  # Those after the last touch nothing.
    work.span[_COUNT], work.span[_END] = count, end


@bare_helper
def _list_leaves(points: Points, leaf: int, own: _Box, r: np.float32, work: KnnWorkspace) -> int:
    """List the leaves within `r` of a box in `leaf`, by their places among those nearby."""
    reach = own[0] - r, own[1] - r, own[2] - r, own[3] + r, own[4] + r, own[5] + r
    is_inside = leaf < work.span[_END]
    for axis in range(3):
        is_inside &= work.region[LOW + axis] <= reach[LOW + axis]
        is_inside &= work.region[HIGH + axis] >= reach[HIGH + axis]
    if not is_inside:
        _enter_region(points, leaf, reach, np.float32(_REGION_MARGIN) * r, work)
    groups, count = (work.span[_COUNT] + WIDTH - 1) // WIDTH, 0
    for group in range(groups):
        mark_overlapping(work.masks, group, work.boxes, group * WIDTH, reach)
    for group in range(groups):
        count = append_marked(work.reached, count, group * WIDTH, work.masks, group)
    return count


@bare_helper
def _list_candidates(points: Points, first: int, square: np.float32, work: KnnWorkspace) -> int:
    """List the packet, then the points within √square of its box. Returns how many there are."""
    table, reached, masks, total = points.table, work.reached, work.masks, points.tree.count
    x, y, z = extent(table, 0, first), extent(table, 1, first), extent(table, 2, first)
    own, leaf, own_item = (x[0], y[0], z[0], x[1], y[1], z[1]), first // WIDTH, -1
    square *= np.float32(1.0001)
    count = _list_leaves(points, leaf, own, np.sqrt(square), work)
    for item in range(count):
        column = work.nearby[np.uint32(reached[np.uint64(item)])]
        mark_near(masks, item, table, column, own, square)
        reached[np.uint64(item)], own_item = column, item if column == leaf * WIDTH else own_item
    if own_item < 0:  # It is at no finite place.
        return 0
    masks[np.uint64(own_item)] &= ~((1 << PACKET) - 1 << first % WIDTH)
    if reached[np.uint64(count - 1)] + WIDTH > total:  # Padding is nobody's neighbour.
        masks[np.uint64(count - 1)] &= (1 << total % WIDTH) - 1

    for member in range(PACKET):
        work.candidates[member] = first + member
    listed = PACKET
    for item in range(count):
        listed = append_marked(work.candidates, listed, reached[np.uint64(item)], masks, item)
    return listed


@routine
def _select(
    table: np.ndarray,
    first: int,
    found: np.ndarray,
    count: int,
    keys: np.ndarray,
    column: int,
    view: np.ndarray,
    limited_view: bool,
) -> None:
    if limited_view:
        select_visible(table, first, found, count, keys, column, view)
    else:
        select_nearest(table, first, found, count, keys, column)


@bare_helper
def _as_square(key: int) -> np.float32:
    """Return an upper bound on the squared distance that the key was made from."""
    return np.int32(min(key | (_LIST - 1), EMPTY)).view(np.float32)


@bare_helper
def k_nearest(
    points: Points, leaf: int, heading: Vec, query: Record, guesses: np.ndarray, work: KnnWorkspace
) -> bool:
    """Put each lane's neighbours in `work.nearest[:k]`, or return False for `search` to find them.

    Some may be out of range, and an unfilled slot names the lane's own point. `guesses` is a row
    with about the squared distance from each point to its furthest neighbour, or 0 if unknown.
    """
    table, found, nearest, view = points.table, work.candidates, work.nearest, work.views
    k, max_square = query.max_neighbours, query.range * query.range
    if not 0 < k < SLOTS or query.period[0] > 0 or (leaf + 1) * WIDTH > points.tree.count:
        return False
    store(view, 0, 0, heading)
    store(view, 3, 0, view_threshold(heading, query))
    for column in range(0, WIDTH, PACKET):
        first = leaf * WIDTH + column
        guess = min(extent(guesses, 0, first)[1] * np.float32(_SLACK), max_square)
        while True:
            if not guess > 0:
                return False
            count = _list_candidates(points, first, guess, work)
            if not 0 < count <= _LIST:
                return False
            _select(table, first, found, count, nearest, column, view, query.view_cosine > -1)
            last = last_key(nearest, k, column)
            if last < 0:
                return False
            needed = min(_as_square(last), max_square)
            if needed <= guess:
                break
            guess = needed  # This one holds: the nearest can only come nearer.
        for slot in range(k):
            for lane in range(column, column + PACKET):
                key = nearest[np.uint64(slot), np.uint64(lane)]
                nearest[np.uint64(slot), np.uint64(lane)] = found[np.uint64(key & (_LIST - 1))]
    return True
