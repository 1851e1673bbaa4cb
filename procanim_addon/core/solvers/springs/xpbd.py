"""One substep of XPBD with small steps (Macklin et al. 2019), as its phases in order.

    for each substep:
        bend                  each patch, then the borders and the seams (see `borders`)
        solve                 likewise: integrate, then the constraints
        contact.substep       all members at once: pairs and planes; stop what would cross
        finish_patch          each patch: the new positions

`scheduling` runs that loop on threads. There is no velocity update: constraints correct the
displacements, which are the velocities times the substep's length.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import bare_helper
from ...compute.vectors import Record
from .bending import add_hinge_forces
from .constraints import solve_bend_twist, solve_limits, solve_springs, solve_stretch_shear
from .contact.planes import Planes, solve_planes, update_gaps
from .integration import Forces, apply_forces, clear, update_positions
from .model import Model
from .state import State
from .surface import solve_volumes


class Piece(NamedTuple):
    """One member, as the substeps take it."""

    model: Model
    state: State
    forces: Forces
    step: np.ndarray  # One `model.STEP`.
    planes: Planes
    first_row: int  # Of its vertices in the contacts' points.


@bare_helper
def bend(piece: Piece, node: int, new_bending: bool) -> None:
    """Put the forces of a node's hinges in `forces.bending`, if it is time for `new_bending`.

    The seams damp the bending of strands. That comes first and alone: among a substep's corrections
    it would take those for motion, and a strand at rest would sag.
    """
    model, (x, dx, _), forces, step = piece.model, piece.state, piece.forces, piece.step[0]
    if new_bending:
        patch = model.patches[node - 1]
        clear(forces.bending[patch.rows[0] : patch.rows[1]])
        add_hinge_forces(model.hinges, patch, x, dx, forces.bending, step)
    if node == len(model.patches):
        solve_bend_twist(model.joints, x, dx, dx, np.float32(0), step.bend_damper, step)


@bare_helper
def solve(piece: Piece, node: int, new_bending: bool) -> None:
    """Integrate the forces on a node's vertices, then solve its constraints."""
    model, (x, dx, _), step = piece.model, piece.state, piece.step[0]
    patch, is_seams = model.patches[node - 1], node == len(model.patches)
    apply_forces(piece.forces, patch, dx, dx, new_bending, step.implicit)
    if is_seams:
        solve_bend_twist(model.joints, x, dx, dx, step.bend_spring, np.float32(0), step)
        solve_stretch_shear(model.rods, x, dx, dx, step)
    solve_springs(model.springs, model.families, patch, x, dx, dx, step)
    if is_seams:
        if step.bulk_modulus > 0:
            solve_volumes(model.surface, x, dx, dx, step)
        solve_limits(model.springs, model.families, patch, x, dx)


@bare_helper
def finish_patch(piece: Piece, patch: Record, planes_solved: bool) -> None:
    """Solve a patch's planes, unless they went with the pairs, and move its vertices."""
    dx, (first, last) = piece.state.displacements, patch.rows
    if not planes_solved:
        solve_planes(piece.planes, first, last, dx)
    update_gaps(piece.planes, first, last, dx)
    update_positions(piece.state, dx, patch, piece.step[0])
