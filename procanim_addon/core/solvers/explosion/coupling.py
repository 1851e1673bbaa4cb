"""Burning, and what particles and gas give each other: momentum, heat and new gas.

The exchange is implicit. Each particle makes its cell an offer, the cell settles on its new
velocity and heat given all of them, and `motion` then lets the particles take their share of that.
So nothing overshoots at any step or loading, and what one side loses the other gains.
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
from ...physics.gas import layout as gas
from ...physics.gas.interpolation import cell_offsets, grid_coordinates, velocity_at
from ...physics.gas.projection import EXPANSION, IS_GAS
from . import layout as at

_HALF = np.float32(0.5)
#: How many particles or cells ahead their memory is sent for.
_AHEAD = np.uint64(32)


@bare_helper
def soot_given(step: Record, left: Lanes) -> Lanes:
    """How many soot particles a fuel particle has given off."""
    return floor((1.0 - left) * step.soot_count)


@bare_helper
def unreleased(step: Record, left: Lanes) -> Lanes:
    """The burnt share of a fuel particle whose soot is still with it."""
    return 1.0 - left - soot_given(step, left) / max(step.soot_count, 1)


@bare_helper
def jitter(cells: Vec, step: Record) -> Vec:
    """From -0.5 to 0.5: the far digits of a place, which are as good as random."""
    digits = fraction(cells)
    mixed = vec(
        dot(digits, vec(113.7, 271.9, 419.3)),
        dot(digits, vec(347.1, 131.3, 229.7)),
        dot(digits, vec(199.9, 389.3, 157.1)),
    )
    return fraction(mixed + triple(step.phase)) - 0.5


@bare_kernel
def offer(
    start: int,
    stop: int,
    particles: np.ndarray,
    trades: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
) -> None:
    """Burn, and move each particle toward the gas as it is. `start` and `stop` count lanes."""
    soot_mass = step.soot_yield / max(step.soot_count, 1)
    for n in range(start * WIDTH, stop * WIDTH, WIDTH):
        state = load(particles, at.STATE, n)
        fuel, soot = state == at.FUEL, state == at.SOOT
        _choose_cells(particles, trades, n, fuel | soot, grid, pressure, step)

        left, heat = load(particles, at.LEFT, n), load(particles, at.HEAT, n)
        grain = maximum(load(particles, at.GRAIN, n), TINY)
        fuse = where(fuel & (heat >= step.ignition), 0.0, load(particles, at.FUSE, n))
        lit = minimum(minimum(load(particles, at.AGE, n), 0.0), -fuse) + step.h
        burnt = where(fuel, clamp(lit * step.burn_rate / grain, 0.0, left), 0.0)
        store(particles, at.FUSE, n, maximum(fuse - step.h, 0.0))
        store(trades, at.BURNT, n, burnt)

        before = where(fuel, left + unreleased(step, left) * step.soot_yield, soot_mass)
        after = before - burnt * (1 - step.soot_yield)
        conductance = where(fuel, step.exchange, soot_mass * step.soot_exchange) * step.h
        scale = 1.0 / maximum(after + conductance, TINY)
        kept = (before * heat + burnt * step.heat_yield) * scale
        store(particles, at.HEAT, n, where(fuel | soot, kept, heat))
        store(trades, at.WARMING, n, conductance * scale)
        store(trades, at.HEAT_OFFERED, n, conductance * kept)
        store(trades, at.CAPACITY, n, conductance * scale * after)

        heavy, share = fuel & (left >= at.RIDES), splat(0.0)
        if bits(heavy):
            velocity = load_vec(particles, at.VELOCITY, n)
            velocity += where(heavy, triple(step.gravity) * step.h, 0.0)
            slip = velocity - velocity_at(fields, grid, load_vec(particles, at.POSITION, n))
            # With the speed at the start of the step, this is the exact solution for drag alone.
            grip = length(slip) * (step.drag * step.h)
            share = where(heavy, grip / (grip + left * grain), 0.0)
            given = where(heavy, slip * share, 0.0)
            store(particles, at.VELOCITY, n, velocity - given)
            store(trades, at.PUSH, n, given * left)  # It is read only where there is mass.
        store(trades, at.DRAGGING, n, share)
        store(trades, at.MASS, n, share * left)


@bare_helper
def _choose_cells(
    particles: np.ndarray,
    trades: np.ndarray,
    n: int,
    free: Mask,
    grid: Record,
    pressure: np.ndarray,
    step: Record,
) -> None:
    """One of the eight nearest cells, each as often as linear interpolation would weigh it."""
    point = load_vec(particles, at.POSITION, n)
    cells = grid_coordinates(grid, point)
    near = grid_coordinates(grid, point + jitter(cells, step) * grid.cell)
    store(trades, at.PLACE, n, where(free, cell_offsets(grid, near), 0.0))
    if not step.among_solids:
        return
    work = scratch()
    store(work, 0, 0, cell_offsets(grid, cells))
    owns, homes = work.view(np.int32)[0], particles.view(np.int32)[at.HOME, n:]
    places, is_gas = trades.view(np.int32)[at.PLACE, n:], pressure[IS_GAS]
    for lane in range(WIDTH):
        place, own = np.uint32(places[lane]), np.uint32(owns[lane])
        if place and is_gas[own]:
            homes[lane], places[lane] = own, place if is_gas[place] else own
        elif place:
            places[lane] = homes[lane] or own  # Home is on its own side of a thin wall.


@bare_kernel
def gather(
    low: int, high: int, count: int, trades: np.ndarray, sums: np.ndarray, touched: np.ndarray
) -> int:
    """Add up the offers to the places from `low` up to `high`, in the particles' order.

    Returns how many cells got any, which are listed in `touched`.
    """
    places, found, flat = trades.view(np.uint32)[at.PLACE], 0, sums.reshape(-1)
    for n in range(np.uint64(count)):
        if np.uint32(places[n] - low) >= np.uint32(high - low):
            continue
        prefetch(sums, places[min(n + _AHEAD, np.uint64(count - 1))], 0)
        first = np.uint64(places[n]) * np.uint64(at.CELL_COLUMNS)
        # Without a branch, which could not be foreseen.
        touched[np.uint64(found)] = places[n]
        found += flat[first + np.uint64(at.OFFERS)] == 0
        flat[first + np.uint64(at.OFFERS)] = 1
        for row in range(np.uint64(at.MASS)):
            flat[first + row] += trades[row, n]
        if trades[at.MASS, n]:
            for row in range(np.uint64(at.MASS), np.uint64(at.OFFERS)):
                flat[first + row] += trades[row, n]
    return found


@bare_kernel
def settle(
    touched: np.ndarray,
    sums: np.ndarray,
    settled: np.ndarray,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
) -> int:
    """Change the gas, and put each cell's change of velocity and new heat in `settled`.

    Returns how many cells were pushed or swollen, which are moved to the start of `touched`. Their
    high faces are left to `push_high_faces`, as another thread may have those.
    """
    busy = 0
    for n in range(np.uint64(len(touched))):
        coming = touched[min(n + _AHEAD, np.uint64(len(touched) - 1))]
        prefetch(sums, coming, 0)
        prefetch(settled, coming, 0)
        prefetch(fields, gas.HEAT, coming)
        place = np.uint32(touched[n])
        own = sums[place]
        held = step.air_capacity * fields[gas.HEAT, place] + own[at.HEAT_OFFERED]
        fields[gas.HEAT, place] = settled[place, 3] = held / (step.air_capacity + own[at.CAPACITY])
        for axis in range(3):
            settled[place, axis] = 0
        if own[at.BURNT] or own[at.MASS]:
            touched[busy], busy = place, busy + 1
            pressure[EXPANSION, place] += own[at.BURNT] * step.gas_yield / step.h
            for axis in range(3):
                settled[place, axis] = own[at.PUSH + axis] / (step.air_mass + own[at.MASS])
                fields[axis, place] += _HALF * settled[place, axis]
        for column in range(at.CELL_COLUMNS):
            own[column] = 0
    return busy


@bare_kernel
def push_high_faces(
    start: int, stop: int, busy: np.ndarray, settled: np.ndarray, grid: Record, fields: np.ndarray
) -> None:
    for place in busy[start:stop]:
        for axis in range(3):
            change = settled[np.uint32(place), axis]
            fields[axis, np.uint64(place + grid.stride[axis])] += _HALF * change


@bare_helper
def accept(particles: np.ndarray, trades: np.ndarray, settled: np.ndarray, n: int) -> None:
    """Sixteen particles' shares of what their cells settled on. Place 0 settles on zero."""
    for coming in trades.view(np.uint32)[at.PLACE, n + WIDTH : n + 2 * WIDTH]:
        prefetch(settled, coming, 0)
    push, heat = float4.gather(settled, trades.view(np.int32), at.PLACE, n)
    store(particles, at.HEAT, n, load(particles, at.HEAT, n) + load(trades, at.WARMING, n) * heat)
    velocity = load_vec(particles, at.VELOCITY, n) + push * load(trades, at.DRAGGING, n)
    store(particles, at.VELOCITY, n, velocity)
