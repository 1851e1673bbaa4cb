"""Leads particles round the colliders that stand between them and their slots on a goal.

A detour steps aside, runs past the collider, and turns in to the slot. It is found by trying ever
wider ones, and its two corners are cut as soon as what follows is in sight.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...compute import randomness
from ...compute.blocks import Blocks
from ...geometry.arrays import unit
from ...physics.colliders import sphere_rows
from ...physics.colliders.records import World
from ...physics.goals.layout import AIM, GRIP, NO_SHAPE, PULL, SHAPE, SLOT
from .layout import KEY, LIFETIME, POSITION, RADIUS
from .packing.clearance import are_blocked

# Rows of `extras.DETOUR`. The corners are offsets from the slot, and zero for none.
_CORNER, _NEXT_CORNER = slice(0, 3), slice(3, 6)
_SEARCHES = 6  # How often it has looked and wanted a new way.

#: The widths that are tried, in distances from the slot: so many in each frame of a search.
_WIDTHS, _A_FRAME = 0.2 * 1.2 ** np.arange(24), 6
#: A search that fails, as for a slot under a floor, begins again after this many looks.
_RETRY = 24
#: The share of its width by which a detour flares at each end, to leave a wall that it touches.
_FLARE = 0.25
#: In radii: a slot on a collider counts as seen if a point this far before it is.
_NEAR = 3.0
#: In metres: added to that, for the gap at which colliders stop a ray.
_SKIN = 1e-3
#: One with no detour looks for its slot only once in so many frames.
_GLANCE = 3
#: The pull with which a particle sets off for a new corner.
_TURNING = 0.5
_STREAM = 720
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def plan(
    world: World,
    particles: np.ndarray,
    holds: np.ndarray,
    detours: np.ndarray,
    frame: int,
    seed: int,
    blocks: Blocks,
) -> None:
    """Bring the `detours` up to date, as a frame begins. All three tables have the same columns."""
    slot_numbers, has_corner = holds[SLOT].view(np.int32), detours[_CORNER].any(axis=0)
    searches = detours[_SEARCHES].astype(np.int32) % _RETRY
    is_searching = (searches > 0) & (searches * _A_FRAME < len(_WIDTHS))
    is_due = has_corner | is_searching | ((slot_numbers + frame) % _GLANCE == 0)
    is_held = (slot_numbers != 0) & (holds[GRIP] > 0) & (holds[SHAPE] != NO_SHAPE)
    due = np.flatnonzero(is_due & is_held & (particles[LIFETIME] > 0))
    starts, slots = (
        _columns(particles[POSITION : POSITION + 3], due),
        _columns(holds[AIM : AIM + 3], due),
    )
    distances = np.linalg.norm(slots - starts, axis=0)
    near = _NEAR * particles[RADIUS].take(due) + _SKIN
    away = np.flatnonzero(distances > near)
    seen = slots + (starts - slots) * (near / np.maximum(distances, near))
    unseen = away[are_blocked(world, _columns(starts, away), _columns(seen, away), blocks)]
    hidden, starts, slots = due[unseen], starts[:, unseen], slots[:, unseen]
    distances, near = distances[unseen], near[unseen]
    own, had_corner = detours[:, hidden], np.flatnonzero(has_corner)
    was = own[_CORNER].copy()

    led = np.flatnonzero(own[_CORNER].any(axis=0))
    is_lost = are_blocked(world, starts[:, led], (slots + own[_CORNER])[:, led], blocks)
    turns = ~are_blocked(world, starts[:, led], (slots + own[_NEXT_CORNER])[:, led], blocks)
    # One that has come to its last corner and still sees no slot has been misled.
    gaps = np.linalg.norm((slots + own[_NEXT_CORNER] - starts)[:, led], axis=0)
    own[_CORNER, led[turns]] = own[_NEXT_CORNER, led[turns]]
    own[:, led[(is_lost & ~turns) | (gaps < 0.02 * distances[led])]] = 0

    wanting = np.flatnonzero(~own[_CORNER].any(axis=0))
    firsts = (own[_SEARCHES, wanting] % _RETRY).astype(int) * _A_FRAME
    own[_SEARCHES, wanting] += 1
    wanting, firsts = (each[firsts < len(_WIDTHS)] for each in (wanting, firsts))
    keys = particles[KEY].view(np.uint32)[hidden[wanting]] + own[_SEARCHES, wanting].astype("u4")
    angles = 2 * np.pi * randomness.uniforms(seed, keys, _STREAM, 1)[0]
    for attempt in range(_A_FRAME):
        start, slot = starts[:, wanting], slots[:, wanting]
        one, two = _corners(start, slot, _WIDTHS[firsts + attempt], angles, (-1) ** attempt)
        end = slot + unit((two - slot).T).T * near[wanting]
        free = np.arange(len(wanting))
        for a, b in ((two, end), (start, one), (one, two)):
            free = free[~are_blocked(world, a[:, free], b[:, free], blocks)]
        own[:_SEARCHES, wanting[free]] = np.vstack([one - slot, two - slot])[:, free]
        wanting, firsts, angles = (np.delete(each, free) for each in (wanting, firsts, angles))
        angles += _GOLDEN_ANGLE

    detours[:, had_corner], detours[_SEARCHES, due] = 0, 0
    detours[:, hidden] = own
    goes_straight = had_corner[~detours[_CORNER, had_corner].any(axis=0)]
    turned = np.concatenate([hidden[(own[_CORNER] != was).any(axis=0)], goes_straight])
    holds[PULL, turned] = np.minimum(holds[PULL, turned], _TURNING)


def _columns(rows: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Return `rows[:, which]`, several times faster."""
    return np.array([row.take(which) for row in rows])


def _corners(
    starts: np.ndarray, slots: np.ndarray, widths: np.ndarray, angles: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners, each (3, n), of detours that step aside at `angles` round the way.

    With a `side` of 1 they come to the slots from beyond, and with -1 from before them.
    """
    ways = (slots - starts).T
    across = unit(np.cross(ways, np.eye(3)[np.abs(ways).argmin(axis=1)]))
    aside = np.cross(ways, across).T * np.cos(angles)
    aside += across.T * (np.linalg.norm(ways, axis=1) * np.sin(angles))
    flare = _FLARE * ways.T
    return starts + (aside - flare) * widths, slots + (aside + side * flare) * widths


@contextmanager
def toward_corners(detours: np.ndarray, block: np.ndarray) -> Iterator[None]:
    """Shift the paths in `block`, so that steering for a slot inside this heads for its corner."""
    led = np.flatnonzero(detours[_CORNER].any(axis=0))
    start, end = (slice(row, row + 3) for row in (sphere_rows.START, sphere_rows.END))
    offsets, starts = detours[_CORNER, led], block[start, led]
    block[start, led] -= offsets
    block[end, led] -= offsets
    yield
    block[start, led] = starts
    block[end, led] += offsets
