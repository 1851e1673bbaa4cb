"""Declares the emitter to the registry."""

from __future__ import annotations

from ...base.job import Job
from ...base.settings import COMMON, LOOP, Values
from ..kind import Kind, Product, by_name
from ..live_settings import MAX_PARTICLES
from ..result_types import Points
from . import columns, laps, limits, settings
from .packing.settings import counted, fills
from .paint import settings as paint

#: A preview lowers no count below these, so a few rockets stay and their sparks thin out.
_MIN_LIVE_COUNTS = {"rate": 20.0, "burst": 20, "death_burst": 8, "hit_burst": 2, "trail_rate": 8.0}


def _live_settings(job: Job) -> Values:
    """Lower all birth counts together until few enough particles are alive at once."""
    seconds = (job.frame_end - job.first_frame + 1) / job.fps
    full = counted(job)
    counts = {name: full[name] for name in _MIN_LIVE_COUNTS}
    while limits.max_alive(laps.steady(job, full | counts), seconds) > MAX_PARTICLES:
        fewer = {n: min(v, max(type(v)(0.9 * v), _MIN_LIVE_COUNTS[n])) for n, v in counts.items()}
        if fewer == counts:
            break
        counts = fewer
    if fills(full):  # Fewer fill the mesh only if they are larger.
        growth = (max(full["burst"], 1) / max(counts.pop("burst"), 1)) ** (1 / 3)
        return counts | {"radius": full["radius"] * growth}
    return counts


KIND = Kind(
    name="emitter",
    settings=by_name((*settings.SETTINGS, *COMMON, LOOP)),
    result=Points(columns.decode),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.WIND}),
    provides=frozenset({Product.PARTICLES}),
    needs=limits.needs,
    check=limits.check,
    revision=3,
    former_defaults=paint.FORMER_DEFAULTS,
    relations=("release_group",),
    plain_preset="sparks",
    scales_by_radius=True,
    bulk="the count (to fill a mesh with fewer, raise radius)",
    lead_in=laps.lead_in,
    live_settings=_live_settings,
    tunable=(
        *("turbulence_size", "turbulence_time", "hit_speed", "trail_speed", "trail_lifetime"),
        *("child_speed", "child_inherit", "child_lifetime", "child_size"),
    ),
)
