"""Orders points for a BVH (see `bvh`) by halving them again and again across their longest side.

On a surface this gives far more compact leaves than a Hilbert curve, which fills space and so keeps
leaving the surface. It takes longer, so it suits a tree that is searched many times.
"""

from __future__ import annotations

import numpy as np

from ..compute.jit import bare_helper, bare_kernel
from ..compute.lanes import WIDTH

#: How much the other axes count in a split. Else a row of a grid would be split at random.
_TIE_BREAK = 1e-3
#: The column of a table (n, 4) by which `select` orders its rows.
KEY = 3


def median_order(points: np.ndarray) -> np.ndarray:
    """Return an order of `points` (n, 3) in which each node of a BVH is a compact block."""
    table, order = np.zeros((len(points), 4), np.float32), np.arange(len(points), dtype=np.int64)
    table[:, :3] = points - points[:1]
    _split_all(table, order, np.empty((64, 2), np.int64))
    return order


@bare_helper
def _set_keys(table: np.ndarray) -> None:
    """Give each row its place along the longest side of the box round them all."""
    longest, size = 0, 0.0
    for axis in range(3):
        low = high = table[0, axis]
        for row in range(len(table)):
            low, high = min(low, table[row, axis]), max(high, table[row, axis])
        if high - low > size:
            longest, size = axis, high - low
    for row in range(len(table)):
        others = table[row, 0] + table[row, 1] + table[row, 2]
        table[row, KEY] = table[row, longest] + _TIE_BREAK * others


@bare_helper
def select(table: np.ndarray, order: np.ndarray, count: int) -> None:
    """Bring the `count` rows with the lowest keys to the front, by quickselect."""
    first, last = 0, len(table) - 1
    while first < last:
        pivot, i, j = table[count, KEY], first, last
        while i <= j:
            while table[i, KEY] < pivot:
                i += 1
            while table[j, KEY] > pivot:
                j -= 1
            if i <= j:
                for column in range(4):
                    table[i, column], table[j, column] = table[j, column], table[i, column]
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        first, last = i if j < count else first, j if count < i else last


@bare_kernel
def _split_all(table: np.ndarray, order: np.ndarray, stack: np.ndarray) -> None:
    stack[0, 0], stack[0, 1], depth = 0, len(table), 1
    while depth:
        depth -= 1
        start, stop = stack[depth, 0], stack[depth, 1]
        while stop - start > WIDTH:
            node = WIDTH  # The split falls between the largest nodes that the range holds.
            while node * WIDTH < stop - start:
                node *= WIDTH
            count = ((stop - start + node - 1) // node) // 2 * node
            _set_keys(table[start:stop])
            select(table[start:stop], order[start:stop], count)
            stack[depth, 0], stack[depth, 1] = start + count, stop
            stop, depth = start + count, depth + 1
