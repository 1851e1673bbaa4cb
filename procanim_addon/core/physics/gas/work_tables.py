"""Work tables, which each piece of a kernel borrows for itself, so that no Python starts it."""

from __future__ import annotations

import numpy as np

from ...compute import pool
from ...compute.atomics import read, swap
from ...compute.jit import bare_helper, routine
from ...compute.lanes import WIDTH, splat, store
from .filling import uncleared

#: A table's states. It is cleared when it is first borrowed, so those never used take no memory.
_NEW, _FREE, _LENT = range(3)


def work_tables(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the two arguments of `borrow`. A table starts zeroed, and keeps what is left in it."""
    return np.full(pool.THREADS, _NEW, np.int64), uncleared(pool.THREADS, rows, columns)


@routine
def borrow(states: np.ndarray, tables: np.ndarray) -> int:
    """Return the index of a table that is this thread's until it calls `give_back`."""
    slot, state = -1, _LENT
    while state == _LENT:
        slot = (slot + 1) % len(states)
        if read(states, slot) != _LENT:  # Reading leaves the cache line to other threads too.
            state = swap(states, slot, _LENT)
    for row in range(tables.shape[1] if state == _NEW else 0):
        for at in range(0, tables.shape[2], WIDTH):
            store(tables[slot], row, at, splat(0.0))
    return slot


@bare_helper
def give_back(states: np.ndarray, slot: int) -> None:
    swap(states, slot, _FREE)
