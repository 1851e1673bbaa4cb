"""Gives each node its nearest wall or drop, as an exact line from above.

So a door keeps its true width whatever the cell's size, and no wall is too thin to count.
"""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel, routine
from ..ground.probe import Ground, under
from .grid import (
    FAR,
    STEPS,
    Grid,
    columns_near,
    corners_of,
    from_line,
    from_wall,
    place,
    plan_area,
    rows_near,
)

#: Two rays find the line of a drop, each this far in radians to the side of the way to it.
_SPLAY = 0.6


@bare_helper
def _highest_near(grid: Grid, node: int) -> float:
    """Return the highest floor within two links, above which a stair's next riser is no wall."""
    highest = grid.z[node]
    for k in range(4):
        other = grid.links[node, k]
        if other >= 0:
            highest = max(highest, grid.z[other])
            for across in range(2 - (k & 2), 4 - (k & 2)):
                if grid.links[other, across] >= 0:
                    highest = max(highest, grid.z[grid.links[other, across]])
    return highest


@bare_helper
def _clip(xs: tuple, ys: tuple, zs: tuple, low: float, high: float, outline: np.ndarray) -> int:
    """Put the outline of a triangle's part between two heights into (6, 2). Return its length."""
    count = 0
    for k in range(3):
        n = (k + 1) % 3
        if min(zs[k], zs[n]) <= high and max(zs[k], zs[n]) >= low:
            for end in range(2):
                share, z = float(end), zs[n] if end else zs[k]
                if zs[n] != zs[k]:
                    share = (min(max(z, low), high) - zs[k]) / (zs[n] - zs[k])
                outline[count, 0] = xs[k] + (xs[n] - xs[k]) * share
                outline[count, 1] = ys[k] + (ys[n] - ys[k]) * share
                count += 1
    return count


@bare_helper
def _nearest_side(
    outline: np.ndarray, count: int, is_upright: bool, x: float, y: float
) -> tuple[float, int, int]:
    """Return the distance to an outline's nearest side, and its ends. An upright one is a line."""
    best, one, other = np.inf, 0, 0
    for a in range(count):
        for b in range(count):
            ax, ay, bx, by = outline[a, 0], outline[a, 1], outline[b, 0], outline[b, 1]
            if is_upright:
                score = -((bx - ax) ** 2 + (by - ay) ** 2)
            elif b == (a + 1) % count:
                dx, dy = from_line(x, y, ax, ay, bx, by)
                score = dx * dx + dy * dy
            else:
                continue
            if score < best:
                best, one, other = score, a, b
    dx, dy = from_line(x, y, outline[one, 0], outline[one, 1], outline[other, 0], outline[other, 1])
    return math.sqrt(dx * dx + dy * dy), one, other


@kernel
def trace_walls(
    grid: Grid,
    points: np.ndarray,
    triangles: np.ndarray,
    reach: float,
    distances: np.ndarray,
    lines: np.ndarray,
) -> None:
    """Find, for nodes within reach, the nearest triangle that is in the way of a body there.

    `distances` (n,) are lowered to it, and `lines` (n, 4) get its line from the node.
    """
    lattice, walker, outline = grid.lattice, grid.walker, np.empty((6, 2))
    for face in range(len(triangles)):
        xs, ys = corners_of(points, triangles, face, 0), corners_of(points, triangles, face, 1)
        zs = corners_of(points, triangles, face, 2)
        is_upright = abs(plan_area(xs, ys)) <= 1e-3 * (max(xs) - min(xs) + max(ys) - min(ys))
        for j in rows_near(lattice, ys, reach):
            for i in columns_near(lattice, xs, ys, j, reach):
                column = j * lattice.nx + i
                x, y = lattice.x + i * lattice.cell, lattice.y + j * lattice.cell
                for node in range(grid.first[column], grid.first[column + 1]):
                    top = grid.z[node] + walker.height
                    if min(zs) >= top or max(zs) <= grid.z[node] + walker.max_step:
                        continue
                    bottom = _highest_near(grid, node) + walker.max_step + 2e-3
                    count = _clip(xs, ys, zs, bottom, max(top, bottom), outline)
                    if not count:
                        continue
                    distance, a, b = _nearest_side(outline, count, is_upright, x, y)
                    if distance <= reach and distance < distances[node]:
                        distances[node] = distance
                        lines[node, 0], lines[node, 1] = outline[a, 0] - x, outline[a, 1] - y
                        lines[node, 2], lines[node, 3] = outline[b, 0] - x, outline[b, 1] - y


@routine
def _to_brink(grid: Grid, floor: Ground, node: int, angle: float) -> float:
    """Return how far the floor goes on from a node in a direction, if it ends nearby."""
    x, y = place(grid.lattice, grid.column[node])
    cell, walker, z = grid.lattice.cell, grid.walker, float(grid.z[node])
    rise = max(walker.max_step, 0.3 * cell * walker.max_grade) + 1e-3
    least_up = 1 / math.sqrt(1 + walker.max_grade**2)
    gone, stride, has_ended = 0.0, 0.3 * cell, False
    while stride > 0.01 * cell:
        ahead = gone + stride
        if ahead > 3 * cell:  # What ends the way is overhead.
            return 0.5 * cell / math.cos(_SPLAY)
        at_x, at_y = x + ahead * math.cos(angle), y + ahead * math.sin(angle)
        height, _, _, up = under(floor, at_x, at_y, z + rise)
        if abs(height - z) <= rise and up >= least_up:
            gone, z = ahead, height
        else:
            has_ended = True
        if has_ended:
            stride /= 2
    return gone + stride


@bare_kernel
def trace_drops(grid: Grid, floor: Ground, distances: np.ndarray, lines: np.ndarray) -> None:
    """As `trace_walls`, for the nodes that lack a link which no wall accounts for."""
    lattice = grid.lattice
    for node in range(len(grid.z)):
        out_x, out_y = 0, 0
        for k in range(4):
            if grid.links[node, k] >= 0:
                continue
            di, dj = STEPS[k]
            j = grid.column[node] // lattice.nx
            i = grid.column[node] - j * lattice.nx
            if not (0 <= i + di < lattice.nx and 0 <= j + dj < lattice.ny):
                continue
            if distances[node] < FAR:
                line = lines[node]
                dx, dy = from_line(0.0, 0.0, line[0], line[1], line[2], line[3])
                if dx * di + dy * dj < -0.1 * distances[node]:
                    continue
            out_x, out_y = out_x or di, out_y or dj
        if out_x or out_y:
            left, right = math.atan2(out_y, out_x) + _SPLAY, math.atan2(out_y, out_x) - _SPLAY
            one, other = _to_brink(grid, floor, node, left), _to_brink(grid, floor, node, right)
            ax, ay = one * math.cos(left), one * math.sin(left)
            bx, by = other * math.cos(right), other * math.sin(right)
            # Long enough to meet the lines of the nodes beside it.
            more = 0.6 * lattice.cell / math.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
            ex, ey = (bx - ax) * more, (by - ay) * more
            dx, dy = from_line(0.0, 0.0, ax - ex, ay - ey, bx + ex, by + ey)
            if math.sqrt(dx * dx + dy * dy) < distances[node]:
                distances[node] = math.sqrt(dx * dx + dy * dy)
                lines[node, 0], lines[node, 1] = ax - ex, ay - ey
                lines[node, 2], lines[node, 3] = bx + ex, by + ey


@bare_helper
def _adopt(grid: Grid, node: int, other: int) -> None:
    """Give a node the wall of a linked one, if that is nearer than its own."""
    if other >= 0 and grid.wall[other] >= 0 and grid.wall[other] != grid.wall[node]:
        x, y = place(grid.lattice, grid.column[node])
        distance = np.float32(from_wall(grid, grid.wall[other], x, y, grid.z[node])[0])
        if distance < grid.clearance[node]:
            grid.clearance[node], grid.wall[node] = distance, grid.wall[other]


@bare_kernel
def spread_walls(grid: Grid, rows: np.ndarray) -> None:
    """Hand the nearest walls on to all nodes, in sweeps (Danielsson 1980).

    `rows` are the first nodes of the lattice's rows.
    """
    count = len(rows) - 1
    for sweep in range(2):
        for j in range(count):
            row = count - 1 - j if sweep else j
            for node in range(rows[row], rows[row + 1]):
                _adopt(grid, node, grid.links[node, 2 + sweep])
                _adopt(grid, node, grid.links[node, 0])
            for node in range(rows[row + 1] - 1, rows[row] - 1, -1):
                _adopt(grid, node, grid.links[node, 1])
