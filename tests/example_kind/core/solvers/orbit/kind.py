"""Declares the orbit to the registry. Blender imports this, so it must not import Numba."""

from ...base.job import Chunk, Job
from ...base.settings import COMMON, Values
from ..kind import Kind, by_name
from ..result_types import Points
from .settings import SETTINGS

_MAX_LIVE_POINTS = 1000


def _needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake needs."""
    return 200 * job.settings["count"], 24 * job.settings["count"] * frames


def _check(chunk: Chunk) -> None:
    """Refuse inputs that the solver cannot run. For a keyed setting, `{when}` names the frame."""
    chunk.refuse(chunk.setting("radius") == 0, "radius is 0{when}. Raise it.")


def _live_settings(job: Job) -> Values:
    """Return fewer points for a live preview. Without this, Live would lower nothing."""
    return {"count": min(job.settings["count"], _MAX_LIVE_POINTS)}


KIND = Kind(
    name="orbit",
    settings=by_name(SETTINGS + COMMON),
    result=Points(),
    needs=_needs,
    check=_check,
    revision=1,
    plain_preset="ring",
    live_settings=_live_settings,
)
