"""Builds the tree of boxes that `meshes` searches, and keeps it round a mesh that moves."""

from __future__ import annotations

import numpy as np

from ..compute.jit import aligned, bare_kernel, parallel
from ..compute.lanes import WIDTH, load, maximum, minimum, reduce_max
from ..physics.colliders.layout import BOX_ROWS, CORNER_ROWS, FAR
from . import hilbert
from .neighbours import padded


def level_sizes(triangles: int) -> list[int]:
    """How many boxes each level has, from those of the leaves up to the root."""
    sizes = [padded(int(triangles)) // WIDTH]
    while sizes[-1] > 1:
        sizes.append(padded(sizes[-1]) // WIDTH)
    return sizes


def tables(meshes: list[np.void]) -> tuple[np.ndarray, np.ndarray]:
    """Empty triangles and boxes for some records, which are told where their parts are."""
    columns = nodes = 0
    for mesh in meshes:
        sizes = [padded(size) for size in level_sizes(mesh["count"])]
        mesh["first"], mesh["depth"] = columns, len(sizes) - 1
        mesh["levels"][: len(sizes)] = nodes + np.cumsum([0, *sizes[:-1]])
        columns, nodes = columns + padded(int(mesh["count"])), nodes + sum(sizes)
    boxes = aligned(2, 2, 3, nodes)
    boxes[:, 0], boxes[:, 1] = FAR, -FAR
    return aligned(2 * CORNER_ROWS, columns), boxes.reshape(2 * BOX_ROWS, nodes)


def ordered(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The triangles with neighbours together, the last repeated to fill its leaf."""
    count = len(triangles)
    centres = np.pad(points[triangles].mean(axis=1).T, ((0, 0), (0, padded(count) - count)), "edge")
    order = np.empty(count, np.uint32)
    hilbert.sort(np.ascontiguousarray(centres, np.float32), order, np.empty((3, count), np.uint32))
    return triangles[np.pad(order, (0, padded(count) - count), "edge")]


def refit(
    collider: np.void,
    points: np.ndarray,
    indices: np.ndarray,
    triangles: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Fill one time's rows of the triangles and the boxes."""
    sizes, levels = level_sizes(collider["count"]), collider["levels"]
    args = (points, indices, triangles, int(collider["first"]), boxes, int(levels[0]))
    parallel(_fill_leaves, sizes[0], *args, grain=1024)
    for level in range(1, len(sizes)):
        _fill_nodes(boxes, int(levels[level - 1]), int(levels[level]), sizes[level])


@bare_kernel
def _fill_leaves(
    start: int,
    stop: int,
    points: np.ndarray,
    indices: np.ndarray,
    triangles: np.ndarray,
    first: int,
    boxes: np.ndarray,
    first_box: int,
) -> None:
    for leaf in range(start, stop):
        for i in range(leaf * WIDTH, (leaf + 1) * WIDTH):
            for corner in range(3):
                for axis in range(3):
                    triangles[3 * corner + axis, first + i] = points[indices[i, corner], axis]
        column = first + leaf * WIDTH
        for axis in range(3):
            a, b = load(triangles, axis, column), load(triangles, 3 + axis, column)
            c = load(triangles, 6 + axis, column)
            boxes[axis, first_box + leaf] = -reduce_max(-minimum(minimum(a, b), c))
            boxes[3 + axis, first_box + leaf] = reduce_max(maximum(maximum(a, b), c))


@bare_kernel
def _fill_nodes(boxes: np.ndarray, children: int, first: int, count: int) -> None:
    for node in range(count):
        for axis in range(3):
            column = children + node * WIDTH
            boxes[axis, first + node] = -reduce_max(-load(boxes, axis, column))
            boxes[3 + axis, first + node] = reduce_max(load(boxes, 3 + axis, column))
