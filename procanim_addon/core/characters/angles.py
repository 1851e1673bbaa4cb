"""Converts quaternions to and from Blender's rotation modes, a row for each frame."""

from __future__ import annotations

import numpy as np

from . import quaternions


def to_quaternions(mode: str, values: np.ndarray) -> np.ndarray:
    """Convert values of `mode`, which is QUATERNION, AXIS_ANGLE or an Euler order.

    Blender takes zeros for no rotation.
    """
    if mode == "QUATERNION":
        given = values
    elif mode == "AXIS_ANGLE":
        given = quaternions.about(quaternions.unit(values[:, 1:]), values[:, 0])
    else:
        first, second, third = (quaternions.about(np.eye(3)[i], values[:, i]) for i in _axes(mode))
        given = quaternions.product(third, quaternions.product(second, first))
    return np.where(given.any(axis=1, keepdims=True), quaternions.unit(given), quaternions.IDENTITY)


def from_quaternions(mode: str, q: np.ndarray) -> np.ndarray:
    """Convert to values of `mode` that stay continuous, and so may pass a whole turn."""
    q = quaternions.continuous(q * np.copysign(1, q[0, 0]))
    if mode == "QUATERNION":
        return q
    return _axis_angle(q) if mode == "AXIS_ANGLE" else _euler(_axes(mode), q)


def _axes(order: str) -> list[int]:
    return ["XYZ".index(letter) for letter in order]


def _axis_angle(q: np.ndarray) -> np.ndarray:
    has_axis = np.linalg.norm(q[:, 1:], axis=1) > 1e-9
    if not has_axis.any():
        return np.tile([0.0, 0.0, 1.0, 0.0], (len(q), 1))
    # A frame with no rotation has no axis of its own, and keeps the last one.
    own = quaternions.continuous(quaternions.unit(q[has_axis, 1:]))
    axes = own[np.maximum(np.cumsum(has_axis) - 1, 0)]
    angles = 2 * np.unwrap(np.arctan2(np.sum(q[:, 1:] * axes, axis=1), q[:, 0]))
    return np.column_stack([angles, axes])


def _euler(axes: list[int], q: np.ndarray) -> np.ndarray:
    """Return continuous Euler angles.

    They come from the half sum and half difference of the outer angles, which gimbal lock leaves
    exact.
    """
    i, j, k = axes
    sign = (i - j) * (j - k) * (k - i) // 2
    w, x, y, z = q[:, 0], q[:, 1 + i], q[:, 1 + j], q[:, 1 + k] * sign
    a, b, c, d = w - y, x + z, y + w, z - x
    middle = 2 * np.arctan2(np.hypot(c, d), np.hypot(a, b)) - np.pi / 2
    total, difference = np.arctan2(b, a), np.arctan2(d, c)
    one = np.column_stack([total - difference, middle, (total + difference) * sign])
    other = one * (1, -1, 1) + np.pi

    def size(angles: np.ndarray) -> np.ndarray:
        return np.abs(_wrapped(angles)).sum(axis=1)

    swaps = np.cumsum(size(other[1:] - one[:-1]) < size(one[1:] - one[:-1]))
    chosen = np.where(np.insert(swaps, 0, 0)[:, None] % 2, other, one)
    return np.unwrap(_wrapped(chosen), axis=0)[:, np.argsort(axes)]


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return angles - 2 * np.pi * np.round(angles / (2 * np.pi))
