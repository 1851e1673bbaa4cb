"""Walks each agent through its character's pose table, a row a step.

The figure that is shown goes exactly as far as its planted feet carry it, so they do not slide.
It keeps up with its agent by its choice of stride, and by turning a little toward it.
"""

from __future__ import annotations

import math

import numpy as np

from ...characters.repertoire.table import CHANGING, MAX_LEGS, SET_OFF, STANDING
from ...compute.jit import bare_helper, bare_kernel

#: What is kept for each agent.
FIGURE = np.dtype(
    [
        ("x", "<f8"),
        ("y", "<f8"),
        ("heading", "<f4"),
        ("row", "<i4"),  # In the rows of all characters. Below 0 until it has entered.
        ("held", "<f4"),  # Seconds since it changed its stride.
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
        ("gesture_step", "<f4"),
    ]
)

# In seconds, for a grown person.
_CATCH_UP, _HOLD, _TURN, _LEAK = 0.35, 0.25, 0.08, 0.3
# In metres, likewise: how far a figure may be from its agent.
_SETTLED, _RESTLESS, _LOOSE, _TETHER = 0.06, 0.09, 0.13, 0.25
_STILL, _MOVING = 0.06, 0.15  # m/s.
# In radians: between its heading and its agent's.
_FACING, _TURNED, _MAX_AIM = 0.06, 0.3, 0.5
_TURN_RATE, _SPOT_TURN_RATE = 7.0, 3.0
_MAX_SKIPS = 3


@bare_helper
def _wrapped(angle: float) -> float:
    return angle - 2 * math.pi * np.rint(angle / (2 * math.pi))


@bare_kernel
def place(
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
    for i in range(len(figures)):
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
        figure.row = first + int(phase[i] * count)


@bare_helper
def _stride(figure: np.void, link: np.void, wanted: float, aside: float, hold: float) -> int:
    """Return the row of another stride that suits a wanted step better, or else -1."""
    if link.mode == CHANGING:
        return link.faster if figure.trend > 0 else link.slower
    # A stride changes at once only if it is far out, and else waits for a moment that hides it.
    calm = link.passing and figure.held > hold
    if wanted > link.longer and (calm or wanted > 2 * link.longer - link.step):
        figure.trend = 1
        return link.faster
    if wanted < link.shorter and (calm or wanted < 2 * link.shorter - link.step):
        figure.trend = -1
        return link.slower
    if link.sidestep != 0:
        done = aside * np.sign(link.sidestep) < 0.4 * _SETTLED
        return link.slower if done else -1
    if abs(aside) > _SETTLED and figure.held > hold:
        return link.left if aside > 0 else link.right
    return -1


@bare_helper
def _pivot(old: np.void, new: np.void) -> tuple[float, float, float, float]:
    """Return the middle of the feet that are planted in both of two rows, as it is in each."""
    ax = ay = bx = by = count = 0.0
    for leg in range(MAX_LEGS):
        weight = (old.planted & new.planted) >> leg & 1
        ax, ay = ax + weight * old.feet[leg, 0], ay + weight * old.feet[leg, 1]
        bx, by = bx + weight * new.feet[leg, 0], by + weight * new.feet[leg, 1]
        count += weight
    share = 1 / max(count, 1.0)
    return ax * share, ay * share, bx * share, by * share


@bare_kernel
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
        wanted = needed + (ahead - needed) * h / (_CATCH_UP * tempo)
        away, turn = math.sqrt(dx * dx + dy * dy) / unit, _wrapped(heading[i] - figure.heading)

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
            rests = speed < _STILL and away < _SETTLED + 0.01 and abs(turn) < _FACING
            gestures = hears[i] and not rests and needed < own.gesture_step
            if rests:
                row = link.stop
                wanted *= away > 0.5 * _SETTLED
            if row < 0 and gestures != link.gesturing:
                row = link.toggle
            if row < 0:
                row = _stride(figure, link, wanted, aside / unit, _HOLD * tempo)
            figure.held = 0.0 if row >= 0 else figure.held + h
            if link.step > 0:
                # It aims at where its agent will be, as far as that is near the agent's heading.
                reach = link.step * _CATCH_UP * tempo / h
                drift = (aside + (cos * vy - sin * vx) * _CATCH_UP * tempo / h) / (
                    reach + 0.1 * unit
                )
                weight = min(reach / (0.2 * unit), 1.0)
                turn += weight * min(max(drift - turn, -_MAX_AIM), _MAX_AIM)
            limit = (_TURN_RATE if link.step > 0 else _SPOT_TURN_RATE) * h / tempo
            turn = min(max(turn * min(h / (_TURN * tempo), 1.0), -limit), limit)
        natural = link.following
        if row < 0:
            row = natural
            # Past what any stride can do, the legs go faster.
            for _ in range(_MAX_SKIPS):
                if link.step > 0 and ahead - travel > _LOOSE * unit + link.step:
                    row = natural = links[row].following
                    travel += link.step

        # The new row is placed with its planted feet where they would have been anyway.
        ax, ay, bx, by = _pivot(links[natural], links[row])
        turn_cos, turn_sin = 1 - turn * turn / 2, turn - turn**3 / 6
        x = travel + ax - (turn_cos * bx - turn_sin * by)
        y = link.sidestep + ay - (turn_sin * bx + turn_cos * by)
        # In the air it can be moved unseen. On the ground it is dragged only as a last resort.
        away = math.sqrt((ahead - x) ** 2 + (aside - y) ** 2) / unit
        leak = min(h / (_LEAK * tempo), 1.0)
        pull = 0.0
        if link.planted & links[row].planted == 0:
            pull = leak
        if away > _TETHER:
            pull = max(pull, 1 - _TETHER / away)
        x += pull * (ahead - x)
        y += pull * (aside - y)
        figure.x += scale * (cos * x - sin * y)
        figure.y += scale * (sin * x + cos * y)
        figure.heading, figure.row = _wrapped(figure.heading + turn), row


@bare_kernel
def hear(
    hears: np.ndarray,
    position: np.ndarray,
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
        hears[i] = then >= 0 and numbers[0, i] < shares[then]


@bare_kernel
def write(
    rows: np.ndarray,
    figures: np.ndarray,
    characters: np.ndarray,
    links: np.ndarray,
    character: np.ndarray,
    position: np.ndarray,
    heading_unit: float,
    shift_unit: float,
) -> None:
    """Fill in the gait's columns of a frame, and the heading that is shown."""
    for i in range(len(rows)):
        figure, row = figures[i], rows[i]
        if figure.row < 0:
            continue
        link = links[figure.row]
        row.pose = figure.row - characters[character[i]].first
        row.clip, row.clip_frame = link.clip, link.clip_frame
        row.heading = np.rint(figure.heading * heading_unit)
        row.shift_x = min(max(np.rint((figure.x - position[i, 0]) * shift_unit), -32767), 32767)
        row.shift_y = min(max(np.rint((figure.y - position[i, 1]) * shift_unit), -32767), 32767)
