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
    """Fill the ghost cells of slab i along Y and Z, and any ghost slab beside it."""
    values, count = fields[row], grid.count[2] + (face_axis == 2)
    rows, slabs = grid.count[1] + (face_axis == 1), grid.count[0] + (face_axis == 0)
    low = np.float32(open_sign if grid.open[2, 0] else 1)
    high = np.float32(open_sign if grid.open[2, 1] else 1)
    for j in range(rows):
        at = row_start(grid, i, j)
        values[np.uint64(at - 1)] = low * values[np.uint64(at)]
        values[np.uint64(at + count)] = high * values[np.uint64(at + count - 1)]
    for axis in range(1, -1, -1):
        step = grid.stride[axis]
        for side in range(2):
            if axis or i == side * (slabs - 1):
                # A row or a slab is copied with its own ghost cells.
                at = row_start(grid, i, side * (rows - 1) if axis else -1) - 1
                sign, beyond = open_sign if grid.open[axis, side] else 1, (2 * side - 1) * step
                for k in range(at, at + step, WIDTH):
                    store(fields, row, k + beyond, load(fields, row, k) * sign)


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
    """Fill the ghost cells round some slabs."""
    for i in range(start, stop):
        fill_slab_ghosts(grid, fields, row, face_axis, open_sign, i)


@routine
def close_sides(grid: Record, fields: np.ndarray, i: int) -> None:
    """Stop the flow through those faces of slab i that lie on closed sides."""
    for axis in range(3):
        values, rows = fields[axis], 1 if axis == 1 else grid.count[1]
        for side in range(2):
            if grid.open[axis, side] or (axis == 0 and i != side * (grid.count[0] - 1)):
                continue
            offset = side * (grid.count[axis] if axis else 1) * grid.stride[axis]
            for j in range(rows):
                first = row_start(grid, i, j) + offset
                if axis == 2:
                    values[np.uint64(first)] = 0
                    continue
                for at in range(first, first + grid.count[2]):
                    values[np.uint64(at)] = 0


@bare_kernel
def enforce(grid: Record, fields: np.ndarray, solid: np.ndarray, velocity: np.ndarray) -> None:
    """Give the faces of `solid` cells their `velocity`.

    `solid` holds the cells' offsets, and `velocity` is (3, n). Their scalars are cleared too.
    """
    for n in range(len(solid)):
        for axis in range(3):
            fields[axis, solid[n]] = fields[axis, solid[n] + grid.stride[axis]] = velocity[axis, n]
        for row in range(HEAT, len(fields)):
            fields[row, solid[n]] = 0
