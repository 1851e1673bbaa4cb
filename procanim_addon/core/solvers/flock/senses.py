"""The three local rules: what each boid makes of its neighbours."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from ...compute.jit import bare_helper, kernel
from ...compute.lane_memory import pick, pick_vec
from ...compute.lanes import (
    WIDTH,
    bits,
    dot,
    load,
    load_vec,
    maximum,
    scratch,
    splat,
    splat_vec,
    store,
    vec,
    where,
)
from ...compute.vectors import Lanes, Record, Vec, fraction, unit
from ...geometry.nearest import guessing_space, nearest
from ...geometry.neighbours import search, shortest, work_space
from . import layout as at

#: Boids closer than this share of the range are at one spot, with no direction between them.
_SAME_SPOT = 1e-6

#: Sums of offsets, velocities and pushes; counts of all and of the alarmed; least and most square.
Sums: TypeAlias = tuple[Vec, Vec, Vec, Lanes, Lanes, Lanes, Lanes]


@bare_helper
def _added(
    sums: Sums, offset: Vec, velocity: Vec, startled: Lanes, square: Lanes, touching: float
) -> Sums:
    """With one more neighbour in each lane where `square` is finite."""
    offsets, velocities, push, count, alarmed, closest, reach = sums
    share = where(square < np.inf, 1.0, 0.0)
    showing = where(
        startled > at.STARTLE_NOTICED, where(startled < at.STARTLE_OVER, share, 0.0), 0.0
    )
    return (
        offsets + offset * share,
        velocities + velocity * share,
        push - offset * (1.0 / maximum(square, touching)),
        count + share,
        alarmed + showing,
        where(square < closest, square, closest),
        maximum(reach, where(square < np.inf, square, 0.0)),
    )


@bare_helper
def _barred(others: np.ndarray, first: int, work: np.ndarray) -> Lanes:
    """Infinite in each lane that names its own boid, and else zero."""
    for lane in range(WIDTH):
        work[0, lane] = np.float32(np.inf if others[lane] == np.int32(first + lane) else 0)
    return load(work, 0, 0)


@kernel
def sense(
    start: int,
    stop: int,
    state: np.ndarray,
    boxes: np.ndarray,
    levels: np.ndarray,
    query: Record,
    senses: np.ndarray,
) -> None:
    """Fill `senses` and the state's REACH for the leaves from `start` to `stop` (see `layout`)."""
    found, squares, best, stack = work_space(query)
    listed, nodes, tested, gaze, chosen = guessing_space()
    reaches, work = state[at.REACH], scratch()
    touching = np.float32((_SAME_SPOT * query.range) ** 2)
    furthest = query.range * query.range
    for leaf in range(start, stop):
        i = leaf * WIDTH
        position, velocity = load_vec(state, at.POSITION, i), load_vec(state, at.VELOCITY, i)
        heading, nothing, zero = unit(velocity), vec(0.0, 0.0, 0.0), splat(0.0)
        sums = nothing, nothing, nothing, zero, zero, splat(np.inf), zero
        if nearest(
            state, boxes, levels, leaf, heading, query, reaches, listed, nodes, tested, gaze, chosen
        ):
            for slot in range(query.cap):
                others = chosen[slot]
                offset = pick_vec(state, at.POSITION, others) - position
                square = dot(offset, offset)
                if bits(square == 0.0):
                    square += _barred(others, i, work)
                square = where(square < furthest, square, np.inf)
                theirs = pick_vec(state, at.VELOCITY, others)
                startled = pick(state, at.STARTLED, others)
                sums = _added(sums, offset, theirs, startled, square, touching)
        else:
            rows = search(state, boxes, levels, leaf, heading, query, found, squares, best, stack)
            for row in range(rows):
                other = found[row]
                offset = shortest(splat_vec(state, at.POSITION, other) - position, query)
                theirs = splat_vec(state, at.VELOCITY, other)
                startled = splat(state[at.STARTLED, other])
                sums = _added(sums, offset, theirs, startled, load(squares, row, 0), touching)

        offsets, velocities, push, count, alarmed, closest, reach = sums
        # Boids at one spot each leave by a direction of their own.
        away = fraction(vec(1.0, 97.0, 2311.0) * load(state, at.QUIRK, i)) - 0.5
        push += away * where(closest <= touching, 1 / (_SAME_SPOT * query.range), 0.0)
        share = 1.0 / maximum(count, 1.0)
        store(senses, at.COHESION, i, offsets * share)
        store(senses, at.ALIGNMENT, i, where(count > 0.0, velocities * share - velocity, 0.0))
        store(senses, at.AVOIDANCE, i, push)
        store(senses, at.ALARM, i, alarmed * share)
        store(state, at.REACH, i, where(count < query.cap, furthest, reach))
