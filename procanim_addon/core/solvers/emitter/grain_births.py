"""Readies the grains that the source has just emitted."""

from __future__ import annotations

from ...base.job import Chunk, Job
from ...compute.blocks import Blocks
from ...physics.colliders.scene import Colliders
from ...physics.particle_buffer import ParticleBuffer
from .extras import Rows
from .packing.spacing import make_room
from .rolling import turn_at_random


class GrainBirths:
    """Gives new grains room and an orientation."""

    def __init__(
        self, job: Job, particles: ParticleBuffer, colliders: Colliders, blocks: Blocks
    ) -> None:
        self._job, self._particles, self._rows = job, particles, Rows(job)
        self._colliders, self._blocks = colliders, blocks

    def ready(self, first: int, inputs: Chunk, frame: int, is_packed: bool = False) -> None:
        """Ready the columns from `first` on, which are born from `frame` to the next."""
        grains = self._particles.active
        if first == grains.shape[1]:
            return
        turn_at_random(grains[:, first:], self._rows, self._job.settings["seed"])
        if not is_packed:
            self._colliders.move(inputs, frame, 0, 0)
            now, world = inputs.settings_at(frame), self._colliders.world
            make_room(self._particles, first, now, 1 / self._job.fps, world, self._blocks)
