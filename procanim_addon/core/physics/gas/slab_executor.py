"""Slab decomposition: threads share a grid's kernels by slabs, which are its slices along X."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...compute import pool
from ...compute.vectors import Record

#: Nanoseconds of work that are worth a piece.
_PIECE = 20_000
#: For kernels that redo some slabs before their own: the most pieces for each thread, and the
#: fewest slabs in one unless threads would be left idle.
_PIECES, _SLABS = 4, 3


def grain_of(cost: float) -> int:
    """Return the `grain` for items that each take about so many nanoseconds."""
    return int(_PIECE / max(cost, 1)) + 1


class SlabExecutor:
    """Runs kernels over ranges of a grid's slabs. A `cost` is roughly their nanoseconds a cell."""

    def __init__(self, grid: Record) -> None:
        self._slabs, y, z = grid["count"].tolist()
        self.grid, self._slab_cells = grid, y * z

    def run(self, kernel: Callable[..., Any], count: int, *args: Any, cost: float = 1) -> None:
        """Call `kernel(start, stop, grid, *args)` on pieces of `count` slabs."""
        pool.parallel(kernel, int(count), self.grid, *args, grain=grain_of(cost * self._slab_cells))

    def run_blocks(
        self, kernel: Callable[..., Any], slabs: int, *args: Any, cost: float = 1
    ) -> None:
        """As `run` on the whole grid, but `start` and `stop` count blocks of so many slabs."""
        self.run(kernel, -(-self._slabs // slabs), *args, cost=cost * slabs)

    def run_overlapping(
        self, kernel: Callable[..., Any], count: int, *args: Any, cost: float
    ) -> None:
        """As `run`, in few pieces, for a kernel that redoes some slabs before its own."""
        threads = pool.threads_now()
        least = max(count // (_PIECES * threads), min(-(-count // threads), _SLABS))
        grain = max(grain_of(cost * self._slab_cells), least if threads > 1 else count)
        pool.parallel(kernel, count, self.grid, *args, grain=grain)
