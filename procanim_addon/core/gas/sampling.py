"""The gas at any point of the domain's space. Outside, it is as at the nearest side."""

from __future__ import annotations

import numpy as np

from ..jit import bare_helper
from ..vectors import Record

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_NEXT = np.uint64(1)


@bare_helper
def in_cells(grid: Record, metres: float, axis: int) -> np.float32:
    """A coordinate in cells, held inside the grid even if it is not a number."""
    place, end = (
        np.float32(metres) * grid.per_cell,
        np.float32(grid.count[axis]) * np.float32(1 - 1e-6),
    )
    place = place if place > _ZERO else _ZERO
    return place if place < end else end


@bare_helper
def _on_faces(grid: Record, place: np.float32, axis: int) -> tuple[int, np.float32]:
    """The offset of the face below a place, and how far past it that is."""
    whole = np.int32(place)
    return whole * grid.stride[axis], place - np.float32(whole)


@bare_helper
def _on_centres(grid: Record, place: np.float32, axis: int) -> tuple[int, np.float32]:
    offset, past = _on_faces(grid, place + _HALF, axis)
    return offset - grid.stride[axis], past


@bare_helper
def _mixed(a: np.float32, b: np.float32, share: np.float32) -> np.float32:
    return a + (b - a) * share


@bare_helper
def _trilinear(values: np.ndarray, grid: Record, x: tuple, y: tuple, z: tuple) -> np.float32:
    a = np.uint64(grid.first + x[0] + y[0] + z[0])
    b, c = a + np.uint64(grid.stride[1]), a + np.uint64(grid.stride[0])
    d = c + np.uint64(grid.stride[1])
    low = _mixed(_mixed(values[a], values[b], y[1]), _mixed(values[c], values[d], y[1]), x[1])
    a, b, c, d = a + _NEXT, b + _NEXT, c + _NEXT, d + _NEXT
    high = _mixed(_mixed(values[a], values[b], y[1]), _mixed(values[c], values[d], y[1]), x[1])
    return _mixed(low, high, z[1])


@bare_helper
def velocity_at(
    fields: np.ndarray, grid: Record, x: float, y: float, z: float
) -> tuple[np.float32, np.float32, np.float32]:
    i, j, k = in_cells(grid, x, 0), in_cells(grid, y, 1), in_cells(grid, z, 2)
    a, b, c = _on_centres(grid, i, 0), _on_centres(grid, j, 1), _on_centres(grid, k, 2)
    return (
        _trilinear(fields[0], grid, _on_faces(grid, i, 0), b, c),
        _trilinear(fields[1], grid, a, _on_faces(grid, j, 1), c),
        _trilinear(fields[2], grid, a, b, _on_faces(grid, k, 2)),
    )
