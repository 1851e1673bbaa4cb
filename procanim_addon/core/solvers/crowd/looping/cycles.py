"""Brings figures into step with others, by gaining or losing rows of the cycle that they are in."""

from __future__ import annotations

import numpy as np

from ....characters.repertoire.table import STANDING

_GOLDEN = (5**0.5 - 1) / 2
#: A lag is made up this much faster than evenly, so that chance leaves nothing for the last frame.
_HASTE = 1.4


class Cycles:
    """The closed runs of `following` among a pose table's links: idles, gestures and strides."""

    def __init__(self, links: np.ndarray) -> None:
        self._links, following = links, links["following"].tolist()
        #: By row: where its cycle starts in `_rows`, its length or 0 for none, and the row's place.
        self._start, self._length, self._place = np.zeros((3, len(links)), int)
        rows: list[int] = []
        met_from = [-1] * len(links)
        for first in range(len(links)):
            row, run = first, []
            while met_from[row] < 0:
                met_from[row] = first
                run.append(row)
                row = following[row]
            if met_from[row] == first:
                cycle = run[run.index(row) :]
                self._start[cycle], self._length[cycle] = len(rows), len(cycle)
                self._place[cycle] = np.arange(len(cycle))
                rows += cycle
        self._rows = np.array(rows)

    def fall_in(
        self, figures: np.ndarray, size: np.ndarray, wanted: np.ndarray, frame: int, left: int
    ) -> None:
        """Make up some of each figure's lag behind the `wanted` rows, `left` frames to go."""
        rows, links = figures["row"], self._links
        stands = links["mode"][rows] == STANDING
        # All strides begin on the same foot, so one can keep step with any other.
        alike = np.where(
            stands, self._start[rows] == self._start[wanted], links["mode"][wanted] != STANDING
        )
        who = np.flatnonzero(
            alike
            & (np.minimum(rows, wanted) >= 0)
            & (self._length[rows] * self._length[wanted] > 0)
        )
        rows, wanted = rows[who], wanted[who]
        length, place = self._length[rows], self._place[rows]
        lag = np.rint(self._place[wanted] * length / self._length[wanted] - place) % length
        # Waiting is the shorter way only if there is time for it: nobody plays backward.
        lag -= length * ((lag > length / 2) & (length - lag <= left + 1))
        share = min(_HASTE / (left + 1), 1)
        gain = np.floor(lag * share + (frame + who) * _GOLDEN % 1).astype(int)
        figures["row"][who] = self._rows[self._start[rows] + (place + gain) % length]
        # Its feet carry it as ever, and it makes that up by its choice of stride.
        travel, heading = gain * links["step"][rows] * size[who], figures["heading"][who]
        figures["x"][who] += travel * np.cos(heading)
        figures["y"][who] += travel * np.sin(heading)
