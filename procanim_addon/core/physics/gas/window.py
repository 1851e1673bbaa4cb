"""Chooses the window: the part of a domain that a gas fills. No Numba here.

A box of cells is an int array (2, 3) of indices in the whole domain: its first cell, and the one
after its last.
"""

from __future__ import annotations

import bisect
import functools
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
_LENGTHS = sorted(4 * 2**a * 3**b * 5**c for a, b, c in np.ndindex(12, 5, 4))
#: A row along Z wastes nothing if, with its ghost cells, it fills whole groups of SIMD lanes.
_GHOSTS, _LANES = 3, 16
#: A window shrinks along an axis once it is this many times as long as a new one would be.
_LOOSE = 1.25


def box_of(window: Domain) -> np.ndarray:
    return np.array([window.first, np.add(window.first, window.shape)])


def box_round(domain: Domain, points: np.ndarray) -> np.ndarray | None:
    """Return the box round world points (n, 3), cut off at the whole domain's sides, or None."""
    if not len(points) or not len(points := points[np.isfinite(points).all(axis=1)]):
        return None
    whole = domain.whole
    cells = np.floor(whole.direction(points - whole.to_world[:3, 3]) / whole.cell)
    box = np.minimum(np.maximum([cells.min(axis=0), cells.max(axis=0) + 1], 0), whole.shape)
    return box.astype(int) if (box[0] < box[1]).all() else None


def corners(domain: Domain, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the world points (8, 3) at the corners of a box in a domain's space, in metres."""
    local = np.array(list(itertools.product(*zip(low, high, strict=True))))
    return local @ domain.to_world[:3, :3].T + domain.to_world[:3, 3]


def union(*boxes: np.ndarray | None) -> np.ndarray | None:
    given = [box for box in boxes if box is not None]
    return functools.reduce(_round_both, given) if given else None


def _round_both(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    box = np.maximum(one, other)
    np.minimum(one[0], other[0], out=box[0])
    return box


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
    spare, ends, moves = max(pad // 2, _MIN_SPARE), [], False
    # In plain Python, since it runs before every step.
    for axis, held in enumerate(box.T.tolist()):
        count, first = window.whole.shape[axis], window.first[axis]
        present = first, first + window.shape[axis]
        low, high = _grown(held, pad + spare, count)
        length = min(_good_length(high - low, axis), count)
        is_loose = window.shape[axis] > _LOOSE * length or not keep
        moves |= is_loose or any(_sticks_out(_grown(held, pad, count), present))
        # A side that will soon be short moves now too. What rounding adds goes where it was short.
        below, above = _sticks_out(_grown(held, pad + spare // 2, count), present)
        extra = length - (high - low)
        low = min(max(low - (extra // 2 if below == above else extra * below), 0), count - length)
        ends.append((low, low + length) if is_loose or below or above else present)
    return window.window(*np.array(ends).T) if moves else window


def _grown(ends: list[int], cells: int, count: int) -> tuple[int, int]:
    return min(max(ends[0] - cells, 0), count), min(max(ends[1] + cells, 0), count)


def _sticks_out(ends: tuple[int, int], of: tuple[int, int]) -> tuple[bool, bool]:
    return ends[0] < of[0], ends[1] > of[1]


def _good_length(cells: int, axis: int) -> int:
    if axis < 2:
        return _LENGTHS[bisect.bisect_left(_LENGTHS, cells)]
    return -(-(cells + _GHOSTS) // _LANES) * _LANES - _GHOSTS
