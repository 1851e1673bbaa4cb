"""Small NumPy helpers for arrays of points and vectors, a row each. It imports no Numba."""

from __future__ import annotations

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return the vectors (..., 3) at a length of 1. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def area_vectors(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Return the normals of triangles (t, 3), twice as long as their areas."""
    a, b, c = points[faces.T, :3]
    return np.cross(b - a, c - a)


def spread(count: int, size: int) -> np.ndarray:
    """Return `count` indices below `size`. The golden ratio keeps them off a grid's columns."""
    return (np.arange(count) * 0.6180339887 % 1 * size).astype(int)
