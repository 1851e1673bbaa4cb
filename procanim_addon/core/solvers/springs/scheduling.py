"""Runs the phases of `xpbd` on several threads, inside one kernel (see `spin_barrier`).

A substep is a few rounds, and those with nothing to do are skipped. In a round, threads claim
patches or parts of the pairs, and whichever finishes the last does what cannot be shared. A patch
finishes one substep only as it begins the next, while its rows are in the cache, so one more round
follows the last substep.

Strands, limits, volumes, and pairs that span patches or are squeezed go with the seams, and so take
one core.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ...compute import spin_barrier
from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH
from ...compute.tuple_table import item_of, pack
from . import xpbd
from .contact.impact_zones import prevent_crossings
from .contact.planes import solve_planes
from .contact.records import Contacts
from .contact.shares import SEAMS
from .contact.substep import PASSES, advance, copy_rows, ease_squeezed, measure_part, solve_share
from .task_counts import task_count
from .xpbd import Piece

# A substep's rounds. Those from `_COPY` on are the contacts', whose passes take two each.
_BEND, _SOLVE, _COPY = range(3)
_MEASURE = _COPY + 2 * PASSES + 1
_COMMIT = _MEASURE + 1
_ROUNDS = _COMMIT + 1
#: Sets of rounds, with a bit for each.
_PUSHES = sum(1 << phase for phase in range(_COPY + 1, _MEASURE, 2))
_PLANES, _LAST_PLANES = _PUSHES << 1, 1 << _MEASURE - 1
#: Fewer groups of pairs than this are not worth a thread.
_MIN_SHARE = 64
#: In seconds, roughly: what a row and a group of pairs cost a substep.
_ROW_TIME, _GROUP_TIME = 1.2e-8, 1e-7


class Schedule:
    """Takes the substeps of one step, with the same result on any threads.

    Each of `preludes` is called before each substep, with its number.
    """

    def __init__(self, pieces: list[Piece], preludes: Sequence[Callable[[int], None]]) -> None:
        self.pieces, self._preludes = pieces, preludes
        counts = (len(piece.model.patches) - 1 for piece in pieces)
        self._patches = np.array([(i, p) for i, count in enumerate(counts) for p in range(count)])

    @cached_property
    def _table(self) -> np.ndarray:
        return pack(self.pieces)

    def _rounds(self, contacts: Contacts) -> int:
        """Return the set of rounds that have work in every substep."""
        rounds, has_planes = 1 << _SOLVE, any(piece.planes.table.size for piece in self.pieces)
        if not len(contacts.points.flags):
            return rounds
        rounds |= 1 << _COPY | 1 << _COMMIT | _LAST_PLANES * has_planes
        if contacts.control["groups"][0]:
            rounds |= _PUSHES | _PLANES * has_planes | 1 << _MEASURE
        return rounds

    def run(self, contacts: Contacts) -> None:
        """Take the substeps that `contacts.control` names."""
        control, patches = contacts.control[0], self._patches
        groups, rows = int(control["groups"]), sum(len(p.state.positions) for p in self.pieces)
        substeps = 1 if self._preludes else int(control["stop"] - control["first"])
        threads = spin_barrier.thread_count(max(len(patches), groups // _MIN_SHARE))
        most = max(len(patches), min(groups // _MIN_SHARE, 2 * threads))
        most += -most % threads  # Or one thread would measure a part more than the others.
        tasks = task_count(most, substeps * (rows * _ROW_TIME + groups * _GROUP_TIME))
        args = tasks, self._rounds(contacts), patches, self._table, self.pieces[0], contacts
        while (first := int(control["first"])) < control["stop"]:
            for prelude in self._preludes:
                prelude(first)
            pause = first + 1 if self._preludes else int(control["stop"])
            spin_barrier.run_on_threads(_run_rounds, tasks, *args, pause)
            control["first"] = pause


@bare_helper
def _has_bending_round(table: np.ndarray, like: Piece, substep: int) -> bool:
    for i in range(len(table)):
        piece = item_of(table, i, like)
        if piece.model.joints.indices.size or substep % piece.step.bend_interval == 0:
            return True
    return False


@bare_kernel
def _run_rounds(
    barrier: np.ndarray,
    first_task: int,
    tasks: int,
    rounds: int,
    patches: np.ndarray,
    table: np.ndarray,
    like: Piece,
    contacts: Contacts,
    pause: int,
) -> bool:
    """Do one thread's share. Return True once all is done, or False if it should sleep first.

    `table` holds the pieces, and each row of `patches` a piece and one of its patches. It stops
    before the substep `pause` at the latest.
    """
    control, has_pairs = contacts.control[0], len(contacts.points.flags) > 0
    while True:
        round_number = spin_barrier.current(barrier)
        if round_number > _ROUNDS * (min(control.stop, pause) - control.first):
            return True
        substep, phase = control.first + round_number // _ROUNDS, round_number % _ROUNDS
        finishes_last = substep > control.first and (
            phase == _BEND or not _has_bending_round(table, like, substep)
        )

        for offset in range(tasks):
            task = (first_task + offset) % tasks
            if not spin_barrier.claim(barrier, task, round_number):
                continue
            goes_on = substep < min(control.stop, pause)
            # The patches are spread evenly over the tasks, as the threads are.
            first, last = len(patches) * task // tasks, len(patches) * (task + 1) // tasks
            if phase == _MEASURE:
                measure_part(contacts, task, tasks)
            for number in range(first, first if phase == _MEASURE else last):
                piece = item_of(table, patches[number, 0], like)
                model, state, forces, step, _, _ = piece
                patch, bends = model.patches[patches[number, 1]], substep % step.bend_interval == 0
                if phase > _SOLVE:
                    _meet(contacts, piece, patch.rows, number, len(patches), substep, phase)
                elif finishes_last:
                    xpbd.finish_patch(piece, patch, has_pairs)
                if phase == _SOLVE:
                    xpbd.solve_patch(model, state, forces, patch, step, bends)
                elif phase == _BEND and bends and goes_on:
                    xpbd.find_bending_forces(model, state, forces, patch, step)
            if not spin_barrier.is_last(barrier, tasks):
                continue

            following = phase + 1
            if goes_on:
                following += trailing_zeros((rounds | 1 << _ROUNDS) >> following)
                _between_rounds(table, like, contacts, substep, phase, following)
                skips = following == _ROUNDS and substep + 1 < min(control.stop, pause)
                if skips and not _has_bending_round(table, like, substep + 1):
                    following += _SOLVE
            spin_barrier.begin(barrier, round_number - phase + following)
            break

        if not spin_barrier.wait(barrier, round_number):
            return False


@bare_helper
def _meet(
    contacts: Contacts,
    piece: Piece,
    rows: np.ndarray,
    number: int,
    patches: int,
    substep: int,
    phase: int,
) -> None:
    """Do a patch's part of one of the contacts' rounds. It has a `number` among so many."""
    own, shared = piece.state.displacements, contacts.points.displacements[piece.first_row :]
    first, last = rows[0], rows[1]
    if _PUSHES >> phase & 1:
        solve_share(contacts, SEAMS + 1 + number)
    elif _PLANES >> phase & 1:
        solve_planes(piece.planes, first, last, shared)
    elif phase == _COPY:
        copy_rows(own, shared, first, last)
    else:
        copy_rows(shared, own, first, last)
        advance(contacts, piece.first_row + first, piece.first_row + last, substep)
        # Each patch also moves its part of the colliders.
        start = contacts.control[0].cloth_rows
        blocks = (contacts.control[0].moving_rows - start) // WIDTH
        begin, end = blocks * number // patches, blocks * (number + 1) // patches
        advance(contacts, start + begin * WIDTH, start + end * WIDTH, substep)


@bare_helper
def _between_rounds(
    table: np.ndarray, like: Piece, contacts: Contacts, substep: int, phase: int, following: int
) -> None:
    """Do the parts of a round and of the `following` one that take one thread."""
    for i in range(len(table) if phase <= _SOLVE else 0):
        model, state, forces, step, _, _ = item_of(table, i, like)
        if phase == _SOLVE:
            xpbd.solve_seams(model, state, step)
            continue
        if substep % step.bend_interval == 0:
            xpbd.find_bending_forces(model, state, forces, model.patches[-1], step)
        xpbd.damp_joints(model, state, step)
    if _PUSHES >> phase & 1:
        ease_squeezed(contacts)
    elif phase == _MEASURE:
        prevent_crossings(contacts)
    if _PUSHES >> following & 1:
        solve_share(contacts, np.int64(SEAMS))
    elif following == _MEASURE:
        contacts.control[0].any_squeezed = 0
