"""Takes one step along each walker's course: it turns, finds its speed, and goes the way it faces.

A step uses at most half of the gap to any neighbour, and of the way that this one is making, so
walkers never push each other.
"""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lanes import scratch
from .bodies import Bodies, between, clamp, wall_gap
from .neighbourhood import Neighbourhood
from .walkers import Walkers, is_ahead, one_errand, same_way

#: In m/s²: setting off to walk and to run, slowing at will, braking for somebody, and in a curve.
#: Animals of every size have about the same, as they all push off with their own weight.
_SETTING_OFF, _SPRINTING, _SLOWING, _BRAKING, _CORNERING = 1.6, 4.0, 3.0, 7.0, 4.5
#: The fastest turn, in rad/s, of a body that reaches a metre from its centre.
_TURN_RATE = 1.8
#: Seconds in which it means to make a turn, and in which its turn rate and its speed follow.
_TURN_TIME, _TURN_LAG, _SPEED_LAG = 0.22, 0.07, 0.15
#: The seconds more that it takes over a small turn when it has no room to go.
_SHUFFLING = 0.25
#: It goes at full speed with this many radii of free way, and adds this share of the speed of the
#: one in front.
_HEADWAY, _FOLLOWING = 3.0, 0.35
#: Shares of its walking speed. In a queue it stops below the first, and stands until it can go at
#: the second, so that it does not creep.
_STOP, _GO = 0.08, 0.2
#: The share of its speed, or at least of its walk, at which it may slip along what it brushes.
_SLIP = 0.12
#: Two are wedged if they are nearer than this many times their radii.
_WEDGED = 1.1
#: The room that a long body is left in a queue, in halves of its spine.
_TURNING_ROOM = 0.9
#: The most speed, in m/s, that it gives up at once so as not to slip.
_STUMBLE = 1.5

_X, _Y, _FACING_X, _FACING_Y, _SPEED = range(5)


def walk(
    bodies: Bodies, near: Neighbourhood, walkers: Walkers, walls: np.ndarray, h: float
) -> None:
    """Move and turn the bodies for `h` seconds, in plan."""
    steps = np.empty((len(near.order), 5))
    parallel(_find_steps, len(steps), bodies, near, walkers, walls, h, steps, grain=256)
    parallel(_take_steps, len(steps), bodies, near.order, walkers.speed, steps, grain=4096)


def keep_within_reach(
    bodies: Bodies, near: Neighbourhood, walkers: Walkers, seconds: float
) -> None:
    """Keep only the neighbours that `walk` and `part` may have to heed in the next `seconds`."""
    parallel(_keep_within_reach, len(near.order), bodies, near, walkers, seconds, grain=512)


@bare_kernel
def _keep_within_reach(
    start: int, stop: int, bodies: Bodies, near: Neighbourhood, walkers: Walkers, seconds: float
) -> None:
    position, course = bodies.position, walkers.course
    for i in near.order[start:stop]:
        radius, speed = bodies.radius[i], max(walkers.speed[i], course[i, 2])
        beside = 2.2 * radius + bodies.half_length[i] + walkers.space[i] / 2
        ahead = max(_HEADWAY * radius, speed * speed / (2 * _SLOWING)) + speed * seconds - radius
        count = 0
        for slot in range(near.counts[i]):
            j = np.uint32(near.lists[i, slot])
            x, y = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1]
            along = clamp(x * course[i, 0] + y * course[i, 1], 0.0, ahead)
            x, y = x - along * course[i, 0], y - along * course[i, 1]
            closing = (speed + max(walkers.speed[j], course[j, 2])) * seconds
            reach = (
                beside + bodies.radius[j] + (1 + _TURNING_ROOM) * bodies.half_length[j] + closing
            )
            near.lists[i, count] = j
            count += x * x + y * y < reach * reach
        near.counts[i] = count


@bare_kernel
def set_off(bodies: Bodies, near: Neighbourhood, walkers: Walkers, who: np.ndarray) -> None:
    """Put the bodies `who` on their courses at once, as fast as those in front allow."""
    bounds, course = scratch(), walkers.course
    for i in who:
        if course[i, 2] > 0:
            bodies.facing[i, 0], bodies.facing[i, 1] = course[i, 0], course[i, 1]
            walkers.heading[i] = math.atan2(course[i, 1], course[i, 0])
    for i in who:
        walkers.speed[i] = min(
            _look_round(bodies, near, walkers, i, 0.0, 0.0, bounds)[0], course[i, 2]
        )
    for i in who:
        for axis in range(2):
            walkers.velocity[i, axis] = bodies.facing[i, axis] * walkers.speed[i]


@bare_kernel
def _take_steps(
    start: int, stop: int, bodies: Bodies, order: np.ndarray, speed: np.ndarray, steps: np.ndarray
) -> None:
    for item in range(start, stop):
        i = order[item]
        bodies.position[i, 0] += steps[item, _X]
        bodies.position[i, 1] += steps[item, _Y]
        bodies.facing[i, 0], bodies.facing[i, 1] = steps[item, _FACING_X], steps[item, _FACING_Y]
        speed[i] = steps[item, _SPEED]


@bare_kernel
def _find_steps(
    start: int,
    stop: int,
    bodies: Bodies,
    near: Neighbourhood,
    walkers: Walkers,
    walls: np.ndarray,
    h: float,
    steps: np.ndarray,
) -> None:
    bounds = scratch()
    for item in range(start, stop):
        i = near.order[item]
        x, y = float(bodies.facing[i, 0]), float(bodies.facing[i, 1])
        dx = dy = speed = 0.0
        if walkers.course[i, 2] > 0 or walkers.speed[i] > 0 or walkers.turn_rate[i] != 0:
            longest = (walkers.speed[i] + _SPRINTING * h + _TURN_RATE * bodies.half_length[i]) * h
            limit, count = _look_round(bodies, near, walkers, i, h, longest, bounds)
            limit, count = _heed_walls(bodies, walls, i, limit, h, longest, bounds, count)
            x, y, aligned = _turn(bodies, walkers, i, limit, h, bounds, count)
            speed = _new_speed(bodies, walkers, i, aligned, limit, h)
            dx, dy = x * speed * h, y * speed * h
            if count and speed > 0:
                slip = _SLIP * max(walkers.walk_speed[i], speed) * h
                dx, dy = _bounded(dx, dy, x, y, bounds, count, slip, h)
                speed = max(dx * x + dy * y, 0.0) / h
            if walkers.insists[i] and speed == 0:
                slip = _SLIP * walkers.walk_speed[i] * h
                x_off, y_off = _backing_off(bodies, near, walkers, i)
                dx, dy = _bounded(x_off * slip, y_off * slip, x, y, bounds, count, slip, h)
            # It stands for a step between backing off and going on, or it would jerk.
            reverses = dx * walkers.velocity[i, 0] + dy * walkers.velocity[i, 1] < 0
            if walkers.insists[i] and reverses and min(speed, walkers.speed[i]) == 0:
                dx = dy = 0.0
        steps[item, _X], steps[item, _Y], steps[item, _SPEED] = dx, dy, speed
        steps[item, _FACING_X], steps[item, _FACING_Y] = x, y


@bare_helper
def _look_round(
    bodies: Bodies,
    near: Neighbourhood,
    walkers: Walkers,
    i: int,
    h: float,
    longest: float,
    bounds: np.ndarray,
) -> tuple[float, int]:
    """Return the speed that those in front allow, and how many rows of `bounds` were filled.

    A row is a unit vector, how far the step may go along it, and 1 if that is measured from the
    body's nearest point or 0 if it may be from any.
    """
    x, y, wanted = walkers.course[i, 0], walkers.course[i, 1], walkers.course[i, 2]
    walk_speed, radius = walkers.walk_speed[i], bodies.radius[i]
    urgency = max(wanted, walk_speed) / (_HEADWAY * radius)
    least = walk_speed * (_STOP if walkers.speed[i] > 0 else _GO)
    limit, count = np.inf, 0
    for slot in range(near.counts[i]):
        j = np.uint32(near.lists[i, slot])
        distance, nx, ny = between(bodies, i, j)
        width = float(radius + bodies.radius[j])
        if distance - width < 2 * longest:
            bounds[count, 0], bounds[count, 1] = nx, ny
            receding = max(walkers.velocity[j, 0] * nx + walkers.velocity[j, 1] * ny, 0.0)
            bounds[count, 2] = (max(distance - width, 0.0) + receding * h) / 2
            bounds[count, 3] = 1
            count += 1
        along, aside = distance * (nx * x + ny * y), distance * abs(nx * y - ny * x)
        # A long body that is held up in a queue is left room to turn in.
        held = max(1 - walkers.speed[j] / walkers.walk_speed[j], 0.0) * one_errand(walkers, i, j)
        courtesy = 0.5 * walkers.space[i] + _TURNING_ROOM * bodies.half_length[j] * held
        if along <= 0 or aside >= width + courtesy or wanted <= 0:
            continue
        in_queue = same_way(walkers, i, j) and is_ahead(bodies, walkers, i, j)
        if in_queue:  # It lets the other in, as the teeth of a zip do.
            width += courtesy
        if aside < width:
            free = max(along - math.sqrt(width * width - aside * aside), 0.0)
            theirs = max(walkers.velocity[j, 0] * x + walkers.velocity[j, 1] * y, 0.0)
            allowed = free * urgency + _FOLLOWING * theirs
            allowed = min(allowed, math.sqrt(theirs * theirs + 2 * _SLOWING * free))
            if in_queue:
                allowed = allowed if allowed >= least else 0.0
            else:  # It may still edge past.
                allowed = max(allowed, _SLIP * walk_speed)
            limit = min(limit, allowed)
    return limit, count


@bare_helper
def _backing_off(
    bodies: Bodies, near: Neighbourhood, walkers: Walkers, i: int
) -> tuple[float, float]:
    """Return the way off any who have the right of way and are wedged against it, or zero."""
    x = y = 0.0
    for slot in range(near.counts[i]):
        j = np.uint32(near.lists[i, slot])
        if walkers.insists[j] and same_way(walkers, i, j) and is_ahead(bodies, walkers, i, j):
            distance, nx, ny = between(bodies, i, j)
            if distance < _WEDGED * (bodies.radius[i] + bodies.radius[j]):
                x, y = x - nx, y - ny
    length = max(math.sqrt(x * x + y * y), 1.0)
    return x / length, y / length


@bare_helper
def _turn(
    bodies: Bodies, walkers: Walkers, i: int, limit: float, h: float, bounds: np.ndarray, count: int
) -> tuple[float, float, float]:
    """Turn toward the course. Return the new facing, and the cosine of the turn still to make."""
    x, y, course = bodies.facing[i, 0], bodies.facing[i, 1], walkers.course
    cosine = x * course[i, 0] + y * course[i, 1]
    rate = 0.0
    if course[i, 2] > 0 and (limit > 0 or walkers.speed[i] > 0):
        fastest = _TURN_RATE / math.sqrt(bodies.radius[i] + bodies.half_length[i])
        fastest = min(fastest, _CORNERING / max(walkers.speed[i], 1e-6))
        angle = math.atan2(x * course[i, 1] - y * course[i, 0], cosine)
        # Those who shuffle in a queue do not swivel toward every gap that opens.
        cramped = max(1 - limit / walkers.walk_speed[i], 0.0) * max(cosine, 0.0)
        cramped *= walkers.errand[i] >= 0
        rate = clamp(angle / max(_TURN_TIME + _SHUFFLING * cramped, 2 * h), -fastest, fastest)
    eased = rate + (walkers.turn_rate[i] - rate) * (_TURN_LAG / (_TURN_LAG + h))
    if bodies.half_length[i] > 0:
        slip = _SLIP * walkers.walk_speed[i] * h
        eased = _swing(bodies.half_length[i], x, y, eased * h, bounds, count, slip) / h
    walkers.turn_rate[i] = 0.0 if rate == 0 and abs(eased) < 0.02 else eased
    heading = walkers.heading[i] + walkers.turn_rate[i] * h
    if abs(heading) > math.pi:
        heading = (heading + math.pi) % math.tau - math.pi
    walkers.heading[i] = heading
    return float(math.cos(walkers.heading[i])), float(math.sin(walkers.heading[i])), float(cosine)


@bare_helper
def _swing(
    half_length: float,
    x: float,
    y: float,
    angle: float,
    bounds: np.ndarray,
    count: int,
    slip: float,
) -> float:
    """Return as much of a turn as a long body has room for. Its ends may nudge others by `slip`."""
    for row in range(count):
        along = x * bounds[row, 0] + y * bounds[row, 1]
        sweep = (x * bounds[row, 1] - y * bounds[row, 0]) * angle  # Of the nose, toward the bound.
        farther = half_length * (
            abs(along) - along * math.copysign(1, sweep)
        )  # The end that nears.
        room = bounds[row, 2] + slip + farther * bounds[row, 3]
        if half_length * abs(sweep) > room:
            angle *= room / (half_length * abs(sweep))
    return angle


@bare_helper
def _heed_walls(
    bodies: Bodies,
    walls: np.ndarray,
    i: int,
    limit: float,
    h: float,
    longest: float,
    bounds: np.ndarray,
    count: int,
) -> tuple[float, int]:
    """Lower the limit on speed and add to the bounds (see `_look_round`), for the walls."""
    x, y = bodies.facing[i, 0], bodies.facing[i, 1]
    for wall in range(len(walls)):
        gap = max(wall_gap(walls, wall, i, bodies.position[i, 0], bodies.position[i, 1]), 0.0)
        nx, ny = -walls[wall, i, 0], -walls[wall, i, 1]
        # Other walls are no nearer than these, so a step this short crosses none, however thin.
        limit = min(limit, 0.9 * (gap + bodies.radius[i]) / h)
        if nx * x + ny * y > 0:
            limit = min(limit, (math.sqrt(2 * _BRAKING * gap) + 0.2) / (nx * x + ny * y))
        if gap < longest:
            bounds[count, 0], bounds[count, 1], bounds[count, 2] = nx, ny, gap
            bounds[count, 3] = 0
            count += 1
    return limit, count


@bare_helper
def _new_speed(
    bodies: Bodies, walkers: Walkers, i: int, aligned: float, limit: float, h: float
) -> float:
    speed, walk_speed, wanted = walkers.speed[i], walkers.walk_speed[i], walkers.course[i, 2]
    # It slows for a sharp turn. A long body cannot turn on the spot, and walks round a curve.
    turning = min(wanted, 0.4 * walk_speed) if bodies.half_length[i] > bodies.radius[i] else 0.0
    target = min(max(wanted * clamp((aligned - 0.2) / 0.7, 0.0, 1.0), turning), limit)
    haste = clamp(wanted / walk_speed - 1, 0.0, 1.0)
    gain = (_SETTING_OFF + (_SPRINTING - _SETTING_OFF) * haste) * h
    change = clamp((target - speed) * h / (_SPEED_LAG + h), -_SLOWING * h, gain)
    speed = min(speed + change, max(limit, speed - _BRAKING * h))
    return 0.0 if target == 0 and speed < 0.08 * walk_speed else speed


@bare_helper
def _bounded(
    dx: float, dy: float, x: float, y: float, bounds: np.ndarray, count: int, slip: float, h: float
) -> tuple[float, float]:
    """Return a step that keeps within the bounds, and within `slip` of the line along `x`, `y`."""
    for _ in range(3):
        for row in range(count):
            excess = max(dx * bounds[row, 0] + dy * bounds[row, 1] - bounds[row, 2], 0.0)
            dx, dy = dx - excess * bounds[row, 0], dy - excess * bounds[row, 1]
    # Standing still keeps within them all, so a shorter step does what sliding along them did not.
    scale = min(slip / max(abs(dx * y - dy * x), 1e-12), 1.0)
    # A runner cannot stop dead for a graze, and slips instead.
    scale = max(scale, 1 - _STUMBLE * h / max(math.sqrt(dx * dx + dy * dy), 1e-12))
    for row in range(count):
        reach = dx * bounds[row, 0] + dy * bounds[row, 1]
        if reach > bounds[row, 2] + 1e-6:
            scale = min(scale, bounds[row, 2] / reach)
    return dx * scale, dy * scale
