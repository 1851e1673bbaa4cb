"""One crowd of a group: what its agents wish for, and how they show in a frame."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...base.job import CHUNK_FRAMES, Arrays, Chunk
from ...cache import flaws
from ...compute.jit import bare_kernel, parallel
from ...compute.randomness import uniforms
from ...physics.avoidance.neighbourhood import Neighbourhood
from ...physics.avoidance.walkers import Walkers
from .. import group
from .agents import Agents, Shown
from .arrival import Arrival
from .columns import BARRED
from .figure_spacing import Surroundings
from .following import Following
from .fright import Fright
from .gaits import Gaits
from .layout import LEADER, PREDATORS
from .routing import Guidance, Routes
from .wishes import Wish, split

#: The random stream of `agents` for the way that those who have nowhere to go face.
_STREAM = 6
#: The fields of `Agents` that a frame between two steps has its own values for.
_SHOWN = ("position", "velocity", "heading", "slope", "present")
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

        first, own = self.rows.start, (self._errands, agents.radius, agents.size)
        manners = float(settings["personal_space"]), float(settings["look_ahead"])
        parallel(_hand_over, len(agents), wish, way, *own, *manners, first, walkers, grain=4096)
        on_route = first + fleeing[walkers.errand[first + fleeing] >= 0]
        walkers.errand[on_route] = len(walkers.errand) + first  # No goal has this number.

    def show_start(self, around: Surroundings) -> None:
        for name in _SHOWN:
            getattr(self._shown, name)[:] = getattr(self.agents, name)
        # Whether or not this frame is written.
        self.gaits.place(self._shown, self.routes.floor, self.rows.start, around)

    def show(self, inputs: Chunk, frame: int, rewind: float, around: Surroundings) -> None:
        """Show the agents at `frame`, which is `rewind` seconds before the end of the last step."""
        agents, shown, fps = self.agents, self._shown, float(self.job.fps)
        self._fright.follow_shocks(inputs, frame)
        heights = shown.position[:, 2].copy() if rewind else None
        given = agents.shown, agents.turn_rate, shown.shown, float(rewind), fps
        parallel(_rewind, len(agents), *given, grain=4096)
        if rewind:
            self.routes.settle(shown)
            shown.velocity[:, 2] = (shown.position[:, 2] - heights) * fps
        self.gaits.advance(shown, inputs, frame, self.routes.floor, self.rows.start, around)

    def all_rows(self) -> np.ndarray:
        """Return the frame's row for every agent, entered or not."""
        return self.gaits.rows(self._shown)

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


@bare_kernel
def _hand_over(
    start: int,
    stop: int,
    wish: Wish,
    way: Guidance,
    errands: np.ndarray,
    radius: np.ndarray,
    size: np.ndarray,
    space: float,
    look_ahead: float,
    first: int,
    walkers: Walkers,
) -> None:
    """Tell the walkers, from the row `first` on, what the agents have decided."""
    for k in range(start, stop):
        i, x, y, speed = first + k, wish.direction[k, 0], wish.direction[k, 1], wish.speed[k]
        walkers.wish[i, 0], walkers.wish[i, 1], walkers.wish[i, 2] = x, y, speed
        walkers.insists[i] = wish.insists[k] and speed > 0
        along = way.direction[k, 0] * x + way.direction[k, 1] * y
        on_route = way.distance[k] > radius[k] and along > _ON_ROUTE
        walkers.errand[i] = errands[k] if on_route else -1
        walkers.remaining[i], walkers.space[i] = way.distance[k], space * size[k]
        # Whoever stands beyond the end of its way is not in it.
        seconds_left = wish.remaining[k] / max(speed, 1e-6)
        walkers.horizon[i] = min(max(seconds_left, _LEAST_HORIZON), look_ahead)


@bare_kernel
def _rewind(
    start: int,
    stop: int,
    agents: Shown,
    turn_rate: np.ndarray,
    shown: Shown,
    seconds: float,
    fps: float,
) -> None:
    """Move `shown` on by a frame, to where the agents were so many seconds ago."""
    for i in range(start, stop):
        for axis in range(3):
            at = agents.position[i, axis] - agents.velocity[i, axis] * seconds
            shown.velocity[i, axis] = (at - shown.position[i, axis]) * fps
            shown.position[i, axis] = at
        heading = agents.heading[i] - turn_rate[i] * seconds
        shown.heading[i] = heading - math.tau * np.rint(heading * (1 / math.tau))
        shown.slope[i, 0], shown.slope[i, 1] = agents.slope[i, 0], agents.slope[i, 1]
        shown.present[i] = agents.present[i]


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
