"""Moves the particles: integration before the colliders, and the end of the step after them."""

from __future__ import annotations

import numpy as np

from ...compute.bits import trailing_zeros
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
from ...compute.vectors import Lanes, Mask, Record, Vec, clamp, max_component, triple
from ...physics.colliders import sphere_rows
from ...physics.gas.interpolation import cell_offsets, grid_coordinates, velocity_at
from ...physics.gas.layout import sum_lanes
from ...physics.gas.projection import IS_GAS
from .coupling import fetch_ahead, gather, has_fuel, jitter, soot_released
from .coupling_rows import BURNT, CELL, DRAG_GAIN, HEAT_GAIN, SOOT_DUE
from .particle_rows import (
    AGE,
    DEAD,
    FUEL,
    GAS_CELL,
    HEAT,
    HELD,
    POSITION,
    REST,
    SOOT,
    STATE,
    TRACER_FUEL,
    UNBURNT,
    VELOCITY,
)

#: Of a cell: how far inside a closed side a particle is kept.
_SKIN = 1e-3
#: Seconds in which a particle leaves a solid cell.
_EXIT_TIME = 0.08
#: A block is a table of swept spheres, with 3 more rows for the velocity of those that hit nothing.
_FREE_VELOCITY = sphere_rows.ROWS
BLOCK_ROWS = _FREE_VELOCITY + 3
_ZERO_ROWS = sphere_rows.START_TIME, sphere_rows.RADIUS, sphere_rows.DRAG_RATE, sphere_rows.ANCHOR


@bare_helper
def _inside_walls(grid: Record, point: Vec) -> Vec:
    """Mirror a point at the closed sides, so that a charge sunk in the floor is not flattened."""
    skin, is_open = _SKIN * grid.cell, grid.open
    low = vec(is_open[0, 0], is_open[1, 0], is_open[2, 0]) * -1e30 + skin
    high = vec(is_open[0, 1], is_open[1, 1], is_open[2, 1]) * 1e30 + (
        triple(grid.count) * grid.cell - skin
    )
    return clamp(point + (maximum(low - point, 0.0) - maximum(point - high, 0.0)) * 2.0, low, high)


@bare_helper
def _exit_direction(grid: Record, is_gas: np.ndarray, own: int, gas_cell: int) -> int:
    """Return ±(axis + 1) from a solid cell to a neighbour of gas, toward `gas_cell`; or 0."""
    here, there = own - grid.first, gas_cell - grid.first
    x, y = grid.stride[0], grid.stride[1]
    apart = there // x - here // x, there % x // y - here % x // y, there % y - here % y
    index = here // x, here % x // y, here % y
    for axis in (2, 0, 1):
        for sign in (1, -1):
            wanted = not gas_cell or sign * apart[axis] > 0
            inside = 0 <= index[axis] + sign < grid.count[axis]
            if wanted and inside and is_gas[own + sign * grid.stride[axis]]:
                return sign * (axis + 1)
    return 0


@bare_helper
def _exit_steps(
    particles: np.ndarray, n: int, start: Vec, grid: Record, pressure: np.ndarray
) -> Vec:
    """Return unit steps out of solid cells, which reach past the surface and hold still air."""
    work = scratch()
    store(work, 0, 0, vec(0.0, 0.0, 0.0))
    store(work, 3, 0, cell_offsets(grid, grid_coordinates(grid, start)))
    containing, is_gas = work.view(np.int32)[3], pressure[IS_GAS]
    gas_cells = particles.view(np.int32)[GAS_CELL, n:]
    for lane in range(WIDTH):
        if not is_gas[np.uint32(containing[lane])]:
            direction = _exit_direction(grid, is_gas, containing[lane], gas_cells[lane])
            if direction:
                axis, sign = abs(direction) - 1, 1 if direction > 0 else -1
                work[axis, lane] = sign
                gas_cells[lane] = containing[lane] + sign * grid.stride[axis]
    return load_vec(work, 0, 0)


@bare_helper
def _store_sweeps(
    block: np.ndarray, j: int, start: Vec, end: Vec, state: Lanes, newborn: Mask, step: Record
) -> None:
    """Describe straight paths at a steady speed, for swept spheres of no radius."""
    store(block, sphere_rows.START, j, start)
    for row in (sphere_rows.START_VELOCITY, sphere_rows.END_VELOCITY):
        store(block, row, j, (end - start) * (1 / step.h))
    for row in _ZERO_ROWS:
        store(block, row, j, splat(0.0))
    store(block, sphere_rows.END_TIME, j, where(state == DEAD, -1.0, 1.0))
    spawn = where(newborn, sphere_rows.SPAWN_IN_PLACE, sphere_rows.NO_SPAWN)
    store(block, sphere_rows.SPAWN, j, spawn)


@bare_kernel
def integrate(
    particles: np.ndarray,
    coupled: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    cell_results: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
) -> None:
    """Gather from the grid, and store each particle's free path in `block` for the colliders."""
    for n in range(first, last, WIDTH):
        fetch_ahead(particles, n, (0, 1, 2, 3, 4, 5, HEAT, STATE, AGE))
        fetch_ahead(coupled, n, (CELL, HEAT_GAIN, SOOT_DUE))
        gather(particles, coupled, cell_results, n)
        state, age, j = load(particles, STATE, n), load(particles, AGE, n), n - first
        start, velocity = load_vec(particles, POSITION, n), load_vec(particles, VELOCITY, n)
        tracer = soot = state == SOOT
        if has_fuel(state):
            fetch_ahead(particles, n, (UNBURNT,))
            fetch_ahead(coupled, n, (DRAG_GAIN, BURNT))
            tracer |= (state == FUEL) & (load(particles, UNBURNT, n) < TRACER_FUEL)
        if bits(tracer):  # Ralston's third-order method. A lower one would hollow out a vortex.
            k1 = velocity_at(fields, grid, start)
            k2 = velocity_at(fields, grid, start + k1 * (0.5 * step.h))
            k3 = velocity_at(fields, grid, start + k2 * (0.75 * step.h))
            velocity = where(tracer, k1 * (2 / 9) + k2 * (1 / 3) + k3 * (4 / 9), velocity)
        end = start + velocity * (minimum(age, 0.0) + step.h)
        if step.has_colliders:
            away = _exit_steps(particles, n, start, grid, pressure)
            end += where(tracer, away * (grid.cell * min(step.h / _EXIT_TIME, 1)), 0.0)
        # Fuel that waits stays just where its charge put it, even beyond a closed side.
        held, origin = state >= HELD, start
        if bits(age <= 0.0):
            # Else soot would share its parent's place for ever.
            seeds = grid_coordinates(grid, start) + lane_numbers() * 0.37
            aside = jitter(seeds, step) * step.scatter
            end = where(soot & (age <= 0.0), end + aside, end)
            start = where(held, start, _inside_walls(grid, start))
        end = where(held, origin, _inside_walls(grid, end))
        velocity = where(held & (age > 0.0), 0.0, velocity)
        store(block, sphere_rows.END, j, end)
        store(block, _FREE_VELOCITY, j, velocity)
        if step.has_colliders:
            _store_sweeps(block, j, start, end, state, (age <= 0.0) & ~soot, step)


@bare_kernel
def finish_step(
    particles: np.ndarray,
    coupled: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    grid: Record,
    step: Record,
) -> float:
    """Store the end of each path, age and kill particles, and return how much soot is due."""
    all_due = 0.0
    for n in range(first, last, WIDTH):
        state, j = load(particles, STATE, n), n - first
        end, velocity = load_vec(block, sphere_rows.END, j), load_vec(block, _FREE_VELOCITY, j)
        dead = state == DEAD
        if step.has_colliders:
            free, touched = state < HELD, load(block, sphere_rows.TOUCHED, j) > 0.0
            dead |= free & touched & (load(block, sphere_rows.KILL_TIME, j) < np.inf)
            velocity = where(free & touched, load_vec(block, sphere_rows.END_VELOCITY, j), velocity)
            # Pushed through a closed side. Where it came from is clear, unless it was born in the
            # collider or that has moved there; then there is no room for it.
            out = free & (max_component(abs(end - _inside_walls(grid, end))) > 0.0)
            dead |= out if step.colliders_move else out & (load(particles, AGE, n) <= 0.0)
            end = where(out, load_vec(block, sphere_rows.START, j), end)
        outside = max_component(maximum(-end, end - triple(grid.count) * grid.cell)) > 0.0
        age = load(particles, AGE, n) + step.h
        dead |= (outside & (state < HELD)) | ((state == SOOT) & (age >= step.life))
        due = splat(0.0)
        if has_fuel(state):
            before = load(particles, UNBURNT, n)
            unburnt = before - where(state == FUEL, load(coupled, BURNT, n), 0.0)
            due = where(dead, 0.0, soot_released(step, unburnt) - soot_released(step, before))
            dead |= (state == FUEL) & (unburnt <= 0.0)
            store(particles, UNBURNT, n, unburnt)
        store(particles, POSITION, n, end)
        store(particles, VELOCITY, n, velocity)
        store(particles, AGE, n, age)
        store(particles, STATE, n, where(dead, DEAD, state))
        store(coupled, SOOT_DUE, n, due)
        if bits(due > 0.0):
            all_due += sum_lanes(due)
    return all_due


@bare_kernel
def shed_soot(
    start: int, stop: int, particles: np.ndarray, coupled: np.ndarray, starts: np.ndarray, size: int
) -> None:
    """Copy fuel particles into new soot. Each block of `size` fills columns from its start on."""
    words, due = particles.view(np.int32), coupled[SOOT_DUE]
    for block in range(start, stop):
        first, column = block * size, np.uint64(starts[block])
        while column < np.uint64(starts[block + 1]):
            waiting = bits(load(coupled, SOOT_DUE, first) > 0.0)
            while waiting:
                n = np.uint64(first + trailing_zeros(waiting))
                waiting &= waiting - 1
                for _ in range(int(due[n])):
                    for row in range(HEAT + 1):
                        words[row, column] = words[row, n]
                    for row in range(REST, len(words)):
                        words[row, column] = words[row, n]
                    words[GAS_CELL, column], particles[STATE, column] = words[GAS_CELL, n], SOOT
                    column += np.uint64(1)
            first += WIDTH
