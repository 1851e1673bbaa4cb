"""The mesh of the settled snow: a square for each snowy cell, and a skirt down each edge."""

from __future__ import annotations

import numpy as np

from ...cache import ply
from ...compute.jit import bare_helper, kernel
from . import columns
from .ground import Ground, base_at
from .settling import neighbours

#: In cells. Thinner snow is left out, and none is drawn thinner, lest it flicker with the ground.
_FAINTEST, _THINNEST = 1e-4, 0.01
#: A square's corners, anticlockwise; and the two that each straight way passes between.
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_SIDES = np.array([(1, 2), (3, 0), (2, 3), (0, 1)])
# Columns of the sums over the cells that share a corner.
_X, _Y, _TOP, _DEPTH, _CELLS, _PUSH, _WALLS, _SUMS = 0, 1, 2, 3, 4, 5, 7, 9


def is_snowy(ground: Ground) -> np.ndarray:
    """Which cells have a square. The squares are in their order, with the skirts in between."""
    return ground.depth > _FAINTEST * ground.spacing


def cover(ground: Ground, steepest: float, to_world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and faces, as a surface file holds them."""
    joined = neighbours(*ground.arrays, steepest)
    snowy = is_snowy(ground)
    numbers, count = _share_corners(joined, snowy)
    edges = np.count_nonzero(joined[snowy] == np.flatnonzero(snowy)[:, None])
    vertices = np.zeros(count + 2 * edges, columns.VERTEX)
    faces = np.zeros(len(snowy) + edges, ply.QUAD)
    made = _build(*ground.arrays, steepest, joined, numbers, count, to_world, vertices, faces)
    return vertices[: made[0]], faces[: made[1]]


@bare_helper
def _root(parents: np.ndarray, corner: int) -> int:
    while parents[corner] != corner:
        corner = parents[corner]
    return corner


@kernel
def _share_corners(joined: np.ndarray, snowy: np.ndarray) -> tuple[np.ndarray, int]:
    """The vertex at each corner of each snowy cell, or -1; and how many vertices there are."""
    parents = np.arange(4 * len(snowy))
    for n in range(len(snowy)):
        for way in (0, 2):
            other = joined[n, way]
            for end in range(2 if other != n else 0):
                a = _root(parents, 4 * n + _SIDES[way, end])
                b = _root(parents, 4 * other + _SIDES[way + 1, 1 - end])
                parents[max(a, b)] = min(a, b)
    numbers, count = np.full(len(parents), -1, np.int32), 0
    for corner in range(len(parents)):
        root = parents[corner] = parents[parents[corner]]
        if snowy[corner // 4] and numbers[root] < 0:
            numbers[root], count = count, count + 1
    return numbers[parents].reshape(-1, 4), count


@kernel
def _build(
    cells: np.ndarray,
    spans: np.ndarray,
    depth: np.ndarray,
    spacing: float,
    steepest: float,
    joined: np.ndarray,
    numbers: np.ndarray,
    count: int,
    to_world: np.ndarray,
    vertices: np.ndarray,
    faces: np.ndarray,
) -> tuple[int, int]:
    """Returns how many of the vertices and the faces it has used."""
    sums, feet, made = np.zeros((count, _SUMS)), np.full(count, -1, np.int32), 0
    for n in range(len(cells)):
        cell = cells[n]
        # Snow on a steep cell is banked against it, and does not follow its slope.
        banked = depth[n] > 0 and cell.slope[0] ** 2 + cell.slope[1] ** 2 > steepest**2
        for corner in range(4):
            v = numbers[n, corner]
            if v >= 0:
                i, j = cell.i + _CORNERS[corner, 0], cell.j + _CORNERS[corner, 1]
                sums[v, _X], sums[v, _Y] = i, j
                base = cell.base if banked else base_at(cell, spacing, i * spacing, j * spacing)
                sums[v, _TOP] += base + depth[n]
                sums[v, _DEPTH] += depth[n]
                sums[v, _CELLS] += 1
        if depth[n] <= _FAINTEST * spacing:
            continue
        made = _add_face(faces, made, numbers[n, 0], numbers[n, 1], numbers[n, 2], numbers[n, 3])
        for way in range(4):
            if joined[n, way] != n:
                continue
            a, b = numbers[n, _SIDES[way, 0]], numbers[n, _SIDES[way, 1]]
            if cell.reach[way] < 1 and cell.base + depth[n] < cell.sill[way]:
                # Up to the wall and a little into it, so that no gap shows.
                for v in (a, b):
                    sums[v, _PUSH + way // 2] += (cell.reach[way] - 0.4) * (1 - 2 * (way % 2))
                    sums[v, _WALLS + way // 2] += 1
            for v in (a, b):
                if feet[v] < 0:
                    feet[v], count = count, count + 1
            made = _add_face(faces, made, b, a, feet[a], feet[b])

    across, along = spans.shape[0], spans.shape[1]
    for v in range(len(sums)):
        x = (sums[v, _X] + sums[v, _PUSH] / max(sums[v, _WALLS], 1)) * spacing
        y = (sums[v, _Y] + sums[v, _PUSH + 1] / max(sums[v, _WALLS + 1], 1)) * spacing
        thick = sums[v, _DEPTH] / sums[v, _CELLS]
        base = sums[v, _TOP] / sums[v, _CELLS] - thick
        inset = min(sums[v, _X], sums[v, _Y], across - sums[v, _X], along - sums[v, _Y])
        held = inset == 0 or sums[v, _WALLS] + sums[v, _WALLS + 1] > 0
        for row in (np.int64(v), np.int64(feet[v])):
            if row >= 0:
                vertex = vertices[row]
                vertex.x = to_world[0, 0] * x + to_world[0, 1] * y + to_world[0, 3]
                vertex.y = to_world[1, 0] * x + to_world[1, 1] * y + to_world[1, 3]
                vertex.z = base + thick + _THINNEST * spacing + to_world[2, 3]
                vertex.depth, vertex.rim = thick, columns.HELD * held + columns.FOOT * (row != v)
                vertex.inset = 2 * inset / min(across, along) * columns.INSET_UNIT
    return count, made


@bare_helper
def _add_face(faces: np.ndarray, made: int, a: int, b: int, c: int, d: int) -> int:
    face = faces[made]
    face.count, face.a, face.b, face.c, face.d = 4, a, b, c, d
    return made + 1
