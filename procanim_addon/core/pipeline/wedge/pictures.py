"""Layout and pixel operations for a wedge's sheet. A picture is floats as (height, width, 3)."""

from __future__ import annotations

import math

import numpy as np

#: A grid with more rows or columns would have cells too small to read, so it is made square.
_MAX_SIDE = 16


def columns(counts: list[int]) -> int:
    """Return the number of grid columns for settings with `counts` values each.

    Where possible, a column has the same values of the last settings throughout.
    """
    counts, total = [count for count in counts if count > 1], math.prod(counts)
    if len(counts) < 2:
        return total if total <= 3 else math.ceil(math.sqrt(total))
    choices = (math.prod(counts[first:]) for first in range(1, len(counts)))
    across = min(choices, key=lambda across: abs(math.log(across * across / total)))
    return across if max(across, total // across) <= _MAX_SIDE else columns([total])


def spread(frames: range, count: int) -> list[int]:
    """Return `count` evenly spaced frames, ending on the last: at the start all look alike."""
    return sorted({frames[math.ceil(len(frames) * (n + 1) / count) - 1] for n in range(count)})


def resized(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize with a box filter, so that specks dim and do not vanish."""
    for axis, new in enumerate((height, width)):
        if (old := picture.shape[axis]) != new:
            edges = np.linspace(0, old, new + 1)[:, None]
            cover = np.diff(np.clip(edges - np.arange(old), 0, 1), axis=0) * (new / old)
            summed = np.tensordot(cover.astype(np.float32), picture, (1, axis))
            picture = np.moveaxis(summed, 0, axis)
    return picture


def paint(canvas: np.ndarray, left: int, top: int, mask: np.ndarray, colour: tuple) -> None:
    """Blend a colour onto the canvas through a mask, which is cut off at the canvas's edges."""
    area = canvas[top : top + mask.shape[0], left : left + mask.shape[1]]
    area += mask[: area.shape[0], : area.shape[1], None] * (np.array(colour, np.float32) - area)
