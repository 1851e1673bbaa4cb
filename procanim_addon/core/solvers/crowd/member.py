"""One crowd of a group: what its agents wish for, and how they show in a frame."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...base.job import CHUNK_FRAMES, Arrays, Chunk
from ...cache import flaws
from ...compute.randomness import uniforms
from ...physics.avoidance.bodies import Bodies
from ...physics.avoidance.neighbourhood import Neighbourhood
from ...physics.avoidance.walkers import Walkers
from .. import group
from .agents import Agents
from .arrival import Arrival
from .columns import BARRED
from .following import Following
from .fright import Fright
from .gaits import Gaits
from .layout import LEADER, PREDATORS
from .output import to_rows
from .routing import Routes
from .wishes import Wish, split

#: The random stream of `agents` for the way that those who have nowhere to go face.
_STREAM = 6
#: The fields of `Agents` that a frame between two steps has its own values for.
_SHOWN = ("position", "velocity", "heading", "turn_rate", "slope", "present")
#: Seconds for which an agent looks ahead when it is nearly there.
_LEAST_HORIZON = 0.4
#: An agent is on its route while the cosine between that and its wish is above this.
_ON_ROUTE = 0.7
#: A leader that moves faster than this many times an agent's run has jumped.
_JUMP = 20


class Member:
    """`agents` are the `rows` of the group's. `first` is this crowd's own chunk."""

    def __init__(self, first: Chunk, gaits: Gaits, agents: Agents, rows: slice) -> None:
        job = self.job = first.job
        self.agents, self.rows, self.gaits = agents, rows, gaits
        self.routes = Routes(first, agents)
        self._fright = Fright(job, agents, self.routes)
        settings, ids = job.settings, np.arange(len(agents), dtype=np.uint32)
        agents.heading[:] = (2 * uniforms(settings["seed"], ids, _STREAM, 1)[0] - 1) * np.pi
        self._starts_at = group.own_first_frame(job)
        #: The frame at which each agent is due.
        self.entries = self._starts_at + ids * (settings["enter_time"] * job.fps / len(agents))
        agents.present[:] = not settings["enter_time"]
        self._usual, self._highest = (
            agents.pace * np.float32(settings[name]) if settings[name] else own
            for name, own in (("speed", agents.walk_speed), ("run_speed", agents.run_speed))
        )
        #: A number for each agent's goal that no other crowd of the group has.
        self._errands = rows.start + np.unique(self.routes.goal, return_inverse=True)[1]
        #: Whether each was on its goal at the last decision.
        self.arrived = np.zeros(len(agents), bool)
        self._distances = np.zeros(len(agents))
        self._aim: Following | Arrival
        if LEADER in first.arrays:
            self._aim = Following(agents, settings["seed"])
        else:
            way = self.routes.guide(agents, first, job.first_frame)
            self._aim = Arrival(agents, self.routes, settings, way, rows.start)
            self.arrived = self._aim.arrived
            across = np.linalg.norm(self.routes.opposite - agents.position[:, :2], axis=1)
            self._distances = np.fmax(way.distance, across)
        #: The agents at the last frame, which may lie between two steps.
        self._shown = replace(agents, **{name: getattr(agents, name).copy() for name in _SHOWN})

    def journeys(self) -> np.ndarray:
        """Return the seconds from each agent's start to its goal, if nothing holds it up."""
        return self._distances / self._usual

    def decide(
        self,
        inputs: Chunk,
        now: float,
        seconds: float,
        near: Neighbourhood,
        dodges: np.ndarray,
        walkers: Walkers,
    ) -> None:
        """Set what its rows of `walkers` wish for at the frame `now`, `seconds` after the last."""
        agents, settings, fright = self.agents, inputs.settings_at(now), self._fright
        predators, velocities = _motion(inputs, PREDATORS, now)
        fright.follow_shocks(inputs, now)
        fright.update(predators, velocities, settings, seconds)
        fright.spread(near, self.rows.start)

        way = self.routes.guide(agents, inputs, now)
        active = agents.present & (agents.fear == 0) & (now >= self._starts_at)
        usual = self._usual * np.float32(settings["pace"])
        highest = np.maximum(self._highest, usual)
        if isinstance(self._aim, Following):
            position, velocity = _motion(inputs, LEADER, now)
            leader = position, velocity * (np.linalg.norm(velocity) < _JUMP * highest.max())
            speeds, space = (usual, highest * min(settings["pace"], 1)), settings["personal_space"]
            wish = self._aim.wish(way, leader, speeds, active, space, seconds)
        else:
            wish = self._aim.wish(way, near, usual, active, seconds)
        fright.override(wish, predators, settings, highest)
        fleeing = fright.lead_out(wish, way, predators, settings, seconds)
        _dodge(wish, dodges[self.rows], agents.walk_speed, highest)

        rows = self.rows
        walkers.wish[rows, :2], walkers.wish[rows, 2] = wish.direction, wish.speed
        walkers.insists[rows] = wish.insists & (wish.speed > 0)
        along = np.einsum("ij,ij->i", way.direction, wish.direction)
        on_route = (way.distance > agents.radius) & (along > _ON_ROUTE)
        errands = self._errands.copy()
        errands[fleeing] = len(walkers.errand) + rows.start  # No goal has this number.
        walkers.errand[rows] = np.where(on_route, errands, -1)
        walkers.remaining[rows] = way.distance
        walkers.space[rows] = settings["personal_space"] * agents.size
        # Whoever stands beyond the end of its way is not in it.
        seconds_left = wish.remaining / np.maximum(wish.speed, np.float32(1e-6))
        walkers.horizon[rows] = np.clip(seconds_left, _LEAST_HORIZON, settings["look_ahead"])

    def show_start(self) -> None:
        for name in _SHOWN:
            getattr(self._shown, name)[:] = getattr(self.agents, name)
        self.gaits.place(self._shown)  # Whether or not this frame is written.

    def show(self, inputs: Chunk, frame: int, rewind: float) -> None:
        """Show the agents at `frame`, which is `rewind` seconds before the end of the last step."""
        agents, shown, fps = self.agents, self._shown, self.job.fps
        self._fright.follow_shocks(inputs, frame)
        position, heading = shown.position.copy(), shown.heading.copy()
        shown.position[:], shown.heading[:] = agents.position, agents.heading
        shown.slope[:], shown.present[:] = agents.slope, agents.present
        if rewind:
            shown.position -= agents.velocity * rewind
            shown.heading[:] = _wrapped(agents.heading - agents.turn_rate * np.float32(rewind))
            self.routes.settle(shown)
        shown.velocity[:] = (shown.position - position) * fps
        shown.turn_rate[:] = _wrapped(shown.heading - heading) * fps
        self.gaits.advance(shown, inputs, frame, 1 / fps)
        self.gaits.climb(shown, self.routes.floor, frame)

    def keep_figures_clear(self, bodies: Bodies, near: Neighbourhood, walls: np.ndarray) -> None:
        self.gaits.keep_clear(self._shown, self.rows.start, bodies, near, walls)

    def all_rows(self) -> np.ndarray:
        """Return the frame's row for every agent, entered or not."""
        rows = to_rows(self._shown)
        self.gaits.write(self._shown, rows)
        return rows

    def outputs(self, rows: np.ndarray) -> Arrays:
        """Return what to cache of `all_rows`."""
        present = self._shown.present
        if self.routes.barred.any():
            rows = flaws.marked(rows, {BARRED: self.routes.barred})
        return {"points": rows if present.all() else rows[present]}

    def _arrays(self) -> Arrays:
        shown = {f"shown.{name}": getattr(self._shown, name) for name in _SHOWN}
        return shown | {f"aim.{name}": array for name, array in self._aim.arrays().items()}

    def state(self) -> Arrays:
        own = {name: array.copy() for name, array in self._arrays().items()}
        return own | self.gaits.state() | self.routes.state() | self._fright.state()

    def restore(self, state: Arrays) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        for part in (self.gaits, self.routes, self._fright):
            part.restore(state)


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return angles - np.rint(angles * np.float32(0.5 / np.pi)) * np.float32(2 * np.pi)


def _motion(inputs: Chunk, name: str, now: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions in an animated array at a frame, and their velocities."""
    if name not in inputs.arrays:
        return np.zeros((0, 3)), np.zeros((0, 3))
    job = inputs.job
    later = min(now + 0.25, job.first_frame + (inputs.index + 1) * CHUNK_FRAMES)
    velocity = (inputs.at(name, later) - inputs.at(name, later - 0.25)) * (4 * job.fps)
    return inputs.at(name, now), velocity


def _dodge(wish: Wish, dodges: np.ndarray, slowest: np.ndarray, highest: np.ndarray) -> None:
    """Let those who are in a moving collider's way wish only to get out of it."""
    if dodges.any():
        who = np.flatnonzero(dodges.any(axis=1))
        wish.direction[who], speed = split(dodges[who])
        wish.speed[who], wish.insists[who] = np.clip(speed, slowest[who], highest[who]), True
        wish.remaining[who] = np.inf
