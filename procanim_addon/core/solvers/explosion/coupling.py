"""Combustion, and the two-way coupling of particles and gas: momentum, heat and expansion.

The coupling is implicit. Each particle finds its contribution to one cell (`burn_and_drag`). The
contributions are summed (`scatter`), and each cell solves for its new velocity and heat
(`solve_cells`). The particles then take their share of that (`gather`). So nothing overshoots at
any time step or mass loading, and what one side loses the other gains.
"""

from __future__ import annotations

import numpy as np

from ...compute import float4
from ...compute.bits import trailing_zeros
from ...compute.int_scans import BIT_RUN, having_bit
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_memory import prefetch
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    floor,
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
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, clamp, fraction, length, triple
from ...physics.gas.interpolation import cell_offsets, grid_coordinates, velocity_at
from ...physics.gas.layout import HEAT as GAS_HEAT
from ...physics.gas.projection import EXPANSION, IS_GAS
from .coupling_rows import (
    BURNT,
    CAPACITY,
    CELL,
    DRAG_GAIN,
    HEAT_GAIN,
    MASS,
    MOMENTUM,
    OF_HEAT,
    OF_MASS,
    OF_MOMENTUM,
    WEIGHTED_HEAT,
)
from .particle_rows import (
    AGE,
    FUEL,
    FUSE,
    GAS_CELL,
    GRAIN,
    HEAT,
    POSITION,
    SOOT,
    STATE,
    TRACER_FUEL,
    UNBURNT,
    VELOCITY,
)
from .runs import RUN, key_range

_HALF = np.float32(0.5)
#: How many particles ahead their rows are prefetched.
_ROWS_AHEAD = 4 * WIDTH


@bare_helper
def fetch_ahead(table: np.ndarray, n: int, rows: tuple[int, ...]) -> None:
    """Prefetch some rows for later particles. The hardware follows only a few rows by itself."""
    for row in rows:
        prefetch(table, row, n + _ROWS_AHEAD)


@bare_helper
def has_fuel(state: Lanes) -> bool:
    """Return whether any of sixteen particles is fuel. If not, the rows of fuel are left alone."""
    return bits(state >= FUEL) != 0


@bare_helper
def soot_released(step: Record, unburnt: Lanes) -> Lanes:
    """Return how many soot particles a fuel particle has given off."""
    return floor((1.0 - unburnt) * step.soot_count)


@bare_helper
def soot_pending(step: Record, unburnt: Lanes) -> Lanes:
    """Return the burnt share of a fuel particle whose soot is still with it."""
    return 1.0 - unburnt - soot_released(step, unburnt) / max(step.soot_count, 1)


@bare_helper
def jitter(coordinates: Vec, step: Record) -> Vec:
    """Hash grid coordinates, by their low digits, to offsets from -0.5 to 0.5."""
    digits = fraction(coordinates)
    mixed = vec(
        dot(digits, vec(113.7, 271.9, 419.3)),
        dot(digits, vec(347.1, 131.3, 229.7)),
        dot(digits, vec(199.9, 389.3, 157.1)),
    )
    return fraction(mixed + triple(step.phase)) - 0.5


@bare_kernel
def burn_and_drag(
    start: int,
    stop: int,
    particles: np.ndarray,
    coupled: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
    count: int,
    ranges: np.ndarray,
) -> None:
    """Burn the fuel, drag particles toward the gas as it is, and store their contributions.

    `start` and `stop` count runs of particles. `ranges` gets the range of each run's cells.
    """
    for run in range(start, stop):
        first, last = run * RUN, min((run + 1) * RUN, count)
        for n in range(first, last, WIDTH):
            fetch_ahead(particles, n, (0, 1, 2, STATE, HEAT))
            fetch_ahead(coupled, n, (CELL, HEAT_GAIN, WEIGHTED_HEAT, CAPACITY))
            state = load(particles, STATE, n)
            fuel, soot = state == FUEL, state == SOOT
            _choose_cells(particles, coupled, n, fuel | soot, grid, pressure, step)
            soot_mass = step.soot_yield / max(step.soot_count, 1)
            heat, before, burnt = load(particles, HEAT, n), splat(soot_mass), splat(0.0)
            if has_fuel(state):
                fetch_ahead(particles, n, (UNBURNT, GRAIN, FUSE, AGE, 3, 4, 5))
                fetch_ahead(coupled, n, (BURNT, 3, 4, 5, MASS, DRAG_GAIN))
                unburnt = load(particles, UNBURNT, n)
                burnt = _burn_and_drag_fuel(particles, coupled, n, fuel, grid, fields, step)
                before = where(
                    fuel, unburnt + soot_pending(step, unburnt) * step.soot_yield, before
                )

            after = before - burnt * (1 - step.soot_yield)
            conductance = where(fuel, step.conductance, soot_mass * step.soot_conductance) * step.h
            scale = 1.0 / maximum(after + conductance, TINY)
            kept = (before * heat + burnt * step.heat_yield) * scale
            store(particles, HEAT, n, where(fuel | soot, kept, heat))
            store(coupled, HEAT_GAIN, n, conductance * scale)
            store(coupled, WEIGHTED_HEAT, n, conductance * kept)
            store(coupled, CAPACITY, n, conductance * scale * after)
        ranges[run, 0], ranges[run, 1] = key_range(coupled.view(np.uint32)[CELL, first:last])


@bare_helper
def _burn_and_drag_fuel(
    particles: np.ndarray,
    coupled: np.ndarray,
    n: int,
    fuel: Mask,
    grid: Record,
    fields: np.ndarray,
    step: Record,
) -> Lanes:
    """Do what only fuel needs, and return how much of it burns."""
    unburnt, heat = load(particles, UNBURNT, n), load(particles, HEAT, n)
    grain = maximum(load(particles, GRAIN, n), TINY)
    fuse = load(particles, FUSE, n)
    fuse = where(fuel & (heat >= step.ignition_heat) & (fuse == np.inf), 0.0, fuse)
    lit = minimum(minimum(load(particles, AGE, n), 0.0), -fuse) + step.h
    burnt = where(fuel, clamp(lit * step.burn_rate / grain, 0.0, unburnt), 0.0)
    store(particles, FUSE, n, maximum(fuse - step.h, 0.0))
    store(coupled, BURNT, n, burnt)

    heavy, share = fuel & (unburnt >= TRACER_FUEL), splat(0.0)
    if bits(heavy):
        velocity = load_vec(particles, VELOCITY, n)
        velocity += where(heavy, triple(step.gravity) * step.h, 0.0)
        slip = velocity - velocity_at(fields, grid, load_vec(particles, POSITION, n))
        # With the speed at the start of the step, this is the exact solution for drag alone.
        drag = length(slip) * (step.drag * step.h)
        share = where(heavy, drag / (drag + unburnt * grain), 0.0)
        # In a streamer, it acts only for the part of the step after the fuse runs out.
        dropped = 1.0 - minimum(fuse / step.h, 1.0)
        share = where((fuse > 0.0) & (fuse < np.inf), share * dropped, share)
        impulse = where(heavy, slip * share, 0.0)
        store(particles, VELOCITY, n, velocity - impulse)
        store(coupled, MOMENTUM, n, impulse * unburnt)  # It is read only where there is mass.
    store(coupled, DRAG_GAIN, n, share)
    store(coupled, MASS, n, share * unburnt)
    return burnt


@bare_helper
def _choose_cells(
    particles: np.ndarray,
    coupled: np.ndarray,
    n: int,
    free: Mask,
    grid: Record,
    pressure: np.ndarray,
    step: Record,
) -> None:
    """Pick one of the eight nearest cells, with the odds of its trilinear weight."""
    point = load_vec(particles, POSITION, n)
    coordinates = grid_coordinates(grid, point)
    near = grid_coordinates(grid, point + jitter(coordinates, step) * grid.cell)
    store(coupled, CELL, n, where(free, cell_offsets(grid, near), 0.0))
    if not step.has_colliders:
        return
    work = scratch()
    store(work, 0, 0, cell_offsets(grid, coordinates))
    containing, gas_cells = work.view(np.int32)[0], particles.view(np.int32)[GAS_CELL, n:]
    cells, is_gas = coupled.view(np.int32)[CELL, n:], pressure[IS_GAS]
    for lane in range(WIDTH):
        cell, own = np.uint32(cells[lane]), np.uint32(containing[lane])
        if cell and is_gas[own]:
            gas_cells[lane], cells[lane] = own, cell if is_gas[cell] else own
        elif cell:
            cells[lane] = gas_cells[lane] or own  # That is on its side of a thin wall.


@bare_kernel
def scatter(
    low: int,
    high: int,
    spare: int,
    particles: np.ndarray,
    count: int,
    coupled: np.ndarray,
    ranges: np.ndarray,
    sums: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Sum the contributions to the cells from `low` up to `high` in order, and mark those cells.

    What belongs to other cells goes to the `spare` one, which is quicker than a branch.
    """
    cells, own = coupled.view(np.uint32)[CELL], scratch().view(np.int32)
    for run in range(len(ranges)):
        if ranges[run, 0] >= high or ranges[run, 1] < low:
            continue
        for n in range(run * RUN, min((run + 1) * RUN, count), WIDTH):
            fetch_ahead(coupled, n, (CELL, WEIGHTED_HEAT, CAPACITY))
            found = np.bool_(False)
            for lane in range(WIDTH):
                cell = cells[np.uint64(n + lane)]
                is_own = np.uint32(cell - low) < np.uint32(high - low)
                own[0, lane], found = np.uint32(cell if is_own else spare), found | is_own
            if not found:
                continue
            burnt = splat(0.0)
            if has_fuel(load(particles, STATE, n)):
                fetch_ahead(coupled, n, (BURNT, 3, 4, 5, MASS))
                burnt, mass = load(coupled, BURNT, n), load(coupled, MASS, n)
                if bits(mass > 0.0):
                    momentum = load_vec(coupled, MOMENTUM, n)
                    float4.scatter_add(sums[OF_MOMENTUM], own, 0, 0, momentum)
                    float4.scatter_add(sums[OF_MASS], own, 0, 0, vec(mass, 0.0, 0.0))
            heat = vec(load(coupled, WEIGHTED_HEAT, n), load(coupled, CAPACITY, n), burnt)
            float4.scatter_add(sums[OF_HEAT], own, 0, 0, heat)
            for lane in range(WIDTH):
                marks[np.uint32(own[0, lane])] = 1


@bare_kernel
def solve_cells(
    low: int,
    high: int,
    marks: np.ndarray,
    sums: np.ndarray,
    cell_results: np.ndarray,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
    changed: np.ndarray,
) -> int:
    """Update the gas, and put each marked cell's change of velocity and heat in `cell_results`.

    Returns how many cells were accelerated or expanded, which are listed in `changed`. Their high
    faces are left to `update_high_faces`, as another thread may own those.
    """
    count = 0
    for first in range(low, high, BIT_RUN):
        waiting = having_bit(marks, first, np.uint16(1))
        while waiting:
            cell = np.uint32(first + trailing_zeros(waiting))
            waiting &= waiting - 1
            total, mass = sums[OF_HEAT, cell], sums[OF_MASS, cell, 0]
            heat = step.air_capacity * fields[GAS_HEAT, cell] + total[WEIGHTED_HEAT]
            capacity = step.air_capacity + total[CAPACITY]
            fields[GAS_HEAT, cell] = cell_results[cell, 3] = heat / capacity
            for axis in range(3):
                cell_results[cell, axis] = 0
            if total[BURNT] or mass:
                changed[np.uint64(count)], count = cell, count + 1
                pressure[EXPANSION, cell] += total[BURNT] * step.gas_yield / step.h
                for axis in range(3):
                    change = sums[OF_MOMENTUM, cell, axis] / (step.air_mass + mass)
                    cell_results[cell, axis], sums[OF_MOMENTUM, cell, axis] = change, 0
                    fields[axis, cell] += _HALF * change
                sums[OF_MASS, cell, 0] = 0
            total[WEIGHTED_HEAT] = total[CAPACITY] = total[BURNT] = marks[cell] = 0
    return count


@bare_kernel
def update_high_faces(
    start: int,
    stop: int,
    changed: np.ndarray,
    cell_results: np.ndarray,
    grid: Record,
    fields: np.ndarray,
) -> None:
    """Add half of each changed cell's change of velocity to its high faces."""
    for cell in changed[start:stop]:
        for axis in range(3):
            change = cell_results[np.uint32(cell), axis]
            fields[axis, np.uint64(cell + grid.stride[axis])] += _HALF * change


@bare_helper
def gather(particles: np.ndarray, coupled: np.ndarray, cell_results: np.ndarray, n: int) -> None:
    """Give sixteen particles their shares of their cells' results. Cell 0's are zero."""
    for upcoming in coupled.view(np.uint32)[CELL, n + WIDTH : n + 2 * WIDTH]:
        prefetch(cell_results, upcoming, 0)
    change, heat = float4.gather(cell_results, coupled.view(np.int32), CELL, n)
    store(particles, HEAT, n, load(particles, HEAT, n) + load(coupled, HEAT_GAIN, n) * heat)
    if has_fuel(load(particles, STATE, n)):
        velocity = load_vec(particles, VELOCITY, n) + change * load(coupled, DRAG_GAIN, n)
        store(particles, VELOCITY, n, velocity)
