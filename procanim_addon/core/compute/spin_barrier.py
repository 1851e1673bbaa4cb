"""A spin barrier: threads share rounds of microsecond tasks without leaving their kernel.

Any thread may claim any task of the current round, and whichever finishes the last one begins the
next round. So no thread is waited for unless it holds a task, and one alone does them all. A thread
that waits in vain leaves the kernel to sleep, which frees its core for the one that is held up.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import atomics, pool
from .atomics import LINE
from .jit import bare_helper

#: Slots of the barrier's array, a cache line apart. A task's slot holds the last round that
#: claimed it, plus one.
_ROUND, _FINISHED, _TASKS = 0, LINE, 2 * LINE
#: These never change, and so share the round's line, which every thread reads anyway.
_PATIENCE, _OBSERVER = 1, 2
#: What an observer is told.
TASK_ENDED, ROUND_ENDED = 0, 1


def thread_count(tasks: int) -> int:
    """Return how many threads share so many tasks."""
    return min(pool.threads_now(), tasks)


def make(tasks: int, observer: int = 0) -> np.ndarray:
    """Return a barrier. `observer` is the address of a C function of an int64, to time it with."""
    barrier = np.zeros(_TASKS + tasks * LINE, np.int64)
    barrier[_PATIENCE], barrier[_OBSERVER] = pool.patience(), observer
    return barrier


def run_on_threads(kernel: Callable[..., bool], tasks: int, *args: Any) -> None:
    """Call `kernel(barrier, first_task, *args)` on several threads, each until it returns True."""
    pool.run_rounds(kernel, make(tasks), tasks, thread_count(tasks), args)


@intrinsic
def _tell(_: Any, observer: Any, event: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, args[0])):
            shape = ir.FunctionType(ir.VoidType(), [args[1].type])
            builder.call(builder.inttoptr(args[0], shape.as_pointer()), args[1:])

    return types.void(types.int64, types.int64), generate


@bare_helper
def current(barrier: np.ndarray) -> int:
    """Return the current round's number, which only rises, from 0."""
    return atomics.read(barrier, _ROUND)


@bare_helper
def claim(barrier: np.ndarray, task: int, round_number: int) -> bool:
    """Try to claim a task. Only one thread succeeds, and none once the round is over."""
    slot = _TASKS + task * LINE
    return (
        atomics.read(barrier, slot) <= round_number
        and atomics.raise_to(barrier, slot, round_number + 1) <= round_number
    )


@bare_helper
def is_last(barrier: np.ndarray, tasks: int) -> bool:
    """Report a task as finished. If it was the round's last, the caller must `begin` another."""
    _tell(barrier[_OBSERVER], TASK_ENDED)
    return (atomics.add(barrier, _FINISHED, 1) + 1) % tasks == 0


@bare_helper
def begin(barrier: np.ndarray, round_number: int) -> None:
    """Start a round, which releases the waiting threads."""
    _tell(barrier[_OBSERVER], ROUND_ENDED)
    atomics.swap(barrier, _ROUND, round_number)


@bare_helper
def wait(barrier: np.ndarray, round_number: int) -> bool:
    """Spin until the round ends, and return False if that takes too long."""
    for _ in range(barrier[_PATIENCE]):
        if current(barrier) != round_number:
            return True
        atomics.pause()
    return False
