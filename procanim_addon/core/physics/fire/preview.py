"""The resolution of a burning gas's live preview. No Numba here."""

from __future__ import annotations

from ...base.job import Job
from ..gas.domain import Domain

#: Cells across a source or a fireball, with which it keeps its shape.
_CELLS = 6


def resolution(job: Job, width: float, least: int) -> int:
    """Return `least`, or more for an adaptive domain far larger than a fire `width` metres wide."""
    if not job.settings["adaptive"]:
        return least
    enough = _CELLS * Domain.of(job).size.max() / width
    return max(least, min(round(enough), job.settings["resolution"] // 2))
