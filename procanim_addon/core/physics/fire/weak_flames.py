"""Shows lean fires as richer than they are, since a flame is drawn only where fuel is rich enough.

A source leaves lean fuel if it gives little, moves fast, or is hardly wider than a cell.
"""

from __future__ import annotations

import numpy as np

from ...compute.pool import parallel
from .masks import dilated

#: A fire is lean if its richest fuel is under so many times that which shows half a flame.
_RICH = 4.0
#: Such a fire is made richer by this power of what it lacks, so that it still looks weaker.
_POWER, _MAX_GAIN = 0.8, 10.0
#: The least and the most cells to each side that count as the same fire.
_REACH = 4, 24
#: Cells that are worth a thread.
_GRAIN = 100_000


def gains(fuel: np.ndarray, half_flame: float, width: float) -> np.ndarray:
    """Return a factor for each column of `fuel` [x, y, z]. The sources are `width` cells wide."""
    peaks, reach = np.empty(fuel.shape[:2], np.float32), int(min(max(width, _REACH[0]), _REACH[1]))

    def find_peaks(start: int, stop: int) -> None:
        # Fuel is never negative, so its bits are in the same order, and far quicker to compare.
        fuel[start:stop].view(np.int32).max(axis=2, out=peaks[start:stop].view(np.int32))

    parallel(find_peaks, len(fuel), grain=_GRAIN // fuel[0].size + 1)
    if not peaks.any():  # As in most windows of a trail.
        return np.full_like(peaks, _MAX_GAIN)
    # The mean keeps steps out of the picture, and reaches less far so that it keeps each peak.
    peaks, span = dilated(peaks, reach, (0, 1)), reach // 2 * 2 + 1
    for _ in range(2):
        padded = peaks.take(np.arange(-1, len(peaks) + span - 1) - span // 2, 0, mode="clip")
        sums = np.cumsum(padded, axis=0, dtype=float)
        peaks = ((sums[span:] - sums[:-span]) / span).astype(np.float32).T
    lack = _RICH * half_flame / np.maximum(peaks, 1e-9)
    return np.clip(lack**_POWER, 1, _MAX_GAIN)
