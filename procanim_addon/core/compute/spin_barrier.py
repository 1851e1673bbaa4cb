"""Lets threads share rounds of tasks that last microseconds, without leaving their kernel.

Any thread may claim any task of the current round, and whichever finishes the last one begins the
next round. So no thread is waited for unless it holds a task, and one alone does them all. A thread
that waits in vain leaves the kernel to sleep, which frees its core for the one that is held up.
"""

from __future__ import annotations

from collections.abc import Callable
from threading import Event
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..base import waiting
from .jit import THREADS, bare_helper, parallel

#: Places on the board, a cache line apart. A task's holds the last round that claimed it, plus one.
_LINE = 16
_ROUND, _FINISHED, _TASKS = 0, _LINE, 2 * _LINE
#: Looks at the board before a thread gives up: about a fifth of a millisecond.
_PATIENCE = 600_000
#: In seconds. Each sleep of a thread is twice as long as its last.
_FIRST_SLEEP, _LONGEST_SLEEP = 1e-4, 1e-2


def share(kernel: Callable[..., bool], tasks: int, *args: Any) -> None:
    """Call `kernel(board, first task, *args)` on several threads, each until it returns True."""
    board, threads = np.zeros(_TASKS + tasks * _LINE, np.int64), min(THREADS, tasks)
    over = Event()

    def work(seat: int, _: int) -> None:
        sleep = _FIRST_SLEEP
        try:
            while not (over.is_set() or kernel(board, seat * tasks // threads, *args)):
                waiting.wait(over, sleep)
                sleep = min(2 * sleep, _LONGEST_SLEEP)
        finally:
            over.set()

    parallel(work, threads, grain=1)


def _atomic(operation: str) -> Any:
    """An intrinsic that applies `operation` to a place and a value, and returns what was there."""

    @intrinsic
    def change(_: Any, board: Any, place: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = builder.gep(
                context.make_array(board)(context, builder, args[0]).data, args[1:2]
            )
            return builder.atomic_rmw(operation, address, args[2], "acq_rel")

        return types.int64(board, types.intp, types.int64), generate

    return change


_add, _raise_to, _set = (_atomic(operation) for operation in ("add", "max", "xchg"))


@intrinsic
def _read(_: Any, board: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(board)(context, builder, args[0]).data, args[1:])
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(board, types.intp), generate


@bare_helper
def current(board: np.ndarray) -> int:
    """The round. Its number only rises, from 0."""
    return _read(board, _ROUND)


@bare_helper
def claim(board: np.ndarray, task: int, turn: int) -> bool:
    """True for just one thread, and never once the round `turn` is over."""
    place = _TASKS + task * _LINE
    return _read(board, place) <= turn and _raise_to(board, place, turn + 1) <= turn


@bare_helper
def is_last(board: np.ndarray, tasks: int) -> bool:
    """Report a task as finished. If it was the round's last, the caller must `begin` another."""
    return (_add(board, _FINISHED, 1) + 1) % tasks == 0


@bare_helper
def begin(board: np.ndarray, turn: int) -> None:
    _set(board, _ROUND, turn)


@bare_helper
def wait(board: np.ndarray, turn: int) -> bool:
    """Whether the round `turn` ends soon."""
    looks = 0
    while looks < _PATIENCE and current(board) == turn:
        looks += 1
    return looks < _PATIENCE
