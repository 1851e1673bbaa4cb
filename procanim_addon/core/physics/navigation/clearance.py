"""How far any point is from the nearest wall or drop, and whether a straight way is clear."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, parallel, routine
from .grid import (
    FAR,
    Grid,
    cell_of,
    from_wall,
    is_hidden,
    nearest_column,
    place,
    side_of,
    storey,
    underfoot,
)

#: A point with no floor round it looks for the way back over this many cells.
_SEARCH = 8

_Point = tuple[float, float, float]


@bare_helper
def _signed(distance: float, dx: float, dy: float, sign: float) -> tuple[float, float, float]:
    scale = sign / max(math.sqrt(dx * dx + dy * dy), 1e-30)
    return sign * distance, dx * scale, dy * scale


@routine
def _from_inside(grid: Grid, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return `wall_at` for a point that none of the four nodes round it can see."""
    i, j = nearest_column(grid.lattice, x, y)
    found, least = -1, np.inf
    for ring in range(1, _SEARCH + 1):
        for dj in range(-ring, ring + 1):
            for di in range(-ring, ring + 1, 1 if abs(dj) == ring or ring == 1 else 2 * ring):
                node = underfoot(grid, i + di, j + dj, z)
                if node >= 0 and grid.wall[node] >= 0:
                    distance = from_wall(grid, grid.wall[node], x, y, z)[0]
                    if distance < least:
                        found, least = node, distance
        if found >= 0:
            wall, (px, py) = grid.wall[found], place(grid.lattice, grid.column[found])
            is_beyond = side_of(grid, wall, x, y) * side_of(grid, wall, px, py) < 0
            # A wall that is not between the two is some other one, far away.
            is_beyond &= least * least <= (x - px) ** 2 + (y - py) ** 2
            distance, dx, dy = from_wall(grid, wall, x, y, z)
            return _signed(distance, dx, dy, -1.0 if is_beyond else 1.0)
    return FAR, 0.0, 0.0


@bare_helper
def wall_at(grid: Grid, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return the distance from feet at a point to the nearest wall or drop, and the way from it.

    The distance is negative inside a solid or over the drop. For kernels.
    """
    i, j, _, _ = cell_of(grid.lattice, x, y)
    wall, least, away_x, away_y, nodes = -1, FAR, 0.0, 0.0, 0
    for corner in range(4):
        node = underfoot(grid, i + (corner & 1), j + (corner >> 1), z)
        if node >= 0:
            nodes += 1
            if grid.wall[node] >= 0 and grid.wall[node] != wall:
                distance, dx, dy = from_wall(grid, grid.wall[node], x, y, z)
                if distance < least:
                    wall, least, away_x, away_y = grid.wall[node], distance, dx, dy
            if least > 2 * (grid.walker.height + grid.lattice.cell):
                return _signed(least, away_x, away_y, 1.0)
    if nodes == 4 and least > 1.5 * grid.lattice.cell:
        return _signed(least, away_x, away_y, 1.0)
    for corner in range(4):
        node = underfoot(grid, i + (corner & 1), j + (corner >> 1), z)
        if node >= 0 and not is_hidden(grid, node, x, y):
            px, py = place(grid.lattice, grid.column[node])
            if side_of(grid, wall, x, y) * side_of(grid, wall, px, py) >= 0:
                return _signed(least, away_x, away_y, 1.0)
    return _from_inside(grid, x, y, z)


@bare_kernel
def _walls(
    start: int, stop: int, grid: Grid, points: np.ndarray, distance: np.ndarray, away: np.ndarray
) -> None:
    for k in range(start, stop):
        distance[k], away[k, 0], away[k, 1] = wall_at(
            grid, points[k, 0], points[k, 1], points[k, 2]
        )


def from_walls(grid: Grid, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `wall_at` for points (n, 3): distances (n,) and unit vectors (n, 2), as float32."""
    distance, away = np.full(len(points), FAR, np.float32), np.zeros((len(points), 2), np.float32)
    if len(grid.segments):
        points = np.ascontiguousarray(points, float)
        parallel(_walls, len(points), grid, points, distance, away, grain=2048)
    return distance, away


@routine
def sees(grid: Grid, start: _Point, end: _Point, margin: float) -> bool:
    """Return `in_sight` for one line, in a grid that has walls. For kernels.

    It steps along the line, each time by as much as is known to be clear.
    """
    x, y, z = start[0], start[1], start[2]
    length = math.sqrt((end[0] - x) ** 2 + (end[1] - y) ** 2)
    ux, uy = (end[0] - x) / max(length, 1e-30), (end[1] - y) / max(length, 1e-30)
    gone, least = 0.0, 0.75 * grid.walker.radius
    while True:
        i, j = nearest_column(grid.lattice, x + ux * gone, y + uy * gone)
        node = storey(grid, i, j, z)
        if node < 0:
            return False
        z = float(grid.z[node])
        distance = wall_at(grid, x + ux * gone, y + uy * gone, z)[0]
        # Either end may lie nearer to a wall than the margin.
        if distance < max(min(margin, 0.5 * min(gone, length - gone)), least):
            return False
        if gone >= length:
            return node == storey(grid, i, j, end[2])
        stride = math.sqrt(max(distance * distance - margin * margin, least * least))
        gone = min(gone + min(stride, distance - 0.5 * least), length)


@bare_kernel
def _in_sight(
    start: int,
    stop: int,
    grid: Grid,
    points: np.ndarray,
    targets: np.ndarray,
    margin: float,
    seen: np.ndarray,
) -> None:
    for k in range(start, stop):
        point = points[k, 0], points[k, 1], points[k, 2]
        seen[k] = sees(grid, point, (targets[k, 0], targets[k, 1], targets[k, 2]), margin)


def in_sight(grid: Grid, points: np.ndarray, targets: np.ndarray, margin: float) -> np.ndarray:
    """Return whether each point (n, 3) can walk straight to its target, `margin` from all walls."""
    seen = np.ones(len(points), bool)
    if len(grid.segments):
        points, targets = (
            np.array(np.broadcast_to(each, points.shape), float, order="C")
            for each in (points, targets)
        )
        parallel(_in_sight, len(points), grid, points, targets, float(margin), seen, grain=1024)
    return seen
