"""Finds where one frame can lead to another: local minima of the distance, under a threshold."""

from __future__ import annotations

import numba
import numpy as np

from ....compute.jit import kernel, parallel
from .corpus import Corpus
from .distance import PointClouds

#: Each frame keeps its best few, so that the graph grows with the frames and not with their square.
MAX_PER_FRAME = 12
_BLOCK = 192
#: At this RMS speed of the joints, in m/s, the threshold has doubled.
_DOUBLING_SPEED = 1.0


def thresholds(corpus: Corpus, tolerance: float) -> np.ndarray:
    """Return each node's threshold in metres; a pair has their mean.

    It rises with speed, since fast limbs match less well and a mismatch shows less.
    """
    return tolerance * (corpus.skeleton.size + corpus.joint_speed / _DOUBLING_SPEED)


def minima(corpus: Corpus, clouds: PointClouds, limits: np.ndarray, hold: int) -> np.ndarray:
    """Return (e, 2) pairs of a source node and the node that matches it."""
    count = len(corpus)
    targets = np.full((count, MAX_PER_FRAME), -1, np.int32)
    enterable = clouds.whole & (corpus.after >= hold)
    wide = limits.astype(np.float32)

    def rows(start: int, stop: int) -> None:
        for first in range(start, stop, _BLOCK):
            last = min(first + _BLOCK, stop)
            top = max(first - 1, 0)
            squares = clouds.squares(slice(top, min(last + 1, count)), slice(None))
            _scan(
                squares, top, first, last, clouds.whole, enterable, corpus.clip, wide, hold, targets
            )

    # Pieces are whole blocks, as a product's last digits depend on how it is cut up.
    blocks = -(-count // _BLOCK)
    parallel(lambda a, b: rows(a * _BLOCK, min(b * _BLOCK, count)), blocks, grain=1)
    sources, slots = np.nonzero(targets >= 0)
    return np.column_stack([sources, targets[sources, slots]])


@kernel
def _scan(
    squares: np.ndarray,
    top: int,
    first: int,
    last: int,
    leavable: np.ndarray,
    enterable: np.ndarray,
    clip: np.ndarray,
    limits: np.ndarray,
    hold: int,
    targets: np.ndarray,
) -> None:
    """Fill `targets` with the best local minima of the rows from `first` to `last`."""
    count = len(clip)
    ranks = np.empty(MAX_PER_FRAME, np.float32)
    for source in range(first, last):
        if not leavable[source]:
            continue
        ranks[:] = np.inf
        for target in range(count):
            square = squares[source - top, target]
            limit = (limits[source] + limits[target]) * numba.float32(0.5)
            own = clip[source] == clip[target]
            if square > limit * limit or not enterable[target]:
                continue
            if own and abs(source - target) < hold:
                continue
            lowest = True
            for row in range(source - 1, source + 2):  # A whole window keeps these in the clip.
                for column in range(target - 1, target + 2):
                    if leavable[row] and enterable[column] and squares[row - top, column] < square:
                        lowest = False
            if not lowest:
                continue
            # A clip's own loop goes first, or near copies of the clip would crowd it out.
            rank = square / (limit * limit + 1e-12) - (own and target < source)
            worst = 0
            for slot in range(MAX_PER_FRAME):
                if ranks[slot] > ranks[worst]:
                    worst = slot
            if rank < ranks[worst]:
                ranks[worst], targets[source, worst] = rank, target
