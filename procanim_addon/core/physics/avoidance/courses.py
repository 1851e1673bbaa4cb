"""Turns each walker's wish into a course that avoids the others.

Close neighbours turn the wish aside, as in the collision-free speed model of Tordeux, Chraibi and
Seyfried (2016), which makes orderly queues. Then sixteen directions round it, one a lane, are
scored by how soon and how squarely each would meet somebody, which lets streams cross.
"""

from __future__ import annotations

import math

import numpy as np

from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel, parallel
from ...compute.lanes import bits, load, maximum, minimum, reduce_max, splat, sqrt, where
from ...compute.vectors import Lanes
from .bodies import Bodies, between, clamp, wall_gap
from .neighbourhood import Neighbourhood, within
from .walkers import Walkers, is_ahead, same_way, unit

_ANGLES = np.radians([0, -4, 4, -9, 9, -16, 16, -25, 25, -37, 37, -52, 52, -70, 70, -90])
#: Each direction's cosine, sine and own cost. Turning right costs a little less than turning
#: left, so that two who meet head-on pick opposite sides.
_FAN = np.array(
    [np.cos(_ANGLES), np.sin(_ANGLES), 1 - np.cos(_ANGLES) + np.maximum(_ANGLES, 0) * 0.08], "f4"
)
#: The costs of meeting somebody squarely at once, of heading into a wall, and of changing course.
_MEETING, _WALL, _CHANGE = 1.5, 1.5, 1.3
#: How much one who is touched turns a wish aside, and the share of that if they are behind.
_REPULSION, _FROM_BEHIND = 1.15, 0.2
#: The share of its speed to which it may slow down to let somebody pass, and the cost of that.
_SLOW, _DELAY = 0.45, 0.3
#: How much it heeds one in front who goes its way: if that one is held up, and if not.
_QUEUING, _OVERTAKING = 0.15, 0.5
#: The share of its approach to one alongside that it gives up. Much more makes streams weave.
_LANES = 0.9
#: How much more the later of two who cross heeds the other, and how much less the earlier does.
_GIVING_WAY = 0.9
#: A jam starts where a walker is held to this share of its speed, by one whose wish makes less
#: than this cosine with its own.
_HELD, _HEAD_ON = 0.18, -0.5
#: The share by which a jam follows what holds the walker up at each choice, the factor with which
#: it passes back along a queue, and the tangent of the angle by which it turns a wish.
_JAMMING, _PASSED_BACK, _BEARING = 0.12, 1.1, 4.0
#: Seconds before it would meet a wall at which a walker starts to turn along it.
_WALL_TIME = 0.5


def choose_courses(
    bodies: Bodies, near: Neighbourhood, walkers: Walkers, walls: np.ndarray
) -> None:
    """Set `walkers.course`."""
    args = bodies, near, walkers, walls, walkers.jam.copy(), _FAN
    parallel(_choose, len(near.order), *args, grain=128)


@bare_kernel
def _choose(
    start: int,
    stop: int,
    bodies: Bodies,
    near: Neighbourhood,
    walkers: Walkers,
    walls: np.ndarray,
    jams: np.ndarray,
    fan: np.ndarray,
) -> None:
    course = walkers.course
    for item in range(start, stop):
        i = near.order[item]
        speed = walkers.wish[i, 2]
        if speed <= 0:
            course[i, 0], course[i, 1], course[i, 2] = _make_way(bodies, near, walkers, i)
            walkers.jam[i] = 0
            continue
        x, y = _repelled(bodies, near, walkers, jams, i)
        # A route already leads past the walls, and must not be turned from a door that it runs at.
        wary = min(speed, walkers.walk_speed[i]) if walkers.errand[i] >= 0 else speed
        x, y = _along_walls(bodies, walls, i, x, y, wary)
        cosine, sine = load(fan, 0, 0), load(fan, 1, 0)
        fan_x, fan_y = cosine * x - sine * y, sine * x + cosine * y
        cost = load(fan, 2, 0) + _WALL * _into_walls(bodies, walls, i, x, y, fan_x, fan_y, wary)
        if course[i, 2] > 0:
            cost += _CHANGE * (1.0 - fan_x * course[i, 0] - fan_y * course[i, 1])
        # Once it has slowed down it is slower to speed up again, so that it does not waver.
        reluctance = 0.3 * _DELAY if 0 < course[i, 2] < 0.7 * speed else 0.0
        chosen = splat(np.inf)
        for share, delay, bonus in ((1.0, 0.0, 0.0), (_SLOW, _DELAY, reluctance)):
            # Mostly slowing down would cost more even if it met nobody.
            if reduce_max(-(cost + delay)) + bonus > reduce_max(-chosen):
                meetings = _meetings(bodies, near, walkers, i, fan_x, fan_y, share)
                total = cost + _MEETING * meetings + delay
                if reduce_max(-total) + bonus > reduce_max(-chosen):
                    chosen, speed = total, np.float32(speed * share)
        best = trailing_zeros(bits(-chosen == reduce_max(-chosen)) | 1 << 15)
        course[i, 0] = fan[0, best] * x - fan[1, best] * y
        course[i, 1] = fan[1, best] * x + fan[0, best] * y
        course[i, 2] = speed


@bare_helper
def _make_way(
    bodies: Bodies, near: Neighbourhood, walkers: Walkers, i: int
) -> tuple[float, float, float]:
    """Return the course of one who wishes to stand: off the line of any who insist on passing."""
    x, y, wish = 0.0, 0.0, walkers.wish
    for slot in range(near.counts[i]):
        j = np.uint32(near.lists[i, slot])
        if walkers.insists[j]:
            distance, nx, ny = between(bodies, j, i)
            radii = bodies.radius[i] + bodies.radius[j]
            aside = ny * wish[j, 0] - nx * wish[j, 1]
            in_front = nx * wish[j, 0] + ny * wish[j, 1] > 0
            if in_front and distance < 2 * radii and abs(aside) * distance < 1.1 * radii:
                side = 1.0 if aside >= 0 else -1.0
                x, y = x + nx - side * wish[j, 1], y + ny + side * wish[j, 0]
    if x == 0 and y == 0:
        return 1.0, 0.0, 0.0
    x, y = unit(x, y)
    return x, y, 0.7 * walkers.walk_speed[i]


@bare_helper
def _repelled(
    bodies: Bodies, near: Neighbourhood, walkers: Walkers, jams: np.ndarray, i: int
) -> tuple[float, float]:
    """Return the wish's direction, turned from close neighbours and out of a jam, which it updates.

    Everybody in a jam bears right, so it turns like a roundabout and lets each out on their side.
    """
    wish, radius = walkers.wish, bodies.radius[i]
    reach = 1.5 * max(walkers.space[i], 0.2 * radius)
    x = y = blocked = 0.0
    close = within(bodies, near, i, reach + 3 * radius)
    while close:
        j = np.uint32(near.lists[i, trailing_zeros(close)])
        close &= close - 1
        distance, nx, ny = between(bodies, i, j)
        gap = distance - radius - bodies.radius[j]
        if gap < reach + 3 * radius and same_way(walkers, i, j):
            push = _lane_keeping(bodies, walkers, i, j, nx, ny) * (1 - gap / (reach + 3 * radius))
            x, y = x - push * nx, y - push * ny
        if gap >= reach + radius:
            continue
        push = _REPULSION * max(1 - max(gap, 0.0) / reach, 0.0) ** 2
        in_front = nx * wish[i, 0] + ny * wish[i, 1] > 0.3
        if not same_way(walkers, i, j):
            push *= 0.5
            facing_it = wish[i, 0] * wish[j, 0] + wish[i, 1] * wish[j, 1] < _HEAD_ON
            if in_front and facing_it and wish[j, 2] > 0:
                blocked = 1.0
        elif not is_ahead(bodies, walkers, i, j):
            push *= _FROM_BEHIND + (1 - _FROM_BEHIND) * (nx * wish[i, 1] - ny * wish[i, 0]) ** 2
        elif in_front:
            blocked = max(blocked, min(_PASSED_BACK * jams[j], 1.0))
        x, y = x - push * nx, y - push * ny
    held = clamp(2 - walkers.speed[i] / (_HELD * min(wish[i, 2], walkers.walk_speed[i])), 0.0, 1.0)
    walkers.jam[i] = jams[i] + (blocked * held - jams[i]) * _JAMMING
    right = _BEARING * walkers.jam[i] ** 2
    ahead_x, ahead_y = unit(wish[i, 0] + right * wish[i, 1], wish[i, 1] - right * wish[i, 0])
    return unit(x + ahead_x, y + ahead_y)


@bare_helper
def _lane_keeping(bodies: Bodies, walkers: Walkers, i: int, j: int, nx: float, ny: float) -> float:
    """Return how much a wish is turned from cutting in on one who walks alongside.

    All routes round a corner touch it, so without this a wide stream would pass it in single file.
    """
    x, y, wish = bodies.facing[j, 0], bodies.facing[j, 1], walkers.wish
    closing = max(nx * (wish[i, 0] - x) + ny * (wish[i, 1] - y), 0.0)
    moving = min(2 * walkers.speed[j] / min(wish[j, 2], walkers.walk_speed[j]), 1.0)
    return _LANES * closing * (nx * y - ny * x) ** 2 * moving


@bare_helper
def _along_walls(
    bodies: Bodies, walls: np.ndarray, i: int, x: float, y: float, speed: float
) -> tuple[float, float]:
    """Return a direction turned just enough not to reach a wall too soon."""
    for wall in range(len(walls) - 1, -1, -1):
        gap = wall_gap(walls, wall, i, bodies.position[i, 0], bodies.position[i, 1])
        allowed = (max(gap, 0.0) - 0.2 * bodies.radius[i]) / (speed * _WALL_TIME)
        nx, ny = walls[wall, i, 0], walls[wall, i, 1]
        if -(x * nx + y * ny) > allowed:
            allowed = max(allowed, -0.3)
            along = math.copysign(math.sqrt(max(1 - allowed * allowed, 0.0)), nx * y - ny * x)
            x, y = -ny * along - nx * allowed, nx * along - ny * allowed
    return x, y


@bare_helper
def _into_walls(
    bodies: Bodies,
    walls: np.ndarray,
    i: int,
    x: float,
    y: float,
    fan_x: Lanes,
    fan_y: Lanes,
    speed: float,
) -> Lanes:
    """Return how much more each direction heads into a close wall than `x`, `y` does."""
    cost = splat(0.0)
    for wall in range(len(walls)):
        gap = wall_gap(walls, wall, i, bodies.position[i, 0], bodies.position[i, 1])
        nx, ny = walls[wall, i, 0], walls[wall, i, 1]
        allowed = max(gap / (speed * 2 * _WALL_TIME), -(x * nx + y * ny))
        if allowed < 1:
            cost += maximum(-(fan_x * nx + fan_y * ny) - allowed, 0.0)
    return cost


@bare_helper
def _meetings(
    bodies: Bodies,
    near: Neighbourhood,
    walkers: Walkers,
    i: int,
    fan_x: Lanes,
    fan_y: Lanes,
    share: float,
) -> Lanes:
    """Return each direction's sum of `_meeting` over the neighbours, at a share of full speed."""
    total, velocity, wish = splat(0.0), walkers.velocity, walkers.wish
    speed = wish[i, 2]
    if walkers.errand[i] >= 0:  # A runner in a queue must not dart for gaps at a speed it lacks.
        speed = min(speed, walkers.walk_speed[i] + walkers.speed[i])
    fan_x, fan_y, horizon = share * (fan_x * speed), share * (fan_y * speed), walkers.horizon[i]
    heeded = 0  # A bit for each, since a branch for each would be mispredicted half the time.
    for slot in range(near.counts[i]):
        j = np.uint32(near.lists[i, slot])
        heeded |= (is_ahead(bodies, walkers, i, j) | (not same_way(walkers, i, j))) << slot
    while heeded:
        j = np.uint32(near.lists[i, trailing_zeros(heeded)])
        heeded &= heeded - 1
        weight, vx, vy = 1.0, float(velocity[j, 0]), float(velocity[j, 1])
        if same_way(walkers, i, j):
            # One who strolls is overtaken, but one who is held up is queued behind.
            weight = (
                _QUEUING + (_OVERTAKING - _QUEUING) * min(walkers.speed[j] / wish[j, 2], 1.0) ** 4
            )
        elif wish[j, 2] > 0:
            # Of two whose ways cross, the later gives way. Each expects the other to turn back
            # toward its wish, or they would walk on side by side for ever.
            crossing = abs(wish[i, 0] * wish[j, 1] - wish[i, 1] * wish[j, 0])
            weight += crossing * _GIVING_WAY * (1 if is_ahead(bodies, walkers, i, j) else -1)
            vx, vy = (
                (vx + wish[j, 0] * walkers.speed[j]) / 2,
                (vy + wish[j, 1] * walkers.speed[j]) / 2,
            )
        distance, nx, ny = between(bodies, i, j)
        space = walkers.space[i] * (1.0 if wish[j, 2] > 0 else 0.4)  # It edges between standers.
        room = bodies.radius[i] + bodies.radius[j] + space
        px, py, most = nx * distance, ny * distance, splat(0.0)
        for end in range(3 if bodies.half_length[j] > 0 else 1):
            if end:  # Its nose or its tail may cross the way before long.
                along = bodies.half_length[j] * (2 * end - 3)
                px = bodies.position[j, 0] + along * bodies.facing[j, 0] - bodies.position[i, 0]
                py = bodies.position[j, 1] + along * bodies.facing[j, 1] - bodies.position[i, 1]
            most = maximum(most, _meeting(px, py, fan_x - vx, fan_y - vy, room, horizon))
        total += weight * most
    return total


@bare_helper
def _meeting(px: float, py: float, x: Lanes, y: Lanes, room: float, horizon: float) -> Lanes:
    """Return from 0 to 1 how soon and squarely velocities `x`, `y` meet a disc at `px`, `py`."""
    inverse = 1.0 / sqrt(x * x + y * y + 1e-12)
    along, miss = (x * px + y * py) * inverse, abs(x * py - y * px) * inverse
    depth = maximum(minimum(room, math.sqrt(px * px + py * py)) - miss, 0.0) * (1 / room)
    soon = maximum(1.0 - maximum(along - room, 0.0) * inverse * (1 / horizon), 0.0)
    return where(along > 0.0, depth * soon * soon, 0.0)
