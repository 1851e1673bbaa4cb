"""Builds and refits a BVH (see `bvh`).

The caller orders its items (`hilbert_order`), allocates the boxes (`allocate`), and after each move
writes the leaves' boxes (`enclose`) and calls `refit_nodes`.
"""

from __future__ import annotations

import numpy as np

from ..compute.jit import aligned, bare_helper, bare_kernel
from ..compute.lanes import WIDTH, load, reduce_max
from ..compute.padding import padded
from ..compute.vectors import Lanes
from . import hilbert
from .bvh import BOX_ROWS, FAR, HIGH, LOW, TREE


def new_tree(count: int, dtype: np.dtype = TREE) -> np.void:
    """Return the record of a tree over `count` items, for `allocate` to complete."""
    tree = np.zeros(1, dtype)[0]
    tree["count"] = count
    return tree


def leaf_count(tree: np.void) -> int:
    return padded(int(tree["count"])) // WIDTH


def allocate(trees: list[np.void], swept: bool) -> np.ndarray:
    """Return one table of empty boxes for `trees`, and write into each record where its part is."""
    items = nodes = 0
    for tree in trees:
        widths = [padded(leaf_count(tree))]
        size = leaf_count(tree)
        while size > 1:
            size = widths[-1] // WIDTH
            widths.append(padded(size))
        tree["first"], tree["depth"] = items, len(widths) - 1
        tree["levels"][: len(widths)] = nodes + np.cumsum([0, *widths[:-1]])
        items, nodes = items + leaf_count(tree) * WIDTH, nodes + sum(widths)
    boxes = aligned(1 + swept, BOX_ROWS, nodes)
    # Swept boxes are interpolated, which would turn infinity into NaN.
    far = FAR if swept else np.inf
    boxes[:, LOW : LOW + 3], boxes[:, HIGH : HIGH + 3] = far, -far
    return boxes.reshape((1 + swept) * BOX_ROWS, nodes)


def hilbert_order(points: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return `items` sorted by their centres, with the last repeated to fill its leaf.

    `items` is (n, corners): vertices, edges or triangles as indices into `points` (m, 3).
    """
    count = len(items)
    centres = np.pad(points[items].mean(axis=1).T, ((0, 0), (0, padded(count) - count)), "edge")
    order = np.empty(count, np.uint32)
    hilbert.sort(np.ascontiguousarray(centres, np.float32), order, np.empty((3, count), np.uint32))
    return items[np.pad(order, (0, padded(count) - count), "edge")]


@bare_helper
def enclose(boxes: np.ndarray, row: int, column: int, low: Lanes, high: Lanes) -> None:
    """Set one axis of a box to hold sixteen intervals. `row` is that of the low corner's axis."""
    boxes[row + LOW, column] = -reduce_max(-low)
    boxes[row + HIGH, column] = reduce_max(high)


@bare_helper
def enclose_boxes(
    children: np.ndarray, first_child: int, boxes: np.ndarray, first: int, count: int
) -> None:
    """Set `count` boxes from column `first` on, each to hold the next sixteen of `children`."""
    for top in range(0, len(boxes), BOX_ROWS):
        for row in range(top, top + 3):
            for node in range(count):
                column = first_child + node * WIDTH
                low, high = load(children, row + LOW, column), load(children, row + HIGH, column)
                enclose(boxes, row, first + node, low, high)


def refit_nodes(tree: np.void, boxes: np.ndarray) -> None:
    """Recompute the boxes above the leaves."""
    refit_levels(boxes, tree["levels"], leaf_count(tree))


@bare_kernel
def refit_levels(boxes: np.ndarray, levels: np.ndarray, count: int) -> None:
    """Do as `refit_nodes` for a tree with `count` leaves. Other kernels may call this."""
    level = 0
    while count > 1:
        level, count = level + 1, (count + WIDTH - 1) // WIDTH
        enclose_boxes(boxes, levels[level - 1], boxes, levels[level], count)
