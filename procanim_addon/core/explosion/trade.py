"""Burning, and what particles and gas give each other: momentum, heat and new gas.

The exchange is implicit. Each particle makes its cell an offer, the cell settles on its new
velocity and heat given all of them, and `motion` then lets the particles take their share of that.
So nothing overshoots at any step or loading, and what one side loses the other gains.
"""

from __future__ import annotations

import numpy as np

from .. import randomness
from ..gas import layout as gas
from ..gas.projection import EXPANSION, GAS
from ..gas.sampling import in_cells, velocity_at
from ..jit import bare_helper, bare_kernel
from ..vectors import Record
from . import layout as at

_ZERO, _ONE = np.float32(0), np.float32(1)
_JITTER_STREAM = 2**20


@bare_helper
def _place_of(grid: Record, x: float, y: float, z: float) -> int:
    i, j, k = in_cells(grid, x, 0), in_cells(grid, y, 1), in_cells(grid, z, 2)
    return grid.first + np.int32(i) * grid.stride[0] + np.int32(j) * grid.stride[1] + np.int32(k)


@bare_helper
def soot_given(step: Record, left: np.float32) -> int:
    """How many soot particles a fuel particle has given off."""
    return int((_ONE - left) * np.float32(step.soot_count))


@bare_helper
def unreleased(step: Record, left: np.float32) -> np.float32:
    """The burnt share of a fuel particle whose soot is still with it."""
    return _ONE - left - np.float32(soot_given(step, left)) / np.float32(max(step.soot_count, 1))


@bare_helper
def _masses(step: Record, soot: bool, left: np.float32, burnt: np.float32) -> tuple:
    """Before and after burning, and the conductance times the step, in the same unit."""
    if soot:
        mass = step.soot_yield / np.float32(step.soot_count)
        return mass, mass, mass * step.soot_exchange * step.h
    before = left + step.soot_yield * unreleased(step, left)
    return before, before - burnt * (_ONE - step.soot_yield), step.exchange * step.h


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
    """Burn, and move each particle toward the gas as it is now."""
    whole, places = particles.view(np.int32), trades.view(np.int32)[at.PLACE]
    is_gas, stream = pressure[GAS], randomness.stream(step.seed, _JITTER_STREAM + step.number)
    for n in range(np.uint64(start), np.uint64(stop)):
        state = particles[at.STATE, n]
        places[n], trades[at.BURNT, n], trades[at.DRAGGING, n] = 0, 0, 0
        if state != at.SOOT and state != at.FUEL:
            continue
        x, y, z = particles[0, n], particles[1, n], particles[2, n]
        place = _place_of(grid, x, y, z)
        if is_gas[place]:
            # One of the eight nearest cells, each as often as linear interpolation would weigh it.
            whole[at.HOME, n] = place
            a, b, c = randomness.three_shares(stream, np.uint32(whole[at.ID, n]))
            half = np.float32(0.5)
            cell = grid.cell
            near = _place_of(
                grid, x + (a - half) * cell, y + (b - half) * cell, z + (c - half) * cell
            )
            place = near if is_gas[near] else place
        elif whole[at.HOME, n]:
            place = whole[at.HOME, n]  # Which is on its own side of a thin wall.
        places[n] = place

        left, heat, burnt = particles[at.LEFT, n], particles[at.HEAT, n], _ZERO
        if state == at.FUEL:
            fuse = _ZERO if heat >= step.ignition else particles[at.FUSE, n]
            lit = min(step.h + min(particles[at.AGE, n], _ZERO), step.h - fuse)
            burnt = min(max(lit, _ZERO) * step.burn_rate / particles[at.GRAIN, n], left)
            particles[at.FUSE, n], trades[at.BURNT, n] = max(fuse - step.h, _ZERO), burnt
            if left >= at.RIDES:
                _drag(particles, trades, n, grid, fields, step)
        before, after, conductance = _masses(step, state == at.SOOT, left, burnt)
        scale = _ONE / max(after + conductance, np.float32(1e-12))
        particles[at.HEAT, n] = (before * heat + burnt * step.heat_yield) * scale
        trades[at.WARMING, n] = conductance * scale


@bare_helper
def _drag(
    particles: np.ndarray,
    trades: np.ndarray,
    n: int,
    grid: Record,
    fields: np.ndarray,
    step: Record,
) -> None:
    air = velocity_at(fields, grid, particles[0, n], particles[1, n], particles[2, n])
    square, mass = _ZERO, particles[at.LEFT, n]
    for axis in range(3):
        particles[at.VELOCITY + axis, n] += step.gravity[axis] * step.h
        slip = particles[at.VELOCITY + axis, n] - air[axis]
        square += slip * slip
    # With the speed at the start of the step, this is the exact solution for drag alone.
    grip = step.drag * np.sqrt(square) * step.h
    share = grip / (grip + mass * particles[at.GRAIN, n])
    trades[at.DRAGGING, n] = share
    for axis in range(3):
        given = share * (particles[at.VELOCITY + axis, n] - air[axis])
        particles[at.VELOCITY + axis, n] -= given
        trades[at.OFFER + axis, n] = mass * given


@bare_kernel
def gather(
    count: int,
    particles: np.ndarray,
    trades: np.ndarray,
    step: Record,
    sums: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add up the offers, on one thread to fix their order. Returns how many cells got any."""
    places, found = trades.view(np.int32)[at.PLACE], 0
    for n in range(np.uint64(count)):
        place = np.uint64(places[n])
        if not place:
            continue
        if sums[place, at.CELL_CAPACITY] == 0:
            touched[found], sums[place, at.CELL_CAPACITY] = place, np.float32(1e-30)
            found += 1
        left, burnt = particles[at.LEFT, n], trades[at.BURNT, n]
        _, after, conductance = _masses(step, particles[at.STATE, n] == at.SOOT, left, burnt)
        sums[place, at.CELL_HEAT] += conductance * particles[at.HEAT, n]
        sums[place, at.CELL_CAPACITY] += trades[at.WARMING, n] * after
        sums[place, at.CELL_BURNT] += burnt
        if trades[at.DRAGGING, n]:
            sums[place, at.CELL_MASS] += trades[at.DRAGGING, n] * left
            for axis in range(3):
                sums[place, at.CELL_PUSH + axis] += trades[at.OFFER + axis, n]
    return found


@bare_kernel
def settle(
    touched: np.ndarray,
    sums: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    pressure: np.ndarray,
    step: Record,
) -> None:
    """Change the gas, and leave in `sums` its new heat and its change of velocity."""
    for place in touched:
        held = step.air_capacity * fields[gas.HEAT, place] + sums[place, at.CELL_HEAT]
        heat = held / (step.air_capacity + sums[place, at.CELL_CAPACITY])
        fields[gas.HEAT, place] = sums[place, at.CELL_HEAT] = heat
        pressure[EXPANSION, place] += sums[place, at.CELL_BURNT] * step.gas_yield / step.h
        if sums[place, at.CELL_MASS]:
            for axis in range(3):
                change = sums[place, at.CELL_PUSH + axis] / (
                    step.air_mass + sums[place, at.CELL_MASS]
                )
                sums[place, at.CELL_PUSH + axis] = change
                fields[axis, place] += 0.5 * change
                fields[axis, place + grid.stride[axis]] += 0.5 * change


@bare_helper
def accept(particles: np.ndarray, trades: np.ndarray, sums: np.ndarray, place: int, n: int) -> None:
    """A particle's share of what its cell settled on."""
    particles[at.HEAT, n] += trades[at.WARMING, n] * sums[place, at.CELL_HEAT]
    if trades[at.DRAGGING, n]:
        for axis in range(3):
            push = sums[place, at.CELL_PUSH + axis]
            particles[at.VELOCITY + axis, n] += trades[at.DRAGGING, n] * push


@bare_kernel
def clear(touched: np.ndarray, sums: np.ndarray, pressure: np.ndarray) -> None:
    for place in touched:
        pressure[EXPANSION, place] = 0
        for column in range(at.CELL_COLUMNS):
            sums[place, column] = 0
