"""Draws particles to their slots by a critically damped spring, in the frame of each slot.

The spring is solved exactly, so that any step is stable. A slot's own motion passes straight to its
particle and the other forces fade as the grip closes, so there is neither lag nor sag.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.vectors import Record
from ..colliders.sphere_rows import END, END_TIME, END_VELOCITY, START, START_TIME, START_VELOCITY
from .layout import AIM, AIM_VELOCITY, GRIP, NO_SHAPE, PULL, SHAPE, SLOT

#: The spring's final rate times the flight's time, after which 1% of the way is left.
_RATE = 16.0
#: `goal_shape` has jumped if it changes by this much at once. Particles then fly to the new shape.
_JUMP = 0.5
#: The pull with which particles set off for seats that were spread anew, which are seldom far.
_RESEATED = 0.4
#: In rad/s: the slowest and the fastest of the waves that make up a flutter.
FLUTTER_RATES = 2.0, 5.0

Triple = tuple[float, float, float]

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
    vertices: np.ndarray  # (v, 6): the `Shape.pose` of those that are in use, one after another.
    firsts: np.ndarray  # (shapes,): where each begins among those, or -1.
    reseated: np.ndarray  # (shapes,) bool: whose seats were spread anew just before this step.


@bare_helper
def _recalled(history: np.ndarray, time: float) -> tuple[float, float, float]:
    """Return the samples before and after a time, and how far it is from the one to the other."""
    row = min(max(math.ceil(time - 1e-9) - 1, 0), len(history) - 2)
    return history[row], history[row + 1], min(max(time - row, 0.0), 1.0)


@bare_helper
def _seat(targets: Targets, shape: int, slot: int, column: int) -> Triple:
    """Return a seat's position for `column` 0, and its velocity for 3."""
    seat, first = targets.seats[shape, slot], targets.firsts[shape]
    a, b = targets.vertices[first + seat.corners[0]], targets.vertices[first + seat.corners[1]]
    c, u, v = targets.vertices[first + seat.corners[2]], seat.weights[0], seat.weights[1]
    x, y, z = column, column + 1, column + 2
    return (
        float(a[x] + (b[x] - a[x]) * u + (c[x] - a[x]) * v),
        float(a[y] + (b[y] - a[y]) * u + (c[y] - a[y]) * v),
        float(a[z] + (b[z] - a[z]) * u + (c[z] - a[z]) * v),
    )


@bare_helper
def _plus(a: Triple, b: Triple, times: float) -> Triple:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@bare_helper
def _get(table: np.ndarray, row: int, i: int) -> Triple:
    return float(table[row, i]), float(table[row + 1, i]), float(table[row + 2, i])


@bare_helper
def _put(table: np.ndarray, row: int, i: int, value: Triple) -> None:
    table[row, i], table[row + 1, i], table[row + 2, i] = value


@bare_helper
def _wave(slot: int, scatter: float, seconds: float) -> tuple[float, float]:
    """Return a slot's own sine wave, and its slope."""
    rate = FLUTTER_RATES[0] + (FLUTTER_RATES[1] - FLUTTER_RATES[0]) * (slot * scatter % 1)
    return math.sin(rate * seconds + slot), rate * math.cos(rate * seconds + slot)


@bare_helper
def _aim(targets: Targets, slot: int, shape: float, shape_rate: float) -> tuple[Triple, Triple]:
    """Return a slot's position and velocity. Between two shapes, it is on the line between."""
    low, step = int(shape), targets.step
    aim, velocity = _seat(targets, low, slot, 0), _seat(targets, low, slot, 3)
    if shape > low:
        way = _plus(_seat(targets, low + 1, slot, 0), aim, -1.0)
        change = _plus(_seat(targets, low + 1, slot, 3), velocity, -1.0)
        aim = _plus(aim, way, shape - low)
        velocity = _plus(_plus(velocity, change, shape - low), way, shape_rate)
    if step.flutter > 0:
        x, dx = _wave(slot, 0.8191725134, step.seconds)
        y, dy = _wave(slot, 0.6710436067, step.seconds)
        z, dz = _wave(slot, 0.5497004779, step.seconds)
        aim = _plus(aim, (x, y, z), step.flutter)
        velocity = _plus(velocity, (dx, dy, dz), step.flutter)
    return aim, velocity


@bare_kernel
def steer(holds: np.ndarray, first: int, last: int, block: np.ndarray, targets: Targets) -> None:
    """Redo the free flights in `block` (see `sphere_rows`) for the columns `first` to `last`.

    `holds` has the rows in `layout`, which are brought up to date.
    """
    step = targets.step
    for i in range(first, last):
        j, slot = i - first, np.float32(holds[SLOT, i]).view(np.int32) - 1
        h = (block[END_TIME, j] - block[START_TIME, j]) * step.h
        if slot < 0 or not h > 0:
            continue
        delay = targets.turns[slot] * step.stagger if step.stagger else 0.0
        early, late, share = _recalled(targets.history[0], step.middle - delay)
        strength = early + (late - early) * share
        early, late, share = _recalled(targets.history[1], step.end - delay)
        shape, shape_rate = early + (late - early) * share, (late - early) * step.sample_rate
        if abs(late - early) >= _JUMP:
            shape, shape_rate = late if share == 1 else early, 0.0
        low, high = int(shape), math.ceil(shape)
        if min(targets.firsts[low], targets.firsts[high]) < 0:  # It has no surface for now.
            holds[GRIP, i], holds[SHAPE, i] = min(holds[GRIP, i], 0), NO_SHAPE
            continue

        aim, aim_velocity = _aim(targets, slot, shape, shape_rate)
        aim = _plus(aim, aim_velocity, (block[END_TIME, j] - 1) * step.h)
        was, was_velocity = _get(holds, AIM, i), _get(holds, AIM_VELOCITY, i)
        pull, has_jumped = float(holds[PULL, i]), abs(shape - holds[SHAPE, i]) >= _JUMP
        if has_jumped or targets.reseated[low] or targets.reseated[high]:
            was, was_velocity = _plus(aim, aim_velocity, -h), aim_velocity
            pull = pull if pull < 1 else 0.0 if has_jumped else _RESEATED
        gain, grip = h / step.flight_time, float(holds[GRIP, i])
        holds[GRIP, i], holds[PULL, i] = min(grip + gain, strength), min(pull + gain, 1.0)
        holds[SHAPE, i] = shape
        _put(holds, AIM, i, aim)
        _put(holds, AIM_VELOCITY, i, aim_velocity)
        grip = min(grip + 0.5 * gain, strength)
        if grip <= 0:
            continue

        rate = _RATE / step.flight_time * max(min(grip, pull + 0.5 * gain), 1e-3)
        start, velocity = _get(block, START, j), _get(block, START_VELOCITY, j)
        offset, drift = _plus(start, was, -1.0), _plus(velocity, was_velocity, -1.0)
        # The spring closes at up to half its rate times its stretch, so that is limited.
        speed = 0.5 * rate * math.sqrt(offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2)
        stretched = min(step.max_speed / speed, 1.0) if speed else 1.0
        x = rate * h
        decay, leak = math.exp(-x), (1 - grip) ** 2
        yielding = 2 * (1 - (1 + x) * decay) / (x * x) if x > 1e-3 else 1.0
        for axis in range(3):
            stretch, closing = offset[axis] * stretched, drift[axis]
            push = closing + rate * stretch
            # What the free flight would have added to a steady drift from the slot.
            strayed = block[END + axis, j] - aim[axis] - offset[axis] - closing * h
            gained = block[END_VELOCITY + axis, j] - aim_velocity[axis] - closing
            moved = (stretch + push * h) * decay - stretch + leak * yielding * strayed
            block[END + axis, j] = aim[axis] + offset[axis] + moved
            closing = (closing - push * x + leak * gained) * decay
            block[END_VELOCITY + axis, j] = aim_velocity[axis] + closing
