"""Bends a chosen walk, and stretches its strides, to lie on the route and to meet its targets.

The search steered by looking a little ahead. With the whole walk known, the least bend that does
the job is a small optimal-control problem, which is solved here by iterated LQR.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ....compute.jit import bare_kernel, kernel
from .. import ground
from ..searching.pursuit import LENGTH, LIMIT, TURN, Course, X, Y, moved, on_course, pursued
from ..searching.search import FACING, FACING_WEIGHT, FRAME, POINT_WEIGHT, POINT_X, POINT_Y

_ROUNDS = 25
#: For a second, each of these costs 1: m off the route, rad/s of bend, and share of stretch.
_OFF_ROUTE, _BEND, _STRETCH = 0.12, 0.4, 0.06
#: A target costs 1 at this many m or rad, and past `_FAR` only in proportion. That pull is
#: enough to use all the bend and stretch, and a stronger one keeps the rounds from converging.
_OFF_TARGET, _FAR = 0.022, 0.03
#: A target that stays this many m off is let go, since straining for it only spoils the rest.
_HOPELESS = 0.6


@dataclass(frozen=True, eq=False)
class Steered:
    places: np.ndarray  # (t, 3).
    bends: np.ndarray  # (t,) rad a frame.


def steer(
    course: Course,
    strides: np.ndarray,
    start: np.ndarray,
    targets: np.ndarray,
    bodies: np.ndarray,
    stretch: float,
    size: float,
    fps: float,
) -> Steered:
    """`targets` are as the search's, and `bodies` (c, 3) their joint and facing at their frame."""
    count = len(strides)
    limits = np.column_stack([strides[:, LIMIT], np.full(count, float(stretch))])
    prices = np.array([fps / _BEND**2, 1 / _STRETCH**2 / fps])

    def solved(targets: np.ndarray) -> Steered:
        track, controls = np.zeros((count, 4)), np.zeros((count, 2))
        track[0, :3] = start
        _pursue(course, strides, track, controls)

        def judged(track: np.ndarray, controls: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            cost, slopes, curves = _errors(course, track, targets, bodies, size, fps)
            return cost + float(np.sum(controls**2 @ prices)), slopes, curves

        cost, slopes, curves = judged(track, controls)
        for _ in range(_ROUNDS):
            gains = _backward(strides, track, controls, limits, prices, slopes, curves)
            for share in (1.0, 0.5, 0.2, 0.05):
                trial = track.copy(), controls.copy()
                _forward(course, strides, track, limits, gains, share, *trial)
                verdict = judged(*trial)
                if verdict[0] < cost:
                    break
            else:
                break
            gained, (track, controls), (cost, slopes, curves) = cost - verdict[0], trial, verdict
            if gained < 0.01:
                break
        return Steered(track[:, :3], controls[:, 0])

    steered = solved(targets)
    places = steered.places[targets[:, FRAME].astype(int)]
    joints = places[:, :2] + ground.turned(bodies[:, :2], places[:, 2])
    apart = np.linalg.norm(joints - targets[:, [POINT_X, POINT_Y]], axis=1)
    hopeless = (apart > _HOPELESS * size) & (targets[:, POINT_WEIGHT] > 0)
    if not hopeless.any():
        return steered
    targets = targets.copy()
    targets[hopeless, POINT_WEIGHT] = 0  # Its heading may still be met.
    return solved(targets)


def _errors(
    course: Course,
    track: np.ndarray,
    targets: np.ndarray,
    bodies: np.ndarray,
    size: float,
    fps: float,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The cost of a track, and half its first and second derivatives by each place."""
    rows = course.table[np.clip(track[:, 3] / course.spacing, 0, len(course.table) - 1).astype(int)]
    across = np.column_stack([-rows[:, 3], rows[:, 2], np.zeros(len(rows))])
    across /= _OFF_ROUTE * size * math.sqrt(fps)
    off = np.sum(across[:, :2] * (track[:, :2] - rows[:, :2]), axis=1)
    cost, slopes, curves = off @ off, across * off[:, None], across[:, :, None] * across[:, None]
    for target, body in zip(targets, bodies, strict=True):
        frame = int(target[FRAME])
        x, y = ground.turned(body[:2], track[frame, 2])
        apart = (track[frame, :2] + (x, y) - target[[POINT_X, POINT_Y]]) / size
        askew = ground.wrapped(track[frame, 2] + body[2] - target[FACING])[None]
        point = POINT_WEIGHT, apart, np.array([[1, 0, -y], [0, 1, x]]) / size
        for column, error, change in (point, (FACING_WEIGHT, askew, np.array([[0, 0, 1]]))):
            if target[column]:
                miss = float(np.linalg.norm(error))
                cost += (miss**2 - max(miss - _FAR, 0) ** 2) / _OFF_TARGET**2
                weight = _FAR / max(miss, _FAR) / _OFF_TARGET**2
                slopes[frame] += weight * error @ change
                curves[frame] += weight * change.T @ change
    return float(cost), slopes, curves


@bare_kernel
def _pursue(course: Course, strides: np.ndarray, track: np.ndarray, controls: np.ndarray) -> None:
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
    share: float,
    track: np.ndarray,
    controls: np.ndarray,
) -> None:
    x, y, heading, along = track[0, 0], track[0, 1], track[0, 2], 0.0
    for frame in range(len(track) - 1):
        for kind in range(2):
            value = controls[frame, kind] + share * gains[frame, kind, 3]
            for axis in range(3):
                value += gains[frame, kind, axis] * (track[frame, axis] - before[frame, axis])
            controls[frame, kind] = min(max(value, -limits[frame, kind]), limits[frame, kind])
        scale = 1 + controls[frame, 1]
        x, y = moved(x, y, heading, strides[frame, X] * scale, strides[frame, Y] * scale)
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
    prices: np.ndarray,
    slopes: np.ndarray,
    curves: np.ndarray,
) -> np.ndarray:
    """(t, 2, 4): for bend and stretch, the feedback on x, y and heading, and the change itself."""
    gains = np.zeros((len(track), 2, 4))
    slope, curve, push, pull = np.zeros(3), np.zeros((3, 3)), np.zeros(3), np.zeros(3)
    for frame in range(len(track) - 2, -1, -1):
        for i in range(3):
            slope[i] += slopes[frame + 1, i]
            for j in range(3):
                curve[i, j] += curves[frame + 1, i, j]
        dx, dy = moved(0.0, 0.0, track[frame, 2], strides[frame, X], strides[frame, Y])
        # A step is a stretch and then a bend, so going backward they are solved one at a time.
        for kind in range(2):
            push[0], push[1], push[2] = dx * kind, dy * kind, 1 - kind
            first, second = prices[kind] * controls[frame, kind], prices[kind]
            for i in range(3):
                pull[i] = curve[i, 0] * push[0] + curve[i, 1] * push[1] + curve[i, 2] * push[2]
                first, second = first + slope[i] * push[i], second + pull[i] * push[i]
            wanted = controls[frame, kind] - first / second
            allowed = min(max(wanted, -limits[frame, kind]), limits[frame, kind])
            gains[frame, kind, 3] = allowed - controls[frame, kind]
            for i in range(3):
                slope[i] += pull[i] * gains[frame, kind, 3]
                if allowed == wanted:
                    gains[frame, kind, i] = -pull[i] / second
                    for j in range(3):
                        curve[i, j] -= pull[i] * pull[j] / second
        # A change of heading swings the step.
        swing_x, swing_y = -dy * (1 + controls[frame, 1]), dx * (1 + controls[frame, 1])
        slope[2] += swing_x * slope[0] + swing_y * slope[1]
        for kind in range(2):
            gains[frame, kind, 2] += (
                swing_x * gains[frame, kind, 0] + swing_y * gains[frame, kind, 1]
            )
        for i in range(3):
            curve[i, 2] += swing_x * curve[i, 0] + swing_y * curve[i, 1]
        for j in range(3):
            curve[2, j] += swing_x * curve[0, j] + swing_y * curve[1, j]
    return gains
