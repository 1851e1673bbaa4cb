"""Lists the parts of a moving mesh whose boxes come near each other, for `layers` to measure.

Boxes are held for both ends of a stage, as the colliders' are, in a tree of the same shape.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.float4 import gather
from ...compute.jit import aligned, bare_helper, bare_kernel
from ...compute.lanes import (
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
from ...compute.vectors import Mask, Vec, max_component
from ...geometry import bvh_build
from ...geometry.bvh_traversal import column_of, next_node
from ...physics.colliders import layout as at

#: Over vertices, edges or triangles: a collider's record in an array; the items' rows in the body,
#: (1 to 3, n); a table with each item's box and then its rows; and the boxes of the nodes.
Tree: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
#: The low and high corners at the start, then at the end.
Box: TypeAlias = Any
_ROWS = 2 * at.BOX_ROWS


def tree_of(points: np.ndarray, items: np.ndarray) -> Tree:
    records = np.zeros(1, at.COLLIDER)
    records["count"] = len(items)
    rows = np.ascontiguousarray(bvh_build.ordered(points, items).T, np.int32)
    table = aligned(_ROWS + 3, rows.shape[1] | WIDTH)
    table[_ROWS:, : rows.shape[1]] = rows[np.arange(3) % len(rows)]
    return records, rows, table, bvh_build.tables([records[0]])[1]


@bare_kernel
def fit(tree: Tree, state: np.ndarray, steps: int) -> None:
    """Put the boxes round the items as they are, and as they would be so many steps on."""
    records, rows, table, boxes = tree
    for i in range(0, rows.shape[1], WIDTH):
        low = high = gather(state[0], rows, 0, i)[0]
        late_low = late_high = low + gather(state[1], rows, 0, i)[0] * steps
        for corner in range(1, len(rows)):
            start = gather(state[0], rows, corner, i)[0]
            end = start + gather(state[1], rows, corner, i)[0] * steps
            low, high = minimum(low, start), maximum(high, start)
            late_low, late_high = minimum(late_low, end), maximum(late_high, end)
        store(table, 0, i, low)
        store(table, 3, i, high)
        store(table, 6, i, late_low)
        store(table, 9, i, late_high)
    below, first, count = table, 0, rows.shape[1]
    for level in range(records[0].depth + 1):
        count, column = (count + WIDTH - 1) // WIDTH, records[0].levels[level]
        for row in range(_ROWS):
            sign = np.float32(1 if row % at.BOX_ROWS >= 3 else -1)
            for node in range(count):
                children = load(below, row, first + node * WIDTH)
                boxes[row, column + node] = reduce_max(children * sign) * sign
        below, first = boxes, column


@bare_helper
def _sixteen(table: np.ndarray, i: int) -> Box:
    low, high = load_vec(table, 0, i), load_vec(table, 3, i)
    return low, high, load_vec(table, 6, i), load_vec(table, 9, i)


@bare_helper
def _one(table: np.ndarray, i: int) -> Box:
    low, high = splat_vec(table, 0, i), splat_vec(table, 3, i)
    return low, high, splat_vec(table, 6, i), splat_vec(table, 9, i)


@bare_helper
def _meets(a: Box, b: Box, reach: float) -> Mask:
    """False where one box starts and ends beyond the same side of the other."""
    under: Vec = minimum(a[0] - b[1], a[2] - b[3])
    return max_component(maximum(under, minimum(b[0] - a[1], b[2] - a[3]))) < reach


@bare_kernel
def near(
    own: Tree, other: Tree, first: int, last: int, reach: np.float32, found: np.ndarray
) -> int:
    """Edges near edges, or vertices near triangles, for the items of `own` in a range.

    Each pair that shares no vertex becomes a column of four rows in `found`. Returns how many
    there are, even past its room.
    """
    (own_records, own_rows, own_table, own_boxes), (records, rows, table, boxes) = own, other
    mesh, work, count, alike = records[0], scratch(), 0, len(own_rows) == len(rows)
    for i in range(first, last, WIDTH):
        leaf, ends = i // WIDTH, load_vec(own_table, _ROWS, i)
        real = lane_numbers() < own_records[0].count - i
        level, node, column = mesh.depth, 0, column_of(mesh, mesh.depth, 0)
        while level >= 0:
            met = bits(
                _meets(_one(own_boxes, leaf), _sixteen(boxes if level else table, column), reach)
            )
            if alike:  # Each pair once: skip the boxes of those before these.
                met &= -1 << max((i >> 4 * level) - node * WIDTH, 0)
            if not level:
                met &= (1 << min(mesh.count - column, WIDTH)) - 1
            while met and not level:
                item = column + trailing_zeros(met)
                met &= met - 1
                theirs = splat_vec(table, _ROWS, item)
                apart = max_component(-minimum(abs(theirs - ends.x), abs(theirs - ends.y))) < 0.0
                lanes = bits(
                    real & apart & _meets(_one(table, item), _sixteen(own_table, i), reach)
                )
                if alike:
                    lanes &= (1 << min(item - i, WIDTH)) - 1
                a, b, c = rows[-3 + alike, item], rows[-2, item], rows[-1, item]
                while lanes:
                    mine = np.uint32(i + trailing_zeros(lanes))
                    lanes &= lanes - 1
                    if count < found.shape[1]:
                        at_end = np.uint32(count)
                        found[0, at_end], found[2, at_end], found[3, at_end] = (
                            own_rows[0, mine],
                            b,
                            c,
                        )
                        found[1, at_end] = own_rows[1, mine] if alike else a
                    count += 1
            level, node, column = next_node(mesh, work, level, node, met)
    return count
