"""Moves a frame's new grains aside until each has room at the moment of its birth.

A point cannot emit more than one grain in the time that a grain takes to leave it. So each grain
tries places ever further from its birthplace and takes the first that is free. A stream thereby
becomes as wide as its rate needs, and a burst starts as a ball.
"""

from __future__ import annotations

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ....base.settings import Values
from ....compute import randomness
from ....compute.blocks import Blocks
from ....compute.jit import helper, kernel
from ....physics.colliders.records import World
from ..columns import TRAIL
from ..layout import AGE, KEY, LIFETIME, LINEAGE, POSITION, RADIUS, VELOCITY
from .clearance import are_blocked

_FIRST_STREAM = 300
#: Each try is this much further out than the last.
_GROWTH = 1.1
#: In radii: how far a first, cheap search looks.
_NEARBY = 12
#: In radii. Grains that fell exactly in line would stand on each other as a tower.
_JITTER = 0.05
#: Those whose place is beyond a collider try again, so many times. Then the solver parts them.
_ROUNDS = 6
#: The most times a frame that the grid is filled anew as the grains move.
_MAX_GRIDS = 64
_Y_STRIDE, _Z_STRIDE = 19349663, 83492791
#: What the hashes of the 27 cells round one differ from its own by. The nearest come first.
_AROUND = np.array(sorted(product((0, 1, -1), repeat=3), key=np.count_nonzero)) @ np.array(
    [1, _Y_STRIDE, _Z_STRIDE]
)

#: A grain's flight: it is at `position` at `time`, in seconds since the frame began.
_FLIGHT = np.dtype(
    [
        *((name, "f4", 3) for name in ("position", "velocity", "acceleration")),
        ("side", "f4", 3),  # The way in which it prefers to be moved; may be zero.
        ("time", "f4"),
        ("radius", "f4"),
        ("key", "u4"),
        ("is_resting", "u4"),
    ],
    align=True,
)


class _Search(NamedTuple):
    """How far and in which ways to look for room."""

    seed: int
    stream: int
    seconds: float  # The length of the frame.
    reach: float  # The furthest that a grain is moved.
    jitter: float
    axis: np.ndarray  # A unit vector across which grains are moved, or zero for any way.


def make_room(
    grains: np.ndarray, first: int, now: Values, seconds: float, world: World, blocks: Blocks
) -> None:
    """Move the columns of `grains` from `first` on, which are yet to be born, out of all others.

    `now` has the settings, and `seconds` is the length of the frame.
    """
    new = first + np.flatnonzero((grains[LIFETIME, first:] > 0) & (grains[RADIUS, first:] > 0))
    if not len(new):
        return
    new = new[np.argsort(-grains[AGE, new], kind="stable")]
    gravity = np.array(now["gravity"], np.float32)
    waiting = _flights(grains, new, gravity, seconds)
    axis = _choose_sides(waiting, gravity * seconds)
    is_nozzle = now["source"] == "point" and np.ptp(waiting["time"]) > 0
    # Room for a disc of a few frames' births, or for a ball of all the grains.
    radius = float(waiting["radius"].max())
    furthest = radius * (16 + 6 * len(new) ** 0.5 + 3 * grains.shape[1] ** (1 / 3))
    jitter, fall = _JITTER * (now["source"] == "point"), math.hypot(*gravity) * seconds**2
    # Most find room nearby, and then the pile far below need not be looked at.
    reach, attempt, born = min(_NEARBY * radius, furthest), 0, waiting[:0]
    while attempt < _ROUNDS:
        near = _near(grains[:, :first], waiting, _GROWTH * reach + radius + fall, seconds)
        old = _flights(grains, near, gravity, seconds)
        flights = _joined(old, born, waiting)
        search = _Search(
            now["seed"], _FIRST_STREAM + attempt, seconds, reach, jitter, axis * is_nozzle
        )
        placed = len(old) + len(born)
        if not _place(flights, placed, search, reach < furthest):
            reach = furthest
            continue
        moved = flights[placed:]
        blocked = (moved["position"] != waiting["position"]).any(axis=1) & bool(
            len(world.colliders)
        )
        blocked[blocked] = are_blocked(
            world, waiting["position"][blocked].T, moved["position"][blocked].T, blocks
        )
        grains[POSITION : POSITION + 3, new[~blocked]] = moved["position"][~blocked].T
        if not blocked.any():
            return
        born, attempt = _joined(born, moved[~blocked]), attempt + 1
        waiting, new = waiting[blocked], new[blocked]
        waiting["side"], is_nozzle = 0, False


def _joined(*flights: np.ndarray) -> np.ndarray:
    """Concatenate as bytes, since NumPy copies records field by field."""
    return np.concatenate([each.view(np.uint8) for each in flights]).view(_FLIGHT)


def _flights(
    grains: np.ndarray, chosen: np.ndarray, gravity: np.ndarray, seconds: float
) -> np.ndarray:
    flights = np.zeros(len(chosen), _FLIGHT)
    flights["position"] = _columns(grains, POSITION, chosen).T
    velocity = _columns(grains, VELOCITY, chosen)
    flights["velocity"] = velocity.T
    flights["radius"], flights["key"] = grains[RADIUS][chosen], grains[KEY].view(np.uint32)[chosen]
    age = grains[AGE][chosen]
    flights["time"] = np.maximum(-age, 0)
    # One that is much slower than falling would have made it lies on something.
    fallen = np.linalg.norm(gravity) * np.minimum(age, seconds)
    flights["is_resting"] = is_resting = np.linalg.norm(velocity, axis=0) < 0.5 * fallen
    flights["acceleration"] = (gravity[:, None] * ~is_resting).T
    return flights


def _columns(grains: np.ndarray, row: int, chosen: np.ndarray) -> np.ndarray:
    """Return some grains' vectors. Row by row, that takes a third of the time."""
    return np.array([values[chosen] for values in grains[row : row + 3]])


def _choose_sides(flights: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """Send each to the side that it is heading for, so that a spray fans out without colliding.

    Return the direction in which they travel together, or zero if they have none.
    """
    mean = flights["velocity"].mean(axis=0)
    own, travel = flights["velocity"] - mean, mean + fall
    speeds, speed = np.linalg.norm(own, axis=1, keepdims=True), np.linalg.norm(travel)
    flights["side"] = own / np.maximum(speeds, 1e-3 * speed + 1e-9)
    return travel / speed if speed > speeds.mean() else np.zeros(3, np.float32)


def _near(old: np.ndarray, new: np.ndarray, reach: float, seconds: float) -> np.ndarray:
    """Return the columns of the grains that may come within reach of a new one in the frame."""
    low, high = new["position"].min(axis=0), new["position"].max(axis=0)
    near = None
    for axis in (2, 0, 1):  # The pile is usually below, and then few are left for the other axes.
        start, velocity, radius = (
            old[row] if near is None else old[row][near]
            for row in (POSITION + axis, VELOCITY + axis, RADIUS)
        )
        end = start + velocity * np.float32(seconds)
        gap = np.maximum(low[axis] - np.maximum(start, end), np.minimum(start, end) - high[axis])
        kept = np.flatnonzero(gap < reach + radius)
        near = kept if near is None else near[kept]
    assert near is not None
    return near[(old[LIFETIME][near] > 0) & (old[LINEAGE][near] < 256 * TRAIL)]


@helper
def _position(flights: np.ndarray, i: int, time: float) -> tuple[float, float, float]:
    flight = flights[i]
    span = time - np.float64(flight.time)
    p, v, a, half = flight.position, flight.velocity, flight.acceleration, 0.5 * span
    return (
        p[0] + span * (v[0] + half * a[0]),
        p[1] + span * (v[1] + half * a[1]),
        p[2] + span * (v[2] + half * a[2]),
    )


@helper
def _cell(point: tuple[float, float, float], cell: float) -> int:
    """Hash the cell that a point is in (Teschner et al. 2003)."""
    scale = 1 / cell
    x, y, z = np.floor(point[0] * scale), np.floor(point[1] * scale), np.floor(point[2] * scale)
    return int(x) + int(y) * _Y_STRIDE + int(z) * _Z_STRIDE


@helper
def _insert(
    flights: np.ndarray, i: int, time: float, cell: float, heads: np.ndarray, links: np.ndarray
) -> None:
    bucket = _cell(_position(flights, i, time), cell) & len(heads) - 1
    links[i], heads[bucket] = heads[bucket], i


@helper
def _obstacle(
    flights: np.ndarray, i: int, cell: float, heads: np.ndarray, links: np.ndarray
) -> int:
    """Return a grain that grain `i` overlaps at its birth, or -1."""
    time = np.float64(flights[i].time)
    x, y, z = _position(flights, i, time)
    own = _cell((x, y, z), cell)
    for offset in _AROUND:
        other = heads[own + offset & len(heads) - 1]
        while other >= 0:
            a, b, c = _position(flights, other, time)
            contact = flights[i].radius + flights[other].radius
            if (x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 < contact * contact:
                return other
            other = links[other]
    return -1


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
    speeds, largest, size = np.empty(len(flights)), 0.0, 64
    for i in range(len(flights)):
        v, a = flights[i].velocity, flights[i].acceleration
        speeds[i] = np.sqrt(v[0] ** 2 + v[1] ** 2 + v[2] ** 2)
        speeds[i] += np.sqrt(a[0] ** 2 + a[1] ** 2 + a[2] ** 2) * search.seconds
        largest = max(largest, flights[i].radius)
    while size < 2 * len(flights):
        size *= 2
    # The cells leave room for a move of one radius. Those that move less in all the frame are put
    # into the grid once, and the others on top of them each time that they may have moved so far.
    cell, links = 3 * largest, np.empty(len(flights), np.int32)
    still, heads = np.full(size, -1, np.int32), np.empty(size, np.int32)
    moving, fastest = [], 1e-9
    for i in range(len(flights)):
        fastest = max(fastest, speeds[i])
        if i < first and speeds[i] * search.seconds < largest:
            _insert(flights, i, 0.0, cell, still, links)
        else:
            moving.append(i)
    interval, filled = max(largest / fastest, search.seconds / _MAX_GRIDS), -np.inf
    stream = randomness.stream(search.seed, search.stream)

    for i in range(first, len(flights)):
        flight = flights[i]
        if flight.time > filled + interval:
            filled = float(np.float64(flight.time))
            for bucket in range(size):
                heads[bucket] = still[bucket]
            for other in moving:
                if other < i:
                    _insert(flights, other, filled, cell, heads, links)
        home = _position(flights, i, np.float64(flight.time))
        # Across a stream, so that none is put ahead of an older and faster grain.
        distance, state, is_flat = search.jitter * flight.radius, stream, True
        while True:
            way = _direction(flight.side, search.axis, is_flat, state, flight.key)
            for axis in range(3):
                flight.position[axis] = home[axis] + distance * way[axis]
            other = _obstacle(flights, i, cell, heads, links)
            if may_give_up and other >= 0 and distance > search.reach:
                return False
            if other < 0 or distance > search.reach:
                break
            is_flat &= not flights[other].is_resting  # Else a pile could not rise past its source.
            distance, state = max(distance * _GROWTH, 0.7 * flight.radius), state + np.uint64(2)
        _insert(flights, i, filled, cell, heads, links)
    return True
