"""Works out when the source's particles are born, whatever the steps and the frame rate."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, SETTING, Chunk, Job
from ...physics import track
from .packing.settings import fills

#: In frames. A burst this close after a frame is on it.
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Stream:
    """The births by rate in one frame. Birth n falls where the running total passes n + 1/2."""

    totals: np.ndarray  # The integral of the rate.
    fractions: np.ndarray  # Of the frame, at which it has those totals.

    @property
    def numbers(self) -> range:
        """The serial numbers of the births in this frame."""
        return range(math.floor(self.totals[0] + 0.5), math.floor(self.totals[-1] + 0.5))

    def times(self, numbers: np.ndarray) -> np.ndarray:
        """Return when those births fall, as fractions of the frame."""
        return np.interp(numbers + 0.5, self.totals, self.fractions)


def _emission_window(job: Job, frame: int) -> tuple[float, float]:
    """Return when emission starts and ends, in frames from `frame`."""
    start = job.first_frame - frame + job.settings["delay"] * job.fps
    return start, start + (job.settings["duration"] or math.inf) * job.fps


def stream(inputs: Chunk, frame: int, total: float) -> Stream:
    """Return the births by rate from `frame` to the next, given the running total so far."""
    knots = np.linspace(0, 1, SAMPLES_PER_FRAME + 1)
    fractions = np.clip(knots, *np.clip(_emission_window(inputs.job, frame), 0, 1))
    rates = np.full(len(knots), inputs.job.settings["rate"])
    if SETTING + "rate" in inputs.arrays:
        rates = np.interp(fractions, knots, track.samples_of(inputs, SETTING + "rate", frame))
    gains = (rates[1:] + rates[:-1]) / 2 * np.diff(fractions) / inputs.job.fps
    return Stream(total + np.cumsum([0, *gains]), fractions)


def bursts(job: Job, frame: int) -> list[float]:
    """Return the times of the bursts after `frame` and up to the next, as fractions of it."""
    start, end = _emission_window(job, frame)
    interval = 0 if fills(job.settings) else job.settings["burst_interval"] * job.fps
    if not (job.settings["burst"] or fills(job.settings)):
        return []
    if not interval:
        return [min(start, 1)] if _TOLERANCE < start <= 1 + _TOLERANCE else []
    first, last = (
        max(math.floor((edge + _TOLERANCE - start) / interval) + 1, 0) for edge in (0, 1)
    )
    times = (start + number * interval for number in range(first, last))
    return [min(time, 1) for time in times if time < end - _TOLERANCE]
