"""The cheaper settings of a live preview of smoke. No Numba here."""

from __future__ import annotations

from ...base.job import Job
from ...base.settings import Values
from ...physics.fire.sources import sizes
from ...physics.gas.domain import Domain
from ..live_settings import MAX_PARTICLES, MAX_RESOLUTION, capped

#: Cells across the largest source, with which its plume keeps its shape.
_CELLS = 6


def lowered(job: Job) -> Values:
    """Lower the resolution by the sources' size, since an adaptive domain may be far larger."""
    settings, resolution = job.settings, MAX_RESOLUTION
    if settings["adaptive"]:
        enough = _CELLS * Domain.of(job).size.max() / (settings["size"] or sizes.largest(job))
        resolution = max(resolution, min(round(enough), settings["resolution"] // 2))
    return capped(resolution=resolution, upres=1, markers=MAX_PARTICLES)(job)
