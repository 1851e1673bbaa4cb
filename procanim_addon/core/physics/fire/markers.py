"""Carries smoke on marker particles, which keep ribbons that are thinner than a cell."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ..gas import tiling
from ..gas.fluid import Gas

#: Rows of the table: the position in the whole domain's space, the smoke in m², and the colour.
POSITION, AMOUNT, COLOR = slice(0, 3), 3, slice(4, 7)
#: Beyond the markers of so many seconds, every other one is dropped, so that memory is bounded.
_MAX_SECONDS = 20
#: A marker is dropped when it has faded to this share of its smoke.
_FADED = 0.02


class Markers:
    """Takes smoke from sources, and moves it with a gas."""

    def __init__(self, gas: Gas, rate: int, seed: int, blur: float) -> None:
        """`rate` markers are born a second, within about `blur` metres of the sources' points."""
        self._gas, self._rate, self._seed, self._blur = gas, rate, seed, blur
        #: The last row is the share of its smoke that has not faded.
        self.table = np.zeros((8, 0), np.float32)
        self._given: list[np.ndarray] = []
        self._steps = 0
        #: Of the rate, the share that is born in this window.
        self.share = 1.0

    def positions(self) -> np.ndarray:
        """Return the positions (3, n) in the space of the gas's present domain."""
        return self.table[POSITION] - self._gas.domain.corner.astype(np.float32)[:, None]

    def add(self, points: np.ndarray, amounts: np.ndarray, color: np.ndarray) -> None:
        """Take smoke, as `GridFire.add` does. Its markers are born in the next `advance`."""
        given = np.ones((len(self.table), len(amounts)))
        given[POSITION], given[AMOUNT] = points + self._gas.domain.corner[:, None], amounts
        given[COLOR] = np.reshape(color, (3, -1))
        self._given.append(given)

    def remove(self, cells: np.ndarray, left: np.ndarray) -> None:
        """Leave only a share of the smoke in some cells (3, n)."""
        domain = self._gas.domain
        shares = np.ones(domain.shape, np.float32)
        shares[tuple(cells)] = left
        last = np.array(domain.shape)[:, None] - 1
        self._fade(shares[tuple(np.clip(self.positions() // domain.cell, 0, last).astype(int))])

    def hand_over(self, other: Markers, region: np.ndarray) -> None:
        """Move the markers in a region (see `gas.tiling`) to those of another window."""
        taken = tiling.takes(region, self.table[POSITION].T / self._gas.domain.cell)
        other.table = np.hstack([other.table, self.table.compress(taken, axis=1)])
        self.table = self.table.compress(~taken, axis=1)

    def some(self, share: float) -> np.ndarray:
        """Return the columns of a random share of the markers."""
        rng = np.random.default_rng([self._seed % 2**32, self._steps, 1])
        return self.table.compress(rng.random(self.table.shape[1]) < share, axis=1)

    def advance(self, h: float, left: float) -> None:
        """Move the markers by the midpoint rule, and leave a share of their smoke."""
        gas, rng = self._gas, np.random.default_rng([self._seed % 2**32, self._steps])
        self._steps += 1
        self._fade(np.float32(left))
        born = self._born(max(round(self._rate * self.share * h), 1), rng)
        # They are born all through the step, or a ribbon would be a string of beads.
        ages = np.concatenate([np.ones(self.table.shape[1]), rng.random(born.shape[1])])
        seconds, self.table = (ages * h).astype(np.float32), np.hstack([self.table, born])
        start = self.positions()
        middle = start + gas.velocity(start) * (seconds / 2)
        self.table[POSITION] += gas.velocity(middle) * seconds
        self._drop_lost()

    def _fade(self, left: np.ndarray | np.float32) -> None:
        self.table[AMOUNT] *= left
        self.table[-1] *= left

    def _born(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Share what has been given equally among new markers."""
        given, self._given = np.hstack([self.table[:, :0], *self._given]), []
        sums = np.cumsum(given[AMOUNT])
        if not len(sums) or sums[-1] <= 0:
            return self.table[:, :0]
        born = given[:, np.searchsorted(sums, (np.arange(count) + rng.random()) * sums[-1] / count)]
        born[POSITION] += rng.normal(0, self._blur, (3, count))
        born[AMOUNT] = sums[-1] / count
        return born.astype(np.float32)

    def _drop_lost(self) -> None:
        """Drop the markers that have faded or left by an open side, and keep the rest off walls."""
        whole, kept = self._gas.domain.whole, self.table[-1] > _FADED
        for along, size, (low, high) in zip(self.table, whole.size, whole.open, strict=False):
            np.clip(along, -np.inf if low else 0, np.inf if high else size, out=along)
            kept &= (along >= 0) & (along <= np.float32(size))
        if not kept.all():
            self.table = self.table.compress(kept, axis=1)
        if self.table.shape[1] > max(_MAX_SECONDS * self._rate, 1000):
            total, self.table = self.table[AMOUNT].sum(), self.table[:, ::2].copy()
            self.table[AMOUNT] *= total / self.table[AMOUNT].sum()

    def state(self) -> Arrays:
        return {"markers.table": self.table.copy(), "markers.steps": np.array([self._steps])}

    def restore(self, state: Arrays) -> None:
        self.table, self._steps = state["markers.table"].copy(), int(state["markers.steps"][0])
