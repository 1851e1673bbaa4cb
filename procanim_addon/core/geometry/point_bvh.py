"""A BVH (see `bvh`) over moving points, which keeps their table in Hilbert order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compute.jit import aligned, bare_kernel, kernel, parallel
from ..compute.lanes import WIDTH, load
from ..compute.padding import padded
from ..compute.vectors import Record
from . import hilbert
from .bvh import HIGH, LOW
from .bvh_build import allocate, enclose, leaf_count, new_tree, refit_nodes

#: Unsorted leaves spread and slow the search. A new sort pays for itself after this many steps,
#: or once they have grown by about this fraction.
_MAX_STEPS_UNSORTED, _MAX_GROWTH = 7, 0.025


class Points(NamedTuple):
    """What a kernel needs to search a `PointBvh`."""

    table: np.ndarray  #: (rows, padded count) float32, with x, y and z first.
    boxes: np.ndarray
    tree: Record


class PointBvh:
    """Sorts a table of points, one column each, and keeps boxes over them.

    The rows after x, y and z are the caller's, and move with their points. They may hold the bits
    of int32 values, such as each point's original index.
    """

    def __init__(self, count: int, rows: int) -> None:
        self._tree = new_tree(count)
        self._boxes = allocate([self._tree], swept=False)
        self.leaves = leaf_count(self._tree)
        self._order = np.empty(count, np.uint32)
        self._keys = np.empty((3, count), np.uint32)
        self._spare = aligned(rows, padded(count))
        self._leaf_sizes = np.empty(self.leaves, np.float32)
        #: Steps left before `update` sorts again, and the leaves' size after its last sort. The
        #: points' order affects rounding, so a checkpoint must hold this.
        self.sort_state = np.zeros(2)

    def rebuild(self, table: np.ndarray) -> Points:
        """Sort `table` into a new one and fit the boxes. The old table is kept as work space."""
        hilbert.sort(table, self._order, self._keys)
        result, self._spare = self._spare, table
        parallel(_permute, self.leaves, table, self._order, result, grain=512)
        return self._refit(result)

    def update(self, table: np.ndarray) -> Points:
        """Refit the boxes to points that have moved, or `rebuild` if that is due."""
        steps_left, sorted_size = self.sort_state
        if steps_left <= 0:
            points = self.rebuild(table)
            self.sort_state[:] = _MAX_STEPS_UNSORTED, self._mean_leaf_size()
        else:
            points = self._refit(table)
            is_tight = self._mean_leaf_size() < sorted_size + _MAX_GROWTH
            self.sort_state[0] = steps_left - 1 if is_tight else 0
        return points

    def _refit(self, table: np.ndarray) -> Points:
        args = table, self._order.size, self._boxes, self._leaf_sizes
        parallel(_refit_leaves, self.leaves, *args, grain=2048)
        refit_nodes(self._tree, self._boxes)
        return Points(table, self._boxes, self._tree)

    def _mean_leaf_size(self) -> float:
        """Return the mean logarithm, so that one leaf round a straggler does not hide the rest."""
        return float(np.log(self._leaf_sizes + 1e-30).mean())


@kernel
def _permute(start: int, stop: int, table: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    run = order[start * WIDTH : stop * WIDTH]
    for row in range(len(table)):
        # As integers, so that a row may hold ids.
        source = table[row].view(np.int32)
        target = out[row, start * WIDTH : stop * WIDTH].view(np.int32)
        for i in range(len(run)):
            target[i] = source[run[i]]


@bare_kernel
def _refit_leaves(
    start: int, stop: int, table: np.ndarray, count: int, boxes: np.ndarray, sizes: np.ndarray
) -> None:
    """Write the leaves' boxes, and in `sizes` the sum of each box's half extents."""
    # Copies of the last point fill the last leaf, and so leave its box as it is.
    for padding in range(count, stop * WIDTH):
        for row in range(len(table)):
            table[row].view(np.int32)[padding] = table[row].view(np.int32)[count - 1]
    for leaf in range(start, stop):
        size = np.float32(0)
        for axis in range(3):
            values = load(table, axis, leaf * WIDTH)
            enclose(boxes, axis, leaf, values, values)
            low, high = boxes[LOW + axis, leaf], boxes[HIGH + axis, leaf]
            # No leaf counts as smaller than the rounding of its coordinates.
            size += np.float32(0.5 * (high - low) + 4e-7 * max(abs(low), abs(high)))
        sizes[leaf] = size
