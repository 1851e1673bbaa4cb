"""The same neighbours as `neighbours.search`, several times sooner, given a guess at their reach.

Eight points at a time list all that lies within the guess of their box, and rank that with no
branch. The answer shows whether the guess held. Where it did not, or two distances are too close
for their keys to tell apart, the caller falls back on `search`; so a guess changes only the time.
"""

from __future__ import annotations

import numpy as np

from ..compute.jit import bare_helper, helper
from ..compute.lanes import WIDTH, bits, dot, load_vec, maximum, minimum, store, vec
from ..compute.vectors import Record, Vec
from .neighbours import CENTRE, HALF, sight_of
from .ranking import NOBODY, PLACE_BITS, SLOTS, TEAM, append_bits, rank, rank_seen

_LIST = 1 << PLACE_BITS
#: On the squared reach. More lists more candidates, and less has to try again more often.
_SLACK = 1.1


@helper
def guessing_space() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The last five arguments of `nearest`."""
    lists = np.empty((2, _LIST + 2 * WIDTH), np.int32)
    tested = np.empty(_LIST, np.int64)  # A node's number, above a bit for each of its children.
    gaze, chosen = np.empty((4, WIDTH), np.float32), np.empty((SLOTS, WIDTH), np.int32)
    return lists[0], lists[1], tested, gaze, chosen


@bare_helper
def _bounds(table: np.ndarray, axis: int, first: int) -> tuple[np.float32, np.float32]:
    """Centre and half of a team's extent, with a margin for rounding."""
    low = high = table[axis, np.uint64(first)]
    for member in range(1, TEAM):
        value = table[axis, np.uint64(first + member)]
        low, high = (value if value < low else low), (value if value > high else high)
    half = np.float32(0.5) * (high - low) + np.float32(4e-7) * (abs(low) + abs(high))
    return np.float32(0.5) * (low + high), half


@bare_helper
def _within(offset: Vec, half: Vec, square: np.float32) -> int:
    outside = abs(offset) - minimum(abs(offset), half)
    return bits(dot(outside, outside) < square)


@bare_helper
def _candidates(
    table: np.ndarray,
    boxes: np.ndarray,
    levels: np.ndarray,
    first: int,
    square: np.float32,
    total: int,
    found: np.ndarray,
    nodes: np.ndarray,
    tested: np.ndarray,
) -> int:
    """List the team, then the points within √square of its box. 0 if they are too many."""
    x, y, z = _bounds(table, 0, first), _bounds(table, 1, first), _bounds(table, 2, first)
    centre, half = vec(x[0], y[0], z[0]), vec(x[1], y[1], z[1])
    low, high = centre - half, centre + half
    square *= np.float32(1.0001)
    # A level at a time from the root. Tests and appends have a loop each, since a load that
    # follows a store to an unknown place waits for it.
    nodes[0], count = 0, 1
    for level in range(len(levels) - 2, -1, -1):
        for item in range(count):
            node = np.int64(nodes[np.uint64(item)])
            column = levels[np.uint64(level)] + node * WIDTH
            offset = load_vec(boxes, CENTRE, column) - centre
            near = _within(offset, load_vec(boxes, HALF, column) + half, square)
            tested[np.uint64(item)] = node << WIDTH | near
        count = _append_all(nodes, 0, tested, count)

    team, home = (1 << TEAM) - 1, first // WIDTH
    for item in range(count):
        leaf = np.int64(nodes[np.uint64(item)])
        here = load_vec(table, 0, leaf * WIDTH)
        outside = here - minimum(maximum(here, low), high)
        near = bits(dot(outside, outside) < square)
        near &= ~(team << (first % WIDTH)) if leaf == home else -1
        tested[np.uint64(item)] = leaf << WIDTH | near
    if count and nodes[np.uint64(count - 1)] == total // WIDTH:  # Padding is nobody's neighbour.
        tested[np.uint64(count - 1)] &= -1 << WIDTH | (1 << total % WIDTH) - 1
    return count and _append_all(found, append_bits(found, 0, first, team), tested, count)


@bare_helper
def _append_all(numbers: np.ndarray, listed: int, tested: np.ndarray, count: int) -> int:
    """The list's new length, or 0 if it is too long."""
    for item in range(count):
        both = tested[np.uint64(item)]
        listed = append_bits(numbers, listed, (both >> WIDTH) * WIDTH, both)
        if listed > _LIST:
            return 0
    return listed


@bare_helper
def _as_square(key: int) -> np.float32:
    """No less than the squared distance that the key was made from."""
    return np.int32(min(key | (_LIST - 1), NOBODY)).view(np.float32)


@bare_helper
def nearest(
    table: np.ndarray,
    boxes: np.ndarray,
    levels: np.ndarray,
    leaf: int,
    heading: Vec,
    query: Record,
    reaches: np.ndarray,
    found: np.ndarray,
    nodes: np.ndarray,
    tested: np.ndarray,
    gaze: np.ndarray,
    chosen: np.ndarray,
) -> bool:
    """Put each lane's nearest in chosen[: query.cap], or return False for `search` to find them.

    Some may be out of range, and a slot that nobody fills names the lane's own point. `reaches`
    has a guess a point at the squared distance to its furthest neighbour, or 0 for no idea.
    """
    cap, furthest = query.cap, query.range * query.range
    if not 0 < cap < SLOTS or query.period[0] > 0 or (leaf + 1) * WIDTH > query.count:
        return False
    store(gaze, 0, 0, heading)
    store(gaze, 3, 0, sight_of(heading, query))
    for column in range(0, WIDTH, TEAM):
        first, guess = leaf * WIDTH + column, np.float32(0)
        for member in range(TEAM):
            guess = max(guess, reaches[np.uint64(first + member)])
        guess = min(guess * np.float32(_SLACK), furthest)
        while True:
            if not guess > 0:
                return False
            count = _candidates(
                table, boxes, levels, first, guess, query.count, found, nodes, tested
            )
            if not count:
                return False
            if query.sight > -1:
                rank_seen(table, first, found, count, chosen, column, gaze)
            else:
                rank(table, first, found, count, chosen, column)
            last, tied = 0, False
            for lane in range(column, column + TEAM):
                key = chosen[np.uint64(cap - 1), np.uint64(lane)]
                after = chosen[np.uint64(cap), np.uint64(lane)]
                last, tied = max(last, key), tied | (((key ^ after) < _LIST) & (key < NOBODY))
            if tied:
                return False
            needed = min(_as_square(last), furthest)
            if needed <= guess:
                break
            guess = needed  # This one holds: the nearest can only come nearer.
        for slot in range(cap):
            for lane in range(column, column + TEAM):
                key = chosen[np.uint64(slot), np.uint64(lane)]
                other = found[np.uint64(key & (_LIST - 1))]
                own = leaf * WIDTH + lane
                chosen[np.uint64(slot), np.uint64(lane)] = other if key < NOBODY else own
    return True
