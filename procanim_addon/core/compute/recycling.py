"""Hands out large arrays in memory that earlier frames have finished with.

The system maps a new large array afresh and clears it page by page, which can take longer than the
kernel that fills it.
"""

from __future__ import annotations

import math
import weakref

import numpy as np

from .jit import parallel

#: A new buffer is this many times the size asked for, since smoke grows from frame to frame.
#: Pages that are never touched take no memory, so a small one has as much again: up to so many.
_HEADROOM, _MOST_EXTRA = 1.4, 2**24
#: A buffer of over this many times the size asked for is given back.
_MAX_WASTE = 4
#: Values that are worth a thread when they are cleared.
_GRAIN = 2**20


class Recycler:
    """A source of arrays by name. A buffer is used again once no view of its last array is left."""

    def __init__(self) -> None:
        self._lent: dict[str, list[tuple[np.ndarray, weakref.ref[np.ndarray]]]] = {}

    def zeros(self, name: str, *shape: int) -> np.ndarray:
        """Return what `jit.aligned` does. Call it from one thread only."""
        array = self.empty(name, *shape)
        parallel(_clear, array.size, array.reshape(-1), grain=_GRAIN)
        return array

    def empty(self, name: str, *shape: int) -> np.ndarray:
        """As `zeros`, but it holds whatever it last did."""
        size, busy, spare = math.prod(shape), [], None
        for buffer, last in self._lent.get(name, ()):
            if last() is not None:
                busy.append((buffer, last))
            elif size <= len(buffer) <= _MAX_WASTE * size + 16:
                spare = buffer
        self._lent[name] = busy
        if spare is None:
            # Not `aligned`, since NumPy 1 asks for huge pages only for what it does not clear.
            spare = np.empty(int(_HEADROOM * size) + min(size, _MOST_EXTRA) + 16, np.float32)
            spare = spare[-spare.ctypes.data % 64 // 4 :]
        # Through a memoryview, so that views keep this array alive, and not just the buffer.
        array = np.frombuffer(spare[:size].data, np.float32)
        busy.append((spare, weakref.ref(array)))
        return array.reshape(shape)


def _clear(start: int, stop: int, values: np.ndarray) -> None:
    values[start:stop] = 0
