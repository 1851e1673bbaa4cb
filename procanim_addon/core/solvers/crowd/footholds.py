"""Rests animals on the ground under their feet, which on a hill is not the plane under the agent.

The height and the shear along the heading are fitted to the planted feet by least squares. Two
feet are near enough to their agent to need only `treads`.
"""

from __future__ import annotations

import math

import numpy as np

from ...characters.repertoire.table import MAX_LEGS
from ...compute.jit import bare_kernel
from ...physics.ground import probe
from .stairs import HIGHEST_STEP

#: For each agent, in the world.
FOOTHOLDS = np.dtype(
    [
        ("plane", "<f8", (3,)),  # Where its figure stood on the last frame.
        ("slope", "<f4", (2,)),  # And the slope that it was sheared to. NaN before it has entered.
        ("ground", "<f4", (MAX_LEGS, 3)),  # The point last probed for each foot.
    ]
)
_DRIFT = 0.03  # m. The ground is probed again for a foot that is this far from that point.
#: Beside a planted foot's weight of 1: what holds the height and the shear to those of a frame ago
#: at 24 fps, and what draws them to the ramp's. The shear's are in m².
_STEADY, _STEADY_SHEAR, _RAMP = 0.12, 0.06, 0.02
_ROLL = 0.12  # s, in which the shear from side to side follows the ground.
_FORESIGHT = 0.2  # s before a foot lands near a step, from which the body gets ready for that.


@bare_kernel
def follow(
    start: int,
    stop: int,
    footholds: np.ndarray,
    footings: np.ndarray,
    figures: np.ndarray,
    links: np.ndarray,
    floor: probe.Ground,
    legs: np.ndarray,
    size: np.ndarray,
    units: np.ndarray,
    position: np.ndarray,
    slope: np.ndarray,
    h: float,
    rate: float,
) -> None:
    """Follow figures that have moved for `h` seconds, and correct what their `footings` show."""
    for i in range(start, stop):
        own, shown, figure = footholds[i], footings[i], figures[i]
        if figure.row < 0 or legs[i] == 2:
            continue
        unit, dx, dy = units[i], figure.x - position[i, 0], figure.y - position[i, 1]
        sx, sy = slope[i, 0] + shown.grade_x, slope[i, 1] + shown.grade_y
        level = position[i, 2] + shown.lift + sx * dx + sy * dy
        last = own.plane[2] + own.slope[0] * (figure.x - own.plane[0])
        last += own.slope[1] * (figure.y - own.plane[1])
        own.plane[0], own.plane[1] = figure.x, figure.y
        if not abs(last - level) < 2 * HIGHEST_STEP * unit:
            own.plane[2], own.slope[0], own.slope[1] = level, sx, sy
            continue
        link, cos, sin = links[figure.row], math.cos(figure.heading), math.sin(figure.heading)
        grade, left = (
            own.slope[0] * cos + own.slope[1] * sin,
            own.slope[1] * cos - own.slope[0] * sin,
        )
        left += (sy * cos - sx * sin - left) * min(h / _ROLL, 1.0)

        # The normal equations for the changes of the height and the grade.
        lag, area = 1 / (24 * h), unit * unit
        a, b, c = _STEADY * lag + _RAMP, 0.0, (_STEADY_SHEAR * lag + _RAMP) * area
        p, q = _RAMP * (level - last), _RAMP * area * (sx * cos + sy * sin - grade)
        reach = HIGHEST_STEP * unit
        soon = int(_FORESIGHT * rate) if shown.alert > 0 else 0
        for leg in range(legs[i]):
            row, rows, travel = figure.row, 0, 0.0
            while rows < soon and not links[row].planted >> leg & 1:
                row, rows, travel = links[row].following, rows + 1, travel + link.step
            if not links[row].planted >> leg & 1:
                continue
            u, v = (links[row].feet[leg, 0] + travel) * size[i], links[row].feet[leg, 1] * size[i]
            x, y = figure.x + cos * u - sin * v, figure.y + sin * u + cos * v
            sole, point = last + grade * u + left * v, own.ground[leg]
            if not abs(x - point[0]) + abs(y - point[1]) < _DRIFT * unit:
                point[0], point[1], point[2] = x, y, probe.under(floor, x, y, sole + reach)[0]
            gap = point[2] - sole
            if abs(gap) < reach:  # Or else there is no ground, or it is past a ledge.
                weight = (1 - rows / (soon + 1)) ** 3
                a, b, c = a + weight, b + weight * u, c + weight * u * u
                p, q = p + weight * gap, q + weight * gap * u
        share = 1 / (a * c - b * b)
        own.plane[2], grade = last + (c * p - b * q) * share, grade + (a * q - b * p) * share
        sx, sy = grade * cos - left * sin, grade * sin + left * cos
        own.slope[0], own.slope[1] = sx, sy
        shown.grade_x, shown.grade_y = sx - slope[i, 0], sy - slope[i, 1]
        # Playback shears about the agent, and not about its figure.
        shown.lift = own.plane[2] - position[i, 2] - sx * dx - sy * dy
