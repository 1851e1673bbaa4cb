"""The feature vectors for classifying words: joint angles and root motion round each frame.

The scales are fixed, not fitted to the clips, so that a distance means the same in a library of
two walks as in one of a hundred actions: about 1 lies between a walk and a run. Standing still
with the arms hanging is near 0 in every feature.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import quaternions
from .body import Body, mean, rate, rms, swing

#: Seconds. A step evens out the phase of a gait; a moment tells where an action starts and ends.
STEP, MOMENT = 0.55, 0.2


@dataclass(frozen=True)
class Features:
    """A feature vector for each frame, in two halves."""

    lower: np.ndarray  # (f, n): the root and the legs.
    upper: np.ndarray  # (f, m): the trunk, the head and the arms.

    @staticmethod
    def of(bodies: list[Body]) -> Features:
        """Return the features of all the bodies' rows, end to end."""
        return Features(*(np.concatenate([part(b) for b in bodies]) for part in (_lower, _upper)))

    def weighed(self, gesture: bool, other_half: float = 0.1) -> np.ndarray:
        """Return vectors of mostly one half, so that a word holds whatever the other does."""
        lower, upper = (other_half, 1.0) if gesture else (1.0, other_half)
        return np.hstack([lower * self.lower, upper * self.upper])

    def is_gesture(self, holds: np.ndarray) -> bool:
        """Return whether a word that holds on these rows is about the upper body.

        It is if the upper body does much more there than it does elsewhere on the same legs. So
        a wave is one, standing or running, but not the pumping arms that every run has.
        """
        own, others = thinned(np.flatnonzero(holds), 200), thinned(np.flatnonzero(~holds), 1000)
        effort = np.linalg.norm(self.upper, axis=1)
        # Plain standing is always there to compare with, as a row of zeros.
        legs = np.vstack([self.lower[others], np.zeros(self.lower.shape[1])])
        alike = distances(self.lower[own], legs) < 0.6
        baseline = np.where(alike, np.append(effort[others], 0.2), np.inf).min(axis=1)
        return bool(np.mean(effort[own] > baseline + 0.6) > 0.4)


def thinned(rows: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most `max_count` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(max_count, len(rows))).astype(int)]


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the Euclidean distance of every row of `a` from every row of `b`."""
    squares = np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T
    return np.sqrt(np.maximum(squares, 0))


def _bend(limbs: np.ndarray) -> np.ndarray:
    """Return (f, 2): the angle of each knee or elbow, 0 when straight."""
    bones = quaternions.unit(np.diff(limbs, axis=2))
    return np.arccos(np.clip(np.sum(bones[:, :, 0] * bones[:, :, 1], axis=-1), -1, 1))


def _lower(body: Body) -> np.ndarray:
    fps = body.fps
    travel = mean(body.velocity[:, :2], STEP, fps)
    speed = np.linalg.norm(travel, axis=1, keepdims=True)
    thighs = quaternions.unit(body.legs[:, :, 1] - body.legs[:, :, 0])
    hips, knees = np.arctan2(thighs[..., 0], -thighs[..., 2]), _bend(body.legs)
    apart = body.legs[:, 0, 2] - body.legs[:, 1, 2]
    bounce = swing(body.height, STEP, fps)
    # Whether and which way it steps matters more than how fast. A leap covers ground without steps.
    stepping = speed**2 / (speed**2 + 0.3) * np.exp(-((bounce[:, None] / 0.1) ** 2))
    way = quaternions.unit(travel)
    columns = [
        # Cubed, since the pelvis lags in every turn, and that is no sidestep.
        0.9 * stepping * quaternions.unit(way**3),
        # Legs of this length break into a run at about 2 m/s, a Froude number of a half.
        0.3 * (1 + np.tanh(2 * (speed - 2))),
        0.1 * speed,
        0.3 * np.tanh(mean(body.turning, 2 * STEP, fps)),
        0.6 * np.tanh(rms(body.velocity[:, 2], STEP, fps)),
        0.15 * mean(body.velocity[:, 2], MOMENT, fps),
        1.5 * (mean(body.height, MOMENT, fps) - 0.83),
        0.8 * np.tanh(bounce / 0.15),
        0.5 * np.tanh(mean(body.lift.min(axis=1), STEP, fps) / 0.1),
        0.4 * np.tanh(mean(body.lift.min(axis=1), MOMENT, fps) / 0.2),
        1.0 * mean(body.lift.max(axis=1), STEP, fps),
        0.5 * mean(hips.mean(axis=1), STEP, fps),
        0.6 * (mean(knees.mean(axis=1), STEP, fps) - 0.2),
        0.3 * rms(hips[:, 0] - hips[:, 1], STEP, fps),
        0.3 * rms(knees[:, 0] - knees[:, 1], STEP, fps),
        0.04 * rms(rate(knees, fps), STEP, fps).mean(axis=1),
        0.7 * (mean(apart[:, 1], STEP, fps) - 0.2),
        # A limp, or a kick with one leg and not the other.
        0.3 * mean(hips[:, 0] - hips[:, 1], 2 * STEP, fps),
        0.3 * mean(knees[:, 0] - knees[:, 1], 2 * STEP, fps),
    ]
    return np.column_stack(columns)


def _upper(body: Body) -> np.ndarray:
    fps, reach = body.fps, body.reach
    raised = 1 + quaternions.unit(np.diff(body.arms, axis=2))[..., 2]
    pace = np.linalg.norm(rms(rate(reach, fps), STEP, fps), axis=-1)
    of_each_arm = [
        *(0.5 * mean(raised[:, :, bone], 2 * MOMENT, fps) for bone in range(2)),
        # A hand at the shoulder or over it is there for a purpose, which no gait has.
        0.3 * mean(1 + np.tanh((reach[..., 2] + 0.05) / 0.1), 2 * MOMENT, fps),
        *(0.8 * mean(reach[..., axis], STEP, fps) for axis in range(2)),
        0.2 * (mean(_bend(body.arms), STEP, fps) - 0.3),
        0.3 * np.tanh(pace),
    ]
    # Sorted by size and not by side, so that a wave of one hand teaches that of the other.
    arms = np.stack(of_each_arm, axis=1)
    shoulders = quaternions.unit(body.arms[:, 0, 0] - body.arms[:, 1, 0])
    trunk = quaternions.unit(body.head)
    columns = [
        arms.max(axis=2),
        0.4 * arms.min(axis=2),
        0.3 * mean(reach[:, 0, 2] - reach[:, 1, 2], STEP, fps),
        1.2 * mean(trunk[:, :2], 2 * MOMENT, fps),
        0.4 * mean(shoulders[:, 0], STEP, fps),
        0.4 * mean(body.gaze[:, 1:], STEP, fps),
        1.0 * swing(body.gaze[:, 1:], STEP, fps),
    ]
    return np.column_stack(columns)
