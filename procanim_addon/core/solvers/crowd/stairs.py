"""Carries figures smoothly over steps, on a ramp through the treads.

An agent's height jumps at each riser. Its figure heads for the ground a little way ahead instead,
which evens the steps out with no lag. On smooth ground nothing is added. `treads` and
`footholds` refine this ramp to fit the feet.
"""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, routine
from ...physics.ground import probe

#: For each agent, in metres.
RAMP = np.dtype(
    [
        ("height", "<f8"),  # The agent's, on the last frame. NaN before it has entered.
        ("lift", "<f4"),  # Of its figure above that.
        ("ahead", "<f4"),  # How far the ground ahead is above the plane that the agent is on.
        ("grade_x", "<f4"),  # What the ramp adds to that plane's slope.
        ("grade_y", "<f4"),
    ]
)
# In metres, for a grown person.
_REACH, LEAST_STEP, HIGHEST_STEP = 0.35, 0.04, 0.45
_ROUGH = 0.75  # A half, and some more for the facets between the two places.
_SETTLING = 0.5  # m/s. One who is slower settles on its tread, as if it went on at this speed.


@bare_helper
def _step_ahead(
    floor: probe.Ground, point: tuple[float, float, float], ceiling: float, way: tuple[float, ...]
) -> float:
    """Return how far the ground is above `point`, or 0 if the curve of a hill accounts for that.

    `way` is the x, y and z by which a plane has led to the point from the ground under an agent.
    """
    height, nx, ny, nz = probe.under(floor, point[0], point[1], ceiling)
    # A hill rises by something between its slopes here and there.
    step, bend = height - point[2], -(nx * way[0] + ny * way[1]) / nz - way[2]
    return step if abs(step - bend / 2) > abs(bend) * _ROUGH else 0.0


@routine
def follow(
    start: int,
    stop: int,
    ramps: np.ndarray,
    floor: probe.Ground,
    units: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    slope: np.ndarray,
    present: np.ndarray,
    frame: int,
    h: float,
) -> None:
    """Follow agents that have moved for `h` seconds. `units` is each one's scale."""
    for i in range(start, stop):
        if not present[i]:
            continue
        ramp, unit, z, vx, vy = ramps[i], units[i], position[i, 2], velocity[i, 0], velocity[i, 1]
        speed, rising = math.sqrt(vx * vx + vy * vy), slope[i, 0] * vx + slope[i, 1] * vy
        jump, ramp.height = z - ramp.height - rising * h, z
        if LEAST_STEP * unit < abs(jump) < 2 * HIGHEST_STEP * unit:
            ramp.lift -= jump
            ramp.ahead -= jump
        reach, along = _REACH * unit, 1 / max(speed, 1e-6)
        if speed < 0.2 * _SETTLING * unit:
            ramp.ahead = 0.0
        elif (i + frame) % 2 == 0 or speed * h > reach / 4:  # Looking is most of the cost.
            way = vx * along * reach, vy * along * reach, rising * along * reach
            point = position[i, 0] + way[0], position[i, 1] + way[1], z + way[2]
            step = _step_ahead(floor, point, point[2] + HIGHEST_STEP * unit, way)
            ramp.ahead = step if LEAST_STEP * unit < abs(step) < HIGHEST_STEP * unit else 0.0
        if ramp.ahead == 0 and ramp.lift == 0 and ramp.grade_x == 0 and ramp.grade_y == 0:
            continue
        share = 1 - math.exp(-max(speed, _SETTLING * unit) * h / reach)
        grade = (ramp.ahead - ramp.lift) / reach * min(speed / (_SETTLING * unit), 1.0)
        ramp.lift += (ramp.ahead - ramp.lift) * share
        ramp.grade_x += (grade * vx * along - ramp.grade_x) * share
        ramp.grade_y += (grade * vy * along - ramp.grade_y) * share
