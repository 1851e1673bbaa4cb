"""Piecewise cubic Béziers: four points a segment, passing through the first and the last."""

from __future__ import annotations

import numpy as np

from .chain import C1, Chain, corners_and_ends, linear


def bezier(points: np.ndarray, continuity: np.ndarray, period: float | None = None) -> Chain:
    """Return the Béziers whose control points these are, with collinear handles at C1 points.

    A corner starts a new group of four, and a leftover of fewer points is linear. With a period,
    the last point is the first again.
    """
    index = np.arange(len(points))
    corners = corners_and_ends(continuity)
    start = np.maximum.accumulate(index * corners)
    end = np.minimum.accumulate(np.where(corners, index, len(points))[::-1])[::-1]
    owners = np.flatnonzero(((index - start) % 3 == 0) | (index > end - (end - start) % 3))

    straight = linear(points[owners])
    keys, left, right = straight.points, straight.left, straight.right
    groups = np.flatnonzero(owners[1:] - owners[:-1] == 3)
    right[groups], left[groups + 1] = points[owners[groups] + 1], points[owners[groups] + 2]
    if period is not None:
        left[0], right[-1] = keys[0] + left[-1] - keys[-1], keys[-1] + right[0] - keys[0]

    smooth = np.flatnonzero(continuity[owners] >= C1)
    if smooth.size:
        across = right[smooth] - left[smooth]
        slopes = across[:, 1] / across[:, 0]
        for handles in (left, right):
            handles[smooth, 1] = keys[smooth, 1] + slopes * (handles[smooth, 0] - keys[smooth, 0])
    return Chain(keys, left, right, owners)
