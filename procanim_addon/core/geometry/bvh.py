"""The layout of the bounding volume hierarchy (BVH) that every spatial query uses.

Items in Hilbert order are cut into leaves of sixteen, under nodes of sixteen children, so one SIMD
instruction tests all the children of a node. The tree is implicit: node `n` has the children
`16 n` to `16 n + 15` on the level below. Building is therefore a sort, and when the items move,
refitting the boxes is one pass.

A tree is a record with `TREE_FIELDS` and a float32 table of boxes, one column a node. Several trees
may share a table. A *swept* tree has two sets of rows, for the start and the end of a step, so fast
items are searched as narrowly as still ones.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..compute.jit import bare_helper
from ..compute.lanes import load_vec, splat_vec
from ..compute.vectors import Vec

#: A record that has these fields can be traversed, whatever else it holds.
TREE_FIELDS: list[Any] = [
    ("first", "i4"),  # The column of its first item, in the caller's table of items.
    ("count", "i4"),  # Items, without the padding.
    ("depth", "i4"),  # The root's level. Leaves are at level 0.
    ("levels", "i4", 7),  # The column at which each level starts in the boxes.
]
TREE = np.dtype(TREE_FIELDS, align=True)

#: Rows of the boxes: 3 for each corner. A swept tree's end of the step is BOX_ROWS further down.
LOW, HIGH, BOX_ROWS = 0, 3, 6

#: Far enough to be out of every query's reach, and small enough to be interpolated and squared.
FAR = 1e18


class Box(NamedTuple):
    """Sixteen axis-aligned boxes, one a lane."""

    low: Vec
    high: Vec


@bare_helper
def load_boxes(boxes: np.ndarray, row: int, column: int) -> Box:
    """Load the sixteen boxes from `column` on. `row` is 0, or BOX_ROWS for the end of a step."""
    return Box(load_vec(boxes, row + LOW, column), load_vec(boxes, row + HIGH, column))


@bare_helper
def splat_box(boxes: np.ndarray, row: int, column: int) -> Box:
    """Load one box into every lane."""
    return Box(splat_vec(boxes, row + LOW, column), splat_vec(boxes, row + HIGH, column))
