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
from ...compute.jit import bare_helper, bare_kernel
from ...compute.vectors import Record
from ...physics.ground import probe
from .stairs import HIGHEST_STEP, LEAST_STEP

#: For each agent, in metres.
FOOTING = np.dtype(
    [
        ("height", "<f8"),  # Of its figure in the world.
        ("tread", "<f8", (2,)),  # The height under the ball of each planted foot.
        ("drop", "<f4", (2,)),  # The ground's fall from each ball to its heel, over its size.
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
def _tread(
    floor: probe.Ground, x: float, y: float, level: float, unit: float, back: tuple[float, ...]
) -> tuple[float, float]:
    """Return the height on which a foot rests, near `level`, and the drop toward its heel.

    Its ball is at (x, y). `back` leads from there to its arch, along the ground's slope.
    """
    reach = 2 * HIGHEST_STEP * unit
    ball = probe.under(floor, x, y, level + reach)[0] - level
    arch = probe.under(floor, x + back[0], y + back[1], level + reach)[0] - back[2] - level
    if not abs(ball) < reach:  # There is no ground, or none within a step.
        ball = arch if abs(arch) < reach else 0.0
    if not LEAST_STEP * unit < abs(arch - ball) < reach:
        return level + ball, 0.0
    return level + max(ball, arch), ball - arch


@bare_helper
def _sole(own: Record, link: Record, ends: np.ndarray, leg: int, grade: float) -> float:
    """Return how far a shear raises the lowest point of a foot, in the character's lengths."""
    heel_z, toe_z, drop = ends[leg, 0, 1], ends[leg, 1, 1], own.drop[leg]
    heel, front = heel_z + grade * ends[leg, 0, 0], min(toe_z + grade * ends[leg, 1, 0], 0.0)
    # What overhangs the tread may dip below it.
    lowest = min(heel + max(drop, 0.0), front + max(-drop, 0.0))
    if drop < 0:
        lowest = min(lowest, _ARCH / _FOOT * heel)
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


@bare_kernel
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
        link, cos, sin = links[figure.row], math.cos(figure.heading), math.sin(figure.heading)
        # The ground's own slope, ahead and to the left, and its plane's height at the figure.
        ahead, left = slope[i, 0] * cos + slope[i, 1] * sin, slope[i, 1] * cos - slope[i, 0] * sin
        plane = position[i, 2] + slope[i, 0] * (figure.x - position[i, 0])
        plane += slope[i, 1] * (figure.y - position[i, 1])
        level, usual = plane + ramp.lift, ramp.grade_x * cos + ramp.grade_y * sin

        is_near = abs(ramp.lift) + abs(ramp.ahead) > LEAST_STEP * unit / 4
        if not is_near and (i + frame) % _LOOK_EVERY == 0:
            reach = _LOOK_AHEAD * unit
            x, y, z = figure.x + cos * reach, figure.y + sin * reach, plane + ahead * reach
            rise = abs(probe.under(floor, x, y, z + reach)[0] - z)
            is_near = LEAST_STEP * unit < rise < reach
        was_alert, own.alert = own.alert > 0, _ALERT if is_near else max(own.alert - h, 0.0)
        if own.alert == 0 or np.isnan(ends[figure.row, 0, 0, 0]):
            own.lift, own.grade_x, own.grade_y = ramp.lift, ramp.grade_x, ramp.grade_y
            continue
        if not was_alert:
            own.height, own.grade, own.stride, own.known = level, usual, 0.0, 0
        length = _ARCH * unit
        back = -cos * length, -sin * length, -ahead * length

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
                tread, drop = _tread(floor, x, y, level + (ahead + usual) * u, unit, back)
                own.tread[leg], own.drop[leg] = tread, drop / scale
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
