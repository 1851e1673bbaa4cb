"""The broad phase between the vertices, edges and triangles of moving meshes.

It lists the pairs whose swept boxes come near each other, for a narrow phase to measure (see
`closest_points`). Vertex data is in float4 tables (see `compute.float4`).

A vertex is *fresh* if the fourth column of its displacement is above 0, and an item is if any of
its vertices is. Only pairs with a fresh item are listed, so a list can be brought up to date for a
few vertices at little cost.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compute.bits import trailing_zeros
from ..compute.float4 import gather
from ..compute.jit import aligned, bare_helper, bare_kernel, routine
from ..compute.lanes import (
    WIDTH,
    bits,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    reduce_max,
    scratch,
    splat_vec,
    store,
)
from ..compute.vectors import Mask, Record, max_component
from .bvh import BOX_ROWS, HIGH, LOW, TREE, Box, load_boxes, splat_box
from .bvh_build import allocate, enclose_boxes, hilbert_order, refit_levels
from .bvh_traversal import next_node, root

# Rows of `Forest.items`, after an item's two boxes.
_VERTICES = 2 * BOX_ROWS  # 3 rows of indices, as floats.
_FRESH = _VERTICES + 3


class Forest(NamedTuple):
    """Swept BVHs (see `bvh`) that share their tables. Each is over vertices, edges or triangles."""

    trees: np.ndarray  #: `TREE` records.
    corners: np.ndarray  #: For each tree, how many vertices its items have.
    indices: np.ndarray  #: (3, columns) int32: each item's vertices, the last repeated to fill.
    items: np.ndarray
    boxes: np.ndarray
    fresh: np.ndarray  #: (1, nodes): above 0 where a node holds a fresh item.


class _SweptBox(NamedTuple):
    start: Box
    end: Box


def in_tree_order(points: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return `items` (n, 1 to 3) in the order that `build` needs, for the vertices `points`."""
    return hilbert_order(points, items)[: len(items)] if len(items) else items


def build(item_lists: list[np.ndarray]) -> Forest:
    """Return a tree for each list from `in_tree_order`. Call `refit` on each before a search."""
    trees = np.zeros(len(item_lists), TREE)
    trees["count"] = [len(items) for items in item_lists]
    boxes = allocate(list(trees), swept=True)
    filled = [
        np.pad(items, ((0, -len(items) % WIDTH), (0, 3 - items.shape[1])), "edge")
        for items in item_lists
        if len(items)
    ]
    indices = np.ascontiguousarray(np.vstack(filled).T, np.int32)
    # An odd number of cache lines a row, so that the rows fall in different cache sets.
    table = aligned(_FRESH + 1, indices.shape[1] | WIDTH)
    table[_VERTICES:_FRESH, : indices.shape[1]] = indices
    corners = np.array([items.shape[1] for items in item_lists], np.int32)
    return Forest(trees, corners, indices, table, boxes, aligned(1, boxes.shape[1]))


@bare_kernel
def refit(
    start: int,
    stop: int,
    chosen: np.ndarray,
    forest: Forest,
    positions: np.ndarray,
    displacements: np.ndarray,
    steps: int,
) -> None:
    """Fit the trees `chosen[start:stop]` to `positions`, moved by `steps` times `displacements`."""
    indices, table, fresh_nodes = forest.indices, forest.items, forest.fresh
    for number in chosen[start:stop]:
        tree = forest.trees[number]
        nodes = (tree.count + WIDTH - 1) // WIDTH
        for leaf in range(nodes):
            i = tree.first + leaf * WIDTH
            low = high = gather(positions, indices, 0, i)[0]
            move, fresh = gather(displacements, indices, 0, i)
            end_low = end_high = low + move * steps
            for corner in range(1, forest.corners[number]):
                begin = gather(positions, indices, corner, i)[0]
                move, also_fresh = gather(displacements, indices, corner, i)
                end, fresh = begin + move * steps, maximum(fresh, also_fresh)
                low, high = minimum(low, begin), maximum(high, begin)
                end_low, end_high = minimum(end_low, end), maximum(end_high, end)
            store(table, LOW, i, low)
            store(table, HIGH, i, high)
            store(table, BOX_ROWS + LOW, i, end_low)
            store(table, BOX_ROWS + HIGH, i, end_high)
            store(table, _FRESH, i, fresh)
            fresh_nodes[0, tree.levels[0] + leaf] = reduce_max(fresh)
        enclose_boxes(table, tree.first, forest.boxes, tree.levels[0], nodes)
        refit_levels(forest.boxes, tree.levels[:], nodes)
        for level in range(tree.depth):
            nodes = (nodes + WIDTH - 1) // WIDTH
            for node in range(nodes):
                children = load(fresh_nodes, 0, tree.levels[level] + node * WIDTH)
                fresh_nodes[0, tree.levels[level + 1] + node] = reduce_max(children)


@bare_helper
def _load(table: np.ndarray, column: int) -> _SweptBox:
    return _SweptBox(load_boxes(table, 0, column), load_boxes(table, BOX_ROWS, column))


@bare_helper
def _splat(table: np.ndarray, column: int) -> _SweptBox:
    return _SweptBox(splat_box(table, 0, column), splat_box(table, BOX_ROWS, column))


@bare_helper
def _overlap(a: _SweptBox, b: _SweptBox, reach: float) -> Mask:
    """Return False where one box starts and ends over `reach` beyond the same side of the other."""
    above = minimum(a.start.low - b.start.high, a.end.low - b.end.high)
    below = minimum(b.start.low - a.start.high, b.end.low - a.end.high)
    return max_component(maximum(above, below)) < reach


#: A search of the tree `other` for the items `first` to `last` of the tree `own`, which count from
#: that tree's first. A record with these fields is one, whatever else it holds.
SEARCH_FIELDS = [*((name, "i4") for name in ("own", "other", "first", "last")), ("reach", "f4")]


@routine
def find_pairs(forest: Forest, search: Record, pairs: np.ndarray) -> int:
    """List the pairs of items that come within the search's reach and share no vertex.

    Each becomes a column of `pairs` (2, n): the columns in the forest of the own item and of the
    other. Within one tree, each pair is listed once. Returns the number of pairs, even if `pairs`
    had no room for them all.
    """
    own, tree, reach = forest.trees[search.own], forest.trees[search.other], search.reach
    table, boxes, same = forest.items, forest.boxes, search.own == search.other
    roots = _splat(boxes, own.levels[own.depth]), _splat(boxes, tree.levels[tree.depth])
    if not bits(_overlap(roots[0], roots[1], reach)):
        return 0
    pending, count = scratch(), 0
    for i in range(search.first, search.last, WIDTH):
        leaf, mine = own.levels[0] + i // WIDTH, own.first + i
        vertices, fresh = load_vec(table, _VERTICES, mine), bits(load(table, _FRESH, mine) > 0.0)
        real = bits(lane_numbers() < own.count - i)
        level, node, column = root(tree)
        while level >= 0:
            near = bits(
                _overlap(_splat(boxes, leaf), _load(boxes if level else table, column), reach)
            )
            theirs_fresh = bits(
                (load(forest.fresh, 0, column) if level else load(table, _FRESH, column)) > 0.0
            )
            if not fresh:
                near &= theirs_fresh
            if same:  # Each pair once: skip the subtrees before this leaf.
                near &= -1 << max((i >> 4 * level) - node * WIDTH, 0)
            if not level:
                near &= (1 << min(tree.count - node * WIDTH, WIDTH)) - 1
            while near and not level:
                lane = trailing_zeros(near)
                item, near = column + lane, near & (near - 1)
                lanes = bits(_overlap(_splat(table, item), _load(table, mine), reach)) & real
                if not theirs_fresh >> lane & 1:
                    lanes &= fresh
                if same:
                    lanes &= (1 << min(item - mine, WIDTH)) - 1
                    theirs = splat_vec(table, _VERTICES, item)
                    gaps = minimum(abs(theirs - vertices.x), abs(theirs - vertices.y))
                    lanes &= bits(max_component(-minimum(gaps, abs(theirs - vertices.z))) < 0.0)
                elif lanes:
                    gaps = abs(splat_vec(table, _VERTICES, item) - vertices.x)
                    lanes &= bits(max_component(-gaps) < 0.0)
                while lanes:
                    if count < pairs.shape[1]:
                        pair = np.uint32(count)
                        pairs[0, pair], pairs[1, pair] = mine + trailing_zeros(lanes), item
                    lanes &= lanes - 1
                    count += 1
            level, node, column = next_node(tree, pending, level, node, near)
    return count
