"""The layered heightfield on which snow lies, as kernels see it, and queries on it.

Each column of a level grid has a cell for each surface in it that has air above, so the ground
under a roof holds snow of its own.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, kernel
from ...compute.vectors import Record
from .layout import DIRECTIONS

#: A bare cell that is steeper than this is a wall.
_WALL_SLOPE = 3.0


class Heightfield(NamedTuple):
    """The cells and their snow."""

    cells: np.ndarray  # (n,) `layout.CELL`, column by column and from the top down.
    spans: np.ndarray  # (x, y, 2) int32: where each column's cells start and stop.
    depth: np.ndarray  # (n,) metres of snow.
    spacing: float  # A cell's width in metres.


@bare_helper
def column_cells(field: Heightfield, i: int, j: int) -> range:
    """Return the indices of a column's cells, top first. Outside the domain there are none."""
    spans = field.spans
    if 0 <= i < spans.shape[0] and 0 <= j < spans.shape[1]:
        return range(np.int64(spans[i, j, 0]), np.int64(spans[i, j, 1]))
    return range(0)


@bare_helper
def cell_below(field: Heightfield, i: int, j: int, z: float) -> int:
    """Return the cell of a column on which something at height `z` would fall, or -1."""
    for n in column_cells(field, i, j):
        if field.cells[n].base <= z:
            return n
    return -1


@bare_helper
def base_at(cell: Record, spacing: float, x: float, y: float) -> float:
    """Return the height of a cell's plane at a point, within two cells of that at its centre.

    The limit is for cells near a wall, whose slope stands for nothing wider.
    """
    u, v = x / spacing - cell.i - 0.5, y / spacing - cell.j - 0.5
    rise = cell.slope[0] * u + cell.slope[1] * v
    return cell.base + min(max(rise, -2.0), 2.0) * spacing


@kernel
def find_neighbours(field: Heightfield, max_slope: float) -> np.ndarray:
    """Return each cell's four axial neighbours on the same snow surface, as (n, 4).

    Where the surface ends, at a wall or a drop, a cell is its own neighbour.
    """
    cells, depth, spacing = field.cells, field.depth, field.spacing
    neighbours, max_step = np.empty((len(cells), 4), np.int32), (1.1 * max_slope + 0.5) * spacing
    for n in range(len(cells)):
        for direction in range(4):
            neighbours[n, direction] = n
    for n in range(len(cells)):
        cell = cells[n]
        top = cell.base + depth[n]
        for direction in (0, 2):
            if _is_wall(cell, depth[n]):
                break
            best, gap = n, max_step
            for other in column_cells(
                field, cell.i + DIRECTIONS[direction, 0], cell.j + DIRECTIONS[direction, 1]
            ):
                if _is_wall(cells[other], depth[other]):
                    continue
                level = cells[other].base + depth[other]
                clear = (
                    top >= cell.sill[direction]
                    if top > level
                    else level >= cells[other].sill[direction + 1]
                )
                if clear and abs(level - top) < gap and neighbours[other, direction + 1] == other:
                    best, gap = other, abs(level - top)
            if best != n:
                neighbours[n, direction], neighbours[best, direction + 1] = best, n
    return neighbours


@bare_helper
def _is_wall(cell: Record, depth: float) -> bool:
    """Return whether a cell only grazes something steep, such as the side of a leaning post."""
    return depth == 0 and cell.slope[0] ** 2 + cell.slope[1] ** 2 > _WALL_SLOPE**2
