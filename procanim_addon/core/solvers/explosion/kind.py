"""Declares the explosion to the registry."""

from __future__ import annotations

from ...base.job import Job
from ...base.settings import COMMON, LOOP, Values
from ...physics import field_settings
from ...physics.fire import preview
from ..kind import Kind, Product, by_name
from ..live_settings import MAX_PARTICLES, MAX_RESOLUTION, capped
from ..result_types import Volume
from . import blast_settings, columns, laps, limits, settings


def _live_settings(job: Job) -> Values:
    cells = preview.resolution(job, job.settings["size"], MAX_RESOLUTION)
    return capped(resolution=cells, upres=1, particle_count=MAX_PARTICLES // 5)(job)


KIND = Kind(
    name="explosion",
    settings=by_name(settings.SETTINGS + blast_settings.SETTINGS + (*COMMON, LOOP)),
    result=Volume(columns.decode),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.PARTICLES}),
    provides=frozenset({Product.WIND}),
    needs=limits.needs,
    lead_in=laps.lead_in,
    check=limits.check,
    revision=9,
    plain_preset="fireball",
    former_defaults=dict.fromkeys(("adaptive", "dissolve", "firelight", "solid_view"), False)
    | {"all_points": True, "shock": 0.0}
    | field_settings.FORMER_DEFAULTS,
    live_settings=_live_settings,
    bulk="resolution, upres, particle_count or soot_count",
)
