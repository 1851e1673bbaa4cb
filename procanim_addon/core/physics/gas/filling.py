"""Allocates, fills and copies a gas's tables on all cores."""

from __future__ import annotations

import math

import numpy as np

from ...compute.jit import aligned, bare_kernel, parallel

#: Values that are worth a thread.
_GRAIN = 50_000
#: So many values always get new pages, which the system clears as they are first touched.
_MAPPED = 2**23
#: The values in the smallest page of memory, and the pages that are worth a thread.
_PAGE, _PAGES = 1024, 256
_NOTHING = np.zeros(0, np.float32)


def uncleared(*shape: int) -> np.ndarray:
    """Return what `jit.aligned` does, but holding anything."""
    size = math.prod(shape)
    spare = np.empty(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(shape)


def zeros(*shape: int) -> np.ndarray:
    """Return what `jit.aligned` does, which would clear used memory on one thread."""
    if math.prod(shape) >= _MAPPED:
        return aligned(*shape)
    fill(table := uncleared(*shape), 0)
    return table


def fill(target: np.ndarray, value: float) -> None:
    """Set all of a contiguous float32 array."""
    parallel(_set, target.size, target.reshape(-1), _NOTHING, float(value), grain=_GRAIN)


def copy(target: np.ndarray, source: np.ndarray) -> None:
    """Copy between contiguous float32 arrays of one shape."""
    parallel(_set, target.size, target.reshape(-1), source.reshape(-1), 0.0, grain=_GRAIN)


def map_pages(target: np.ndarray) -> None:
    """Write to each page of a contiguous float32 array that holds nothing yet.

    The system then clears new pages on all cores. If each piece of a kernel wrote a little to every
    page, they would all wait while the first had them cleared in turn.
    """
    parallel(_touch, target.size // _PAGE, target.reshape(-1), grain=_PAGES)


@bare_kernel
def _touch(start: int, stop: int, target: np.ndarray) -> None:
    for page in range(start, stop):
        target[page * _PAGE] = 0


@bare_kernel
def _set(start: int, stop: int, target: np.ndarray, source: np.ndarray, value: float) -> None:
    for n in range(np.uint64(start), np.uint64(stop)):
        target[n] = source[n] if len(source) else np.float32(value)
