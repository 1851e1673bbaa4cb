"""Works out when the source's particles are born, whatever the steps and the frame rate."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...base.job import SAMPLES_PER_FRAME, SETTING, Chunk, Job
from ...physics import track
from . import laps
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


def _lap_window(job: Job, frame: int) -> tuple[float, float]:
    """Return when a loop's latest lap of emission starts and ends, in frames from `frame`."""
    duration = job.settings["duration"] * job.fps
    delay = round(job.settings["delay"] * job.fps) if duration else 0
    start = -((frame - job.frame_start - delay) % job.period)
    return start, start + min(duration or job.period, job.period)


def stream(inputs: Chunk, frame: int, total: float) -> Stream:
    """Return the births by rate from `frame` to the next, given the running total so far."""
    job, knots = inputs.job, np.linspace(0, 1, SAMPLES_PER_FRAME + 1)
    start, end = _lap_window(job, frame) if job.period else _emission_window(job, frame)
    fractions = np.clip(knots, *np.clip((start, end), 0, 1))
    rates = np.full(len(knots), job.settings["rate"])
    if SETTING + "rate" in inputs.arrays:
        rates = np.interp(fractions, knots, track.samples_of(inputs, SETTING + "rate", frame))
        total = 0.0 if job.period and not start else total
    elif job.period:  # A whole number of births, evenly spaced across the seam too.
        births = max(round(rates[0] * (end - start) / job.fps), int(rates[0] > 0))
        return Stream(births * np.minimum((fractions - start) / (end - start), 1), fractions)
    gains = (rates[1:] + rates[:-1]) / 2 * np.diff(fractions) / inputs.job.fps
    return Stream(total + np.cumsum([0, *gains]), fractions)


def bursts(job: Job, frame: int) -> list[float]:
    """Return the times of the bursts after `frame` and up to the next, as fractions of it."""
    start, end = _emission_window(job, frame)
    interval = 0 if fills(job.settings) else job.settings["burst_interval"] * job.fps
    if not (job.settings["burst"] or fills(job.settings)):
        return []
    if job.period and not laps.lasts(job):
        return _lap_bursts(job, frame, interval)
    if not interval:
        return [min(start, 1)] if _TOLERANCE < start <= 1 + _TOLERANCE else []
    first, last = (
        max(math.floor((edge + _TOLERANCE - start) / interval) + 1, 0) for edge in (0, 1)
    )
    times = (start + number * interval for number in range(first, last))
    return [min(time, 1) for time in times if time < end - _TOLERANCE]


def _lap_bursts(job: Job, frame: int, interval: float) -> list[float]:
    """Return `bursts` for a loop. Those that never stop are spaced to fit it."""
    period, duration = job.period, job.settings["duration"] * job.fps
    times = np.zeros(1)
    if interval and 0 < duration < period:
        times = np.arange(0, duration - _TOLERANCE, interval)
    elif interval:
        times = np.linspace(0, period, max(round(period / interval), 1), endpoint=False)
    start = job.settings["delay"] * job.fps - (job.wrapped(frame) - job.frame_start)
    times = np.sort((times + start - _TOLERANCE) % period) + _TOLERANCE
    return np.minimum(times[times <= 1 + _TOLERANCE], 1).tolist()


def burst_total(job: Job, frame: int, total: int) -> int:
    """Return the number of a frame's first particle in a burst, given the count so far.

    In a loop it depends only on the place in the lap.
    """
    if job.period and not laps.lasts(job):
        return (job.wrapped(frame) - job.frame_start) * (2**31 // job.period)
    return total
