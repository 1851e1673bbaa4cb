"""Orders points along a Hilbert curve, so that points next in order are close in space."""

from __future__ import annotations

import numpy as np

from ..compute.jit import helper, kernel, parallel
from ..compute.pool import threads_now

_BITS = 8  # For each axis, so a key has 24.
#: More points than this in one cell are sorted again, on a finer grid.
_MAX_TIE = 24
#: Up to this many points are sorted on coarser keys.
_FEW = 1024
#: Threads each sort a stretch of the curve. Dealing those out takes as long as the sort, so it
#: pays only with several, and each one has to look through all the keys.
_MIN_STRETCH, _FEWEST_STRETCHES, _MOST_STRETCHES = 8192, 4, 16
#: A *cube* is four float32: its low corner, and its cells a metre. Those are 0 if it is a point.
_SCALE = 3


@helper
def _spread(value: np.uint32) -> np.uint32:
    """Put two zero bits after each of the eight."""
    value = np.uint32((value | (value << 8)) & 0x00F00F)
    value = np.uint32((value | (value << 4)) & 0x0C30C3)
    return np.uint32((value | (value << 2)) & 0x249249)


@helper
def _key(x: np.uint32, y: np.uint32, z: np.uint32) -> np.uint32:
    """Return a cell's index on the curve (Skilling 2004), without branches so it vectorises."""
    zero = np.uint32(0)
    for level in range(_BITS - 1, 0, -1):
        bit = np.uint32(1 << level)
        lower = np.uint32(bit - 1)
        x = np.uint32(x ^ (lower if x & bit else zero))
        swap = zero if y & bit else np.uint32((x ^ y) & lower)
        x, y = np.uint32(x ^ (lower if y & bit else swap)), np.uint32(y ^ swap)
        swap = zero if z & bit else np.uint32((x ^ z) & lower)
        x, z = np.uint32(x ^ (lower if z & bit else swap)), np.uint32(z ^ swap)
    gray = np.uint32((_spread(x) << 2) | (_spread(y) << 1) | _spread(z))
    for shift in (1, 2, 4, 8, 16):
        gray = np.uint32(gray ^ (gray >> shift))
    return gray


@helper
def _extent(values: np.ndarray) -> tuple[np.float32, np.float32]:
    """Return the minimum of `values` and their range."""
    # Compared as sign-corrected integers, which vectorises where float min and max do not.
    raw = values.view(np.int32)
    low, high = np.int32(2**31 - 1), np.int32(-(2**31))
    for i in range(len(raw)):
        ordered = np.int32(raw[i] ^ ((raw[i] >> 31) & 0x7FFFFFFF))
        low, high = min(low, ordered), max(high, ordered)
    first = np.int32(low ^ ((low >> 31) & 0x7FFFFFFF)).view(np.float32)
    last = np.int32(high ^ ((high >> 31) & 0x7FFFFFFF)).view(np.float32)
    return first, last - first


@helper
def _cell(value: float, low: np.float32, scale: np.float32) -> np.uint32:
    cell = (value - low) * scale
    return np.uint32(np.int32(cell if cell >= 0 and cell < (1 << _BITS) else np.float32(0)))


@helper
def _fit(x: np.ndarray, y: np.ndarray, z: np.ndarray, cube: np.ndarray) -> None:
    """Make `cube` the bounding cube of some points."""
    (cube[0], width), (cube[1], depth), (cube[2], height) = _extent(x), _extent(y), _extent(z)
    side = max(width, depth, height)
    cube[_SCALE] = ((1 << _BITS) - 0.01) / side if 1e-30 < side < 1e30 else 0


@helper
def _fill_keys(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, cube: np.ndarray, unused: int, key: np.ndarray
) -> None:
    """Write each point's key, without its last `unused` bits."""
    x0, y0, z0, scale = cube[0], cube[1], cube[2], cube[_SCALE]
    for i in range(len(x)):
        cell = _key(_cell(x[i], x0, scale), _cell(y[i], y0, scale), _cell(z[i], z0, scale))
        key[i] = cell >> np.uint32(unused)


@helper
def _sort_by_keys(order: np.ndarray, keys: np.ndarray, digit: int) -> None:
    """Sort `order` and keys[0] by the latter, which have two digits of so many bits."""
    n, key, moved_key, moved = len(order), keys[0], keys[1], keys[2]
    # A stable radix sort.
    mask, shift, one = np.uint32((1 << digit) - 1), np.uint32(digit), np.uint32(1)
    lows, highs = np.zeros(1 << digit, np.uint32), np.zeros(1 << digit, np.uint32)
    for i in range(n):
        lows[key[i] & mask] += one
        highs[key[i] >> shift] += one
    before_low = before_high = 0
    for d in range(1 << digit):
        lows[d], before_low = before_low, before_low + lows[d]
        highs[d], before_high = before_high, before_high + highs[d]
    for i in range(n):
        value = key[i]
        at = lows[value & mask]
        lows[value & mask] = at + one
        moved_key[at], moved[at] = value, order[i]
    for i in range(n):
        value = moved_key[i]
        at = highs[value >> shift]
        highs[value >> shift] = at + one
        key[at], order[at] = value, moved[i]


@kernel
def _sort(
    points: np.ndarray, order: np.ndarray, keys: np.ndarray, total: int, cube: np.ndarray
) -> None:
    """Sort `order`, which lists all `total` points in turn, or those on a stretch of the curve.

    For a stretch, `cube` is that of all the points. It is work space too.
    """
    runs, is_first = [(0, len(order))], True
    while runs:
        start, stop = runs.pop()
        run = order[start:stop]
        size, coordinates = total if is_first else len(run), points
        if len(run) < total:
            coordinates = np.empty((3, len(run)), np.float32)
            for axis in range(3):
                for i in range(len(run)):
                    coordinates[axis, i] = points[axis, run[i]]
        x, y, z = coordinates[0, : len(run)], coordinates[1, : len(run)], coordinates[2, : len(run)]
        if size == len(run):
            _fit(x, y, z, cube)
        is_first = False
        if not cube[_SCALE]:
            continue
        key, digit = keys[0], 12 if size > _FEW else 6
        _fill_keys(x, y, z, cube, 3 * _BITS - 2 * digit, key)
        _sort_by_keys(run, keys, digit)
        i = 0
        while i + _MAX_TIE < len(run):
            end = i + 1
            if key[i] == key[i + _MAX_TIE]:
                while end < len(run) and key[end] == key[i]:
                    end += 1
                if end - i < size:
                    runs.append((start + i, start + end))
            i = end


@kernel
def _fit_all(points: np.ndarray, total: int, cube: np.ndarray) -> None:
    _fit(points[0, :total], points[1, :total], points[2, :total], cube)


@kernel
def _key_all(start: int, stop: int, points: np.ndarray, cube: np.ndarray, key: np.ndarray) -> None:
    x, y, z = points[0, start:stop], points[1, start:stop], points[2, start:stop]
    _fill_keys(x, y, z, cube, 0, key[start:stop])


def sort(points: np.ndarray, order: np.ndarray, keys: np.ndarray) -> None:
    """Fill `order` (n, uint32) with the Hilbert order of `points` (3 or more rows, n).

    `keys` is (3, n) uint32 work space. The order is the same on any number of threads.
    A cluster that falls in one cell is sorted again in its own bounds, so a straggler a thousand
    kilometres off costs one more pass instead of the whole ordering.
    """
    total, cube, key = len(order), np.zeros(4, np.float32), keys[0]
    stretches = min(threads_now(), total // _MIN_STRETCH, _MOST_STRETCHES)
    if stretches < _FEWEST_STRETCHES:
        order[:] = np.arange(total, dtype=np.uint32)
        _sort(points, order, keys, total, cube)
        return
    _fit_all(points, total, cube)
    parallel(_key_all, total, points, cube, key, grain=2 * _MIN_STRETCH)
    sample = np.sort(key[: total : total // (64 * stretches)])
    limits = [0, *sample[64 : 64 * stretches : 64].tolist(), 1 << 3 * _BITS]

    def sort_stretches(first: int, last: int) -> None:
        is_before = key[:total] < limits[first]
        own = np.flatnonzero(is_before != (key[:total] < limits[last]))
        start = np.count_nonzero(is_before)
        run = order[start : start + len(own)]
        run[:] = own
        _sort(points, run, np.empty((3, len(run)), np.uint32), total, cube.copy())

    parallel(sort_stretches, stretches, grain=1)
