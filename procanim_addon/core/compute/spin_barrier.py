"""A spin barrier: threads share rounds of microsecond tasks without leaving their kernel.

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

#: Slots of the barrier's array, a cache line apart. A task's slot holds the last round that
#: claimed it, plus one.
_LINE = 16
_ROUND, _FINISHED, _TASKS = 0, _LINE, 2 * _LINE
#: Spins before a thread gives up: about a fifth of a millisecond.
_MAX_SPINS = 600_000
#: In seconds. Each sleep of a thread is twice as long as its last.
_FIRST_SLEEP, _LONGEST_SLEEP = 1e-4, 1e-2


def thread_count(tasks: int) -> int:
    """Return how many threads share so many tasks."""
    return min(THREADS, tasks)


def run_on_threads(kernel: Callable[..., bool], tasks: int, *args: Any) -> None:
    """Call `kernel(barrier, first task, *args)` on several threads, each until it returns True."""
    barrier, threads = np.zeros(_TASKS + tasks * _LINE, np.int64), thread_count(tasks)
    over = Event()

    def work(thread: int, _: int) -> None:
        sleep = _FIRST_SLEEP
        try:
            while not (over.is_set() or kernel(barrier, thread * tasks // threads, *args)):
                waiting.wait(over, sleep)
                sleep = min(2 * sleep, _LONGEST_SLEEP)
        finally:
            over.set()

    parallel(work, threads, grain=1)


def _atomic(operation: str) -> Any:
    """Return an intrinsic that applies `operation` to a slot atomically and gives its old value."""

    @intrinsic
    def change(_: Any, barrier: Any, slot: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = builder.gep(
                context.make_array(barrier)(context, builder, args[0]).data, args[1:2]
            )
            return builder.atomic_rmw(operation, address, args[2], "acq_rel")

        return types.int64(barrier, types.intp, types.int64), generate

    return change


_add, _raise_to, _set = (_atomic(operation) for operation in ("add", "max", "xchg"))


@intrinsic
def _read(_: Any, barrier: Any, slot: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(barrier)(context, builder, args[0]).data, args[1:])
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(barrier, types.intp), generate


@bare_helper
def current(barrier: np.ndarray) -> int:
    """Return the current round's number, which only rises, from 0."""
    return _read(barrier, _ROUND)


@bare_helper
def claim(barrier: np.ndarray, task: int, round_number: int) -> bool:
    """Try to claim a task. Only one thread succeeds, and none once the round is over."""
    slot = _TASKS + task * _LINE
    return (
        _read(barrier, slot) <= round_number
        and _raise_to(barrier, slot, round_number + 1) <= round_number
    )


@bare_helper
def is_last(barrier: np.ndarray, tasks: int) -> bool:
    """Report a task as finished. If it was the round's last, the caller must `begin` another."""
    return (_add(barrier, _FINISHED, 1) + 1) % tasks == 0


@bare_helper
def begin(barrier: np.ndarray, round_number: int) -> None:
    """Start a round, which releases the waiting threads."""
    _set(barrier, _ROUND, round_number)


@bare_helper
def wait(barrier: np.ndarray, round_number: int) -> bool:
    """Spin until the round ends, and return False if that takes too long."""
    spins = 0
    while spins < _MAX_SPINS and current(barrier) == round_number:
        spins += 1
    return spins < _MAX_SPINS
