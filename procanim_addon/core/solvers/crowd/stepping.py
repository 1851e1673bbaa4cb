"""Walks each agent through its character's pose table, a row a step.

The figure that is shown goes exactly as far as its planted feet carry it, so they do not slide.
It keeps up with its agent by its choice of stride, and by turning a little toward it.
"""

from __future__ import annotations

import math

import numpy as np

from ...characters.repertoire.table import (
    BEND_LEFT,
    BEND_RIGHT,
    CHANGING,
    FASTER,
    LEFT,
    MAX_LEGS,
    RIGHT,
    SET_OFF,
    SLOWER,
    STANDING,
)
from ...compute.jit import bare_helper, bare_kernel, routine
from ...compute.vectors import Record

#: What is kept for each agent.
FIGURE = np.dtype(
    [
        ("x", "<f8"),
        ("y", "<f8"),
        ("heading", "<f4"),
        ("row", "<i4"),  # In the rows of all characters. Below 0 until it has entered.
        ("pace", "<f4"),  # The step that its agent has needed lately.
        ("held", "<f4"),  # Seconds since it changed its stride.
        ("bearing", "<f4"),  # Its agent's heading on the last row.
        ("swerve", "<f4"),  # How far that has turned in a row lately.
        ("trend", "<i4"),  # Above 0 if that was for a faster one.
    ]
)
#: And for each character. Rows are those of all characters.
CHARACTER = np.dtype(
    [
        ("first", "<i4"),
        ("idle", "<i4"),
        ("idle_rows", "<i4"),
        ("stride", "<i4"),  # Its first and, after its last, its end in the list of strides.
        ("stride_end", "<i4"),
        ("unit", "<f4"),  # `Skeleton.size`.
        ("length", "<f4"),  # From its hind legs to its forelegs.
        ("gesture_step", "<f4"),
    ]
)

# In seconds, for a grown person.
_CATCH_UP, _FORESIGHT, _HOLD, _TURN, _LEAK = 0.5, 0.3, 0.25, 0.08, 0.3
# In metres, likewise: how far a figure may be from its agent.
_SETTLED, _RESTLESS, _LOOSE, _TETHER = 0.06, 0.1, 0.12, 0.22
_STILL, _MOVING, _URGENT, _BRISK = 0.06, 0.12, 0.7, 2.2  # m/s.
# In radians: between its heading and its agent's.
_FACING, _TURNED, _MAX_AIM = 0.06, 0.3, 0.5
_TURN_RATE, _SPOT_TURN_RATE = 7.0, 3.0
#: With bent strides: the seconds in which a wrong heading is put right, and the rad/s by which it
#: turns more or less than its stride does. That rises once it is out by `_ASKEW` radians.
_STRAIGHTEN, _TWIST, _ASKEW = 0.6, 0.07, 0.25
_SWERVE = 0.18  # s, over which an agent's turning is averaged.
_SLACK = 0.08  # s. The tether is longer by this much of its speed, as those who run have room.
_MAX_SKIPS = 3
_AFRAID = 0.3  # The fear at which an agent has no mind for a word.


@bare_helper
def _wrapped(angle: float) -> float:
    return angle - 2 * math.pi * np.rint(angle / (2 * math.pi))


@routine
def place(
    start: int,
    stop: int,
    figures: np.ndarray,
    characters: np.ndarray,
    strides: np.ndarray,
    links: np.ndarray,
    character: np.ndarray,
    size: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    heading: np.ndarray,
    present: np.ndarray,
    phase: np.ndarray,
    h: float,
) -> None:
    """Give each agent that has just entered a figure, in the stride that is nearest its speed."""
    for i in range(start, stop):
        figure = figures[i]
        if figure.row >= 0 or not present[i]:
            continue
        own, speed = characters[character[i]], math.hypot(velocity[i, 0], velocity[i, 1]) / size[i]
        first, count, error = own.idle, own.idle_rows, np.inf
        if speed > _MOVING * own.unit:
            for stride in range(own.stride, own.stride_end):
                if abs(links[strides[stride, 0]].step - speed * h) < error:
                    first, count = strides[stride, 0], strides[stride, 1]
                    error = abs(links[first].step - speed * h)
        figure.x, figure.y, figure.heading = position[i, 0], position[i, 1], heading[i]
        figure.row, figure.pace = first + int(phase[i] * count), speed * h
        figure.bearing = heading[i]


@bare_helper
def _stride(
    figure: Record, link: Record, wanted: float, aside: float, hold: float, urgent: float
) -> int:
    """Return the row of another stride that suits a wanted step better, or else -1."""
    if link.mode == CHANGING:
        return link.faster if figure.trend > 0 else link.slower
    trend = 1 if wanted > link.longer else -1 if wanted < link.shorter else 0
    # A stride changes at once only if it is far out, and else waits for a moment that hides it.
    hidden = link.passing & (FASTER if trend > 0 else SLOWER) != 0
    calm = hidden and (figure.held > hold or trend == figure.trend)
    if trend and (calm or abs(wanted - link.step) > urgent + 0.2 * link.step):
        figure.trend = trend
        return link.faster if trend > 0 else link.slower
    if link.sidestep != 0:
        return link.slower if hidden and aside * np.sign(link.sidestep) < 0.5 * _SETTLED else -1
    hidden = link.passing & (LEFT if aside > 0 else RIGHT) != 0
    if hidden and abs(aside) > 0.7 * _SETTLED and figure.held > hold and abs(wanted) < urgent / 2:
        return link.left if aside > 0 else link.right
    return -1


@bare_helper
def _bend(links: np.ndarray, link: Record, wanted: float) -> int:
    """Return the row of a stride whose turn is nearer to a wanted one, or else -1."""
    row = link.bend_left if wanted > link.turn else link.bend_right
    if row < 0:
        return -1
    hidden = link.passing & (BEND_LEFT if wanted > link.turn else BEND_RIGHT) != 0
    share = (wanted - link.turn) / (links[row].turn - link.turn)
    return row if share > (0.7 if hidden else 1.6) else -1


@bare_helper
def _pivot(old: Record, new: Record, planted: int) -> tuple[float, float, float, float]:
    """Return the middle of the feet that have a bit in `planted`, as it is in each of two rows."""
    ax = ay = bx = by = count = 0.0
    for leg in range(MAX_LEGS):
        weight = planted >> leg & 1
        ax, ay = ax + weight * old.feet[leg, 0], ay + weight * old.feet[leg, 1]
        bx, by = bx + weight * new.feet[leg, 0], by + weight * new.feet[leg, 1]
        count += weight
    share = 1 / max(count, 1.0)
    return ax * share, ay * share, bx * share, by * share


@routine
def step(
    start: int,
    stop: int,
    figures: np.ndarray,
    characters: np.ndarray,
    strides: np.ndarray,
    links: np.ndarray,
    character: np.ndarray,
    size: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    heading: np.ndarray,
    phase: np.ndarray,
    hears: np.ndarray,
    h: float,
    early: float,
    tempo: float,
) -> None:
    """Advance the figures by a row, which lasts `h` and ends `early` seconds before the frame.

    `tempo` is how many times slower than a grown person's their reactions are.
    """
    for i in range(start, stop):
        figure = figures[i]
        if figure.row < 0:
            continue
        own, link = characters[character[i]], links[figure.row]
        scale, unit = size[i], own.unit
        # From here on, lengths are the character's own, on the figure's axes.
        cos, sin = math.cos(figure.heading), math.sin(figure.heading)
        vx, vy = velocity[i, 0] * h / scale, velocity[i, 1] * h / scale
        dx = (position[i, 0] - figure.x) / scale - vx * early / h
        dy = (position[i, 1] - figure.y) / scale - vy * early / h
        ahead, aside = cos * dx + sin * dy, cos * dy - sin * dx
        needed, speed = cos * vx + sin * vy, math.sqrt(vx * vx + vy * vy) * tempo / (h * unit)
        # A change of stride takes a moment, so it is chosen for the speed that is coming.
        figure.pace += (needed - figure.pace) * min(h / (_FORESIGHT * tempo), 1.0)
        coming = max(2 * needed - figure.pace, min(needed, 0.0))
        # Each change of stride jars a long body's feet, so it lets itself lag for longer.
        haste = max(speed / _BRISK, 1.0) / (1 + 1.5 * own.length / unit)
        wanted = coming + (ahead - needed) * haste * h / (_CATCH_UP * tempo)
        away = math.sqrt(dx * dx + dy * dy) / (unit + own.length)
        turn = _wrapped(heading[i] - figure.heading)

        swerve, figure.bearing = _wrapped(heading[i] - figure.bearing), heading[i]
        figure.swerve += (swerve - figure.swerve) * min(h / (_SWERVE * tempo), 1.0)

        row, travel = np.int64(-1), link.step
        if link.mode == STANDING:
            if speed > _MOVING or away > _RESTLESS or abs(turn) > _TURNED:
                row = link.faster
            elif hears[i] != link.gesturing:
                row = link.toggle
            if row == SET_OFF:
                # Each in its own phase, or those who set off together would march.
                row = strides[own.stride, 0] + int(phase[i] * strides[own.stride, 1])
                figure.held = np.inf
            turn = 0.0
        else:
            rests = speed < _STILL and away < 0.9 * _RESTLESS and abs(turn) < _FACING
            rests = rests and abs(figure.swerve) * tempo < _TWIST * h
            gestures = hears[i] and speed >= _STILL and needed < own.gesture_step
            treads = link.step == 0 and link.sidestep == 0
            if rests:
                row = link.stop
                wanted = 0.0
            elif speed < _STILL and treads and abs(ahead) > _SETTLED * (unit + own.length):
                # It is too near to walk there and too far to stay, and would tread for ever.
                wanted = 1.01 * (link.longer if ahead > 0 else link.shorter)
            if row < 0 and gestures != link.gesturing:
                row = link.toggle
            if row < 0:
                urgent, off = (
                    _URGENT * unit * h / tempo,
                    0.0 if rests else aside / (unit + own.length),
                )
                row = _stride(figure, link, wanted, off, _HOLD * tempo, urgent)
            figure.held = 0.0 if row >= 0 else figure.held + h
            if link.step > 0:
                # It aims at where its agent will be, as far as that is near the agent's heading.
                reach = link.step * _CATCH_UP * tempo / h
                sideways = (cos * vy - sin * vx) * _CATCH_UP * tempo / h
                drift = sideways / (reach + 0.1 * unit) + aside / (reach + 0.3 * unit + own.length)
                weight = min(reach / (0.3 * unit + own.length), 1.0)
                turn += weight * min(max(drift - turn, -_MAX_AIM), _MAX_AIM)
            limit = (_TURN_RATE if link.step > 0 else _SPOT_TURN_RATE) * h / tempo
            if link.bend_left >= 0 or link.bend_right >= 0:
                # A long body turns as its stride does, since anything else drags its feet round.
                if row < 0:
                    curve = 0.0 if rests else figure.swerve + turn * h / (_STRAIGHTEN * tempo)
                    row = _bend(links, link, curve)
                limit = (_TWIST + max(abs(turn) - _ASKEW, 0.0) / _HOLD) * h / tempo
                turn = turn * min(h / (_HOLD * tempo), 1.0) + figure.swerve - link.turn
            else:
                turn *= min(h / (_TURN * tempo), 1.0)
            turn = link.turn + min(max(turn, -limit), limit)
        natural = link.following
        if row < 0:
            row = natural
            # Past what any stride can do, the legs go faster.
            for _ in range(_MAX_SKIPS if link.faster < 0 and link.step > 0 else 0):
                if ahead - travel > _LOOSE * (1 + link.gesturing) * unit + link.step / 2:
                    row = natural = links[row].following
                    travel += link.step

        # The new row is placed with its planted feet where they would have been anyway.
        held = (link.planted | links[natural].planted) & links[row].planted
        ax, ay, bx, by = _pivot(links[natural], links[row], np.int64(held))
        own_cos = 1 - link.turn * link.turn / 2
        ax, ay = own_cos * ax - link.turn * ay, link.turn * ax + own_cos * ay
        turn_cos, turn_sin = 1 - turn * turn / 2, turn - turn**3 / 6
        x = travel + ax - (turn_cos * bx - turn_sin * by)
        y = link.sidestep + ay - (turn_sin * bx + turn_cos * by)
        # In the air it can be moved unseen. On the ground it is dragged only as a last resort.
        away = math.sqrt((ahead - x) ** 2 + (aside - y) ** 2) / unit
        leak = min(h / (_LEAK * tempo), 1.0)
        pull = 0.0
        if link.mode != STANDING and link.planted | links[row].planted == 0:
            pull = leak
        tether = _TETHER + _SLACK * min(speed, _BRISK) + 0.15 * own.length / unit
        if away > tether:
            pull = max(pull, 1 - tether / away)
        x += pull * (ahead - x)
        y += pull * (aside - y)
        figure.x += scale * (cos * x - sin * y)
        figure.y += scale * (sin * x + cos * y)
        figure.heading, figure.row = _wrapped(figure.heading + turn), row


@bare_kernel
def hear(
    hears: np.ndarray,
    position: np.ndarray,
    fear: np.ndarray,
    numbers: np.ndarray,
    origin: np.ndarray,
    shares: np.ndarray,
    frames_a_metre: float,
    reaction_frames: float,
) -> None:
    """Find who does the word. `shares` has the fraction who do at the origin, up to this frame."""
    for i in range(len(hears)):
        distance = math.sqrt((position[i, 0] - origin[0]) ** 2 + (position[i, 1] - origin[1]) ** 2)
        then = len(shares) - 1 - int(distance * frames_a_metre + numbers[1, i] * reaction_frames)
        hears[i] = then >= 0 and numbers[0, i] < shares[then] and fear[i] < _AFRAID
