"""What agents would do if each were alone, and what the ways of deciding that have in common."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.job import Arrays
from .agents import Agents

#: The angle round a goal or a leader that those who gather there fill.
_SECTOR = math.radians(150)
#: Seconds without headway after which an agent insists on passing.
INSISTS_AFTER = 1.5


class Wish(NamedTuple):
    """New arrays with a row for each agent."""

    direction: np.ndarray  #: (n, 2): a unit vector, where the speed is above 0.
    speed: np.ndarray
    remaining: np.ndarray  #: Metres still to go.
    insists: np.ndarray  #: bool. See `Walkers.insists`.


def split(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the directions (n, 2) and the lengths of vectors in plan, as float32."""
    x, y = vectors[:, 0].astype(np.float32), vectors[:, 1].astype(np.float32)
    lengths = np.sqrt(x * x + y * y)
    inverse = 1 / np.maximum(lengths, np.float32(1e-12))
    return np.stack([x * inverse, y * inverse], axis=1), lengths


def footprint(agents: Agents, space: float) -> float:
    """Return the square metres that an agent takes up in a gathering."""
    width = 2 * float(agents.radius.mean()) + 2 * space * float(agents.size.mean())
    return width * (width + 2 * float(agents.half_length.mean()))


def gathering_radius(inner: float, area: np.ndarray | float) -> np.ndarray:
    """Return how far from its middle a gathering reaches, if it covers `area` round a circle."""
    return np.sqrt(inner * inner + area * (2 / _SECTOR))


class Headway:
    """Tells for how long each agent has come no nearer to where it is going."""

    def __init__(self, agents: Agents) -> None:
        self._stride = agents.radius * np.float32(1.2)
        self.nearest = np.full(len(agents), np.inf, np.float32)
        self.stalled = np.zeros(len(agents), np.float32)

    def update(self, remaining: np.ndarray, going: np.ndarray, seconds: float) -> np.ndarray:
        """Return the seconds without headway. The count starts again for those not `going`."""
        fresh = (remaining < self.nearest - self._stride) | ~going
        self.nearest[:] = np.where(fresh, np.where(going, remaining, np.inf), self.nearest)
        self.stalled[:] = np.where(fresh, 0, self.stalled + np.float32(seconds))
        return self.stalled

    def arrays(self) -> Arrays:
        return {"nearest": self.nearest, "stalled": self.stalled}
