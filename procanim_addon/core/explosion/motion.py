"""A particle's step: its free flight, and what becomes of it after the colliders."""

from __future__ import annotations

import numpy as np

from ..colliders import layout as ball
from ..gas.flow import flow_at, in_cells
from ..gas.slabs import total
from ..jit import bare_helper, bare_kernel
from ..lanes import (
    WIDTH,
    bits,
    dot,
    lane_numbers,
    least,
    load,
    load_vec,
    most,
    splat,
    store,
    vec,
    where,
)
from ..vectors import Record, Vec, clamp, largest, triple
from . import layout as at
from .trade import accept, jitter, soot_given

#: Of a cell: how far inside a closed side a particle is kept.
_SKIN = 1e-3
#: The block has this many rows. The last three keep the velocity for those that touch nothing.
BLOCK_ROWS = ball.BALL_ROWS + 3


@bare_helper
def _kept_in(grid: Record, point: Vec) -> Vec:
    """Mirrored at a closed side, so that a charge sunk in the floor does not end up flat."""
    skin, sides = _SKIN * grid.cell, grid.open
    low = vec(sides[0, 0], sides[1, 0], sides[2, 0]) * -1e30 + skin
    high = vec(sides[0, 1], sides[1, 1], sides[2, 1]) * 1e30 + (
        triple(grid.count) * grid.cell - skin
    )
    return clamp(point + (most(low - point, 0.0) - most(point - high, 0.0)) * 2.0, low, high)


@bare_helper
def _carried(carriers: np.ndarray, index: int, point: Vec) -> Vec:
    move = carriers[index]
    turned = vec(
        dot(triple(move[0]), point), dot(triple(move[1]), point), dot(triple(move[2]), point)
    )
    return turned + vec(move[0, 3], move[1, 3], move[2, 3])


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
    carriers: np.ndarray,
    step: Record,
) -> None:
    """Fill `block` for `balls.collide`. `carriers` are the charges' moves, as (n, 3, 4)."""
    for n in range(first, last, WIDTH):
        accept(particles, trades, settled, n)
        state, age, j = load(particles, at.STATE, n), load(particles, at.AGE, n), n - first
        start, velocity = load_vec(particles, at.POSITION, n), load_vec(particles, at.VELOCITY, n)
        soot = state == at.SOOT
        riding = soot | ((state == at.FUEL) & (load(particles, at.LEFT, n) < at.RIDES))
        if bits(riding):  # Ralston's third-order method. A lower one would hollow out a vortex.
            one = flow_at(fields, grid, start)
            two = flow_at(fields, grid, start + one * (0.5 * step.h))
            three = flow_at(fields, grid, start + two * (0.75 * step.h))
            velocity = where(riding, one * (2 / 9) + two * (1 / 3) + three * (4 / 9), velocity)
        end = start + velocity * (least(age, 0.0) + step.h)
        if bits(age <= 0.0):
            # Else soot would share its parent's place for ever.
            aside = jitter(in_cells(grid, start) + lane_numbers() * 0.37, step) * step.scatter
            end, start = where(soot & (age <= 0.0), end + aside, end), _kept_in(grid, start)
        for index in range(len(carriers) if bits(state >= at.HELD) else 0):
            held, carried = state == at.HELD + index, _carried(carriers, index, start)
            end = where(held, carried, end)
            velocity = where(held, (carried - start) * (1 / step.h), velocity)
        end = _kept_in(grid, end)
        store(block, ball.TO, j, end)
        store(block, ball.BALL_ROWS, j, velocity)
        if step.among_solids:  # A straight flight at a steady speed, for a ball of no size.
            store(block, ball.FROM, j, start)
            for row in (ball.FROM_VELOCITY, ball.TO_VELOCITY):
                store(block, row, j, (end - start) * (1 / step.h))
            for row in (ball.FROM_TIME, ball.SIZE, ball.GIVE, ball.STUCK):
                store(block, row, j, splat(0.0))
            store(block, ball.TO_TIME, j, where(state == at.GONE, -1.0, 1.0))
            store(block, ball.NEWBORN, j, where((age <= 0.0) & ~soot, ball.FROM_HERE, ball.OLD))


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
        end, velocity = load_vec(block, ball.TO, j), load_vec(block, ball.BALL_ROWS, j)
        gone = state == at.GONE
        if step.among_solids:
            touched = load(block, ball.TOUCHED, j) > 0.0
            gone |= touched & (load(block, ball.KILLED, j) < np.inf)
            velocity = where(touched, load_vec(block, ball.TO_VELOCITY, j), velocity)
            # If it was pushed through a closed side: where it came from is clear of the colliders.
            out = largest(abs(end - _kept_in(grid, end))) > 0.0
            end = _kept_in(grid, where(out, load_vec(block, ball.FROM, j), end))
        outside = largest(most(-end, end - triple(grid.count) * grid.cell)) > 0.0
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
            all_due += total(due)
    return all_due


@bare_kernel
def shed(particles: np.ndarray, trades: np.ndarray, count: int) -> None:
    """Put the soot of the first `count` particles in the columns after them."""
    whole, due, column = particles.view(np.int32), trades[at.DUE], np.uint64(count)
    for n in range(np.uint64(count)):
        for _ in range(int(due[n])):
            for row in range(at.HEAT + 1):
                whole[row, column] = whole[row, n]
            whole[at.HOME, column], particles[at.STATE, column] = whole[at.HOME, n], at.SOOT
            column += np.uint64(1)
