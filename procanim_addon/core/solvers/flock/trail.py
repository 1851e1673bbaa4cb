"""Remembers where the leader has been, so that each boid can follow it by a delay of its own."""

from __future__ import annotations

import numpy as np

_KNOTS = 24


class Trail:
    """The leader's path over the last `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._delays = np.linspace(0, seconds, _KNOTS if seconds else 1)
        #: Rows of time, x, y, z, reaching back as far as the longest delay.
        self.history = np.empty((0, 4))

    def knots(self, time: float, h: float, here: np.ndarray, there: np.ndarray) -> np.ndarray:
        """Record a step of `h` seconds from `here` to `there`, and return the trail during it.

        The result is positions and velocities (6, knots) at evenly spaced delays.
        """
        known = self.history[self.history[:, 0] < time - h / 2]
        oldest = max(np.searchsorted(known[:, 0], time - self._delays[-1]) - 1, 0)
        self.history = np.vstack([known[oldest:], [time, *here], [time + h, *there]])
        times, *axes = self.history.T
        start, end = (
            np.array([np.interp(at - self._delays, times, axis) for axis in axes])
            for at in (time, time + h)
        )
        return np.vstack([start, (end - start) / h]).astype(np.float32)
