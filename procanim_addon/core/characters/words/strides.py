"""Finds the phase of a walk or a run."""

from __future__ import annotations

import numpy as np

from .. import quaternions
from .body import Body, mean

_MIN_STEP_LENGTH, _MAX_STEP_SECONDS = 0.09, 1.0  # m that one shin gets ahead of the other, and s.
_MIN_SPEED = 0.4  # m/s. Someone who shifts from foot to foot has no stride to keep to.


def strides(body: Body) -> np.ndarray | None:
    """Return (f,) the gait phase in strides, or None unless the figure keeps going.

    It rises, and is whole where the left foot passes the right.
    """
    if np.linalg.norm(body.velocity[:, :2].mean(axis=0)) < _MIN_SPEED:
        return None
    # Along the way that it goes, from which the pelvis is far off in a sharp turn.
    way = quaternions.unit(mean(body.velocity, 0.3, body.fps) * (1, 1, 0) + (0.3, 0, 0))
    apart = np.mean(body.legs[:, 0, 1:] - body.legs[:, 1, 1:], axis=1)
    ahead = mean(np.sum(apart * way, axis=1), 0.1, body.fps)
    rows = np.arange(len(ahead))
    clear = np.flatnonzero((np.abs(ahead) > _MIN_STEP_LENGTH) | (rows == 0) | (rows == rows[-1]))
    swaps = np.flatnonzero(np.diff(ahead[clear] > 0))
    if len(swaps) < 2:
        return None
    before, after = clear[swaps], clear[swaps + 1]
    passes = before + (after - before) * ahead[before] / (ahead[before] - ahead[after])
    step = float(np.median(np.diff(passes)))
    gaps = np.diff([0, *passes, rows[-1]])
    if (
        gaps.max() > min(1.8 * step, _MAX_STEP_SECONDS * body.fps)
        or np.ptp(ahead) < 2 * _MIN_STEP_LENGTH
    ):
        return None
    passes = np.array([passes[0] - 2 * step, *passes, passes[-1] + 2 * step])
    counts = np.array([-2, *range(len(swaps)), len(swaps) + 1]) + (ahead[before[0]] > 0)
    return np.interp(rows, passes, counts / 2)
