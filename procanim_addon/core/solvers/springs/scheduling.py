"""Runs the phases of `xpbd` on several threads, inside one kernel (see `spin_barrier`).

A substep is two rounds: an even one for bending and the joints' damping, which is skipped when it
has nothing to do, and an odd one for the solve. In a round, threads claim patches, and whichever
finishes the last does the seams. A patch finishes one substep only as it begins the next, while
its rows are in the cache, so one more round follows the last substep.

Strands, self-contacts, limits and volumes are solved with the seams, and so on one core.
"""

from __future__ import annotations

import numpy as np

from ...compute import spin_barrier
from ...compute.jit import bare_kernel
from ...compute.vectors import Record
from . import xpbd
from .contacts import Contacts
from .integration import Forces
from .model import Model
from .state import State


def step_xpbd(model: Model, state: State, contacts: Contacts, forces: Forces, step: Record) -> None:
    """Advance `state` in place by a step's substeps. The result does not depend on the threads."""
    patch_count = len(model.patches) - 1
    spin_barrier.run_on_threads(_run_rounds, patch_count, model, state, contacts, forces, step)


@bare_kernel
def _run_rounds(
    barrier: np.ndarray,
    first_patch: int,
    model: Model,
    state: State,
    contacts: Contacts,
    forces: Forces,
    step: Record,
) -> bool:
    """Do one thread's share. Return True once all is done, or False if it should sleep first."""
    patch_count, seams = len(model.patches) - 1, model.patches[-1]
    has_joints = model.joints.indices.size > 0
    while True:
        round_number = spin_barrier.current(barrier)
        if round_number > 2 * step.substeps:
            return True
        substep, solving = round_number // 2, round_number % 2
        new_bending = substep % step.bend_interval == 0 and substep < step.substeps
        starts_substep = not (solving and (new_bending or has_joints))

        for offset in range(patch_count):
            index = (first_patch + offset) % patch_count
            if not spin_barrier.claim(barrier, index, round_number):
                continue
            patch = model.patches[index]
            if substep and starts_substep:
                xpbd.finish_patch(state, contacts, patch, step)
            if solving:
                xpbd.solve_patch(model, state, forces, patch, step, new_bending)
            elif new_bending:
                xpbd.find_bending_forces(model, state, forces, patch, step)
            if not spin_barrier.is_last(barrier, patch_count):
                continue

            if solving:
                xpbd.solve_seams(model, state, contacts, step)
                following = substep + 1
                needs_even_round = (
                    has_joints or following % step.bend_interval == 0 or following == step.substeps
                )
                spin_barrier.begin(barrier, round_number + (1 if needs_even_round else 2))
            else:
                if new_bending:
                    xpbd.find_bending_forces(model, state, forces, seams, step)
                if substep < step.substeps:
                    xpbd.damp_joints(model, state, step)
                spin_barrier.begin(barrier, round_number + 1)
            break

        if not spin_barrier.wait(barrier, round_number):
            return False
