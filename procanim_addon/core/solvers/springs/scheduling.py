"""Runs the phases of `xpbd` on several threads, inside one kernel (see `spin_barrier`).

A substep is up to three rounds: one for bending and the joints' damping, one for the solve, and one
to measure the pairs. The first and the last are skipped when they have nothing to do. In a round,
threads claim patches or shares of the pairs, and whichever finishes the last does what cannot be
shared. A patch finishes one substep only as it begins the next, while its rows are in the cache, so
one more round follows the last substep.

Strands, limits, volumes and the contacts' solve go with the seams, and so take one core.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...compute import spin_barrier
from ...compute.jit import THREADS, bare_helper, bare_kernel
from ...compute.tuple_table import item_of, pack
from . import xpbd
from .contact.pairs import NEXT, measure
from .contact.records import Contacts
from .xpbd import Piece

_BEND, _SOLVE, _MEASURE = range(3)
_ROUNDS = 3
#: Fewer groups of pairs than this are not worth a thread.
_MIN_SHARE = 64


def step_xpbd(
    pieces: list[Piece], contacts: Contacts, preludes: Sequence[Callable[[int], None]] = ()
) -> None:
    """Take the substeps that `contacts.control` names, with the same result on any threads.

    Each of `preludes` is called before each substep, with its number.
    """
    patches = [
        (i, p) for i, piece in enumerate(pieces) for p in range(len(piece.model.patches) - 1)
    ]
    tasks = max(len(patches), min(int(contacts.control["groups"][0]) // _MIN_SHARE, 2 * THREADS))
    args = tasks, np.array(patches), pack(pieces), pieces[0], contacts
    control = contacts.control[0]
    while (first := int(control["first"])) < control["stop"]:
        for prelude in preludes:
            prelude(first)
        pause = first + 1 if preludes else int(control["stop"])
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
    patches: np.ndarray,
    table: np.ndarray,
    like: Piece,
    contacts: Contacts,
    pause: int,
) -> bool:
    """Do one thread's share. Return True once all is done, or False if it should sleep first.

    `table` holds the pieces, and `patches` a piece and one of its patches for each task. It
    stops before the substep `pause` at the latest.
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
            if phase == _MEASURE:
                first, last = control.groups * task // tasks, control.groups * (task + 1) // tasks
                measure(contacts, first, last, np.int64(NEXT))
            elif task < len(patches):
                piece = item_of(table, patches[task, 0], like)
                patch, bends = (
                    piece.model.patches[patches[task, 1]],
                    substep % piece.step.bend_interval == 0,
                )
                if finishes_last:
                    xpbd.finish_patch(piece, patch, has_pairs)
                if phase == _SOLVE:
                    xpbd.solve_patch(
                        piece.model, piece.state, piece.forces, patch, piece.step, bends
                    )
                elif bends and goes_on:
                    xpbd.find_bending_forces(
                        piece.model, piece.state, piece.forces, patch, piece.step
                    )
            if not spin_barrier.is_last(barrier, tasks):
                continue

            following = round_number + 1
            if goes_on and _finish_round(table, like, contacts, substep, phase):
                following = round_number - phase + _ROUNDS
                is_final = substep + 1 >= min(control.stop, pause)
                if not is_final and not _has_bending_round(table, like, substep + 1):
                    following += _SOLVE
            spin_barrier.begin(barrier, following)
            break

        if not spin_barrier.wait(barrier, round_number):
            return False


@bare_helper
def _finish_round(
    table: np.ndarray, like: Piece, contacts: Contacts, substep: int, phase: int
) -> bool:
    """Do the part of a round that takes one thread. Return whether the substep is over."""
    for i in range(len(table) if phase != _MEASURE else 0):
        model, state, forces, step, _, _ = item_of(table, i, like)
        if phase == _SOLVE:
            xpbd.solve_seams(model, state, step)
            continue
        if substep % step.bend_interval == 0:
            xpbd.find_bending_forces(model, state, forces, model.patches[-1], step)
        xpbd.damp_joints(model, state, step)
    if phase == _BEND or not len(contacts.points.flags):
        return phase != _BEND
    if phase == _SOLVE:
        xpbd.solve_contacts(table, like, contacts)
        if contacts.control[0].groups:
            return False
    xpbd.commit_contacts(table, like, contacts, substep)
    return True
