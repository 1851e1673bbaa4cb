"""What each agent that has a goal wishes for, given its route and its place (see `arrival`)."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_kernel
from ...physics.navigation.clearance import sees
from ...physics.navigation.grid import Grid
from .routing import Guidance
from .wishes import INSISTS_AFTER, Headway, Wish, note_headway

#: Seconds without headway after which an agent makes do with where it is.
PATIENCE = 2.5
#: It is on its goal within so many times its own extent, as a goal may be only a point.
ON_GOAL = 1.5
#: It slows down over at least this many seconds before its place, and by at most these m/s².
_SLOWING_TIME, _SLOWING = 0.7, 1.8
#: It has arrived when it would be there in this many seconds. Nearer, it could only circle.
_STOPPING_TIME = 0.45

#: Where a goal is, its turn since the first frame, and how far past its edge newcomers will stand.
GOAL = np.dtype([(name, "f8") for name in ("x", "y", "cos", "sin", "beyond_edge")])


class Approach(NamedTuple):
    """Arrays with a row for each agent."""

    goal: np.ndarray
    position: np.ndarray
    walk_speed: np.ndarray
    extent: np.ndarray  #: How far its body reaches from its centre.
    crosses: np.ndarray  #: bool: it crosses the goal on which it starts. No route leads there.
    place: np.ndarray  #: (n, 2): from its goal, as that lay on the first frame.
    has_place: np.ndarray
    stands: np.ndarray
    arrived: np.ndarray


@bare_kernel
def decide(
    start: int,
    stop: int,
    own: Approach,
    headway: Headway,
    goals: np.ndarray,
    grid: Grid,
    margin: float,
    way: Guidance,
    speeds: np.ndarray,
    active: np.ndarray,
    seconds: float,
    wish: Wish,
) -> None:
    """Fill in `wish`. An agent goes straight to its place if that way is `margin` from walls."""
    for i in range(start, stop):
        x, y, z = own.position[i, 0], own.position[i, 1], own.position[i, 2]
        to_x, to_y, remaining = way.direction[i, 0], way.direction[i, 1], way.distance[i]
        extent, slowest = own.extent[i], 0.3 * own.walk_speed[i]
        on_goal, speed = remaining <= ON_GOAL * extent, 0.0
        if active[i] and own.goal[i] >= 0:
            goal = goals[own.goal[i]]
            left = remaining + goal.beyond_edge
            if own.has_place[i]:
                u, v = own.place[i, 0], own.place[i, 1]
                u, v = goal.x + goal.cos * u - goal.sin * v, goal.y + goal.sin * u + goal.cos * v
                distance = math.sqrt((u - x) ** 2 + (v - y) ** 2)
                close_enough = max(0.8 * extent, slowest * _STOPPING_TIME)
                own.stands[i] = distance < close_enough * (6 if own.stands[i] else 1)
                is_direct = on_goal or own.crosses[i] or own.stands[i] or not len(grid.segments)
                if is_direct or sees(grid, (x, y, z), (u, v, z), margin):
                    inverse = 1 / max(distance, 1e-12)
                    to_x, to_y = (u - x) * inverse, (v - y) * inverse
                left = remaining = max(distance, remaining)
            if not own.stands[i] and (to_x != 0 or to_y != 0):
                left = max(left, 0.0)
                speed = min(left / _SLOWING_TIME, math.sqrt(2 * _SLOWING * left)) + slowest
                speed = min(speed, speeds[i])

        stalled = note_headway(headway, i, remaining, speed > 0, seconds)
        near_enough = remaining < 6 * extent if own.crosses[i] else on_goal
        if own.has_place[i] and near_enough and stalled > PATIENCE:
            goal = goals[own.goal[i]]
            own.place[i, 0] = goal.cos * (x - goal.x) + goal.sin * (y - goal.y)
            own.place[i, 1] = goal.cos * (y - goal.y) - goal.sin * (x - goal.x)
            own.stands[i], speed = True, 0.0
        own.arrived[i] = own.stands[i] or near_enough
        wish.direction[i, 0], wish.direction[i, 1], wish.speed[i] = to_x, to_y, speed
        wish.remaining[i], wish.insists[i] = remaining, not near_enough and stalled > INSISTS_AFTER
