"""The walkable height grid, as kernels see it.

A *column* stands on each point of a square lattice, and holds a *node* for each storey on which
there is room to stand. A node is linked to those in the four next columns that can be walked to.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from .scenery import Walker

#: The clearance where there is no wall at all.
FAR = 1e6
#: The step along X and Y of each of a node's links. Link k ^ 1 leads back.
STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Lattice(NamedTuple):
    """Column (i, j) is number j * nx + i, and stands at (x + i * cell, y + j * cell)."""

    x: float
    y: float
    cell: float
    nx: int
    ny: int


class Grid(NamedTuple):
    lattice: Lattice
    walker: Walker
    first: np.ndarray  #: (columns + 1,) int32: each column's first node. They go upward.
    column: np.ndarray  #: (n,) int32.
    z: np.ndarray  #: (n,) float32.
    links: np.ndarray  #: (n, 4) int32: the node at each of `STEPS`, or -1.
    grade: np.ndarray  #: (n,) float32: the tangent of the slope, over about a stride.
    #: (w, 5) float64: pieces of wall or drop from above, as x, y, x, y, and the floor's height.
    segments: np.ndarray
    wall: np.ndarray  #: (n,) int32: the nearest segment, or -1.
    clearance: np.ndarray  #: (n,) float32: the distance to it.

    @property
    def free(self) -> np.ndarray:
        """Which nodes the walker fits on. No wall can pass between two that are linked."""
        return self.clearance >= max(self.walker.radius, 0.51 * self.lattice.cell)

    def points(self, nodes: np.ndarray) -> np.ndarray:
        """Return where nodes are, as (n, 3)."""
        x, y, cell, nx, _ = self.lattice
        j, i = np.divmod(self.column[nodes], nx)
        return np.c_[x + i * cell, y + j * cell, self.z[nodes]]


@bare_helper
def place(lattice: Lattice, column: int) -> tuple[float, float]:
    j = column // lattice.nx
    return lattice.x + (column - j * lattice.nx) * lattice.cell, lattice.y + j * lattice.cell


@bare_helper
def storey(grid: Grid, i: int, j: int, z: float) -> int:
    """Return the node of a column that is nearest to a height, or -1."""
    found, least = -1, np.inf
    if 0 <= i < grid.lattice.nx and 0 <= j < grid.lattice.ny:
        column = j * grid.lattice.nx + i
        for node in range(grid.first[column], grid.first[column + 1]):
            if abs(grid.z[node] - z) < least:
                found, least = node, abs(grid.z[node] - z)
    return found


@bare_helper
def underfoot(grid: Grid, i: int, j: int, z: float) -> int:
    """Return a column's node that someone nearby, with feet at height z, could be on, or -1."""
    node = storey(grid, i, j, z)
    if node >= 0:
        # The point may be a long body's nose, at the height of its middle.
        reach = 1.5 * grid.lattice.cell + 0.75 * grid.walker.height
        if abs(grid.z[node] - z) > grid.walker.max_step + grid.grade[node] * reach:
            return -1
    return node


@bare_helper
def cell_of(lattice: Lattice, x: float, y: float) -> tuple[int, int, float, float]:
    """Return the lowest of the four columns round a point, and the fractions beyond it."""
    u = min(max((x - lattice.x) / lattice.cell, -99.0), lattice.nx + 99.0)
    v = min(max((y - lattice.y) / lattice.cell, -99.0), lattice.ny + 99.0)
    i, j = math.floor(u), math.floor(v)
    return i, j, u - i, v - j


@bare_helper
def nearest_column(lattice: Lattice, x: float, y: float) -> tuple[int, int]:
    i, j, u, v = cell_of(lattice, x, y)
    return i + (u > 0.5), j + (v > 0.5)


@bare_helper
def from_line(
    x: float, y: float, ax: float, ay: float, bx: float, by: float
) -> tuple[float, float]:
    """Return the offset of a point from the nearest point of the line from a to b."""
    ex, ey, dx, dy = bx - ax, by - ay, x - ax, y - ay
    along = min(max((dx * ex + dy * ey) / max(ex * ex + ey * ey, 1e-30), 0.0), 1.0)
    return dx - along * ex, dy - along * ey


@bare_helper
def from_wall(grid: Grid, wall: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return a point's distance from a segment, and its offset from it as seen from above.

    A wall on another storey counts as far away.
    """
    s = grid.segments
    dx, dy = from_line(x, y, s[wall, 0], s[wall, 1], s[wall, 2], s[wall, 3])
    apart = abs(z - s[wall, 4]) - 0.6 * grid.walker.height
    return max(math.sqrt(dx * dx + dy * dy), apart), dx, dy


@bare_helper
def side_of(grid: Grid, wall: int, x: float, y: float) -> float:
    """Return a number whose sign is the side of a segment's line on which a point lies."""
    s = grid.segments
    return (s[wall, 2] - s[wall, 0]) * (y - s[wall, 1]) - (s[wall, 3] - s[wall, 1]) * (
        x - s[wall, 0]
    )


@bare_helper
def is_hidden(grid: Grid, node: int, x: float, y: float) -> bool:
    """Return whether a node's own wall stands between it and a point."""
    wall, s = grid.wall[node], grid.segments
    if wall < 0:
        return False
    px, py = place(grid.lattice, grid.column[node])
    if side_of(grid, wall, x, y) * side_of(grid, wall, px, py) >= 0:
        return False
    one = (x - px) * (s[wall, 1] - py) - (y - py) * (s[wall, 0] - px)
    return one * ((x - px) * (s[wall, 3] - py) - (y - py) * (s[wall, 2] - px)) <= 0


@bare_helper
def lines_between(low: float, high: float, start: float, cell: float, count: int) -> range:
    """Return the lattice's lines from `low` to `high` along one axis."""
    first = math.ceil(min(max((low - start) / cell, 0.0), count))
    return range(first, math.floor(min(max((high - start) / cell, -1.0), count - 1)) + 1)


@bare_helper
def corners_of(points: np.ndarray, triangles: np.ndarray, index: int, axis: int) -> tuple:
    a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
    return points[a, axis], points[b, axis], points[c, axis]


@bare_helper
def rows_near(lattice: Lattice, ys: tuple, reach: float) -> range:
    """Return the rows within reach of a triangle, whose corners have these y."""
    return lines_between(min(ys) - reach, max(ys) + reach, lattice.y, lattice.cell, lattice.ny)


@bare_helper
def columns_near(lattice: Lattice, xs: tuple, ys: tuple, j: int, reach: float) -> range:
    """Return the columns of row j that may be within reach of a triangle."""
    y, low, high = lattice.y + j * lattice.cell, np.inf, -np.inf
    for k in range(3):
        ax, ay, bx, by = xs[k], ys[k], xs[(k + 1) % 3], ys[(k + 1) % 3]
        if min(ay, by) <= y + reach and max(ay, by) >= y - reach:
            if ay != by:
                run = (bx - ax) / (by - ay)
                bx = ax + (min(max(by, y - reach), y + reach) - ay) * run
                ax += (min(max(ay, y - reach), y + reach) - ay) * run
            low, high = min(low, ax, bx), max(high, ax, bx)
    return lines_between(low - reach, high + reach, lattice.x, lattice.cell, lattice.nx)


@bare_helper
def plan_area(xs: tuple, ys: tuple) -> float:
    """Return twice a triangle's area from above: positive if it faces up."""
    return (xs[1] - xs[0]) * (ys[2] - ys[0]) - (ys[1] - ys[0]) * (xs[2] - xs[0])


@bare_helper
def height_on(xs: tuple, ys: tuple, zs: tuple, x: float, y: float) -> float:
    """Return the height of a triangle's plane at a point, kept within the triangle's own."""
    area = plan_area(xs, ys)
    if area == 0:
        return min(zs)
    v, w = (
        plan_area((xs[0], x, xs[2]), (ys[0], y, ys[2])),
        plan_area((xs[0], xs[1], x), (ys[0], ys[1], y)),
    )
    return min(max(zs[0] + (v * (zs[1] - zs[0]) + w * (zs[2] - zs[0])) / area, min(zs)), max(zs))


@bare_kernel
def _nearest_nodes(grid: Grid, points: np.ndarray, nodes: np.ndarray) -> None:
    for k in range(len(points)):
        i, j = nearest_column(grid.lattice, points[k, 0], points[k, 1])
        nodes[k] = storey(grid, i, j, points[k, 2])


def nearest_nodes(grid: Grid, points: np.ndarray) -> np.ndarray:
    """Return, for points (n, 3), the nearest node of the nearest column, or -1."""
    nodes = np.empty(len(points), np.int32)
    _nearest_nodes(grid, np.array(points, float, order="C"), nodes)
    return nodes
