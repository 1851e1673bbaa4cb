"""Finds the walls that each agent of a group must stay behind (see `avoidance.bodies`)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...base.job import Chunk, Job
from ...compute.jit import bare_kernel, parallel
from ...physics.avoidance.bodies import NO_WALL, Bodies
from ...physics.avoidance.parting import leave_walls
from .. import group
from .member import Member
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
        self._origin = bodies.position[0].copy()
        # Points along the spine, close enough that the end of a wall cannot poke in between.
        each_way = min(math.ceil((bodies.half_length / bodies.radius).max()), _MAX_EACH_WAY)
        self._ends = sorted((k / max(each_way, 1) for k in range(-each_way, each_way + 1)), key=abs)
        self._lines = np.tile(NO_WALL, (len(self._ends) + 2, len(bodies.radius), 1))
        self.fixed = self._lines[: len(self._ends)]
        #: Those that are in use.
        self.lines = self.fixed
        #: (n, 2): the velocity that takes each body out of a moving collider's way, or 0.
        self.dodges = np.zeros((len(bodies.radius), 2), np.float32)
        #: (n, 2): the least velocity with which each must go to be out before it is pinned, or 0.
        self.shoves = np.zeros_like(self.dodges)
        self._movers: Movers | None = None

    def follow_movers(self, inputs: Chunk, frame: int, now: float, h: float) -> None:
        """Find where the moving colliders will be, `h` seconds after the frame `now`."""
        chosen = [
            np.flatnonzero(group.colliders_used(member.job) & ~member.routes.fixed)
            for member in self._members
        ]
        self.shoves[:] = 0
        if not any(map(len, chosen)):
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

    def shove(self, before: np.ndarray, h: float) -> None:
        """Make up what the step from `before` lacks to get those about to be pinned out in time."""
        if self.lines is not self.fixed and len(who := np.flatnonzero(self.shoves.any(axis=1))):
            position, (out, speed) = self._bodies.position, split(self.shoves[who])
            made = ((position[who] - before[who])[:, :2] * out).sum(axis=1)
            position[who, :2] += out * np.maximum(speed * h - made, 0)[:, None]

    def hold(self, order: np.ndarray) -> None:
        """Find the fixed walls where the bodies in `order` now are, and move them out of those."""
        moves: list[float] = []

        def leave(start: int, stop: int) -> None:
            moves.append(leave_walls(self._bodies.position, order[start:stop], self.fixed))

        for _ in range(2):
            self._find_fixed()
            moves.clear()
            parallel(leave, len(order), grain=16384)
            if max(moves, default=0) < _NOTICEABLE:
                break

    def _find_fixed(self) -> None:
        bodies = self._bodies
        for member in self._members:
            rows = member.rows
            position = points = bodies.position[rows]
            for lines, end in zip(self.fixed, self._ends, strict=True):
                if end:
                    points = position.copy()
                    points[:, :2] += bodies.facing[rows] * (end * bodies.half_length[rows, None])
                _set_lines(position, bodies.radius[rows], *member.routes.walls(points), lines[rows])


@bare_kernel
def _set_lines(
    position: np.ndarray,
    radius: np.ndarray,
    clearance: np.ndarray,
    away: np.ndarray,
    lines: np.ndarray,
) -> None:
    for i in range(len(position)):
        x, y = away[i, 0], away[i, 1]
        lines[i, 0], lines[i, 1] = x, y
        lines[i, 2] = x * position[i, 0] + y * position[i, 1] - (clearance[i] - radius[i])
