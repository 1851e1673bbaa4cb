"""What bodies that walk by themselves want, and how they are moving."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper
from .bodies import Bodies

#: Two walkers go the same way if the cosine between their wishes is above this.
_SAME_WAY = 0.2


class Walkers(NamedTuple):
    """Contiguous arrays with a row for each body, and float32 but for `insists` and `errand`."""

    # The caller sets these.
    walk_speed: np.ndarray
    space: np.ndarray  #: The gap in metres that it likes to keep.
    horizon: np.ndarray  #: Seconds for which it looks ahead.
    wish: np.ndarray  #: (n, 3): the unit vector and the speed that it would take if it were alone.
    insists: np.ndarray  #: bool: those who stand in its way, and wish to stay, must step aside.
    #: int32, or -1. Those with the same number queue together, from whatever side they come.
    errand: np.ndarray
    remaining: np.ndarray  #: Metres to go on its errand, which give its turn in such a queue.
    velocity: np.ndarray  #: (n, 3): over the last step.

    # `choose_courses` changes these.
    course: np.ndarray  #: (n, 3): what has become of `wish`.
    jam: np.ndarray  #: From 0 to 1: how firmly it is stuck against those who go another way.

    # `walk` changes these.
    heading: np.ndarray  #: The angle from +X of `Bodies.facing`.
    turn_rate: np.ndarray
    speed: np.ndarray  #: Along its heading.


def new_walkers(
    walk_speed: np.ndarray, velocity: np.ndarray, heading: np.ndarray, turn_rate: np.ndarray
) -> Walkers:
    """Return walkers that share these arrays with the caller, and as yet wish for nothing."""
    count = len(heading)
    space, horizon, remaining, jam, speed = np.zeros((5, count), np.float32)
    wish, course = np.zeros((2, count, 3), np.float32)
    aims = wish, np.zeros(count, bool), np.full(count, -1, np.int32), remaining
    return Walkers(
        walk_speed, space, horizon, *aims, velocity, course, jam, heading, turn_rate, speed
    )


@bare_helper
def _wish_alike(walkers: Walkers, i: int, j: int) -> bool:
    wish = walkers.wish
    return wish[i, 0] * wish[j, 0] + wish[i, 1] * wish[j, 1] > _SAME_WAY


@bare_helper
def one_errand(walkers: Walkers, i: int, j: int) -> bool:
    return walkers.errand[i] == walkers.errand[j] and walkers.errand[i] >= 0


@bare_helper
def same_way(walkers: Walkers, i: int, j: int) -> bool:
    return walkers.wish[j, 2] > 0 and (_wish_alike(walkers, i, j) or one_errand(walkers, i, j))


@bare_helper
def is_ahead(bodies: Bodies, walkers: Walkers, i: int, j: int) -> bool:
    """Return whether `j` is farther than `i` on their way.

    It is true for just one of any two, who then has the right of way.
    """
    wish, position = walkers.wish, bodies.position
    x, y = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
    lead = x * (wish[i, 0] + wish[j, 0]) + y * (wish[i, 1] + wish[j, 1])
    # Among those who are stuck, this must be one order for all, or some would wait in a ring.
    are_stuck = walkers.insists[i] and walkers.insists[j]
    if one_errand(walkers, i, j) and (are_stuck or not _wish_alike(walkers, i, j)):
        lead = walkers.remaining[i] - walkers.remaining[j]
    return (lead > 0) | ((lead == 0) & (j < i))


@bare_helper
def unit(x: float, y: float) -> tuple[float, float]:
    """Return a vector in plan, normalised. Zero gives +X."""
    length = math.sqrt(x * x + y * y)
    return (x / length, y / length) if length > 0 else (1.0, 0.0)
