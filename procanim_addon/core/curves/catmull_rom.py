"""The Catmull-Rom spline: C1, and interpolating every point."""

from __future__ import annotations

import numpy as np

from .chain import Chain, corners_and_ends


def catmull_rom(points: np.ndarray, continuity: np.ndarray, tension: float) -> Chain:
    """Return the Catmull-Rom spline of the points as Béziers.

    The tangent at P[i] is tension * (P[i+1] - P[i-1]), with end points and corners doubled.
    """
    steps = points[1:] - points[:-1]
    # For each segment, from its first point to its first handle and from its second to its last.
    leaving, arriving = steps.copy(), steps.copy()
    smooth = ~corners_and_ends(continuity)[1:-1, None]
    leaving[1:] += steps[:-1] * smooth
    arriving[:-1] += steps[1:] * smooth
    # Handles that together span more frames than their segment are shortened in proportion.
    scale = np.minimum(tension / 3, steps[:, 0] / (leaving[:, 0] + arriving[:, 0]))[:, None]
    left, right = points.copy(), points.copy()
    left[1:] -= arriving * scale
    right[:-1] += leaving * scale
    return Chain(points, left, right, np.arange(len(points)))
