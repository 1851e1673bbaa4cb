"""Keeps hair that lies on the scalp at the height at which it was modelled.

In a real groom, the hair underneath holds it up. That layer is thinner than a cell of the hair's
grid, so each such point rests on a cushion of its own, which moves with the animation. A cushion
only pushes outward, and only while its point is near, so the hair swings and falls freely.
"""

from __future__ import annotations

import numpy as np

from ....geometry.arrays import spread, unit
from ..mesh import Mesh
from .groom import nearest_rows
from .rods import find_roots

#: The scalp under a point is the mean of this many roots, out of at most so many in all.
_ANCHORS, _MAX_ROOTS = 4, 2000
#: The sines of the angle between a strand and the way to the scalp, at which it starts to count as
#: lying there, and at which it fully does. Hair that stands up or hangs down has no cushion.
_LYING = (0.6, 0.85)
#: As fractions of a typical strand: the heights above the scalp between which cushions fade out,
#: and how far a point may move before its cushion has faded to a third.
_HEIGHTS, _REACH = (0.25, 0.4), 0.15
#: In rad/s at a volume of 1: a point sinks in by 1 mm for each g that presses on it.
_FREQUENCY = 96
#: In m/s²: the most that a cushion pushes. Harder blows flatten the hair.
_MAX_PUSH = 50


class Cushion:
    """Finds the accelerations with which the hair underneath holds up the strands."""

    def __init__(self, mesh: Mesh, pinned: np.ndarray) -> None:
        roots = find_roots(mesh)
        strand_length = mesh.lengths(mesh.edges).sum() / len(roots)
        self._reach, roots = _REACH * strand_length, roots[pinned[roots]]
        if len(roots) > _MAX_ROOTS:
            roots = roots[np.unique(spread(_MAX_ROOTS, len(roots)))]
        rows = np.flatnonzero(~pinned & (len(roots) >= _ANCHORS))
        points = mesh.points.astype(np.float32)
        self._rows, self._beside = rows, _neighbours(mesh)[rows]
        self._anchors = roots[nearest_rows(points[rows], points[roots], _ANCHORS)[0]]

        across, distances = self._from_scalp(mesh.points)
        sines = np.linalg.norm(across, axis=1) / np.maximum(distances, 1e-30)
        shares = np.interp(sines, _LYING, (0, 1))
        shares *= np.interp(distances / strand_length, _HEIGHTS, (1, 0))
        kept = shares > 0
        self._rows, self._beside, self._anchors = (
            rows[kept],
            self._beside[kept],
            self._anchors[kept],
        )
        self._shares = shares[kept]

    def _from_scalp(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the offsets from the scalp at right angles to the strands, and the distances."""
        offsets = points[self._rows] - points[self._anchors].mean(axis=1)
        along = unit(points[self._beside[:, 0]] - points[self._beside[:, 1]])
        across = offsets - along * np.sum(offsets * along, axis=1, keepdims=True)
        return across, np.linalg.norm(offsets, axis=1)

    def accelerations(
        self, positions: np.ndarray, animated: np.ndarray, volume: float, seconds: float
    ) -> np.ndarray:
        """Return (n, 3) in m/s², to hold for a step of `seconds`.

        `positions` are the simulated points halfway through it, and `animated` the modelled ones.
        """
        outward = unit(self._from_scalp(animated)[0])
        moved = positions[self._rows] - animated[self._rows]
        depths = -np.sum(moved * outward, axis=1)
        pushes = (volume * min(_FREQUENCY, 1 / seconds) ** 2 * depths).clip(0, _MAX_PUSH)
        pushes *= self._shares * np.exp(-np.sum(moved**2, axis=1) / self._reach**2)
        found = np.zeros_like(positions)
        found[self._rows] = outward * pushes[:, None]
        return found


def _neighbours(mesh: Mesh) -> np.ndarray:
    """Return for each point the two that give its strand's direction. At an end, it is one."""
    beside = np.arange(len(mesh.points))[:, None].repeat(2, axis=1)
    ends, others = mesh.edges.ravel(), mesh.edges[:, ::-1].ravel()
    np.minimum.at(beside[:, 0], ends, others)
    np.maximum.at(beside[:, 1], ends, others)
    return beside
