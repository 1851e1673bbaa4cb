"""Where a wedge's pictures go and which they are. A picture is floats as (height, width, 3)."""

from __future__ import annotations

import math

import numpy as np

#: A grid with more rows or columns would have cells too small to read, so it is made square.
_LONGEST_SIDE = 16


def columns(counts: list[int]) -> int:
    """For settings with so many values each: a column keeps the last ones' values throughout."""
    counts, total = [count for count in counts if count > 1], math.prod(counts)
    if len(counts) < 2:
        return total if total <= 3 else math.ceil(math.sqrt(total))
    choices = (math.prod(counts[first:]) for first in range(1, len(counts)))
    across = min(choices, key=lambda across: abs(math.log(across * across / total)))
    return across if max(across, total // across) <= _LONGEST_SIDE else columns([total])


def spread(frames: range, count: int) -> list[int]:
    """Evenly through the shot, up to its end. At its start all variants look alike."""
    return sorted({frames[math.ceil(len(frames) * (n + 1) / count) - 1] for n in range(count)})


def resized(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Each new pixel is the mean of the area that it covers, so specks dim and do not vanish."""
    for axis, new in enumerate((height, width)):
        if (old := picture.shape[axis]) != new:
            edges = np.linspace(0, old, new + 1)[:, None]
            cover = np.diff(np.clip(edges - np.arange(old), 0, 1), axis=0) * (new / old)
            summed = np.tensordot(cover.astype(np.float32), picture, (1, axis))
            picture = np.moveaxis(summed, 0, axis)
    return picture


def paint(canvas: np.ndarray, left: int, top: int, mask: np.ndarray, colour: tuple) -> None:
    """Lay a colour on through a mask, which is cut off at the canvas's edges."""
    area = canvas[top : top + mask.shape[0], left : left + mask.shape[1]]
    area += mask[: area.shape[0], : area.shape[1], None] * (np.array(colour, np.float32) - area)
