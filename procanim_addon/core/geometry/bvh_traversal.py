"""Steps through a tree of boxes that `trees` built, with no recursion and no stack to speak of."""

from __future__ import annotations

import numpy as np

from ..compute.bits import trailing_zeros
from ..compute.jit import bare_helper
from ..compute.lanes import WIDTH, load_vec
from ..compute.vectors import Record
from ..physics.colliders.triangles import Corners


@bare_helper
def leaf_of(triangles: np.ndarray, row: int, column: int) -> Corners:
    a, b = load_vec(triangles, row, column), load_vec(triangles, row + 3, column)
    return a, b, load_vec(triangles, row + 6, column)


@bare_helper
def next_node(
    collider: Record, pending: np.ndarray, level: int, node: int, children: int
) -> tuple[int, int, int]:
    """Go on to the next node of a depth-first walk, given the wanted `children` of this one.

    Returns its level (0 for a leaf, -1 at the end), its number, and the column of its children.
    """
    while not children:
        level += 1
        if level > collider.depth:
            return -1, 0, 0
        node //= WIDTH
        children = int(pending[0, level])
    pending[0, level] = children & (children - 1)
    node = node * WIDTH + trailing_zeros(children)
    level -= 1
    return level, node, column_of(collider, level, node)


@bare_helper
def column_of(collider: Record, level: int, node: int) -> int:
    return (collider.levels[level - 1] if level else collider.first) + node * WIDTH
