"""Keeps vertices in front of the primitives' tangent planes, with Coulomb friction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....compute.float4 import load_rows, store_rows
from ....compute.jit import routine
from ....compute.lanes import WIDTH, dot, load, load_vec, maximum, store, where
from ....compute.vectors import length

MAX_PLANES = 3
# Rows of one plane in `Planes.table`. Lengths are in metres.
PLANE_NORMAL = 0  # 3 rows.
PLANE_DISPLACEMENT = 3  # 3 rows: how far the collider's surface moves in a substep.
PLANE_GAP = 6  # Beyond the thickness; negative in an overlap.
PLANE_RECOVERY = 7  # The most of an overlap that one substep undoes.
PLANE_FRICTION = 8
PLANE_ROWS = 9


class Planes(NamedTuple):
    """Up to `MAX_PLANES` tangent planes of the primitives for each of a member's vertices."""

    counts: np.ndarray  # (vertices / 16,) int8: how many planes each sixteen vertices use.
    table: np.ndarray  # (planes * PLANE_ROWS, vertices) float32.


@routine
def solve_planes(planes: Planes, first: int, last: int, displacements: np.ndarray) -> None:
    """Keep the displacements of the rows `first` to `last` from crossing their planes."""
    table = planes.table
    for i in range(first, last, WIDTH):
        used_rows = planes.counts[i // WIDTH] * PLANE_ROWS
        if not used_rows:
            continue
        dx, inverse_mass = load_rows(displacements, i)
        for top in range(used_rows - PLANE_ROWS, -1, -PLANE_ROWS):
            normal, gap = load_vec(table, top + PLANE_NORMAL, i), load(table, top + PLANE_GAP, i)
            relative = dx - load_vec(table, top + PLANE_DISPLACEMENT, i)
            rise = dot(relative, normal)
            min_rise = where(gap < 0.0, -maximum(gap, -load(table, top + PLANE_RECOVERY, i)), -gap)
            push, slip = maximum(min_rise - rise, 0.0), relative - normal * rise
            max_friction, slip_length = push * load(table, top + PLANE_FRICTION, i), length(slip)
            stopped = where(slip_length > max_friction, max_friction / slip_length, 1.0)
            dx += normal * push - slip * stopped
        store_rows(displacements, i, dx, inverse_mass)


@routine
def update_gaps(planes: Planes, first: int, last: int, displacements: np.ndarray) -> None:
    """Add a substep's final displacements to the gaps."""
    table = planes.table
    for i in range(first, last, WIDTH):
        for top in range(0, planes.counts[i // WIDTH] * PLANE_ROWS, PLANE_ROWS):
            relative = load_rows(displacements, i)[0] - load_vec(table, top + PLANE_DISPLACEMENT, i)
            rise = dot(relative, load_vec(table, top + PLANE_NORMAL, i))
            store(table, top + PLANE_GAP, i, load(table, top + PLANE_GAP, i) + rise)
