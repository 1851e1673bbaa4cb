"""Exact nearest neighbours within a range, for sixteen points at a time.

Points in Hilbert order are cut into leaves of sixteen, under a tree of boxes with sixteen
children a node. The points of one leaf search together, one a lane, each shrinking its own radius
as it finds neighbours. The tree has no cell size, so its cost does not depend on the density, on
the range or on how far the points are spread.
"""

from __future__ import annotations

import numpy as np

from ..compute.bits import trailing_zeros
from ..compute.jit import aligned, helper, kernel, parallel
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
    splat,
    splat_vec,
    store,
    where,
)
from ..compute.vectors import Lanes, Record, Vec, triple
from . import hilbert

QUERY = np.dtype(
    [
        ("count", "i8"),  # Points, without the padding.
        ("cap", "i8"),  # Neighbours kept; 0 keeps all.
        ("range", "f4"),
        ("sight", "f4"),  # Cosine of half the field of view; -1 sees all round.
        ("period", "f4", 3),  # Size of the box that wraps, or zeros.
    ],
    align=True,
)

CENTRE, HALF = 0, 3  # Rows of the boxes.
_GROUP = 8  # Slots of the list of nearest that `_insert` holds in registers.
#: Unsorted leaves spread and slow the search; by about this share, a new sort pays for itself.
_MOST_STEPS_UNSORTED, _GROWTH = 7, 0.025
_STACK = 8 * WIDTH  # Enough for 16**8 leaves.


def padded(count: int) -> int:
    """`count` rounded up to whole leaves."""
    return -(-count // WIDTH) * WIDTH


class Tree:
    """Keeps a table of points in Hilbert order, with boxes over them."""

    def __init__(self, count: int, rows: int) -> None:
        self.leaves = padded(count) // WIDTH
        sizes = [self.leaves]
        while sizes[-1] > 1:
            sizes.append(padded(sizes[-1]) // WIDTH)
        #: Where each level starts in `boxes`, from the leaves up to the root.
        self.levels = np.cumsum([0] + [padded(size) for size in sizes[:-1]])
        self._sizes = np.array(sizes)
        self.boxes = aligned(6, self.levels[-1] + WIDTH)
        self.boxes[HALF:] = -np.inf  # Padding nodes are out of everyone's reach.
        self._order = np.empty(count, np.uint32)
        self._keys = np.empty((3, count), np.uint32)
        self._spare = aligned(rows, padded(count))
        #: Steps left before the next sort, and the leaves' size after the last one.
        self.wear = np.zeros(2)

    def rebuild(self, table: np.ndarray) -> np.ndarray:
        """Return `table` (rows, padded count; x, y, z first) sorted, and keep it as work space."""
        hilbert.sort(table, self._order, self._keys)
        result, self._spare = self._spare, table
        parallel(_fill_leaves, self.leaves, table, self._order, result, grain=512)
        self._fit(result)
        return result

    def update(self, table: np.ndarray) -> np.ndarray:
        """As `rebuild`, but points that have moved little keep their order and get new boxes."""
        if self.wear[0] <= 0:
            table = self.rebuild(table)
            self.wear[:] = _MOST_STEPS_UNSORTED, self._leaf_size()
        else:
            self._fit(table)
            self.wear[0] = self.wear[0] - 1 if self._leaf_size() < self.wear[1] + _GROWTH else 0
        return table

    def _fit(self, table: np.ndarray) -> None:
        parallel(_fit_leaves, self.leaves, table, self._order.size, self.boxes, grain=2048)
        _fill_nodes(self.boxes, self.levels, self._sizes)

    def _leaf_size(self) -> float:
        """As a mean of logarithms, so that one leaf round a straggler does not hide the rest."""
        return float(np.log(self.boxes[HALF:, : self.leaves].sum(axis=0) + 1e-30).mean())


@helper
def _enclose(boxes: np.ndarray, node: int, axis: int, low: Lanes, high: Lanes) -> None:
    first, last = -reduce_max(-low), reduce_max(high)
    boxes[CENTRE + axis, node] = 0.5 * (first + last)
    # The margin covers rounding in the centre, so that a box never hides its own points.
    boxes[HALF + axis, node] = 0.5 * (last - first) + 4e-7 * max(abs(first), abs(last))


@kernel
def _fill_leaves(
    start: int, stop: int, table: np.ndarray, order: np.ndarray, out: np.ndarray
) -> None:
    run = order[start * WIDTH : stop * WIDTH]
    for row in range(len(table)):
        # As integers, so that a row may hold ids.
        source = table[row].view(np.int32)
        target = out[row, start * WIDTH : stop * WIDTH].view(np.int32)
        for i in range(len(run)):
            target[i] = source[run[i]]


@kernel
def _fit_leaves(start: int, stop: int, table: np.ndarray, count: int, boxes: np.ndarray) -> None:
    # Copies of the last point fill the last leaf, and so leave its box as it is.
    for padding in range(count, stop * WIDTH):
        for row in range(len(table)):
            table[row].view(np.int32)[padding] = table[row].view(np.int32)[count - 1]
    for leaf in range(start, stop):
        for axis in range(3):
            values = load(table, axis, leaf * WIDTH)
            _enclose(boxes, leaf, axis, values, values)


@kernel
def _fill_nodes(boxes: np.ndarray, levels: np.ndarray, sizes: np.ndarray) -> None:
    for level in range(1, len(levels)):
        for node in range(sizes[level]):
            children = levels[level - 1] + node * WIDTH
            for axis in range(3):
                centre = load(boxes, CENTRE + axis, children)
                half = load(boxes, HALF + axis, children)
                _enclose(boxes, levels[level] + node, axis, centre - half, centre + half)


@helper
def shortest(offset: Vec, query: Record) -> Vec:
    """An offset between two points, across the faces of a wrapping box where that is shorter."""
    if query.period[0] > 0:
        period = triple(query.period)
        return offset - period * floor(offset * (1.0 / period) + 0.5)
    return offset


@helper
def sight_of(heading: Vec, query: Record) -> Lanes:
    """cos·|cos| of half of each lane's field of view; under -1 if it sees all round."""
    sight = query.sight * abs(query.sight) if query.sight > -1 else np.float32(-2)
    return where(dot(heading, heading) > 0.5, sight, -2.0)


@helper
def _gap(offset: Vec, half: Vec, query: Record) -> Lanes:
    """Squared distance to a box, from the offset to its centre."""
    outside = maximum(abs(shortest(offset, query)) - half, 0.0)
    return dot(outside, outside)


@helper
def _lanes_array(rows: int) -> np.ndarray:
    spare = np.empty((rows + 1) * WIDTH, np.float32)
    skip = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


@helper
def work_space(query: Record) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The last four arguments of `search`. Sized for the worst case, but touched only as used."""
    found = np.empty(query.count + WIDTH, np.uint32)
    stack = np.empty((_STACK, 2), np.int64)
    best = _lanes_array(query.cap + _GROUP + WIDTH * WIDTH)
    return found, _lanes_array(query.count + WIDTH), best, stack


@helper
def search(
    table: np.ndarray,
    boxes: np.ndarray,
    levels: np.ndarray,
    leaf: int,
    heading: Vec,
    query: Record,
    found: np.ndarray,
    squares: np.ndarray,
    best: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Find the neighbours of the points of one leaf, and return how many rows were filled.

    Point `found[i]` is a neighbour of each lane where `squares[i]`, the squared distance, is
    finite. `heading` is a unit vector a lane, or zero to see all round.
    """
    points = load_vec(table, 0, leaf * WIDTH)
    furthest = splat(query.range * query.range)
    cap = query.cap
    for slot in range(cap + _GROUP):
        store(best, slot, 0, furthest)
    reach = furthest
    count = 0

    # Start at home and climb: the nearest boxes come first, and shrink the reach for the rest.
    # All the leaves under a node are scanned in one batch, since a branch for each would cost
    # more in mispredictions than the slightly stale reach does.
    node, children = leaf // WIDTH, 1 << (leaf % WIDTH)
    waiting, climbed, home = 0, 0, leaf
    while True:
        before = count
        while children:
            child = node * WIDTH + trailing_zeros(children)
            children &= children - 1
            count = _scan(table, child, leaf, points, heading, reach, query, found, squares, count)
        if cap:
            _insert(squares, before, count, best, cap)
            reach = load(best, cap - 1, 0)

        while not children:
            if waiting:
                waiting -= 1
                level, node, seen = stack[waiting, 0], stack[waiting, 1], 0
            elif climbed + 1 < len(levels):
                seen = 1 << (home % WIDTH)
                climbed, home = climbed + 1, home // WIDTH
                level, node = climbed, home
            else:
                return _keep_nearest(found, squares, count, best, cap, reach, furthest)
            first = levels[level - 1] + node * WIDTH
            children = _in_reach(boxes, first, seen, leaf, points, reach, query)
            while children and level > 1:
                stack[waiting, 0] = level - 1
                stack[waiting, 1] = node * WIDTH + trailing_zeros(children)
                waiting += 1
                children &= children - 1


@helper
def _in_reach(
    boxes: np.ndarray, first: int, seen: int, leaf: int, points: Vec, reach: Lanes, query: Record
) -> int:
    """One bit for each of sixteen boxes that some lane reaches into."""
    # First all the boxes at once against the leaf's box, then those left against each lane.
    offset = load_vec(boxes, CENTRE, first) - splat_vec(boxes, CENTRE, leaf)
    half = load_vec(boxes, HALF, first) + splat_vec(boxes, HALF, leaf)
    near = bits(_gap(offset, half, query) < reduce_max(reach)) & ~seen
    reached = 0
    while near:
        box = trailing_zeros(near)
        near &= near - 1
        offset = splat_vec(boxes, CENTRE, first + box) - points
        gap = _gap(offset, splat_vec(boxes, HALF, first + box), query)
        reached |= (bits(gap < reach) != 0) << box
    return reached


@helper
def _scan(
    table: np.ndarray,
    child: int,
    leaf: int,
    points: Vec,
    heading: Vec,
    reach: Lanes,
    query: Record,
    found: np.ndarray,
    squares: np.ndarray,
    count: int,
) -> int:
    """Append the points of leaf `child` that some lane reaches, and return the new count.

    Every point is written, and overwritten if no lane wants it: there is no branch to mispredict.
    """
    first = child * WIDTH
    plain = query.sight <= -1 and query.period[0] <= 0
    if plain and child != leaf and first + WIDTH <= query.count:
        for lane in range(WIDTH):
            offset = splat_vec(table, 0, first + lane) - points
            square = dot(offset, offset)
            found[np.uint64(count)] = first + lane
            store(squares, count, 0, square)
            count += bits(square < reach) != 0
        return count

    own = lane_numbers() + (0 if child == leaf else WIDTH)
    sight_of_lanes = sight_of(heading, query)
    for lane in range(min(WIDTH, query.count - first)):
        offset = shortest(splat_vec(table, 0, first + lane) - points, query)
        square, ahead = dot(offset, offset), dot(offset, heading)
        hidden = (own == lane) | (ahead * abs(ahead) < sight_of_lanes * square)
        square = where(hidden, np.inf, square)
        found[np.uint64(count)] = first + lane
        store(squares, count, 0, square)
        count += bits(square < reach) != 0
    return count


@helper
def _insert(squares: np.ndarray, start: int, stop: int, best: np.ndarray, cap: int) -> None:
    """Merge new squared distances into each lane's sorted list of its smallest.

    The list is held in registers, eight slots at a time; what falls out of one group is kept in
    the rows after the list, and goes through the next.
    """
    spill = cap + _GROUP
    for top in range(0, cap, _GROUP):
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


@helper
def _keep_nearest(
    found: np.ndarray,
    squares: np.ndarray,
    count: int,
    best: np.ndarray,
    cap: int,
    reach: Lanes,
    furthest: Lanes,
) -> int:
    """Drop candidates that nearer ones displaced. Of those tied for last place, the first win."""
    places = splat(0.0)
    for slot in range(cap):
        places += where((load(best, slot, 0) == reach) & (reach < furthest), 1.0, 0.0)
    kept = 0
    for row in range(count):
        square = load(squares, row, 0)
        tied = square == reach
        keep = (square < reach) | (tied & (places > 0.0))
        places = where(tied, places - 1.0, places)
        found[np.uint64(kept)] = found[np.uint64(row)]
        store(squares, kept, 0, where(keep, square, np.inf))
        kept += bits(keep) != 0
    return kept
