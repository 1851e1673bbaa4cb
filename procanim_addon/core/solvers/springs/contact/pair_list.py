"""Keeps the list of a step's pairs: runs `detection` on all threads, and stores what it finds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute import spin_barrier
from ....compute.jit import bare_helper, bare_kernel
from ....compute.lanes import WIDTH
from ....geometry.broad_phase import Forest, fit_branches, fit_leaves
from ..task_counts import task_count
from .creases import Creases, fit_creases
from .detection import Found, drop_fresh_pairs, find, store_groups
from .layout import Layout
from .pairs import FIRST, measure
from .records import Contacts, Pairs, new_pairs
from .shapes import EDGES, FACES, VERTICES
from .shares import label, share_out

# The rounds of a listing (see `spin_barrier`). One with no trees only measures the old pairs.
_REFIT, _FIND, _STORE, _DONE = range(4)
#: What one search has room for, and what it found.
_TALLY = np.dtype(
    [(name, "i8") for name in ("start", "room", "candidates", "close", "others", "first_group")]
)
#: The room to start with: for candidates, and for the pairs of each item that is searched for.
_CANDIDATES, _PAIRS_AN_ITEM = 1 << 16, 4
#: And for groups, unless that is more than so many pairs an item. A list that outgrows its room
#: is made twice.
_GROUPS = 4096
#: Fewer items than this are not worth a second thread.
_MIN_ITEMS = 4000
#: In seconds, roughly: what each of the members' items costs a new list, and a renewal.
_LISTING_TIME, _RENEWAL_TIME = 8e-8, 8e-9
#: And what it costs to measure a group.
_MEASURE_TIME = 1e-7
#: With less work than this to a task, handing them out costs more than their evenness saves.
_TASK_TIME = 5e-5
_TREES = VERTICES, EDGES, FACES
_ROWS_A_GROUP = [len(table) for table in new_pairs(1)]


def _rows(pairs: Pairs, first: int, last: int) -> list[np.ndarray]:
    """Return the parts of the tables that hold the groups from `first` to `last`."""
    return [table[first * n : last * n] for table, n in zip(pairs, _ROWS_A_GROUP, strict=True)]


def _with_room(contacts: Contacts, groups: int) -> Contacts:
    """Return the contacts, or new ones with the same list if they cannot hold so many groups."""
    if groups <= len(contacts.pairs.kinds):
        return contacts
    used, pairs = int(contacts.control["groups"][0]), new_pairs(groups + groups // 2)
    for new, old in zip(_rows(pairs, 0, used), _rows(contacts.pairs, 0, used), strict=True):
        new[:] = old
    return contacts._replace(pairs=pairs)


def append(contacts: Contacts, more: list[Pairs]) -> Contacts:
    """Add groups to the list, and return the contacts, which are new if the list had to grow."""
    for pairs in more:
        used = int(contacts.control["groups"][0])
        total = used + len(pairs.kinds)
        contacts = _with_room(contacts, total)
        for slot, table in zip(_rows(contacts.pairs, used, total), pairs, strict=True):
            slot[:] = table
        contacts.control["groups"] = total
    return contacts


class _Space(NamedTuple):
    """The work space of a listing."""

    tallies: np.ndarray  # A `_TALLY` for each search.
    vertices: np.ndarray  # Each search's `Found`, one after another.
    separations: np.ndarray
    candidates: np.ndarray  # (threads, 2, n) int32.


class Finder:
    """Runs one layout's searches, in work space that grows to what they have needed."""

    def __init__(self, layout: Layout, searches: np.ndarray) -> None:
        self._layout, self._searches = layout, searches
        self._tasks = max(len(searches), 1) if layout.forest.indices.shape[1] > _MIN_ITEMS else 1
        self._member_trees = layout.trees(list(range(len(layout.members))), _TREES)
        self._items = int(layout.forest.trees["count"][self._member_trees].sum())
        tallies = np.zeros(len(searches), _TALLY)
        tallies["room"] = _PAIRS_AN_ITEM * (searches["last"] - searches["first"])
        self._tallies, self._candidates = tallies, _CANDIDATES
        self._make_room()

    def _make_room(self) -> None:
        room = self._tallies["room"]
        self._tallies["start"] = np.cumsum(room) - room
        self._found = np.empty((room.sum(), 4), np.int32), np.empty(room.sum(), np.float32)

    def extend(
        self, contacts: Contacts, moving: list[int], substeps: int, renews: bool
    ) -> Contacts:
        """Find and measure the pairs with a fresh vertex, in the same order on any threads.

        `moving` are the shapes that move. It `renews` the list if the other vertices are on the
        paths of the last call, which end when these do. Then the old pairs with a fresh vertex are
        dropped. Returns the contacts, as `append` does.
        """
        layout = self._layout
        if renews and layout.swept_steps > substeps:
            trees, steps = self._member_trees, (substeps, layout.swept_steps - substeps)
        else:
            trees, steps, layout.swept_steps = layout.trees(moving, _TREES), (substeps, 0), substeps
        tasks = self._task_count(self._items * (_RENEWAL_TIME if renews else _LISTING_TIME))
        least = min(_GROUPS, _PAIRS_AN_ITEM * self._items // WIDTH)
        contacts, tallies = _with_room(contacts, least), self._tallies
        while not self._run(contacts, tasks, trees, *steps):
            # With room to spare in every search, or each would overflow in its turn.
            counts = np.add(tallies["close"], tallies["others"])
            tallies["room"] = np.maximum(tallies["room"], 2 * counts)
            self._candidates = max(self._candidates, 2 * int(tallies["candidates"].max()))
            self._make_room()
            groups = contacts.control["groups"][0] + (-(-counts // WIDTH)).sum()
            contacts = _with_room(contacts, int(groups))
        return contacts

    def measure_all(self, contacts: Contacts) -> None:
        """Measure every pair afresh, after the positions were changed outside the substeps."""
        tasks = self._task_count(int(contacts.control["groups"][0]) * _MEASURE_TIME)
        # In the listing's kernel, since one of its own would compile `measure` once more.
        self._run(contacts, tasks, self._member_trees[:0], 0, 0)

    def _task_count(self, seconds: float) -> int:
        threads = spin_barrier.thread_count(self._tasks)
        each = max(int(seconds / (threads * _TASK_TIME)), 1)
        return task_count(min(self._tasks, threads * each), seconds)

    def _run(
        self, contacts: Contacts, tasks: int, trees: np.ndarray, substeps: int, since: int
    ) -> bool:
        """Run the rounds, and return whether there was room for all that they found."""
        candidates = np.empty((spin_barrier.thread_count(tasks), 2, self._candidates), np.int32)
        space, whole = _Space(self._tallies, *self._found, candidates), np.zeros(1, bool)
        forest, creases = self._layout.forest, self._layout.creases
        args = tasks, trees, forest, creases, self._searches, substeps, since, space, contacts
        spin_barrier.run_on_threads(_run_rounds, tasks, *args, whole)
        return bool(whole[0])


@bare_helper
def _found(space: _Space, number: int) -> Found:
    tally = space.tallies[number]
    start, stop = tally.start, tally.start + tally.room
    return Found(space.vertices[start:stop], space.separations[start:stop])


@bare_helper
def _allot_groups(space: _Space, contacts: Contacts) -> bool:
    """Give each search its groups in the list, if there was and is room for everything."""
    groups, fits = np.int64(contacts.control[0].groups), True
    for tally in space.tallies:
        count, tally.first_group = tally.close + tally.others, groups
        fits &= count <= tally.room and tally.candidates <= space.candidates.shape[2]
        groups += (count + WIDTH - 1) // WIDTH
    if not fits or groups > len(contacts.pairs.kinds):
        return False
    contacts.control[0].groups = groups
    return True


@bare_kernel
def _run_rounds(
    barrier: np.ndarray,
    first_task: int,
    tasks: int,
    trees: np.ndarray,
    forest: Forest,
    creases: Creases,
    searches: np.ndarray,
    substeps: int,
    since: int,
    space: _Space,
    contacts: Contacts,
    whole: np.ndarray,
) -> bool:
    """Do one thread's share. Return True once all is done, or False if it should sleep first.

    Sets `whole` unless something lacked room, in which case no pair has been added.
    """
    points, paths, strides = contacts.points, contacts.points.paths, contacts.points.strides
    # Threads start at evenly spaced tasks, which tells them apart.
    candidates = space.candidates[(first_task * len(space.candidates) + tasks - 1) // tasks]
    while True:
        phase = spin_barrier.current(barrier)
        if phase == _DONE:
            return True
        for offset in range(tasks):
            task = (first_task + offset) % tasks
            if not spin_barrier.claim(barrier, task, phase):
                continue
            if phase == _REFIT:
                for tree in trees:
                    fit_leaves(forest, tree, task, tasks, paths, strides, substeps, since)
                    fit_creases(creases, forest, tree, task, tasks, paths, strides, substeps)
                groups = contacts.control[0].groups
                first, last = groups * task // tasks, groups * (task + 1) // tasks
                if len(trees):
                    drop_fresh_pairs(points, contacts.pairs, first, last)
                else:
                    measure(contacts, first, last, np.int64(FIRST))
            for number in range(task, 0 if phase == _REFIT else len(searches), tasks):
                search, tally, found = (
                    searches[number],
                    space.tallies[number],
                    _found(space, number),
                )
                if phase == _FIND:
                    counts = find(search, forest, points, substeps, candidates, found)
                    tally.candidates, tally.close, tally.others = counts
                else:
                    first = tally.first_group
                    last = first + (tally.close + tally.others + WIDTH - 1) // WIDTH
                    store_groups(search, found, tally.close, tally.others, contacts.pairs, first)
                    for group in range(first, last):
                        label(contacts, group)
                    measure(contacts, first, last, np.int64(FIRST))
            if spin_barrier.is_last(barrier, tasks):
                if phase == _REFIT:
                    for tree in trees:
                        fit_branches(forest, tree)
                elif phase == _FIND:
                    whole[0] = _allot_groups(space, contacts)
                else:
                    share_out(contacts)
                following = phase + 1 if (phase == _REFIT and len(trees)) or whole[0] else _DONE
                spin_barrier.begin(barrier, following)
                break
        if not spin_barrier.wait(barrier, phase):
            return False
