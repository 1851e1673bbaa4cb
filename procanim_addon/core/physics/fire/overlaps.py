"""Moves the voxels that one window's grid has in another's box, and finds strips round the rest."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...cache.grids import Voxels
from ...compute.addresses import floats_at
from ...compute.jit import bare_helper, bare_kernel, parallel
from ..gas.slab_executor import grain_of
from .grid_sizes import side_of, upres_of

#: Voxels across a strip: whole leaves of OpenVDB's tree.
_STRIP = 16
_FAR = 2**40


class _Flat(NamedTuple):
    """A grid's memory. As a view it would have one of several types, each compiled anew."""

    address: int
    first: tuple[int, ...]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # Along the axes, and between a vector's parts.


def _flat(grid: Voxels) -> _Flat:
    values = grid.values if grid.values.ndim == 4 else grid.values[..., None]
    strides = tuple(step // values.itemsize for step in values.strides)
    return _Flat(values.ctypes.data, tuple(map(int, grid.first)), values.shape, strides)


def _boxes(grid: Voxels) -> np.ndarray:
    whole = [[(0, 0, 0), grid.values.shape[:3]]]
    return np.ascontiguousarray(whole if grid.boxes is None else grid.boxes, np.int64)


def move(given: Voxels, kept: Voxels, adds: bool, densities: tuple[Voxels, Voxels]) -> np.ndarray:
    """Empty into `kept` what `given` has in its box. Return boxes round that, as `kept.boxes`.

    Vectors are averaged by the two `densities`. Of scalars the greater is kept, unless it `adds`.
    """
    shift = [int(a - b) for a, b in zip(given.first, kept.first, strict=True)]
    low = [max(by, 0) for by in shift]
    high = [min(shift[n] + given.values.shape[n], kept.values.shape[n]) for n in range(3)]
    x, y, z = (b - a for a, b in zip(low, high, strict=True))
    if min(x, y, z) <= 0:
        return np.zeros((0, 2, 3), np.int64)
    boxes, grids = np.empty_like(own := _boxes(given)), (_flat(given), _flat(kept))
    count = _clip(own, np.array([shift, low, high], np.int64), boxes)
    is_vector, boxes, moved = given.values.ndim == 4, boxes[:count], np.zeros(count, bool)
    weights = map(_flat, densities) if is_vector else grids
    args = low[0], *grids, *weights, boxes, adds, upres_of(densities[0], side_of(given)), moved
    parallel(_move, x if count else 0, *args, grain=grain_of((3 if is_vector else 0.5) * y * z))
    return boxes[moved]


def strips(grid: Voxels) -> tuple[list[tuple[list[int], list[int]]], int]:
    """Return boxes round what a grid holds in each stretch along X or Y, and their voxels."""
    shape, found = grid.values.shape[:3], []
    boxes = np.empty_like(own := _boxes(grid))
    count = _clip(own, np.array([(0, 0, 0), (0, 0, 0), shape], np.int64), boxes)
    for axis in range(2):
        result = np.empty((shape[axis] // _STRIP + 2, 2, 3), np.int64)
        _cover(boxes[:count], axis, int(grid.first[axis]) % _STRIP, result)
        used = [(low, high) for low, high in result.tolist() if high[0]]
        found.append((used, sum(math.prod(map(int.__sub__, high, low)) for low, high in used)))
    return min(found, key=lambda each: each[1])


@bare_kernel
def _clip(boxes: np.ndarray, frame: np.ndarray, result: np.ndarray) -> int:
    """Shift boxes by the first row of `frame`, and clip them to the other two. Count those left."""
    count = 0
    for n in range(len(boxes)):
        is_left = True
        for axis in range(3):
            low = max(boxes[n, 0, axis] + frame[0, axis], frame[1, axis])
            high = min(boxes[n, 1, axis] + frame[0, axis], frame[2, axis])
            result[count, 0, axis], result[count, 1, axis] = low, high
            is_left &= low < high
        count += is_left
    return count


@bare_kernel
def _cover(boxes: np.ndarray, along: int, past: int, result: np.ndarray) -> None:
    """Find a box for each strip, or one that ends at 0. Index 0 is so far `past` a strip's side."""
    for strip in range(len(result)):
        first = strip * _STRIP - past
        for axis in range(3):
            low, high = _FAR, 0
            for n in range(len(boxes)):
                if boxes[n, 0, along] < first + _STRIP and boxes[n, 1, along] > first:
                    low, high = min(low, boxes[n, 0, axis]), max(high, boxes[n, 1, axis])
            if axis == along:
                low, high = max(low, first), min(high, first + _STRIP)
            result[strip, 0, axis], result[strip, 1, axis] = low, high


@bare_helper
def _offset(grid: _Flat, i: int, j: int, k: int) -> int:
    (x, y, z), strides = grid.first, grid.strides
    return (i - x) * strides[0] + (j - y) * strides[1] + (k - z) * strides[2]


@bare_helper
def _value(grid: _Flat, i: int, j: int, k: int) -> np.float32:
    (x, y, z), shape = grid.first, grid.shape
    is_inside = 0 <= i - x < shape[0] and 0 <= j - y < shape[1] and 0 <= k - z < shape[2]
    return floats_at(grid.address)[_offset(grid, i, j, k)] if is_inside else np.float32(0)


@bare_helper
def _holds(values: Any, at: int, step: int, parts: int) -> bool:
    if values[at]:
        return True
    return parts > 1 and (values[at + step] != 0 or values[at + 2 * step] != 0)


@bare_kernel
def _move(
    start: int,
    stop: int,
    low: int,
    given: _Flat,
    kept: _Flat,
    old_density: _Flat,
    new_density: _Flat,
    boxes: np.ndarray,
    adds: bool,
    upres: int,
    moved: np.ndarray,
) -> None:
    """Do that in some slabs of `kept`, which are counted from `low`."""
    source, target, parts = floats_at(given.address), floats_at(kept.address), given.shape[3]
    step, kept_step, (x, y, z) = given.strides[3], kept.strides[3], kept.first
    for n in range(len(boxes)):
        for i in range(x + max(low + start, boxes[n, 0, 0]), x + min(low + stop, boxes[n, 1, 0])):
            for j in range(y + boxes[n, 0, 1], y + boxes[n, 1, 1]):
                for k in range(z + boxes[n, 0, 2], z + boxes[n, 1, 2]):
                    at, to = _offset(given, i, j, k), _offset(kept, i, j, k)
                    if not _holds(source, at, step, parts):
                        continue
                    weight, moved[n] = np.float32(1), True
                    if parts > 1 and _holds(target, to, kept_step, parts):
                        old = _value(old_density, i * upres, j * upres, k * upres)
                        new = _value(new_density, i * upres, j * upres, k * upres)
                        weight = old / max(old + new, np.float32(1e-30))
                    for part in range(parts):
                        here, there = at + part * step, to + part * kept_step
                        one, other = source[here], target[there]
                        if parts > 1:
                            target[there] = other + (one - other) * weight
                        else:
                            target[there] = one + other if adds else max(one, other)
                        source[here] = 0
