"""Combustion, and the two-way coupling of particles and gas: momentum, heat and expansion.

The coupling is implicit. Each particle finds its contribution to one cell (`burn_and_drag`). The
contributions are summed (`_scatter`), and each cell solves for its new velocity and heat
(`_solve_cells`). The particles then take their share of that (`gather`). So nothing overshoots at
any time step or mass loading, and what one side loses the other gains.
"""

from __future__ import annotations

import numpy as np

from ...compute import float4
from ...compute.bits import trailing_zeros
from ...compute.int_scans import BIT_RUN, having_bit
from ...compute.jit import bare_helper, bare_kernel, routine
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
from ...physics.gas.interpolation import cell_offsets, grid_coordinates
from ...physics.gas.layout import HEAT as GAS_HEAT
from ...physics.gas.projection import EXPANSION, IS_GAS
from .coupling_rows import BURNT, CELL, DRAG_GAIN, MOMENTUM
from .particle_rows import (
    AGE,
    DEAD,
    FUEL,
    FUSE,
    GAS_CELL,
    GRAIN,
    HEAT,
    HELD,
    POSITION,
    SOOT,
    STATE,
    TRACER_FUEL,
    UNBURNT,
    VELOCITY,
)
from .runs import RUN, fetch_ahead, key_range
from .sampling import to_velocities

_HALF = np.float32(0.5)
#: The cells' sums are tables of (offsets in a field, 4). The first has the next three columns.
_OF_HEAT, _OF_MOMENTUM, _OF_MASS = range(3)
_WEIGHTED_HEAT, _CAPACITY, _BURNT = range(3)
#: The bytes of a cell's mark: that it has sums of heat, and that it may have the others.
_COUPLED, _DRAGGED = range(2)


@bare_helper
def has_fuel(state: Lanes) -> bool:
    """Return whether any of sixteen particles is fuel. If not, the rows of fuel are left alone."""
    return bits(state >= FUEL) != 0


@bare_helper
def is_heavy(particles: np.ndarray, n: int) -> Mask:
    """Return which of sixteen particles are fuel that has a velocity of its own."""
    return (load(particles, STATE, n) == FUEL) & (load(particles, UNBURNT, n) >= TRACER_FUEL)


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
    points = scratch()
    for run in range(start, stop):
        first, last, heavy = run * RUN, min((run + 1) * RUN, count), 0
        for n in range(first, last, WIDTH):
            fetch_ahead(particles, n, (0, 1, 2, STATE))
            fetch_ahead(coupled, n, (CELL,))
            state, group = load(particles, STATE, n), (n - first) // WIDTH
            _choose_cells(
                particles, coupled, n, (state > DEAD) & (state < HELD), grid, pressure, step
            )
            if has_fuel(state):
                fetch_ahead(particles, n, (UNBURNT,))
                heavy |= (bits(is_heavy(particles, n)) != 0) << group
                store(points, 3 * group, 0, load_vec(particles, POSITION, n))
        to_velocities(fields, grid, points, heavy)
        for n in range(first, last, WIDTH):
            if has_fuel(load(particles, STATE, n)):
                fetch_ahead(particles, n, (GRAIN, FUSE, AGE, 3, 4, 5))
                fetch_ahead(coupled, n, (BURNT, DRAG_GAIN, 3, 4, 5))
                flow = load_vec(points, (n - first) // WIDTH * 3, 0)
                _burn_and_drag_fuel(particles, coupled, n, flow, step)
        ranges[run, 0], ranges[run, 1] = key_range(coupled.view(np.uint32)[CELL, first:last])


@bare_helper
def _burn_and_drag_fuel(
    particles: np.ndarray,
    coupled: np.ndarray,
    n: int,
    flow: Vec,
    step: Record,
) -> None:
    fuel = load(particles, STATE, n) == FUEL
    unburnt, fuse = load(particles, UNBURNT, n), load(particles, FUSE, n)
    grain = maximum(load(particles, GRAIN, n), TINY)
    if bits(fuse > 0.0):
        is_hot = fuel & (load(particles, HEAT, n) >= step.ignition_heat)
        fuse = where(is_hot & (fuse == np.inf), 0.0, fuse)
        store(particles, FUSE, n, maximum(fuse - step.h, 0.0))
    lit = minimum(minimum(load(particles, AGE, n), 0.0), -fuse) + step.h
    store(coupled, BURNT, n, where(fuel, clamp(lit * step.burn_rate / grain, 0.0, unburnt), 0.0))

    heavy = is_heavy(particles, n)
    if bits(heavy):
        velocity = load_vec(particles, VELOCITY, n)
        velocity += where(heavy, triple(step.gravity) * step.h, 0.0)
        slip = velocity - flow
        # With the speed at the start of the step, this is the exact solution for drag alone.
        drag = length(slip) * (step.drag * step.h)
        share = where(heavy, drag / (drag + unburnt * grain), 0.0)
        # In a streamer, it acts only for the part of the step after the fuse runs out.
        dropped = 1.0 - minimum(fuse / step.h, 1.0)
        share = where((fuse > 0.0) & (fuse < np.inf), share * dropped, share)
        impulse = where(heavy, slip * share, 0.0)
        store(particles, VELOCITY, n, velocity - impulse)
        store(coupled, MOMENTUM, n, impulse * unburnt)
        store(coupled, DRAG_GAIN, n, share)


@routine
def _heat_exchange(
    particles: np.ndarray, coupled: np.ndarray, n: int, step: Record
) -> tuple[Lanes, Lanes, Vec]:
    """Return the heat that sixteen particles keep, and the share of their cells' that they gain.

    Also returns what they add to their cells' sums of heat.
    """
    state, heat = load(particles, STATE, n), load(particles, HEAT, n)
    fuel, soot_mass = state == FUEL, step.soot_yield / max(step.soot_count, 1)
    before, burnt = splat(soot_mass), splat(0.0)
    if has_fuel(state):
        unburnt, burnt = load(particles, UNBURNT, n), load(coupled, BURNT, n)
        before = where(fuel, unburnt + soot_pending(step, unburnt) * step.soot_yield, before)
    after = before - burnt * (1 - step.soot_yield)
    conductance = where(fuel, step.conductance, soot_mass * step.soot_conductance) * step.h
    scale = 1.0 / maximum(after + conductance, TINY)
    kept, gain = (before * heat + burnt * step.heat_yield) * scale, conductance * scale
    return (
        where(fuel | (state == SOOT), kept, heat),
        gain,
        vec(conductance * kept, gain * after, burnt),
    )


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
def particles_to_grid(
    start: int,
    stop: int,
    ends: np.ndarray,
    particles: np.ndarray,
    count: int,
    coupled: np.ndarray,
    ranges: np.ndarray,
    step: Record,
    sums: np.ndarray,
    marks: np.ndarray,
    cell_results: np.ndarray,
    fields: np.ndarray,
    pressure: np.ndarray,
    changed: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Sum and solve for some ranges of cells, which lie between the `ends`.

    Each lists so many `counts` of cells in `changed`, from the offset of its first cell on.
    """
    for n in range(start, stop):
        low, high, spare = ends[n], ends[n + 1], len(cell_results) + n * BIT_RUN
        _scatter(low, high, spare, particles, count, coupled, ranges, step, sums, marks)
        counts[n] = _solve_cells(
            low, high, marks, sums, cell_results, fields, pressure, step, changed[low:]
        )


@bare_helper
def _scatter(
    low: int,
    high: int,
    spare: int,
    particles: np.ndarray,
    count: int,
    coupled: np.ndarray,
    ranges: np.ndarray,
    step: Record,
    sums: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Sum the contributions to the cells from `low` up to `high` in order, and mark those cells.

    What belongs to other cells goes to some from `spare` on, which is quicker than a branch.
    """
    cells, own = coupled.view(np.uint32)[CELL], scratch().view(np.int32)
    for run in range(len(ranges)):
        if ranges[run, 0] >= high or ranges[run, 1] < low:
            continue
        for n in range(run * RUN, min((run + 1) * RUN, count), WIDTH):
            fetch_ahead(coupled, n, (CELL,))
            fetch_ahead(particles, n, (STATE, HEAT))
            found = np.bool_(False)
            for lane in range(WIDTH):
                cell = cells[np.uint64(n + lane)]
                is_own = np.uint32(cell - low) < np.uint32(high - low)
                own[0, lane], found = np.uint32(cell if is_own else spare + lane), found | is_own
            if not found:
                continue
            if has_fuel(load(particles, STATE, n)):
                fetch_ahead(particles, n, (UNBURNT,))
                fetch_ahead(coupled, n, (BURNT, DRAG_GAIN, 3, 4, 5))
                if bits(is_heavy(particles, n)):
                    mass = load(coupled, DRAG_GAIN, n) * load(particles, UNBURNT, n)
                    momentum = load_vec(coupled, MOMENTUM, n)
                    _mark(marks, own, np.int64(_DRAGGED))
                    float4.scatter_add(sums[_OF_MOMENTUM], own, 0, 0, momentum)
                    float4.scatter_add(sums[_OF_MASS], own, 0, 0, vec(mass, 0.0, 0.0))
            heat = _heat_exchange(particles, coupled, n, step)[2]
            float4.scatter_add(sums[_OF_HEAT], own, 0, 0, heat)
            _mark(marks, own, np.int64(_COUPLED))


@bare_helper
def _mark(marks: np.ndarray, cells: np.ndarray, byte: int) -> None:
    """Set one byte of sixteen cells' marks. A bit would have to wait for the last one set."""
    for lane in range(WIDTH):
        marks.view(np.uint8)[np.uint64(2 * np.uint32(cells[0, lane]) + byte)] = 1


@bare_helper
def _solve_cells(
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
        waiting = having_bit(marks, first, np.uint16(1 << 8 * _COUPLED))
        while waiting:
            cell = np.uint32(first + trailing_zeros(waiting))
            waiting &= waiting - 1
            total, mass = sums[_OF_HEAT, cell], np.float32(0)
            if marks[cell] >> 8 * _DRAGGED:
                mass = sums[_OF_MASS, cell, 0]
            heat = step.air_capacity * fields[GAS_HEAT, cell] + total[_WEIGHTED_HEAT]
            capacity = step.air_capacity + total[_CAPACITY]
            fields[GAS_HEAT, cell] = cell_results[cell, 3] = heat / capacity
            for axis in range(3):
                cell_results[cell, axis] = 0
            if total[_BURNT] or mass:
                changed[np.uint64(count)], count = cell, count + 1
                pressure[EXPANSION, cell] += total[_BURNT] * step.gas_yield / step.h
                for axis in range(3):
                    change = sums[_OF_MOMENTUM, cell, axis] / (step.air_mass + mass)
                    cell_results[cell, axis], sums[_OF_MOMENTUM, cell, axis] = change, 0
                    fields[axis, cell] += _HALF * change
                sums[_OF_MASS, cell, 0] = 0
            total[_WEIGHTED_HEAT] = total[_CAPACITY] = total[_BURNT] = marks[cell] = 0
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
def gather(
    particles: np.ndarray, coupled: np.ndarray, cell_results: np.ndarray, n: int, step: Record
) -> Vec:
    """Give sixteen particles their shares of their cells' heat. Cell 0's results are zero.

    Returns the velocities of those that are fuel, with their shares of their cells' changes.
    """
    for upcoming in coupled.view(np.uint32)[CELL, n + WIDTH : n + 2 * WIDTH]:
        prefetch(cell_results, upcoming, 0)
    change, heat = float4.gather(cell_results, coupled.view(np.int32), CELL, n)
    kept, gain, _ = _heat_exchange(particles, coupled, n, step)
    store(particles, HEAT, n, kept + gain * heat)
    velocity = vec(0.0, 0.0, 0.0)
    if has_fuel(load(particles, STATE, n)):
        fetch_ahead(particles, n, (UNBURNT,))
        fetch_ahead(coupled, n, (BURNT, DRAG_GAIN))
        velocity = load_vec(particles, VELOCITY, n)
        if bits(is_heavy(particles, n)):
            velocity += change * load(coupled, DRAG_GAIN, n)
    return velocity
