"""Shows lean fires as richer than they are, since a flame is drawn only where fuel is rich enough.

A source leaves lean fuel if it gives little, moves fast, or is hardly wider than a cell.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...compute.jit import parallel
from ..gas.slab_executor import GRAIN

#: A fire is lean if its richest fuel is under so many times that which shows half a flame.
_RICH = 4.0
#: Such a fire is made richer by this power of what it lacks, so that it still looks weaker.
_POWER, _MAX_GAIN = 0.8, 10.0
#: The least and the most cells to each side that count as the same fire.
_REACH = 4, 24


def gains(fuel: np.ndarray, half_flame: float, width: float) -> np.ndarray:
    """Return a factor for each column of `fuel` [x, y, z]. The sources are `width` cells wide."""
    peaks, reach = np.empty(fuel.shape[:2], np.float32), int(np.clip(width, *_REACH))

    def find_peaks(start: int, stop: int) -> None:
        # Fuel is never negative, so its bits are in the same order, and far quicker to compare.
        fuel[start:stop].view(np.int32).max(axis=2, out=peaks[start:stop].view(np.int32))

    parallel(find_peaks, len(fuel), grain=GRAIN // fuel[0].size + 1)
    # The mean keeps steps out of the picture, and reaches less far so that it keeps each peak.
    for combine, cells in ((np.max, reach), (np.mean, reach // 2)):
        for _ in range(2):
            padded = np.pad(peaks, ((cells, cells), (0, 0)), "edge")
            peaks = combine(sliding_window_view(padded, 2 * cells + 1, axis=0), axis=2).T
    lack = _RICH * half_flame / np.maximum(peaks, 1e-9)
    return np.clip(lack**_POWER, 1, _MAX_GAIN)
