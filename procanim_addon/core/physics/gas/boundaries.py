"""Boundary conditions, at the domain's sides and at solid cells.

A ghost cell copies its neighbour, for a zero gradient (Neumann). Beyond an open side the copy is
multiplied by `open_sign`, and -1 makes the field zero on that side (Dirichlet).
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel, routine
from ...compute.lanes import WIDTH, load, store
from ...compute.vectors import Record
from .layout import HEAT, row_start

#: The `face_axis` of a field that is not a velocity component.
CELL_CENTRED = -1


@routine
def fill_slab_ghosts(
    grid: Record, fields: np.ndarray, row: int, face_axis: int, open_sign: float, i: int
) -> None:
    """Fill the ghost cells of slab i along Y and Z."""
    values, count = fields[row], grid.count[2] + (face_axis == 2)
    low = np.float32(open_sign if grid.open[2, 0] else 1)
    high = np.float32(open_sign if grid.open[2, 1] else 1)
    for j in range(grid.count[1] + (face_axis == 1)):
        at = row_start(grid, i, j)
        values[np.uint64(at - 1)] = low * values[np.uint64(at)]
        values[np.uint64(at + count)] = high * values[np.uint64(at + count - 1)]
    _fill_ghost_layers(
        grid, fields, row, face_axis, open_sign, np.int64(1), row_start(grid, i, 0) - 1
    )


@routine
def _fill_ghost_layers(
    grid: Record,
    fields: np.ndarray,
    row: int,
    face_axis: int,
    open_sign: float,
    axis: int,
    first: int,
) -> None:
    """Fill the ghost rows (axis 1) or slabs (axis 0) at both ends of an axis.

    The first layer that is no ghost starts at `first`, its own ghost cells included.
    """
    step = grid.stride[axis]
    last = first + (grid.count[axis] + (face_axis == axis) - 1) * step
    for side, at, beyond in ((0, first, -step), (1, last, step)):
        for k in range(at, at + step, WIDTH):
            value = load(fields, row, k) * (open_sign if grid.open[axis, side] else 1)
            store(fields, row, k + beyond, value)


@bare_kernel
def fill_ghosts(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    row: int,
    face_axis: int,
    open_sign: float,
) -> None:
    """Fill the ghost cells of some slabs along Y and Z."""
    for i in range(start, stop):
        fill_slab_ghosts(grid, fields, row, face_axis, open_sign, i)


@bare_kernel
def fill_end_ghosts(
    grid: Record, fields: np.ndarray, row: int, face_axis: int, open_sign: float
) -> None:
    """Fill the two ghost slabs, once the other slabs have their ghost cells."""
    _fill_ghost_layers(
        grid, fields, row, face_axis, open_sign, np.int64(0), row_start(grid, 0, -1) - 1
    )


@bare_kernel
def enforce(grid: Record, fields: np.ndarray, solid: np.ndarray, velocity: np.ndarray) -> None:
    """Give the faces of `solid` cells their `velocity`, and those of closed sides zero.

    `solid` holds the cells' offsets, and `velocity` is (3, n). Their scalars are cleared too.
    """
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
