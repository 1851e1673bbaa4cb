"""Runs a substep's prelude on several threads (see `spin_barrier`).

    bend, and solve the shear springs   each patch, then the seams
    solve_ribbon                        a round for each colour of yarns

Yarns come last, since springs that are solved in turn leave the edges' lengths uneven.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute import spin_barrier
from ....compute.jit import bare_kernel
from ....compute.vectors import Record
from ..constraints import solve_springs
from ..model import Springs
from .quadratic_bending import Bending, bend
from .yarns import Yarns, solve_ribbon

#: What is constant during one step.
PRELUDE = np.dtype(
    [
        ("rounds", "i4"),  # 1 without yarns.
        ("bend_spring", "f4"),  # The rigidity times h².
        ("h", "f4"),  # These two are as in `model.STEP`.
        ("implicit", "i4"),
        ("response", "f4"),  # Of the stretch springs: stiffness times h², plus damping times h.
        ("damper_share", "f4"),  # The second term's share of that.
        ("added_compliance", "f4"),  # To theirs, in units of h²/m.
    ],
    align=True,
)


class Parts(NamedTuple):
    """What a prelude solves. The last three are as in `model.Model`."""

    bending: Bending
    yarns: Yarns  # It has a task for each patch.
    springs: Springs
    patches: np.ndarray
    families: np.ndarray  # The leading ones, up to shear; none while yarns are idle.


@bare_kernel
def run_rounds(
    barrier: np.ndarray,
    first_task: int,
    parts: Parts,
    x: np.ndarray,
    dx: np.ndarray,
    step: Record,
) -> bool:
    """Do one thread's share. Return True once all is done, or False if it should sleep first."""
    bending, yarns, springs, patches, families = parts
    tasks, work = len(patches) - 1, yarns.work[first_task]
    while True:
        round_number = spin_barrier.current(barrier)
        if round_number >= step.rounds:
            return True
        for offset in range(tasks):
            task = (first_task + offset) % tasks
            if not spin_barrier.claim(barrier, task, round_number):
                continue
            if round_number == 0:
                patch = patches[task]
                bend(bending, patch.rows[0], patch.rows[1], x, dx, step.bend_spring)
                solve_springs(springs, families, patch, x, dx, dx, step)
            else:
                shares = yarns.shares[round_number - 1]
                for ribbon in range(shares[task], shares[task + 1]):
                    first, last = yarns.ribbons[ribbon], yarns.ribbons[ribbon + 1]
                    solve_ribbon(yarns.links, first, last, x, dx, work, step)
            if spin_barrier.is_last(barrier, tasks):
                if round_number == 0:
                    solve_springs(springs, families, patches[-1], x, dx, dx, step)
                spin_barrier.begin(barrier, round_number + 1)
                break
        if not spin_barrier.wait(barrier, round_number):
            return False
