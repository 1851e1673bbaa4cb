"""Declares smoke and fire to the registry."""

from __future__ import annotations

from ...base.job import Job
from ...base.settings import COMMON, LOOP, Values
from ...physics.fire import checks, preview
from ...physics.fire.sources import sizes
from ..kind import Kind, Product, by_name
from ..live_settings import MAX_PARTICLES, MAX_RESOLUTION, capped
from ..result_types import Volume
from . import limits, settings


class _Voxels(Volume):
    """OpenVDB grids with no points, so that a frame is read as its voxels."""

    read_frame = Volume.read_voxels


def _live_settings(job: Job) -> Values:
    cells = preview.resolution(job, job.settings["size"] or sizes.largest(job), MAX_RESOLUTION)
    return capped(resolution=cells, upres=1, markers=MAX_PARTICLES)(job)


KIND = Kind(
    name="smoke",
    settings=by_name((*settings.SETTINGS, *COMMON, LOOP)),
    reads=frozenset({Product.POSE, Product.SURFACE, Product.PARTICLES}),
    result=_Voxels(),
    provides=frozenset({Product.WIND}),
    needs=limits.needs,
    lead_in=limits.lead_in,
    check=checks.check,
    revision=6,
    plain_preset="chimney",
    live_settings=_live_settings,
    bulk="resolution, upres or markers",
    takes_article=False,
    title="Smoke & Fire",
)
