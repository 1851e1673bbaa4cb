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
from ...physics.gas.interpolation import cell_offsets, grid_coordinates
from ...physics.gas.layout import sum_lanes
from ...physics.gas.projection import IS_GAS
from .coupling import gather, has_fuel, is_heavy, jitter, soot_released
from .coupling_rows import BURNT, CELL, SOOT_DUE
from .particle_rows import (
    AGE,
    DEAD,
    FUEL,
    FUSE,
    GAS_CELL,
    GRAIN,
    HEAT,
    HELD,
    ID,
    POSITION,
    REST,
    SOOT,
    STATE,
    UNBURNT,
    VELOCITY,
)
from .runs import RUN, fetch_ahead
from .sampling import to_velocities

#: Of a cell: how far inside a closed side a particle is kept.
_SKIN = 1e-3
#: Seconds in which a particle leaves a solid cell.
_EXIT_TIME = 0.08
#: A block is a table of swept spheres, with 3 more rows for the velocity of those that hit nothing.
_FREE_VELOCITY = sphere_rows.ROWS
BLOCK_ROWS = _FREE_VELOCITY + 3
_ZERO_ROWS = sphere_rows.START_TIME, sphere_rows.RADIUS, sphere_rows.DRAG_RATE, sphere_rows.ANCHOR
#: The parts of a move that one call makes. With no colliders between them, it makes both at once.
INTEGRATE, FINISH = 1, 2
Walls = tuple[Vec, Vec, Vec]
#: Ralston's third-order method, as a lower one would hollow out a vortex. For each velocity: its
#: weight, and how many steps along it the next is looked up.
_RALSTON = (2 / 9, 0.5), (1 / 3, 0.75), (4 / 9, 0.0)


@bare_helper
def _walls(grid: Record) -> Walls:
    """Return the low and the high corner that closed sides keep particles in, and the grid's."""
    skin, is_open = _SKIN * grid.cell, grid.open
    low = vec(is_open[0, 0], is_open[1, 0], is_open[2, 0]) * -1e30 + skin
    high = vec(is_open[0, 1], is_open[1, 1], is_open[2, 1]) * 1e30 + (
        triple(grid.count) * grid.cell - skin
    )
    return low, high, triple(grid.count) * grid.cell


@bare_helper
def _inside_walls(walls: Walls, point: Vec) -> Vec:
    """Mirror a point at the closed sides, so that a charge sunk in the floor is not flattened."""
    low, high, _ = walls
    return clamp(point + (maximum(low - point, 0.0) - maximum(point - high, 0.0)) * 2.0, low, high)


@bare_helper
def _exit_direction(grid: Record, is_gas: np.ndarray, own: int, gas_cell: int) -> int:
    """Return ±(axis + 1) from a solid cell to a neighbour of gas, toward `gas_cell`; or 0."""
    for turn in range(6):
        axis, sign = (turn // 2 + 2) % 3, 1 - turn % 2 * 2
        here = _index(grid, own, axis)
        wanted = not gas_cell or sign * (_index(grid, gas_cell, axis) - here) > 0
        if (
            wanted
            and 0 <= here + sign < grid.count[axis]
            and is_gas[own + sign * grid.stride[axis]]
        ):
            return sign * (axis + 1)
    return 0


@bare_helper
def _index(grid: Record, offset: int, axis: int) -> np.int64:
    """Return a cell's index along an axis."""
    rest = np.uint64(offset - grid.first)
    if axis:
        rest %= np.uint64(grid.stride[axis - 1])
    return np.int64(rest // np.uint64(grid.stride[axis]))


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
def move(
    start: int,
    stop: int,
    parts: int,
    block: np.ndarray,
    particles: np.ndarray,
    coupled: np.ndarray,
    count: int,
    size: int,
    cell_results: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
    shedding: np.ndarray,
    due: np.ndarray,
) -> None:
    """Make some `parts` of the move for some blocks of `size` particles.

    Between them, the colliders have the paths in `block`. `due` gets how much soot each block gives
    off, and `shedding` the bits of the lanes that it comes from.
    """
    flows, paths = scratch(), block if step.has_colliders else scratch()
    walls = _walls(grid)
    for index in range(start, stop):
        first, last = index * size, min((index + 1) * size, count)
        for n in range(first, last, WIDTH):
            j = n - first if step.has_colliders else 0
            if parts & INTEGRATE:
                if n % RUN == 0:
                    _trace(particles, n, min(n + RUN, last), grid, fields, step, flows)
                fetch_ahead(particles, n, (0, 1, 2, 3, 4, 5, HEAT, STATE, AGE))
                fetch_ahead(coupled, n, (CELL,))
                own = gather(particles, coupled, cell_results, n, step)
                flow = load_vec(flows, n % RUN // WIDTH * 3, 0)
                _integrate(particles, n, own, flow, paths, j, walls, grid, pressure, step)
            if parts & FINISH:
                soot = _finish(particles, coupled, n, paths, j, walls, step)
                shedding[n // WIDTH] = bits(soot > 0.0)
                if bits(soot > 0.0):
                    store(coupled, SOOT_DUE, n, soot)
                    due[index] += int(sum_lanes(soot))


@bare_helper
def _is_tracer(particles: np.ndarray, n: int) -> Mask:
    state = load(particles, STATE, n)
    if has_fuel(state):
        return (state > DEAD) & (state < HELD) & ~is_heavy(particles, n)
    return state == SOOT


@bare_helper
def _trace(
    particles: np.ndarray,
    first: int,
    last: int,
    grid: Record,
    fields: np.ndarray,
    step: Record,
    flows: np.ndarray,
) -> None:
    """Store the mean velocity of the gas along the paths of a run's tracers."""
    points, groups, count = scratch(), 0, -(-(last - first) // WIDTH)
    for group in range(count):
        groups |= (bits(_is_tracer(particles, first + group * WIDTH)) != 0) << group
        store(points, 3 * group, 0, load_vec(particles, POSITION, first + group * WIDTH))
        store(flows, 3 * group, 0, vec(0.0, 0.0, 0.0))
    for stage in range(step.stages if groups else 0):
        to_velocities(fields, grid, points, groups)
        weight, ahead = _RALSTON[stage]
        for group in range(count):
            found, start = load_vec(points, 3 * group, 0), first + group * WIDTH
            store(flows, 3 * group, 0, load_vec(flows, 3 * group, 0) + found * weight)
            store(
                points,
                3 * group,
                0,
                load_vec(particles, POSITION, start) + found * (ahead * step.h),
            )


@bare_helper
def _integrate(
    particles: np.ndarray,
    n: int,
    own: Vec,
    flow: Vec,
    block: np.ndarray,
    j: int,
    walls: Walls,
    grid: Record,
    pressure: np.ndarray,
    step: Record,
) -> None:
    """Store the free paths of sixteen particles, at their `own` velocity or that of the `flow`."""
    state, age = load(particles, STATE, n), load(particles, AGE, n)
    start, soot, tracer = load_vec(particles, POSITION, n), state == SOOT, _is_tracer(particles, n)
    velocity = where(tracer, flow, own)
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
        start = where(held, start, _inside_walls(walls, start))
    end = where(held, origin, _inside_walls(walls, end))
    store(block, sphere_rows.END, j, end)
    store(block, _FREE_VELOCITY, j, where(held & (age > 0.0), 0.0, velocity))
    if step.has_colliders:
        _store_sweeps(block, j, start, end, state, (age <= 0.0) & ~soot, step)


@bare_helper
def _finish(
    particles: np.ndarray,
    coupled: np.ndarray,
    n: int,
    block: np.ndarray,
    j: int,
    walls: Walls,
    step: Record,
) -> Lanes:
    """Store the ends of sixteen paths, age and kill particles, and return how much soot is due."""
    state = load(particles, STATE, n)
    end, velocity = load_vec(block, sphere_rows.END, j), load_vec(block, _FREE_VELOCITY, j)
    dead = state == DEAD
    if step.has_colliders:
        free, touched = state < HELD, load(block, sphere_rows.TOUCHED, j) > 0.0
        dead |= free & touched & (load(block, sphere_rows.KILL_TIME, j) < np.inf)
        velocity = where(free & touched, load_vec(block, sphere_rows.END_VELOCITY, j), velocity)
        # Pushed through a closed side. Where it came from is clear, unless it was born in the
        # collider or that has moved there; then there is no room for it.
        out = free & (max_component(abs(end - _inside_walls(walls, end))) > 0.0)
        dead |= out if step.colliders_move else out & (load(particles, AGE, n) <= 0.0)
        end = where(out, load_vec(block, sphere_rows.START, j), end)
    outside = max_component(maximum(-end, end - walls[2])) > 0.0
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
    if bits(dead & (state > DEAD)):
        store(particles, STATE, n, where(dead, DEAD, state))
    return due


@bare_kernel
def shed_soot(
    start: int,
    stop: int,
    particles: np.ndarray,
    coupled: np.ndarray,
    shedding: np.ndarray,
    starts: np.ndarray,
    size: int,
    id_shift: int,
) -> None:
    """Copy fuel particles into new soot. Each block of `size` fills columns from its start on.

    The ids are `id_shift` more than the columns.
    """
    words, due = particles.view(np.int32), coupled[SOOT_DUE]
    for block in range(start, stop):
        first, column = block * size, np.uint64(starts[block])
        while column < np.uint64(starts[block + 1]):
            fetch_ahead(particles, first, (0, 1, 2, 3, 4, 5, HEAT, GAS_CELL))
            fetch_ahead(coupled, first, (SOOT_DUE,))
            waiting = np.int64(shedding[first // WIDTH])
            while waiting:
                n = np.uint64(first + trailing_zeros(waiting))
                waiting &= waiting - 1
                for _ in range(int(due[n])):
                    for row in range(HEAT + 1):
                        words[row, column] = words[row, n]
                    for row in range(REST, len(words)):
                        words[row, column] = words[row, n]
                    words[GAS_CELL, column], particles[STATE, column] = words[GAS_CELL, n], SOOT
                    for row in (UNBURNT, GRAIN, FUSE, AGE):
                        words[row, column] = 0
                    words[ID, column] = np.int64(column) + id_shift
                    column += np.uint64(1)
            first += WIDTH
