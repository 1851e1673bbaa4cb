"""Work tables, which each piece of a kernel borrows for itself, so that no Python starts it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ...compute import pool
from ...compute.jit import bare_helper, routine
from ...compute.lanes import WIDTH, splat, store
from .filling import uncleared

#: A table's states. It is cleared when it is first borrowed, so those never used take no memory.
_NEW, _FREE, _LENT = range(3)


def work_tables(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the two arguments of `borrow`. A table starts zeroed, and keeps what is left in it."""
    return np.full(pool.THREADS, _NEW, np.int64), uncleared(pool.THREADS, rows, columns)


@intrinsic
def _exchange(_: Any, states: Any, slot: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(states)(context, builder, args[0]).data, args[1:2])
        return builder.atomic_rmw("xchg", address, args[2], "acq_rel")

    return types.int64(states, types.intp, types.int64), generate


@routine
def borrow(states: np.ndarray, tables: np.ndarray) -> int:
    """Return the index of a table that is this thread's until it calls `give_back`."""
    slot, state = -1, _LENT
    while state == _LENT:
        slot = (slot + 1) % len(states)
        if states[slot] != _LENT:  # Only looking leaves the cache line to the other threads too.
            state = _exchange(states, slot, _LENT)
    for row in range(tables.shape[1] if state == _NEW else 0):
        for at in range(0, tables.shape[2], WIDTH):
            store(tables[slot], row, at, splat(0.0))
    return slot


@bare_helper
def give_back(states: np.ndarray, slot: int) -> None:
    _exchange(states, slot, _FREE)
