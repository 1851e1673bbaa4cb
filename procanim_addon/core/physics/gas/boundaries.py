"""What holds at the domain's sides and at solid cells."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel, routine
from ...compute.lanes import WIDTH, load, store
from ...compute.vectors import Record
from .layout import HEAT
from .slabs import row_start

#: In place of the axis of a velocity component, for a field of cells.
NO_FACES = -1


@routine
def mirror_slab(
    grid: Record, fields: np.ndarray, row: int, faces: int, across_open: float, i: int
) -> None:
    """Give each ghost of slab i its neighbour's value, times `across_open` beyond an open side."""
    values, count = fields[row], grid.count[2] + (faces == 2)
    low = np.float32(across_open if grid.open[2, 0] else 1)
    high = np.float32(across_open if grid.open[2, 1] else 1)
    for j in range(grid.count[1] + (faces == 1)):
        at = row_start(grid, i, j)
        values[np.uint64(at - 1)] = low * values[np.uint64(at)]
        values[np.uint64(at + count)] = high * values[np.uint64(at + count - 1)]
    _mirror_layers(grid, fields, row, faces, across_open, np.int64(1), row_start(grid, i, 0) - 1)


@routine
def _mirror_layers(
    grid: Record,
    fields: np.ndarray,
    row: int,
    faces: int,
    across_open: float,
    axis: int,
    first: int,
) -> None:
    """Whole rows or slabs. The first that is no ghost starts at `first`, with its own ghosts."""
    step = grid.stride[axis]
    last = first + (grid.count[axis] + (faces == axis) - 1) * step
    for side, at, beyond in ((0, first, -step), (1, last, step)):
        for k in range(at, at + step, WIDTH):
            value = load(fields, row, k) * (across_open if grid.open[axis, side] else 1)
            store(fields, row, k + beyond, value)


@bare_kernel
def mirror_slabs(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    row: int,
    faces: int,
    across_open: float,
) -> None:
    for i in range(start, stop):
        mirror_slab(grid, fields, row, faces, across_open, i)


@bare_kernel
def mirror_ends(grid: Record, fields: np.ndarray, row: int, faces: int, across_open: float) -> None:
    """Fill the two slabs of ghosts, once the other slabs have theirs."""
    _mirror_layers(grid, fields, row, faces, across_open, np.int64(0), row_start(grid, 0, -1) - 1)


@bare_kernel
def hold(grid: Record, fields: np.ndarray, solid: np.ndarray, velocity: np.ndarray) -> None:
    """The faces of the `solid` cells move with them, and nothing passes through a closed side."""
    for n in range(len(solid)):
        for axis in range(3):
            fields[axis, solid[n]] = fields[axis, solid[n] + grid.stride[axis]] = velocity[axis, n]
        for row in range(HEAT, len(fields)):
            fields[row, solid[n]] = 0
    for axis in range(3):
        one, other = (1 if axis == 0 else 0), (1 if axis == 2 else 2)
        for side in range(2):
            if grid.open[axis, side]:
                continue
            start = grid.first + side * grid.count[axis] * grid.stride[axis]
            for a in range(grid.count[one]):
                for b in range(grid.count[other]):
                    fields[axis, start + a * grid.stride[one] + b * grid.stride[other]] = 0
