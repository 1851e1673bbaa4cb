"""Slab decomposition: threads share a grid's kernels by slabs, which are its slices along X."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from ...compute import pool
from ...compute.jit import aligned, parallel
from ...compute.vectors import Record
from .layout import table_width

#: The fewest cells for a thread. Waking one for fewer costs more than it saves.
GRAIN = 60_000
#: The kernels that take a work table do so many times as much for each cell.
_HEAVIER = 6


class SlabExecutor:
    """Runs kernels over ranges of a grid's slabs, on the thread pool."""

    def __init__(self, grid: Record, work_rows: int = 0, work_columns: int = 0) -> None:
        """Size each thread's work table. Without `work_columns`, a row holds one slab."""
        self.grid, self._local = grid, threading.local()
        self._work_shape = work_rows, work_columns or table_width(grid, slabs=1)
        self._grain = -(-GRAIN // int(grid["count"][1] * grid["count"][2]))

    def run(self, function: Callable[..., Any], count: int, *args: Any) -> None:
        """Call `function(start, stop, grid, *args)` on pieces of `count` slabs."""
        parallel(function, count, self.grid, *args, grain=self._grain)

    def run_blocks(self, function: Callable[..., Any], slabs: int, *args: Any) -> None:
        """As `run` on the whole grid, but `start` and `stop` count blocks of so many slabs."""
        count = -(-int(self.grid["count"][0]) // slabs)
        parallel(function, count, self.grid, *args, grain=-(-self._grain // slabs))

    def run_with_work(self, function: Callable[..., Any], count: int, *args: Any) -> None:
        """Call `function(start, stop, grid, work, *args)`, with a work table for each thread."""

        def run_piece(start: int, stop: int) -> None:
            if not hasattr(self._local, "work"):
                self._local.work = aligned(*self._work_shape)
            function(start, stop, self.grid, self._local.work, *args)

        # In few pieces, since some kernels first work through the slabs before their own; but no
        # fewer than there are threads.
        threads = pool.threads_now()
        grain = max(min(self._grain, count // threads), count // (4 * threads))
        parallel(run_piece, count, grain=max(grain, -(-self._grain // _HEAVIER)))
