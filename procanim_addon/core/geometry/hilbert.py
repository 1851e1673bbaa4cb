"""Orders points along a Hilbert curve, so that points next in order are close in space."""

from __future__ import annotations

import numpy as np

from ..compute.jit import helper, kernel

_BITS = 8  # For each axis, so a key has 24.
#: More points than this in one cell are sorted again, on a finer grid.
_MAX_TIE = 24
#: Up to this many points are sorted on coarser keys.
_FEW = 1024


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


@kernel
def _sort_run(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, order: np.ndarray, keys: np.ndarray
) -> bool:
    """Sort `order` by the keys of x, y, z in their own bounding cube; False if that is a point.

    `keys` is (3, at least len(order)) of work space, and its first row returns the sorted keys.
    """
    n = len(order)
    (x0, width), (y0, depth), (z0, height) = _extent(x), _extent(y), _extent(z)
    side = max(width, depth, height)
    if not 1e-30 < side < 1e30:
        return False
    scale = np.float32(((1 << _BITS) - 0.01) / side)
    digit = 12 if n > _FEW else 6
    key, moved_key, moved = keys[0], keys[1], keys[2]
    unused = 3 * _BITS - 2 * digit
    for i in range(n):
        cell = _key(_cell(x[i], x0, scale), _cell(y[i], y0, scale), _cell(z[i], z0, scale))
        key[i] = cell >> np.uint32(unused)

    # A stable radix sort of two digits.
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
    return True


@kernel
def sort(points: np.ndarray, order: np.ndarray, keys: np.ndarray) -> None:
    """Fill `order` (n, uint32) with the Hilbert order of `points` (3 or more rows, n).

    `keys` is (3, n) uint32 work space.
    A cluster that falls in one cell is sorted again in its own bounds, so a straggler a thousand
    kilometres off costs one more pass instead of the whole ordering.
    """
    n = len(order)
    for i in range(n):
        order[i] = i
    runs = [(0, n)]
    while runs:
        start, stop = runs.pop()
        run = order[start:stop]
        coordinates = points
        if len(run) < n:
            coordinates = np.empty((3, len(run)), np.float32)
            for axis in range(3):
                for i in range(len(run)):
                    coordinates[axis, i] = points[axis, run[i]]
        x, y, z = coordinates[0, : len(run)], coordinates[1, : len(run)], coordinates[2, : len(run)]
        if not _sort_run(x, y, z, run, keys):
            continue
        key = keys[0]
        i = 0
        while i + _MAX_TIE < len(run):
            end = i + 1
            if key[i] == key[i + _MAX_TIE]:
                while end < len(run) and key[end] == key[i]:
                    end += 1
                if end - i < len(run):
                    runs.append((start + i, start + end))
            i = end
