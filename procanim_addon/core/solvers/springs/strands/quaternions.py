"""Unit quaternions as rows x, y, z, w of NumPy arrays, as the orientations of rods are stored."""

from __future__ import annotations

import numpy as np


def product(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return the rotations `q` followed by `p`."""
    axis = p[:, :3] * q[:, 3:] + q[:, :3] * p[:, 3:] + np.cross(p[:, :3], q[:, :3])
    return np.column_stack([axis, p[:, 3] * q[:, 3] - np.sum(p[:, :3] * q[:, :3], axis=1)])


def inverse(q: np.ndarray) -> np.ndarray:
    return q * [-1, -1, -1, 1]


def rotated(vectors: np.ndarray, q: np.ndarray) -> np.ndarray:
    twice = 2 * np.cross(q[:, :3], vectors)
    return vectors + twice * q[:, 3:] + np.cross(q[:, :3], twice)


def shortest_arcs(was: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Return the smallest rotations that turn vectors along others. A zero vector gives none."""
    sizes = np.linalg.norm(was, axis=1) * np.linalg.norm(now, axis=1)
    arcs = np.column_stack(
        [np.cross(was, now), sizes * (1 + 1e-9) + np.sum(was * now, axis=1) + 1e-30]
    )
    return arcs / np.linalg.norm(arcs, axis=1, keepdims=True)


def nearest_rotation(m: np.ndarray) -> np.ndarray:
    """Return the quaternion of the rotation nearest a matrix, by Davenport's q-method."""
    axis = (m - m.T)[[2, 0, 1], [1, 2, 0]]
    table = np.block([[m + m.T - np.trace(m) * np.eye(3), axis[:, None]], [axis, np.trace(m)]])
    return np.linalg.eigh(table)[1][:, -1]
