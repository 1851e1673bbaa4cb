"""Masks of cells."""

from __future__ import annotations

import numpy as np


def dilated(mask: np.ndarray, cells: int, axes: tuple[int, ...] = (0, 1, 2)) -> np.ndarray:
    """Return a mask grown by so many cells along some axes. Of numbers, the greatest spread."""
    result = mask.copy()
    for axis in axes:
        along, reach = result.swapaxes(0, axis), 0
        while step := min(reach + 1, cells - reach):
            np.maximum(along[step:], along[:-step], out=along[step:])
            np.maximum(along[:-step], along[step:], out=along[:-step])
            reach += step
    return result
