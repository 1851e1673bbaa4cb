"""Chooses a thickness that fits an object's size."""

from __future__ import annotations

import numpy as np

from ...geometry.solids import components, lowest_coincident

#: In metres. It suits pieces from 10 cm to 1 m across, and so most clothes.
_USUAL = 0.002
#: As fractions of a piece's diagonal.
_MIN_FRACTION, _MAX_FRACTION = 0.002, 0.02


def automatic_thickness(vertices: np.ndarray, edges: np.ndarray, linear: np.ndarray) -> float:
    """Return a thickness in metres for a mesh that is scaled and turned by `linear` (3, 3)."""
    # On the object's own axes, so that turning it makes no difference.
    diagonal = _typical_diagonal(vertices * np.linalg.norm(linear, axis=0), edges)
    if not diagonal:
        return _USUAL
    return max(_MIN_FRACTION * diagonal, min(_USUAL, _MAX_FRACTION * diagonal))


def _typical_diagonal(points: np.ndarray, edges: np.ndarray) -> float:
    """Return the median diagonal of the pieces' boxes, by area, so that buttons do not count.

    Panels that loose edges sew together are one piece.
    """
    welded = lowest_coincident(points)
    pieces = components(len(points), *welded[edges.reshape(-1, 2).T])[welded]
    order = np.argsort(pieces, kind="stable")
    starts = np.flatnonzero(np.diff(pieces[order], prepend=-1))
    sizes = np.maximum.reduceat(points[order], starts) - np.minimum.reduceat(points[order], starts)
    diagonals = np.sort(np.linalg.norm(sizes, axis=1))
    areas = np.cumsum(diagonals**2)
    return float(diagonals[np.searchsorted(areas, areas[-1] / 2)])
