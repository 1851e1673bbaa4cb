"""The settled snow with fewer faces, for the viewport: Blender is slow to import a large mesh."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import bare_helper, kernel
from . import columns
from .cover import is_snowy
from .ground import Ground

#: The most squares across the domain's floor that play at well over 24 frames a second.
_SQUARES = 20_000


def stride(ground: Ground) -> int:
    """The width of the viewport's squares, in cells. At 1 it needs no mesh of its own."""
    return math.ceil(math.sqrt(math.prod(ground.shape) / _SQUARES))


def coarsened(
    ground: Ground, vertices: np.ndarray, faces: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some of the vertices of `cover`'s mesh, and the faces between them.

    Neighbours in one wide square collapse into one of them, so layers and steps stay apart.
    """
    snowy = is_snowy(ground)
    along_x, along_y = ((ground.cells[axis][snowy] + 1) % stride(ground) > 0 for axis in "ij")
    corners = np.stack([faces[corner] for corner in "abcd"], axis=1)
    corners = _survivors(corners, vertices["rim"] >= columns.FOOT, along_x, along_y)[corners]
    kept = (corners[:, 0] != corners[:, 1]) & (corners[:, 1] != corners[:, 2])
    faces, corners, used = faces[kept], corners[kept], np.zeros(len(vertices), bool)
    used[corners] = True
    faces["a"], faces["b"], faces["c"], faces["d"] = (np.cumsum(used) - 1)[corners].T
    return vertices[used], faces


@bare_helper
def _survivor(parents: np.ndarray, vertex: int) -> int:
    while parents[vertex] != vertex:
        vertex = parents[vertex]
    return vertex


@bare_helper
def _collapse(parents: np.ndarray, feet: np.ndarray, one: int, other: int) -> None:
    """A vertex on the outline wins, so that the snow still reaches its edges and walls."""
    one, other = _survivor(parents, one), _survivor(parents, other)
    if feet[other] >= 0 and feet[one] < 0:
        parents[one] = other
    else:
        parents[other] = one


@kernel
def _survivors(
    corners: np.ndarray, is_foot: np.ndarray, along_x: np.ndarray, along_y: np.ndarray
) -> np.ndarray:
    """The vertex that stands for each. The last two say which of the cells' squares collapse."""
    parents, feet = np.arange(len(is_foot)), np.full(len(is_foot), -1, np.int64)
    for n in range(len(corners)):
        if is_foot[corners[n, 2]]:  # A skirt.
            feet[corners[n, 1]], feet[corners[n, 0]] = corners[n, 2], corners[n, 3]
    square = 0
    for n in range(len(corners)):
        if not is_foot[corners[n, 2]]:
            for side in range(2):
                if along_x[square]:
                    _collapse(parents, feet, corners[n, 3 * side], corners[n, 1 + side])
                if along_y[square]:
                    _collapse(parents, feet, corners[n, side], corners[n, 3 - side])
            square += 1
    for vertex in range(len(parents)):
        if not is_foot[vertex]:
            parents[vertex] = _survivor(parents, vertex)
            if feet[vertex] >= 0:
                parents[feet[vertex]] = feet[parents[vertex]]
    return parents
