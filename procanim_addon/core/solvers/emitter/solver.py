"""The emitter's solver. docs/methods/particles.md gives the equations."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...base import resources
from ...base.job import SETTING, Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.blocks import Blocks
from ...compute.jit import aligned
from ...compute.vectors import Record
from ...physics import fields, forces, integrators
from ...physics.colliders import modes, sphere_rows
from ...physics.colliders.scene import Colliders
from ...physics.colliders.swept_spheres import collide
from ...physics.gas_wind.baked_wind import BakedWind
from ...physics.particle_buffer import ParticleBuffer
from . import children, limits, schedule
from . import layout as at
from . import settings as names
from .births import Births
from .motion import fly, land
from .output import pack
from .pairs import pair_forces
from .particles import LAYOUT, is_alive, remove_dead
from .sources import Source

_NO_PAIRS = np.zeros((0, 0), np.float32)
_MOST_BRAKED_STEPS = 16


@dataclass
class _Step:
    """What the kernels need for one step."""

    record: Record
    forces: Record
    fields: np.ndarray
    gas: Record
    home: np.ndarray
    pairs: np.ndarray


class Solver:
    """Holds the particles and advances them a frame at a time (see `kinds.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._job, self._settings = job, job.settings
        self._origin = first.arrays[names.MATRIX][0, :3, 3].copy()
        self._source, self._colliders = Source(job), Colliders(job, first, self._origin)
        self._air = BakedWind(job, self._origin)
        self._method, self._blocks = (
            integrators.method(job.settings["integrator"]),
            Blocks(at.BLOCK_ROWS),
        )
        keyed = {name.removeprefix(SETTING) for name in first.arrays}
        self._columns = limits.optional_columns(job.settings, keyed)
        room = resources.available_memory() // limits.memory_each(job.settings)
        expected = limits.most_alive(job.settings, (job.frame_end - job.first_frame) / job.fps)
        # Holes count toward the limit, and did not in the estimate.
        self._particles = ParticleBuffer(LAYOUT, int(min(expected * 1.2, room)), 1.15 * room)
        self._streamed, self._burst, self._lightest = 0.0, 0, math.inf

        if schedule.bursts(job, job.first_frame - 1):
            self._burst_at(Births(self._source, first, job.first_frame, self._origin), 0.0)
            self._colliders.move(first, job.first_frame, 0, 0)
            placing = self._step(first, job.first_frame, 0, 1, 1)
            placing.record["reach"] = placing.record["aging"] = 0
            self._move(placing, 0)

    def advance(self, frame: int, inputs: Chunk) -> None:
        remove_dead(self._particles)
        self._emit(frame, inputs)
        steps, parts = self._steps(frame, inputs)
        for number in range(steps if self._particles.count else 0):
            self._colliders.move(inputs, frame, number / steps, (number + 1) / steps)
            step = self._step(inputs, frame, number, steps, parts)
            self._find_pairs(step, inputs.settings_at(frame + (number + 0.5) / steps))
            moved = 0
            while moved < self._particles.count:  # Children go through the rest of the step.
                first, moved = moved, self._particles.count
                self._bear(self._move(step, first))

    def outputs(self) -> Arrays:
        return {"points": pack(self._particles, self._origin, *self._columns)}

    def state(self) -> Arrays:
        counters = np.array([self._streamed, self._burst, self._lightest])
        return self._particles.state() | {"counters": counters}

    def restore(self, state: Arrays) -> None:
        self._particles.restore(state)
        self._streamed, burst, self._lightest = state["counters"].tolist()
        self._burst = int(burst)

    def _steps(self, frame: int, inputs: Chunk) -> tuple[int, int]:
        """Swept steps in the frame, and steps of the integrator in each, which cost far less."""
        ends = [inputs.settings_at(time) for time in (frame, frame + 1)]
        self._lightest = min(self._lightest, *map(limits.lightest, ends))
        acting = fields.records(inputs, frame + 0.5, self._origin)
        felt = self._lightest, fields.drag_of(acting), fields.stiffness_of(acting)
        paces = [limits.Pace(end, *felt) for end in ends]
        paces[0].require_possible(self._job.fps, f" at frame {frame}")
        if self._settings["substeps"]:
            return self._settings["substeps"], 1

        def in_a_frame(rate: float) -> int:
            return max(math.ceil(rate / self._job.fps - 0.01), 1)  # 23.976 fps is as 24.

        total = in_a_frame(max(pace.rate for pace in paces))
        steps = max(in_a_frame(limits.BASE_RATE), self._colliders.steps_wanted(inputs, frame))
        if any(end["repulsion"] for end in ends):
            steps = max(steps, total)
        elif len(self._colliders):
            # Between bounces a flight is taken for a parabola, which it is not under strong drag.
            braking = max(pace.braking for pace in paces)
            steps = max(steps, min(in_a_frame(2 * braking), _MOST_BRAKED_STEPS))
        return steps, -(-total // steps)

    def _step(self, inputs: Chunk, frame: int, number: int, steps: int, parts: int) -> _Step:
        record, length = np.zeros(1, at.STEP)[0], 1 / self._job.fps
        record["h"], record["elapsed"] = length / steps, length * number / steps
        record["seconds"] = (frame - self._job.first_frame + number / steps) * length
        record["reach"], record["aging"] = 1, length * (number == steps - 1)
        record["parts"], record["collided"] = parts, len(self._colliders) > 0
        middle = frame + (number + 0.5) / steps
        home = (inputs.at(names.MATRIX, middle) @ [*self._source.centre, 1])[:3] - self._origin
        settings = inputs.settings_at(middle)
        acting = forces.record(settings, self._origin), fields.records(inputs, middle, self._origin)
        gas = self._air.field(inputs, frame, settings["gas_strength"])
        return _Step(record, *acting, gas, home, _NO_PAIRS)

    def _fly(self, step: _Step, stages: int, first: int, last: int, block: np.ndarray) -> None:
        acting = step.forces, step.fields, step.gas, self._air.table, step.pairs
        fly(self._particles.table, first, last, block, step.record, self._method, *acting, stages)

    def _move(self, step: _Step, start: int) -> list[children.Litters]:
        """Take the columns from `start` on through a step, and return what they emit in it."""
        state, settings = self._particles.table, self._settings
        hard = settings["hit_speed"] if settings["hit_burst"] else math.inf
        world, h, stages = (
            self._colliders.world,
            float(step.record["h"]),
            int(self._method["stages"]),
        )
        fertile = limits.emits_others(settings)

        def move(first: int, last: int, block: np.ndarray) -> list[children.Litters]:
            self._fly(step, stages, first, last, block)
            if len(self._colliders):
                collide(world, block, last - first, modes.BOUNCE, h, float(hard), step.home)
            land(state, first, last, block, step.record)
            return (
                children.events(state[:, first:last], block, step.record, settings)
                if fertile
                else []
            )

        return [
            each for found in self._blocks.run(move, start, self._particles.count) for each in found
        ]

    def _find_pairs(self, step: _Step, settings: Values) -> None:
        """The pair forces of each stage of the integrator, among those alive as it begins."""
        if not settings["repulsion"]:
            return
        state, count = self._particles.table, self._particles.count
        born = state[at.AGE, :count] + step.record["elapsed"] >= 0
        who = np.flatnonzero(is_alive(self._particles) & born)
        if len(who) < 2:
            return
        step.pairs, step.record["paired"] = aligned(3 * self._method["stages"], count), count
        places = state[at.POSITION : at.POSITION + 3, :count].copy()

        def look_ahead(stage: int, first: int, last: int, block: np.ndarray) -> None:
            self._fly(step, stage, first, last, block)
            free = state[at.STUCK, first:last] == 0
            np.copyto(
                places[:, first:last],
                block[sphere_rows.END : sphere_rows.END + 3, : last - first],
                where=free,
            )

        for stage in range(self._method["stages"]):
            if stage:
                self._blocks.run(partial(look_ahead, stage), 0, count)
            step.pairs[3 * stage : 3 * stage + 3, who] = pair_forces(places[:, who], settings)

    def _emit(self, frame: int, inputs: Chunk) -> None:
        stream, bursts = (
            schedule.stream(inputs, frame, self._streamed),
            schedule.bursts(self._job, frame),
        )
        self._streamed = float(stream.totals[-1])
        if not bursts and not stream.numbers:
            return
        births = Births(self._source, inputs, frame, self._origin)
        born = np.arange(stream.numbers.start, stream.numbers.stop) if self._source.pauses else None
        if born is not None:
            born = born[self._source.is_open(stream.times(born))]
        new = self._particles.spawn(len(stream.numbers if born is None else born))

        def fill(first: int, last: int, _: np.ndarray) -> None:
            numbers = (
                stream.numbers.start + np.arange(first, last) if born is None else born[first:last]
            )
            births.fill(new[:, first:last], numbers.astype(np.uint32), stream.times(numbers))

        self._blocks.run(fill, 0, new.shape[1])
        for share in bursts:
            self._burst_at(births, share)

    def _burst_at(self, births: Births, share: float) -> None:
        if self._source.pauses and not self._source.is_open(np.array(share)):
            return
        new = self._particles.spawn(self._settings["burst"])

        def fill(first: int, last: int, _: np.ndarray) -> None:
            # Keys from the other half of their range, so that rate and bursts leave each other be.
            keys = (2**31 + self._burst + np.arange(first, last)).astype(np.uint32)
            births.fill(new[:, first:last], keys, np.full(last - first, share))

        self._blocks.run(fill, 0, new.shape[1])
        self._burst += new.shape[1]

    def _bear(self, found: list[children.Litters]) -> None:
        for litters in found:
            number = len(litters.times) * litters.size(self._settings)
            self._particles.require_room(
                number,
                "its chain of emitters ran away to",
                "generations, death_burst, hit_burst or trail_rate",
            )
            new = self._particles.spawn(number)
            self._blocks.run(partial(self._fill_children, new, litters), 0, new.shape[1])

    def _fill_children(
        self, new: np.ndarray, litters: children.Litters, first: int, last: int, _: np.ndarray
    ) -> None:
        children.fill(new[:, first:last], litters, first, self._settings)
