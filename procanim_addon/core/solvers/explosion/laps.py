"""When an explosion that loops sets off its charges, and how long it leads in. No Numba here."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ...base.job import Job
from ...physics.fire.looping import timing
from ...physics.fire.sources import sizes
from .charges_layout import JET, KINDS, SHAPE

if TYPE_CHECKING:
    from .charges import Charge


def _age(job: Job) -> int:
    return timing.age_frames(job, job.settings["smoke_life"])


def _whole_laps(job: Job, frames: int) -> int:
    return math.ceil(frames / job.period) * job.period


def lead_in(job: Job) -> int:
    """Return whole laps, with one more if a charge goes off under the smoke of the lap before."""
    age = _age(job)
    settled = _whole_laps(job, age + timing.settling_frames(job))
    return max(settled, _whole_laps(job, age) + job.period * (job.period < age))


def closing_frames(job: Job) -> int:
    """Return whole laps, since a cloud repeats only if the air does from its detonation on."""
    frames = _whole_laps(job, _age(job))
    if sizes.count(job) or (KINDS in job.static and JET in job.static[KINDS][:, SHAPE]):
        # What burns all the time must not be drawn back to how it started.
        return min(frames, lead_in(job) - timing.settling_frames(job))
    return frames


def time_of(job: Job, charge: Charge, frame: int) -> float:
    """Return a charge's time for the coming frame, in seconds from the simulation's start."""
    if charge.shape == JET:
        due = timing.spell(job, charge.delay, charge.duration, frame + 1)
    else:
        lap = frame - (frame - job.frame_start) % job.period
        due = lap + charge.delay * job.fps % job.period
        due = due if due >= job.first_frame else math.inf
    return (due - job.first_frame) / job.fps
