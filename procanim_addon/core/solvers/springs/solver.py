"""The springs' solver. docs/methods/springs.md gives the equations.

It solves a *group* of objects, its members, which meet each other. A frame is a few *steps*. Each
finds its contacts and external forces, and then takes many small *substeps* (Macklin et al. 2019).
"""

from __future__ import annotations

import math

from ...base.job import Arrays, Chunk, Job
from ...physics import integrators
from .. import group
from .contact.group_contact import GroupContact
from .cuts.detection import Cuts
from .explicit import new_workspace, step_explicit
from .looping import Loop
from .member import Member
from .rate_control import RateControl
from .scheduling import Schedule
from .time_step import Interval
from .xpbd import Piece

#: Steps a second.
_MIN_STEP_RATE = 96
#: Yarns are worth their cost if they bring the substeps down to this fraction.
_MAX_RATE_WITH_YARNS = 0.75


class Solver:
    """Advances a bake's members a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._fps, self._jobs = job.fps, group.member_jobs(job)
        self.members = []
        for index, chunk in enumerate(group.member_chunks(first, self._jobs)):
            with group.blaming(index, len(self._jobs)):
                self.members.append(Member(chunk.job, chunk))
        self._contact = GroupContact(job, first, self.members)
        self._cuts = Cuts(job, self.members)
        self._rates = RateControl(self.members, job.fps)
        #: The substep, in seconds, whose stiffness yarns give in this frame. 0 if they are idle.
        self._plain_h = 0.0
        #: That of the latest step, under XPBD.
        self._schedule: Schedule | None = None
        self._loop = Loop(job, self.members) if job.period else None

    def advance(self, frame: int, inputs: Chunk) -> None:
        if self._loop:
            self._loop.steer(frame)
        for each in self._cuts.frames(frame, inputs):
            self._solve_frame(frame, each)
        if self._loop:
            self._loop.arrive(frame + 1)

    def _solve_frame(self, frame: int, inputs: Chunk) -> None:
        chunks, rates = group.member_chunks(inputs, self._jobs), self._rates.state()
        plan = self._plan_frame(frame, inputs, chunks, not self._is_taut(at_end=False))
        before = self.state() | rates if self._plain_h else None
        self._take_steps(frame, inputs, chunks, *plan)
        if before and self._is_taut(at_end=True):
            self._rewind(before)
            self._take_steps(frame, inputs, chunks, *self._plan_frame(frame, inputs, chunks, False))
        self._contact.finish_frame(inputs, frame)

    def _is_taut(self, at_end: bool) -> bool:
        return any(m.fine.is_taut(m.state, at_end) for m in self.members if m.fine)

    def _take_steps(
        self, frame: int, inputs: Chunk, chunks: list[Chunk], substeps: int, steps: int
    ) -> None:
        h = 1 / (substeps * self._fps)
        for member in self.members:
            member.set_substep_length(h)
        for step in range(steps):
            first, last = substeps * step // steps, substeps * (step + 1) // steps
            interval = Interval(frame, first / substeps, last / substeps, last - first, h)
            self._step(inputs, chunks, interval)

    def _step(self, inputs: Chunk, chunks: list[Chunk], interval: Interval) -> None:
        """Take one step. `inputs` are the group's, and `chunks` each member's own."""
        settings = [chunk.settings_at(interval.middle) for chunk in chunks]
        members = list(zip(self.members, chunks, settings, strict=True))

        # 1. Find the external forces and the contacts.
        for member, chunk, own in members:
            member.begin_step(chunk, own, interval)
        self._contact.begin_step(inputs, chunks, settings, interval)

        # 2. Take the substeps. They stop early if the contacts need to be brought up to date.
        pieces, preludes = [self._piece(i) for i in range(len(members))], {}
        for i, (member, _, own) in enumerate(members):
            if member.fine:
                model, preludes[i] = member.fine.prepare(
                    member.state, own, interval.h, self._plain_h
                )
                pieces[i] = pieces[i]._replace(model=model)
        if self.members[0].implicit and not (self._schedule and self._schedule.suits(pieces)):
            self._schedule = Schedule(pieces, preludes)
        done = 0
        while done < interval.substeps:
            horizon = self._contact.horizon(done, interval.substeps)
            done = self._take_substeps(pieces[0], done, horizon)

        # 3. Check the result.
        self._contact.finish_step(chunks, settings, interval)
        for index, (member, chunk, own) in enumerate(members):
            with group.blaming(index, len(members)):
                member.finish_step(chunk, own, interval)

    def _piece(self, index: int) -> Piece:
        member, contact = self.members[index], self._contact
        planes, first_row = contact.planes(index), contact.first_row(index)
        return Piece(member.body.model, member.state, member.forces, member.step, planes, first_row)

    def _take_substeps(self, lone: Piece, first: int, stop: int) -> int:
        """Take a step's substeps from `first` on, and return the first that is still to take."""
        contacts = self._contact.contacts
        contacts.control["first"], contacts.control["stop"] = first, stop
        if self._schedule:
            self._schedule.run(contacts)
        else:  # Only XPBD is solved in groups.
            method = integrators.method(self.members[0].job.settings["integrator"])
            step_explicit(lone, contacts, method, new_workspace(len(lone.state.positions)))
        return int(contacts.control["stop"][0])

    def _plan_frame(
        self, frame: int, inputs: Chunk, chunks: list[Chunk], yarns: bool
    ) -> tuple[int, int]:
        """Return how many substeps and how many steps a frame takes, with `yarns` if they help."""
        steps = math.ceil(_MIN_STEP_RATE / self._fps - 0.01)
        steps = max(steps, self._contact.steps_wanted(inputs, frame))
        settings = [chunk.settings_at(frame + 0.5) for chunk in chunks]
        counts = [own["substeps"] for own in settings]
        each = zip(self.members, chunks, settings, strict=True)
        self._plain_h = 0.0
        if rates := [m.substep_rate(frame, c, own) for m, c, own in each if not own["substeps"]]:
            for_contact = self._contact.substep_rate()
            rate = self._rates.corrected(max(own.plain for own in rates), for_contact, settings)
            lower = max(for_contact, *(own.with_yarns for own in rates))
            if yarns and lower < _MAX_RATE_WITH_YARNS * rate and not self._rates.is_raised:
                rate, self._plain_h = lower, 1 / rate
            counts.append(steps * max(math.ceil(rate / self._fps / steps), 4))
        return max(counts), min(steps, max(counts))

    def outputs(self) -> Arrays:
        outputs = [member.outputs() for member in self.members]
        return group.join(self._loop.faded(outputs) if self._loop else outputs)

    def constants(self) -> Arrays:
        return group.join([member.constants() for member in self.members])

    def state(self) -> Arrays:
        own = group.join([member.checkpoint() for member in self.members])
        own |= self._loop.state() if self._loop else {}
        return own | self._cuts.state() | self._rates.state() | self._contact.checkpoint()

    def restore(self, state: Arrays) -> None:
        self._rewind(state)
        self._cuts.restore(state)
        if self._loop:
            self._loop.restore(state)

    def _rewind(self, state: Arrays) -> None:
        for member, own in zip(self.members, group.split(state, len(self.members)), strict=True):
            member.restore(own)
        self._rates.restore(state)
        self._contact.restore(state)
