"""The springs' solver. docs/methods/springs.md gives the equations.

A frame is a few *steps*. Each finds its contacts and external forces once, and then takes many
small *substeps* (Macklin et al. 2019).
"""

from __future__ import annotations

import math

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...base.settings import Values
from ...compute.lanes import WIDTH
from ...physics import integrators
from ...physics.colliders.settings import KINDS
from .. import group
from .contacts import ColliderContacts, Contacts, empty_self_contacts
from .explicit import new_workspace, step_explicit
from .member import Member
from .scheduling import step_xpbd
from .time_step import Interval

#: Steps a second.
_MIN_STEP_RATE = 96
#: Substeps a second with self-collision, so that even the shortest step has a few.
_SELF_COLLISION_RATE = 1500


class Solver:
    """Advances a bake's members a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._jobs, self._parts = group.member_jobs(job), []
        for index, chunk in enumerate(group.member_chunks(first, self._jobs)):
            with group.blaming(index, len(self._jobs)):
                self._parts.append(_MemberSolver(chunk.job, chunk))
        self.members = [part.members[0] for part in self._parts]

    def advance(self, frame: int, inputs: Chunk) -> None:
        for index, chunk in enumerate(group.member_chunks(inputs, self._jobs)):
            with group.blaming(index, len(self._jobs)):
                self._parts[index].advance(frame, chunk)

    def outputs(self) -> Arrays:
        return group.join([part.outputs() for part in self._parts])

    def constants(self) -> Arrays:
        return group.join([part.constants() for part in self._parts])

    def state(self) -> Arrays:
        return group.join([part.state() for part in self._parts])

    def restore(self, state: Arrays) -> None:
        for part, own in zip(self._parts, group.split(state, len(self._parts)), strict=True):
            part.restore(own)


class _MemberSolver:
    def __init__(self, job: Job, first: Chunk) -> None:
        self._job = job
        self.members = [Member(job, first)]
        self._body: object = None

    def _prepare_contacts(self, inputs: Chunk) -> None:
        member = self.members[0]
        if self._body is member.body:
            return
        self._body = body = member.body
        self._collision = self._self_collision = None
        self._collider_contacts = ColliderContacts(
            np.zeros(body.vertex_rows // WIDTH, np.int8), body.vertex_table(0)
        )
        if KINDS in self._job.static:
            from .collider_collision import ColliderCollision

            self._collision = ColliderCollision(body, self._job, inputs)
            self._collider_contacts = self._collision.contacts
        if self._job.settings["self_collision"] and len(body.mesh.edges):
            from .self_collision import SelfCollision

            self._self_collision = SelfCollision(body.mesh, body.self_thickness)

    def advance(self, frame: int, inputs: Chunk) -> None:
        self._prepare_contacts(inputs)
        substeps, steps = self._plan_frame(frame, inputs, inputs.settings_at(frame + 0.5))
        h = 1 / (substeps * self._job.fps)
        for member in self.members:
            member.set_substep_length(h)
        for step in range(steps):
            first, last = substeps * step // steps, substeps * (step + 1) // steps
            self._step(inputs, Interval(frame, first / substeps, last / substeps, last - first, h))

    def _step(self, inputs: Chunk, interval: Interval) -> None:
        self._prepare_contacts(inputs)
        member, settings = self.members[0], inputs.settings_at(interval.middle)
        body, state = member.body, member.state
        member.begin_step(inputs, settings, interval)()
        if self._collision:
            self._collision.detect(state, inputs, settings, interval, member.pose)
        on_itself = empty_self_contacts()
        if self._self_collision:
            on_itself = self._self_collision.detect(state, interval.substeps)
        contacts = Contacts(self._collider_contacts, on_itself)
        step = member.step_record(settings, interval.substeps)
        args = body.model, state, contacts, member.forces, step
        if member.implicit:
            step_xpbd(*args)
        else:
            method = integrators.method(settings["integrator"])
            step_explicit(*args, method, new_workspace(body.rows))
        if self._collision:
            self._collision.stop_tunnelling(state, settings, interval)
        member.finish_step(inputs, settings, interval)

    def _plan_frame(self, frame: int, inputs: Chunk, settings: Values) -> tuple[int, int]:
        """Return how many substeps and how many steps a frame takes."""
        fps = self._job.fps
        steps = math.ceil(_MIN_STEP_RATE * (3 if self._self_collision else 1) / fps - 0.01)
        if self._collision:
            steps = max(steps, self._collision.colliders.steps_wanted(inputs, frame))
        if settings["substeps"]:
            return settings["substeps"], min(steps, settings["substeps"])
        rate = self.members[0].substep_rate(frame, inputs, settings)
        substeps = max(rate, _SELF_COLLISION_RATE * bool(self._self_collision)) / fps
        return steps * max(math.ceil(substeps / steps), 4), steps

    def outputs(self) -> Arrays:
        return self.members[0].outputs()

    def constants(self) -> Arrays:
        return self.members[0].constants()

    def state(self) -> Arrays:
        return self.members[0].checkpoint()

    def restore(self, state: Arrays) -> None:
        self.members[0].restore(state)
