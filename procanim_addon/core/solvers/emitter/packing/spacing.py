"""Moves a frame's new grains aside until each has room at the moment of its birth.

A point cannot emit more than one grain in the time that a grain takes to leave it. So each grain
tries places ever further from its birthplace and takes the first that is free. A stream thereby
becomes as wide as its rate needs, and a burst starts as a ball.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ....base.settings import Values
from ....compute import randomness
from ....compute.bits import trailing_zeros
from ....compute.blocks import Blocks
from ....compute.jit import bare_kernel, helper, kernel
from ....compute.lanes import WIDTH, bits, lane_numbers, load, maximum, minimum
from ....physics.colliders.records import World
from ....physics.particle_buffer import ParticleBuffer
from ..columns import TRAIL
from ..layout import AGE, KEY, LIFETIME, LINEAGE, POSITION, RADIUS, VELOCITY
from . import flight_grid
from .clearance import are_blocked
from .flight_grid import FLIGHT, position_at

_FIRST_STREAM = 300
#: Each try is this much further out than the last.
_GROWTH = 1.1
#: In radii: how far a first, cheap search looks. Each further one looks so many times as far.
_NEARBY, _FURTHER = 20, 4
#: In radii. Grains that fell exactly in line would stand on each other as a tower.
_JITTER = 0.05
#: Those whose place is beyond a collider try again, so many times. Then the solver parts them.
_ROUNDS = 6
#: The most times a frame that the grid is filled anew as the grains move.
_MAX_GRIDS = 64


class _Search(NamedTuple):
    """How far and in which ways to look for room."""

    seed: int
    stream: int
    seconds: float  # The length of the frame.
    reach: float  # The furthest that a grain is moved.
    jitter: float
    axis: np.ndarray  # A unit vector across which grains are moved, or zero for any way.
    gravity: np.ndarray


def make_room(
    particles: ParticleBuffer, first: int, now: Values, seconds: float, world: World, blocks: Blocks
) -> None:
    """Move the grains from the column `first` on, which are yet to be born, out of all others.

    `now` has the settings, and `seconds` is the length of the frame.
    """
    grains, table = particles.active, particles.table
    new = first + np.flatnonzero((grains[LIFETIME, first:] > 0) & (grains[RADIUS, first:] > 0))
    if not len(new):
        return
    new = new[np.argsort(-grains[AGE, new], kind="stable")]
    gravity, waiting = np.array(now["gravity"], np.float32), np.empty(len(new), FLIGHT)
    _describe(table, new, gravity, seconds, waiting)
    axis = _choose_sides(waiting, gravity * seconds)
    is_nozzle = now["source"] == "point" and np.ptp(waiting["time"]) > 0
    # Room for a disc of a few frames' births, or for a ball of all the grains.
    radius = float(waiting["radius"].max())
    furthest = radius * (16 + 6 * len(new) ** 0.5 + 3 * grains.shape[1] ** (1 / 3))
    jitter, fall = _JITTER * (now["source"] == "point"), math.hypot(*gravity) * seconds**2
    # Most find room nearby, and then the pile far below need not be looked at.
    reach, attempt, born = min(_NEARBY * radius, furthest), 0, waiting[:0]
    near = np.empty(first, np.int64)
    while attempt < _ROUNDS:
        starts, margin = waiting["position"].T.copy(), _GROWTH * reach + radius + fall
        low, high = starts.min(axis=1) - margin, starts.max(axis=1) + margin
        count = _list_near(table, low, high, np.float32(seconds), near)
        placed = count + len(born)
        flights = np.empty(placed + len(waiting), FLIGHT)
        _describe(table, near[:count], gravity, seconds, flights)
        flights[count:].view(np.uint8)[:] = _joined(born, waiting).view(np.uint8)
        stream = _FIRST_STREAM + attempt
        search = _Search(now["seed"], stream, seconds, reach, jitter, axis * is_nozzle, gravity)
        if not _place(flights, placed, search, reach < furthest):
            reach = min(_FURTHER * reach, furthest)
            continue
        moved = flights[placed:]
        ends = moved["position"].T.copy()
        blocked = (ends != starts).any(axis=0) & bool(len(world.colliders))
        blocked[blocked] = are_blocked(world, starts[:, blocked], ends[:, blocked], blocks)
        grains[POSITION : POSITION + 3, new] = np.where(blocked, starts, ends)
        if not blocked.any():
            return
        born, attempt = _joined(born, moved[~blocked]), attempt + 1
        waiting, new = waiting[blocked], new[blocked]
        waiting["side"], is_nozzle = 0, False


def _joined(*flights: np.ndarray) -> np.ndarray:
    """Concatenate as bytes, since NumPy copies records field by field."""
    return np.concatenate([each.view(np.uint8) for each in flights]).view(FLIGHT)


@bare_kernel
def _describe(
    grains: np.ndarray, chosen: np.ndarray, gravity: np.ndarray, seconds: float, flights: np.ndarray
) -> None:
    """Write the flights of the grains in some columns."""
    pull = math.sqrt(gravity[0] * gravity[0] + gravity[1] * gravity[1] + gravity[2] * gravity[2])
    keys = grains.view(np.uint32)
    for item in range(len(chosen)):
        flight, i, square = flights[item], chosen[item], 0.0
        for axis in range(3):
            flight.position[axis], flight.side[axis] = grains[POSITION + axis, i], 0
            flight.velocity[axis] = velocity = grains[VELOCITY + axis, i]
            square += velocity * velocity
        flight.radius, flight.key = grains[RADIUS, i], keys[KEY, i]
        flight.time = max(-grains[AGE, i], 0.0)
        # One that is much slower than falling would have made it lies on something.
        flight.is_resting = math.sqrt(square) < 0.5 * pull * min(grains[AGE, i], seconds)


def _choose_sides(flights: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """Send each to the side that it is heading for, so that a spray fans out without colliding.

    Return the direction in which they travel together, or zero if they have none.
    """
    mean = flights["velocity"].mean(axis=0)
    own, travel = flights["velocity"] - mean, mean + fall
    speeds, speed = np.linalg.norm(own, axis=1, keepdims=True), np.linalg.norm(travel)
    flights["side"] = own / np.maximum(speeds, 1e-3 * speed + 1e-9)
    return travel / speed if speed > speeds.mean() else np.zeros(3, np.float32)


@bare_kernel
def _list_near(
    grains: np.ndarray, low: np.ndarray, high: np.ndarray, seconds: float, near: np.ndarray
) -> int:
    """List those of the first `len(near)` grains that may touch a box in the frame. Count them."""
    count = 0
    for first in range(0, len(near), WIDTH):
        lanes = bits(lane_numbers() < min(len(near) - first, WIDTH))
        for axis in range(2, -1, -1):  # The pile is usually below.
            if lanes:
                start = load(grains, POSITION + axis, first)
                end = start + load(grains, VELOCITY + axis, first) * seconds
                gap = maximum(low[axis] - maximum(start, end), minimum(start, end) - high[axis])
                lanes &= bits(gap < load(grains, RADIUS, first))
        while lanes:
            near[count] = i = first + trailing_zeros(lanes)
            count += grains[LIFETIME, i] > 0 and grains[LINEAGE, i] < 256 * TRAIL
            lanes &= lanes - 1
    return count


@helper
def _direction(
    side: np.ndarray, axis: np.ndarray, is_flat: bool, state: np.uint64, key: np.uint32
) -> tuple[float, float, float]:
    """Return a random direction that leans to `side`, and if `is_flat` lies across `axis`."""
    z = 2.0 * randomness.uniform(state, key) - 1
    turn = 2 * np.pi * randomness.uniform(state + np.uint64(1), key)
    ring = np.sqrt(1 - z * z)
    x, y, z = ring * np.cos(turn) + 2 * side[0], ring * np.sin(turn) + 2 * side[1], z + 2 * side[2]
    scale = 1 / max(np.sqrt(x * x + y * y + z * z), 1e-9)
    along = is_flat * (x * axis[0] + y * axis[1] + z * axis[2])
    x, y, z = x - along * axis[0], y - along * axis[1], z - along * axis[2]
    return x * scale, y * scale, z * scale


@kernel
def _place(flights: np.ndarray, first: int, search: _Search, may_give_up: bool) -> bool:
    """Move the flights from `first` on, in the order of their births, clear of those before.

    With `may_give_up`, return False as soon as one finds no room within reach.
    """
    gravity, speeds, largest = search.gravity, np.empty(len(flights)), 0.0
    gain = np.sqrt(gravity[0] ** 2 + gravity[1] ** 2 + gravity[2] ** 2) * search.seconds
    for i in range(len(flights)):
        v, falls = flights[i].velocity, not flights[i].is_resting
        speeds[i] = np.sqrt(v[0] ** 2 + v[1] ** 2 + v[2] ** 2) + gain * falls
        largest = max(largest, flights[i].radius)
    # The grid allows for a move of one radius each way. Those that move less in all the frame are
    # put into it once, and the others on top of them each time that they may have moved so far.
    grid, fastest = flight_grid.new_grid(len(flights), 3 * largest, gravity), 1e-9
    still, moving = np.empty(first, np.int32), np.empty(len(flights), np.int32)
    still_count = 0
    for i in range(len(flights)):
        fastest = max(fastest, speeds[i])
        if i < first and speeds[i] * search.seconds < 2 * largest:
            still[still_count], still_count = i, still_count + 1
        else:
            moving[i - still_count] = i
    flight_grid.insert(grid, flights, still[:still_count], 0.5 * search.seconds)
    flight_grid.mark(grid)
    half, middle = max(largest / fastest, 0.5 * search.seconds / _MAX_GRIDS), -np.inf
    stream = randomness.stream(search.seed, search.stream)

    for i in range(first, len(flights)):
        flight, item = flights[i], i - still_count
        time = float(np.float64(flight.time))
        if time > middle + half:
            middle = time + min(half, 0.5 * search.seconds)
            flight_grid.go_back_to_mark(grid)
            flight_grid.insert(grid, flights, moving[:item], middle)
        home = position_at(flight, gravity, time)
        # Across a stream, so that none is put ahead of an older and faster grain.
        distance, state, is_flat = search.jitter * flight.radius, stream, True
        while True:
            way = _direction(flight.side, search.axis, is_flat, state, flight.key)
            for axis in range(3):
                flight.position[axis] = home[axis] + distance * way[axis]
            is_blocked, by_resting = flight_grid.overlaps(grid, flight)
            if may_give_up and is_blocked and distance > search.reach:
                return False
            if not is_blocked or distance > search.reach:
                break
            is_flat &= not by_resting  # Else a pile could not rise past its source.
            distance, state = max(distance * _GROWTH, 0.7 * flight.radius), state + np.uint64(2)
        flight_grid.insert(grid, flights, moving[item : item + 1], middle)
    return True
