"""What a crowd's bake needs, and the inputs that it refuses."""

from __future__ import annotations

from ...base.job import Chunk, Job
from .columns import ROW

_MEMORY_AN_AGENT, _CHECKPOINT_AN_AGENT = 1000, 160


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake takes."""
    count = job.settings["count"]
    return count * _MEMORY_AN_AGENT, count * (frames * ROW.itemsize + 2 * _CHECKPOINT_AN_AGENT)


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    run_speed = inputs.setting("run_speed")
    inputs.refuse(
        (run_speed > 0) & (inputs.setting("speed") > run_speed),
        "speed is above run_speed{when}. Lower the first, or set the second to 0.",
    )
