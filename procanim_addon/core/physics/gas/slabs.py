"""Spreads a kernel over a grid's slabs: its layers along X."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ...compute.jit import THREADS, aligned, bare_helper, parallel
from ...compute.lane_memory import prefetch
from ...compute.lanes import WIDTH, lane_numbers, scratch, store
from ...compute.vectors import Lanes, Mask, Record
from .layout import columns

#: Cells. Waking a thread for fewer costs more than it saves.
GRAIN = 60_000
#: Cells that pass while memory answers.
_AHEAD = 18 * WIDTH


class Slabs:
    def __init__(self, grid: Record, work_rows: int = 0, work_columns: int = 0) -> None:
        """Without `work_columns`, a row of the work table holds one slab."""
        self.grid, self._own = grid, threading.local()
        self._work_shape = work_rows, work_columns or columns(grid, slabs=1)
        self._grain = -(-GRAIN // int(grid["count"][1] * grid["count"][2]))

    def run(self, function: Callable[..., Any], count: int, *args: Any) -> None:
        """`function(start, stop, grid, *args)` over so many slabs."""
        parallel(function, count, self.grid, *args, grain=self._grain)

    def run_with_work(self, function: Callable[..., Any], count: int, *args: Any) -> None:
        """`function(start, stop, grid, work, *args)`. Each thread has its own work table."""

        def some(start: int, stop: int) -> None:
            if not hasattr(self._own, "work"):
                self._own.work = aligned(*self._work_shape)
            function(start, stop, self.grid, self._own.work, *args)

        # In few pieces, since some kernels first work through the slabs before their own.
        parallel(some, count, grain=max(self._grain, count // (4 * THREADS)))


@bare_helper
def row_start(grid: Record, i: int, j: int) -> int:
    return grid.first + i * grid.stride[0] + j * grid.stride[1]


@bare_helper
def work_start(grid: Record, j: int) -> int:
    """As `row_start`, in a table of one slab."""
    return WIDTH + (j + 1) * grid.stride[1]


@bare_helper
def send_for(table: np.ndarray, row: int, at: int, rows: int) -> None:
    """Start loading what a pass that is now at `at` will come to in those rows."""
    for n in range(rows):
        prefetch(table, row + n, at + _AHEAD)


@bare_helper
def within(k: int, count: int) -> Mask:
    """Which of the lanes from k on are cells."""
    return lane_numbers() < count - k


@bare_helper
def total(lanes: Lanes) -> float:
    work, result = scratch(), 0.0
    store(work, 0, 0, lanes)
    for lane in range(WIDTH):
        result += work[0, lane]
    return result
