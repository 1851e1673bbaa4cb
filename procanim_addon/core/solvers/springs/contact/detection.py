"""Lists the pairs that may come near each other in the rest of a step.

Each vertex is expected to go on in a straight line. Pairs within a *reach* of each other along
those paths are listed, which is enough until a vertex strays by much of that. Then that vertex gets
a fresh path, and only its pairs are found again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.bits import trailing_zeros
from ....compute.compaction import new_table
from ....compute.float4 import gather
from ....compute.jit import bare_helper, routine
from ....compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    load,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    where,
)
from ....compute.vectors import TINY, Lanes, Record, Vec, cross, length
from ....geometry.broad_phase import SEARCH_FIELDS, Forest, find_pairs
from .pairs import blend, closest, relative
from .records import (
    ACTIVE,
    CROSSES_CLOTH,
    CROSSES_COLLIDER,
    EDGE_EDGE,
    EMPTY,
    FRICTION,
    IGNORES_COLLIDERS,
    MAX_PUSH,
    NUDGE,
    ONE_SIDED,
    PAIR_ROWS,
    SEPARATION,
    SQUEEZED,
    VERTEX_FACE,
    Pairs,
    Points,
)

# Values of a search's `against`.
ITSELF, CLOTH, COLLIDER = range(3)
#: A search of the broad phase, and what the pairs that it finds are to be.
SEARCH = np.dtype(
    [*SEARCH_FIELDS, ("kind", "i4"), ("against", "i4"), ("separation", "f4"), ("friction", "f4")],
    align=True,
)

#: Neighbours in one mesh are held apart by at most this fraction of their distance at rest.
_MAX_REST_FRACTION = 0.6
#: Folds that touch at rest are still held this fraction of the separation apart.
_MIN_FOLD_GAP = 0.4
#: The fraction of the reach within which edges that do not pass over each other are listed.
_SIDEWAYS_REACH = 0.7
#: In separations. Pairs that come this near get groups of their own, so that the solve visits few
#: groups, and the rest are seldom measured in full.
_CLOSE = 1.3


class Found(NamedTuple):
    """A search's pairs before they are grouped: close ones from the front, others from the back."""

    vertices: np.ndarray  # (n, 4) int32.
    separations: np.ndarray  # (n,) float32.


@routine
def drop_fresh_pairs(points: Points, pairs: Pairs, first: int, last: int) -> None:
    """Take the pairs with a fresh vertex out of the groups from `first` to `last`."""
    for group in range(first, last):
        if pairs.kinds[group] >= NUDGE:
            continue
        count, top = splat(0.0), group * PAIR_ROWS + SEPARATION
        for corner in range(4 * group, 4 * group + 4):
            count += gather(points.strides, pairs.vertices, corner, 0)[1]
        separation = where(count > 0.0, 0.0, load(pairs.data, top, 0))
        store(pairs.data, top, 0, separation)
        pairs.masks[group, ACTIVE] &= bits(separation > 0.0)
        pairs.masks[group, SQUEEZED] &= bits(separation > 0.0)
        if not bits(separation > 0.0):
            pairs.kinds[group] = EMPTY


@bare_helper
def _gap(kind: int, axis: Vec, b: Vec, c: Vec, d: Vec) -> Lanes:
    """Return the room between a pair's two sides along an axis. Its first vertex is the origin."""
    second, others = dot(b, axis), maximum(dot(c, axis), dot(d, axis))
    return -maximum(second, others) if kind == VERTEX_FACE else minimum(second, 0.0) - others


@bare_helper
def _separations(
    search: Record, points: Points, staged: np.ndarray, substeps: int
) -> tuple[Lanes, int]:
    """Return the distance that each of sixteen candidates must keep, or 0 to leave it out.

    With it come the bits of those that are close.
    """
    b, c, d = relative(points.paths, staged, 0)
    db, dc, dd = relative(points.strides, staged, 0)
    half, kind = np.float32(0.5 * substeps), np.int64(search.kind)
    db, dc, dd = db * half, dc * half, dd * half
    middle = closest(kind, b + db, c + dc, d + dd)
    axis = middle.offset * (1.0 / maximum(length(middle.offset), TINY))
    at_end = _gap(kind, axis, b + db * 2.0, c + dc * 2.0, d + dd * 2.0)
    gap = minimum(_gap(kind, axis, b, c, d), at_end)
    reach = splat(search.reach)
    if kind == EDGE_EDGE:  # These count only once they pass over each other.
        reach = where(middle.interior, reach, maximum(reach * _SIDEWAYS_REACH, search.separation))
    separation = where(gap < reach, search.separation, 0.0)

    if search.against == ITSELF and bits(separation > 0.0):
        rest = relative(points.reference, staged, 0)
        at_rest, facing = length(blend(middle.weights, *rest)), dot(axis, middle.area)
        allowed = at_rest * _MAX_REST_FRACTION
        beside = facing * facing <= dot(middle.area, middle.area) * 0.5
        # Most candidates are neighbours that lie side by side, as they did at rest.
        unneeded = (beside & (gap > allowed)) | (at_rest < 1e-3 * search.separation)
        allowed = where(middle.interior, maximum(allowed, separation * _MIN_FOLD_GAP), allowed)
        separation = where(unneeded, 0.0, minimum(separation, allowed))

    close = bits(gap < separation * _CLOSE)
    return separation, close & bits(middle.interior) if kind == EDGE_EDGE else close


@bare_helper
def _lanes_in_front(points: Points, staged: np.ndarray) -> int:
    """Return which of sixteen vertices are now in front of their faces, as bits."""
    b, c, d = relative(points.positions, staged, 0)
    return bits(dot(b, cross(c - b, d - b)) < 0.0)


@bare_helper
def _is_let_go(search: Record, points: Points, staged: np.ndarray, lane: int) -> bool:
    """Return whether a pair lies in a tangle, which it would hold."""
    flags = points.flags
    a, b = flags[np.uint32(staged[0, lane])], flags[np.uint32(staged[1, lane])]
    c, d = flags[np.uint32(staged[2, lane])], flags[np.uint32(staged[3, lane])]
    if search.against != COLLIDER:
        shared = a & (b | c | d) if search.kind == VERTEX_FACE else (a | b) & (c | d)
        return shared & CROSSES_CLOTH != 0
    if search.kind == VERTEX_FACE and a & ONE_SIDED:
        return not _lanes_in_front(points, staged) >> lane & 1
    # The collider's side has no flags, so one side or the other is all the cloth's.
    whole_side = a | (b & c & d) if search.kind == VERTEX_FACE else a & b
    return ((a | b | c | d) & IGNORES_COLLIDERS) | (whole_side & CROSSES_COLLIDER) != 0


@routine
def find(
    search: Record,
    forest: Forest,
    points: Points,
    substeps: int,
    candidates: np.ndarray,
    found: Found,
) -> tuple[int, int, int]:
    """Fill `found` with the pairs of a search, for the next `substeps`.

    `candidates` (2, n) is int32 work space. Returns the n that this takes, and the numbers of close
    and of other pairs. The result is whole only if there was room for all three.
    """
    work, indices, edges = scratch(), forest.indices, np.int64(search.kind != VERTEX_FACE)
    staged, room, close, others = new_table(4, WIDTH), len(found.separations), 0, 0
    total = find_pairs(forest, search, candidates)
    side = np.int64(forest.corners[search.own] == 3)  # A pair's vertex comes before its face.
    ones, twos, fits = candidates[side], candidates[1 - side], total + WIDTH <= candidates.shape[1]
    for spare in range(total, total + WIDTH if fits and total else 0):
        ones[spare], twos[spare] = ones[0], twos[0]
    # A pair's second vertex is its first edge's end, or else its face's first corner.
    holders, seconds, thirds = ones if edges else twos, indices[edges], indices[1 - edges]
    for first in range(0, total if fits else 0, WIDTH):
        for lane in range(WIDTH):
            pair = np.uint64(first + lane)
            other = np.uint32(twos[pair])
            staged[0, lane] = indices[0, np.uint32(ones[pair])]
            staged[1, lane] = seconds[np.uint32(holders[pair])]
            staged[2, lane], staged[3, lane] = thirds[other], indices[2, other]
        separations, are_close = _separations(search, points, staged, substeps)
        store(work, 0, 0, separations)
        lanes = bits((separations > 0.0) & (lane_numbers() < total - first))
        while lanes:
            lane = trailing_zeros(lanes)
            lanes &= lanes - 1
            if _is_let_go(search, points, staged, lane):
                continue
            is_close = are_close >> lane & 1
            slot = np.uint32(close if is_close else room - 1 - others)
            close, others = close + is_close, others + 1 - is_close
            if close + others <= room:
                found.separations[slot] = work[0, lane]
                for corner in range(4):
                    found.vertices[slot, corner] = staged[corner, lane]
    return total + WIDTH, close, others


@bare_helper
def store_groups(
    search: Record, found: Found, close: int, others: int, pairs: Pairs, first_group: int
) -> None:
    """Put what `find` found in the groups from `first_group` on."""
    total, last_slot = close + others, len(found.separations) - 1
    for first in range(0, total, WIDTH):
        group = first_group + first // WIDTH
        top, pairs.kinds[group] = group * PAIR_ROWS, search.kind
        store(pairs.data, top + FRICTION, 0, splat(search.friction))
        store(pairs.data, top + MAX_PUSH, 0, splat(np.inf))
        for lane in range(WIDTH):
            used = first + lane < total
            number = first + lane if used else first
            slot = np.uint32(number if number < close else last_slot - (number - close))
            pairs.data[top + SEPARATION, lane] = found.separations[slot] * used
            for corner in range(4):
                pairs.vertices[4 * group + corner, lane] = found.vertices[slot, corner]
