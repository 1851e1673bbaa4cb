"""Keeps the list of a step's pairs: runs `detection` on all threads, and stores what it finds."""

from __future__ import annotations

import threading

import numpy as np

from ....compute.jit import parallel
from ....compute.lanes import WIDTH
from ....geometry.broad_phase import Forest
from . import detection
from .pairs import measure_new
from .records import Contacts, Pairs, new_pairs


class _Buffers(threading.local):
    """One thread's work space, which grows to what it has needed."""

    def __init__(self) -> None:
        self.candidates = np.empty((2, 1 << 16), np.int32)
        self.staged, self.found = np.empty((4, WIDTH), np.int32), new_pairs(1024)


_buffers = _Buffers()
_ROWS_A_GROUP = [len(table) for table in new_pairs(1)]


def _rows(pairs: Pairs, first: int, last: int) -> list[np.ndarray]:
    """Return the parts of the tables that hold the groups from `first` to `last`."""
    return [table[first * n : last * n] for table, n in zip(pairs, _ROWS_A_GROUP, strict=True)]


def append(contacts: Contacts, more: list[Pairs]) -> Contacts:
    """Add groups to the list, and return the contacts, which are new if the list had to grow."""
    used = int(contacts.control["groups"][0])
    total = used + sum(len(pairs.kinds) for pairs in more)
    if total > len(contacts.pairs.kinds):
        more = [Pairs(*_rows(contacts.pairs, 0, used)), *more]
        contacts, used = contacts._replace(pairs=new_pairs(total + total // 2)), 0
    for pairs in filter(lambda pairs: len(pairs.kinds), more):
        slots = _rows(contacts.pairs, used, used + len(pairs.kinds))
        for slot, table in zip(slots, pairs, strict=True):
            slot[:] = table
        used += len(pairs.kinds)
    contacts.control["groups"] = total
    return contacts


def extend(contacts: Contacts, forest: Forest, searches: np.ndarray, substeps: int) -> Contacts:
    """Find and measure the pairs with a fresh vertex, in the same order on any threads."""
    control, pieces = contacts.control[0], {}
    args = forest, contacts.points, substeps

    def search(first: int, last: int) -> None:
        own = _buffers
        while True:
            needed = detection.find(
                searches[first:last], *args, own.candidates, own.staged, own.found
            )
            if needed[0] > own.candidates.shape[1]:
                own.candidates = np.empty((2, 2 * needed[0]), np.int32)
            elif needed[1] > len(own.found.kinds):
                own.found = new_pairs(2 * needed[1])
            else:
                break
        pieces[first] = Pairs(*(table.copy() for table in _rows(own.found, 0, needed[1])))

    parallel(search, len(searches), grain=max(len(searches) // 8, 4))
    used = int(control["groups"])
    contacts = append(contacts, [pieces[first] for first in sorted(pieces)])
    parallel(measure_new, int(control["groups"]) - used, used, contacts, grain=400)
    return contacts


def measure_all(contacts: Contacts) -> None:
    """Measure every pair afresh, after the positions were changed outside the substeps."""
    parallel(measure_new, int(contacts.control["groups"][0]), 0, contacts, grain=400)
