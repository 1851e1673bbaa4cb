"""The settings that a live preview lowers, so that it keeps up with a slider.

Springs are not here: their points are the artist's own vertices.
"""

from __future__ import annotations

from collections.abc import Callable

from ..base.job import SETTING, Chunk, Job
from ..base.settings import Values
from .emitter.limits import most_alive

BOIDS, PARTICLES, CELLS = 3000, 25_000, 32
#: An emitter's counts are not lowered below these, so a few rockets stay and their sparks thin out.
_FEWEST = {"rate": 20.0, "burst": 20, "death_burst": 8, "hit_burst": 2, "trail_rate": 8.0}


def _flock(job: Job) -> Values:
    share = min(BOIDS / max(job.settings["count"], 1), 1)
    # At the same density, since that is what the rules answer to.
    radius = job.settings["spawn_radius"] * share ** (1 / 3)
    return {"count": min(job.settings["count"], BOIDS), "spawn_radius": radius}


def _emitter(job: Job) -> Values:
    seconds = (job.frame_end - job.first_frame + 1) / job.fps
    counts = {name: job.settings[name] for name in _FEWEST}
    while most_alive(job.settings | counts, seconds) > PARTICLES:
        fewer = {n: min(v, max(type(v)(0.9 * v), _FEWEST[n])) for n, v in counts.items()}
        if fewer == counts:
            break
        counts = fewer
    return counts


def _at_most(**limits: int) -> Callable[[Job], Values]:
    return lambda job: {name: min(job.settings[name], most) for name, most in limits.items()}


_BY_KIND = {
    "flock": _flock,
    "emitter": _emitter,
    "explosion": _at_most(resolution=CELLS, upres=1, particle_count=PARTICLES // 5),
    "snow": _at_most(resolution=CELLS, detail=2, flake_count=PARTICLES // 5),
}


def lowered(job: Job) -> Values:
    """The preview's values, for just those settings in which it differs from the job."""
    values = _BY_KIND[job.kind](job) if job.kind in _BY_KIND else {}
    return {name: value for name, value in values.items() if value != job.settings[name]}


def thin(chunk: Chunk, values: Values) -> None:
    """Lower the keyframed ones among `lowered`'s settings in proportion."""
    for name, value in values.items():
        if SETTING + name in chunk.arrays:
            share = value / chunk.job.settings[name]
            chunk.arrays[SETTING + name] = chunk.arrays[SETTING + name] * share
