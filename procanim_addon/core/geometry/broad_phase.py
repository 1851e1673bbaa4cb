"""The broad phase between parts of moving meshes: edge against edge, vertex against triangle.

It lists the pairs whose swept boxes come near each other, for a narrow phase to measure (see
`closest_points`). Vertex data is in float4 tables (see `compute.float4`).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compute.bits import trailing_zeros
from ..compute.float4 import gather
from ..compute.jit import aligned, bare_helper, bare_kernel
from ..compute.lanes import (
    WIDTH,
    bits,
    lane_numbers,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat_vec,
    store,
)
from ..compute.vectors import Mask, Record, max_component
from .bvh import BOX_ROWS, HIGH, LOW, Box, load_boxes, splat_box
from .bvh_build import allocate, enclose_boxes, hilbert_order, new_tree, refit_levels
from .bvh_traversal import next_node, root

#: The first of an item table's three rows of vertex indices, after its two boxes.
_VERTICES = 2 * BOX_ROWS


class ItemBvh(NamedTuple):
    """A swept BVH (see `bvh`) over vertices, edges or triangles."""

    tree: Record
    indices: np.ndarray  #: (1 to 3, padded count) int32: each item's vertices.
    table: np.ndarray  #: Each item's two boxes, then its vertices as floats.
    boxes: np.ndarray


class _SweptBox(NamedTuple):
    start: Box
    end: Box


def build(points: np.ndarray, items: np.ndarray) -> ItemBvh:
    """Order `items` (n, 1 to 3) by the vertices `points` (m, 3). Call `refit` before a search."""
    tree = new_tree(len(items))
    indices = np.ascontiguousarray(hilbert_order(points, items).T, np.int32)
    # An odd number of cache lines a row, so that the rows fall in different cache sets.
    table = aligned(_VERTICES + 3, indices.shape[1] | WIDTH)
    table[_VERTICES:, : indices.shape[1]] = indices[np.arange(3) % len(indices)]
    return ItemBvh(tree, indices, table, allocate([tree], swept=True))


@bare_kernel
def refit(bvh: ItemBvh, positions: np.ndarray, displacements: np.ndarray, steps: int) -> None:
    """Fit the boxes to the items at `positions` and at `positions + steps * displacements`."""
    indices, table = bvh.indices, bvh.table
    for i in range(0, indices.shape[1], WIDTH):
        low = high = gather(positions, indices, 0, i)[0]
        end_low = end_high = low + gather(displacements, indices, 0, i)[0] * steps
        for corner in range(1, len(indices)):
            start = gather(positions, indices, corner, i)[0]
            end = start + gather(displacements, indices, corner, i)[0] * steps
            low, high = minimum(low, start), maximum(high, start)
            end_low, end_high = minimum(end_low, end), maximum(end_high, end)
        store(table, LOW, i, low)
        store(table, HIGH, i, high)
        store(table, BOX_ROWS + LOW, i, end_low)
        store(table, BOX_ROWS + HIGH, i, end_high)
    leaves = indices.shape[1] // WIDTH
    enclose_boxes(table, 0, bvh.boxes, 0, leaves)
    refit_levels(bvh.boxes, bvh.tree.levels[:], leaves)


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


@bare_kernel
def find_pairs(
    own: ItemBvh, other: ItemBvh, first: int, last: int, reach: np.float32, pairs: np.ndarray
) -> int:
    """List the items of `other` within `reach` of the items `first` to `last` of `own`.

    Either both are the same tree of edges, or `own` holds vertices and `other` triangles. Each pair
    that shares no vertex becomes a column of four vertex indices in `pairs` (4, n), those of `own`
    first. Returns the number of pairs, even if `pairs` had no room for them all.
    """
    tree, indices, table = other.tree, other.indices, other.table
    pending, count, edges = scratch(), 0, len(own.indices) == len(indices)
    for i in range(first, last, WIDTH):
        leaf, vertices = i // WIDTH, load_vec(own.table, _VERTICES, i)
        real = lane_numbers() < own.tree.count - i
        level, node, column = root(tree)
        while level >= 0:
            children = _load(other.boxes if level else table, column)
            near = bits(_overlap(_splat(own.boxes, leaf), children, reach))
            if edges:  # Each pair once: skip the subtrees before this leaf.
                near &= -1 << max((i >> 4 * level) - node * WIDTH, 0)
            if not level:
                near &= (1 << min(tree.count - column, WIDTH)) - 1
            while near and not level:
                item = column + trailing_zeros(near)
                near &= near - 1
                theirs = splat_vec(table, _VERTICES, item)
                differences = minimum(abs(theirs - vertices.x), abs(theirs - vertices.y))
                unshared = max_component(-differences) < 0.0
                overlap = _overlap(_splat(table, item), _load(own.table, i), reach)
                lanes = bits(real & unshared & overlap)
                if edges:
                    lanes &= (1 << min(item - i, WIDTH)) - 1
                a, b, c = indices[-3 + edges, item], indices[-2, item], indices[-1, item]
                while lanes:
                    mine = np.uint32(i + trailing_zeros(lanes))
                    lanes &= lanes - 1
                    if count < pairs.shape[1]:
                        pair = np.uint32(count)
                        pairs[0, pair], pairs[2, pair], pairs[3, pair] = own.indices[0, mine], b, c
                        pairs[1, pair] = own.indices[1, mine] if edges else a
                    count += 1
            level, node, column = next_node(tree, pending, level, node, near)
    return count
