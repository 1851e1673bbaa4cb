"""What agents would do if each were alone, and what the ways of deciding that have in common."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.job import Arrays
from ...compute.jit import bare_helper, bare_kernel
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


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the dot products of vectors in plan."""
    return a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1]


def footprint(agents: Agents, space: float) -> float:
    """Return the square metres that an agent takes up in a gathering."""
    width = 2 * float(agents.radius.mean()) + 2 * space * float(agents.size.mean())
    return width * (width + 2 * float(agents.half_length.mean()))


def gathering_radius(inner: float, area: np.ndarray | float) -> np.ndarray:
    """Return how far from its middle a gathering reaches, if it covers `area` round a circle."""
    return np.sqrt(inner * inner + area * (2 / _SECTOR))


class Headway(NamedTuple):
    """Tells for how long each agent has come no nearer to where it is going."""

    stride: np.ndarray
    nearest: np.ndarray
    stalled: np.ndarray

    @classmethod
    def of(cls, agents: Agents) -> Headway:
        nearest = np.full(len(agents), np.inf, np.float32)
        return cls(agents.radius * np.float32(1.2), nearest, np.zeros_like(nearest))

    def update(self, remaining: np.ndarray, going: np.ndarray, seconds: float) -> np.ndarray:
        """Return the seconds without headway. The count starts again for those not `going`."""
        _update(self, remaining, going, float(seconds))
        return self.stalled

    def arrays(self) -> Arrays:
        return {"nearest": self.nearest, "stalled": self.stalled}


@bare_helper
def note_headway(headway: Headway, i: int, remaining: float, goes: bool, seconds: float) -> float:
    """Do `Headway.update` for the agent `i`. For kernels."""
    if not goes or remaining < headway.nearest[i] - headway.stride[i]:
        headway.nearest[i], headway.stalled[i] = remaining if goes else np.inf, 0
    else:
        headway.stalled[i] += seconds
    return headway.stalled[i]


@bare_kernel
def _update(headway: Headway, remaining: np.ndarray, going: np.ndarray, seconds: float) -> None:
    for i in range(len(going)):
        note_headway(headway, i, remaining[i], going[i], seconds)
