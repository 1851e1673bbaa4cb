"""Combustion, and the two-way coupling of particles and gas: momentum, heat and expansion.

The coupling is implicit. Each particle finds its contribution to one cell (`burn_and_drag`). The
contributions are summed (`scatter`), and each cell solves for its new velocity and heat
(`solve_cells`). The particles then take their share of that (`gather`). So nothing overshoots at
any time step or mass loading, and what one side loses the other gains.
"""

from __future__ import annotations

import numpy as np

from ...compute import float4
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
    OCCUPIED,
    SUM_COLUMNS,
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

_HALF = np.float32(0.5)
#: How many particles or cells ahead their memory is prefetched.
_PREFETCH_DISTANCE = np.uint64(32)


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
) -> None:
    """Burn the fuel, drag particles toward the gas as it is, and store their contributions.

    `start` and `stop` count groups of sixteen particles.
    """
    soot_mass = step.soot_yield / max(step.soot_count, 1)
    for n in range(start * WIDTH, stop * WIDTH, WIDTH):
        state = load(particles, STATE, n)
        fuel, soot = state == FUEL, state == SOOT
        _choose_cells(particles, coupled, n, fuel | soot, grid, pressure, step)

        unburnt, heat = load(particles, UNBURNT, n), load(particles, HEAT, n)
        grain = maximum(load(particles, GRAIN, n), TINY)
        fuse = load(particles, FUSE, n)
        fuse = where(fuel & (heat >= step.ignition_heat) & (fuse == np.inf), 0.0, fuse)
        lit = minimum(minimum(load(particles, AGE, n), 0.0), -fuse) + step.h
        burnt = where(fuel, clamp(lit * step.burn_rate / grain, 0.0, unburnt), 0.0)
        store(particles, FUSE, n, maximum(fuse - step.h, 0.0))
        store(coupled, BURNT, n, burnt)

        before = where(fuel, unburnt + soot_pending(step, unburnt) * step.soot_yield, soot_mass)
        after = before - burnt * (1 - step.soot_yield)
        conductance = where(fuel, step.conductance, soot_mass * step.soot_conductance) * step.h
        scale = 1.0 / maximum(after + conductance, TINY)
        kept = (before * heat + burnt * step.heat_yield) * scale
        store(particles, HEAT, n, where(fuel | soot, kept, heat))
        store(coupled, HEAT_GAIN, n, conductance * scale)
        store(coupled, WEIGHTED_HEAT, n, conductance * kept)
        store(coupled, CAPACITY, n, conductance * scale * after)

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
    low: int, high: int, count: int, coupled: np.ndarray, sums: np.ndarray, occupied: np.ndarray
) -> int:
    """Sum the contributions to the cells from `low` up to `high`, in the particles' order.

    Returns how many cells got any, which are listed in `occupied`.
    """
    cells, found, flat = coupled.view(np.uint32)[CELL], 0, sums.reshape(-1)
    for n in range(np.uint64(count)):
        if np.uint32(cells[n] - low) >= np.uint32(high - low):
            continue
        prefetch(sums, cells[min(n + _PREFETCH_DISTANCE, np.uint64(count - 1))], 0)
        first = np.uint64(cells[n]) * np.uint64(SUM_COLUMNS)
        # Without a branch, which would be mispredicted.
        occupied[np.uint64(found)] = cells[n]
        found += flat[first + np.uint64(OCCUPIED)] == 0
        flat[first + np.uint64(OCCUPIED)] = 1
        for row in range(np.uint64(MASS)):
            flat[first + row] += coupled[row, n]
        if coupled[MASS, n]:
            for row in range(np.uint64(MASS), np.uint64(OCCUPIED)):
                flat[first + row] += coupled[row, n]
    return found


@bare_kernel
def solve_cells(
    occupied: np.ndarray,
    sums: np.ndarray,
    cell_results: np.ndarray,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
) -> int:
    """Update the gas, and put each cell's change of velocity and new heat in `cell_results`.

    Returns how many cells were accelerated or expanded, which are moved to the start of `occupied`.
    Their high faces are left to `update_high_faces`, as another thread may own those.
    """
    changed = 0
    for n in range(np.uint64(len(occupied))):
        upcoming = occupied[min(n + _PREFETCH_DISTANCE, np.uint64(len(occupied) - 1))]
        prefetch(sums, upcoming, 0)
        prefetch(cell_results, upcoming, 0)
        prefetch(fields, GAS_HEAT, upcoming)
        cell = np.uint32(occupied[n])
        total = sums[cell]
        heat = step.air_capacity * fields[GAS_HEAT, cell] + total[WEIGHTED_HEAT]
        capacity = step.air_capacity + total[CAPACITY]
        fields[GAS_HEAT, cell] = cell_results[cell, 3] = heat / capacity
        for axis in range(3):
            cell_results[cell, axis] = 0
        if total[BURNT] or total[MASS]:
            occupied[changed], changed = cell, changed + 1
            pressure[EXPANSION, cell] += total[BURNT] * step.gas_yield / step.h
            for axis in range(3):
                cell_results[cell, axis] = total[MOMENTUM + axis] / (step.air_mass + total[MASS])
                fields[axis, cell] += _HALF * cell_results[cell, axis]
        for column in range(SUM_COLUMNS):
            total[column] = 0
    return changed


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
    velocity = load_vec(particles, VELOCITY, n) + change * load(coupled, DRAG_GAIN, n)
    store(particles, VELOCITY, n, velocity)
