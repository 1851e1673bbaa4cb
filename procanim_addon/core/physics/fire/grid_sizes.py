"""The sizes of a volume's grids. No Numba here."""

from __future__ import annotations

import math

from ...cache.grids import Voxels


def side_of(grid: Voxels) -> float:
    """Return the side of a grid's voxels, in m."""
    return math.hypot(*grid.to_world[:3, 0].tolist())


def upres_of(grid: Voxels, cell: float) -> int:
    """Return how many of a grid's voxels make the side of a cell."""
    return round(cell / side_of(grid))
