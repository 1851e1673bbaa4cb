"""When the source's particles are born. It does not depend on the steps, nor on the frame rate."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, SETTING, Chunk, Job
from ...physics import track

#: Of a frame. A burst this close after a frame is on it.
_SLACK = 1e-4


@dataclass(frozen=True)
class Stream:
    """The births by rate in one frame. Birth n falls where the running total passes n + 1/2."""

    totals: np.ndarray
    shares: np.ndarray  # Of the frame, at which it has those totals.

    @property
    def numbers(self) -> range:
        return range(math.floor(self.totals[0] + 0.5), math.floor(self.totals[-1] + 0.5))

    def times(self, numbers: np.ndarray) -> np.ndarray:
        return np.interp(numbers + 0.5, self.totals, self.shares)


def _span(job: Job, frame: int) -> tuple[float, float]:
    """When emission starts and ends, in frames from `frame`."""
    start = job.first_frame - frame + job.settings["delay"] * job.fps
    return start, start + (job.settings["duration"] or math.inf) * job.fps


def stream(inputs: Chunk, frame: int, total: float) -> Stream:
    """From `frame` to the next, given the running total at its start."""
    knots = np.linspace(0, 1, SAMPLES_PER_FRAME + 1)
    shares = np.clip(knots, *np.clip(_span(inputs.job, frame), 0, 1))
    rates = np.full(len(knots), inputs.job.settings["rate"])
    if SETTING + "rate" in inputs.arrays:
        rates = np.interp(shares, knots, track.samples_of(inputs, SETTING + "rate", frame))
    gains = (rates[1:] + rates[:-1]) / 2 * np.diff(shares) / inputs.job.fps
    return Stream(total + np.cumsum([0, *gains]), shares)


def bursts(job: Job, frame: int) -> list[float]:
    """The times of the bursts after `frame` and up to the next, as shares of the way."""
    start, end = _span(job, frame)
    interval = job.settings["burst_interval"] * job.fps
    if not job.settings["burst"]:
        return []
    if not interval:
        return [min(start, 1)] if _SLACK < start <= 1 + _SLACK else []
    first, last = (max(math.floor((edge + _SLACK - start) / interval) + 1, 0) for edge in (0, 1))
    times = (start + number * interval for number in range(first, last))
    return [min(time, 1) for time in times if time < end - _SLACK]
