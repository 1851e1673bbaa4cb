"""Reynolds's (1987) three local rules: cohesion, alignment and avoidance (his separation)."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, kernel, parallel
from ...compute.lane_memory import prefetch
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
from ...geometry.knn import k_nearest, new_knn_workspace
from ...geometry.knn_intrinsics import pick_rows
from ...geometry.neighbours import minimum_image, new_workspace, search
from ...geometry.point_bvh import Points
from .boid_state import (
    KNN_GUESS,
    POSITION,
    RANDOM,
    SINCE_STARTLE,
    STARTLE_NOTICED,
    STARTLE_OVER,
    VELOCITY,
)

# Rows of the table that `evaluate_rules` fills, one column a boid.
COHESION, ALIGNMENT, AVOIDANCE = 0, 3, 6  # 3 rows each: the forces, before gain and weight.
ALARM = 9  # The fraction of its neighbours that are showing a startle.
RULE_ROWS = 10

#: Boids closer than this fraction of the range are at one spot, with no direction between them.
_SAME_SPOT = 1e-6
#: The rows of a neighbour's state that a boid sees.
_SEEN = (*range(POSITION, POSITION + 3), *range(VELOCITY, VELOCITY + 3), SINCE_STARTLE)


class _Sums(NamedTuple):
    """Sums over the neighbours of sixteen boids."""

    offsets: Vec
    velocities: Vec
    push: Vec
    neighbours: Lanes
    alarmed: Lanes
    min_square: Lanes
    max_square: Lanes


def evaluate_rules(boids: Points, query: Record, rules: np.ndarray) -> None:
    """Fill `rules` (RULE_ROWS, padded count) from each boid's neighbours, and update KNN_GUESS.

    `boids.table` has the rows of `boid_state`, and `query` is from `neighbours.new_query`.
    """
    leaves = boids.table.shape[1] // WIDTH
    # With many threads, starting the pieces one by one then takes about as long as a piece does.
    parallel(_evaluate, leaves, boids, query, rules, grain=max(3 * math.isqrt(leaves), 64))


@bare_helper
def _add_neighbour(
    sums: _Sums, offset: Vec, velocity: Vec, since_startle: Lanes, square: Lanes, same_spot: float
) -> _Sums:
    """Add one neighbour in each lane where `square`, the squared distance, is finite."""
    weight = where(square < np.inf, 1.0, 0.0)
    showing = where(
        since_startle > STARTLE_NOTICED, where(since_startle < STARTLE_OVER, weight, 0.0), 0.0
    )
    return _Sums(
        sums.offsets + offset * weight,
        sums.velocities + velocity * weight,
        sums.push - offset * (1.0 / maximum(square, same_spot)),
        sums.neighbours + weight,
        sums.alarmed + showing,
        where(square < sums.min_square, square, sums.min_square),
        maximum(sums.max_square, where(square < np.inf, square, 0.0)),
    )


@bare_helper
def _exclude_self(nearest: np.ndarray, slot: int, first: int, work: np.ndarray) -> Lanes:
    """Return infinity in each lane that names its own boid, and zero in the others."""
    for lane in range(WIDTH):
        work[0, lane] = np.float32(np.inf if nearest[slot, lane] == np.int32(first + lane) else 0)
    return load(work, 0, 0)


@bare_helper
def _prefetch(state: np.ndarray, rules: np.ndarray, i: int) -> None:
    """Start loading what the boids from column `i` on will need."""
    for row in _SEEN:
        prefetch(state, row, i + 48 * WIDTH)  # Far ahead, since they are first met as neighbours.
    for row in (RANDOM, KNN_GUESS):
        prefetch(state, row, i + 2 * WIDTH)
    for row in range(RULE_ROWS):
        prefetch(rules, row, i)


@kernel
def _evaluate(start: int, stop: int, boids: Points, query: Record, rules: np.ndarray) -> None:
    search_work, knn_work, work = new_workspace(boids, query), new_knn_workspace(boids), scratch()
    state = boids.table
    found = search_work.found
    squares = search_work.squares
    nearest = knn_work.nearest
    guesses = state[KNN_GUESS:]
    same_spot = np.float32((_SAME_SPOT * query.range) ** 2)
    range_squared = query.range * query.range
    for leaf in range(start, stop):
        i = leaf * WIDTH
        _prefetch(state, rules, i)
        position, velocity = load_vec(state, POSITION, i), load_vec(state, VELOCITY, i)
        heading, nothing, zero = unit(velocity), vec(0.0, 0.0, 0.0), splat(0.0)
        sums = _Sums(nothing, nothing, nothing, zero, zero, splat(np.inf), zero)
        if k_nearest(boids, leaf, heading, query, guesses, knn_work):
            for slot in range(query.max_neighbours):
                x, y, z, vx, vy, vz, since_startle = pick_rows(state, _SEEN, nearest, slot)
                offset, theirs = vec(x, y, z) - position, vec(vx, vy, vz)
                square = dot(offset, offset)
                if bits(square == 0.0):
                    square += _exclude_self(nearest, slot, i, work)
                square = where(square < range_squared, square, np.inf)
                sums = _add_neighbour(sums, offset, theirs, since_startle, square, same_spot)
        else:
            for row in range(search(boids, leaf, heading, query, search_work)):
                other = found[row]
                offset = minimum_image(splat_vec(state, POSITION, other) - position, query)
                theirs = splat_vec(state, VELOCITY, other)
                since_startle = splat(state[SINCE_STARTLE, other])
                sums = _add_neighbour(
                    sums, offset, theirs, since_startle, load(squares, row, 0), same_spot
                )

        offsets, velocities, push, count, alarmed, min_square, max_square = sums
        # Boids at one spot each leave by a direction of their own.
        away = fraction(vec(1.0, 97.0, 2311.0) * load(state, RANDOM, i)) - 0.5
        push += away * where(min_square <= same_spot, 1 / (_SAME_SPOT * query.range), 0.0)
        weight = 1.0 / maximum(count, 1.0)
        store(rules, COHESION, i, offsets * weight)
        store(rules, ALIGNMENT, i, where(count > 0.0, velocities * weight - velocity, 0.0))
        store(rules, AVOIDANCE, i, push)
        store(rules, ALARM, i, alarmed * weight)
        store(state, KNN_GUESS, i, where(count < query.max_neighbours, range_squared, max_square))
