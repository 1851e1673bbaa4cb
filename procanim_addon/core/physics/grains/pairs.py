"""Finds the pairs of grains that may touch during a step, in a swept BVH over their paths.

Only relative motion counts, so grains that fall or are carried together cost no more than a pile.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.bits import count_bits, trailing_zeros
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    load,
    load_vec,
    maximum,
    reduce_max,
    scratch,
    splat,
    splat_vec,
    sqrt,
    store,
    where,
)
from ...compute.vectors import Lanes, Record, clamp
from ...geometry.bvh import BOX_ROWS, load_boxes, splat_box
from ...geometry.bvh_build import enclose
from ...geometry.bvh_traversal import next_node, root
from .layout import END, LEAF_ROWS, MARGIN, MEASURE_ROWS, PAIR_SPEED, RADIUS, START, Sorted
from .ordering import MAX_MARGIN, MIN_MARGIN
from .tiles import around, leaves_of, may_meet, real_lanes

# Columns of the list of pairs. The first grain has the lower number.
FIRST, SECOND = 0, 1
FAR = 2  # 1 if they are too far apart to have been in contact, else 0.
PLACE = 3  # Set by `batches`.

#: In typical radii: the widest gap at which a pair without cohesion may have borne a force.
_NEAR = 0.1
#: Grains that are born on one spot would all be paired. So one looks no further once it has this
#: many pairs, and this many of them are with a grain whose centre lies within it, and its in that.
_CROWD, _COINCIDENT = 16, 4


class Pairs(NamedTuple):
    """The pairs of a step. Those of a block's grains are together, in the order of the first."""

    table: np.ndarray  #: int32 (room, 4).
    #: int64 (blocks, 3): a block's first row, how many it has room for, and how many pairs it has.
    regions: np.ndarray


@bare_kernel
def fit_leaves(start: int, stop: int, grains: Sorted, boxes: np.ndarray, step: Record) -> None:
    """Set the margins and the leaves' boxes of some blocks.

    MARGIN holds how far each grain would stray if it were stopped. One that is hit takes about half
    of its neighbour's speed.
    """
    leaves = grains.leaves
    least = max(MIN_MARGIN * step.radius, 1.25 * step.bond_range)
    for leaf in range(leaves_of(grains, start)[0], leaves_of(grains, stop - 1)[1]):
        top = leaf * LEAF_ROWS
        straying = load(leaves, top + MARGIN, 0)
        margin = clamp(
            maximum(straying, 0.5 * reduce_max(straying)), least, MAX_MARGIN * step.radius
        )
        store(leaves, top + MARGIN, 0, margin)
        reach = margin + load(leaves, top + RADIUS, 0)
        for axis in range(3):
            first, last = load(leaves, top + START + axis, 0), load(leaves, top + END + axis, 0)
            enclose(boxes, axis, leaf, first - reach, first + reach)
            enclose(boxes, BOX_ROWS + axis, leaf, last - reach, last + reach)


@bare_helper
def _list_nodes(
    tree: Record, boxes: np.ndarray, leaf: int, work: np.ndarray, nodes: np.ndarray
) -> int:
    """List the runs of sixteen leaves in which some from `leaf` on may meet it. Return how many."""
    first, last = splat_box(boxes, 0, leaf), splat_box(boxes, BOX_ROWS, leaf)
    nodes[0], count = 0, 0
    if tree.depth == 0:
        return 1
    level, node, column = root(tree)
    while level >= 0:
        early, late = load_boxes(boxes, 0, column), load_boxes(boxes, BOX_ROWS, column)
        children = bits(may_meet(first, last, early, late))
        children &= -1 << min(max((leaf >> 4 * (level - 1)) - node * WIDTH, 0), WIDTH)
        if level == 1:
            nodes[count] = column
            count, children = count + (children != 0), 0
        level, node, column = next_node(tree, work, level, node, children)
    return count


@bare_helper
def _pair_grain(
    grains: Sorted,
    boxes: np.ndarray,
    nodes: np.ndarray,
    grain: int,
    near: float,
    table: np.ndarray,
    row: int,
    end_row: int,
) -> tuple[int, Lanes]:
    """Write one grain's pairs with later ones from `row` on, as far as there is room.

    Returns the next row, and the squares of the relative paths of those that close in.
    """
    leaves, leaf, lane = grains.leaves, grain // WIDTH, grain % WIDTH
    top = leaf * LEAF_ROWS
    start, end = splat_vec(leaves, top + START, lane), splat_vec(leaves, top + END, lane)
    radius, margin = splat(leaves[top + RADIUS, lane]), splat(leaves[top + MARGIN, lane])
    first, last = around(start, radius + margin), around(end, radius + margin)
    crowded, coincident, closing = row + _CROWD, 0, splat(0.0)
    for column in nodes:
        early, late = load_boxes(boxes, 0, column), load_boxes(boxes, BOX_ROWS, column)
        others = bits(may_meet(first, last, early, late)) & -1 << max(leaf - column, 0)
        while others:
            other = column + trailing_zeros(others)
            others &= others - 1
            top = other * LEAF_ROWS
            offset = load_vec(leaves, top + START, 0) - start
            path = load_vec(leaves, top + END, 0) - end - offset
            along, travel = dot(offset, path), dot(path, path)
            closest = offset + path * clamp(-along / maximum(travel, 1e-30), 0.0, 1.0)
            other_radius = load(leaves, top + RADIUS, 0)
            touch = radius + other_radius
            reach = touch + maximum(margin, load(leaves, top + MARGIN, 0))
            lanes = (dot(closest, closest) < reach * reach) & real_lanes(grains, other)
            lanes &= lane_numbers() > (lane if other == leaf else -1)
            closing = maximum(closing, where(lanes & (along < 0.0), travel, 0.0))
            square, found = dot(offset, offset), bits(lanes)
            far = bits(square > (touch + near) * (touch + near))
            within = (square < radius * radius) & (square < other_radius * other_radius)
            coincident += count_bits(bits(within) & found)
            while found:
                partner = trailing_zeros(found)
                found &= found - 1
                if row < end_row:
                    at = np.uint64(row)
                    table[at, FIRST], table[at, SECOND] = grain, other * WIDTH + partner
                    table[at, FAR] = far >> partner & 1
                row += 1
            if coincident >= _COINCIDENT and row >= crowded:
                return row, closing
    return row, closing


@bare_kernel
def search(
    start: int,
    stop: int,
    blocks: np.ndarray,
    grains: Sorted,
    tree: Record,
    boxes: np.ndarray,
    nodes: np.ndarray,
    pairs: Pairs,
    step: Record,
) -> None:
    """Find the pairs of some of the `blocks`. Those that a block has no room for are only counted.

    `nodes` is work space, with a row for each block and a column for each sixteen leaves.
    """
    work, near = scratch(), np.float32(max(_NEAR * step.radius, 1.1 * step.bond_range))
    for block in blocks[start:stop]:
        row, fastest = pairs.regions[block, 0], splat(0.0)
        end_row = row + pairs.regions[block, 1]
        first, last = leaves_of(grains, block)
        for leaf in range(first, last):
            listed = nodes[block, : _list_nodes(tree, boxes, leaf, work, nodes[block])]
            for grain in range(leaf * WIDTH, min((leaf + 1) * WIDTH, grains.count)):
                row, closing = _pair_grain(
                    grains, boxes, listed, grain, near, pairs.table, row, end_row
                )
                fastest = maximum(fastest, closing)
        pairs.regions[block, 2] = row - pairs.regions[block, 0]
        store(grains.measures, block * MEASURE_ROWS + PAIR_SPEED, 0, sqrt(fastest) / step.seconds)
