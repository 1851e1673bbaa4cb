"""Wireframes of the primitives, for the viewport."""

from __future__ import annotations

import numpy as np

_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], float)
_ANGLES = np.arange(64) * np.pi / 32
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def _loop(points: np.ndarray, z: float) -> np.ndarray:
    raised = np.insert(points, 2, z, axis=1)
    return np.stack([raised, np.roll(raised, -1, axis=0)], axis=1)


def _prism(outline: np.ndarray) -> np.ndarray:
    low, high = _loop(outline, -1), _loop(outline, 1)
    uprights = np.stack([low[:, 0], high[:, 0]], axis=1)[:: len(outline) // 4]
    return np.concatenate([low, high, uprights])


def wireframe(shape: str, endless: bool = False) -> np.ndarray:
    """Return the ends (n, 2, 3) of segments that outline a primitive spanning -1 to 1."""
    if shape == "sphere":
        return np.concatenate([np.roll(_loop(_CIRCLE, 0), turn, axis=2) for turn in range(3)])
    if shape != "plane":
        return _prism(_CIRCLE if shape == "cylinder" else _SQUARE)
    square = _loop(_SQUARE, 0)
    if not endless:
        return square
    # Dashes that run outwards, and a stalk on the open side.
    dashes = [square[:, :1] * [[start], [start + 0.15]] for start in (1.1, 1.4, 1.7)]
    return np.concatenate([square, *dashes, [[[0, 0, 0], [0, 0, 1]]]])
