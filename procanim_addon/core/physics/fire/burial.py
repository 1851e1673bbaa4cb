"""Tests whether points are sealed inside colliders. NumPy only, as this runs before a bake."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...geometry import mesh_series
from ...geometry.watertight import is_closed
from ..colliders import settings as colliders
from .sources.boxes import placed

#: A ray along no axis or diagonal, so that it misses the edges of tidy meshes.
_SLANT = np.array([0.3183099, 0.1414214])


def burying(solids: Arrays, count: int, points: np.ndarray) -> int | None:
    """If all the world points (n, 3) are inside colliders, return the one that holds the most.

    `solids` are the arrays of `count` colliders, with one sample.
    """
    buried = np.array([_in_solid(solids, index, points) for index in range(count)])
    return int(buried.sum(axis=1).argmax()) if count and buried.any(axis=0).all() else None


def _in_solid(solids: Arrays, index: int, points: np.ndarray) -> np.ndarray:
    flags = dict(zip(("shape", *colliders.FLAGS), solids[colliders.KINDS][index], strict=True))
    none = np.zeros(len(points), bool)
    if flags["container"]:  # To the gas it is only a skin, as an open mesh is.
        return none
    local = placed(np.linalg.inv(solids[colliders.MATRICES][0, index]), points)
    if flags["shape"] == colliders.PLANE:
        return local[:, 2] < 0 if flags["endless"] else none
    if flags["shape"] == colliders.MESH:
        vertices = solids[colliders.vertices(index)]
        vertices = vertices[0] if vertices.ndim == 3 else vertices
        triangles = solids[colliders.triangles(index)]
        if mesh := mesh_series.in_row(solids, colliders.mesh(index), 0):
            vertices, triangles = mesh[mesh_series.VERTICES], mesh[mesh_series.TRIANGLES]
        boxed = ((local > vertices.min(axis=0)) & (local < vertices.max(axis=0))).all(axis=1)
        if not boxed.any() or not is_closed(vertices, triangles):
            return none
        return _enclosed(vertices, triangles, local)
    round_axes = {colliders.SPHERE: 3, colliders.CYLINDER: 2, colliders.BOX: 1}[flags["shape"]]
    return (np.abs(local).max(axis=1) < 1) & (np.linalg.norm(local[:, :round_axes], axis=1) < 1)


def _enclosed(vertices: np.ndarray, triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return whether a ray from each point crosses the surface an odd number of times."""
    shear = np.eye(3)
    shear[2, :2] = _SLANT
    corners, points = (vertices @ shear)[triangles], points @ shear
    low, high = corners[..., :2].min(axis=1), corners[..., :2].max(axis=1)
    near = ((low <= points[:, :2].max(axis=0)) & (high >= points[:, :2].min(axis=0))).all(axis=1)
    corners, low, high = corners[near], low[near], high[near]
    odd = []
    for point in points:
        a = corners[((low <= point[:2]) & (high >= point[:2])).all(axis=1)] - point
        b, c = np.roll(a, -1, axis=1), np.roll(a, 1, axis=1)
        weights = b[..., 0] * c[..., 1] - b[..., 1] * c[..., 0]
        weights *= np.sign(weights.sum(axis=1, keepdims=True))
        crossed = (weights > 0).all(axis=1) & ((weights * a[..., 2]).sum(axis=1) > 0)
        odd.append(crossed.sum() % 2 == 1)
    return np.array(odd)
