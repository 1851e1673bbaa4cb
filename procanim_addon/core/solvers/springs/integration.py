"""Time integration that all integrators share: forces into displacements, those into positions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...compute.float4 import load_rows, store_rows
from ...compute.jit import routine
from ...compute.lanes import WIDTH, dot, lane_numbers, load, load_vec, sqrt, store, where
from ...compute.single_rows import as_one_row
from ...compute.vectors import Record, cross, fraction
from .state import State

# Rows of `Forces.external`.
ACCELERATION = 0  # 3 rows, times h².
DRAG = 3  # The fraction of a displacement that drag takes in a substep.
FACE_DRAG = 4  # 3 rows: the normal, whose squared length is that fraction for motion along it.
WIND = 7  # 3 rows, times h.
_WITH_BENDING = 10  # 3 rows: ACCELERATION plus the hinges' latest forces.
EXTERNAL_ROWS = 13


class Forces(NamedTuple):
    """The forces that are integrated explicitly, as what they add to a displacement."""

    external: np.ndarray  # (EXTERNAL_ROWS, vertices), found once a step by `external_forces`.
    bending: np.ndarray  # (rows, 4), found by `bending` during the substeps.


@routine
def apply_forces(
    forces: Forces,
    patch: Record,
    displacements: np.ndarray,
    out: np.ndarray,
    new_bending: bool,
    implicit: int,
) -> None:
    """Add one substep of the external forces, bending and drag to a patch's rows of `out`.

    If `implicit`, `out` must be `displacements`.
    """
    table = forces.external
    for i in range(patch.rows[0], patch.rows[1], WIDTH):
        if new_bending:
            bending = load_rows(forces.bending, i)[0]
            store(table, _WITH_BENDING, i, load_vec(table, ACCELERATION, i) + bending)
        (dx, inverse_mass), normal = load_rows(displacements, i), load_vec(table, FACE_DRAG, i)
        change = load_vec(table, _WITH_BENDING, i) - dx * load(table, DRAG, i)
        change -= normal * dot(normal, dx - load_vec(table, WIND, i))
        old, fourth = (dx, inverse_mass) if implicit else load_rows(out, i)
        store_rows(out, i, old + change, fourth)


@routine
def update_positions(state: State, displacements: np.ndarray, patch: Record, step: Record) -> None:
    """Add displacements to a patch's positions. The last patch moves targets and orientations too.

    Kahan summation lets a creep of less than one rounding a substep add up.
    """
    positions, (first, last) = state.positions, patch.rows
    if last == step.target_start:
        last = step.spare_start
        update_orientations(positions, positions, displacements, 1.0, step.orientation_start)
    totals, terms = as_one_row(positions), as_one_row(displacements)
    errors = as_one_row(state.rounding_errors)
    xyz_only = where(fraction(lane_numbers() * 0.25) < 0.6, 1.0, 0.0)
    for i in range(4 * first, 4 * last, WIDTH):
        old, term = load(totals, 0, i), load(terms, 0, i) * xyz_only + load(errors, 0, i)
        new = old + term
        store(totals, 0, i, new)
        store(errors, 0, i, term - (new - old))


@routine
def update_orientations(
    out: np.ndarray, positions: np.ndarray, displacements: np.ndarray, factor: float, first: int
) -> None:
    """Rotate the quaternions from row `first` on by `factor` times their rotation vectors."""
    for i in range(first, len(positions), WIDTH):
        (axis, w), half = load_rows(positions, i), load_rows(displacements, i)[0] * (0.5 * factor)
        axis, w = axis + half * w + cross(half, axis), w - dot(half, axis)
        scale = 1.0 / sqrt(dot(axis, axis) + w * w)
        store_rows(out, i, axis * scale, w * scale)


@routine
def clear(table: np.ndarray) -> None:
    flat = as_one_row(table)[0]
    for i in range(len(flat)):
        flat[i] = 0
