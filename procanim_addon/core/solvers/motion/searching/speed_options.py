"""The speeds that the clips can keep up, and which of them covers a distance in a given time."""

from __future__ import annotations

import numpy as np

from ..graphs.components import components
from ..graphs.corpus import STAND, WALK, Corpus
from ..graphs.graph import Graph

_LEVELS = 9


class SpeedOptions:
    """The speeds that the demanded words allow at each frame, in m/s.

    `fitting` are masks of nodes, and `row` says which of them holds at each frame.
    """

    def __init__(
        self, corpus: Corpus, graph: Graph, fitting: list[np.ndarray], row: np.ndarray
    ) -> None:
        self._corpus, self._graph, self._row = corpus, graph, row
        self._played = graph.played
        self.free = self._sustained(self._played)
        self._allowed = [self._sustained(mask & self._played) for mask in fitting]
        own = self._sustained(self._played & ~corpus.paced)
        moving = own[own > 0]
        walking = moving[corpus.gait_at(moving) == WALK]
        #: An ordinary walk, or failing that whatever the clips do.
        self.usual = float(np.median(next(s for s in (walking, moving, self.free) if len(s))))

    @property
    def can_stand(self) -> bool:
        return self.free[0] == 0

    def _sustained(self, mask: np.ndarray) -> np.ndarray:
        corpus, graph = self._corpus, self._graph
        speeds: list[float] = []
        if not mask.any():
            return self.free
        for clip in np.unique(corpus.clip[mask & corpus.paced]):
            speeds.append(float(np.median(corpus.speed[corpus.nodes_of(clip)])))
        for gait in np.unique(corpus.gait[mask]):
            among = mask & (corpus.gait == gait) & ~corpus.paced
            # Where there are loops with no bridge in them, only those look good for long.
            for pairs in (graph.pairs[~graph.bridge], graph.pairs):
                looping = components(corpus, pairs, graph.hold, among) >= 0
                if looping.any():
                    spread = np.quantile(corpus.speed[looping], np.linspace(0.25, 0.95, _LEVELS))
                    speeds.extend([0.0] if gait == STAND else spread)
                    break
        return np.unique(speeds or [np.median(corpus.speed[mask])])

    def nearest(self, wanted: np.ndarray | float, frames: slice) -> np.ndarray:
        """Return the allowed speed that is nearest to the wanted one, for each of `frames`."""
        rows = self._row[frames]
        wanted, speeds = np.broadcast_to(wanted, rows.shape), np.empty(len(rows))
        for row in np.unique(rows):
            allowed = self._allowed[row]
            middles = (allowed[1:] + allowed[:-1]) / 2
            speeds[rows == row] = allowed[np.digitize(wanted[rows == row], middles)]
        return speeds

    def covering(self, distance: float, frames: slice, speed: float | None) -> np.ndarray:
        """Return speeds that cover a distance as nearly as can be, going on from `speed`.

        If that takes two gaits, the one that it is in goes first; with no speed, the faster one.
        """
        count = len(self._row[frames])
        tilt, (low, high) = np.linspace(1e-3, -1e-3, count), (-1.0, self.free[-1] * 2 + 1)
        if speed and speed * count < distance * self._corpus.fps:
            tilt = -tilt
        for _ in range(30):
            guess = (low + high) / 2
            short = self.nearest(guess + tilt, frames).sum() < distance * self._corpus.fps
            low, high = (guess, high) if short else (low, guess)
        return self.nearest(high + tilt, frames)
