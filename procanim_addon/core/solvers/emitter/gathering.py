"""Gives the emitter's particles slots on its goal, and keeps them alive there.

A particle that has outlived its lifetime stays until a newborn takes its slot. So a burst is held
for good, and a stream renews a shape that is always complete.
"""

from __future__ import annotations

import math
from contextlib import nullcontext

import numpy as np

from ...base.job import SETTING, Arrays, Chunk, Job
from ...compute.blocks import Blocks
from ...compute.jit import bare_kernel, parallel
from ...physics.colliders.scene import Colliders
from ...physics.goals.goal import Goal
from ...physics.goals.layout import HOLD_ROWS, SLOT
from ...physics.goals.steering import Targets, steer
from ...physics.particle_buffer import ParticleBuffer
from . import detours, limits
from .emission import FIRST_BURST_KEY
from .extras import DETOUR, GOAL, Rows
from .layout import AGE, KEY, LIFETIME, LINEAGE, POSITION, VELOCITY
from .packing.settings import counted

#: The row after a hold's: the share of its life that passes in a second. It is 0 until the particle
#: gets a slot, and negative once another has taken that.
_PACE = HOLD_ROWS
#: The seconds that it spent on a guide first. They do not count toward its time on the goal.
_RIDDEN = _PACE + 1
#: The share of its life at which a particle stays. Ramps have faded in by then, and not yet out.
_PRIME = 0.25
#: Slots are dealt by where particles will be after this share of their flight.
_FORESIGHT = 0.25


class Gathering:
    """The goal of an emitter."""

    def __init__(
        self, job: Job, first: Chunk, particles: ParticleBuffer, rows: Rows, origin: np.ndarray
    ) -> None:
        self._job, self._particles, self._rows = job, particles, rows[GOAL]
        self._detours = rows[DETOUR] if DETOUR.is_on(job) else None
        self._goal = Goal(job, origin)
        seconds = (job.frame_end - job.first_frame) / job.fps
        self._expected = round(limits.born_within(counted(job), seconds, job.settings["lifetime"]))
        self._expected *= not job.settings["goal_generation"]
        is_foreseen = SETTING + "rate" not in first.arrays and not job.settings["goal_generation"]
        self._deals_by_key = bool(job.period) and is_foreseen

    def begin_frame(self, inputs: Chunk, frame: int, guided: np.ndarray | None) -> None:
        """Deal slots to the particles that have none, and set the lifetimes for the frame.

        Those in the mask `guided` get none yet, and stay young until their guide lets them go.
        """
        self._goal.prepare(inputs, frame)
        table, keeps = self._particles.table, self._job.settings["goal_keeps"]
        if self._goal.is_active:
            self._deal(inputs.settings_at(frame)["goal_time"], keeps, guided)
        else:
            table[self._rows.start + SLOT, : self._particles.count] = 0
        if keeps:
            on_the_way = np.zeros(0, bool) if guided is None else guided
            args = table, table[self._rows], on_the_way, 1 / self._job.fps
            parallel(_set_lifetimes, self._particles.count, *args, grain=2**16)

    def find_ways(self, colliders: Colliders, inputs: Chunk, frame: int, blocks: Blocks) -> None:
        """Plan the frame's detours, for the particles that a collider keeps from their slots."""
        if self._detours and self._goal.is_active:
            colliders.move(inputs, frame, 0, 0)
            table, seed = self._particles.active, self._job.settings["seed"]
            rows = table[self._rows], table[self._detours]
            detours.plan(colliders.world, table, *rows, frame, seed, blocks)

    def _deal(self, flight_time: float, keeps: bool, guided: np.ndarray | None) -> None:
        particles = self._particles.active
        holds, alive = particles[self._rows], particles[LIFETIME] > 0
        slots, pace = holds[SLOT].view(np.int32), holds[_PACE]
        wanting = alive & (slots == 0) & (pace >= 0)
        if limits.has_children(self._job.settings):
            wanting &= particles[LINEAGE] // 256 == self._job.settings["goal_generation"]
        elif self._job.settings["goal_generation"]:
            return
        if guided is not None:
            young = wanting & guided & (pace == 0)
            pace[young], wanting = 1 / particles[LIFETIME, young], wanting & ~guided
            holds[_RIDDEN, wanting] = particles[AGE, wanting]
        new = np.flatnonzero(wanting)
        if not len(new):
            return
        holding = alive & (slots > 0) & (pace > 0)
        if self._deals_by_key:
            dealt = self._slots_by_key(particles[KEY].view(np.uint32)[new].astype(np.int64))
            replaced = np.flatnonzero(holding & np.isin(slots, dealt) & keeps)
        else:
            outlived = holding & ((particles[AGE] - holds[_RIDDEN]) * pace >= 1) & keeps
            dealt, replaced = self._free_slots(len(new), slots, holding, np.flatnonzero(outlived))
        # Those that give way fade out as the new ones arrive.
        pace[replaced] = (_PRIME - 1) / (flight_time + self._job.settings["goal_stagger"])

        position, velocity = (particles[row : row + 3, new].T for row in (POSITION, VELOCITY))
        ahead = position + velocity * np.float32(_FORESIGHT * flight_time)
        holds[:HOLD_ROWS, new] = self._goal.new_holds(dealt - 1, ahead)
        pace[new] = np.where(pace[new], pace[new], 1 / particles[LIFETIME, new])

    def _free_slots(
        self, count: int, slots: np.ndarray, holding: np.ndarray, outlived: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `count` values for SLOT, and who gives them up: the eldest, once none is empty."""
        self._goal.reserve(max(np.count_nonzero(holding) - len(outlived) + count, self._expected))
        is_empty = np.ones(self._goal.slots + 1, bool)
        is_empty[0] = is_empty[slots[holding]] = False
        empty = np.flatnonzero(is_empty)[:count]
        replaced = outlived[: count - len(empty)]
        return np.concatenate([empty, slots[replaced]]), replaced

    def _slots_by_key(self, keys: np.ndarray) -> np.ndarray:
        """Return values for SLOT that go round in turn, so that all of a loop's laps deal alike."""
        settings, seconds = counted(self._job), self._job.period / self._job.fps
        emitting, burst = min(settings["duration"] or seconds, seconds), settings["burst"]
        rounds = max(round(emitting / settings["lifetime"]), 1)
        stream = math.ceil(settings["rate"] * emitting / rounds)
        self._goal.reserve(burst + stream)
        in_stream, in_burst = burst + keys % max(stream, 1), keys % max(burst, 1)
        return 1 + np.where(keys < FIRST_BURST_KEY, in_stream, in_burst)

    def targets(self, start: float, end: float) -> Targets | None:
        """Return what `steer` needs between two fractions of the frame, if it has any effect."""
        return self._goal.targets(start, end) if self._goal.is_active and self._goal.slots else None

    def steer(self, targets: Targets, first: int, last: int, block: np.ndarray) -> None:
        """Redo the free flights in `block` for the particles that have slots."""
        table, own = self._particles.table, self._detours
        with detours.toward_corners(table[own, first:last], block) if own else nullcontext():
            steer(table[self._rows], first, last, block, targets)

    def state(self) -> Arrays:
        return self._goal.state()

    def restore(self, state: Arrays) -> None:
        self._goal.restore(state)


@bare_kernel
def _set_lifetimes(
    start: int,
    stop: int,
    particles: np.ndarray,
    holds: np.ndarray,
    guided: np.ndarray,
    seconds: float,
) -> None:
    """Set the lifetimes that give the right share of a life in `seconds` from now.

    Ages stay true, since trails and playback go by them.
    """
    for i in range(start, stop):
        pace, age, lifetime = holds[_PACE, i], float(particles[AGE, i]), particles[LIFETIME, i]
        if pace == 0 or not lifetime > 0 or age + seconds <= 0:
            continue
        lived = age / lifetime
        later = lived + abs(pace) * seconds
        has_slot = np.float32(holds[SLOT, i]).view(np.int32) != 0
        if pace > 0 and (has_slot or (len(guided) > 0 and guided[i])):
            later = min(later, max(lived, _PRIME))
        if later < 1:
            particles[LIFETIME, i] = (age + seconds) / later
        else:
            particles[LIFETIME, i] = age + (1 - lived) / abs(pace)
