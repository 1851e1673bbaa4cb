"""Stands two-legged figures on the treads of stairs, where `stairs` only gives them a ramp.

An instance cannot bend its legs, but it can be raised and sheared along its heading. The height
puts a planted foot on its tread, and the shear puts the other on its own as that comes down. In
between, while the feet pass each other, the shear fades, so the planted foot lies flat.
"""

from __future__ import annotations

import math

import numpy as np

from ...characters import quaternions
from ...characters.repertoire import Repertoire
from ...compute.jit import bare_helper, routine
from ...compute.vectors import Record
from ...physics.ground import probe
from .stairs import HIGHEST_STEP, LEAST_STEP

#: For each agent, in metres.
FOOTING = np.dtype(
    [
        ("height", "<f8"),  # Of its figure in the world.
        ("tread", "<f8", (2,)),  # The height under the ball of each planted foot.
        # For the heel and the toe of each: where that tread ends, from -1 at the heel by way of 0
        # at the ball to 1 at the toe, and how far the ground falls there, over its size.
        ("edge", "<f4", (2, 2)),
        ("drop", "<f4", (2, 2)),
        ("lift", "<f4"),  # What is shown, as in `stairs.RAMP`.
        ("grade_x", "<f4"),
        ("grade_y", "<f4"),
        ("grade", "<f4"),  # The same, along its heading.
        ("stride", "<f4"),  # How far its first foot was ahead of its second, on the last frame.
        ("alert", "<f4"),  # Seconds for which it goes on minding its feet. Smooth ground is free.
        ("known", "<i4"),  # A bit for each `tread` that holds.
    ]
)
# In metres, for a grown person.
_LOOK_AHEAD, _HEEL, _TOE, _SHORT_STRIDE = 1.0, 0.06, 0.06, 0.25
#: From the ball back to the arch and the heel. Of ball and arch, the higher ground bears a foot.
_ARCH, _FOOT = 0.07, 0.19
_SETTLING = 1.5  # m/s. A figure rises or sinks no faster than this, and twice its speed.
_ALERT = 1.5  # s.
_LOOK_EVERY, _LONGEST_SWING, _MAX_GRADE = 4, 64, 1.2


def foot_ends(table: Repertoire) -> np.ndarray:
    """Return (rows, legs, 2, 2): how far heel and toe are ahead of the ball and above it.

    All is NaN for four legs, which one plane cannot fit.
    """
    skeleton = table.skeleton
    if len(skeleton.legs) != 2:
        return np.full((len(table), 2, 2, 2), np.nan, np.float32)
    pose, feet = skeleton.pose(table.root, table.rotations), []
    soles, idle = pose.soles(), table.idle[0]
    for index, leg in enumerate(skeleton.legs):
        ankle, ball = soles[idle, index]
        toe = leg.foot if leg.toe is None else leg.toe
        ends = []
        # Points of the sole as it stands, carried by their bones.
        for bone, joint, ahead in ((leg.foot, ankle, -_HEEL), (toe, ball, _TOE)):
            point = np.array([joint[0] + ahead * skeleton.size, joint[1], 0])
            back = quaternions.inverse(pose.orientations[idle, bone])
            own = quaternions.rotate(back, point - pose.heads[idle, bone])
            ends.append(pose.heads[:, bone] + quaternions.rotate(pose.orientations[:, bone], own))
        under_ball = soles[:, index, 1] - (0, 0, ball[2])
        feet.append(np.stack(ends, axis=1) - under_ball[:, None])
    return np.stack(feet, axis=1)[..., ::2].astype(np.float32)


@bare_helper
def _height(floor: probe.Ground, foot: tuple[float, ...], along: float) -> float:
    """Return the ground's height `along` a foot from its ball, less the slope's share of that."""
    x, y, ceiling, forward_x, forward_y, forward_z = foot
    ground = probe.under(floor, x + along * forward_x, y + along * forward_y, ceiling)[0]
    return ground - along * forward_z


@bare_helper
def _find_tread(
    own: Record, leg: int, floor: probe.Ground, foot: tuple[float, ...], unit: float, scale: float
) -> None:
    """Find the tread on which a foot rests, and its edges.

    `foot` is its ball's x and y, a ceiling two steps above it, and a unit ahead along the ground.
    """
    reach, least = 2 * HIGHEST_STEP * unit, LEAST_STEP * unit
    level = foot[2] - reach
    ball, arch = _height(floor, foot, 0.0), _height(floor, foot, -_ARCH * unit)
    if not abs(ball - level) < reach:  # There is no ground, or none within a step.
        ball = arch if abs(arch - level) < reach else level
    tread, rest = (arch, -_ARCH) if least < arch - ball < reach else (ball, 0.0)
    own.tread[leg] = tread
    for end in range(2):
        on, off = rest, _TOE if end else -_FOOT
        drop = tread - _height(floor, foot, off * unit)
        if least < drop < reach:
            for _ in range(4):
                middle = (on + off) / 2
                is_on = tread - _height(floor, foot, middle * unit) < least
                on, off = (middle, off) if is_on else (on, middle)
        else:
            on, drop = off, 0.0
        own.edge[leg, end], own.drop[leg, end] = on / (_TOE if on > 0 else _FOOT), drop / scale


@bare_helper
def _sole(own: Record, link: Record, ends: np.ndarray, leg: int, grade: float) -> float:
    """Return how far a shear raises the point that bears a foot, in the character's lengths."""
    heel_z, toe_z = ends[leg, 0, 1], ends[leg, 1, 1]
    heel, toe = heel_z + grade * ends[leg, 0, 0], toe_z + grade * ends[leg, 1, 0]
    # What overhangs the tread may dip below it, as far as the next one.
    lowest = min(heel + own.drop[leg, 0], toe + own.drop[leg, 1])
    for end in range(2):
        edge = own.edge[leg, end]
        lowest = min(lowest, edge * toe if edge > 0 else -edge * heel)
    if own.edge[leg, 1] >= 0:
        lowest = min(lowest, 0.0)
    return grade * link.feet[leg, 0] + lowest - min(heel_z, toe_z, 0.0)


@bare_helper
def _grade(own: Record, link: Record, ends: np.ndarray, rise: float, unit: float) -> float:
    """Return the shear that has the first foot `rise` above the second, or as near as it may."""
    stride = link.feet[0, 0] - link.feet[1, 0]
    limit = _MAX_GRADE * min((stride / (_SHORT_STRIDE * unit)) ** 2, 1.0)
    low, high = -limit, limit
    for _ in range(10):
        grade = (low + high) / 2
        is_short = (
            _sole(own, link, ends, 0, grade) - _sole(own, link, ends, 1, grade) - rise
        ) * stride < 0
        low, high = (grade, high) if is_short else (low, grade)
    return (low + high) / 2


@routine
def follow(
    start: int,
    stop: int,
    footings: np.ndarray,
    ramps: np.ndarray,
    figures: np.ndarray,
    links: np.ndarray,
    ends: np.ndarray,
    floor: probe.Ground,
    size: np.ndarray,
    units: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    slope: np.ndarray,
    frame: int,
    h: float,
    rate: float,
) -> None:
    """Follow figures that have moved for `h` seconds. `rate` is their rows in a second."""
    for i in range(start, stop):
        own, ramp, figure, unit, scale = footings[i], ramps[i], figures[i], units[i], size[i]
        if figure.row < 0:
            continue
        is_near = abs(ramp.lift) + abs(ramp.ahead) > LEAST_STEP * unit / 4
        looks = not is_near and (i + frame) % _LOOK_EVERY == 0
        if not (is_near or looks or own.alert > 0):
            own.lift, own.grade_x, own.grade_y = ramp.lift, ramp.grade_x, ramp.grade_y
            continue
        link, cos, sin = links[figure.row], math.cos(figure.heading), math.sin(figure.heading)
        # The ground's own slope, ahead and to the left, and its plane's height at the figure.
        ahead, left = slope[i, 0] * cos + slope[i, 1] * sin, slope[i, 1] * cos - slope[i, 0] * sin
        plane = position[i, 2] + slope[i, 0] * (figure.x - position[i, 0])
        plane += slope[i, 1] * (figure.y - position[i, 1])
        level, usual = plane + ramp.lift, ramp.grade_x * cos + ramp.grade_y * sin

        if looks:
            reach = _LOOK_AHEAD * unit
            # A sharp hill counts too, as the plane under the agent is no guide to the feet there.
            x, y, z = figure.x + cos * reach, figure.y + sin * reach, plane + ahead * reach
            rise = abs(probe.under(floor, x, y, z + reach)[0] - z)
            is_near = LEAST_STEP * unit < rise < reach
        was_alert, own.alert = own.alert > 0, _ALERT if is_near else max(own.alert - h, 0.0)
        if own.alert == 0 or np.isnan(ends[figure.row, 0, 0, 0]):
            own.lift, own.grade_x, own.grade_y = ramp.lift, ramp.grade_x, ramp.grade_y
            continue
        if not was_alert:
            own.height, own.grade, own.stride, own.known = level, usual, 0.0, 0

        # Where the next foot will come down, if nothing changes.
        row, rows, travel = figure.row, 0, 0.0
        while (
            link.planted != 3 and rows < _LONGEST_SWING and not links[row].planted & ~link.planted
        ):
            row, rows, travel = links[row].following, rows + 1, travel + links[row].step
        landing, lands = links[row], links[row].planted & ~link.planted
        # For each foot, the figure's height that would have it on its tread with no shear.
        first = second = later_first = later_second = level
        for leg in range(2):
            is_down = link.planted >> leg & 1
            if not is_down and not lands >> leg & 1:
                continue
            feet = link.feet if is_down else landing.feet
            u, v = (feet[leg, 0] + (0.0 if is_down else travel)) * scale, feet[leg, 1] * scale
            if not (is_down and own.known >> leg & 1):
                x, y = figure.x + cos * u - sin * v, figure.y + sin * u + cos * v
                ceiling = level + (ahead + usual) * u + 2 * HIGHEST_STEP * unit
                _find_tread(own, leg, floor, (x, y, ceiling, cos, sin, float(ahead)), unit, scale)
            now = own.tread[leg] - ahead * u - left * v
            later = own.tread[leg] - (ahead * landing.feet[leg, 0] * scale + left * v)
            if leg == 0:
                first, later_first = now, later
            else:
                second, later_second = now, later
        own.known, stride = link.planted, link.feet[0, 0] - link.feet[1, 0]

        grade = own.grade + (usual - own.grade) * min(10 * h, 1.0)  # A runner keeps to the ramp.
        if link.planted == 3:
            grade = _grade(own, link, ends[figure.row], (first - second) / scale, unit / scale)
        elif link.planted and landing.planted == 3:
            reached = landing.feet[0, 0] - landing.feet[1, 0]
            if stride * reached > 0:
                rise = (later_first - later_second) / scale
                grade = _grade(own, landing, ends[row], rise, unit / scale) * min(
                    stride / reached, 1.0
                )
            else:
                grade = own.grade * min(abs(stride) / max(abs(own.stride), 1e-6), 1.0)
        first -= scale * _sole(own, link, ends[figure.row], 0, grade)
        second -= scale * _sole(own, link, ends[figure.row], 1, grade)
        if link.planted:
            height = first if link.planted == 1 else second
            height = (first + second) / 2 if link.planted == 3 else height
        elif lands:
            leg = 0 if lands & 1 else 1
            height = later_second if leg else later_first
            height -= scale * _sole(own, landing, ends[row], leg, grade)
            height = own.height + (height - own.height) * min(h * rate / (rows + 1), 1.0)
        else:
            height = level
        most = (_SETTLING * unit + 2 * math.hypot(velocity[i, 0], velocity[i, 1])) * h
        own.height += min(max(height - own.height, -most), most)
        own.grade, own.stride = grade, stride
        own.grade_x, own.grade_y = grade * cos, grade * sin
        # Playback shears about the agent, and not about its figure.
        shifted = cos * (figure.x - position[i, 0]) + sin * (figure.y - position[i, 1])
        own.lift = own.height - plane - grade * shifted
