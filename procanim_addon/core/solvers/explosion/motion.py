"""A particle's step: its free flight, and what becomes of it after the colliders."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import (
    WIDTH,
    bits,
    lane_numbers,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    vec,
    where,
)
from ...compute.vectors import Record, Vec, clamp, max_component, triple
from ...physics.colliders import sphere_rows
from ...physics.gas.interpolation import cell_offsets, grid_coordinates, velocity_at
from ...physics.gas.layout import sum_lanes
from ...physics.gas.projection import IS_GAS
from . import layout as at
from .coupling import accept, jitter, soot_given

#: Of a cell: how far inside a closed side a particle is kept.
_SKIN = 1e-3
#: Seconds in which a particle leaves a solid cell.
_EVICTION = 0.08
#: The block has this many rows. The last three keep the velocity for those that touch nothing.
BLOCK_ROWS = sphere_rows.ROWS + 3


@bare_helper
def _kept_in(grid: Record, point: Vec) -> Vec:
    """Mirrored at a closed side, so that a charge sunk in the floor does not end up flat."""
    skin, sides = _SKIN * grid.cell, grid.open
    low = vec(sides[0, 0], sides[1, 0], sides[2, 0]) * -1e30 + skin
    high = vec(sides[0, 1], sides[1, 1], sides[2, 1]) * 1e30 + (
        triple(grid.count) * grid.cell - skin
    )
    return clamp(point + (maximum(low - point, 0.0) - maximum(point - high, 0.0)) * 2.0, low, high)


@bare_helper
def _way_out(grid: Record, is_gas: np.ndarray, own: int, home: int) -> int:
    """From a solid cell to a neighbour of gas, on the side that `home` is on; or 0."""
    here, there = own - grid.first, home - grid.first
    x, y = grid.stride[0], grid.stride[1]
    apart = there // x - here // x, there % x // y - here % x // y, there % y - here % y
    index = here // x, here % x // y, here % y
    for axis in (2, 0, 1):
        for sign in (1, -1):
            wanted = not home or sign * apart[axis] > 0
            inside = 0 <= index[axis] + sign < grid.count[axis]
            if wanted and inside and is_gas[own + sign * grid.stride[axis]]:
                return sign * (axis + 1)
    return 0


@bare_helper
def _evictions(
    particles: np.ndarray, n: int, start: Vec, grid: Record, pressure: np.ndarray
) -> Vec:
    """Unit steps out of solid cells, which reach past the true surface and hold still air."""
    work = scratch()
    store(work, 0, 0, vec(0.0, 0.0, 0.0))
    store(work, 3, 0, cell_offsets(grid, grid_coordinates(grid, start)))
    owns, homes, is_gas = (
        work.view(np.int32)[3],
        particles.view(np.int32)[at.HOME, n:],
        pressure[IS_GAS],
    )
    for lane in range(WIDTH):
        if not is_gas[np.uint32(owns[lane])]:
            way = _way_out(grid, is_gas, owns[lane], homes[lane])
            if way:
                axis, sign = abs(way) - 1, 1 if way > 0 else -1
                work[axis, lane], homes[lane] = sign, owns[lane] + sign * grid.stride[axis]
    return load_vec(work, 0, 0)


@bare_kernel
def fly(
    particles: np.ndarray,
    trades: np.ndarray,
    settled: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
) -> None:
    """Fill `block` for `balls.collide`."""
    for n in range(first, last, WIDTH):
        accept(particles, trades, settled, n)
        state, age, j = load(particles, at.STATE, n), load(particles, at.AGE, n), n - first
        start, velocity = load_vec(particles, at.POSITION, n), load_vec(particles, at.VELOCITY, n)
        soot = state == at.SOOT
        riding = soot | ((state == at.FUEL) & (load(particles, at.LEFT, n) < at.RIDES))
        if bits(riding):  # Ralston's third-order method. A lower one would hollow out a vortex.
            one = velocity_at(fields, grid, start)
            two = velocity_at(fields, grid, start + one * (0.5 * step.h))
            three = velocity_at(fields, grid, start + two * (0.75 * step.h))
            velocity = where(riding, one * (2 / 9) + two * (1 / 3) + three * (4 / 9), velocity)
        end = start + velocity * (minimum(age, 0.0) + step.h)
        if step.among_solids:
            away = _evictions(particles, n, start, grid, pressure)
            end += where(riding, away * (grid.cell * min(step.h / _EVICTION, 1)), 0.0)
        # Fuel that waits stays just where its charge put it, even beyond a closed side.
        held, placed = state >= at.HELD, start
        if bits(age <= 0.0):
            # Else soot would share its parent's place for ever.
            aside = (
                jitter(grid_coordinates(grid, start) + lane_numbers() * 0.37, step) * step.scatter
            )
            end = where(soot & (age <= 0.0), end + aside, end)
            start = where(held, start, _kept_in(grid, start))
        end = where(held, placed, _kept_in(grid, end))
        velocity = where(held & (age > 0.0), 0.0, velocity)
        store(block, sphere_rows.END, j, end)
        store(block, sphere_rows.ROWS, j, velocity)
        if step.among_solids:  # A straight flight at a steady speed, for a ball of no size.
            store(block, sphere_rows.START, j, start)
            for row in (sphere_rows.START_VELOCITY, sphere_rows.END_VELOCITY):
                store(block, row, j, (end - start) * (1 / step.h))
            for row in (
                sphere_rows.START_TIME,
                sphere_rows.RADIUS,
                sphere_rows.DRAG_RATE,
                sphere_rows.ANCHOR,
            ):
                store(block, row, j, splat(0.0))
            store(block, sphere_rows.END_TIME, j, where(state == at.GONE, -1.0, 1.0))
            store(
                block,
                sphere_rows.SPAWN,
                j,
                where((age <= 0.0) & ~soot, sphere_rows.SPAWN_IN_PLACE, sphere_rows.NO_SPAWN),
            )


@bare_kernel
def land(
    particles: np.ndarray,
    trades: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    grid: Record,
    step: Record,
) -> float:
    """Put the end of the flight into the particles, and return how much soot is due."""
    all_due = 0.0
    for n in range(first, last, WIDTH):
        state, j = load(particles, at.STATE, n), n - first
        end, velocity = load_vec(block, sphere_rows.END, j), load_vec(block, sphere_rows.ROWS, j)
        gone = state == at.GONE
        if step.among_solids:
            free, touched = state < at.HELD, load(block, sphere_rows.TOUCHED, j) > 0.0
            gone |= free & touched & (load(block, sphere_rows.KILL_TIME, j) < np.inf)
            velocity = where(free & touched, load_vec(block, sphere_rows.END_VELOCITY, j), velocity)
            # Pushed through a closed side. Where it came from is clear, unless it was born in the
            # collider or that has moved there; then there is no room for it.
            out = free & (max_component(abs(end - _kept_in(grid, end))) > 0.0)
            gone |= out if step.solids_move else out & (load(particles, at.AGE, n) <= 0.0)
            end = where(out, load_vec(block, sphere_rows.START, j), end)
        outside = max_component(maximum(-end, end - triple(grid.count) * grid.cell)) > 0.0
        age = load(particles, at.AGE, n) + step.h
        gone |= (outside & (state < at.HELD)) | ((state == at.SOOT) & (age >= step.life))
        before = load(particles, at.LEFT, n)
        left = before - load(trades, at.BURNT, n)
        due = where(gone, 0.0, soot_given(step, left) - soot_given(step, before))
        gone |= (state == at.FUEL) & (left <= 0.0)
        store(particles, at.POSITION, n, end)
        store(particles, at.VELOCITY, n, velocity)
        store(particles, at.AGE, n, age)
        store(particles, at.LEFT, n, left)
        store(particles, at.STATE, n, where(gone, at.GONE, state))
        store(trades, at.DUE, n, due)
        if bits(due > 0.0):
            all_due += sum_lanes(due)
    return all_due


@bare_kernel
def shed(
    start: int, stop: int, particles: np.ndarray, trades: np.ndarray, starts: np.ndarray, size: int
) -> None:
    """Put the soot of each block of `size` particles in the columns from its one of `starts` on."""
    whole, due = particles.view(np.int32), trades[at.DUE]
    for block in range(start, stop):
        n, column = np.uint64(block * size), np.uint64(starts[block])
        while column < np.uint64(starts[block + 1]):
            for _ in range(int(due[n])):
                for row in range(at.HEAT + 1):
                    whole[row, column] = whole[row, n]
                whole[at.HOME, column], particles[at.STATE, column] = whole[at.HOME, n], at.SOOT
                column += np.uint64(1)
            n += np.uint64(1)
