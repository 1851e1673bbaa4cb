"""Moves the voxels that one window's grid has in another's box into that grid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...cache.grids import Voxels
from ...compute.jit import bare_helper, bare_kernel
from ..gas.slab_executor import share


class _Flat(NamedTuple):
    """A grid's memory. As a view it would have one of several types, each compiled anew."""

    values: np.ndarray
    first: tuple[int, ...]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # Along the axes, and between a vector's parts.


def _flat(grid: Voxels) -> _Flat:
    values = grid.values if grid.values.ndim == 4 else grid.values[..., None]
    strides = tuple(step // values.itemsize for step in values.strides)
    last = sum(step * (count - 1) for step, count in zip(strides, values.shape, strict=True))
    memory = as_strided(values, (last + 1 if values.size else 0,), (values.itemsize,))
    return _Flat(memory, tuple(map(int, grid.first)), values.shape, strides)


def move(
    given: Voxels, kept: Voxels, boxes: np.ndarray, adds: bool, densities: tuple[Voxels, Voxels]
) -> np.ndarray:
    """Empty some boxes (n, 2, 3) of `given` into `kept`, and return those that held anything.

    Vectors are averaged by the two `densities`. Of scalars the greater is kept, unless it `adds`.
    """
    sides = (float(np.linalg.norm(each.to_world[:3, 0])) for each in (given, densities[0]))
    upres, moved = round(next(sides) / next(sides)), np.zeros(len(boxes), bool)
    grids = map(_flat, (given, kept, *densities))
    low, high = int(boxes[:, 0, 0].min()), int(boxes[:, 1, 0].max())
    cost = (1 if given.values.ndim == 3 else 6) * float(np.diff(boxes, axis=1).prod(axis=2).sum())
    share(_move, high - low, low, *grids, boxes, adds, upres, moved, cost=cost)
    return boxes[moved]


@bare_helper
def _offset(grid: _Flat, i: int, j: int, k: int) -> int:
    (x, y, z), strides = grid.first, grid.strides
    return (i - x) * strides[0] + (j - y) * strides[1] + (k - z) * strides[2]


@bare_helper
def _value(grid: _Flat, i: int, j: int, k: int) -> np.float32:
    (x, y, z), shape = grid.first, grid.shape
    is_inside = 0 <= i - x < shape[0] and 0 <= j - y < shape[1] and 0 <= k - z < shape[2]
    return grid.values[_offset(grid, i, j, k)] if is_inside else np.float32(0)


@bare_helper
def _holds(values: np.ndarray, at: int, step: int, parts: int) -> bool:
    if values[np.uint64(at)]:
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
    """Do that in some slabs, which are counted from `low`."""
    source, target, parts = given.values, kept.values, given.shape[3]
    step, kept_step = given.strides[3], kept.strides[3]
    for n in range(len(boxes)):
        for i in range(max(low + start, boxes[n, 0, 0]), min(low + stop, boxes[n, 1, 0])):
            for j in range(boxes[n, 0, 1], boxes[n, 1, 1]):
                for k in range(boxes[n, 0, 2], boxes[n, 1, 2]):
                    at, to = _offset(given, i, j, k), _offset(kept, i, j, k)
                    if not _holds(source, at, step, parts):
                        continue
                    weight, moved[n] = np.float32(1), True
                    if parts > 1 and _holds(target, to, kept_step, parts):
                        old = _value(old_density, i * upres, j * upres, k * upres)
                        new = _value(new_density, i * upres, j * upres, k * upres)
                        weight = old / max(old + new, np.float32(1e-30))
                    for part in range(parts):
                        here, there = np.uint64(at + part * step), np.uint64(to + part * kept_step)
                        one, other = source[here], target[there]
                        if parts > 1:
                            target[there] = other + (one - other) * weight
                        else:
                            target[there] = one + other if adds else max(one, other)
                        source[here] = 0
