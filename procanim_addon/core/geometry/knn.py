"""A fast path of the neighbour search: the k nearest, warm-started from a guess at their distance.

It finds the same neighbours in the same BVH as `neighbours.search`, but sorted and sooner. A packet
of eight points lists all that lies within the guess of its box, and ranks that without branches.
The result shows whether the guess held. If it cannot be made to, or two distances are too close for
their keys to tell apart, the caller falls back on `search`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compute.jit import bare_helper, helper, routine
from ..compute.lanes import WIDTH, bits, dot, load_vec, maximum, minimum, store, vec
from ..compute.vectors import Record, Vec
from .bvh import Box, load_boxes
from .bvh_traversal import children_column
from .knn_intrinsics import (
    EMPTY,
    INDEX_BITS,
    PACKET,
    SLOTS,
    append_bits,
    select_nearest,
    select_visible,
)
from .neighbours import squared_gap, view_threshold
from .point_bvh import Points

_LIST = 1 << INDEX_BITS
#: A factor on the guess. A larger one lists more candidates, and a smaller one retries more often.
_SLACK = 1.1


class KnnWorkspace(NamedTuple):
    """One thread's arrays for `k_nearest`. The first holds its result."""

    nearest: np.ndarray  #: (SLOTS, 16) int32: the columns of each lane's neighbours, nearest first.
    candidates: np.ndarray
    nodes: np.ndarray
    tested: np.ndarray  #: A node's number, above a bit for each of its children that is in reach.
    views: np.ndarray  #: Each lane's heading (3 rows) and `view_threshold`.


@helper
def new_knn_workspace() -> KnnWorkspace:
    lists = np.empty((2, _LIST + 2 * WIDTH), np.int32)
    tested, view = np.empty(_LIST, np.int64), np.empty((4, WIDTH), np.float32)
    return KnnWorkspace(np.empty((SLOTS, WIDTH), np.int32), lists[0], lists[1], tested, view)


@bare_helper
def _bounds(table: np.ndarray, axis: int, first: int) -> tuple[np.float32, np.float32]:
    """Return a packet's extent along an axis, with a margin for rounding."""
    low = high = table[axis, np.uint64(first)]
    for member in range(1, PACKET):
        value = table[axis, np.uint64(first + member)]
        low, high = (value if value < low else low), (value if value > high else high)
    half = np.float32(0.5) * (high - low) + np.float32(4e-7) * (abs(low) + abs(high))
    centre = np.float32(0.5) * (low + high)
    return centre - half, centre + half


@bare_helper
def _list_candidates(points: Points, first: int, square: np.float32, work: KnnWorkspace) -> int:
    """List the packet, then the points within √square of its box.

    Returns how many there are, or 0 if they are too many.
    """
    table, tree, nodes, tested = points.table, points.tree, work.nodes, work.tested
    x, y, z = _bounds(table, 0, first), _bounds(table, 1, first), _bounds(table, 2, first)
    low, high = vec(x[0], y[0], z[0]), vec(x[1], y[1], z[1])
    square *= np.float32(1.0001)
    # A level at a time from the root. Tests and appends have a loop each, since a load that
    # follows a store to an unknown address waits for it.
    nodes[0], count = 0, 1
    for level in range(tree.depth, 0, -1):
        for item in range(count):
            node = np.int64(nodes[np.uint64(item)])
            children = load_boxes(points.boxes, 0, children_column(tree, level, node))
            near = bits(squared_gap(children, Box(low, high)) < square)
            tested[np.uint64(item)] = node << WIDTH | near
        count = _append_all(nodes, 0, tested, count)

    packet, own_leaf, total = (1 << PACKET) - 1, first // WIDTH, tree.count
    for item in range(count):
        leaf = np.int64(nodes[np.uint64(item)])
        here = load_vec(table, 0, leaf * WIDTH)
        outside = here - minimum(maximum(here, low), high)
        near = bits(dot(outside, outside) < square)
        near &= ~(packet << (first % WIDTH)) if leaf == own_leaf else -1
        tested[np.uint64(item)] = leaf << WIDTH | near
    if count and nodes[np.uint64(count - 1)] == total // WIDTH:  # Padding is nobody's neighbour.
        tested[np.uint64(count - 1)] &= -1 << WIDTH | (1 << total % WIDTH) - 1
    listed = append_bits(work.candidates, 0, first, packet)
    return count and _append_all(work.candidates, listed, tested, count)


@bare_helper
def _append_all(numbers: np.ndarray, listed: int, tested: np.ndarray, count: int) -> int:
    """Append the children marked in `tested`. Return the new length, or 0 if it is too long."""
    for item in range(count):
        both = tested[np.uint64(item)]
        listed = append_bits(numbers, listed, (both >> WIDTH) * WIDTH, both)
        if listed > _LIST:
            return 0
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

    Some may be out of range, and an unfilled slot names the lane's own point. `guesses` holds, for
    each point, about the squared distance to its furthest neighbour, or 0 if that is unknown.
    """
    table, found, nearest, view = points.table, work.candidates, work.nearest, work.views
    k, max_square = query.max_neighbours, query.range * query.range
    if not 0 < k < SLOTS or query.period[0] > 0 or (leaf + 1) * WIDTH > points.tree.count:
        return False
    store(view, 0, 0, heading)
    store(view, 3, 0, view_threshold(heading, query))
    for column in range(0, WIDTH, PACKET):
        first, guess = leaf * WIDTH + column, np.float32(0)
        for member in range(PACKET):
            guess = max(guess, guesses[np.uint64(first + member)])
        guess = min(guess * np.float32(_SLACK), max_square)
        while True:
            if not guess > 0:
                return False
            count = _list_candidates(points, first, guess, work)
            if not count:
                return False
            _select(table, first, found, count, nearest, column, view, query.view_cosine > -1)
            last, tied = 0, False
            for lane in range(column, column + PACKET):
                key = nearest[np.uint64(k - 1), np.uint64(lane)]
                after = nearest[np.uint64(k), np.uint64(lane)]
                last, tied = max(last, key), tied | (((key ^ after) < _LIST) & (key < EMPTY))
            if tied:
                return False
            needed = min(_as_square(last), max_square)
            if needed <= guess:
                break
            guess = needed  # This one holds: the nearest can only come nearer.
        for slot in range(k):
            for lane in range(column, column + PACKET):
                key = nearest[np.uint64(slot), np.uint64(lane)]
                other = found[np.uint64(key & (_LIST - 1))]
                own = leaf * WIDTH + lane
                nearest[np.uint64(slot), np.uint64(lane)] = other if key < EMPTY else own
    return True
