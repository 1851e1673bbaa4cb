"""Pure pursuit of the route: one frame's step, and the bend that steers it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ....characters import planar
from ....compute.jit import bare_helper
from .route import Route

#: A stride's columns: the step to the next frame, and then as seen from this one, where the motion
#: is about to go, how far that is, and the most that it may be bent.
X, Y, TURN, LENGTH, AHEAD_X, AHEAD_Y, AHEAD, LIMIT = range(8)
#: Aiming at what lies this far on lets a clip that is about to turn do so unbent.
_AHEAD_SECONDS = 0.7
#: Under this speed, in m/s, the bend is reduced: a standing figure must not spin on the spot.
_FULL_BEND_SPEED = 0.8
#: How fast, a second, the arc length gives way to where the character really is. Else a cut corner
#: would count as an error for ever after.
_SLIP_RATE = 4.0


class Course(NamedTuple):
    """A route as kernels read it, with the gains for following it."""

    table: np.ndarray  # As `Route.table`.
    spacing: float
    gain: float  # Bend in a frame for each radian that the aim is off.
    slip: float


def course(route: Route, fps: float) -> Course:
    return Course(route.table, route.spacing, 2 / _AHEAD_SECONDS / fps, min(_SLIP_RATE / fps, 1.0))


def strides(
    steps: np.ndarray, after: np.ndarray, bend: float, size: float, fps: float
) -> np.ndarray:
    """Return the (n, 8) table of strides, from steps and the rows after each in its clip."""
    length = np.hypot(steps[:, 0], steps[:, 1])
    ahead, rows = np.zeros((len(steps), 4)), np.arange(len(steps))
    for count in range(max(round(_AHEAD_SECONDS * fps), 1)):
        row = rows + np.minimum(count, after)
        step = steps[row] * np.where((count < after)[:, None], 1, (1, 1, 0))  # Then straight on.
        ahead += np.column_stack([planar.rotate_z(step, ahead[:, 2]), length[row]])
    fraction = np.clip((length * fps / size - 0.1) / (_FULL_BEND_SPEED - 0.1), 0, 1)
    return np.column_stack([steps, length, ahead[:, [0, 1, 3]], bend / fps * fraction])


@bare_helper
def on_course(course: Course, along: float) -> tuple[float, float, float, float]:
    """Return the point and direction at an arc length. Past either end it goes straight on."""
    table = course.table
    row = min(max(int(along / course.spacing), 0), len(table) - 1)
    left, dx, dy = along - row * course.spacing, table[row, 2], table[row, 3]
    return table[row, 0] + left * dx, table[row, 1] + left * dy, dx, dy


@bare_helper
def offset_point(x: float, y: float, heading: float, dx: float, dy: float) -> tuple[float, float]:
    """Return (x, y) moved by (dx, dy) in the frame of `heading`."""
    cosine, sine = math.cos(heading), math.sin(heading)
    return x + cosine * dx - sine * dy, y + sine * dx + cosine * dy


@bare_helper
def aim(
    course: Course, table: np.ndarray, row: int, x: float, y: float, heading: float, along: float
) -> float:
    """Return the angle from where a row of strides is about to go to where the route goes."""
    goal_x, goal_y, _, _ = on_course(course, along + table[row, AHEAD])
    dx, dy = offset_point(0.0, 0.0, heading, table[row, AHEAD_X], table[row, AHEAD_Y])
    return math.atan2(dx * (goal_y - y) - dy * (goal_x - x), dx * (goal_x - x) + dy * (goal_y - y))


@bare_helper
def pursued(
    course: Course, table: np.ndarray, row: int, x: float, y: float, heading: float, along: float
) -> tuple[float, float, float, float, float, float]:
    """Take a row's step. Return x, y, heading, arc length, bend, and the squared error."""
    x, y = offset_point(x, y, heading, table[row, X], table[row, Y])
    heading, along = heading + table[row, TURN], along + table[row, LENGTH]
    limit = table[row, LIMIT]
    bend = min(max(course.gain * aim(course, table, row + 1, x, y, heading, along), -limit), limit)
    near_x, near_y, dx, dy = on_course(course, along)
    along += course.slip * ((x - near_x) * dx + (y - near_y) * dy)
    return x, y, heading + bend, along, bend, (x - near_x) ** 2 + (y - near_y) ** 2
