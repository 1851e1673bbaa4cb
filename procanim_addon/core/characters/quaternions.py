"""Unit quaternions (w, x, y, z) on the last axis of an array.

NumPy alone, since Blender's process needs these too and never loads SciPy.
"""

from __future__ import annotations

import numpy as np

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
UP = np.array([0.0, 0.0, 1.0])


def _parts(array: np.ndarray) -> list[np.ndarray]:
    """Split the last axis. On a short clip, `np.moveaxis` and `np.cross` would dominate."""
    array = np.asarray(array)
    return [array[..., index] for index in range(array.shape[-1])]


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the rotation that is `b` first, then `a`."""
    (aw, ax, ay, az), (bw, bx, by, bz) = _parts(a), _parts(b)
    parts = (
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )
    return np.stack(parts, axis=-1)


def inverse(q: np.ndarray) -> np.ndarray:
    return q * (1, -1, -1, -1)


def rotate(q: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    (w, x, y, z), (a, b, c) = _parts(q), _parts(vectors)
    i, j, k = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    parts = (a + w * i + y * k - z * j, b + w * j + z * i - x * k, c + w * k + x * j - y * i)
    return np.stack(parts, axis=-1)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Normalise vectors of any dimension. Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def about(axis: np.ndarray, angle: np.ndarray | float) -> np.ndarray:
    """Return the rotation by `angle` radians about a unit `axis`."""
    half = np.asarray(angle, float)[..., None] / 2
    vector = np.sin(half) * axis
    return np.concatenate([np.broadcast_to(np.cos(half), vector[..., :1].shape), vector], axis=-1)


def yaw(angle: np.ndarray | float) -> np.ndarray:
    """Return a counter-clockwise rotation about Z."""
    return about(UP, angle)


def between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the smallest rotation that turns the direction of `a` into that of `b`."""
    a, b = np.broadcast_arrays(unit(a), unit(b))
    q = np.concatenate([1 + np.sum(a * b, axis=-1, keepdims=True), np.cross(a, b)], axis=-1)
    opposite = q[..., 0] < 1e-12
    if opposite.any():
        aside = np.eye(3)[np.abs(a[opposite]).argmin(axis=-1)]
        q[opposite] = np.insert(np.cross(a[opposite], aside), 0, 0, axis=-1)
    return unit(q)


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    change = product(inverse(a), b)
    return 2 * np.arctan2(np.linalg.norm(change[..., 1:], axis=-1), np.abs(change[..., 0]))


def slerp(a: np.ndarray, b: np.ndarray, fraction: np.ndarray | float) -> np.ndarray:
    """Interpolate the short way from `a` to `b`. `fraction` lacks their last axis."""
    fraction = np.asarray(fraction)[..., None]
    cosine = np.sum(a * b, axis=-1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-6)
    return unit(
        np.sin((1 - fraction) * angle) * a + np.sin(fraction * angle) * np.copysign(1, cosine) * b
    )


def continuous(q: np.ndarray) -> np.ndarray:
    """Flip signs so that no quaternion is far from the one before it on the first axis."""
    flips = np.cumsum(np.sum(q[1:] * q[:-1], axis=-1, keepdims=True) < 0, axis=0)
    return np.concatenate([q[:1], np.where(flips % 2, -q[1:], q[1:])])
