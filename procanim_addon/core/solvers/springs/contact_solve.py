"""Enforces a step's contacts (see `contacts`) in one substep, with Coulomb friction."""

from __future__ import annotations

import numpy as np

from ...compute.float4 import load_rows, store_rows
from ...compute.jit import routine
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, store, where
from ...compute.vectors import Record, length
from .contacts import (
    PAIR_NORMAL,
    PAIR_SEPARATION,
    PAIR_WEIGHTS,
    PLANE_DISPLACEMENT,
    PLANE_FRICTION,
    PLANE_GAP,
    PLANE_NORMAL,
    PLANE_RECOVERY,
    PLANE_ROWS,
    ColliderContacts,
    SelfContacts,
)

#: The fraction of a self-overlap that one substep undoes. All at once, the layers would fly apart.
_RECOVERY = np.float32(0.05)
#: As a fraction of the separation. What overlaps by more is undone at once.
_MAX_OVERLAP = np.float32(0.2)
_TINY = np.float32(1e-30)


@routine
def solve_collider_contacts(
    contacts: ColliderContacts, patch: Record, displacements: np.ndarray
) -> None:
    """Keep a patch's displacements from crossing the colliders' planes.

    It also updates each plane's gap by the result, so nothing may change the displacements after.
    """
    planes = contacts.planes
    for i in range(patch.rows[0], patch.rows[1], WIDTH):
        used_rows = contacts.counts[i // WIDTH] * PLANE_ROWS
        if not used_rows:
            continue
        dx, inverse_mass = load_rows(displacements, i)
        for top in range(used_rows - PLANE_ROWS, -1, -PLANE_ROWS):
            normal, gap = load_vec(planes, top + PLANE_NORMAL, i), load(planes, top + PLANE_GAP, i)
            relative = dx - load_vec(planes, top + PLANE_DISPLACEMENT, i)
            rise = dot(relative, normal)
            min_rise = where(gap < 0.0, -maximum(gap, -load(planes, top + PLANE_RECOVERY, i)), -gap)
            push, slip = maximum(min_rise - rise, 0.0), relative - normal * rise
            max_friction, slip_length = push * load(planes, top + PLANE_FRICTION, i), length(slip)
            stopped = where(slip_length > max_friction, max_friction / slip_length, 1.0)
            dx += normal * push - slip * stopped
        for top in range(0, used_rows, PLANE_ROWS):
            relative = dx - load_vec(planes, top + PLANE_DISPLACEMENT, i)
            rise = dot(relative, load_vec(planes, top + PLANE_NORMAL, i))
            store(planes, top + PLANE_GAP, i, load(planes, top + PLANE_GAP, i) + rise)
        store_rows(displacements, i, dx, inverse_mass)


@routine
def solve_self_contacts(
    contacts: SelfContacts, positions: np.ndarray, displacements: np.ndarray, friction: float
) -> None:
    """Keep each pair apart along its normal. This is scalar code, as most pairs need nothing."""
    vertices, data = contacts.vertices, contacts.data
    for i in range(len(vertices)):
        nx, ny, nz = data[i, PAIR_NORMAL], data[i, PAIR_NORMAL + 1], data[i, PAIR_NORMAL + 2]
        separation, base = data[i, PAIR_SEPARATION], np.uint32(vertices[i, 0])

        # The gap beyond the separation, and the two sides' relative displacement x, y, z.
        gap = -separation
        x = y = z = inverse_mass = np.float32(0)
        for corner in range(4):
            row, weight = np.uint32(vertices[i, corner]), data[i, PAIR_WEIGHTS + corner]
            x += weight * displacements[row, 0]
            y += weight * displacements[row, 1]
            z += weight * displacements[row, 2]
            height = nx * (positions[row, 0] - positions[base, 0])
            height += ny * (positions[row, 1] - positions[base, 1])
            height += nz * (positions[row, 2] - positions[base, 2])
            gap += weight * height
            inverse_mass += weight * weight * displacements[row, 3]

        rise = x * nx + y * ny + z * nz
        recovery = max(-gap * _RECOVERY, -gap - _MAX_OVERLAP * separation, np.float32(0))
        push = min(-gap, recovery) - rise
        if push <= 0 or inverse_mass <= 0:
            continue

        x, y, z = x - nx * rise, y - ny * rise, z - nz * rise
        slip_length = np.sqrt(x * x + y * y + z * z) + _TINY
        stopped = min(push * np.float32(friction) / slip_length, np.float32(1))
        x, y, z = nx * push - x * stopped, ny * push - y * stopped, nz * push - z * stopped
        mass = np.float32(1) / inverse_mass
        for corner in range(4):
            row = np.uint32(vertices[i, corner])
            share = data[i, PAIR_WEIGHTS + corner] * displacements[row, 3] * mass
            displacements[row, 0] += x * share
            displacements[row, 1] += y * share
            displacements[row, 2] += z * share
