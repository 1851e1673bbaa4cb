"""One substep of XPBD with small steps (Macklin et al. 2019), as its phases in order.

    for each substep:
        find_bending_forces   each patch, then the seams; only every `bend_interval` substeps
        damp_joints
        solve_patch           each patch: integrate, then its distance constraints
        solve_seams           constraints across patches, and limits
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
    step: Record
    planes: Planes
    first_row: int  # Of its vertices in the contacts' points.


@bare_helper
def find_bending_forces(
    model: Model, state: State, forces: Forces, patch: Record, step: Record
) -> None:
    """Put the forces of a patch's hinges in `forces.bending`. The seams add to the patches'."""
    clear(forces.bending[patch.rows[0] : patch.rows[1]])
    add_hinge_forces(
        model.hinges, patch, state.positions, state.displacements, forces.bending, step
    )


@bare_helper
def damp_joints(model: Model, state: State, step: Record) -> None:
    """Damp the bending of strands.

    This comes first and alone. Among a substep's corrections it would take those for motion, and
    a strand at rest would sag.
    """
    x, dx = state.positions, state.displacements
    solve_bend_twist(model.joints, x, dx, dx, np.float32(0), step.bend_damper, step)


@bare_helper
def solve_patch(
    model: Model, state: State, forces: Forces, patch: Record, step: Record, new_bending: bool
) -> None:
    """Integrate the forces on a patch's vertices, then solve the springs among them."""
    x, dx = state.positions, state.displacements
    apply_forces(forces, patch, dx, dx, new_bending, step.implicit)
    solve_springs(model.springs, model.families, patch, x, dx, dx, step)


@bare_helper
def solve_seams(model: Model, state: State, step: Record) -> None:
    """Solve every constraint that belongs to no one patch."""
    x, dx, seams = state.positions, state.displacements, model.patches[-1]
    solve_bend_twist(model.joints, x, dx, dx, step.bend_spring, np.float32(0), step)
    solve_stretch_shear(model.rods, x, dx, dx, step)
    solve_springs(model.springs, model.families, seams, x, dx, dx, step)
    if step.bulk_modulus > 0:
        solve_volumes(model.surface, x, dx, dx, step)
    solve_limits(model.springs, model.families, seams, x, dx)


@bare_helper
def finish_patch(piece: Piece, patch: Record, planes_solved: bool) -> None:
    """Solve a patch's planes, unless they went with the pairs, and move its vertices."""
    dx, (first, last) = piece.state.displacements, patch.rows
    if not planes_solved:
        solve_planes(piece.planes, first, last, dx)
    update_gaps(piece.planes, first, last, dx)
    update_positions(piece.state, dx, patch, piece.step)
