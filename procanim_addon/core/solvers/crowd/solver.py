"""The crowd's solver. docs/methods/crowds.md gives the equations.

It solves a group of crowds, its members, whose agents avoid each other. Its steps keep a clock of
their own, so that the frame rate changes nothing: a frame shows a moment of the step it falls in.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from ...base.job import Arrays, Chunk, Job
from ...physics.avoidance.bodies import Bodies
from ...physics.avoidance.courses import choose_courses
from ...physics.avoidance.neighbourhood import Neighbourhood, find_neighbours
from ...physics.avoidance.parting import part
from ...physics.avoidance.walkers import new_walkers
from ...physics.avoidance.walking import keep_within_reach, set_off, walk
from .. import group
from .agents import CHANGING, joined, new_agents, rows_of
from .entering import admit
from .figure_spacing import Surroundings
from .gaits import Gaits
from .looping import plan
from .looping.loop import Loop
from .member import Member
from .turns import Turns
from .walls import Walls

#: Steps a second, and how often in a second the agents look round and decide.
_STEP_RATE, _DECISION_RATE = 24, 8
#: The agents are sorted for the search of neighbours once in so many decisions.
_SORTING_PERIOD = 4
#: How often crowds that start on top of each other are parted, at most.
_STARTING_ROUNDS = 50


class Solver:
    """Advances a group of crowds a frame at a time (see `kind.Solver`)."""

    def __init__(self, job: Job, first: Chunk) -> None:
        asked, job = job, plan.widened(job, first) if job.period else job
        first = replace(first, job=job)
        self._job, self._jobs = job, group.member_jobs(job)
        substeps = max(own.settings["substeps"] for own in self._jobs)
        if job.period and not substeps:  # Each lap must have the same steps.
            substeps = max(round(_STEP_RATE / job.fps), 1)
        self._rate = substeps * job.fps or _STEP_RATE
        self._steps_a_decision = max(round(self._rate / _DECISION_RATE), 1)
        self._steps = 0
        self._near: Neighbourhood
        chunks = group.member_chunks(first, self._jobs)
        self._add_members(chunks)
        agents = self.agents
        self._longest = 2 * (agents.radius + agents.half_length).max()
        self._fastest_walk = agents.walk_speed.max()
        facing = np.stack([np.cos(agents.heading), np.sin(agents.heading)], axis=1)
        sizes = (each.copy() for each in (agents.radius, agents.half_length, agents.height))
        self._bodies = Bodies(agents.position, facing, *sizes)
        self._walkers = new_walkers(
            agents.walk_speed, agents.velocity, agents.heading, agents.turn_rate
        )
        self._walls = Walls(job, self.members, self._bodies)
        self._turns = Turns(self.members, agents)
        self._loop = None
        if job.period:
            self._loop = Loop(asked, chunks, self.members, self._bodies, self._walkers)
        self._start(first, chunks)

    def _add_members(self, chunks: list[Chunk]) -> None:
        gaits, count = [], len(chunks)
        for index, own in enumerate(self._jobs):
            with group.blaming(index, count):
                gaits.append(Gaits(own))
        each = [new_agents(j.settings, g.builds) for j, g in zip(self._jobs, gaits, strict=True)]
        self.agents, self.members = joined(each), []
        bounds = itertools.accumulate(map(len, each), initial=0)
        for index, rows in enumerate(itertools.starmap(slice, itertools.pairwise(bounds))):
            with group.blaming(index, count):
                agents = rows_of(self.agents, rows)
                self.members.append(Member(chunks[index], gaits[index], agents, rows))

    def _start(self, first: Chunk, chunks: list[Chunk]) -> None:
        """Clear the agents of each other and of the colliders, and have them under way."""
        now, walls = self._job.first_frame, self._walls
        for _ in range(_STARTING_ROUNDS):
            self._find_neighbours()
            walls.hold(0.0)
            walls.follow_movers(first, now, now, 0.0)
            if part(self._bodies, self._near, walls.lines):
                break
        self._decide(chunks, now, 0.0, starting=True)
        for member in self.members:
            member.routes.settle(member.agents)
            member.show_start(Surroundings(self._bodies, self._near, walls.lines))
        walls.before[:] = self.agents.position

    def advance(self, frame: int, inputs: Chunk) -> None:
        if self._loop is None:
            self._solve_frame(frame, inputs)
            return
        if self._loop.is_busy:
            self._loop.depart()
            self._walls.before[:] = self.agents.position
            self._solve_frame(frame, inputs)
        self._loop.arrive(frame + 1)

    def _solve_frame(self, frame: int, inputs: Chunk) -> None:
        job, chunks = self._job, group.member_chunks(inputs, self._jobs)
        due = round((frame + 1 - job.first_frame) * self._rate / job.fps, 6)
        while self._steps < due:
            self._step(inputs, chunks, frame)
        around = Surroundings(self._bodies, self._near, self._walls.lines)
        for member, own in zip(self.members, chunks, strict=True):
            member.show(own, frame + 1, (self._steps - due) / self._rate, around)

    def _step(self, inputs: Chunk, chunks: list[Chunk], frame: int) -> None:
        """Decide if that is due, walk, part what overlaps, and keep to the walls and the ground."""
        h, walls = 1 / self._rate, self._walls
        now = max(self._job.first_frame + self._steps * self._job.fps / self._rate, frame)
        walls.follow_movers(inputs, frame, now, h)
        if self._steps and self._steps % self._steps_a_decision == 0:
            self._decide(chunks, now, self._steps_a_decision * h)
        walk(self._bodies, self._near, self._walkers, walls.lines, h)
        walls.shove(h)
        part(self._bodies, self._near, walls.lines)
        walls.hold(self._rate)
        self._steps += 1

    def _decide(
        self, chunks: list[Chunk], now: float, seconds: float, starting: bool = False
    ) -> None:
        """Let agents enter, find their neighbours, and choose their courses."""
        bodies, walkers, present = self._bodies, self._walkers, self.agents.present
        new = np.flatnonzero(~present)
        if len(new):
            entries = np.concatenate([member.entries for member in self.members])
            new = new[entries[new] <= now + 1e-6]
        new = admit(bodies, present, new) if len(new) else new
        self._find_neighbours()
        for index, (member, own) in enumerate(zip(self.members, chunks, strict=True)):
            with group.blaming(index, len(chunks)):
                member.decide(own, now, seconds, self._near, self._walls.dodges, walkers)
        self._turns.keep(walkers, seconds)
        if self._loop:
            self._loop.direct(now)
        if starting:  # Each must see the others as under way, or it would wait for them.
            walkers.speed[:] = walkers.wish[:, 2]
            walkers.velocity[:, :2] = walkers.wish[:, :2] * walkers.wish[:, 2:]
            bodies.facing[walkers.speed > 0] = walkers.wish[walkers.speed > 0, :2]
        choose_courses(bodies, self._near, walkers, self._walls.lines)
        set_off(bodies, self._near, walkers, np.flatnonzero(present) if starting else new)
        keep_within_reach(bodies, self._near, walkers, self._steps_a_decision / self._rate)

    def _find_neighbours(self) -> None:
        fastest = max(self._fastest_walk, self._walkers.wish[:, 2].max())
        recent = self._near if self._steps // self._steps_a_decision % _SORTING_PERIOD else None
        reach, present = float(self._longest + 4 * fastest), np.flatnonzero(self.agents.present)
        self._near = find_neighbours(self._bodies, present, reach, recent)

    def outputs(self) -> Arrays:
        if self._loop:
            return group.join(self._loop.outputs())
        return group.join([member.outputs(member.all_rows()) for member in self.members])

    def _arrays(self) -> Arrays:
        arrays = {name: getattr(self.agents, name) for name in CHANGING}
        walking = (
            "space",
            "horizon",
            "wish",
            "insists",
            "errand",
            "remaining",
            "course",
            "jam",
            "speed",
        )
        arrays |= {name: getattr(self._walkers, name) for name in walking}
        arrays["waited"] = self._turns.waited
        return arrays | {"facing": self._bodies.facing, "walls": self._walls.fixed}

    def state(self) -> Arrays:
        own = self._arrays() | {f"near.{name}": each for name, each in self._near._asdict().items()}
        own = {name: array.copy() for name, array in own.items()} | {"steps": np.array(self._steps)}
        own |= self._loop.state() if self._loop else {}
        return own | group.join([member.state() for member in self.members])

    def restore(self, state: Arrays) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        self._near = Neighbourhood(*(state[f"near.{n}"].copy() for n in Neighbourhood._fields))
        self._steps, self._walls.before[:] = int(state["steps"]), self.agents.position
        if self._loop:
            self._loop.restore(state)
        for member, own in zip(self.members, group.split(state, len(self.members)), strict=True):
            member.restore(own)
