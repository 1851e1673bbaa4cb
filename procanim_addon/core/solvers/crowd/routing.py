"""Tells each agent which way its goal or its leader lies."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.job import Arrays, Chunk
from .agents import Agents
from .layout import LEADER


class Guidance(NamedTuple):
    """What each of n agents is told, as float32."""

    direction: np.ndarray  #: (n, 2): a unit vector along its route, or zero if it has none.
    distance: np.ndarray  #: Along that route to the goal's edge. 0 on the goal, or with none.
    clearance: np.ndarray  #: From its centre to the nearest wall or drop.
    away: np.ndarray  #: (n, 2): a unit vector away from that wall.


class Routes:
    """The routes of one crowd. `first` is that member's own chunk."""

    def __init__(self, first: Chunk, agents: Agents) -> None:
        self._none = np.zeros((len(agents), 2), np.float32)

    def guide(self, agents: Agents, inputs: Chunk, now: float) -> Guidance:
        """Return the guidance at the frame `now`."""
        offset = self._none
        if LEADER in inputs.arrays:
            offset = (inputs.at(LEADER, now) - agents.position)[:, :2].astype(np.float32)
        distance = np.linalg.norm(offset, axis=1)
        direction = offset / np.maximum(distance, np.float32(1e-9))[:, None]
        return Guidance(direction, distance, np.full_like(distance, 1e6), self._none)

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        """Load what `state` returned."""
