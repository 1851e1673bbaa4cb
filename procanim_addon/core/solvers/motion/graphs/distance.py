"""The distance of two frames (Kovar, Gleicher and Pighin 2002).

It is the RMS distance between the clouds of joints over a window round each frame, once one cloud
has been turned and slid on the floor to fit the other. With the floor as the complex plane and
each cloud centred, the best turn is the argument of their inner product, and so a block of
distances is two matrix products.
"""

from __future__ import annotations

import numpy as np

from ....characters import planar
from .corpus import Corpus

_SAMPLES = 5


def window(half: int) -> np.ndarray:
    """Return the offsets from the middle frame at which a cloud has points."""
    return np.unique(np.round(np.linspace(-half, half, _SAMPLES)).astype(int))


class PointClouds:
    """Each node's point cloud, over `half` frames to either side."""

    def __init__(self, corpus: Corpus, half: int) -> None:
        nodes, placements = np.arange(len(corpus)), corpus.placements
        rows = nodes[:, None] + np.clip(
            window(half), -corpus.before[:, None], corpus.after[:, None]
        )
        seen = planar.rotate_z(placements[rows] - placements[:, None], -placements[:, 2:])
        points = corpus.points[rows]
        flat = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * seen[..., 2:])
        flat = (flat + seen[..., :1] + 1j * seen[..., 1:2]).reshape(len(nodes), -1)
        heights, weight = points[..., 2].reshape(len(nodes), -1), flat.shape[1] ** -0.5
        self._centres = flat.mean(axis=1)
        self._flat = ((flat - self._centres[:, None]) * weight).astype(np.complex64)
        # Without the mean, which cancels anyway, float32 has enough digits for the difference.
        self._heights = ((heights - heights.mean(axis=0)) * weight).astype(np.float32)
        self._norms = np.sum(np.abs(self._flat) ** 2, axis=1) + np.sum(self._heights**2, axis=1)
        self._strides = (corpus.speed * window(half).std() / corpus.fps).astype(np.float32)
        #: The nodes whose whole window lies in their clip.
        self.whole = np.minimum(corpus.before, corpus.after) >= half

    def squares(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> np.ndarray:
        """Return the squared distance of every node in `rows` from every one in `columns`."""
        fit = np.abs(self._flat[rows].conj() @ self._flat[columns].T)
        fit += self._heights[rows] @ self._heights[columns].T
        fit *= -2
        fit += self._norms[rows, None]
        fit += self._norms[columns]
        return fit

    def of_poses(self, apart: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return these distances without the part that a difference in speed accounts for.

        A faster clip's cloud is drawn out along the floor, however alike the poses are.
        """
        drawn_out = self._strides[rows, None] - self._strides[columns]
        return np.sqrt(np.maximum(apart**2 - drawn_out**2, 0))

    def fit(self, sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs' distances, and each target's aligned placement in its source's frame."""
        a, b = self._flat[sources].astype(complex), self._flat[targets].astype(complex)
        angle = np.angle(np.sum(a * b.conj(), axis=1))
        turn = np.exp(1j * angle)
        squares = np.abs(a - turn[:, None] * b) ** 2
        squares += (self._heights[sources] - self._heights[targets]) ** 2
        slide = self._centres[sources] - turn * self._centres[targets]
        return np.sqrt(squares.sum(axis=1)), np.column_stack([slide.real, slide.imag, angle])
