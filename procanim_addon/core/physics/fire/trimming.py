"""Finds the parts of a grid that are not empty, which are all that the writer looks through."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...cache.grids import Voxels
from ...compute.jit import kernel, parallel

NAMES = "density", "temperature", "flame"
#: Voxels along X and Y that share a box: whole leaves of OpenVDB's tree.
_COLUMN = 16


def trimmed(
    values: np.ndarray, first: np.ndarray, to_world: np.ndarray, colors: np.ndarray | None = None
) -> dict[str, Voxels]:
    """Return a fire's three grids, cropped, and each with boxes round its non-empty voxels.

    `colors` [x, y, z, 3] become a fourth grid, cropped as the density is.
    """
    found = {}

    def trim(start: int, stop: int) -> None:
        for index in range(start, stop):
            found[index] = _trimmed(values[index], first, to_world)

    parallel(trim, len(NAMES), grain=1)
    grids = {name: found[index] for index, name in enumerate(NAMES)}
    if colors is not None:
        low = found[0].first - first
        part = colors[tuple(map(slice, low, low + found[0].values.shape))]
        grids["color"] = replace(found[0], values=part)
    return grids


def boxes_of(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Return `Voxels.boxes` for contiguous scalars or vectors that start at the index `first`."""
    (x, y, z), parts = values.shape[:3], 3 if values.ndim == 4 else 1
    rows = values.view(np.uint32).reshape(x, y, z * parts)
    boxes = _boxes(rows, first[0] % _COLUMN, first[1] % _COLUMN)
    boxes[..., 2] = (boxes[..., 2] + (0, parts - 1)) // parts
    return boxes


def _trimmed(values: np.ndarray, first: np.ndarray, to_world: np.ndarray) -> Voxels:
    boxes = boxes_of(values, first)
    low, high = (boxes[:, 0].min(0), boxes[:, 1].max(0)) if len(boxes) else np.zeros((2, 3), int)
    x, y, z = (int(index) for index in first + low)
    return Voxels(values[tuple(map(slice, low, high))], (x, y, z), to_world, boxes - low)


@kernel
def _boxes(values: np.ndarray, past_x: int, past_y: int) -> np.ndarray:
    """Return a box for each column that holds anything. `values` starts so far past a corner."""
    x, y, z = values.shape
    boxes, count = np.empty(((x // _COLUMN + 2) * (y // _COLUMN + 2), 2, 3), np.int64), 0
    layers = np.zeros(z, np.uint32)
    for left in range(-past_x, x, _COLUMN):
        for front in range(-past_y, y, _COLUMN):
            low_x, low_y, low_z, high_x, high_y, high_z = x, y, z, 0, 0, 0
            for i in range(max(left, 0), min(left + _COLUMN, x)):
                for j in range(max(front, 0), min(front + _COLUMN, y)):
                    row, found = values[i, j], np.uint32(0)
                    for k in range(z):
                        layers[k] |= row[k]
                        found = np.uint32(found | row[k])
                    if found:
                        low_x, high_x = min(low_x, i), i + 1
                        low_y, high_y = min(low_y, j), max(high_y, j + 1)
            for k in range(z):
                if layers[k]:
                    low_z, high_z, layers[k] = min(low_z, k), k + 1, 0
            if high_z:
                box, count = boxes[count], count + 1
                box[0, 0], box[0, 1], box[0, 2] = low_x, low_y, low_z
                box[1, 0], box[1, 1], box[1, 2] = high_x, high_y, high_z
    return boxes[:count]
