"""The clock of a gas, which in a loop starts again on each lap, and the length of its closing.

No Numba here.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....base.job import Job

#: Seconds. The least and the most for which the air must have repeated, for its smoke to.
_MIN_AGE, MAX_AGE = 1.5, 20.0
#: The most seconds that a flow is given to settle before it is recorded.
_SETTLING = 3.0
#: Seconds in which the air is drawn onto the record, and in which what still differs is exchanged.
_JOINING, _EXCHANGE = 0.5, 2.0
#: Seconds before the seam in which a noise turns into what it was before the lap.
_OVERLAP = 1.0
#: Bytes that the record takes for each cell: for the flow, and for each row of matter.
_FLOW_BYTES, _MATTER_BYTES = 8, 2


def lap_seconds(job: Job) -> float:
    """Return the length of a loop in seconds, or 0."""
    return job.period / job.fps


def clock(job: Job, frame: float) -> float:
    """Return the seconds since the simulation began, or in a loop since the lap did."""
    return (job.wrapped(frame) - (job.frame_start if job.period else job.first_frame)) / job.fps


def repeating(noise: Callable[[float], np.ndarray], seconds: float, lap: float) -> np.ndarray:
    """Sample noise at a `clock`, so that it is smooth across the seam and as strong as ever."""
    if not lap or (left := (lap - seconds) / min(_OVERLAP, lap)) >= 1:
        return noise(seconds)
    angle = math.pi / 2 * left
    return math.sin(angle) * noise(seconds) + math.cos(angle) * noise(seconds - lap)


def spell(job: Job, start: float, duration: float, until: float) -> float:
    """Return the frame at which a loop last turned something on, before the frame `until`.

    It is on for `duration` seconds from `start` seconds into each lap. If that leaves no pause, it
    has been on since the simulation began.
    """
    if duration >= lap_seconds(job):
        return job.first_frame
    first = job.frame_start + start * job.fps
    return first + (math.ceil((until - first) / job.period) - 1) * job.period


def age_frames(job: Job, seconds: float) -> int:
    """Return the frames of closing for smoke that shows for so long. At 0 it never fades."""
    return round(min(max(seconds or math.inf, _MIN_AGE), MAX_AGE) * job.fps)


def settling_frames(job: Job) -> int:
    return round(_SETTLING * job.fps)


def record_bytes(job: Job, frames: int, cells: int, rows: int) -> int:
    """Estimate the disk for a closing of so many frames, in windows with so many cells."""
    return cells * (frames * _FLOW_BYTES + Schedule.of(job, frames).exchange * rows * _MATTER_BYTES)


class Turn(NamedTuple):
    """One frame of the exchange, in which the present matter gives way to the recorded."""

    number: int  # From 0.
    turns: int

    @property
    def share(self) -> float:
        """The share to exchange now, so that the first matter dwindles evenly. At last it is 1."""
        return 1 / (self.turns - self.number)

    def takes(self, keys: np.ndarray) -> np.ndarray:
        """Return which particles to exchange now, given numbers from 0 to 1 that they keep."""
        return ((keys * self.turns).astype(int) == self.number) | (self.share == 1)


class Schedule(NamedTuple):
    """What is done on each frame of a closing. Lengths are in frames."""

    end: int  # The closing frame.
    length: int
    joining: int
    exchange: int

    @staticmethod
    def of(job: Job, frames: int) -> Schedule:
        length = min(frames, job.frame_start - job.first_frame)
        exchange = min(round(_EXCHANGE * job.fps), job.period, length // 2)
        return Schedule(job.last_frame, length, round(_JOINING * job.fps), max(exchange, 1))

    def has(self, frame: int) -> bool:
        return 0 <= self.end - frame < self.length

    def pull(self, frame: int) -> float:
        """Return the share of the way to the recorded flow that the air goes on a frame."""
        return 1 / max(self.end - self.length + self.joining - frame + 1, 1)

    def turn(self, frame: int) -> Turn | None:
        """Return a frame's part of the exchange, which is over on the last frame of the range."""
        number = min(frame - self.end + self.exchange, self.exchange - 1)
        return Turn(number, self.exchange) if number >= 0 else None
