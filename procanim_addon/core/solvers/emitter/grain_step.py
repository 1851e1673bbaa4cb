"""The emitter's step when its particles are grains.

Each particle first flies freely, under all that the emitter has. The velocity that a grain gains in
that flight becomes its outside acceleration in `Grains.step`, which replaces the flight.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.blocks import Blocks
from ...compute.jit import aligned
from ...compute.lanes import WIDTH
from ...physics.colliders.scene import Colliders
from ...physics.grains import pacing
from ...physics.grains.body_columns import ACCELERATION, INVERSE_MASS
from ...physics.grains.stepper import Grains
from ...physics.grains.storage import Storage
from ...physics.integrators import steps_per_frame
from ...physics.particle_buffer import ParticleBuffer
from . import grain_sweeps
from .extras import CONTACTS, ROTATION, SPIN, Rows
from .grain_transfer import GRAIN_BLOCK_ROWS, Setup, give_back, take
from .layout import LIFETIME, POSITION, RADIUS, VELOCITY
from .substeps import Substeps

_BLOCK = 8192
#: How many grains a frame's plan looks at, at most.
_SAMPLE = 2048
#: A driven grain weighs as much as so many others. A heavier one would spray them out of a pile.
_DRIVEN_MASS = 30
Result = TypeVar("Result")
#: A part of the emitter's step, for the particles from one column to another and their table.
Stage = Callable[[int, int, np.ndarray], Result]


class GrainStep:
    """Plans the steps of a frame, and takes the particles through them."""

    def __init__(
        self, job: Job, particles: ParticleBuffer, colliders: Colliders, blocks: Blocks
    ) -> None:
        self._job, self._particles, self._colliders, self._blocks = (
            job,
            particles,
            colliders,
            blocks,
        )
        self.grains, self._storage = Grains(), Storage()
        #: One for each block, since they must outlast the grains' own step.
        self._tables: list[np.ndarray] = []
        rows, radius = Rows(job), float(job.settings["radius"] or 1)
        spin, rotation, memory = (rows[extra].start for extra in (SPIN, ROTATION, CONTACTS))
        self._setup = Setup(spin, rotation, memory, float(job.settings["mass"]), radius, radius)
        #: The fastest that anything closed in on a grain in the last frame, in m/s.
        self._closing_speed = 0.0

    def plan(self, planned: Substeps, inputs: Chunk, frame: int) -> Substeps:
        """Return the frame's steps, with as many more than `planned` as the grains need."""
        closing, self._closing_speed, fps = self._closing_speed, 0.0, self._job.fps
        sample = self._particles.active[:, :: self._particles.count // _SAMPLE + 1]
        sample = sample[:, (sample[LIFETIME] > 0) & (sample[RADIUS] > 0)]
        if not sample.size:
            return planned
        positions, velocities = sample[POSITION : POSITION + 3], sample[VELOCITY : VELOCITY + 3]
        if len(self._colliders):
            self._colliders.move(inputs, frame, 0, 1)
            world, radii = self._colliders.world, sample[RADIUS]
            impact = grain_sweeps.impact_speed(world, positions, velocities, radii, 1 / fps)
            closing = max(closing, impact)
        pull = math.hypot(*inputs.settings_at(frame)["gravity"])
        speed = float(np.linalg.norm(velocities, axis=0).max())
        rate = pacing.step_rate(float(np.median(sample[RADIUS])), pull, closing, speed)
        sweeps = max(planned.sweeps, steps_per_frame(rate if rate < math.inf else 0, fps))
        return Substeps(sweeps, -(-planned.sweeps * planned.integrator_steps // sweeps))

    def run(
        self,
        fly: Stage[None],
        collide: Stage[None],
        finish: Stage[Result],
        settings: Values,
        seconds: float,
        driven: np.ndarray | None = None,
    ) -> list[Result]:
        """Take all the particles through a step, and return what `finish` does for each block.

        `collide` sees only those that are not loose grains. Those in the mask `driven` feel no
        outside force, and give way little.
        """
        particles, count, world = (
            self._particles.table,
            self._particles.count,
            self._colliders.world,
        )
        while len(self._tables) * _BLOCK < count:
            self._tables.append(aligned(GRAIN_BLOCK_ROWS, _BLOCK + WIDTH))
        if 0 < settings["radius"] < self._setup.smallest:
            self._setup = self._setup._replace(smallest=float(settings["radius"]))
        bodies = self._storage("bodies", count, WIDTH)

        def before(first: int, last: int, _: np.ndarray) -> float:
            block = self._tables[first // _BLOCK]
            fly(first, last, block)
            heaviest = take(particles, first, last, block, bodies, self._setup, seconds)
            collide(first, last, block)
            return heaviest

        def after(first: int, last: int, spare: np.ndarray) -> Result:
            block = self._tables[first // _BLOCK]
            give_back(particles, first, last, block, bodies, self._setup, seconds)
            sweeps.run(block, first, last, spare)
            return finish(first, last, block)

        heaviest = max(self._blocks.run(before, 0, count, _BLOCK))
        if driven is not None:
            bodies[driven, ACCELERATION : ACCELERATION + 3] = 0
            bodies[driven, INVERSE_MASS] /= _DRIVEN_MASS
        hit_speed = settings["hit_speed"] if settings["hit_burst"] else math.inf
        hits = self.grains.step(bodies, heaviest, world, settings, seconds, hit_speed)
        self._closing_speed = max(self._closing_speed, self.grains.closing_speed)
        sweeps = grain_sweeps.Sweeps(world, hits, seconds, hit_speed)
        return self._blocks.run(after, 0, count, _BLOCK)

    def state(self) -> Arrays:
        numbers = np.array([self._closing_speed, self._setup.smallest])
        return self.grains.state() | {"grains.pace": numbers}

    def restore(self, state: Arrays) -> None:
        self.grains.restore(state)
        self._closing_speed, smallest = state["grains.pace"].tolist()
        self._setup = self._setup._replace(smallest=smallest)
