"""Compiles kernels with Numba. With `parallel`, this is all that a module of kernels needs."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from . import kernel_cache
from .pool import THREADS as THREADS
from .pool import parallel as parallel

kernel_cache.install()


def _compiler(cache: bool = False, **hints: bool) -> Any:
    """Return a JIT decorator. Hints are only for speed, so any that Numba lacks are left out."""
    known = None
    with suppress(AttributeError):
        known = numba.njit(lambda: None).targetdescr.options
    hints["no_cfunc_wrapper"] = True
    options: dict[str, Any] = {name: hint for name, hint in hints.items() if hasattr(known, name)}
    if kernel_cache.is_shipped_numba():
        from .inlining import Compiler

        options["pipeline_class"] = Compiler
    return numba.njit(cache=cache, nogil=cache, error_model="numpy", **options)


_INNER = {"no_cpython_wrapper": True}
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


def aligned(*shape: int) -> np.ndarray:
    """Return a zeroed float32 array that starts on a cache line, so no lanes straddle two."""
    size = math.prod(shape)
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(shape)
