"""The noise that makes a source patchy."""

from __future__ import annotations

import numpy as np

_WAVES = 12


class Noise:
    """A sum of travelling waves, with a mean of 0 and an RMS of 1. No two are alike."""

    def __init__(self, random: np.random.Generator) -> None:
        directions = random.normal(size=(_WAVES, 3))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        numbers = np.pi * np.geomspace(0.7, 2.2, _WAVES)
        self._vectors = (directions * numbers[:, None]).astype(np.float32)
        self._rates = numbers * random.choice((-1, 1), _WAVES) * random.uniform(0.3, 1, _WAVES)
        self._phases = random.uniform(0, 2 * np.pi, _WAVES)

    def at(self, points: np.ndarray, time: float = 0.0) -> np.ndarray:
        """Sample it at (3, n) points, in widths of a patch, and at a time in their lifetimes."""
        phases = ((self._phases + self._rates * time) % (2 * np.pi)).astype(np.float32)
        angles = np.einsum("wa,an->wn", self._vectors, points.astype(np.float32, copy=False))
        return np.sin(angles + phases[:, None]).sum(axis=0) * np.sqrt(2 / _WAVES)
