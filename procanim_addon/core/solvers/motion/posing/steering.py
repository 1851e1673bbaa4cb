"""Bends a chosen walk, and stretches its strides, to lie on the route and to meet its targets.

The search steered by looking a little ahead. With the whole walk known, the least bend that does
the job is a small optimal-control problem, which is solved here by iterated LQR.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....characters import planar
from ....compute.jit import bare_kernel, kernel
from ..searching.pursuit import LENGTH, LIMIT, TURN, Course, X, Y, offset_point, on_course, pursued
from ..searching.search import FACING, FACING_WEIGHT, FRAME, POINT_WEIGHT, POINT_X, POINT_Y

_MAX_ITERATIONS = 25
#: For a second, each of these costs 1: m off the route, rad/s of bend, and fraction of stretch.
_OFF_ROUTE, _BEND, _STRETCH = 0.12, 0.4, 0.06
#: A target costs 1 at this many m or rad, and past `_FAR` only in proportion. That pull is
#: enough to use all the bend and stretch, and a stronger one keeps the rounds from converging.
_OFF_TARGET, _FAR = 0.022, 0.03
#: A target that stays this many m off is let go, since straining for it only spoils the rest.
_UNREACHABLE = 0.6


@dataclass(frozen=True, eq=False)
class Steered:
    """A walk's placements after steering, and the turn that was added at each."""

    placements: np.ndarray  # (t, 3).
    bends: np.ndarray  # (t,) rad a frame.


def steer(
    course: Course,
    strides: np.ndarray,
    start: np.ndarray,
    targets: np.ndarray,
    target_joints: np.ndarray,
    stretch: float,
    size: float,
    fps: float,
) -> Steered:
    """Return the least bend and stretch that hold the route and meet the targets.

    `targets` are as the search's, and `target_joints` (c, 3) their joint and facing at their frame.
    """
    count = len(strides)
    limits = np.column_stack([strides[:, LIMIT], np.full(count, float(stretch))])
    control_costs = np.array([fps / _BEND**2, 1 / _STRETCH**2 / fps])

    def solved(targets: np.ndarray) -> Steered:
        track, controls = np.zeros((count, 4)), np.zeros((count, 2))
        track[0, :3] = start
        _pursue(course, strides, track, controls)

        def evaluate(
            track: np.ndarray, controls: np.ndarray
        ) -> tuple[float, np.ndarray, np.ndarray]:
            cost, gradients, hessians = _errors(course, track, targets, target_joints, size, fps)
            return cost + float(np.sum(controls**2 @ control_costs)), gradients, hessians

        cost, gradients, hessians = evaluate(track, controls)
        for _ in range(_MAX_ITERATIONS):
            gains = _backward(strides, track, controls, limits, control_costs, gradients, hessians)
            for fraction in (1.0, 0.5, 0.2, 0.05):
                trial = track.copy(), controls.copy()
                _forward(course, strides, track, limits, gains, fraction, *trial)
                evaluated = evaluate(*trial)
                if evaluated[0] < cost:
                    break
            else:
                break
            gained = cost - evaluated[0]
            track, controls = trial
            cost, gradients, hessians = evaluated
            if gained < 0.01:
                break
        return Steered(track[:, :3], controls[:, 0])

    steered = solved(targets)
    placements = steered.placements[targets[:, FRAME].astype(int)]
    joints = placements[:, :2] + planar.rotate_z(target_joints[:, :2], placements[:, 2])
    apart = np.linalg.norm(joints - targets[:, [POINT_X, POINT_Y]], axis=1)
    unreachable = (apart > _UNREACHABLE * size) & (targets[:, POINT_WEIGHT] > 0)
    if not unreachable.any():
        return steered
    targets = targets.copy()
    targets[unreachable, POINT_WEIGHT] = 0  # Its heading may still be met.
    return solved(targets)


def _errors(
    course: Course,
    track: np.ndarray,
    targets: np.ndarray,
    target_joints: np.ndarray,
    size: float,
    fps: float,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return a track's cost, and half its gradient and Hessian at each placement."""
    rows = course.table[np.clip(track[:, 3] / course.spacing, 0, len(course.table) - 1).astype(int)]
    across = np.column_stack([-rows[:, 3], rows[:, 2], np.zeros(len(rows))])
    across /= _OFF_ROUTE * size * math.sqrt(fps)
    off = np.sum(across[:, :2] * (track[:, :2] - rows[:, :2]), axis=1)
    cost = off @ off
    gradients = across * off[:, None]
    hessians = across[:, :, None] * across[:, None]
    for target, body in zip(targets, target_joints, strict=True):
        frame = int(target[FRAME])
        x, y = planar.rotate_z(body[:2], track[frame, 2])
        apart = (track[frame, :2] + (x, y) - target[[POINT_X, POINT_Y]]) / size
        askew = planar.wrap_angle(track[frame, 2] + body[2] - target[FACING])[None]
        point = POINT_WEIGHT, apart, np.array([[1, 0, -y], [0, 1, x]]) / size
        for column, error, change in (point, (FACING_WEIGHT, askew, np.array([[0, 0, 1]]))):
            if target[column]:
                miss = float(np.linalg.norm(error))
                cost += (miss**2 - max(miss - _FAR, 0) ** 2) / _OFF_TARGET**2
                weight = _FAR / max(miss, _FAR) / _OFF_TARGET**2
                gradients[frame] += weight * error @ change
                hessians[frame] += weight * change.T @ change
    return float(cost), gradients, hessians


@bare_kernel
def _pursue(course: Course, strides: np.ndarray, track: np.ndarray, controls: np.ndarray) -> None:
    """Fill the first guess of the track and its bends, by pure pursuit."""
    x, y, heading, along = track[0, 0], track[0, 1], track[0, 2], 0.0
    for frame in range(len(track) - 1):
        x, y, heading, along, controls[frame, 0], _ = pursued(
            course, strides, frame, x, y, heading, along
        )
        track[frame + 1, 0], track[frame + 1, 1] = x, y
        track[frame + 1, 2], track[frame + 1, 3] = heading, along


@bare_kernel
def _forward(
    course: Course,
    strides: np.ndarray,
    before: np.ndarray,
    limits: np.ndarray,
    gains: np.ndarray,
    fraction: float,
    track: np.ndarray,
    controls: np.ndarray,
) -> None:
    """Run iLQR's forward pass, with a `fraction` of the step."""
    x, y, heading, along = track[0, 0], track[0, 1], track[0, 2], 0.0
    for frame in range(len(track) - 1):
        for kind in range(2):
            value = controls[frame, kind] + fraction * gains[frame, kind, 3]
            for axis in range(3):
                value += gains[frame, kind, axis] * (track[frame, axis] - before[frame, axis])
            controls[frame, kind] = min(max(value, -limits[frame, kind]), limits[frame, kind])
        scale = 1 + controls[frame, 1]
        x, y = offset_point(x, y, heading, strides[frame, X] * scale, strides[frame, Y] * scale)
        heading += strides[frame, TURN] + controls[frame, 0]
        along += strides[frame, LENGTH] * scale
        near_x, near_y, dx, dy = on_course(course, along)
        along += course.slip * ((x - near_x) * dx + (y - near_y) * dy)
        track[frame + 1, 0], track[frame + 1, 1] = x, y
        track[frame + 1, 2], track[frame + 1, 3] = heading, along


@kernel
def _backward(
    strides: np.ndarray,
    track: np.ndarray,
    controls: np.ndarray,
    limits: np.ndarray,
    control_costs: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
) -> np.ndarray:
    """Run iLQR's backward pass.

    Returns (t, 2, 4): for bend and stretch, the feedback on x, y and heading, then the change
    itself.
    """
    gains = np.zeros((len(track), 2, 4))
    gradient, hessian, direction, response = np.zeros(3), np.zeros((3, 3)), np.zeros(3), np.zeros(3)
    for frame in range(len(track) - 2, -1, -1):
        for i in range(3):
            gradient[i] += gradients[frame + 1, i]
            for j in range(3):
                hessian[i, j] += hessians[frame + 1, i, j]
        dx, dy = offset_point(0.0, 0.0, track[frame, 2], strides[frame, X], strides[frame, Y])
        # A step is a stretch and then a bend, so going backward they are solved one at a time.
        for kind in range(2):
            direction[0], direction[1], direction[2] = dx * kind, dy * kind, 1 - kind
            first, second = control_costs[kind] * controls[frame, kind], control_costs[kind]
            for i in range(3):
                response[i] = (
                    hessian[i, 0] * direction[0]
                    + hessian[i, 1] * direction[1]
                    + hessian[i, 2] * direction[2]
                )
                first = first + gradient[i] * direction[i]
                second = second + response[i] * direction[i]
            wanted = controls[frame, kind] - first / second
            allowed = min(max(wanted, -limits[frame, kind]), limits[frame, kind])
            gains[frame, kind, 3] = allowed - controls[frame, kind]
            for i in range(3):
                gradient[i] += response[i] * gains[frame, kind, 3]
                if allowed == wanted:
                    gains[frame, kind, i] = -response[i] / second
                    for j in range(3):
                        hessian[i, j] -= response[i] * response[j] / second
        # A change of heading swings the step.
        swing_x, swing_y = -dy * (1 + controls[frame, 1]), dx * (1 + controls[frame, 1])
        gradient[2] += swing_x * gradient[0] + swing_y * gradient[1]
        for kind in range(2):
            gains[frame, kind, 2] += (
                swing_x * gains[frame, kind, 0] + swing_y * gains[frame, kind, 1]
            )
        for i in range(3):
            hessian[i, 2] += swing_x * hessian[i, 0] + swing_y * hessian[i, 1]
        for j in range(3):
            hessian[2, j] += swing_x * hessian[0, j] + swing_y * hessian[1, j]
    return gains
