"""Contacts within a step: with the colliders' planes, and between layers of the mesh itself."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from ...compute.float4 import load_rows, store_rows
from ...compute.jit import routine
from ...compute.lanes import WIDTH, dot, load, load_vec, maximum, store, where
from ...compute.vectors import length
from . import layout as at
from .batches import Batch

#: How many planes each sixteen vertices use, and the planes (see `layout`).
Contacts: TypeAlias = tuple[np.ndarray, np.ndarray]

#: The share of an overlap between layers that one step undoes. All at once, they would fly apart.
_RECOVERY = 0.05
#: Of the thickness. What overlaps by more is undone at once.
_DEEPEST = 0.2
_TINY = 1e-30


@routine
def rest_on(contacts: Contacts, first: int, last: int, moves: np.ndarray) -> None:
    """Keep moves off the colliders' touching planes, with Coulomb friction. It must come last,
    since it keeps count of the gaps."""
    planes, numbers = contacts
    for i in range(first, last, WIDTH):
        used = planes[i // WIDTH] * at.PLANE_ROWS
        if not used:
            continue
        move, w = load_rows(moves, i)
        for top in range(used - at.PLANE_ROWS, -1, -at.PLANE_ROWS):
            normal, gap = load_vec(numbers, top + at.NORMAL, i), load(numbers, top + at.GAP, i)
            slip = move - load_vec(numbers, top + at.CARRY, i)
            rise = dot(slip, normal)
            least_rise = where(gap < 0.0, -maximum(gap, -load(numbers, top + at.RECOVERY, i)), -gap)
            push, slip = maximum(least_rise - rise, 0.0), slip - normal * rise
            grip, speed = push * load(numbers, top + at.FRICTION, i), length(slip)
            move += normal * push - slip * where(speed > grip, grip / speed, 1.0)
        for top in range(0, used, at.PLANE_ROWS):
            slip = move - load_vec(numbers, top + at.CARRY, i)
            rise = dot(slip, load_vec(numbers, top + at.NORMAL, i))
            store(numbers, top + at.GAP, i, load(numbers, top + at.GAP, i) + rise)
        store_rows(moves, i, move, w)


@routine
def keep_apart(layers: Batch, places: np.ndarray, moves: np.ndarray, friction: float) -> None:
    """Contacts of the mesh with itself (see `layers`), one at a time: most need nothing."""
    rows, numbers = layers
    for i in range(len(rows)):
        nx, ny, nz, gap = numbers[i, 4], numbers[i, 5], numbers[i, 6], -numbers[i, 7]
        x = y = z = ease = np.float32(0)
        base = np.uint32(rows[i, 0])
        for corner in range(4):
            row, weight = np.uint32(rows[i, corner]), numbers[i, corner]
            x, y, z = (
                x + weight * moves[row, 0],
                y + weight * moves[row, 1],
                z + weight * moves[row, 2],
            )
            height = nx * (places[row, 0] - places[base, 0]) + ny * (
                places[row, 1] - places[base, 1]
            )
            gap += weight * (height + nz * (places[row, 2] - places[base, 2]))
            ease += weight * weight * moves[row, 3]
        rise = x * nx + y * ny + z * nz
        push = (
            min(
                -gap,
                max(
                    -gap * np.float32(_RECOVERY),
                    -gap - np.float32(_DEEPEST) * numbers[i, 7],
                    np.float32(0),
                ),
            )
            - rise
        )
        if push <= 0 or ease <= 0:
            continue
        x, y, z = x - nx * rise, y - ny * rise, z - nz * rise
        speed = np.sqrt(x * x + y * y + z * z) + np.float32(_TINY)
        held, per_ease = (
            min(push * np.float32(friction) / speed, np.float32(1)),
            np.float32(1) / ease,
        )
        x, y, z = nx * push - x * held, ny * push - y * held, nz * push - z * held
        for corner in range(4):
            row = np.uint32(rows[i, corner])
            share = numbers[i, corner] * moves[row, 3] * per_ease
            moves[row, 0] += x * share
            moves[row, 1] += y * share
            moves[row, 2] += z * share
