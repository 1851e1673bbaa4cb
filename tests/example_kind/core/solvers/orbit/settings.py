"""The orbit's settings and limits. Blender imports this, so it must not import Numba."""

from ...base.job import Chunk, Job
from ...base.settings import LOOK, Setting, number

MATRIX = "matrix"
SETTINGS = (
    Setting("count", "int", 8, "Points on the ring", minimum=1, maximum=10**6),
    number("radius", 1.0, "Of the ring", unit="m"),
    number("spin", 1.0, "How fast it turns", unit="rad/s", maximum=100),
    number("size", 0.1, "Radius of each point", unit="m", group=LOOK),
)


def needs(job: Job, frames: int) -> tuple[int, int]:
    return 200 * job.settings["count"], 24 * job.settings["count"] * frames


def check(chunk: Chunk) -> None:
    chunk.refuse(chunk.setting("radius") == 0, "radius is 0{when}. Raise it.")
