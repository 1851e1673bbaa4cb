"""Decimates the snow's mesh for the viewport, since Blender is slow to import a large one."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, kernel
from . import columns
from .ground import Ground
from .surface_mesh import find_root, is_snowy

#: The number of quads on the domain's floor that still plays at well over 24 frames a second.
_MAX_QUADS = 20_000


def decimation_stride(ground: Ground) -> int:
    """Return the width of the viewport's quads, in cells. At 1 it needs no mesh of its own."""
    return math.ceil(math.sqrt(math.prod(ground.shape) / _MAX_QUADS))


def decimate(
    ground: Ground, vertices: np.ndarray, faces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a subset of the vertices of `surface_mesh`, and the faces between them.

    Connected vertices in one wide quad collapse into one of them, so layers and steps stay apart.
    """
    snowy = is_snowy(ground)
    along_x, along_y = (
        (ground.cells[axis][snowy] + 1) % decimation_stride(ground) > 0 for axis in "ij"
    )
    corners = np.stack([faces[corner] for corner in "abcd"], axis=1)
    corners = _cluster_vertices(corners, vertices["rim"] >= columns.FOOT, along_x, along_y)[corners]
    kept = (corners[:, 0] != corners[:, 1]) & (corners[:, 1] != corners[:, 2])
    faces, corners, used = faces[kept], corners[kept], np.zeros(len(vertices), bool)
    used[corners] = True
    faces["a"], faces["b"], faces["c"], faces["d"] = (np.cumsum(used) - 1)[corners].T
    return vertices[used], faces


@bare_helper
def _collapse(parents: np.ndarray, feet: np.ndarray, one: int, other: int) -> None:
    """Merge two vertices. One on the outline wins, so snow still reaches its edges and walls."""
    one, other = find_root(parents, one), find_root(parents, other)
    if feet[other] >= 0 and feet[one] < 0:
        parents[one] = other
    else:
        parents[other] = one


@kernel
def _cluster_vertices(
    corners: np.ndarray, is_foot: np.ndarray, along_x: np.ndarray, along_y: np.ndarray
) -> np.ndarray:
    """Return the vertex that each collapses into. `along_*` say which quads collapse, by axis."""
    parents, feet = np.arange(len(is_foot)), np.full(len(is_foot), -1, np.int64)
    for n in range(len(corners)):
        if is_foot[corners[n, 2]]:  # A skirt.
            feet[corners[n, 1]], feet[corners[n, 0]] = corners[n, 2], corners[n, 3]
    quad = 0
    for n in range(len(corners)):
        if not is_foot[corners[n, 2]]:
            for side in range(2):
                if along_x[quad]:
                    _collapse(parents, feet, corners[n, 3 * side], corners[n, 1 + side])
                if along_y[quad]:
                    _collapse(parents, feet, corners[n, side], corners[n, 3 - side])
            quad += 1
    for vertex in range(len(parents)):
        if not is_foot[vertex]:
            parents[vertex] = find_root(parents, vertex)
            if feet[vertex] >= 0:
                parents[feet[vertex]] = feet[parents[vertex]]
    return parents
