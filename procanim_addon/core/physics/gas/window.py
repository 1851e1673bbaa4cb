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
_MIN_PADDING, _PADDING = 6, 0.2
#: A new window has half as much again, and at least these cells, or it would be new in every step.
_MIN_SPARE = 4
#: The transforms along X and Y are fastest for lengths with small prime factors.
_LENGTHS = np.unique([4 * 2**a * 3**b * 5**c for a, b, c in np.ndindex(12, 5, 4)])
#: A row along Z wastes nothing if, with its ghost cells, it fills whole groups of SIMD lanes.
_GHOSTS, _LANES = 3, 16
#: A window shrinks along an axis once it is this many times as long as a new one would be.
_LOOSE = 1.25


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


def padding(width: float) -> int:
    """Return the cells of air to keep on each side of smoke that is so many cells wide."""
    return max(_MIN_PADDING, math.ceil(_PADDING * width))


def margins(width: np.ndarray) -> np.ndarray:
    """Return about how many cells longer a window is than smoke that is so many cells wide."""
    return 3 * np.maximum(_MIN_PADDING, np.ceil(_PADDING * width))


def smallest(domain: Domain) -> Domain:
    """Return a window for a gas that holds nothing, in the middle of the whole domain's floor."""
    middle = np.array(domain.whole.shape) * (1, 1, 0) // 2
    return fitted(domain.whole, np.array([middle, middle + 1]), _MIN_PADDING, keep=False)


def fitted(window: Domain, box: np.ndarray, pad: int, keep: bool = True) -> Domain:
    """Return a window that holds a box and `pad` cells round it; if it will do, the same one."""
    whole, present = window.whole, box_of(window)
    spare = max(pad // 2, _MIN_SPARE)
    wanted = _grown(box, pad + spare, whole)
    lengths = np.minimum(_good_lengths(wanted[1] - wanted[0]), whole.shape)
    loose = (window.shape > _LOOSE * lengths) | (not keep)
    if not (loose.any() or _sticks_out(_grown(box, pad, whole), present).any()):
        return window
    # A side that will soon be short moves now too. What rounding adds goes where room was short.
    below, above = _sticks_out(_grown(box, pad + spare // 2, whole), present)
    extra = lengths - (wanted[1] - wanted[0])
    low = wanted[0] - np.where(below == above, extra // 2, extra * below)
    low = np.clip(low, 0, whole.shape - lengths)
    return whole.window(*np.where(loose | below | above, [low, low + lengths], present))


def _grown(box: np.ndarray, cells: int, whole: Domain) -> np.ndarray:
    return np.minimum(np.maximum(box + np.array([[-cells], [cells]]), 0), whole.shape)


def _sticks_out(box: np.ndarray, of: np.ndarray) -> np.ndarray:
    return np.array([box[0] < of[0], box[1] > of[1]])


def _good_lengths(cells: np.ndarray) -> np.ndarray:
    high = -(-(cells[2] + _GHOSTS) // _LANES) * _LANES - _GHOSTS
    return np.append(_LENGTHS[np.searchsorted(_LENGTHS, cells[:2])], high)
