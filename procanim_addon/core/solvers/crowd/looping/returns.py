"""Loops a crowd that stands or follows a leader: each agent returns to where it began.

It walks onto the path that led into the first frame, and its gait gains or loses a row now and
then until it is in step with that.
"""

from __future__ import annotations

import numpy as np

from ....base.job import Arrays
from ....physics.avoidance.walkers import Walkers
from ....physics.closing import Window
from ..columns import HEADING_UNIT
from ..member import Member
from ..wishes import split

#: In seconds: how soon an agent would make up its distance, and for how long the rest is faded out.
_CATCH_UP, _FADING = 0.8, 1.0
#: In radii: one who is nearer than this to where it should stand stays where it is.
_NEAR_ENOUGH = 0.5
_FADED = ("x", "y", "z", "vx", "vy", "vz", "shift_x", "shift_y", "lift", "slope_x", "slope_y")


class Return:
    """Closes one member over the whole of its frame range."""

    def __init__(self, member: Member, walkers: Walkers) -> None:
        self._member, self._walkers, job = member, walkers, member.job
        seconds = job.period / job.fps
        self._window = Window.of(job, seconds, min(_FADING / seconds, 0.5))

    def is_busy(self, frame: int) -> bool:
        return True

    def depart(self, twins: Arrays) -> None:
        """Nothing has to be put in place."""

    def direct(self, now: float, twins: Arrays) -> None:
        """Turn the wishes, more and more, toward the twins' paths."""
        if not twins:
            return
        agents, wish = self._member.agents, self._walkers.wish[self._member.rows]
        error = (twins["position"] - agents.position)[:, :2]
        astray = np.flatnonzero(np.linalg.norm(error, axis=1) > _NEAR_ENOUGH * agents.radius)
        own = wish[astray, :2] * wish[astray, 2:]
        wanted = twins["velocity"][astray, :2] + error[astray] / _CATCH_UP
        share = min(2 * (now - self._window.opens) / self._window.frames, 1)
        wish[astray, :2], speed = split(own + (wanted - own) * share)
        wish[astray, 2] = np.minimum(speed, np.maximum(agents.run_speed[astray], wish[astray, 2]))

    def arrive(self, frame: int, twins: Arrays) -> Arrays:
        """Bring the gaits nearer to their twins', and return what to keep of a frame."""
        member, agents = self._member, self._member.agents
        if twins:
            left = member.job.last_frame - frame
            member.gaits.fall_in(agents, twins["figures"], frame, left)
        if not self._window.leads_in(frame):
            return {}
        kept = {"position": agents.position, "velocity": agents.velocity}
        return kept | {"rows": member.all_rows(), "figures": member.gaits.figure_rows}

    def outputs(self, frame: int, twins: Arrays) -> Arrays:
        share, rows = self._window.fade(frame)[0], self._member.all_rows()
        if share == 1:
            rows = twins["rows"]
        elif share:
            for name in _FADED:
                rows[name] = rows[name] * (1 - share) + twins["rows"][name] * share
            turn = (twins["rows"]["heading"] - rows["heading"].astype(float)) / HEADING_UNIT
            turn = (turn + np.pi) % (2 * np.pi) - np.pi
            rows["heading"] += np.rint(turn * share * HEADING_UNIT).astype(np.int16)
        return self._member.outputs(rows)

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        """All its state is the member's."""
