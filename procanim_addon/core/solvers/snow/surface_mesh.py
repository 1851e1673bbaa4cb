"""Meshes the settled snow: a quad for each snowy cell, and a skirt down each edge."""

from __future__ import annotations

import numpy as np

from ...cache import ply
from ...compute.jit import bare_helper, kernel
from . import columns
from .ground import Ground
from .heightfield import Heightfield, base_at, find_neighbours

#: In cells. Thinner snow is left out, and the rest is raised against z-fighting with the ground.
_MIN_DEPTH, _Z_OFFSET = 1e-4, 0.01
#: A quad's corners, anticlockwise; and the two that lie toward each axial neighbour.
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_SIDES = np.array([(1, 2), (3, 0), (2, 3), (0, 1)])
# Columns of the sums over the cells that share a corner.
_X, _Y, _TOP, _DEPTH, _CELLS, _PUSH, _WALLS, _SUMS = 0, 1, 2, 3, 4, 5, 7, 9


def is_snowy(ground: Ground) -> np.ndarray:
    """Return which cells have a quad. The quads are in their order, with the skirts between."""
    return ground.depth > _MIN_DEPTH * ground.spacing


def surface_mesh(
    ground: Ground, max_slope: float, to_world: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices and faces in world space, as a surface file holds them."""
    neighbours = find_neighbours(ground.heightfield, max_slope)
    snowy = is_snowy(ground)
    corner_vertices, count = _weld_corners(neighbours, snowy)
    edges = np.count_nonzero(neighbours[snowy] == np.flatnonzero(snowy)[:, None])
    vertices = np.zeros(count + 2 * edges, columns.VERTEX)
    faces = np.zeros(len(snowy) + edges, ply.QUAD)
    vertex_count, face_count = _build(
        ground.heightfield, max_slope, neighbours, corner_vertices, count, to_world, vertices, faces
    )
    return vertices[:vertex_count], faces[:face_count]


@bare_helper
def find_root(parents: np.ndarray, element: int) -> int:
    """Return the representative of an element's set, in a union-find forest."""
    while parents[element] != element:
        element = parents[element]
    return element


@kernel
def _weld_corners(neighbours: np.ndarray, snowy: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the vertex at each corner of each snowy cell, or -1, and the number of vertices."""
    parents = np.arange(4 * len(snowy))
    for n in range(len(snowy)):
        for direction in (0, 2):
            other = neighbours[n, direction]
            for end in range(2 if other != n else 0):
                a = find_root(parents, 4 * n + _SIDES[direction, end])
                b = find_root(parents, 4 * other + _SIDES[direction + 1, 1 - end])
                parents[max(a, b)] = min(a, b)
    corner_vertices, count = np.full(len(parents), -1, np.int32), 0
    for corner in range(len(parents)):
        root = parents[corner] = parents[parents[corner]]
        if snowy[corner // 4] and corner_vertices[root] < 0:
            corner_vertices[root], count = count, count + 1
    return corner_vertices[parents].reshape(-1, 4), count


@kernel
def _build(
    field: Heightfield,
    max_slope: float,
    neighbours: np.ndarray,
    corner_vertices: np.ndarray,
    count: int,
    to_world: np.ndarray,
    vertices: np.ndarray,
    faces: np.ndarray,
) -> tuple[int, int]:
    """Fill `vertices` and `faces`, and return how many of each are used."""
    cells, spans, depth, spacing = field.cells, field.spans, field.depth, field.spacing
    sums, feet, face_count = np.zeros((count, _SUMS)), np.full(count, -1, np.int32), 0
    for n in range(len(cells)):
        cell = cells[n]
        # Snow on a steep cell is banked against it, and does not follow its slope.
        banked = depth[n] > 0 and cell.slope[0] ** 2 + cell.slope[1] ** 2 > max_slope**2
        for corner in range(4):
            v = corner_vertices[n, corner]
            if v >= 0:
                i, j = cell.i + _CORNERS[corner, 0], cell.j + _CORNERS[corner, 1]
                sums[v, _X], sums[v, _Y] = i, j
                base = cell.base if banked else base_at(cell, spacing, i * spacing, j * spacing)
                sums[v, _TOP] += base + depth[n]
                sums[v, _DEPTH] += depth[n]
                sums[v, _CELLS] += 1
        if depth[n] <= _MIN_DEPTH * spacing:
            continue
        quad = corner_vertices[n]
        face_count = _add_face(faces, face_count, quad[0], quad[1], quad[2], quad[3])
        for direction in range(4):
            if neighbours[n, direction] != n:
                continue
            a, b = quad[_SIDES[direction, 0]], quad[_SIDES[direction, 1]]
            if cell.reach[direction] < 1 and cell.base + depth[n] < cell.sill[direction]:
                # Up to the wall and a little into it, so that no gap shows.
                push = (cell.reach[direction] - 0.4) * (1 - 2 * (direction % 2))
                for v in (a, b):
                    sums[v, _PUSH + direction // 2] += push
                    sums[v, _WALLS + direction // 2] += 1
            for v in (a, b):
                if feet[v] < 0:
                    feet[v], count = count, count + 1
            face_count = _add_face(faces, face_count, b, a, feet[a], feet[b])

    across, along = spans.shape[0], spans.shape[1]
    for v in range(len(sums)):
        x = (sums[v, _X] + sums[v, _PUSH] / max(sums[v, _WALLS], 1)) * spacing
        y = (sums[v, _Y] + sums[v, _PUSH + 1] / max(sums[v, _WALLS + 1], 1)) * spacing
        thickness = sums[v, _DEPTH] / sums[v, _CELLS]
        base = sums[v, _TOP] / sums[v, _CELLS] - thickness
        inset = min(sums[v, _X], sums[v, _Y], across - sums[v, _X], along - sums[v, _Y])
        held = inset == 0 or sums[v, _WALLS] + sums[v, _WALLS + 1] > 0
        for row in (np.int64(v), np.int64(feet[v])):
            if row >= 0:
                vertex = vertices[row]
                vertex.x = to_world[0, 0] * x + to_world[0, 1] * y + to_world[0, 3]
                vertex.y = to_world[1, 0] * x + to_world[1, 1] * y + to_world[1, 3]
                vertex.z = base + thickness + _Z_OFFSET * spacing + to_world[2, 3]
                vertex.depth = thickness
                vertex.rim = columns.HELD * held + columns.FOOT * (row != v)
                vertex.inset = 2 * inset / min(across, along) * columns.INSET_UNIT
    return count, face_count


@bare_helper
def _add_face(faces: np.ndarray, face_count: int, a: int, b: int, c: int, d: int) -> int:
    face = faces[face_count]
    face.count, face.a, face.b, face.c, face.d = 4, a, b, c, d
    return face_count + 1
