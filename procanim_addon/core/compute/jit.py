"""Compiles kernels with Numba, and spreads them over the cores."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from . import kernel_cache

kernel_cache.install()


def _compiler(cache: bool = False, **hints: bool) -> Any:
    """Return a JIT decorator. Hints are only for speed, so any that Numba lacks are left out."""
    known = None
    with suppress(AttributeError):
        known = numba.njit(lambda: None).targetdescr.options
    hints = {name: value for name, value in hints.items() if hasattr(known, name)}
    return numba.njit(cache=cache, nogil=cache, error_model="numpy", **hints)


_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
#: For functions that Python calls. Without the GIL, the writer and the watchdog run meanwhile.
kernel = _compiler(cache=True)
#: For functions that only kernels call, which may take and return lanes.
helper = _compiler(forceinline=True, **_INNER)
#: As `kernel` and `helper`, for code that allocates nothing and hands arrays from call to call:
#: counting references to them would have the threads fight over the counters.
bare_kernel = _compiler(cache=True, _nrt=False)
bare_helper = _compiler(forceinline=True, _nrt=False, **_INNER)
#: A bare helper too large to copy into each caller.
routine = _compiler(_nrt=False, **_INNER)

THREADS: int = numba.config.NUMBA_NUM_THREADS
_pool = ThreadPoolExecutor(max(THREADS - 1, 1))


def parallel(function: Callable[..., Any], count: int, *args: Any, grain: int) -> None:
    """Call `function(start, stop, *args)` on pieces of range(count) no smaller than `grain`.

    Threads take pieces as they fall idle, since the cost of a piece varies with density and one
    core is often busy writing. Each item's result must not depend on the piece that it falls in.
    """
    size, ends = max(grain, -(-count // (6 * THREADS))), [0]
    while left := count - ends[-1]:
        # The last pieces are smaller, so that no thread waits long for another to finish.
        ends.append(ends[-1] + min(max(left // (2 * THREADS), grain), size, left))
    pieces = iter(list(itertools.pairwise(ends)))

    def work() -> None:
        for start, stop in pieces:
            function(start, stop, *args)

    others = [_pool.submit(work) for _ in range(min(THREADS, count // size) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()


def aligned(*shape: int) -> np.ndarray:
    """Return a zeroed float32 array that starts on a cache line, so no lanes straddle two."""
    size = math.prod(shape)
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(shape)
