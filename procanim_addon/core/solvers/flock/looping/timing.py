"""How long a flock's loop takes to close, and what that costs. No Numba here."""

from __future__ import annotations

import math

from ....base.job import Job
from ....base.settings import Values

#: Seconds in which the boids find their way back, and for which a new flock settles before that.
_CLOSING, _SETTLING = 12.0, 4.0
#: In the time of a lap, a boid can turn so many circles.
_CIRCLES = 1.5
#: In a lap of fewer seconds, a boid's course turns no faster than its body can, in rad/s.
_TIGHT_LAP, _BODY_TURN_RATE = 3.0, 3 * math.pi


def least_turn_rate(job: Job) -> float:
    """Return the rad/s that a boid must be allowed, to come round within a loop; or 0."""
    return _CIRCLES * math.tau * job.fps / job.period if job.period else 0.0


def turn_rate_of(job: Job, settings: Values) -> float:
    """Return Max Turn Rate as a loop needs it to be. 0 is no limit."""
    rate = settings["max_turn_rate"]
    if not rate and settings["min_speed"] and 0 < job.period < _TIGHT_LAP * job.fps:
        rate = _BODY_TURN_RATE  # Or some would shuttle to and fro, and fly backward.
    return rate and max(rate, least_turn_rate(job))


def closing_frames(job: Job) -> int:
    return round(_CLOSING * job.fps)


def lead_in(job: Job) -> int:
    """Return the frames to close in, after the flock has settled as its Pre-roll asks."""
    settling = max(job.settings["preroll"], job.settings["trail"], _SETTLING)
    return closing_frames(job) + round(settling * job.fps)
