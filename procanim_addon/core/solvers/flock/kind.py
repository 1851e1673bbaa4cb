"""Declares the flock to the registry."""

from __future__ import annotations

from ...base.job import Job
from ...base.settings import COMMON, LOOP, Values
from ...physics import field_settings
from ...physics.ground import layout as ground
from ..kind import Kind, Product, by_name
from ..result_types import Points
from . import settings
from .looping import timing

_MAX_LIVE_BOIDS = 3000


def _live_settings(job: Job) -> Values:
    """Return fewer boids at the same density, since the steering rules respond to density."""
    share = min(_MAX_LIVE_BOIDS / max(job.settings["count"], 1), 1)
    radius = job.settings["spawn_radius"] * share ** (1 / (2 if ground.is_in(job.static) else 3))
    return {"count": min(job.settings["count"], _MAX_LIVE_BOIDS), "spawn_radius": radius}


KIND = Kind(
    name="flock",
    settings=by_name((*settings.SETTINGS, *COMMON, LOOP)),
    result=Points(),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.WIND}),
    needs=settings.needs,
    lead_in=timing.lead_in,
    check=settings.check,
    revision=3,
    plain_preset="follow_leader",
    former_defaults=field_settings.FORMER_DEFAULTS,
    live_settings=_live_settings,
)
