"""Finds the gates of a grid: gaps in walls, such as doors, with room on both sides."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .clearance import from_walls
from .grid import Grid, nearest_nodes

#: Two walls face each other if the cosine between their normals is below this.
_FACING = -0.85
#: In walkers' heights: how far to each side of a gate there must be room, and the least distance
#: between two gates.
_DEPTH = 1.2


class Gates(NamedTuple):
    centres: np.ndarray  #: (g, 3).
    axes: np.ndarray  #: (g, 2): a unit vector through each.
    widths: np.ndarray


def find_gates(grid: Grid, widest: float) -> Gates:
    """Return the gates that are narrower than `widest`."""
    cell, depth = grid.lattice.cell, _DEPTH * grid.walker.height
    points = grid.points(np.flatnonzero(grid.free & (grid.clearance < widest / 2)))
    near, away = from_walls(grid, points)
    far, back = from_walls(grid, _moved(points, away * cell))
    widths, across = near + cell + far, (away - back) / 2
    centres = _moved(points, away * (widths / 2 - near)[:, None])
    axes = across[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*across.T), 1e-9)[:, None]
    found = np.flatnonzero(((away * back).sum(axis=1) < _FACING) & (widths < widest))
    for side in (-depth, depth):
        room = from_walls(grid, _moved(centres[found], axes[found] * side))[0]
        found = found[room > np.maximum(0.6 * widths[found], 0.7 * depth)]
    is_free = grid.free
    for along in (-1, -0.7, -0.4, 0.4, 0.7, 1):  # Between two posts or trees there is no gate.
        reach = np.copysign(widths[found] / 2, along) + along * depth
        nodes = nearest_nodes(grid, _moved(centres[found], across[found] * reach[:, None]))
        is_level = np.abs(grid.z[nodes] - centres[found, 2]) < grid.walker.max_step
        found = found[~((nodes >= 0) & is_free[nodes] & is_level)]
    # The squarest, since a door's jambs also face each other a little before it and beyond it.
    left, kept = found[np.argsort(np.hypot(*(away + back)[found].T), kind="stable")], []
    while len(left):
        kept.append(left[0])
        left = left[np.linalg.norm(centres[left] - centres[left[0]], axis=1) > depth]
    return Gates(centres[kept], axes[kept], widths[kept])


def _moved(points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.c_[points[:, :2] + steps, points[:, 2]]
