"""Maps how far the ground is unbroken and gentle, so that animals there need not feel their way."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from ....base.job import Arrays
from ....geometry.arrays import area_vectors
from ....physics.ground import layout

_CELLS = 512  # Along the ground's longer side.


class OpenGround:
    """The distance in plan to the nearest edge of the ground, or of a slope over `max_slope`."""

    def __init__(self, static: Arrays, max_slope: float) -> None:
        origin, points, triangles = layout.stored(static)
        low = points[:, :2].min(axis=0)
        self._cell = max(float(np.ptp(points[:, :2], axis=0).max()), 1e-6) / _CELLS
        self._corner = origin[:2] + low
        starts, ends = (points[_rims(points, triangles, max_slope).T, :2] - low) / self._cell
        counts = np.linalg.norm(ends - starts, axis=1).astype(int) + 2
        rim = np.repeat(np.arange(len(counts)), counts)
        share = (np.arange(len(rim)) - (np.cumsum(counts) - counts)[rim]) / (counts[rim] - 1)
        cells = (starts[rim] + (ends - starts)[rim] * share[:, None]).astype(int)
        is_open = np.full((_CELLS + 1, _CELLS + 1), len(cells) > 0)
        is_open[cells[:, 0], cells[:, 1]] = False
        # Both the animal and the rim may be anywhere in their cells, and between two samples.
        self._distances = (ndimage.distance_transform_edt(is_open) - 2) * self._cell

    def round(self, positions: np.ndarray) -> np.ndarray:
        """Return (n,) no more than that distance, for places (n, 3) on the ground."""
        cells = np.clip((positions[:, :2] - self._corner) / self._cell, 0, _CELLS).astype(int)
        return self._distances[cells[:, 0], cells[:, 1]]


def _rims(points: np.ndarray, triangles: np.ndarray, max_slope: float) -> np.ndarray:
    """Return (n, 2) the edges beyond which a gentle face does not go on as another."""
    normals = area_vectors(points.astype(float), triangles)
    is_gentle = np.hypot(*normals.T[:2]) < math.tan(max_slope) * np.abs(normals[:, 2])
    # With all of them anticlockwise from above, two that go on share an edge in opposite ways.
    turned = np.where(normals[:, 2:] > 0, triangles, triangles[:, ::-1])[is_gentle]
    edges = np.column_stack([turned.ravel(), np.roll(turned, 1, axis=1).ravel()]).astype(np.int64)
    return edges[~np.isin(edges @ (1 << 32, 1), edges @ (1, 1 << 32))]
