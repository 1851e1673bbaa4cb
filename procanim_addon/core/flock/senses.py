"""The three local rules: what each boid makes of its neighbours."""

from __future__ import annotations

import numpy as np

from ..jit import kernel
from ..lanes import WIDTH, load, load_vec, most, splat, splat_vec, store, vec, where
from ..neighbours import search, shortest, work_space
from ..vectors import Record, fraction, unit
from . import layout as at

#: Boids closer than this share of the range are at one spot, with no direction between them.
_SAME_SPOT = 1e-6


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
    """Fill `senses` for the leaves from `start` to `stop` (see `layout`)."""
    found, squares, best, stack = work_space(query)
    touching = np.float32((_SAME_SPOT * query.range) ** 2)
    for leaf in range(start, stop):
        i = leaf * WIDTH
        position, velocity = load_vec(state, at.POSITION, i), load_vec(state, at.VELOCITY, i)
        rows = search(
            state, boxes, levels, leaf, unit(velocity), query, found, squares, best, stack
        )

        offsets = velocities = push = vec(0.0, 0.0, 0.0)
        count = alarmed = overlaps = splat(0.0)
        for row in range(rows):
            other = found[row]
            square = load(squares, row, 0)
            near = square < np.inf
            offset = shortest(splat_vec(state, at.POSITION, other) - position, query)
            count = where(near, count + 1.0, count)
            offsets = where(near, offsets + offset, offsets)
            velocities = where(near, velocities + splat_vec(state, at.VELOCITY, other), velocities)
            push -= offset * (1.0 / most(square, touching))
            overlaps = where(square <= touching, 1.0, overlaps)
            if at.STARTLE_NOTICED < state[at.STARTLED, other] < at.STARTLE_OVER:
                alarmed = where(near, alarmed + 1.0, alarmed)

        # Boids at one spot each leave by a direction of their own.
        away = fraction(vec(1.0, 97.0, 2311.0) * load(state, at.QUIRK, i)) - 0.5
        push += away * (overlaps / (_SAME_SPOT * query.range))
        share = 1.0 / most(count, 1.0)
        store(senses, at.COHESION, i, offsets * share)
        store(senses, at.ALIGNMENT, i, where(count > 0.0, velocities * share - velocity, 0.0))
        store(senses, at.AVOIDANCE, i, push)
        store(senses, at.ALARM, i, alarmed * share)
