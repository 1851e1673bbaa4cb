"""A particle's step: its free flight, and what becomes of it after the colliders."""

from __future__ import annotations

import numpy as np

from .. import randomness
from ..colliders import layout as ball
from ..gas.sampling import velocity_at
from ..jit import bare_helper, bare_kernel
from ..lanes import WIDTH
from ..vectors import Record
from . import layout as at
from .trade import accept, soot_given

_SCATTER_STREAM = 7
#: Ralston's third-order method: where each stage looks ahead to, and its weight.
_AHEAD, _WEIGHTS = np.array([[0, 1 / 2, 3 / 4], [2 / 9, 1 / 3, 4 / 9]], np.float32)
#: Of a cell: how far inside a closed side a particle is kept.
_SKIN = np.float32(1e-3)


@bare_helper
def _kept_in(grid: Record, place: np.float32, axis: int) -> np.float32:
    """Mirrored at a closed side, so that a charge sunk in the floor does not end up flat."""
    low = _SKIN * grid.cell
    high = np.float32(grid.count[axis]) * grid.cell - low
    if place < low and not grid.open[axis, 0]:
        return min(low + (low - place), high)
    if place > high and not grid.open[axis, 1]:
        return max(high - (place - high), low)
    return place


@bare_kernel
def fly(
    particles: np.ndarray,
    trades: np.ndarray,
    sums: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    grid: Record,
    fields: np.ndarray,
    carriers: np.ndarray,
    step: Record,
) -> None:
    """Fill `block` for `balls.collide`. `carriers` are the charges' moves, as (n, 3, 4)."""
    count, places = last - first, trades.view(np.int32)[at.PLACE]
    states, ages = particles[at.STATE, first:last], particles[at.AGE, first:last]
    for j in range(np.uint64(count)):
        n = np.uint64(first) + j
        if places[n]:
            accept(particles, trades, sums, np.uint64(places[n]), n)
        for axis in range(3):
            block[ball.FROM + axis, j] = particles[axis, n]
            block[ball.TO_VELOCITY + axis, j] = particles[at.VELOCITY + axis, n]
        riding = states[j] == at.SOOT or (states[j] == at.FUEL and particles[at.LEFT, n] < at.RIDES)
        block[ball.GIVE, j] = riding
        if riding:
            for axis in range(3):
                block[ball.TO_VELOCITY + axis, j] = block[ball.FROM_VELOCITY + axis, j] = 0

    # Stage by stage, so that the processor can overlap the look-ups of many particles.
    for stage in range(3):
        ahead, weight = _AHEAD[stage] * step.h, _WEIGHTS[stage]
        for j in range(np.uint64(count)):
            if not block[ball.GIVE, j]:
                continue
            x = block[ball.FROM, j] + block[ball.FROM_VELOCITY, j] * ahead
            y = block[ball.FROM + 1, j] + block[ball.FROM_VELOCITY + 1, j] * ahead
            z = block[ball.FROM + 2, j] + block[ball.FROM_VELOCITY + 2, j] * ahead
            air = velocity_at(fields, grid, x, y, z)
            for axis in range(3):
                block[ball.FROM_VELOCITY + axis, j] = air[axis]
                block[ball.TO_VELOCITY + axis, j] += air[axis] * weight

    stream, ids = randomness.stream(step.seed, _SCATTER_STREAM), particles.view(np.uint32)[at.ID]
    for j in range(np.uint64(count)):
        seconds = step.h + min(ages[j], np.float32(0))
        for axis in range(3):
            block[ball.TO + axis, j] = block[axis, j] + block[ball.TO_VELOCITY + axis, j] * seconds
        if states[j] == at.SOOT and ages[j] == 0:
            # Else it would share its parent's place for ever.
            aside = randomness.three_shares(stream, ids[np.uint64(first) + j])
            for axis in range(3):
                block[ball.TO + axis, j] += (aside[axis] - 0.5) * step.scatter
        elif states[j] >= at.HELD:
            move = carriers[int(states[j]) - at.HELD]
            for axis in range(3):
                place = move[axis, 3] + move[axis, 0] * block[0, j] + move[axis, 1] * block[1, j]
                block[ball.TO + axis, j] = place + move[axis, 2] * block[2, j]
                speed = (block[ball.TO + axis, j] - block[axis, j]) / step.h
                block[ball.TO_VELOCITY + axis, j] = speed
        for axis in range(3):
            if ages[j] <= 0:
                block[axis, j] = _kept_in(grid, block[axis, j], axis)
            block[ball.TO + axis, j] = _kept_in(grid, block[ball.TO + axis, j], axis)


@bare_kernel
def face_colliders(
    particles: np.ndarray, first: int, last: int, block: np.ndarray, step: Record
) -> None:
    """Complete `block`: a straight flight at a steady speed, for a ball of no size."""
    for j in range(last - first):
        for axis in range(3):
            speed = (block[ball.TO + axis, j] - block[ball.FROM + axis, j]) / step.h
            block[ball.FROM_VELOCITY + axis, j] = speed
            # `land` takes the colliders' change to this from the velocity.
            block[ball.BALL_ROWS + axis, j] = block[ball.TO_VELOCITY + axis, j]
            block[ball.TO_VELOCITY + axis, j] = speed
        alive = particles[at.STATE, first + j] != at.GONE
        block[ball.FROM_TIME, j], block[ball.TO_TIME, j] = 0, 1 if alive else -1
        block[ball.SIZE, j] = block[ball.GIVE, j] = block[ball.STUCK, j] = 0
        newborn = particles[at.AGE, first + j] <= 0 and particles[at.STATE, first + j] != at.SOOT
        block[ball.NEWBORN, j] = ball.FROM_HERE if newborn else ball.OLD
    for j in range(last - first, last - first + WIDTH):
        for row in range(ball.TOUCHED):
            block[row, j] = 0
        block[ball.TO_TIME, j] = -1


@bare_kernel
def land(
    particles: np.ndarray,
    trades: np.ndarray,
    first: int,
    last: int,
    block: np.ndarray,
    grid: Record,
    step: Record,
    collided: bool,
) -> int:
    """Put the end of the flight into the particles, and return how much soot is due."""
    due = 0
    for j in range(np.uint64(last - first)):
        n = np.uint64(first) + j
        state = particles[at.STATE, n]
        if state == at.GONE:
            continue
        touched = collided and block[ball.TOUCHED, j] > 0
        gone = touched and block[ball.KILLED, j] < np.inf
        speeds = ball.BALL_ROWS if collided and not touched else ball.TO_VELOCITY
        for axis in range(3):
            place = block[ball.TO + axis, j]
            if touched and place != _kept_in(grid, place, axis):
                # It slid out of the domain. Where it came from is clear of the colliders.
                for other in range(3):
                    block[ball.TO + other, j] = block[ball.FROM + other, j]
        for axis in range(3):
            place = particles[axis, n] = _kept_in(grid, block[ball.TO + axis, j], axis)
            particles[at.VELOCITY + axis, n] = block[speeds + axis, j]
            outside = place < 0 or place > np.float32(grid.count[axis]) * grid.cell
            gone |= outside and state < at.HELD
        particles[at.AGE, n] += step.h
        if gone or (state == at.SOOT and particles[at.AGE, n] >= step.life):
            particles[at.STATE, n], trades[at.BURNT, n] = at.GONE, 0
        elif trades[at.BURNT, n]:
            left = particles[at.LEFT, n]
            due += soot_given(step, left - trades[at.BURNT, n]) - soot_given(step, left)
    return due


@bare_kernel
def shed(
    particles: np.ndarray, trades: np.ndarray, first: int, last: int, column: int, step: Record
) -> None:
    """Take what has burnt from the fuel, and put its soot in the columns from `column` on."""
    whole = particles.view(np.int32)
    for n in range(first, last):
        if not trades[at.BURNT, n]:
            continue
        before = particles[at.LEFT, n]
        left = particles[at.LEFT, n] = before - trades[at.BURNT, n]
        for _ in range(soot_given(step, left) - soot_given(step, before)):
            for row in (0, 1, 2, 3, 4, 5, at.HEAT, at.GRAIN, at.HOME):
                whole[row, column] = whole[row, n]
            particles[at.STATE, column] = at.SOOT
            column += 1
        if left <= 0:
            particles[at.STATE, n] = at.GONE
