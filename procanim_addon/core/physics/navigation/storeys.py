"""Finds the places to stand on in each column of a lattice, and which can be walked between."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, bare_kernel, kernel
from ..ground.probe import Ground, under
from .grid import (
    STEPS,
    Grid,
    Lattice,
    columns_near,
    corners_of,
    height_on,
    place,
    plan_area,
    rows_near,
    storey,
)

#: Surfaces that are closer than this, in metres, are one.
_SAME = 1e-3
#: Into how many steps a link is cut, to tell stairs from a ledge.
_PARTS = 5


@kernel
def crossings(
    lattice: Lattice, points: np.ndarray, triangles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where the columns meet triangles: each column's first hit, and their z and triangle.

    A column's hits go upward.
    """
    first = np.zeros(lattice.nx * lattice.ny + 2, np.int32)
    heights, faces = np.empty(0, np.float32), np.empty(0, np.int32)
    for filling in range(2):
        for face in range(len(triangles)):
            xs, ys = corners_of(points, triangles, face, 0), corners_of(points, triangles, face, 1)
            zs = corners_of(points, triangles, face, 2)
            for j in rows_near(lattice, ys, 0.0):
                for i in columns_near(lattice, xs, ys, j, 0.0):
                    column = j * lattice.nx + i
                    if filling:
                        x, y = lattice.x + i * lattice.cell, lattice.y + j * lattice.cell
                        at = first[column + 1]
                        heights[at], faces[at] = height_on(xs, ys, zs, x, y), face
                    first[column + 2 - filling] += 1
        if not filling:
            for column in range(2, len(first)):
                first[column] += first[column - 1]
            heights, faces = np.empty(first[-1], np.float32), np.empty(first[-1], np.int32)
    for column in range(len(first) - 2):
        for hit in range(first[column] + 1, first[column + 1]):
            at = hit
            while at > first[column] and heights[at - 1] > heights[at]:
                heights[at - 1], heights[at] = heights[at], heights[at - 1]
                faces[at - 1], faces[at] = faces[at], faces[at - 1]
                at -= 1
    return first[:-1], heights, faces


@bare_kernel
def find_room(
    start: int,
    stop: int,
    hits: tuple[np.ndarray, np.ndarray, np.ndarray],
    points: np.ndarray,
    triangles: np.ndarray,
    solid: np.ndarray,
    height: float,
    columns: np.ndarray,
) -> None:
    """Give each hit that is in no solid and has `height` free above it its column, others -1."""
    first, heights, faces = hits
    for column in range(start, stop):
        winding, above = 0, np.inf
        for hit in range(first[column + 1] - 1, first[column] - 1, -1):
            # A solid's underside may coincide with the floor, in either order.
            is_clear = winding <= 0 and above - heights[hit] >= height
            columns[hit], face = column if is_clear else -1, faces[hit]
            if solid[face]:
                xs = corners_of(points, triangles, face, 0)
                winding += 1 if plan_area(xs, corners_of(points, triangles, face, 1)) > 0 else -1
            above = heights[hit]


@bare_helper
def _can_climb(grid: Grid, floor: Ground, node: int, other: int) -> bool:
    """Return whether the floor between two nodes rises in steps that are low enough."""
    x, y = place(grid.lattice, grid.column[node])
    to_x, to_y = place(grid.lattice, grid.column[other])
    rise = max(grid.walker.max_step, grid.lattice.cell / _PARTS * grid.walker.max_grade) + _SAME
    z = float(grid.z[node])
    for part in range(1, _PARTS):
        share = part / _PARTS
        found = under(floor, x + (to_x - x) * share, y + (to_y - y) * share, z + rise)[0]
        if not abs(found - z) <= rise:
            return False
        z = found
    return abs(grid.z[other] - z) <= rise


@bare_kernel
def link(start: int, stop: int, grid: Grid, floor: Ground) -> None:
    """Link some columns to the next along X and Y. Links start as -1.

    Only the nodes of one column vie for a link, so the order of the columns plays no part.
    """
    lattice, step = grid.lattice, grid.walker.max_step + _SAME
    most = step + lattice.cell * max(grid.walker.max_grade, 1.0)
    for node in range(grid.first[start], grid.first[stop]):
        j = grid.column[node] // lattice.nx
        i = grid.column[node] - j * lattice.nx
        for k in (1, 3):
            other = storey(grid, i + STEPS[k][0], j + STEPS[k][1], grid.z[node])
            if other >= 0 and grid.links[other, k - 1] < 0:
                rise = abs(grid.z[other] - grid.z[node])
                if rise <= step or (rise <= most and _can_climb(grid, floor, node, other)):
                    grid.links[node, k], grid.links[other, k - 1] = other, node


@bare_kernel
def measure_grades(start: int, stop: int, grid: Grid, cells: int) -> None:
    """Set some nodes' grades, over up to so many cells each way. Stairs then have a ramp's."""
    for node in range(start, stop):
        squares = 0.0
        for back in (0, 2):
            low, high, count = node, node, 0
            for _ in range(cells):
                if grid.links[low, back] >= 0:
                    low, count = grid.links[low, back], count + 1
                if grid.links[high, back + 1] >= 0:
                    high, count = grid.links[high, back + 1], count + 1
            squares += ((grid.z[high] - grid.z[low]) / (max(count, 1) * grid.lattice.cell)) ** 2
        grid.grade[node] = math.sqrt(squares)


@kernel
def islands(links: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Label the free nodes that can be walked between alike, from 0. The others get -1."""
    labels, stack, count = np.full(len(free), -1, np.int32), np.empty(len(free), np.int32), 0
    for start in range(len(free)):
        if free[start] and labels[start] < 0:
            labels[start], stack[0], size = count, start, 1
            while size:
                size -= 1
                node = stack[size]
                for k in range(4):
                    other = links[node, k]
                    if other >= 0 and free[other] and labels[other] < 0:
                        labels[other], stack[size] = count, other
                        size += 1
            count += 1
    return labels
