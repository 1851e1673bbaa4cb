"""What a crowd's bake needs, and the inputs that it refuses."""

from __future__ import annotations

from ...base.job import Chunk, Job
from ...physics.ground import layout as ground
from .columns import ROW
from .looping.plan import rows_for

#: Bytes for its state, its neighbours, a checkpoint's copy and two frames in flight.
_MEMORY_AN_AGENT, _CHECKPOINT_AN_AGENT = 1500, 400
#: Bytes on disk for each frame of a loop's lead-in, until the bake is complete.
_KEPT_AN_AGENT = 100
#: Bytes of the routes' grid for each agent and at most, and the share that a checkpoint holds.
#: That of a small crowd fits in what the worker itself is allowed.
_GRID_AN_AGENT, _MAX_GRID, _GRID_SAVED = 2700, 450e6, 0.1


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Return the bytes of memory and of disk that a bake takes."""
    count = job.settings["count"]
    kept = count * (job.frame_start - job.first_frame) * _KEPT_AN_AGENT if job.period else 0
    grid = min(count * _GRID_AN_AGENT, _MAX_GRID)
    checkpoint = count * _CHECKPOINT_AN_AGENT + grid * _GRID_SAVED
    memory = (
        (rows_for(count) if job.period else count) * _MEMORY_AN_AGENT
        + grid
        + ground.memory(job.static)
    )
    return int(memory), int(count * frames * ROW.itemsize + 2 * checkpoint + kept)


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    run_speed = inputs.setting("run_speed")
    inputs.refuse(
        (run_speed > 0) & (inputs.setting("speed") > run_speed),
        "speed is above run_speed. Lower the first, or set the second to 0.",
    )
