"""Catmull-Rom curves of value against frame, as the Bézier handles that Blender's keys hold."""

from __future__ import annotations

import numpy as np


def catmull_rom_handles(
    points: np.ndarray, tension: float = 0.5, period: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The left and right handles, each (n, 2), of (frame, value) points with increasing frames.

    The tangent at P[i] is tension * (P[i+1] - P[i-1]) and its handles lie a third of that to each
    side. Without a period the end points are doubled, and fewer than three points give a line.
    With one the points repeat; a last point one period after the first is that same point, and
    should have its value.
    """
    points = np.asarray(points, dtype=float)
    if period is None:
        padded = np.vstack([points[:1], points, points[-1:]])
        reach = (1.0 if len(points) < 3 else tension) * (padded[2:] - padded[:-2]) / 3
        fit = np.pad(_fit(points, reach), 1, constant_values=1.0)
    else:
        span = points[-1, 0] - points[0, 0]
        closed = bool(np.isclose(span, period, rtol=1e-9, atol=0.0))
        if period <= 0 or (span > period and not closed):
            raise ValueError(f"Points spanning {span:g} frames cannot repeat every {period:g}")
        # Two neighbours a side: the outer handles are fitted against the neighbours' own tangents.
        lap, index = np.divmod(np.arange(-2, len(points) + 2), len(points) - closed)
        padded = points[index] + np.outer(lap, (period, 0.0))
        reach = tension * (padded[2:] - padded[:-2]) / 3
        fit = _fit(padded[1:-1], reach)
        reach = reach[1:-1]
    return points - reach * fit[:-1, None], points + reach * fit[1:, None]


def _fit(points: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """For each segment, the factor that keeps its two handles from overlapping in time."""
    frames = np.diff(points[:, 0])
    return frames / np.maximum(reach[:-1, 0] + reach[1:, 0], frames)
