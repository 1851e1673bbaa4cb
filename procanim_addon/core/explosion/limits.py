"""What an explosion's bake will take, and the settings that it refuses. No Numba here."""

from __future__ import annotations

from ..gas.domain import Domain
from ..job import Chunk, Job


def needs(job: Job, frames: int) -> tuple[int, int]:
    """Bytes of memory and of disk that a bake takes."""
    particles = job.settings["particle_count"] * (1 + job.settings["soot_count"])
    return 150 * Domain.of(job).cells + 200 * particles, 26 * particles * frames


def check(inputs: Chunk) -> None:
    Domain.of(inputs.job)
