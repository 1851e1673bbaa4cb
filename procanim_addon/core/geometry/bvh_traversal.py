"""Depth-first traversal of a BVH (see `bvh`) inside a kernel, without recursion.

    level, node, column = root(tree)
    while level >= 0:
        children = 0
        if level:
            children = bits(wanted(load_boxes(boxes, 0, column)))
        else:
            visit(the sixteen items from `column` on)
        level, node, column = next_node(tree, pending, level, node, children)

Leaves are visited in the order of their items.
"""

from __future__ import annotations

import numpy as np

from ..compute.bits import trailing_zeros
from ..compute.jit import bare_helper
from ..compute.lanes import WIDTH
from ..compute.vectors import Record


@bare_helper
def children_column(tree: Record, level: int, node: int) -> int:
    """Return the column of a node's first child: in the boxes, or for a leaf in the items."""
    return (tree.levels[level - 1] if level else tree.first) + node * WIDTH


@bare_helper
def root(tree: Record) -> tuple[int, int, int]:
    """Return the first node of a traversal, as `next_node` would."""
    return tree.depth, 0, children_column(tree, tree.depth, 0)


@bare_helper
def next_node(
    tree: Record, pending: np.ndarray, level: int, node: int, children: int
) -> tuple[int, int, int]:
    """Return the next node's level (0 for a leaf, -1 at the end), number and `children_column`.

    `children` has a bit for each child of the current node that is to be visited. Row 0 of
    `pending`, a `lanes.scratch` table, holds those left on each level.
    """
    while not children:
        level += 1
        if level > tree.depth:
            return -1, 0, 0
        node //= WIDTH
        children = int(pending[0, level])
    pending[0, level] = children & (children - 1)
    node = node * WIDTH + trailing_zeros(children)
    level -= 1
    return level, node, children_column(tree, level, node)
