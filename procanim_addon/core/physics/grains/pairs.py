"""Finds the pairs of grains that may touch during a step, in a swept BVH over their paths.

Only relative motion counts, so grains that fall or are carried together cost no more than a pile.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.int_scans import BIT_RUN, EQUAL_RUN, having_bit
from ...compute.jit import bare_helper, bare_kernel, kernel, parallel, routine
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    scratch,
    splat,
    splat_vec,
    sqrt,
    store,
    where,
)
from ...compute.vectors import Lanes, Record, Vec, clamp, length
from ...geometry.bvh import BOX_ROWS, load_boxes, splat_box
from ...geometry.bvh_build import allocate, enclose, new_tree, refit_levels
from ...geometry.bvh_traversal import next_node, root
from .contact_law import plus
from .layout import END, LEAF_ROWS, MARGIN, MEASURE_ROWS, PAIR_SPEED, RADIUS, START, Sorted
from .ordering import MAX_MARGIN, MIN_MARGIN
from .storage import Storage
from .tiles import around, block_count, leaves_of, may_meet, on_blocks, real_lanes, tiled

#: In typical radii: a pair without cohesion whose paths keep a wider gap is unlikely to touch.
_NEAR = 0.03
#: Grains that are born on one spot would all be paired. So one looks no further once it has this
#: many pairs, and this many of them are with a grain whose centre lies within it, and its in that.
_CROWD, _COINCIDENT = 16, 4
#: The pairs a grain that there is room for at first.
_USUAL_PAIRS = 6
#: In typical radii: the widest margin among packed grains.
PACKED_MARGIN = 0.5
#: The bits that hold a pair's run (see `batches`).
RUN_BITS = 4


class Pairs(NamedTuple):
    """The pairs of a step. Those of a block's grains are together, in the order of the first."""

    firsts: np.ndarray  #: int32, as are the next four. The grain with the lower number.
    seconds: np.ndarray
    #: 1 if the two are unlikely to touch in this step, or 0. `batches` then makes it the
    #: pair's place in the batches.
    places: np.ndarray
    #: (pairs, 3). From a block's first pair on: its pairs with later blocks again, close together
    #: as one thread must go through them all. Each has its two grains, and then its `places` under
    #: `RUN_BITS` and its row among the block's above.
    crossing: np.ndarray
    spans: np.ndarray  #: (grains, 2): a grain's first pair, and one past its last.
    #: int64 (blocks, 4): a block's first pair, how many it has room for, how many it has, and how
    #: many of those are `crossing`.
    regions: np.ndarray


class _Candidates(NamedTuple):
    """The grains near one leaf, each with a bit for every lane of that."""

    grains: np.ndarray  # int32.
    paired: np.ndarray  # uint16.
    far: np.ndarray  # uint16.


@bare_kernel
def _fit_leaves(
    start: int, stop: int, grains: Sorted, boxes: np.ndarray, most: float, step: Record
) -> None:
    """Set the margins and the leaves' boxes of some blocks.

    MARGIN holds how far each grain would stray if it were stopped. One that is hit takes about half
    of its neighbour's speed.
    """
    leaves = grains.leaves
    least = max(MIN_MARGIN * step.radius, 1.25 * step.bond_range)
    for leaf in range(leaves_of(grains, start)[0], leaves_of(grains, stop - 1)[1]):
        top = leaf * LEAF_ROWS
        straying = load(leaves, top + MARGIN, 0)
        margin = clamp(maximum(straying, 0.5 * reduce_max(straying)), least, most * step.radius)
        store(leaves, top + MARGIN, 0, margin)
        reach = margin + load(leaves, top + RADIUS, 0)
        for axis in range(3):
            first, last = load(leaves, top + START + axis, 0), load(leaves, top + END + axis, 0)
            enclose(boxes, axis, leaf, first - reach, first + reach)
            enclose(boxes, BOX_ROWS + axis, leaf, last - reach, last + reach)


@bare_helper
def _midway(leaves: np.ndarray, top: int, drift: Vec) -> tuple[Vec, Lanes, Lanes]:
    """Return the balls that hold a leaf's grains as seen from along `drift`, and their margins."""
    start = load_vec(leaves, top + START, 0)
    path = load_vec(leaves, top + END, 0) - start
    size = load(leaves, top + RADIUS, 0) + 0.5 * length(path - drift)
    return start + path * 0.5, size, load(leaves, top + MARGIN, 0)


@bare_helper
def _sifted(
    lanes: int, others: tuple[Vec, Lanes, Lanes], own: tuple[Vec, Lanes, Lanes], work: np.ndarray
) -> int:
    """Return the `lanes` of one leaf whose `_midway` balls come near any of another's.

    That takes far less time than testing their paths.
    """
    store(work, 1, 0, others[0])
    store(work, 4, 0, others[1])
    store(work, 5, 0, others[2])
    kept = 0
    while lanes:
        lane = np.uint64(trailing_zeros(lanes))
        lanes &= lanes - 1
        offset = splat_vec(work, 1, lane) - own[0]
        reach = own[1] + work[4, lane] + maximum(own[2], work[5, lane])
        kept |= int(bits(dot(offset, offset) < reach * reach) != 0) << int(np.int64(lane))
    return kept


@bare_helper
def _test_leaf(
    grains: Sorted, tree: Record, boxes: np.ndarray, leaf: int, near: float, found: _Candidates
) -> tuple[int, Lanes]:
    """Test the later grains that come near a leaf against all of its own at once.

    Returns how many those are, and the squares of the relative paths of pairs that close in.
    """
    leaves, top, work = tiled(grains.leaves), leaf * LEAF_ROWS, scratch()
    first, last = splat_box(boxes, 0, leaf), splat_box(boxes, BOX_ROWS, leaf)
    start, end = load_vec(leaves, top + START, 0), load_vec(leaves, top + END, 0)
    radius, margin = load(leaves, top + RADIUS, 0), load(leaves, top + MARGIN, 0)
    count, closing, coincident, paired = np.uint64(0), splat(0.0), splat(0.0), splat(0.0)
    # A lane's number while it looks for pairs. As a mask, it would be unpacked at each use.
    looking, own_path = where(real_lanes(grains, leaf), lane_numbers(), np.inf), end - start
    drift = splat_vec(leaves, top + END, WIDTH // 2) - splat_vec(leaves, top + START, WIDTH // 2)
    own = _midway(leaves, top, drift)
    level, node, column = root(tree)
    while level >= 0 and bits(looking < np.inf):
        children = 0
        if level:
            early, late = load_boxes(boxes, 0, column), load_boxes(boxes, BOX_ROWS, column)
            children = bits(may_meet(first, last, early, late))
            children &= -1 << min(max((leaf >> 4 * (level - 1)) - node * WIDTH, 0), WIDTH)
        else:
            top = node * LEAF_ROWS
            size = load(leaves, top + RADIUS, 0) + load(leaves, top + MARGIN, 0)
            early = around(load_vec(leaves, top + START, 0), size)
            late = around(load_vec(leaves, top + END, 0), size)
            others = bits(may_meet(first, last, early, late) & real_lanes(grains, node))
            others = _sifted(others, _midway(leaves, top, drift), own, work)
            while others:
                lane = np.uint64(trailing_zeros(others))
                others &= others - 1
                at = splat_vec(leaves, top + START, lane)
                offset, path = at - start, splat_vec(leaves, top + END, lane) - at - own_path
                along, travel, square = dot(offset, path), dot(path, path), dot(offset, offset)
                closest = plus(offset, path, clamp(-along / maximum(travel, 1e-30), 0.0, 1.0))
                other = splat(leaves[np.uint64(top + RADIUS), lane])
                reach = radius + other + maximum(margin, leaves[np.uint64(top + MARGIN), lane])
                earlier = looking < np.int64(lane) + (node - leaf) * WIDTH
                lanes = earlier & (dot(closest, closest) < reach * reach)
                closing = maximum(closing, where(lanes & (along < 0.0), travel, 0.0))
                touch, smaller = radius + other + near, minimum(radius, other)
                paired += where(lanes, 1.0, 0.0)
                coincident += where(lanes & (square < smaller * smaller), 1.0, 0.0)
                found.grains[count], found.paired[count] = column + np.int64(lane), bits(lanes)
                found.far[count] = bits(dot(closest, closest) > touch * touch)
                count += np.uint64(1)
            looking = where((coincident < _COINCIDENT) | (paired < _CROWD), looking, np.inf)
        level, node, column = next_node(tree, work, level, node, children)
    return int(np.int64(count)), closing


@kernel
def _search(
    start: int,
    stop: int,
    blocks: np.ndarray,
    grains: Sorted,
    tree: Record,
    boxes: np.ndarray,
    pairs: Pairs,
    step: Record,
) -> None:
    room = grains.total + BIT_RUN  # Pages that are never touched cost nothing.
    paired, far = np.empty(room, np.uint16), np.empty(room, np.uint16)
    found = _Candidates(np.empty(room, np.int32), paired, far)
    _search_blocks(blocks[start:stop], grains, tree, boxes, found, pairs, step)


@routine
def _search_blocks(
    blocks: np.ndarray,
    grains: Sorted,
    tree: Record,
    boxes: np.ndarray,
    found: _Candidates,
    pairs: Pairs,
    step: Record,
) -> None:
    near = np.float32(max(_NEAR * step.radius, 1.1 * step.bond_range))
    for block in blocks:
        row = top = pairs.regions[block, 0]
        fastest = splat(0.0)
        end_row, listed = row + pairs.regions[block, 1], np.uint64(row)
        first, last = leaves_of(grains, block)
        for leaf in range(first, last):
            count, closing = _test_leaf(grains, tree, boxes, leaf, near, found)
            fastest = maximum(fastest, closing)
            for spare in range(BIT_RUN):
                found.paired[np.uint64(count + spare)] = 0
            for lane in range(WIDTH):
                grain = np.uint64(leaf * WIDTH + lane)
                pairs.spans[grain, 0] = row
                for run in range(0, count, BIT_RUN):
                    partners = having_bit(found.paired, run, np.uint16(1 << lane))
                    far = having_bit(found.far, run, np.uint16(1 << lane))
                    while partners:
                        bit, at = trailing_zeros(partners), np.uint64(row)
                        partners, row = partners & (partners - 1), row + 1
                        if row <= end_row:
                            pairs.firsts[at], pairs.places[at] = grain, far >> bit & 1
                            pairs.seconds[at] = second = found.grains[np.uint64(run + bit)]
                            pairs.crossing[listed, 0], pairs.crossing[listed, 1] = grain, second
                            pairs.crossing[listed, 2] = row - 1 - top << RUN_BITS | far >> bit & 1
                            listed += np.uint64(second >= last * WIDTH)
                pairs.spans[grain, 1] = row
        pairs.regions[block, 2] = row - top
        pairs.regions[block, 3] = np.int64(listed) - top
        store(grains.measures, block * MEASURE_ROWS + PAIR_SPEED, 0, sqrt(fastest) / step.seconds)


def next_margin(margin: float, pairs_each: float) -> float:
    """Return the next step's widest margin, given this one's and its pairs for each grain.

    A packed mass in flight would have twice the pairs of a pile, yet its grains cannot stray.
    """
    return min(max(margin + 0.1 * (_USUAL_PAIRS - 1 - pairs_each), PACKED_MARGIN), MAX_MARGIN)


class Tree:
    """Keeps a BVH with room for whole blocks, as laying one out takes longer than a refit."""

    def __init__(self) -> None:
        self._room = self._count = -1

    def fitted(self, grains: Sorted, margin: float, step: Record) -> tuple[Record, np.ndarray]:
        """Return the tree and its boxes, round a step's grains."""
        room = block_count(grains) << grains.block_bits
        if room != self._room or grains.total < self._count:  # Else a leaf would keep an old box.
            self._room, self._tree = room, new_tree(room)
            self._boxes = allocate([self._tree], swept=True)
        self._count = grains.total
        on_blocks(_fit_leaves, grains, self._boxes, margin, step)
        refit_levels(self._boxes, self._tree["levels"], room // WIDTH)
        return self._tree, self._boxes


def find(
    grains: Sorted,
    step: Record,
    tree: Record,
    boxes: np.ndarray,
    storages: tuple[Storage, Storage],
    expected: int,
) -> Pairs:
    """Return a step's pairs. A block is `expected` to have so many.

    The arrays that the ledger keeps come from the first of `storages`, and the rest from the other.
    """
    lasting, passing = storages
    blocks = np.arange(block_count(grains), dtype=np.int64)
    usual = _USUAL_PAIRS << grains.block_bits
    room, regions = min(max(usual, expected), 2 * usual), np.zeros((len(blocks), 4), np.int64)
    regions[:, 0], regions[:, 1], end = blocks * room, room, len(blocks) * room
    spans = lasting("spans", len(grains.bodies), 2, dtype=np.int32)
    again = False
    while True:
        firsts = passing("firsts", end, dtype=np.int32, keep=again)
        seconds = lasting("seconds", end + EQUAL_RUN, dtype=np.int32, keep=again)
        places = lasting("places", end + EQUAL_RUN, dtype=np.int32, keep=again)
        crossing = passing("crossing", end, 3, dtype=np.int32, keep=again)
        pairs = Pairs(firsts, seconds, places, crossing, spans, regions)
        parallel(_search, len(blocks), blocks, grains, tree, boxes, pairs, step, grain=1)
        # The blocks that had no room only counted. They go again, after all the others.
        blocks = (regions[:, 2] > regions[:, 1]).nonzero()[0]
        if not len(blocks):
            return pairs
        again = True
        regions[blocks, 1] = counts = regions[blocks, 2]
        regions[blocks, 0], end = end + np.cumsum(counts) - counts, end + int(counts.sum())
