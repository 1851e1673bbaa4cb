"""What holds at the domain's sides and at solid cells."""

from __future__ import annotations

import numpy as np

from ..jit import bare_kernel
from ..vectors import Record
from .layout import HEAT


@bare_kernel
def mirror(grid: Record, fields: np.ndarray, row: int, faces: int, across_open: float) -> None:
    """Give each ghost its neighbour's value, times `across_open` beyond an open side.

    `faces` is the axis of a velocity component, and anything else for a field of cells.
    """
    values = fields[row]
    for axis in range(2, -1, -1):
        one, other = (1 if axis == 0 else 0), (1 if axis == 2 else 2)
        step, count = grid.stride[axis], grid.count[axis] + (faces == axis)
        low = np.float32(across_open if grid.open[axis, 0] else 1)
        high = np.float32(across_open if grid.open[axis, 1] else 1)
        for a in range(-1, grid.count[one] + 2):
            start = grid.first + a * grid.stride[one]
            for b in range(-1, grid.count[other] + 2):
                at = start + b * grid.stride[other]
                values[np.uint64(at - step)] = low * values[np.uint64(at)]
                at += count * step
                values[np.uint64(at)] = high * values[np.uint64(at - step)]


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
