"""The pressure projection before and after its Poisson solve: divergence in, gradient out.

The unknown is a potential in m/s (pressure · time step / (density · cell size)), whose difference
across a face is subtracted from that face's velocity. It is zero on an open side.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, load, load_vec, maximum, reduce_max, splat, store, vec, where
from ...compute.vectors import Record, Vec, max_component
from .boundaries import CELL_CENTRED, close_sides, fill_slab_ghosts
from .layout import row_start, valid_lanes

# Rows of a gas's `pressure` table. The first is the last step's potential per second.
LAST_PRESSURE = 0
IS_GAS = 1  # 0 in a solid cell, else 1.
POTENTIAL = 2
EXPANSION = 3  # φ, in 1/s.
ROWS = 4


@bare_helper
def _low_neighbours(grid: Record, table: np.ndarray, row: int, at: int) -> Vec:
    x, y = grid.stride[0], grid.stride[1]
    return vec(load(table, row, at - x), load(table, row, at - y), load(table, row, at - 1))


@bare_helper
def negative_gradient(grid: Record, pressure: np.ndarray, row: int, at: int) -> Vec:
    """Return how much a row falls across the cells' low faces; zero at a solid cell's faces."""
    fall = _low_neighbours(grid, pressure, row, at) - load(pressure, row, at)
    if grid.has_solids:
        fall *= _low_neighbours(grid, pressure, IS_GAS, at) * load(pressure, IS_GAS, at)
    return fall


@bare_kernel
def right_hand_side(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    target: np.ndarray,
    row: int,
) -> None:
    """Store (φ - ∇·u) times the cell's side in a row of `target`, and zero in solid cells.

    The closed sides of `fields` are closed first.
    """
    x, y = grid.stride[0], grid.stride[1]
    for i in range(start, stop):
        close_sides(grid, fields, i)
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                at = first + k
                ahead = vec(
                    load(fields, 0, at + x), load(fields, 1, at + y), load(fields, 2, at + 1)
                )
                out = ahead - load_vec(fields, 0, at)
                rhs = load(pressure, EXPANSION, at) * grid.cell - (out.x + out.y + out.z)
                real = valid_lanes(k, grid.count[2])
                if grid.has_solids:
                    real &= load(pressure, IS_GAS, at) > 0.0
                store(target, row, at, where(real, rhs, 0.0))


@bare_kernel
def subtract_gradient(
    start: int,
    stop: int,
    grid: Record,
    advected: np.ndarray,
    pressure: np.ndarray,
    fields: np.ndarray,
    pressure_dt: float,
    inv_h: float,
    peaks: np.ndarray,
) -> None:
    """Write the projected velocities to `fields`, and each slab's greatest component to `peaks`.

    Also updates the last pressure, of which `pressure_dt` seconds were applied before advection.
    Both get their ghost cells. `advected` may be `fields`.
    """
    for i in range(start, stop):
        peak = splat(0.0)
        for j in range(grid.count[1] + 1):
            first = row_start(grid, i, j)
            in_x, in_y = i < grid.count[0], j < grid.count[1]
            for k in range(0, grid.count[2] + 1, WIDTH):
                at, here = first + k, load(pressure, POTENTIAL, first + k)
                new = load_vec(advected, 0, at) + negative_gradient(grid, pressure, POTENTIAL, at)
                new = vec(
                    where(valid_lanes(k, grid.count[2] * in_y), new.x, 0.0),
                    where(valid_lanes(k, grid.count[2] * in_x), new.y, 0.0),
                    where(valid_lanes(k, (grid.count[2] + 1) * (in_x & in_y)), new.z, 0.0),
                )
                peak = maximum(max_component(abs(new)), peak)
                if not in_x:  # For the other rows this is a ghost slab, and another thread's.
                    store(fields, 0, at, new.x)
                    continue
                store(fields, 0, at, new)
                applied = load(pressure, LAST_PRESSURE, at) * pressure_dt + here
                store(pressure, LAST_PRESSURE, at, applied * inv_h)
        peaks[i] = reduce_max(peak)
        for axis in range(3 if i < grid.count[0] else 1):
            fill_slab_ghosts(grid, fields, axis, axis, 1.0, i)
        if i < grid.count[0]:
            row, centred = np.int64(LAST_PRESSURE), np.int64(CELL_CENTRED)
            fill_slab_ghosts(grid, pressure, row, centred, -1.0, i)
