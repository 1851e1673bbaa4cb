"""Plans a looping crowd's lead-in and rows. No Numba."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ....base.job import Chunk, Job
from ... import group
from .. import areas
from ..layout import LEADER, ORIGIN

#: A journey is allowed this many times the farthest straight way at a slow walk in m/s, and these
#: seconds more, up to the last figure.
_DETOUR, _SLOW_WALK, _DELAYS, _LONGEST = 2.0, 1.1, 15.0, 900.0
#: Seconds in which those who go nowhere settle.
_SETTLING = 3.0
#: Below this, Pace is taken for a halt that will end.
LEAST_PACE = 0.3
#: An Enter Time at which the start areas need room for all agents at once.
_ALL_AT_ONCE = 4.0


def is_stream(first: Chunk) -> bool:
    """Return whether a crowd walks to a goal."""
    return areas.matrices(areas.GOAL) in first.arrays and LEADER not in first.arrays


def lead_in(job: Job) -> int:
    """Return the frames before a loop: a period to enter in or to close onto, and a journey."""
    settings, seconds = job.settings, _SETTLING
    first = Chunk(job, 0, job.static)
    if ORIGIN in job.static and (goals := areas.goals(first)):
        points = np.vstack([area.part.points for area in areas.starts(first) + goals])
        speed = settings["speed"] or _SLOW_WALK * math.sqrt(settings["size"])
        speed *= max(settings["pace"], LEAST_PACE) * (1 - settings["speed_random"])
        way = float(np.linalg.norm(np.ptp(points, axis=0)))
        seconds = _DETOUR * way / speed + _DELAYS
    seconds += settings["enter_time"] * (not is_stream(first))
    return math.ceil(min(seconds, _LONGEST) * job.fps) + job.period + 1


def rows_for(count: int) -> int:
    """Return how many agents a stream is solved with: those who set off, and their twins."""
    return 2 * count + 8


def widened(job: Job, first: Chunk) -> Job:
    """Return a looping job with the further rows that its streams need."""
    members = []
    chunks = group.member_chunks(first, group.member_jobs(job))
    for settings, chunk in zip(group.member_settings(job), chunks, strict=True):
        rows = rows_for(settings["count"])
        seconds = max(settings["enter_time"], _ALL_AT_ONCE) * rows / settings["count"]
        members.append(
            settings | ({"count": rows, "enter_time": seconds} if is_stream(chunk) else {})
        )
    return replace(job, settings=group.joined_settings(members))
