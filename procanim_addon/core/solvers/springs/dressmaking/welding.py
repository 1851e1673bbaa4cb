"""Chooses which stitches are welded and where, so that no weld makes the cloth cross itself.

A weld is a jump, which contact does not see. In a pleat or a gather, the smallest one may take
faces through the next layer, and the seam then holds them there.
"""

from __future__ import annotations

import numpy as np

from ....geometry.broad_phase import in_tree_order
from ....geometry.solids import components
from ..mesh import Mesh, triangle_sides
from .piercings import TOUCHING, PairFinder, depths, step_clear

#: The steps that points take in turn to get clear, over the longest jump of any weld.
_STEPS = (0.125, 0.25, 0.25, 0.5, 0.5, 1.0, 0.5, 1.0)
#: No step is longer than this fraction of an edge, or it would turn faces over.
_MAX_STEP = 0.5
#: How often to start again with fewer stitches, before all are left open.
_ATTEMPTS = 12


def weld_without_crossing(
    mesh: Mesh, start: np.ndarray, stitches: np.ndarray, masses: np.ndarray, pinned: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the points after welding `stitches` in the shape `start`, and which were welded.

    Ends meet at their centre of mass, or at a pin. Where an edge would then pierce a face, their
    points step aside. If that fails, the stitches there are left open.
    """
    start, chosen = start.astype(float), np.ones(len(stitches), bool)
    edges = mesh.key_pairs(np.unique(mesh.pair_keys(triangle_sides(mesh.triangles))))
    faces = in_tree_order(start, mesh.triangles)
    finder = PairFinder(start, edges, faces)
    for _ in range(_ATTEMPTS):
        weld = _Weld(finder, start, stitches[chosen], masses, pinned)
        pairs = weld.step_aside(_MAX_STEP * mesh.spacing)
        # No step can help where a layer is caught between a stitch's ends.
        blamed = chosen & weld.touches(stitches, pairs)
        blamed[blamed] = weld.runs_through(stitches[blamed], faces)
        if not blamed.any():
            if not len(pairs := weld.caused(pairs)):
                return weld.points, np.equal(*weld.leaders[stitches.T])
            blamed = chosen & weld.touches(stitches, pairs)
        if not blamed.any():
            distances = np.linalg.norm(start[stitches[:, 0]] - start[pairs[0, 0]], axis=1)
            blamed[np.argmin(np.where(chosen, distances, np.inf))] = True
        chosen &= ~blamed
    return start, np.zeros(len(stitches), bool)


class _Weld:
    """One attempt to weld some stitches. Its pairs (see `piercings`) are of leaders."""

    def __init__(
        self,
        finder: PairFinder,
        start: np.ndarray,
        stitches: np.ndarray,
        masses: np.ndarray,
        pinned: np.ndarray,
    ) -> None:
        self._finder, self._start = finder, start
        labels = components(len(start), *stitches.T)
        #: For each point, the first of those that it is welded to.
        self.leaders = np.unique(labels, return_index=True)[1].astype(np.int32)[labels]
        self._on_seam = np.bincount(labels)[labels] > 1
        self._held = (np.bincount(labels, pinned) > 0)[labels]
        weights = np.where(self._held, pinned, masses)
        sums = np.column_stack([np.bincount(labels, weights * axis) for axis in start.T])
        centres = sums / np.bincount(labels, weights)[:, None]
        self.points = np.where(self._on_seam[:, None], centres[labels], start)

    def step_aside(self, max_step: float) -> np.ndarray:
        """Move the points of pairs that pierce, and return the pairs that still do."""
        jump = float(np.linalg.norm(self.points - self._start, axis=1).max())
        for step in np.minimum(np.multiply(_STEPS, jump), max_step).tolist():
            if not len(pairs := self._piercings()):
                return pairs
            movers = np.unique(pairs[~self._held[pairs]])
            movers = movers[np.argsort(~self._on_seam[movers], kind="stable")]
            # Both sides of a pair may step toward each other.
            near = self._finder.near(self.points, np.isin(self.leaders, movers), 2 * step)
            step_clear(self.points, self.leaders[self._unjoined(near)], movers, step)
            self.points = self.points[self.leaders]
        return self._piercings()

    def touches(self, stitches: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Return which stitches end at a point of some pairs."""
        return np.isin(self.leaders[stitches[:, 0]], pairs)

    def runs_through(self, stitches: np.ndarray, faces: np.ndarray) -> np.ndarray:
        """Return which stitches start through a face, other than those round their own ends."""
        if not len(stitches):
            return np.zeros(0, bool)
        everywhere = np.ones(len(self._start), bool)
        pairs = PairFinder(self._start, stitches, faces).near(self._start, everywhere, 0)
        pairs = pairs[(self.leaders[pairs[:, 2:]] != self.leaders[pairs[:, :1]]).all(axis=1)]
        through = pairs[depths(self._start, pairs, TOUCHING) > 0, :2]
        return (stitches[:, None] == through).all(axis=2).any(axis=1)

    def caused(self, pairs: np.ndarray) -> np.ndarray:
        """Return the pairs that do more than touch, and lie where the cloth did not cross before.

        Else a seam could never be welded if it skipped a vertex of a straight border, or if it
        were modelled through other cloth.
        """
        pairs = pairs[depths(self.points, pairs, -TOUCHING) > 0]
        crossed = np.zeros(len(self._start), bool)
        if len(pairs):
            crossed[self._pierced(self._start, np.isin(self.leaders, pairs))] = True
        return pairs[~(crossed[pairs[:, :2]].any(axis=1) & crossed[pairs[:, 2:]].any(axis=1))]

    def _piercings(self) -> np.ndarray:
        """Return the pairs that pierce or touch, among those with a point that has moved."""
        return self._pierced(self.points, (self.points != self._start).any(axis=1))

    def _pierced(self, points: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        pairs = self._unjoined(self._finder.near(points, chosen, 0))
        return self.leaders[pairs[depths(points, pairs, TOUCHING) > 0]]

    def _unjoined(self, pairs: np.ndarray) -> np.ndarray:
        """Return the pairs whose five points stay five."""
        ends = self.leaders[pairs.T]
        distinct = [ends[i] != ends[j] for i in range(5) for j in range(i)]
        return pairs[np.logical_and.reduce(distinct)]
