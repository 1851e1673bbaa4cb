"""What feeds a gas during a frame, in units that can each go to a window. No Numba here."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..gas.domain import Domain

#: The key of all that only the first window can be fed by, such as charges.
FIXED = -1
#: Any other key is a source's index, followed by so many bits for a particle's id.
ID_BITS = 32


def share_of(own: np.ndarray, others: np.ndarray) -> float:
    """Return the share of the sources that some keys stand for. Particles divide their source's."""
    indices = np.concatenate([own, others]) >> ID_BITS
    sources, which, counts = np.unique(indices, return_inverse=True, return_counts=True)
    return float((1 / counts[which[: len(own)]]).sum() / len(sources))


def is_among(keys: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """Return what `np.isin` does, several times sooner."""
    return rising.searchsorted(keys) < rising.searchsorted(keys, "right")


class Feeders(NamedTuple):
    """Sources, or single particles of them, with the box of cells that each adds to."""

    keys: np.ndarray  # (n,) int64, rising. A feeder keeps its key from frame to frame.
    boxes: np.ndarray  # (n, 2, 3), as in `gas.window`.

    @staticmethod
    def none() -> Feeders:
        return Feeders(np.zeros(0, np.int64), np.zeros((0, 2, 3), np.int64))

    @staticmethod
    def round(domain: Domain, keys: np.ndarray, points: np.ndarray, radius: float = 0) -> Feeders:
        """Return those that reach the whole domain, given world points (n, m, 3) round each."""
        whole = domain.whole
        cells = whole.direction(points - whole.to_world[:3, 3]) / whole.cell
        low, high = cells.min(axis=1) - radius / whole.cell, cells.max(axis=1) + radius / whole.cell
        inside = ((high >= -0.5) & (low <= np.add(whole.shape, 0.5))).all(axis=1)
        ends = np.clip(np.stack([low, high], axis=1)[inside], 0, np.subtract(whole.shape, 1))
        boxes = ends.astype(np.int64) + np.array([[0], [1]])
        return Feeders.none().joined(Feeders(keys[inside], boxes))

    @property
    def centres(self) -> np.ndarray:
        return self.boxes.mean(axis=1)

    def where(self, mask: np.ndarray) -> Feeders:
        return Feeders(self.keys[mask], self.boxes[mask])

    def of(self, keys: np.ndarray) -> Feeders:
        """Return those that have any of these rising keys."""
        return self.where(is_among(self.keys, keys))

    def joined(self, *others: Feeders) -> Feeders:
        """Return all of them. Boxes with the same key become one."""
        if not any(len(each.keys) for each in others):
            return self
        keys, boxes = map(np.concatenate, zip(self, *others, strict=True))
        if (keys[1:] > keys[:-1]).all():
            return Feeders(keys, boxes)
        order = np.argsort(keys, kind="stable")
        keys, starts = np.unique(keys[order], return_index=True)
        low = np.minimum.reduceat(boxes[order, 0], starts)
        return Feeders(keys, np.stack([low, np.maximum.reduceat(boxes[order, 1], starts)], axis=1))
