"""Spreads markers over voxels, each as widely as it takes to meet its neighbours.

Where markers are dense, a ribbon stays a voxel thick. Where they have spread out, they blend into
a haze and not into grains. The cost is bounded, since only sparse markers are wide.
"""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel
from ...compute.lanes import lane_numbers, load, maximum, store, where
from ...compute.vectors import Record
from ..gas.layout import row_start, valid_lanes
from ..gas.slab_executor import SlabExecutor

#: A marker reaches as far as the side of the cube round it that holds this many others.
_NEIGHBOURS = 6.0
#: It is sought among cubes of 1, 2, 4 and 8 voxels. Twice the last must not exceed the lanes.
_LEVELS = 4


def splat(
    grid: Record, fields: np.ndarray, points: np.ndarray, amounts: np.ndarray, rows: np.ndarray
) -> None:
    """Add `amounts` (rows, n) to those `rows` of the fields, round `points` (3, n) in metres."""
    shape = grid["count"]
    voxels = np.clip(points * grid["inv_cell"], 0, shape[:, None] - 1e-3, dtype=np.float32)
    voxels = np.ascontiguousarray(voxels)
    radii = _radii(voxels, shape)
    SlabExecutor(grid).run(_spread, shape[0], fields, voxels, radii, amounts, rows)


@bare_helper
def _count_at(counts: np.ndarray, x: float, y: float, z: float) -> float:
    """Interpolate counts that have a rim of one, at a point in their own cells."""
    x, y, z, total = x + 0.5, y + 0.5, z + 0.5, 0.0
    i, j, k = int(x), int(y), int(z)
    for a in range(2):
        for b in range(2):
            weight = (x - i if a else i + 1 - x) * (y - j if b else j + 1 - y)
            low, high = counts[i + a, j + b, k], counts[i + a, j + b, k + 1]
            total += weight * (low + (high - low) * (z - k))
    return total


@kernel
def _radii(voxels: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Return each marker's reach in voxels, which changes smoothly as the markers move."""
    radii = np.zeros(voxels.shape[1], np.float32)
    fewer = np.zeros(len(radii), np.float32)
    for level in range(_LEVELS):
        size = (shape[0] >> level) + 3, (shape[1] >> level) + 3, (shape[2] >> level) + 3
        counts, scale = np.zeros(size, np.float32), 0.5**level
        for n in range(len(radii)):
            x, y, z = voxels[0, n] * scale, voxels[1, n] * scale, voxels[2, n] * scale
            counts[int(x) + 1, int(y) + 1, int(z) + 1] += 1
        for n in range(len(radii)):
            if radii[n]:
                continue
            x, y, z = voxels[0, n] * scale, voxels[1, n] * scale, voxels[2, n] * scale
            found = _count_at(counts, x, y, z)
            if found >= _NEIGHBOURS:
                short = math.log(found / _NEIGHBOURS) / math.log(found / fewer[n]) if level else 0
                radii[n] = 2 ** (level - short)
            elif level == _LEVELS - 1:
                radii[n] = 2**level
            fewer[n] = found
    return radii


@bare_helper
def _tent(centre: float, radius: float, count: int) -> tuple[int, int, float]:
    """Return the range of voxels that a tent covers along an axis, and the sum of its heights."""
    first = max(math.floor(centre - radius + 0.5), 0)
    last, total = min(math.ceil(centre + radius - 0.5), count), 0.0
    for index in range(first, last):
        total += radius - abs(index + 0.5 - centre)
    return first, last, total


@bare_kernel
def _spread(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    voxels: np.ndarray,
    radii: np.ndarray,
    amounts: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Add the markers' tents to some slabs. Each is scaled to hold just its amount."""
    for n in range(len(radii)):
        x, y, z, radius = voxels[0, n], voxels[1, n], voxels[2, n], radii[n]
        if x + radius < start or x - radius > stop:
            continue
        left, right, across = _tent(x, radius, grid.count[0])
        front, back, deep = _tent(y, radius, grid.count[1])
        bottom, top, high = _tent(z, radius, grid.count[2])
        column = maximum(radius - abs(lane_numbers() + (bottom + 0.5 - z)), 0.0)
        column = where(valid_lanes(bottom, top), column, 0.0) * (1 / (across * deep * high))
        for i in range(max(left, start), min(right, stop)):
            for j in range(front, back):
                weight = (radius - abs(i + 0.5 - x)) * (radius - abs(j + 0.5 - y))
                at = row_start(grid, i, j) + bottom
                for index in range(len(rows)):
                    given = column * (weight * amounts[index, n])
                    store(fields, rows[index], at, load(fields, rows[index], at) + given)
