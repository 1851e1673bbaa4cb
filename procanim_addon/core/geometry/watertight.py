"""Tests whether a triangle mesh is watertight, and so has an inside."""

from __future__ import annotations

import numpy as np


def _edges(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a key and a direction for each half-edge, once equal vertices are welded."""
    order = np.lexsort(vertices.T)
    ordered = vertices[order]
    welded = np.zeros(len(vertices), np.int64)
    welded[order[1:]] = np.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
    starts = welded[triangles]
    ends = np.roll(starts, 1, axis=1)
    edges = np.minimum(starts, ends) * len(vertices) + np.maximum(starts, ends)
    return edges[starts != ends], (starts < ends)[starts != ends]


def is_closed(vertices: np.ndarray, triangles: np.ndarray) -> bool:
    """Return whether every edge has an even number of faces."""
    if not len(triangles):
        return False
    edges = np.sort(_edges(vertices, triangles)[0])
    return len(edges) > 0 and np.array_equal(edges[::2], edges[1::2])


def is_oriented(vertices: np.ndarray, triangles: np.ndarray) -> bool:
    """Return whether the mesh is closed and no face is flipped against its neighbours."""
    edges, forward = _edges(vertices, triangles)
    return np.array_equal(np.sort(edges[forward]), np.sort(edges[~forward]))
