"""The common form of every spline type: a chain of cubic Béziers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

#: A key's continuity. AUTOMATIC is the type's own: as smooth as it can be, but C0 for `bezier`.
AUTOMATIC, C0, C1, C2 = range(4)
CONTINUITIES = ("auto", "c0", "c1", "c2")


@dataclass(frozen=True)
class Chain:
    """Cubic Béziers in the (frame, value) plane, as keys with a handle on each side."""

    points: np.ndarray
    left: np.ndarray
    right: np.ndarray
    owners: np.ndarray  # The control point that each key stands for.

    def __getitem__(self, rows: slice) -> Chain:
        return Chain(self.points[rows], self.left[rows], self.right[rows], self.owners[rows])


def linear(points: np.ndarray) -> Chain:
    """Return straight segments between the points, with their handles at thirds."""
    left, right = points.copy(), points.copy()
    third = (points[1:] - points[:-1]) / 3
    left[1:] -= third
    right[:-1] += third
    return Chain(points, left, right, np.arange(len(points)))


def corners_and_ends(continuity: np.ndarray) -> np.ndarray:
    """Return a mask of the points at which a smooth piece of the curve begins or ends."""
    corners = continuity == C0
    corners[0] = corners[-1] = True
    return corners
