"""The boxes round sources, and whether they meet a domain. No Numba here."""

from __future__ import annotations

import itertools

import numpy as np

from ...gas.domain import Domain

CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


def box_corners(points: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """Return the corners (8, 3) of the box round points (n, 3)."""
    columns = np.ascontiguousarray(points.T)  # Far quicker to reduce.
    low, high = columns.min(axis=1), columns.max(axis=1)
    return (low + high) / 2 + CUBE * ((high - low) / 2 + margin)


def placed(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Transform points (n, 3)."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def reaches(domain: Domain, points: np.ndarray, margin: float = 0.0) -> bool:
    """Return whether the box round world points (n, 3) comes within half a cell of the domain."""
    if not len(points):
        return False
    own, margin = placed(domain.from_world, points).T.tolist(), margin + domain.cell / 2
    spans = zip(own, domain.shape, strict=True)
    return all(max(a) >= -margin and min(a) <= count * domain.cell + margin for a, count in spans)
