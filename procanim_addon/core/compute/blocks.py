"""Runs several kernels in turn on blocks of columns small enough to stay in a core's cache."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from .jit import aligned, parallel
from .lanes import WIDTH

BLOCK = 16384
Result = TypeVar("Result")


class Blocks:
    """Runs work block by block, with a scratch table of (rows, block width) for each thread."""

    def __init__(self, rows: int) -> None:
        self._rows, self._local = rows, threading.local()

    def run(
        self,
        work: Callable[[int, int, np.ndarray], Result],
        start: int,
        stop: int,
        size: int = BLOCK,
    ) -> list[Result]:
        """Call `work(first, last, scratch)` on each block and return the results in block order."""
        firsts = range(start, stop, size)
        results: dict[int, Result] = {}

        def run_range(low: int, high: int) -> None:
            if not hasattr(self._local, "table"):
                # Rows a power of two apart would all fall in the same few cache sets.
                self._local.table = aligned(self._rows, BLOCK + WIDTH)
            for first in firsts[low:high]:
                results[first] = work(first, min(first + size, stop), self._local.table)

        parallel(run_range, len(firsts), grain=1)
        return [results[first] for first in firsts]
