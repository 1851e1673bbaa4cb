"""Draws particles to their slots by a critically damped spring, in the frame of each slot.

The spring is solved exactly, so that any step is stable. A slot's own motion passes straight to its
particle and the other forces fade as the grip closes, so there is neither lag nor sag.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.lane_math import power
from ...compute.lane_memory import pick_vec, store_where
from ...compute.lanes import (
    WIDTH,
    bits,
    floor,
    load,
    load_vec,
    maximum,
    minimum,
    scratch,
    splat,
    where,
)
from ...compute.vectors import TINY, Lanes, Mask, Record, Vec, fraction, length, wave
from ..colliders.sphere_rows import END, END_TIME, END_VELOCITY, START, START_TIME, START_VELOCITY
from .layout import AIM, AIM_VELOCITY, GRIP, NO_SHAPE, PULL, SHAPE, SLOT

#: The spring's final rate times the flight's time, after which 1% of the way is left.
_RATE = 16.0
#: `goal_shape` has jumped if it changes by this much at once. Particles then fly to the new shape.
_JUMP = 0.5
#: The pull with which particles set off for seats that were spread anew, which are seldom far.
_RESEATED = 0.4
#: In Hz: the slowest and the fastest of the waves that make up a flutter.
_FLUTTER_RATES = 0.3, 0.8
#: In 1/s: the top speed of a flutter along one axis, over its reach.
FLUTTER_SPEED = 8 * _FLUTTER_RATES[1]

# Rows of the scratch table, for sixteen particles.
_USED, _STRENGTH, _SHAPE, _SHAPE_RATE, _IS_RESEATED, _HAS_SURFACE = range(6)
_TEMPERS, _WEIGHTS = 6, 9  # 3 random numbers for the flutter, and a seat's 2 weights.
# Rows of the table of whole numbers.
_SLOT, _LOW, _CORNERS = range(3)
#: Multiples of these fill a cube evenly.
_SCATTER = 0.8191725134, 0.6710436067, 0.5497004779

#: The parameters of one step. Times in the history are in its samples.
STEP = np.dtype(
    [
        ("h", "f8"),
        ("seconds", "f8"),  # At its end.
        ("middle", "f8"),  # The times of its middle and its end in the history.
        ("end", "f8"),
        ("stagger", "f8"),  # Likewise.
        ("sample_rate", "f8"),
        ("flight_time", "f8"),
        ("max_speed", "f8"),  # Toward the slot.
        ("flutter", "f8"),  # How far each slot sways, in metres.
    ]
)


class Targets(NamedTuple):
    """Where the slots are at the end of a step."""

    step: Record
    history: np.ndarray  # (2, samples): `goal_strength` and `goal_shape` of late.
    turns: np.ndarray  # (slots,): each one's share of the stagger.
    seats: np.ndarray  # (shapes, slots) of `SEAT`.
    vertices: np.ndarray  # (6, v): the `Shape.pose` of those that are in use, side by side.
    firsts: np.ndarray  # (shapes,): where each begins among those, or -1.
    reseated: np.ndarray  # (shapes,) bool: whose seats were spread anew just before this step.


@bare_helper
def _recalled(history: np.ndarray, time: float) -> tuple[float, float, float]:
    """Return the samples before and after a time, and how far it is from the one to the other."""
    row = min(max(math.ceil(time - 1e-9) - 1, 0), len(history) - 2)
    return history[row], history[row + 1], min(max(time - row, 0.0), 1.0)


@bare_helper
def _look_up(
    holds: np.ndarray, i: int, last: int, targets: Targets, work: np.ndarray, whole: np.ndarray
) -> None:
    """Fill the scratch tables with what sixteen slots want, each at its turn in the stagger."""
    step, strength, shape, shape_rate = targets.step, 0.0, 0.0, 0.0
    low, has_surface, is_reseated = 0, False, False
    for lane in range(WIDTH):
        slot = np.float32(holds[SLOT, i + lane]).view(np.int32) - 1 if i + lane < last else -1
        work[_USED, lane], slot = slot >= 0, max(slot, 0)
        delay = targets.turns[slot] * step.stagger if step.stagger else 0.0
        if step.stagger or not lane:
            early, late, share = _recalled(targets.history[0], step.middle - delay)
            strength = early + (late - early) * share
            early, late, share = _recalled(targets.history[1], step.end - delay)
            shape, shape_rate = early + (late - early) * share, (late - early) * step.sample_rate
            if abs(late - early) >= _JUMP:
                shape, shape_rate = late if share == 1 else early, 0.0
            low, high = int(np.float32(shape)), math.ceil(np.float32(shape))
            has_surface = min(targets.firsts[low], targets.firsts[high]) >= 0
            is_reseated = targets.reseated[low] or targets.reseated[high]
        work[_STRENGTH, lane], work[_SHAPE, lane] = strength, shape
        work[_SHAPE_RATE, lane], work[_HAS_SURFACE, lane] = shape_rate, has_surface
        work[_IS_RESEATED, lane], whole[_SLOT, lane], whole[_LOW, lane] = is_reseated, slot, low
        for axis in range(3 if step.flutter > 0 else 0):
            work[_TEMPERS + axis, lane] = slot * _SCATTER[axis] % 1


@bare_helper
def _seats(targets: Targets, work: np.ndarray, whole: np.ndarray, later: int) -> tuple[Vec, Vec]:
    """Return the seats' positions and velocities: on the next shape for the bits in `later`."""
    for lane in range(WIDTH):
        shape = whole[_LOW, lane] + (later >> lane & 1)
        seat, first = targets.seats[shape, whole[_SLOT, lane]], targets.firsts[shape]
        for corner in range(3):
            whole[_CORNERS + corner, lane] = first + seat.corners[corner] if first >= 0 else 0
        work[_WEIGHTS, lane], work[_WEIGHTS + 1, lane] = seat.weights[0], seat.weights[1]
    return _blended(targets.vertices, 0, work, whole), _blended(targets.vertices, 3, work, whole)


@bare_helper
def _blended(vertices: np.ndarray, row: int, work: np.ndarray, whole: np.ndarray) -> Vec:
    first = pick_vec(vertices, row, whole[_CORNERS])
    along = pick_vec(vertices, row, whole[_CORNERS + 1]) - first
    across = pick_vec(vertices, row, whole[_CORNERS + 2]) - first
    return first + along * load(work, _WEIGHTS, 0) + across * load(work, _WEIGHTS + 1, 0)


@bare_helper
def _aim(targets: Targets, work: np.ndarray, whole: np.ndarray) -> tuple[Vec, Vec]:
    """Return the slots' positions and velocities. Between two shapes, they are on a line."""
    aim, velocity = _seats(targets, work, whole, np.int64(0))
    shape, step = load(work, _SHAPE, 0), targets.step
    share = shape - floor(shape)
    later = bits(share > 0.0)
    if later:
        next_aim, next_velocity = _seats(targets, work, whole, later)
        velocity += (next_velocity - velocity) * share
        velocity += (next_aim - aim) * load(work, _SHAPE_RATE, 0)
        aim += (next_aim - aim) * share
    if step.flutter > 0:
        tempers = load_vec(work, _TEMPERS, 0)
        rates = _FLUTTER_RATES[0] + (_FLUTTER_RATES[1] - _FLUTTER_RATES[0]) * tempers
        phases = rates * step.seconds + 61.0 * tempers
        aim += wave(phases) * step.flutter
        velocity += (16.0 * abs(1.0 - 2.0 * fraction(phases)) - 8.0) * rates * step.flutter
    return aim, velocity


@bare_helper
def _fly(
    block: np.ndarray,
    j: int,
    lanes: Mask,
    slot: tuple[Vec, Vec, Vec, Vec],
    rate: Lanes,
    leak: Lanes,
    h: Lanes,
    max_speed: float,
) -> None:
    """Solve the spring. `slot` is its position and velocity before the step, and then after."""
    was, was_velocity, aim, aim_velocity = slot
    offset = load_vec(block, START, j) - was
    drift = load_vec(block, START_VELOCITY, j) - was_velocity
    # What the free flight would have added to a steady drift from the slot.
    strayed = load_vec(block, END, j) - aim - offset - drift * h
    gained = load_vec(block, END_VELOCITY, j) - aim_velocity - drift
    # The spring closes at up to half its rate times its stretch, so that is limited.
    stretch = offset * minimum(max_speed / maximum(0.5 * rate * length(offset), TINY), 1.0)
    x, push = rate * h, drift + stretch * rate
    decay = power(splat(math.e), -x)
    series = 1.0 + x * (0.25 * x - 2 / 3)
    yielding = where(x > 0.1, 2.0 * (1.0 - (1.0 + x) * decay) / (x * x), series)
    offset += (stretch + push * h) * decay - stretch + strayed * (leak * yielding)
    store_where(block, END, j, lanes, aim + offset)
    drift = (drift - push * x + gained * leak) * decay
    store_where(block, END_VELOCITY, j, lanes, aim_velocity + drift)


@bare_kernel
def steer(holds: np.ndarray, first: int, last: int, block: np.ndarray, targets: Targets) -> None:
    """Redo the free flights in `block` (see `sphere_rows`) for the columns `first` to `last`.

    `holds` has the rows in `layout`, which are brought up to date. It is padded to whole lanes.
    """
    step, work, whole = targets.step, scratch(), scratch().view(np.int32)
    for i in range(first, last, WIDTH):
        j = i - first
        _look_up(holds, i, last, targets, work, whole)
        end = load(block, END_TIME, j)
        h = (end - load(block, START_TIME, j)) * step.h
        lanes, grip = (load(work, _USED, 0) > 0.0) & (h > 0.0), load(holds, GRIP, i)
        bare = lanes & (load(work, _HAS_SURFACE, 0) == 0.0)
        store_where(holds, GRIP, i, bare, minimum(grip, 0.0))
        store_where(holds, SHAPE, i, bare, NO_SHAPE)
        lanes &= ~bare
        if not bits(lanes):
            continue

        aim, aim_velocity = _aim(targets, work, whole)
        aim += aim_velocity * ((end - 1.0) * step.h)
        shape, strength = load(work, _SHAPE, 0), load(work, _STRENGTH, 0)
        has_jumped = abs(shape - load(holds, SHAPE, i)) >= _JUMP
        is_new = has_jumped | (load(work, _IS_RESEATED, 0) > 0.0)
        was = where(is_new, aim - aim_velocity * h, load_vec(holds, AIM, i))
        was_velocity = where(is_new, aim_velocity, load_vec(holds, AIM_VELOCITY, i))
        pull, gain = load(holds, PULL, i), h / step.flight_time
        pull = where(is_new & (pull >= 1.0), where(has_jumped, 0.0, splat(_RESEATED)), pull)
        store_where(holds, GRIP, i, lanes, minimum(grip + gain, strength))
        store_where(holds, PULL, i, lanes, minimum(pull + gain, 1.0))
        store_where(holds, SHAPE, i, lanes, shape)
        store_where(holds, AIM, i, lanes, aim)
        store_where(holds, AIM_VELOCITY, i, lanes, aim_velocity)

        grip = minimum(grip + 0.5 * gain, strength)
        rate = maximum(minimum(grip, pull + 0.5 * gain), 1e-3) * (_RATE / step.flight_time)
        slot, leak = (was, was_velocity, aim, aim_velocity), (1.0 - grip) * (1.0 - grip)
        _fly(block, j, lanes & (grip > 0.0), slot, rate, leak, h, step.max_speed)
