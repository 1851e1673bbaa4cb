"""Pairs two sets of points so that neighbours in one get neighbours in the other.

Both are halved again and again along the same axes, and what ends in the same leaf is a pair.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel
from ...geometry.arrays import spread
from ...geometry.median_splits import KEY, select

#: A set is flat if its least variance is under this share of the next.
_FLAT = 0.25
#: How much the other axes count in a split, for a set that has no extent along it.
_TIE_BREAK = 1e-3
#: The flow's rounds, the points that it looks at, and the quantiles that it aligns.
_ROUNDS, _SAMPLE, _QUANTILES = 20, 4096, 48
#: The share of the way that a round goes. Whole strides would twist the set.
_STRIDE = 0.4
_BINS = 8192


def match(points: np.ndarray, others: np.ndarray, smooth: bool = False) -> np.ndarray:
    """Return for each of `points` (n, 3) the index of its partner among as many `others`.

    The halves tear apart in straight lines. `smooth` takes longer, and leaves them little to do.
    """
    tables, orders = np.zeros((2, len(points), 4), np.float32), np.empty((2, len(points)), int)
    own, other = _standardised(points), _standardised(others)
    other = other @ _into_plane(own, other).T
    tables[0, :, :3], tables[1, :, :3] = _flowed(own, other) if smooth else own, other
    orders[:] = np.arange(len(points))
    _split_both(tables, orders, np.empty((64, 2), np.int64))
    partners = np.empty(len(points), int)
    partners[orders[0]] = orders[1]
    return partners


def _standardised(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0, dtype=float)
    return centred / max(centred.std(), 1e-30)


def _into_plane(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the least rotation that lays `other` in the plane of `own`, if both are flat."""
    normals = []
    for points in (own, other):
        variances, axes = np.linalg.eigh(np.einsum("ni,nj->ij", points, points))
        if not variances[0] < _FLAT * variances[1] - 1e-9 * variances[2]:
            return np.eye(3)
        normals.append(axes[:, 0])
    # Text that lies flat is read from +Z and text that stands from -Y. Their tops are to agree.
    wanted, given = (n * np.copysign(1, n @ (0.01, -0.1, 1)) for n in normals)
    given = given if wanted @ given > -0.5 else -given
    skew = np.outer(wanted, given) - np.outer(given, wanted)
    return np.eye(3) + skew + skew @ skew / (1 + wanted @ given)


def _flowed(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Bend `own` smoothly toward `other`, by sliced optimal transport (Pitié et al. 2005)."""
    random, count = np.random.default_rng(0), min(len(own), _SAMPLE)
    some = spread(count, len(own)) if count < len(own) else np.arange(count)
    ranks = np.linspace(0, count - 1, _QUANTILES).astype(int)
    own, other = own.T, other[some].T
    for _ in range(_ROUNDS):
        axes = np.linalg.qr(random.normal(size=(3, 3)))[0]
        along = axes @ own
        knots, wanted = (np.sort(each)[:, ranks] for each in (along[:, some], axes @ other))
        shifts = _STRIDE * (wanted - knots)
        for axis in range(3):
            low, size = knots[axis, 0], np.ptp(knots[axis]) + 1e-9
            # From a table, since searching the knots for each of a million points is slow.
            table = np.interp(np.linspace(low, low + size, _BINS), knots[axis], shifts[axis])
            bins = ((along[axis] - low) * (_BINS / size)).astype(int)
            along[axis] += table.take(bins, mode="clip")
        own = axes.T @ along
    return own.T


@bare_kernel
def _split_both(tables: np.ndarray, orders: np.ndarray, stack: np.ndarray) -> None:
    stack[0, 0], stack[0, 1], depth = 0, tables.shape[1], 1
    while depth:
        depth -= 1
        start, stop = stack[depth, 0], stack[depth, 1]
        while stop - start > 1:
            longest, size = 0, 0.0
            for axis in range(3):
                extent = 0.0
                for table in tables:
                    low = high = table[start, axis]
                    for row in range(start, stop):
                        low, high = min(low, table[row, axis]), max(high, table[row, axis])
                    extent += high - low
                if extent > size:
                    longest, size = axis, extent
            half = (stop - start) // 2
            for side in range(2):
                part = tables[side][start:stop]
                for point in part:
                    point[KEY] = point[longest] + _TIE_BREAK * (point[0] + point[1] + point[2])
                select(part, orders[side][start:stop], half)
            stack[depth, 0], stack[depth, 1] = start + half, stop
            stop, depth = start + half, depth + 1
