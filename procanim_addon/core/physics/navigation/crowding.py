"""How crowded each node is, as a cost that leads routes round a throng (Treuille et al. 2006)."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_kernel
from .grid import Grid, lines_between, storey


@bare_kernel
def _spread(
    grid: Grid, points: np.ndarray, weights: np.ndarray, reach: float, density: np.ndarray
) -> None:
    lattice = grid.lattice
    for k in range(len(points)):
        x, y, z = points[k, 0], points[k, 1], points[k, 2]
        peak = weights[k] * 3 / (math.pi * reach * reach)
        for j in lines_between(y - reach, y + reach, lattice.y, lattice.cell, lattice.ny):
            dy = lattice.y + j * lattice.cell - y
            for i in lines_between(x - reach, x + reach, lattice.x, lattice.cell, lattice.nx):
                left = 1 - ((lattice.x + i * lattice.cell - x) ** 2 + dy * dy) / (reach * reach)
                node = storey(grid, i, j, z) if left > 0 else -1
                if node >= 0 and abs(grid.z[node] - z) < grid.walker.height:
                    density[node] += peak * left * left


def density(grid: Grid, points: np.ndarray, weights: np.ndarray, reach: float) -> np.ndarray:
    """Return the weight for each square metre at each node, smoothed over `reach`."""
    found = np.zeros(len(grid.z), np.float32)
    _spread(grid, np.ascontiguousarray(points, float), weights.astype(np.float32), reach, found)
    return found
