"""Spreads work over the cores: cuts it into pieces, and posts them on the `job_board`.

A kernel's arguments are unboxed once (`thunks`), and its pieces never take the GIL. Those of a
Python function each start and end under it, so they are fewer.

Nothing here may reach compiled code, since editing this file compiles nothing (`kernel_cache`).
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import resources, thread_share, waiting

if TYPE_CHECKING:
    from .job_board import Board

THREADS = resources.threads()

#: A call has at most so many pieces, or so many for each thread if that is more.
_MOST_PIECES, _PYTHON_PIECES_EACH, _KERNEL_PIECES_EACH = 64, 2, 4
#: In seconds. Each sleep of a thread that waits for a round is twice as long as its last.
_FIRST_SLEEP, _LONGEST_SLEEP = 1e-4, 1e-2

#: Contiguous rows of int64: start and stop.
Pieces = np.ndarray

_board: Board | None = None
_making_board = threading.Lock()


def parallel(function: Callable[..., Any], count: int, *args: Any, grain: int) -> None:
    """Call `function(start, stop, *args)` on pieces of range(count) no smaller than `grain`.

    Threads take pieces as they fall idle, since the cost of a piece varies with density and one
    core is often busy writing. Each item's result must not depend on the piece that it falls in.
    """
    threads = threads_now()
    each = _KERNEL_PIECES_EACH if is_native(function) else _PYTHON_PIECES_EACH
    most = max(_MOST_PIECES, each * threads)
    run_pieces(function, *_split(int(count), int(grain), threads, most), args)


def threads_now() -> int:
    """Return how many threads may be busy, which is fewer while other bakes run."""
    return min(THREADS, thread_share.limit)


def is_native(function: Callable[..., Any], place: int = 0) -> bool:
    """Return whether threads run a function without the GIL. `place` is its first integer's."""
    return hasattr(function, "py_func") and _ticket_place(function) == place


@functools.cache
def _ticket_place(kernel: Any) -> int | None:
    from .kernel_cache import is_shipped_numba

    if not is_shipped_numba():
        return None
    from .thunks import ticket_place

    return ticket_place(kernel)


@functools.lru_cache(64)  # A step repeats a few counts. Those of particles seldom come again.
def _split(count: int, grain: int, threads: int, most: int) -> tuple[Pieces, int]:
    """Return the pieces of range(count), and how many threads are worth waking for them."""
    smallest = max(grain, -(-count // most))
    size, first, starts = -(-count // (6 * threads)), 0, []
    # The last pieces are smaller, so that no thread waits long for another to finish.
    while (step := min((count - first) // (2 * threads), size)) > smallest:
        starts.append(first)
        first += step
    pieces = np.empty((len(starts) + len(range(first, count, smallest)), 2), np.int64)
    pieces[: len(starts), 0], pieces[len(starts) :, 0] = starts, np.arange(first, count, smallest)
    pieces[:-1, 1], pieces[-1:, 1] = pieces[1:, 0], count
    return pieces, min(threads, len(pieces), count // grain)


def run_pieces(function: Callable[..., Any], pieces: Pieces, threads: int, args: tuple) -> None:
    """Run the pieces on up to so many threads, this one among them, and wait for them all."""
    if threads > 1:
        enter = (lambda ticket: function(ticket, 0, *args)) if is_native(function) else None
        if _ready_board().run(function, pieces, threads, args, enter):
            return
    for start, stop in pieces.tolist():
        function(start, stop, *args)


def run_rounds(
    kernel: Callable[..., bool], barrier: np.ndarray, tasks: int, threads: int, args: tuple
) -> None:
    """Call `kernel(barrier, first task, *args)` on each thread until one call returns True."""
    over, native = threading.Event(), threads > 1 and is_native(kernel, 1)

    def enter(first_task: int) -> bool:
        return kernel(barrier, first_task, *args)

    def keep_trying(first_task: int, _: int) -> None:
        sleep = _FIRST_SLEEP
        try:
            # A thread comes here from a thunk only when it has tried once already.
            is_done = first_task < 0 or over.is_set() or (not native and enter(first_task))
            while not (is_done or waiting.wait(over, sleep)):
                is_done, sleep = enter(first_task), min(2 * sleep, _LONGEST_SLEEP)
        finally:
            over.set()

    if threads > 1:
        firsts, entry = _first_tasks(tasks, threads), enter if native else None
        if _ready_board().run(keep_trying, firsts, threads, (), entry, has_rounds=True):
            return
    if threads:
        keep_trying(0, 0)


@functools.lru_cache(64)
def _first_tasks(tasks: int, threads: int) -> Pieces:
    return np.array([(n * tasks // threads, 0) for n in range(threads)], np.int64)


def _ready_board() -> Board:
    global _board
    if _board is None:
        from .job_board import Board

        with _making_board:
            _board = _board or Board()
    _board.allow(threads_now() - 1, idle_patience(threads_now()))
    return _board


def patience() -> int:
    """Return how many pauses, of about 20 ns, a thread spins for at a barrier before it sleeps.

    With few cores a writer needs the one that spins. With many, a thread that has slept must queue
    for the GIL with all the others to get back into its kernel.
    """
    return 10_000 if threads_now() <= 4 else 100_000


def idle_patience(threads: int) -> int:
    """Return how many pauses a helper spins for between calls before it sleeps.

    With few cores it is about what waking it would cost. Many take several steps to wake.
    """
    return 2_000 if threads <= 4 else 25_000
