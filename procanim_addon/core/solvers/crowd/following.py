"""Lets agents follow a leader. Each keeps the distance that leaves room for those before it."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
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


class Following:
    """The followers of one crowd's leader."""

    def __init__(self, agents: Agents) -> None:
        self._agents, self._headway = agents, Headway(agents)
        self._goes = np.zeros(len(agents), bool)
        #: Metres by which each lets itself lag, as those who stand before it leave no way through.
        self._excused = np.zeros(len(agents), np.float32)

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
        lag = way.distance - gathering_radius(1.3 * room**0.5, rank * room) - self._excused

        # In plain view of the leader they go along with it, and so keep their breadth.
        straight, _ = split(position - agents.position[:, :2])
        receding = straight[:, 0] * velocity[0] + straight[:, 1] * velocity[1]
        agreement = np.einsum("ij,ij->i", straight, way.direction)
        along = np.clip((agreement - 0.9) * 12, 0, 1) * (receding > 0)
        receding = np.maximum(receding, 0)
        closing = np.maximum(lag / _CATCH_UP_TIME + receding * (1 - along), -receding * along)
        direction, speed = split(way.direction * closing[:, None] + velocity * along[:, None])
        speed = np.minimum(
            speed, np.clip(_HASTE * np.hypot(*velocity) * agents.pace, usual, highest)
        )
        self._goes[:] = active & (speed > agents.walk_speed * np.where(self._goes, _STOP, _GO))

        leads_on = np.hypot(*velocity) > _STOP * agents.walk_speed
        stalled = self._headway.update(way.distance, self._goes & ~leads_on, seconds)
        last = way.distance[active & ~self._goes].max(initial=0) + 2 * room**0.5
        stays = (stalled > _PATIENCE) & (way.distance < last)
        self._excused[stays] += lag[stays]
        self._excused[leads_on] *= np.float32(np.exp(-seconds / _CATCH_UP_TIME))
        return Wish(direction, speed * self._goes, way.distance.copy(), stalled > INSISTS_AFTER)

    def arrays(self) -> Arrays:
        """Return the arrays that a checkpoint must hold."""
        return {"goes": self._goes, "excused": self._excused} | self._headway.arrays()
