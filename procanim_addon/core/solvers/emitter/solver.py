"""The emitter's solver. docs/methods/particles.md gives the equations."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from ...base import resources
from ...base.job import SETTING, Arrays, Chunk, Job
from ...base.settings import Values
from ...cache.outputs import Outputs
from ...compute.blocks import BLOCK, Blocks
from ...compute.recycling import Recycler
from ...compute.vectors import Record
from ...physics import fields, forces, integrators
from ...physics.colliders import modes
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas_wind.baked_wind import BakedWind
from ...physics.gas_wind.shock_fronts import fronts_of
from ...physics.particle_buffer import ParticleBuffer
from . import blast, laps, limits
from .children import SpawnEvents, find_events
from .emission import Emission
from .extras import GOAL, RIDE, Rows
from .integration import NO_PAIR_FORCES, ForceModel, finish_step, integrate
from .layout import BLOCK_ROWS, STEP
from .looping import Loop
from .new_meshes import follow_new_meshes
from .output import pack
from .packing.settings import counted, is_packed
from .pair_stages import with_pair_forces
from .particles import layout_of, remove_dead
from .settings import MATRIX
from .substeps import SubstepControl, Substeps

if TYPE_CHECKING:
    from ...physics.goals.steering import Targets
    from .gathering import Gathering
    from .grain_births import GrainBirths
    from .grain_step import GrainStep

#: Each block takes the GIL three times, which with many cores sets the pace of `_MANY` particles.
#: So their blocks are `_WIDE` times as wide. The count decides, as the order of children follows.
_MANY, _WIDE = 4_000_000, 3


@dataclass(frozen=True)
class _Step:
    """What the kernels need for one step."""

    timing: Record  # A `layout.STEP`.
    settings: Values  # As they are in the middle of the step.
    model: ForceModel
    source_centre: np.ndarray  # Tells a container whether new particles belong in it.
    targets: Targets | None = None  # Where a goal wants the particles.


class Solver:
    """Holds the particles and advances them a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, self._origin = job, first.arrays[MATRIX][0, :3, 3].copy()
        self._method = integrators.method(job.settings["integrator"])
        self._colliders = Colliders(job, first, self._origin)
        self._wind = BakedWind(job, self._origin)
        self._shocks = fronts_of(job, self._origin)
        #: The last step's settings, and the record of their forces.
        self._forces: tuple[Values, Record] | None = None
        self._substeps = SubstepControl(job, self._colliders, self._origin)
        self._blocks, self._recycler = Blocks(BLOCK_ROWS), Recycler()
        self._wide_blocks = Blocks(_WIDE * BLOCK_ROWS)
        keyed = {name.removeprefix(SETTING) for name in first.arrays}
        keyed |= {"lifetime"} if laps.is_kept_alive(job) else set()
        self._columns = limits.optional_columns(job.settings, keyed)
        self._rows = Rows(job)
        self._guiding = None
        if RIDE in self._rows:
            from .guiding import Guiding  # Only here, so that other emitters start sooner.

            self._guiding = Guiding(job, first, self._origin, self._rows[RIDE])

        room = resources.available_memory() // limits.memory_per_particle(job)
        expected = limits.max_alive(counted(job), (job.frame_end - job.first_frame) / job.fps)
        # Holes count toward the limit, and did not in the estimate.
        capacity = int(min(expected * 1.2, room))
        self._particles = ParticleBuffer(layout_of(self._rows), capacity, 1.15 * room)
        self._emission = Emission(job, self._particles, self._origin, self._blocks, self._colliders)
        self._grain_births: GrainBirths | None = None
        self.grain_step: GrainStep | None = None
        if job.settings.get("collide"):
            from . import grain_births, grain_step  # Only here, since they take a while to load.

            parts = job, self._particles, self._colliders, self._blocks
            self._grain_births = grain_births.GrainBirths(*parts)
            self.grain_step = grain_step.GrainStep(*parts)
        self._gathering: Gathering | None = None
        if GOAL in self._rows:
            from . import gathering  # Only here, as it has kernels to compile.

            self._gathering = gathering.Gathering(
                job, first, self._particles, self._rows, self._origin
            )
        is_open = not (len(self._colliders) or self._gathering or self._guiding)
        self._loop = Loop(job, self._particles, self._rows, is_open) if job.period else None
        if self._emission.emit_initial_burst(first):
            if self._grain_births:
                self._grain_births.ready(0, first, job.first_frame, is_packed(job.settings))
            self._place_initial_burst(first)

    def advance(self, frame: int, inputs: Chunk) -> None:
        remove_dead(self._particles)
        born = self._particles.count
        self._emission.emit(frame, inputs)
        if self._loop:
            self._loop.depart(frame)
        if self._grain_births:
            self._grain_births.ready(born, inputs, frame)
        if self._gathering:
            active = self._particles.active
            guided = self._guiding.keeps(active, inputs, frame) if self._guiding else None
            self._gathering.begin_frame(inputs, frame, guided)
            self._gathering.find_ways(self._colliders, inputs, frame, self._blocks)
        substeps = self._substeps.plan(frame, inputs)
        if self.grain_step:
            substeps = self.grain_step.plan(substeps, inputs, frame)
        sweeps = substeps.sweeps
        for number in range(sweeps if self._particles.count else 0):
            self._colliders.move(inputs, frame, number / sweeps, (number + 1) / sweeps)
            if self._shocks:
                particles = self._particles.table[:, : self._particles.count]
                start, end = frame + number / sweeps, frame + (number + 1) / sweeps
                blast.throw(self._shocks, particles, inputs, start, end)
            if self._guiding:
                self._guiding.prepare(
                    inputs, frame + number / sweeps, frame + (number + 1) / sweeps
                )
            step = self._add_pair_forces(self._make_step(inputs, frame, number, substeps))
            if self._gathering:
                targets = self._gathering.targets(number / sweeps, (number + 1) / sweeps)
                step = replace(step, targets=targets)
            stepped = self._step_grains(self.grain_step, step) if self.grain_step else 0
            while stepped < self._particles.count:  # Children go through the rest of the step.
                start, stepped = stepped, self._particles.count
                events = self._step_blocks(step, start, stepped)
                self._emission.emit_children(chain.from_iterable(events))
        if self._colliders.changes(inputs, frame):
            follow_new_meshes(self._particles, self._colliders, inputs, frame)
            if self.grain_step:
                self.grain_step.grains.rouse()
        if self._loop:
            self._loop.arrive(frame + 1)

    def _step_grains(self, grains: GrainStep, step: _Step) -> int:
        """Take all the particles through a step together, and return how many there were."""
        count, h = self._particles.count, float(step.timing["h"])
        fly, meet = partial(self._fly, step), partial(self._collide, step)
        driven = self._loop.replayed() if self._loop else None
        events = grains.run(fly, meet, partial(self._finish, step), step.settings, h, driven)
        self._emission.emit_children(chain.from_iterable(events))
        return count

    def _step_blocks(self, step: _Step, start: int, stop: int) -> list[list[SpawnEvents]]:
        if stop - start < _MANY:
            return self._blocks.run(partial(self._step_block, step), start, stop)

        def step_wide(first: int, last: int, table: np.ndarray) -> list[SpawnEvents]:
            return self._step_block(step, first, last, table.reshape(BLOCK_ROWS, -1))

        return self._wide_blocks.run(step_wide, start, stop, _WIDE * BLOCK)

    def _step_block(
        self, step: _Step, first: int, last: int, block: np.ndarray
    ) -> list[SpawnEvents]:
        """Take the particles from `first` to `last` through a step, and return what they emit."""
        self._fly(step, first, last, block)
        self._collide(step, first, last, block)
        return self._finish(step, first, last, block)

    def _fly(self, step: _Step, first: int, last: int, block: np.ndarray) -> None:
        """Write the particles' paths to `block`, as they would be with nothing in the way."""
        particles, timing = self._particles.table, step.timing
        stages = int(self._method["stages"])
        integrate(particles, first, last, block, timing, self._method, step.model, stages)
        if self._guiding:
            self._guiding.steer(particles, first, last, block, step.model.forces)
        if self._gathering and step.targets:
            self._gathering.steer(step.targets, first, last, block)

    def _collide(self, step: _Step, first: int, last: int, block: np.ndarray) -> None:
        settings, timing = self._job.settings, step.timing
        if len(self._colliders):
            world, h = self._colliders.world, float(timing["h"])
            hit_speed = float(settings["hit_speed"] if settings["hit_burst"] else math.inf)
            collide(world, block, last - first, modes.BOUNCE, h, hit_speed, step.source_centre)

    def _finish(self, step: _Step, first: int, last: int, block: np.ndarray) -> list[SpawnEvents]:
        particles, settings, timing = self._particles.table, self._job.settings, step.timing
        finish_step(particles, first, last, block, timing)
        return find_events(particles[:, first:last], block, timing, settings)

    def outputs(self) -> Outputs:
        if self._loop:
            return {"points": self._loop.points(self._origin, self._columns)}
        packed = partial(pack, origin=self._origin, optional=self._columns, rows=self._rows)
        outputs = {"points": packed(self._particles, recycler=self._recycler)}
        waiting = self._emission.waiting
        return waiting.added_to(outputs, packed) if waiting else outputs

    def state(self) -> Arrays:
        counters = self._emission.rate_total, self._emission.burst_total, self._substeps.min_mass
        shocks = self._shocks.state() if self._shocks else {}
        grains = self.grain_step.state() if self.grain_step else {}
        goal = self._gathering.state() if self._gathering else {}
        waiting = self._emission.waiting.state() if self._emission.waiting else {}
        parts = shocks | grains | goal | waiting | (self._loop.state() if self._loop else {})
        return self._particles.state() | {"counters": np.array(counters)} | parts

    def restore(self, state: Arrays) -> None:
        self._particles.restore(state)
        if self._loop:
            self._loop.restore(state)
        if self.grain_step:
            self.grain_step.restore(state)
        if self._gathering:
            self._gathering.restore(state)
        if self._emission.waiting:
            self._emission.waiting.restore(state)
        if self._shocks:
            self._shocks.restore(state)
        self._emission.rate_total, burst_total, self._substeps.min_mass = state["counters"].tolist()
        self._emission.burst_total = int(burst_total)

    def _make_step(self, inputs: Chunk, frame: int, number: int, substeps: Substeps) -> _Step:
        """Return the timing and the forces of one of a frame's steps, without pair forces."""
        timing, length, sweeps = np.zeros(1, STEP)[0], 1 / self._job.fps, substeps.sweeps
        timing["h"], timing["elapsed"] = length / sweeps, length * number / sweeps
        timing["seconds"] = (frame - self._job.first_frame + number / sweeps) * length
        timing["fraction"], timing["aging"] = 1, length * (number == sweeps - 1)
        timing["integrator_steps"] = substeps.integrator_steps
        timing["has_colliders"] = len(self._colliders) > 0

        middle = frame + (number + 0.5) / sweeps
        settings = inputs.settings_at(middle)
        acting, mass = fields.records(inputs, middle, self._origin), self._substeps.min_mass
        h = length / (sweeps * substeps.integrator_steps)
        if not self._forces or settings != self._forces[0]:
            period = self._job.period / self._job.fps
            self._forces = settings, forces.record(settings, self._origin, period)
        model = ForceModel(
            forces=self._forces[1],
            fields=fields.tamed(acting, mass, settings["field_weight"], h),
            wind=self._wind.field(inputs, frame, settings["gas_strength"]),
            wind_table=self._wind.table,
            pair_forces=NO_PAIR_FORCES,
        )
        centre = inputs.at(MATRIX, middle) @ [*self._emission.source.centre, 1]
        return _Step(timing, settings, model, centre[:3] - self._origin)

    def _add_pair_forces(self, step: _Step) -> _Step:
        if not step.settings["repulsion"]:
            return step
        model = with_pair_forces(
            self._particles, step.timing, self._method, step.model, step.settings, self._blocks
        )
        return replace(step, model=model)

    def _place_initial_burst(self, first: Chunk) -> None:
        """Move the first frame's particles out of the colliders, by a step of no length."""
        self._colliders.move(first, self._job.first_frame, 0, 0)
        step = self._make_step(first, self._job.first_frame, 0, Substeps(1, 1))
        step.timing["fraction"] = step.timing["aging"] = 0
        self._step_blocks(step, 0, self._particles.count)
