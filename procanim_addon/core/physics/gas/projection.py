"""The two ends of the projection: the divergence that is too much, and the pressure's push.

The unknown is a potential in m/s, whose difference across a face is taken from that face's
velocity. It is zero on an open side.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH, load, load_vec, maximum, reduce_max, splat, store, vec, where
from ...compute.vectors import Record, Vec, max_component
from .boundaries import NO_FACES, mirror_slab
from .slabs import row_start, within

# Rows of a gas's `pressure` table. The first is the last step's potential over its length.
LAST = 0
GAS = 1  # 0 in a solid cell, else 1.
POTENTIAL = 2
EXPANSION = 3  # φ, in 1/s.
ROWS = 4


@bare_helper
def _behind(grid: Record, table: np.ndarray, row: int, at: int) -> Vec:
    x, y = grid.stride[0], grid.stride[1]
    return vec(load(table, row, at - x), load(table, row, at - y), load(table, row, at - 1))


@bare_helper
def downhill(grid: Record, pressure: np.ndarray, row: int, at: int) -> Vec:
    """How much a row falls across the cells' low faces, where those have gas on both sides."""
    fall = _behind(grid, pressure, row, at) - load(pressure, row, at)
    if grid.solids:
        fall *= _behind(grid, pressure, GAS, at) * load(pressure, GAS, at)
    return fall


@bare_kernel
def shortfall(
    start: int,
    stop: int,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    target: np.ndarray,
    row: int,
) -> None:
    """(φ - ∇·u) times the cell's side, and zero in solid cells."""
    x, y = grid.stride[0], grid.stride[1]
    for i in range(start, stop):
        for j in range(grid.count[1]):
            first = row_start(grid, i, j)
            for k in range(0, grid.count[2], WIDTH):
                at = first + k
                ahead = vec(
                    load(fields, 0, at + x), load(fields, 1, at + y), load(fields, 2, at + 1)
                )
                out = ahead - load_vec(fields, 0, at)
                lack = load(pressure, EXPANSION, at) * grid.cell - (out.x + out.y + out.z)
                real = within(k, grid.count[2])
                if grid.solids:
                    real &= load(pressure, GAS, at) > 0.0
                store(target, row, at, where(real, lack, 0.0))


@bare_kernel
def apply(
    start: int,
    stop: int,
    grid: Record,
    moved: np.ndarray,
    pressure: np.ndarray,
    fields: np.ndarray,
    kick: float,
    per_h: float,
    peaks: np.ndarray,
) -> None:
    """Write the projected velocities to `fields`, and each slab's greatest to `peaks`.

    They and the last pressure get their ghosts within each slab.
    """
    for i in range(start, stop):
        peak = splat(0.0)
        for j in range(grid.count[1] + 1):
            first = row_start(grid, i, j)
            in_x, in_y = i < grid.count[0], j < grid.count[1]
            for k in range(0, grid.count[2] + 1, WIDTH):
                at, here = first + k, load(pressure, POTENTIAL, first + k)
                new = load_vec(moved, 0, at) + downhill(grid, pressure, POTENTIAL, at)
                new = vec(
                    where(within(k, grid.count[2] * in_y), new.x, 0.0),
                    where(within(k, grid.count[2] * in_x), new.y, 0.0),
                    where(within(k, (grid.count[2] + 1) * (in_x & in_y)), new.z, 0.0),
                )
                store(fields, 0, at, new)
                store(pressure, LAST, at, (load(pressure, LAST, at) * kick + here) * per_h)
                peak = maximum(max_component(abs(new)), peak)
        peaks[i] = reduce_max(peak)
        for axis in range(3):
            mirror_slab(grid, fields, axis, axis, 1.0, i)
        mirror_slab(grid, pressure, np.int64(LAST), np.int64(NO_FACES), -1.0, i)
