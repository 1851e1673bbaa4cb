"""The crowd's solver. docs/methods/crowds.md gives the equations."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays, Chunk, Job
from .. import group
from .agents import CHANGING, new_agents
from .gaits import Gaits
from .output import to_rows
from .routing import Routes


class Member:
    """One crowd of a group."""

    def __init__(self, first: Chunk) -> None:
        self.gaits = Gaits(first.job)
        self.agents = new_agents(first.job.settings, self.gaits.builds)
        self.routes = Routes(first, self.agents)

    def step(self, inputs: Chunk, frame: int) -> None:
        agents, h = self.agents, 1 / inputs.job.fps
        way = self.routes.guide(agents, inputs, frame)
        speed = np.minimum(agents.walk_speed, way.distance / h)
        agents.velocity[:, :2] = way.direction * speed[:, None]
        agents.heading[speed > 0] = np.arctan2(*way.direction[speed > 0].T[::-1])
        agents.position += agents.velocity * h
        self.routes.settle(agents)
        self.gaits.advance(agents, inputs, frame + 1, h)

    def outputs(self) -> Arrays:
        rows = to_rows(self.agents)
        self.gaits.write(self.agents, rows)
        return {"points": rows[self.agents.present]}

    def state(self) -> Arrays:
        own = {name: getattr(self.agents, name).copy() for name in CHANGING}
        return own | self.gaits.state() | self.routes.state()

    def restore(self, state: Arrays) -> None:
        for name in CHANGING:
            getattr(self.agents, name)[:] = state[name]
        self.gaits.restore(state)
        self.routes.restore(state)


class Solver:
    """Advances a group of crowds a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        self._jobs, self.members = group.member_jobs(job), []
        for index, chunk in enumerate(group.member_chunks(first, self._jobs)):
            with group.blaming(index, len(self._jobs)):
                self.members.append(Member(chunk))

    def advance(self, frame: int, inputs: Chunk) -> None:
        for member, own in zip(self.members, group.member_chunks(inputs, self._jobs), strict=True):
            member.step(own, frame)

    def outputs(self) -> Arrays:
        return group.join([member.outputs() for member in self.members])

    def state(self) -> Arrays:
        return group.join([member.state() for member in self.members])

    def restore(self, state: Arrays) -> None:
        for member, own in zip(self.members, group.split(state, len(self.members)), strict=True):
            member.restore(own)
