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
    """Each thread has a table of `rows` by a block's width to hand from kernel to kernel."""

    def __init__(self, rows: int) -> None:
        self._rows, self._own = rows, threading.local()

    def run(
        self,
        work: Callable[[int, int, np.ndarray], Result],
        start: int,
        stop: int,
        size: int = BLOCK,
    ) -> list[Result]:
        """The results of `work(first, last, table)`, in order, whatever the threads."""
        firsts = range(start, stop, size)
        results: dict[int, Result] = {}

        def some(low: int, high: int) -> None:
            if not hasattr(self._own, "table"):
                # Rows a power of two apart would all fall in the same few cache sets.
                self._own.table = aligned(self._rows, BLOCK + WIDTH)
            for first in firsts[low:high]:
                results[first] = work(first, min(first + size, stop), self._own.table)

        parallel(some, len(firsts), grain=1)
        return [results[first] for first in firsts]
