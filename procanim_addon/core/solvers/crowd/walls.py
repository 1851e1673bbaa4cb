"""Finds the walls that each agent of a group must stay behind (see `avoidance.bodies`)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...base.job import Chunk, Job
from ...compute.jit import bare_kernel, parallel
from ...physics.avoidance.bodies import NO_WALL, Bodies
from ...physics.avoidance.parting import behind_walls
from ...physics.ground.probe import Ground
from ...physics.navigation.clearance import wall_at
from ...physics.navigation.grid import FAR, Grid
from .. import group
from .member import Member
from .routing import settle_one
from .squeezing import squeeze
from .wishes import split

if TYPE_CHECKING:
    from .movers import Movers

#: A body that was moved farther than this out of one wall, in metres, may now be in another.
_NOTICEABLE = 2e-3
_MAX_EACH_WAY = 4


class Walls:
    """The walls of the routes, for points along each body, and two of moving colliders."""

    def __init__(self, job: Job, members: list[Member], bodies: Bodies) -> None:
        self._job, self._members, self._bodies = job, members, bodies
        self._used = [group.colliders_used(member.job) for member in members]
        self._origin = bodies.position[0].copy()
        # Points along the spine, close enough that the end of a wall cannot poke in between.
        each_way = min(math.ceil((bodies.half_length / bodies.radius).max()), _MAX_EACH_WAY)
        self._ends = np.array(sorted(range(-each_way, each_way + 1), key=abs)) / max(each_way, 1)
        self._lines = np.tile(NO_WALL, (len(self._ends) + 2, len(bodies.radius), 1))
        self.fixed = self._lines[: len(self._ends)]
        #: Those that are in use.
        self.lines = self.fixed
        #: (n, 2): the velocity that takes each body out of a moving collider's way, or 0.
        self.dodges = np.zeros((len(bodies.radius), 2), np.float32)
        #: (n, 2): the least velocity with which each must go to be out before it is pinned, or 0.
        self.shoves = np.zeros_like(self.dodges)
        self._movers: Movers | None = None
        #: Where the bodies were after the last `hold`. Whoever moves one by hand moves this too.
        self.before = bodies.position.copy()

    def follow_movers(self, inputs: Chunk, frame: int, now: float, h: float) -> None:
        """Find where the moving colliders will be, `h` seconds after the frame `now`."""
        if not len(self._used[0]):
            return
        chosen = [
            np.flatnonzero(used & ~member.routes.fixed)
            for used, member in zip(self._used, self._members, strict=True)
        ]
        if self.lines is not self.fixed:
            self.shoves[:] = 0
        if not any(map(len, chosen)):
            if self.lines is not self.fixed:
                self.lines, self.dodges[:] = self.fixed, 0
            return
        if self._movers is None:
            from .movers import Movers  # Only here, so that a still set loads none of its kernels.

            self._movers = Movers(self._job, inputs, self._origin)
        self._movers.move(inputs, frame, now)
        self.lines, moving = self._lines, self._lines[len(self._ends) :]
        for member, own in zip(self._members, chosen, strict=True):
            who = np.flatnonzero(member.agents.present) + member.rows.start
            self._movers.find_walls(self._bodies, who, own, h, moving, self.dodges)
            nearest, bodies = moving[0, who], self._bodies
            gaps = (nearest[:, :2] * bodies.position[who, :2]).sum(axis=1) - nearest[:, 2]
            who = who[(gaps < bodies.radius[who]) | self.dodges[who].any(axis=1)]
            if h and len(who):
                args = member.routes, h, self.dodges, self.shoves
                squeeze(bodies, who, self._movers, own, *args)

    def shove(self, h: float) -> None:
        """Make up what the step lacks to get those about to be pinned out in time."""
        if self.lines is not self.fixed and len(who := np.flatnonzero(self.shoves.any(axis=1))):
            position, (out, speed) = self._bodies.position, split(self.shoves[who])
            made = ((position[who] - self.before[who])[:, :2] * out).sum(axis=1)
            position[who, :2] += out * np.maximum(speed * h - made, 0)[:, None]

    def hold(self, rate: float) -> None:
        """End a step: move the agents out of the fixed walls and onto the floor.

        Their velocity becomes `rate` times their way since the last call.
        """
        for member in self._members:
            agents, terrain, rows = member.agents, member.routes.terrain, member.rows
            parallel(
                _hold,
                len(agents),
                *(terrain.grid, terrain.floor, self._bodies, rows.start, self._ends, self.fixed),
                *(agents.present, agents.position, agents.slope, agents.velocity),
                *(self.before[rows], float(rate)),
                grain=512,
            )


@bare_kernel
def _hold(
    start: int,
    stop: int,
    grid: Grid,
    floor: Ground,
    bodies: Bodies,
    first: int,
    ends: np.ndarray,
    lines: np.ndarray,
    present: np.ndarray,
    position: np.ndarray,
    slope: np.ndarray,
    velocity: np.ndarray,
    before: np.ndarray,
    rate: float,
) -> None:
    """Do `Walls.hold` for some of a member's agents, of whom the first is the body `first`."""
    for k in range(start, stop):
        i = first + k
        for _ in range(2):
            x, y = position[k, 0], position[k, 1]
            for end in range(len(ends)):
                along = ends[end] * bodies.half_length[i]
                at_x, at_y = x + along * bodies.facing[i, 0], y + along * bodies.facing[i, 1]
                clearance, away_x, away_y = FAR, 0.0, 0.0
                if len(grid.segments):
                    clearance, away_x, away_y = wall_at(grid, at_x, at_y, position[k, 2])
                lines[end, i, 0], lines[end, i, 1] = away_x, away_y
                lines[end, i, 2] = away_x * x + away_y * y - (clearance - bodies.radius[i])
            if present[k]:
                position[k, 0], position[k, 1] = behind_walls(lines, i, x, y)
            if abs(position[k, 0] - x) + abs(position[k, 1] - y) < _NOTICEABLE:
                break
    for k in range(start, stop):
        settle_one(floor, grid.walker, position, slope, k)
        for axis in range(3):
            velocity[k, axis] = (position[k, axis] - before[k, axis]) * rate
            before[k, axis] = position[k, axis]
