"""A step by an explicit Runge-Kutta method (see `physics.integrators`), on one thread.

The constraints of `xpbd` act as forces here. Contacts and limits still act as projections.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.jit import aligned, bare_helper, bare_kernel, routine
from ...compute.lanes import WIDTH, load, store
from ...compute.single_rows import as_one_row
from ...compute.vectors import Record
from .bending import add_hinge_forces
from .constraints import solve_bend_twist, solve_limits, solve_springs, solve_stretch_shear
from .contact import pairs
from .contact.impact_zones import prevent_crossings
from .contact.planes import solve_planes, update_gaps
from .contact.records import Contacts
from .contact.substep import PASSES, advance, copy_rows, ease_squeezed, solve_share
from .integration import Forces, apply_forces, clear, update_orientations, update_positions
from .model import Model
from .state import State
from .surface import solve_volumes
from .xpbd import Piece


class Workspace(NamedTuple):
    """Tables shaped as a `State`'s. A "change" is one of displacement: an acceleration times h²."""

    stage_positions: np.ndarray
    stage_displacements: np.ndarray
    stage_change: np.ndarray
    total_change: np.ndarray  # The stages' weighted sum.
    motion: np.ndarray  # How far the positions go in this substep.


def new_workspace(rows: int) -> Workspace:
    return Workspace(*aligned(len(Workspace._fields), rows, 4))


@bare_kernel
def step_explicit(piece: Piece, contacts: Contacts, method: Record, work: Workspace) -> None:
    """Take the substeps that `contacts.control` names."""
    (model, state, forces, _, planes, _), step = piece, piece.step[0]
    x, dx, motion, seams = state.positions, state.displacements, work.motion, model.patches[-1]
    control, first, rows = contacts.control[0], np.int32(0), step.target_start
    substep = np.int64(control.first)
    while substep < control.stop:
        _integrate(model, state, forces, step, method, work)
        # What contacts and limits do to this substep's motion, they do to the velocity too.
        _add(dx, dx, motion, -1.0)
        solve_limits(model.springs, model.families, seams, x, motion)
        if len(contacts.points.flags):
            shared = contacts.points.displacements
            copy_rows(motion, shared, first, rows)
            for _ in range(PASSES):
                for share in range(len(contacts.shares.starts) - 1):
                    solve_share(contacts, share)
                ease_squeezed(contacts)
                solve_planes(planes, first, rows, shared)
            control.any_squeezed = 0
            pairs.measure(contacts, np.int64(0), np.int64(control.groups), np.int64(pairs.NEXT))
            prevent_crossings(contacts)
            advance(contacts, np.int64(0), np.int64(control.moving_rows), substep)
            copy_rows(shared, motion, first, rows)
        else:
            solve_planes(planes, first, rows, motion)
        update_gaps(planes, first, rows, motion)
        for patch in model.patches[:-1]:  # A border has no rows.
            update_positions(state, motion, patch, step)
        _add(dx, dx, motion, 1.0)
        substep += 1


@bare_helper
def _integrate(
    model: Model, state: State, forces: Forces, step: Record, method: Record, work: Workspace
) -> None:
    """Give the displacements their next values, and fill `work.motion`."""
    x, dx, change = work.stage_positions, work.stage_displacements, work.stage_change
    clear(work.motion)
    clear(work.total_change)
    for stage in range(method.stages):
        when, weight = np.float64(method.when[stage]), np.float64(method.weight[stage])
        previous = dx if stage else state.displacements
        _add(x, state.positions, previous, when)
        update_orientations(x, state.positions, previous, when, step.orientation_start)
        _add(dx, state.displacements, change if stage else state.displacements, when)

        clear(change)
        clear(forces.bending)
        for patch in model.patches:
            add_hinge_forces(model.hinges, patch, x, dx, forces.bending, step)
        solve_bend_twist(model.joints, x, dx, change, np.float32(0), step.bend_damper, step)
        for patch in model.patches[:-1]:
            # Not a literal True, for which Numba would compile a copy.
            apply_forces(forces, patch, dx, change, np.bool_(True), step.implicit)
            solve_springs(model.springs, model.families, patch, x, dx, change, step)
        solve_bend_twist(model.joints, x, dx, change, step.bend_spring, np.float32(0), step)
        solve_stretch_shear(model.rods, x, dx, change, step)
        solve_springs(model.springs, model.families, model.patches[-1], x, dx, change, step)
        if step.bulk_modulus > 0:
            solve_volumes(model.surface, x, dx, change, step)

        _add(work.motion, work.motion, dx, weight)
        _add(work.total_change, work.total_change, change, weight)
    _add(state.displacements, state.displacements, work.total_change, 1.0)
    if method.symplectic:
        _add(work.motion, work.motion, work.total_change, 1.0)


@routine
def _add(out: np.ndarray, a: np.ndarray, b: np.ndarray, factor: float) -> None:
    """Set `out` to a + b * factor."""
    result, first, second = as_one_row(out), as_one_row(a), as_one_row(b)
    for i in range(0, out.size, WIDTH):
        store(result, 0, i, load(first, 0, i) + load(second, 0, i) * factor)
