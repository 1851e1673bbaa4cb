"""Finds the nodes that an area of the scene stands for.

An area is any set of triangles, seen from above. It need not lie on the ground: each column gives
the storey that is nearest to it, and rather one below than one above.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper, kernel
from .grid import Grid, columns_near, corners_of, from_line, height_on, plan_area, rows_near
from .scenery import Part

#: Nodes within this many cells of an area start with their exact distance.
_EXACT = 4
#: An area with no room on it, such as a statue, stands for the floor within this many heights.
_AROUND = 1.0
#: A node within this many metres of an area's height stands on the area itself.
_ON_IT = 0.01


class Region(NamedTuple):
    """The free nodes on an area and next to it."""

    nodes: np.ndarray
    #: (n, 2) float32: from each to the area's nearest point, as seen from above. Zero on it.
    offsets: np.ndarray

    @property
    def inside(self) -> np.ndarray:
        return self.nodes[(self.offsets[:, 0] == 0) & (self.offsets[:, 1] == 0)]

    def only(self, kept: np.ndarray) -> Region:
        """Return the part of it in a mask."""
        return self if kept.all() else Region(self.nodes[kept], self.offsets.compress(kept, axis=0))


@bare_helper
def _to_triangle(xs: tuple, ys: tuple, x: float, y: float) -> tuple[float, float]:
    area, is_inside, least, to_x, to_y = plan_area(xs, ys), True, np.inf, 0.0, 0.0
    for k in range(3):
        n = (k + 1) % 3
        is_inside &= area * plan_area((xs[k], xs[n], x), (ys[k], ys[n], y)) > 0
        dx, dy = from_line(x, y, xs[k], ys[k], xs[n], ys[n])
        if dx * dx + dy * dy < least:
            least, to_x, to_y = dx * dx + dy * dy, -dx, -dy
    return (0.0, 0.0) if is_inside else (to_x, to_y)


@kernel
def _near(
    grid: Grid, points: np.ndarray, triangles: np.ndarray, reach: float, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each column of `box` its node or -1, and a table of four rows.

    They are the distance, the offset and the area's height over the node. `box` holds the first and
    the end index of the columns, along X and along Y.
    """
    lattice, width = grid.lattice, box[1, 0] - box[0, 0]
    nodes = np.full(width * (box[1, 1] - box[0, 1]), -1, np.int32)
    rows = np.full((4, len(nodes)), np.inf, np.float32)
    for face in range(len(triangles)):
        xs, ys = corners_of(points, triangles, face, 0), corners_of(points, triangles, face, 1)
        zs = corners_of(points, triangles, face, 2)
        for j in rows_near(lattice, ys, reach):
            for i in columns_near(lattice, xs, ys, j, reach):
                at, column = (j - box[0, 1]) * width + i - box[0, 0], j * lattice.nx + i
                x, y = lattice.x + i * lattice.cell, lattice.y + j * lattice.cell
                dx, dy = _to_triangle(xs, ys, x, y)
                distance = np.float32(math.sqrt(dx * dx + dy * dy))
                if distance > min(reach, rows[0, at]):
                    continue
                for node in range(grid.first[column], grid.first[column + 1]):
                    over = height_on(xs, ys, zs, x + dx, y + dy) - grid.z[node]
                    known = rows[3, at]
                    if distance < rows[0, at] or max(over, -3 * over) < max(known, -3 * known):
                        nodes[at], rows[0, at] = node, distance
                        rows[1, at], rows[2, at], rows[3, at] = dx, dy, over
    return nodes, rows


def _free_near(
    grid: Grid, islands: np.ndarray, area: Part, reach: float
) -> tuple[Region, np.ndarray, np.ndarray]:
    """Return the free nodes within reach of an area, their distances, and its height over them."""
    x, y, cell, nx, ny = grid.lattice
    ends = np.array([area.points.min(axis=0) - reach, area.points.max(axis=0) + reach])
    box = np.clip((ends[:, :2] - (x, y)) / cell + [[-1], [2]], 0, (nx, ny)).astype(np.int64)
    nodes, rows = _near(grid, area.points, area.triangles, reach, box)
    is_free = nodes >= 0
    is_free[is_free] = islands.take(nodes[is_free]) >= 0
    distance, dx, dy, over = (row[is_free] for row in rows)
    return Region(nodes[is_free], np.column_stack([dx, dy])), distance, over


def locate(grid: Grid, islands: np.ndarray, area: Part, is_goal: bool = True) -> Region:
    """Return an area's region, which is empty if there is no room on it or round it.

    A goal that is itself a collider, with no way onto its top, stands for the floor at its foot.
    """
    step = 1.5 * grid.walker.max_step
    region, distance, over = _free_near(grid, islands, area, _EXACT * grid.lattice.cell)
    # No wall can be between the area and a node that is nearer to it than to any.
    chosen = distance < grid.clearance[region.nodes]
    is_buried = not (chosen & (over >= -step)).any()
    is_on_top = is_goal and (np.abs(over[distance == 0]) < _ON_IT).all()
    if is_buried or (is_on_top and _has_sides(grid, area)):
        foot = _foot_of(grid, islands, area, step)
        if len(foot) and not np.isin(islands[foot], islands[region.inside]).any():
            return Region(foot, np.zeros((len(foot), 2), np.float32))
    if chosen.any():
        # Beside a goal on a bridge, the floor below is not near it.
        nearest = over[chosen & (distance <= distance[chosen].min())]
        apart = np.abs(over - np.clip(over, nearest.min(), nearest.max()))
        chosen &= apart <= step + distance * grid.walker.max_grade
        # The top of a crate that stands on the area is no part of it.
        labels, touches = islands.take(region.nodes), np.abs(over) <= step
        if labels.min() == labels.max():
            return region.only(chosen)
        sizes = np.bincount(labels, chosen)
        is_touched = np.bincount(labels, chosen & touches) > 0
        heights = np.bincount(labels, over * chosen) / np.maximum(sizes, 1)
        main = np.argmax(sizes * is_touched if is_touched.any() else sizes)
        chosen &= (is_touched | (np.abs(heights - heights[main]) <= step))[labels]
    return region.only(chosen)


def _has_sides(grid: Grid, area: Part) -> bool:
    return np.ptp(area.points[:, 2]) > grid.walker.max_step and bool(area.steep(10.0).any())


def _foot_of(grid: Grid, islands: np.ndarray, area: Part, step: float) -> np.ndarray:
    """Return the free nodes that are nearest to an area, but not on top of it."""
    reach = max(_AROUND * grid.walker.height, 2 * grid.lattice.cell)
    around, distance, _ = _free_near(grid, islands, area, reach)
    is_beside = (distance > 0) & (grid.z[around.nodes] <= area.points[:, 2].max() + step)
    nearest = distance[is_beside].min(initial=np.inf)
    return around.nodes[is_beside & (distance <= nearest + 2 * grid.lattice.cell)]
