"""What fine cloth does before each substep of `xpbd`, in rounds that `scheduling` runs.

    remember_motion   each patch, before a step's first substep
    bend_and_shear    each patch, then the borders and the seams
    solve_yarns       a round for each colour of yarns

Yarns come last, since springs that are solved in turn leave the edges' lengths uneven.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.jit import bare_helper
from ..constraints import solve_springs
from ..xpbd import Piece
from .quadratic_bending import Bending, bend
from .yarns import Yarns, solve_ribbon

#: What is constant during one step.
PRELUDE = np.dtype(
    [
        ("colours", "i4"),  # Of the yarns; 0 while they are idle.
        ("bend_spring", "f4"),  # The rigidity times h².
        ("response", "f4"),  # Of the stretch springs: stiffness times h², plus damping times h.
        ("damper_share", "f4"),  # The second term's share of that.
        ("added_compliance", "f4"),  # To theirs, in units of h²/m.
    ],
    align=True,
)


class Prelude(NamedTuple):
    """What these rounds solve. `patches` and `families` are as in `model.Model`."""

    bending: Bending
    yarns: Yarns  # It has a share for each patch.
    patches: np.ndarray
    families: np.ndarray  # The leading ones, up to shear; none while yarns are idle.
    step: np.ndarray  # One `PRELUDE`.


@bare_helper
def remember_motion(prelude: Prelude, piece: Piece, node: int) -> None:
    """Find how the last substep changed the bending forces, which so need no checkpoint."""
    (first, last), dx = prelude.patches[node - 1].rows, piece.state.displacements
    bend(prelude.bending, first, last, dx, dx, np.float32(0), np.bool_(False))


@bare_helper
def bend_and_shear(prelude: Prelude, piece: Piece, node: int, is_first: bool) -> None:
    """Bend a node's vertices and solve its shear springs. The substep `is_first` of a step."""
    (x, dx, _), patch, spring = piece.state, prelude.patches[node - 1], prelude.step[0].bend_spring
    bend(prelude.bending, patch.rows[0], patch.rows[1], x, dx, spring, is_first)
    solve_springs(piece.model.springs, prelude.families, patch, x, dx, dx, piece.step[0])


@bare_helper
def solve_yarns(prelude: Prelude, piece: Piece, colour: int, patch: int, task: int) -> None:
    """Solve a patch's share of one colour's ribbons, in the work space of a task."""
    (x, dx, _), yarns, step = piece.state, prelude.yarns, prelude.step[0]
    if colour < step.colours:
        for ribbon in range(yarns.shares[colour, patch], yarns.shares[colour, patch + 1]):
            first, last = yarns.ribbons[ribbon], yarns.ribbons[ribbon + 1]
            solve_ribbon(yarns.links, first, last, x, dx, yarns.work[task], step)
