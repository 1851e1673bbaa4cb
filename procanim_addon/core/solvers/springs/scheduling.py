"""Runs the phases of `xpbd` on several threads, inside one kernel (see `spin_barrier`).

A substep is a few rounds, and those with nothing to do are skipped. In a round, threads claim
patches or parts of the pairs, and go on from a patch to the `borders` that have waited for it. A
patch finishes one substep only as it begins the next, while its rows are in the cache, so one more
round follows the last substep.

Between the dies of one processor, a cache line can take 150 ns. So the aim throughout is that a row
stays with one core from round to round.

Strands, limits, volumes, nudges and pairs that are squeezed take one core.
"""

from __future__ import annotations

import math
import operator
from typing import NamedTuple

import numpy as np

from ...compute import spin_barrier
from ...compute.bits import trailing_zeros
from ...compute.jit import bare_helper, bare_kernel
from ...compute.lanes import WIDTH
from ...compute.tuple_table import pack, reader_of
from . import blanks, xpbd
from .borders import climb
from .contact.impact_zones import prevent_crossings
from .contact.planes import solve_planes
from .contact.records import Contacts
from .contact.shares import share_of
from .contact.substep import PASSES, advance, copy_rows, ease_squeezed, measure_part, solve_share
from .fine import rounds as fine
from .fine.rounds import Prelude
from .fine.yarns import MAX_COLOURS
from .patches import MAX_PATCHES
from .task_counts import task_count
from .xpbd import Piece

# A substep's rounds. Those between `_BEND` and `_SOLVE` are fine cloth's, and those from `_COPY` on
# the contacts', whose passes take two each.
_BEND, _SHEAR, _YARNS = range(3)
_SOLVE = _YARNS + MAX_COLOURS
_COPY = _SOLVE + 1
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

_piece_of, _prelude_of, _contacts_of = map(reader_of, (blanks.PIECE, blanks.FINE, blanks.CONTACTS))


class _Plan(NamedTuple):
    """How one call's work is shared out."""

    tasks: int
    threads: int
    rounds: int  # The set of those that have work in every substep.
    #: For each patch: its piece, its number in that, and that piece's prelude, or -1.
    patches: np.ndarray
    pieces: np.ndarray  # Two tables (see `tuple_table`). The second has one item.
    contacts: np.ndarray
    arrivals: np.ndarray  # See `borders.climb`.


class Schedule:
    """Takes the substeps of some pieces, with the same result on any threads.

    `preludes` are those of the pieces that are fine cloth, by their numbers.
    """

    def __init__(self, pieces: list[Piece], preludes: dict[int, Prelude]) -> None:
        self._pieces, self._preludes = pieces, list(preludes.values())
        ranks = {number: rank for rank, number in enumerate(preludes)}
        counts = enumerate(len(piece.model.patches) // 2 for piece in pieces)
        patches = [(i, p, ranks.get(i, -1)) for i, n in counts for p in range(n)]
        self._patches = np.array(patches, np.int64)
        self._piece_table = pack(pieces, blanks.PIECE)
        self._prelude_table = pack(self._preludes, blanks.FINE) if preludes else None
        #: The latest contacts, and a table of them.
        self._contacts: tuple[Contacts, np.ndarray] | None = None
        #: The rows that it is as much work as. Fine cloth counts three times.
        self._rows = sum(len(piece.state.positions) for piece in pieces)
        self._rows += sum(2 * len(prelude.bending.last_forces) for prelude in self._preludes)

    def suits(self, pieces: list[Piece]) -> bool:
        """Return whether it can take another step of these pieces. A prelude goes with a model."""
        return all(all(map(operator.is_, *pair)) for pair in zip(pieces, self._pieces, strict=True))

    def _rounds(self, has_points: bool, has_pairs: bool) -> int:
        rounds, has_planes = 1 << _SOLVE, any(piece.planes.table.size for piece in self._pieces)
        for prelude in self._preludes:
            rounds |= (1 << _YARNS + int(prelude.step["colours"][0])) - 1
        if has_points:
            rounds |= 1 << _COPY | 1 << _COMMIT | _LAST_PLANES * has_planes
        if has_pairs:
            rounds |= _PUSHES | _PLANES * has_planes | 1 << _MEASURE
        return rounds

    def run(self, contacts: Contacts) -> None:
        """Take the substeps that `contacts.control` names."""
        control, patches = contacts.control[0], len(self._patches)
        groups, substeps = int(control["groups"]), int(control["stop"]) - int(control["first"])
        threads = spin_barrier.thread_count(max(patches, groups // _MIN_SHARE))
        most = max(patches, min(groups // _MIN_SHARE, 2 * threads))
        most += -most % threads  # Or one thread would measure a part more than the others.
        tasks = task_count(most, substeps * (self._rows * _ROW_TIME + groups * _GROUP_TIME))
        tasks = min(tasks, MAX_PATCHES) if self._preludes else tasks
        if tasks < patches:  # More would be no sooner done.
            tasks = math.ceil(patches / math.ceil(patches / tasks))
        if not self._contacts or self._contacts[0] is not contacts:
            self._contacts = contacts, pack([contacts], blanks.CONTACTS)
        rounds = self._rounds(len(contacts.points.flags) > 0, groups > 0)
        threads, arrivals = spin_barrier.thread_count(tasks), spin_barrier.make(patches)
        tables = self._piece_table, self._contacts[1]
        plan = _Plan(tasks, threads, rounds, self._patches, *tables, arrivals)
        spin_barrier.run_on_threads(_run_rounds, tasks, plan, self._prelude_table)


@bare_helper
def _has_bending_round(plan: _Plan, substep: int) -> bool:
    for i in range(len(plan.pieces)):
        piece = _piece_of(plan.pieces, i)
        if piece.model.joints.indices.size or substep % piece.step[0].bend_interval == 0:
            return True
    return plan.rounds >> _SHEAR & 1 > 0


@bare_kernel
def _run_rounds(
    barrier: np.ndarray,
    first_task: int,
    plan: _Plan,
    preludes: np.ndarray | None,
) -> bool:
    """Do one thread's share. Return True once all is done, or False if it should sleep first.

    With None for the table of `preludes`, nothing of fine cloth is compiled.
    """
    contacts = _contacts_of(plan.contacts, 0)
    control, has_points = contacts.control[0], len(contacts.points.flags) > 0
    tasks, patches, arrivals = plan.tasks, len(plan.patches), plan.arrivals
    # Each two threads work toward each other, so only the tasks where they meet change hands.
    thread, start, stride = (first_task * plan.threads + tasks - 1) // tasks, first_task, 1
    if thread % 2:
        start, stride = (thread + 1) * tasks // plan.threads - 1, -1
    while True:
        round_number = spin_barrier.current(barrier)
        if round_number > _ROUNDS * (control.stop - control.first):
            return True
        substep, phase = control.first + round_number // _ROUNDS, round_number % _ROUNDS
        finishes_last = substep > control.first and (
            phase == _BEND or (phase == _SOLVE and not _has_bending_round(plan, substep))
        )
        following = phase + 1 + trailing_zeros((plan.rounds | 1 << _ROUNDS) >> phase + 1)

        for offset in range(tasks):
            task = (start + stride * offset) % tasks
            if not spin_barrier.claim(barrier, task, round_number):
                if plan.threads == 2:  # The other has all the rest, and looking would slow it.
                    break
                continue
            goes_on = substep < control.stop
            # The patches are spread evenly over the tasks, as the threads are.
            first, last = patches * task // tasks, patches * (task + 1) // tasks
            if phase == _MEASURE:
                measure_part(contacts, task, tasks)
            for number in range(first, first if phase == _MEASURE else last):
                piece = _piece_of(plan.pieces, plan.patches[number, 0])
                own = plan.patches[number, 1]
                node, patch = 2 * own + 1, piece.model.patches[2 * own]
                if finishes_last:
                    xpbd.finish_patch(piece, patch, has_points)
                if phase > _SOLVE:
                    _meet(contacts, piece, patch.rows, number, patches, substep, phase)
                    if _PUSHES >> following & 1:
                        _push_borders(contacts, arrivals, round_number, number, patches)
                    continue
                bends = substep % piece.step[0].bend_interval == 0
                while node and goes_on:
                    if phase == _SOLVE:
                        xpbd.solve(piece, node, bends)
                    elif phase == _BEND:
                        xpbd.bend(piece, node, bends)
                    if preludes is not None:  # noqa: SIM102 (Numba drops only a plain test.)
                        if plan.patches[number, 2] >= 0:
                            prelude = _prelude_of(preludes, plan.patches[number, 2])
                            _take_prelude(prelude, piece, node, first_task, substep, phase)
                    if _YARNS <= phase < _SOLVE:
                        break
                    count = len(piece.model.patches) // 2
                    node = climb(arrivals, number - own, round_number, node, count)
            if not spin_barrier.is_last(barrier, tasks):
                continue

            if _PUSHES >> phase & 1:
                ease_squeezed(contacts)
            elif phase == _MEASURE:
                prevent_crossings(contacts)
            if following == _MEASURE and control.any_squeezed:
                control.any_squeezed = 0
            skips = following == _ROUNDS and substep + 1 < control.stop
            if skips and not _has_bending_round(plan, substep + 1):
                following += _SOLVE
            spin_barrier.begin(barrier, round_number - phase + following)
            break

        if not spin_barrier.wait(barrier, round_number):
            return False


@bare_helper
def _take_prelude(
    prelude: Prelude, piece: Piece, node: int, task: int, substep: int, phase: int
) -> None:
    """Do a node's part of a round for fine cloth. `task` is the thread's first."""
    if phase == _BEND and substep == 0:
        fine.remember_motion(prelude, piece, node)
    elif phase == _SHEAR:
        fine.bend_and_shear(prelude, piece, node, substep == 0)
    elif _YARNS <= phase < _SOLVE:
        fine.solve_yarns(prelude, piece, phase - _YARNS, node // 2, task)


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
        solve_share(contacts, share_of(2 * number + 1, patches))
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
def _push_borders(
    contacts: Contacts, arrivals: np.ndarray, round_number: int, number: int, patches: int
) -> None:
    """Begin the next pass over the pairs, with the borders that have waited for a patch."""
    node = 2 * number + 1
    while True:
        node = climb(arrivals, np.int64(0), round_number, node, patches)
        if not node:
            return
        solve_share(contacts, share_of(node, patches))
