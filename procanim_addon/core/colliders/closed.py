"""Whether a triangle mesh has an inside."""

from __future__ import annotations

import numpy as np


def is_closed(vertices: np.ndarray, triangles: np.ndarray) -> bool:
    """Whether, once equal vertices are welded, every edge has an even number of faces."""
    if not len(triangles):
        return False
    order = np.lexsort(vertices.T)
    ordered = vertices[order]
    welded = np.zeros(len(vertices), np.int64)
    welded[order[1:]] = np.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
    starts = welded[triangles]
    ends = np.roll(starts, 1, axis=1)
    edges = np.minimum(starts, ends) * len(vertices) + np.maximum(starts, ends)
    edges = np.sort(edges[starts != ends])
    return len(edges) > 0 and np.array_equal(edges[::2], edges[1::2])
