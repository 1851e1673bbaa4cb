"""Where in its stride a walk or a run is."""

from __future__ import annotations

import numpy as np

from .. import quaternions
from .body import Body, mean

_LEAST_STEP, _LONGEST_STEP = 0.09, 1.0  # m that one shin gets ahead of the other, and s.
_SLOWEST = 0.4  # m/s. Someone who shifts from foot to foot has no stride to keep to.


def strides(body: Body) -> np.ndarray | None:
    """(f,) rising, and whole where the left foot passes the right. None unless it keeps going."""
    if np.linalg.norm(body.velocity[:, :2].mean(axis=0)) < _SLOWEST:
        return None
    # Along the way that it goes, from which the pelvis is far off in a sharp turn.
    way = quaternions.unit(mean(body.velocity, 0.3, body.fps) * (1, 1, 0) + (0.3, 0, 0))
    apart = np.mean(body.legs[:, 0, 1:] - body.legs[:, 1, 1:], axis=1)
    ahead = mean(np.sum(apart * way, axis=1), 0.1, body.fps)
    rows = np.arange(len(ahead))
    clear = np.flatnonzero((np.abs(ahead) > _LEAST_STEP) | (rows == 0) | (rows == rows[-1]))
    swaps = np.flatnonzero(np.diff(ahead[clear] > 0))
    if len(swaps) < 2:
        return None
    before, after = clear[swaps], clear[swaps + 1]
    passes = before + (after - before) * ahead[before] / (ahead[before] - ahead[after])
    step = float(np.median(np.diff(passes)))
    gaps = np.diff([0, *passes, rows[-1]])
    if gaps.max() > min(1.8 * step, _LONGEST_STEP * body.fps) or np.ptp(ahead) < 2 * _LEAST_STEP:
        return None
    passes = np.array([passes[0] - 2 * step, *passes, passes[-1] + 2 * step])
    counts = np.array([-2, *range(len(swaps)), len(swaps) + 1]) + (ahead[before[0]] > 0)
    return np.interp(rows, passes, counts / 2)
