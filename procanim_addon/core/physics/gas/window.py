"""Chooses the window: the part of a domain that a gas fills. No Numba here.

A box of cells is an int array (2, 3) of indices in the whole domain: its first cell, and the one
after its last.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from .domain import Domain

#: A domain with no more cells is always filled, since a window would save next to nothing.
SMALL_DOMAIN = 40**3
#: The air round the smoke, for the return flow: the fewest cells, and a share of the smoke's width.
_MIN_PADDING, _PADDING = 8, 0.2
#: The transforms along X and Y are fastest for lengths with small prime factors.
_LENGTHS = np.unique([4 * 2**a * 3**b * 5**c for a, b, c in np.ndindex(12, 5, 4)])
#: A window shrinks along an axis once it is this many times as long as a new one would be.
_LOOSE = 1.3


def box_of(window: Domain) -> np.ndarray:
    return np.array([window.first, np.add(window.first, window.shape)])


def box_round(domain: Domain, points: np.ndarray) -> np.ndarray | None:
    """Return the box round world points (n, 3), cut off at the whole domain's sides, or None."""
    whole, points = domain.whole, points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return None
    cells = whole.direction(points - whole.to_world[:3, 3]) / whole.cell
    box = np.clip([np.floor(cells.min(axis=0)), np.floor(cells.max(axis=0)) + 1], 0, whole.shape)
    return box.astype(int) if (box[0] < box[1]).all() else None


def corners(domain: Domain, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the world points (8, 3) at the corners of a box in a domain's space, in metres."""
    local = np.array(list(itertools.product(*zip(low, high, strict=True))))
    return local @ domain.to_world[:3, :3].T + domain.to_world[:3, 3]


def union(*boxes: np.ndarray | None) -> np.ndarray | None:
    given = np.array([box for box in boxes if box is not None])
    return np.array([given[:, 0].min(axis=0), given[:, 1].max(axis=0)]) if len(given) else None


def intersection(one: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    box = np.array([np.maximum(one[0], other[0]), np.minimum(one[1], other[1])])
    return box if (box[0] < box[1]).all() else None


def slices(box: np.ndarray, first: np.ndarray | tuple[int, ...]) -> tuple[slice, ...]:
    """Return where a box is in an array that starts at the index `first`."""
    return tuple(map(slice, *(box - first).tolist()))


def padding(extents: np.ndarray) -> int:
    """Return the cells of air to keep on each side of smoke that fills a box of these extents."""
    return max(_MIN_PADDING, math.ceil(_PADDING * sorted(extents)[1]))


def smallest(domain: Domain) -> Domain:
    """Return a window for a gas that holds nothing, in the middle of the whole domain's floor."""
    middle = np.array(domain.whole.shape) * (1, 1, 0) // 2
    return fitted(domain.whole, np.array([middle, middle + 1]), keep=False)


def fitted(window: Domain, box: np.ndarray, travel: float = 0.0, keep: bool = True) -> Domain:
    """Return a window that holds a box with its padding; with `keep`, this one if it will do.

    `travel` is how many cells the smoke may cross before the next fit.
    """
    whole, present = window.whole, box_of(window)
    pad = max(padding(box[1] - box[0]), math.ceil(travel) + 2)
    wanted, new = np.clip(box + np.array([[-pad], [pad]]), 0, whole.shape), present.copy()
    for axis, count in enumerate(whole.shape):
        (low, high), (start, stop) = wanted[:, axis], present[:, axis]
        # With room to spare, or it would be made anew in every step.
        length = min(_good_length(high - low + pad // 2, axis), count)
        below, above = low < start, high > stop
        if keep and not (below or above) and stop - start <= _LOOSE * length:
            continue
        spare = length - (high - low)
        start = low - (spare // 2 if below == above else spare * below)
        new[0, axis] = min(max(start, 0), count - length)
        new[1, axis] = new[0, axis] + length
    return window if (new == present).all() else whole.window(*new)


def _good_length(cells: int, axis: int) -> int:
    if axis == 2:  # With its ghost cells, a row fills whole groups of lanes.
        return -(-(cells + 3) // 16) * 16 - 3
    return int(_LENGTHS[np.searchsorted(_LENGTHS, cells)])
