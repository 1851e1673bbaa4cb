"""Copies the caller's grains into Hilbert order as a step begins, and back as it ends."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lane_memory import prefetch
from ...compute.lanes import (
    WIDTH,
    dot,
    load,
    load_vec,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    vec,
    where,
)
from ...compute.vectors import Record, clamp, length
from ...compute.wide_rows import gather_wide, load_wide, store_wide
from ...geometry import hilbert
from . import body_columns as columns
from .layout import (
    ACCELERATION,
    AWAKE,
    CALM,
    CALM_SPEED,
    END,
    GAP,
    INVERSE_MASS,
    LEAF_ROWS,
    MARGIN,
    MOVED,
    PLANES,
    RADIUS,
    SPEED,
    START,
    Sorted,
)
from .tiles import layer_count, layer_row, leaves_of, real_lanes, tiled

#: A grain is still while it is slower than this times the root of its radius and acceleration.
_CALM_FROUDE = 0.01
#: Seconds of stillness after which a grain may sleep.
CALM_SECONDS = 0.2
#: In typical radii: the least and the most that a grain is expected to stray from its path.
MIN_MARGIN, MAX_MARGIN = 0.15, 1.25
#: In grains.
_AHEAD = 3 * WIDTH


@bare_kernel
def carry_order(bodies: np.ndarray, before: int, order: np.ndarray) -> tuple[int, int]:
    """List the rows of the grains in the last step's order, new ones last.

    `before` is how many that step had, and `order` has room for those and all the rows. Returns
    the number of grains, and of new ones.
    """
    slots, new = bodies.view(np.int32), 0
    for place in range(before):
        order[place] = -1
    for row in range(len(bodies)):
        if bodies[row, columns.RADIUS] > 0:
            place = slots[row, columns.SLOT] - 1
            if not (0 <= place < before and order[place] < 0):
                slots[row, columns.SLOT], place, new = 0, before + new, new + 1
            order[place] = row
    count = 0
    for place in range(before + new):
        order[count] = order[place]
        count += order[place] >= 0
    return count, new


def sort(bodies: np.ndarray, order: np.ndarray) -> None:
    """Put the rows that `order` lists into Hilbert order."""
    points, places = np.empty((3, len(order)), np.float32), np.empty(len(order), np.uint32)
    parallel(_positions, len(order), bodies, order, points, grain=8192)
    hilbert.sort(points, places, np.empty((3, len(order)), np.uint32))
    order[:] = order.take(places)


@bare_kernel
def _positions(
    start: int, stop: int, bodies: np.ndarray, order: np.ndarray, points: np.ndarray
) -> None:
    for place in range(start, stop):
        for axis in range(3):
            points[axis, place] = bodies[order[place], columns.POSITION + axis]


@bare_helper
def _prefetch_rows(bodies: np.ndarray, order: np.ndarray, first: int) -> None:
    """Start loading the rows of a later leaf, which lie anywhere in the caller's table."""
    for grain in range(first + _AHEAD, min(first + _AHEAD + WIDTH, order.shape[1])):
        prefetch(bodies, order[0, grain], 0)


@bare_kernel
def read(
    start: int, stop: int, grains: Sorted, bodies: np.ndarray, order: np.ndarray, step: Record
) -> None:
    """Fill some blocks from the caller's `bodies`. `order` is (1, padded count)."""
    leaves, slots, zero = tiled(grains.leaves), bodies.view(np.int32), vec(0.0, 0.0, 0.0)
    for leaf in range(leaves_of(grains, start)[0], leaves_of(grains, stop - 1)[1]):
        first, top = leaf * WIDTH, leaf * LEAF_ROWS
        _prefetch_rows(bodies, order, first)
        position, radius, velocity, spin, acceleration, rest = gather_wide(bodies, order, 0, first)
        for grain in range(first, first + WIDTH):
            grains.former[grain] = slots[order[0, grain], columns.SLOT] - 1
        speed, pull = length(velocity), length(acceleration)
        calm_speed = sqrt(pull * radius) * _CALM_FROUDE
        calm = where(speed <= 2.0 * calm_speed, rest.y, 0.0)
        fall = where(calm > 0.0, 0.0, 0.5 * step.seconds * step.seconds)  # Else it is held up.
        straying = speed * step.seconds + pull * fall
        store_wide(grains.bodies, first, (position, radius, velocity, spin, zero, zero))
        store(leaves, top + START, 0, position)
        store(leaves, top + RADIUS, 0, radius)
        store(leaves, top + END, 0, position + velocity * step.seconds + acceleration * fall)
        store(leaves, top + MARGIN, 0, step.radius * clamp(straying / step.radius, 0.5, 2.5))
        store(leaves, top + ACCELERATION, 0, acceleration)
        store(leaves, top + INVERSE_MASS, 0, rest.x)
        store(leaves, top + MOVED, 0, zero)
        store(leaves, top + SPEED, 0, speed)
        store(leaves, top + PLANES, 0, zero.x)
        store(leaves, top + AWAKE, 0, where(real_lanes(grains, leaf), 1.0, 0.0))
        store(leaves, top + CALM, 0, calm)
        store(leaves, top + CALM_SPEED, 0, calm_speed)


@bare_helper
def write(
    start: int, stop: int, grains: Sorted, bodies: np.ndarray, order: np.ndarray, step: Record
) -> None:
    """Copy some blocks back to the caller's `bodies`."""
    leaves, slots = tiled(grains.leaves), bodies.view(np.int32)
    for leaf in range(leaves_of(grains, start)[0], leaves_of(grains, stop - 1)[1]):
        first, top = leaf * WIDTH, leaf * LEAF_ROWS
        _prefetch_rows(bodies, order, first)
        position, radius, velocity, spin, _, _ = load_wide(grains.bodies, first)
        moved = length(load_vec(leaves, top + MOVED, 0))
        speed = maximum(moved / step.seconds, sqrt(dot(spin, spin)) * radius)
        calm = minimum(load(leaves, top + CALM, 0) + step.seconds, CALM_SECONDS)
        calm = where(speed <= load(leaves, top + CALM_SPEED, 0), calm, 0.0)
        clearance = radius
        for layer in range(layer_count(grains, leaf)):
            gap = load(grains.planes, layer_row(grains, leaf, layer) + GAP, 0)
            clearance = minimum(clearance, radius + gap)
        safe = (moved <= 0.5 * maximum(clearance, 0.0)) & (splat(step.colliders_move) == 0.0)
        # With no plane, all round its predicted path is clear.
        astray = length(position - load_vec(leaves, top + END, 0))
        safe |= (load(leaves, top + PLANES, 0) == 0.0) & (astray < 0.5 * (radius + step.radius))
        safe &= splat(step.colliders_jump) == 0.0
        strayed, rest = vec(where(safe, 0.0, 1.0), 0.0, 0.0), vec(0.0, calm, 0.0)
        store_wide(grains.bodies, first, (position, radius, velocity, spin, strayed, rest))
        for grain in range(first, min(first + WIDTH, grains.total)):
            store(bodies, order[0, grain], 0, load(grains.bodies, grain, 0))
            slots[order[0, grain], columns.SLOT] = grain + 1
