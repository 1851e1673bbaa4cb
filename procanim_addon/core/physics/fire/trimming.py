"""Finds the parts of a grid that are not empty, which are all that the writer looks through."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...cache.grids import Voxels
from ...compute.jit import kernel, parallel
from ...compute.lanes import WIDTH
from ..gas.slab_executor import grain_of

NAMES = "density", "temperature", "flame"
#: Voxels along X and Y that share a box: whole leaves of OpenVDB's tree.
_COLUMN = 16


def trimmed(
    values: np.ndarray,
    first: np.ndarray,
    to_world: np.ndarray,
    colors: np.ndarray | None = None,
    marks: np.ndarray | None = None,
    bottom: int = 0,
) -> dict[str, Voxels]:
    """Return a fire's three grids, cropped, and each with boxes round its non-empty voxels.

    `colors` [x, y, z, 3] become a fourth grid, cropped as the density is. `marks` saves
    looking through the values: it has a uint32 for each group of lanes, which is 0 if they all are.
    Those lanes are cut off below the layer `bottom`.
    """
    every, found = _boxes_of_each(values if marks is None else marks, first), []
    for each, boxes in zip(values, every, strict=True):
        if marks is not None:
            boxes[..., 2] = np.minimum(np.maximum(boxes[..., 2] * WIDTH, bottom), each.shape[2])
        found.append(_cropped(each, boxes, first, to_world))
    grids = dict(zip(NAMES, found, strict=True))
    if colors is not None:
        low = found[0].first - first
        part = colors[tuple(map(slice, low, low + found[0].values.shape))]
        grids["color"] = replace(found[0], values=part)
    return grids


def boxes_of(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Return `Voxels.boxes` for contiguous scalars or vectors that start at the index `first`."""
    if values.ndim == 3:
        return _boxes_of_each(values[None], first)[0]
    (boxes,) = _boxes_of_each(values.reshape(1, *values.shape[:2], 3 * values.shape[2]), first)
    boxes[..., 2] = (boxes[..., 2] + (0, 2)) // 3
    return boxes


def _boxes_of_each(values: np.ndarray, first: np.ndarray) -> list[np.ndarray]:
    """Return the boxes of several contiguous grids [grid, x, y, z], found in one pass."""
    count, x, y, z = values.shape
    past = int(first[0]) % _COLUMN, int(first[1]) % _COLUMN
    columns = count, (x + past[0]) // _COLUMN + 1, (y + past[1]) // _COLUMN + 1
    boxes, grain = np.empty((*columns, 2, 3), np.int64), grain_of(_COLUMN**2 * (8 + z / 4))
    parallel(_boxes, math.prod(columns), values.view(np.uint32), *past, boxes, grain=grain)
    return [own[own[..., 1, 2] > 0] for own in boxes]


def _cropped(
    values: np.ndarray, boxes: np.ndarray, first: np.ndarray, to_world: np.ndarray
) -> Voxels:
    if not len(boxes):
        return Voxels(values[:0, :0, :0], tuple(first.tolist()), to_world, boxes)
    low, high = boxes[:, 0].min(0), boxes[:, 1].max(0)
    part = values[tuple(map(slice, low.tolist(), high.tolist()))]
    return Voxels(part, tuple((first + low).tolist()), to_world, boxes - low)


@kernel
def _boxes(
    start: int, stop: int, values: np.ndarray, past_x: int, past_y: int, boxes: np.ndarray
) -> None:
    """Find a box for each column that holds anything. `values` starts so far past a corner."""
    _, x, y, z = values.shape
    layers = np.zeros(z, np.uint32)
    for column in range(start, stop):
        rest, b = column // boxes.shape[2], column % boxes.shape[2]
        grid, a = rest // boxes.shape[1], rest % boxes.shape[1]
        left, front = a * _COLUMN - past_x, b * _COLUMN - past_y
        low_x, low_y, low_z, high_x, high_y, high_z = x, y, z, 0, 0, 0
        for i in range(max(left, 0), min(left + _COLUMN, x)):
            for j in range(max(front, 0), min(front + _COLUMN, y)):
                row, found = values[grid, i, j], np.uint32(0)
                for k in range(z):
                    layers[k] |= row[k]
                    found = np.uint32(found | row[k])
                if found:
                    low_x, high_x = min(low_x, i), i + 1
                    low_y, high_y = min(low_y, j), max(high_y, j + 1)
        for k in range(z):
            if layers[k]:
                low_z, high_z, layers[k] = min(low_z, k), k + 1, 0
        box = boxes[grid, a, b]
        box[0, 0], box[0, 1], box[0, 2] = low_x, low_y, low_z
        box[1, 0], box[1, 1], box[1, 2] = high_x, high_y, high_z
