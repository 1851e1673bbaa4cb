"""The poured pile that ProcAnim and LIGGGHTS both solve, and how its shape is measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .measures import Figures

if TYPE_CHECKING:
    import numpy as np

COUNT, FPS = 100_000, 24
#: Grains are born for so many seconds, in an upright cylinder, and start downward at this speed.
POUR_SECONDS, SPEED = 3.0, 1.5
SPOUT_RADIUS, SPOUT_BOTTOM, SPOUT_TOP = 0.36, 0.75, 0.95
RADIUS_RANDOM = 0.2
#: Between grains, and with the floor.
FRICTION, ROLLING_FRICTION, RESTITUTION = 0.5, 0.2, 0.2


def radius(count: int) -> float:
    """Return the mean radius. The pile has the same volume with any number of grains."""
    return 0.01 * (COUNT / count) ** (1 / 3)


def pile(positions: np.ndarray, radii: np.ndarray, velocities: np.ndarray) -> Figures:
    """Measure the last frame's pile, which shows whether both sides did the same work.

    Overlaps are in percent of the pair's diameter.
    """
    import numpy as np
    from scipy.spatial import cKDTree

    a, b = cKDTree(positions).query_pairs(2 * radii.max(), output_type="ndarray").T
    overlaps = 1 - np.linalg.norm(positions[a] - positions[b], axis=1) / (radii[a] + radii[b])
    # The surface over a ring is twice as high as the grains in it are on average.
    rings = (np.hypot(*positions[:, :2].T) / (6 * radii.mean())).astype(int)
    heights = 2 * np.bincount(rings, positions[:, 2]) / np.maximum(np.bincount(rings), 1)
    flank = np.flatnonzero((heights > 0.2 * heights.max()) & (heights < 0.8 * heights.max()))
    flank = flank[(flank > heights.argmax()) & (flank < np.percentile(rings, 97))]
    slope = np.polyfit(flank * 6 * radii.mean(), heights[flank], 1)[0] if len(flank) > 1 else 0
    return {
        "grains": len(radii),
        "height_m": float(heights.max()),
        "angle_degrees": float(np.degrees(np.arctan(-slope))),
        "max_overlap_percent": 100 * float(overlaps.max(initial=0)),
        "mean_overlap_percent": 100 * float(overlaps[overlaps > 0].mean()),
        "median_speed_m_s": float(np.median(np.linalg.norm(velocities, axis=1))),
    }
