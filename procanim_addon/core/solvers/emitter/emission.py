"""Adds the emitter's new particles to its buffer: by rate, in bursts, and as children."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...base.job import Chunk, Job
from ...compute.blocks import Blocks
from ...geometry import mesh_series
from ...physics.colliders.scene import Colliders
from ...physics.particle_buffer import ParticleBuffer
from . import schedule
from .births import Births
from .children import SpawnEvents, initialise_children
from .extras import Rows
from .layout import RADIUS
from .packing.settings import fills, is_packed
from .release.settings import waits
from .settings import MESH
from .sources import Source

if TYPE_CHECKING:
    from .packing.filling import Filling
    from .release.waiting import Waiting

#: Bursts take their keys from the upper half of the range, so that they and the rate never alter
#: each other's particles.
FIRST_BURST_KEY = 2**31
#: A burst this late in a frame is born on the mesh of the next, if that is another.
_AT_END = 0.999


class Emission:
    """Spawns particles when `schedule` says, and counts those that the source has emitted."""

    def __init__(
        self,
        job: Job,
        particles: ParticleBuffer,
        origin: np.ndarray,
        blocks: Blocks,
        colliders: Colliders,
    ) -> None:
        self._job, self._particles, self._origin, self._blocks = job, particles, origin, blocks
        self.source, self._rows = Source(job), Rows(job)
        #: The integral of the rate so far, which is fractional.
        self.rate_total = 0.0
        #: Particles that bursts have emitted so far.
        self.burst_total = 0
        #: The particles that wait on the source. If there are any, it emits no others.
        self.waiting: Waiting | None = None
        self._filling: Filling | None = None
        if is_packed(job.settings) and (job.settings["burst"] or fills(job.settings)):
            from .packing import filling  # Only here, since it takes a while to load.

            self._filling = filling.Filling(job, colliders, origin)

    def emit_initial_burst(self, inputs: Chunk) -> bool:
        """Emit the burst that falls on the job's first frame, and return whether there is one."""
        frame = self._job.first_frame
        if waits(self._job):
            from .release import waiting  # Only here, since it takes a while to load.

            parts = self.source, self._filling, self._particles
            self.waiting = waiting.Waiting(self._job, inputs, *parts, self._origin)
            return False
        if not schedule.bursts(self._job, frame - 1):
            return False
        self._emit_burst(Births(self.source, inputs, frame, self._origin), inputs, frame, 0.0)
        return True

    def emit(self, frame: int, inputs: Chunk) -> None:
        """Add all the particles that the source emits from `frame` to the next.

        Each has a negative age, and waits for the step in which it is born.
        """
        if self.waiting:
            self.waiting.release(frame, inputs, self._spawn)
            return
        stream = schedule.stream(inputs, frame, self.rate_total)
        bursts = schedule.bursts(self._job, frame)
        self.rate_total = float(stream.totals[-1])
        self.burst_total = schedule.burst_total(self._job, frame, self.burst_total)
        if bursts or stream.numbers:
            births = Births(self.source, inputs, frame, self._origin)
            self._emit_stream(births, stream)
            for time in bursts:
                if time > _AT_END and mesh_series.is_in(inputs, MESH):
                    self.source.prepare(inputs, frame, at_end=True)
                self._emit_burst(births, inputs, frame, time)

    def emit_children(self, found: Iterable[SpawnEvents]) -> None:
        """Add the particles that others have emitted in a step."""
        settings = self._job.settings
        for events in found:
            count = len(events.times) * events.children_each(settings)
            self._particles.require_room(
                count,
                "its chain of emitters ran away to",
                "generations, death_burst, hit_burst or trail_rate",
            )
            self._spawn(count, partial(initialise_children, events, settings, self._rows))

    def _emit_stream(self, births: Births, stream: schedule.Stream) -> None:
        numbers, emitted = stream.numbers, None
        if self.source.pauses:
            emitted = np.arange(numbers.start, numbers.stop)
            emitted = emitted[self.source.is_emitting(stream.times(emitted))]

        def initialise(new: np.ndarray, indices: np.ndarray) -> None:
            own = numbers.start + indices if emitted is None else emitted[indices]
            births.initialise(new, own.astype(np.uint32), stream.times(own))

        self._spawn(len(numbers if emitted is None else emitted), initialise)

    def _emit_burst(self, births: Births, inputs: Chunk, frame: int, time: float) -> None:
        if self.source.pauses and not self.source.is_emitting(np.array(time)):
            return
        sites = self._filling and self._filling.sites(inputs, frame, time, *self.source.mesh)
        count = len(sites.radii) if sites else self._job.settings["burst"]

        def initialise(new: np.ndarray, indices: np.ndarray) -> None:
            keys = (FIRST_BURST_KEY + self.burst_total + indices).astype(np.uint32)
            points = sites.centres[:, indices] if sites else None
            births.initialise(new, keys, np.full(len(keys), time), points)
            if sites:
                new[RADIUS] = sites.radii[indices]

        self._spawn(count, initialise)
        self.burst_total += count

    def _spawn(self, count: int, initialise: Callable[[np.ndarray, np.ndarray], None]) -> None:
        """Add particles, and call `initialise(columns, indices among them)` on each block."""
        new = self._particles.spawn(count)
        self._blocks.run(
            lambda first, last, _: initialise(new[:, first:last], np.arange(first, last)), 0, count
        )
