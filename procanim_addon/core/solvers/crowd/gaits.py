"""Chooses each agent's clip, and advances it by the distance that the agent covers."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays, Chunk, Job
from .agents import Agents, Build


class Gaits:
    """The gaits of one crowd. `job` is that member's own."""

    def __init__(self, job: Job) -> None:
        #: One for each character.
        self.builds = [Build()]
        self._strides = np.zeros(job.settings["count"], np.float32)

    def advance(self, agents: Agents, inputs: Chunk, now: float, h: float) -> None:
        """Follow agents that have just moved for `h` seconds, up to the frame `now`."""
        self._strides += np.linalg.norm(agents.velocity, axis=1) * h / agents.size

    def write(self, agents: Agents, rows: np.ndarray) -> None:
        """Fill in `columns.GAIT`. There is a row for every agent, entered or not."""
        rows["clip_frame"] = self._strides % 1 * 24

    def state(self) -> Arrays:
        return {"gait.strides": self._strides.copy()}

    def restore(self, state: Arrays) -> None:
        self._strides[:] = state["gait.strides"]
