"""Lets agents follow a leader. Each keeps the distance that leaves room for those before it."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...characters.planar import rotate_z
from ...compute.randomness import uniforms
from .agents import Agents
from .routing import Guidance
from .wishes import INSISTS_AFTER, Headway, Wish, footprint, gathering_radius, split

#: Seconds in which an agent means to make up the distance that it lags.
_CATCH_UP_TIME = 1.2
#: It may go this many times as fast as the leader to do so.
_HASTE = 1.4
#: Seconds without headway after which it stands behind those who have reached a leader at rest.
_PATIENCE = 1.0
#: Shares of its walking speed. It stops below the first, and sets off again above the second.
_STOP, _GO = 0.2, 0.45
#: The cosines from the leader's wake at which an agent begins to go along with it, and does in
#: full. One who is farther out heads for the leader, and so falls in behind it after a turn.
_WAKE = (0.45, 0.85)
#: The least seconds in which an agent takes up the leader's new direction, and the m/s at which a
#: turn passes back through the crowd.
_REACTION, _RIPPLE = 0.4, 4.0
#: On the move each drifts to and fro, with periods of its own between these seconds: sideways by
#: up to this angle, and ahead or back by up to this many spacings.
_PERIODS, _WEAVE, _SURGE = (7.0, 18.0), 0.22, 0.9
#: How much farther back they keep on the move than at rest.
_STRUNG_OUT = 1.25
#: The random streams of `agents` for the periods and the phases.
_STREAMS = (40, 42)


class Following:
    """The followers of one crowd's leader."""

    def __init__(self, agents: Agents, seed: int) -> None:
        self._agents, self._headway = agents, Headway.of(agents)
        self._goes = np.zeros(len(agents), bool)
        #: Metres by which each lets itself lag, as those who stand before it leave no way through.
        self._excused = np.zeros(len(agents), np.float32)
        ids = np.arange(len(agents), dtype=np.uint32)
        periods, phases = (uniforms(seed, ids, stream, 2) for stream in _STREAMS)
        self._rates = (2 * np.pi / np.interp(periods, (0, 1), _PERIODS)).astype(np.float32)
        self._phases = (2 * np.pi * phases).astype(np.float32)
        #: The leader's velocity, as each has taken it up so far.
        self._noticed = np.zeros((len(agents), 2), np.float32)

    def wish(
        self,
        way: Guidance,
        leader: tuple[np.ndarray, np.ndarray],
        speeds: tuple[np.ndarray, np.ndarray],
        active: np.ndarray,
        space: float,
        seconds: float,
    ) -> Wish:
        """Decide, given the leader's position and velocity, and the usual and highest speeds."""
        agents, (usual, highest) = self._agents, speeds
        position, velocity = leader[0][:2], leader[1][:2].astype(np.float32)
        rank = np.empty(len(agents), np.float32)
        order = np.argsort(np.where(agents.present, way.distance, np.inf), kind="stable")
        rank[order] = np.arange(len(agents))
        room = footprint(agents, 2 * space)
        pace = np.hypot(*velocity)
        moving = np.minimum(pace / agents.walk_speed, 1)
        self._phases[:] = (self._phases + self._rates * seconds) % (2 * np.pi)
        weave, surge = np.sin(self._phases) * moving
        kept = gathering_radius(1.3 * room**0.5, rank * room) * (1 + (_STRUNG_OUT - 1) * moving)
        kept += _SURGE * room**0.5 * (surge + moving / 2)
        lag = way.distance - kept - self._excused
        delay = _REACTION + way.distance / _RIPPLE
        self._noticed += (velocity - self._noticed) * (seconds / (delay + seconds))[:, None]
        onward = split(self._noticed + 1e-3 * velocity)[0]

        # In plain view of the leader they go along with it, and so keep their breadth.
        straight, _ = split(position - agents.position[:, :2])
        behind = np.einsum("ij,ij->i", straight, onward)
        agreement = np.einsum("ij,ij->i", straight, way.direction)
        along = np.clip((agreement - 0.9) * 12, 0, 1) * np.interp(behind, _WAKE, (0, 1))
        receding = np.maximum(behind * pace, 0)
        closing = np.maximum(lag / _CATCH_UP_TIME + receding * (1 - along), -receding * along)
        # The angle shrinks in a run, where it would be a swerve.
        onward = rotate_z(onward, _WEAVE * weave / np.maximum(pace / agents.walk_speed, 1))
        direction, speed = split(
            way.direction * closing[:, None] + onward * (pace * along)[:, None]
        )
        speed = np.minimum(speed, np.clip(_HASTE * pace * agents.pace, usual, highest))
        self._goes[:] = active & (speed > agents.walk_speed * np.where(self._goes, _STOP, _GO))

        leads_on = pace > _STOP * agents.walk_speed
        stalled = self._headway.update(way.distance, self._goes & ~leads_on, seconds)
        last = way.distance[active & ~self._goes].max(initial=0) + 2 * room**0.5
        stays = (stalled > _PATIENCE) & (way.distance < last)
        self._excused[stays] += lag[stays]
        self._excused[leads_on] *= np.float32(np.exp(-seconds / _CATCH_UP_TIME))
        return Wish(direction, speed * self._goes, way.distance.copy(), stalled > INSISTS_AFTER)

    def arrays(self) -> Arrays:
        """Return the arrays that a checkpoint must hold."""
        own = {"goes": self._goes, "excused": self._excused, "noticed": self._noticed}
        return own | {"phases": self._phases} | self._headway.arrays()
