"""Slab decomposition: threads share a grid's kernels by slabs, which are its slices along X.

A pass over a grid lasts milliseconds, and threads can begin it only one by one, under the GIL. So
it has no more pieces than can start in time to help, and each is shorter than the one before.
"""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

from ...compute import pool
from ...compute.jit import aligned
from ...compute.vectors import Record
from .layout import table_width

#: In nanoseconds: to wake the first helper and to hear from the last, and to start each piece.
_WAKING, _STARTING = 70_000, 16_000
#: The most pieces for each thread. Kernels with a work table may redo the slabs before their own.
_PIECES, _PIECES_WITH_WORK = 8, 4


def share(
    function: Callable[..., Any], count: int, *args: Any, cost: float, most: int = _PIECES
) -> None:
    """As `pool.parallel`, for items that take about `cost` nanoseconds in all."""
    threads = pool.threads_now()
    wanted = 1 + int(math.sqrt(2 * max(cost - _WAKING, 0) / _STARTING))
    pieces = _tapered(int(count), min(wanted, most * threads) if threads > 1 else 1)
    pool.run_pieces(function, pieces, min(threads, len(pieces)), args)


@functools.lru_cache(256)
def _tapered(count: int, pieces: int) -> pool.Pieces:
    """Cut ever shorter pieces from both ends in turn, as the smoke in the middle costs most."""
    result, low, high = [], 0, count
    for left in range(min(pieces, count), 0, -1):
        if size := min(max(round(2 * (high - low) / (left + 1)), 1), high - low):
            result.append((low, low + size) if left % 2 else (high - size, high))
            low, high = (low + size, high) if left % 2 else (low, high - size)
    return tuple(result)


class SlabExecutor:
    """Runs kernels over ranges of a grid's slabs. A `cost` is roughly their nanoseconds a cell."""

    def __init__(self, grid: Record, work_rows: int = 0, work_columns: int = 0) -> None:
        """Size each thread's work table. Without `work_columns`, a row holds one slab."""
        self.grid, self._local = grid, threading.local()
        self._work_shape = work_rows, work_columns or table_width(grid, slabs=1)
        self._slabs, y, z = grid["count"].tolist()
        self._slab_cells = y * z

    def run(self, function: Callable[..., Any], count: int, *args: Any, cost: float = 1) -> None:
        """Call `function(start, stop, grid, *args)` on pieces of `count` slabs."""
        share(function, count, self.grid, *args, cost=cost * count * self._slab_cells)

    def run_blocks(
        self, function: Callable[..., Any], slabs: int, *args: Any, cost: float = 1
    ) -> None:
        """As `run` on the whole grid, but `start` and `stop` count blocks of so many slabs."""
        self.run(function, -(-self._slabs // slabs), *args, cost=cost * slabs)

    def run_with_work(
        self, function: Callable[..., Any], count: int, *args: Any, cost: float
    ) -> None:
        """Call `function(start, stop, grid, work, *args)`, with a work table for each thread."""

        def run_piece(start: int, stop: int) -> None:
            if not hasattr(self._local, "work"):
                self._local.work = aligned(*self._work_shape)
            function(start, stop, self.grid, self._local.work, *args)

        share(run_piece, count, cost=cost * count * self._slab_cells, most=_PIECES_WITH_WORK)
