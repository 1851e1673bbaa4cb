"""Masks of cells."""

from __future__ import annotations

import numpy as np


def dilated(mask: np.ndarray, cells: int) -> np.ndarray:
    """Return a mask grown by so many cells along each axis."""
    result = mask.copy()
    for axis in (0, 1, 2) * cells:
        along = np.moveaxis(result, axis, 0)
        along[1:] |= along[:-1]
        along[:-1] |= along[1:]
    return result
