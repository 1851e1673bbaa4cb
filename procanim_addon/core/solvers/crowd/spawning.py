"""Finds where agents start."""

from __future__ import annotations

import numpy as np

from ...base.job import Chunk
from .agents import Agents
from .layout import ORIGIN


def spawn(first: Chunk, agents: Agents) -> None:
    """Set the agents' positions, clear of each other."""
    index = np.arange(len(agents)) + 0.5
    reach = 2 * (agents.radius + agents.half_length).max() * np.sqrt(index)
    angle = index * np.pi * (3 - np.sqrt(5))
    agents.position[:] = first.job.static[ORIGIN]
    agents.position[:, :2] += np.c_[np.cos(angle), np.sin(angle)] * reach[:, None]
