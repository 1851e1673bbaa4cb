"""The contacts' part of one substep, as its phases in order.

    copy_rows             each member's displacements in, once its springs are solved
    PASSES times:
        solve_share       the borders' pairs and the seams', and then each patch's
        ease_squeezed     further passes over the pairs that need them
        solve_planes      each member's
    pairs.measure         all groups, on any threads
    prevent_crossings     stop what would cross
    advance               move on
    copy_rows             the displacements back

Members keep their own states and origins, so contacts work on copies of their displacements.
"""

from __future__ import annotations

import numpy as np

from ....compute.jit import bare_helper, routine
from ....compute.lane_shuffles import pairwise_add
from ....compute.lanes import WIDTH, bits, lane_numbers, load, store, where
from ....compute.single_rows import as_one_row
from ....compute.vectors import Lanes, fraction
from .pairs import NEXT, measure, solve
from .records import ACTIVE, SQUEEZED, Contacts, Points

#: Passes over the contacts in a substep.
PASSES = 2
#: The most further passes, in each of those, over the pairs that are squeezed. Each one moves cloth
#: only a little way out of a narrow wedge.
_SQUEEZED_PASSES = 20


@bare_helper
def solve_share(contacts: Contacts, share: int) -> None:
    """Make one pass over the active pairs of one share (see `shares`)."""
    starts, control = contacts.shares.starts, contacts.control[0]
    unsettled = solve(
        contacts, np.int64(ACTIVE), np.int64(starts[share]), np.int64(starts[share + 1])
    )
    if unsettled and control.any_squeezed:
        control.unsettled = 1


@bare_helper
def ease_squeezed(contacts: Contacts) -> None:
    """Once every share has had its pass, make more over the pairs that are squeezed."""
    if not contacts.control[0].unsettled:
        return
    contacts.control[0].unsettled = 0
    for _ in range(_SQUEEZED_PASSES):
        if not solve(
            contacts, np.int64(SQUEEZED), np.int64(0), np.int64(contacts.shares.starts[-1])
        ):
            break


@bare_helper
def measure_part(contacts: Contacts, part: int, parts: int) -> None:
    """Measure one of so many equal parts of the groups, after the displacements.

    They go patch by patch, so that a thread mostly measures what it will solve.
    """
    entries, starts = contacts.pairs.entries, contacts.shares.starts
    first, groups = starts[len(starts) // 2], contacts.control[0].groups
    entry, stop = first + groups * part // parts, first + groups * (part + 1) // parts
    while entry < stop:
        group, run = np.int64(entries[entry, 0]), 1
        while entry + run < stop and entries[entry + run, 0] == group + run:
            run += 1
        measure(contacts, group, group + run, np.int64(NEXT))
        entry += run


@routine
def copy_rows(source: np.ndarray, target: np.ndarray, first: int, last: int) -> None:
    """Copy some rows of one float4 table to another."""
    old, new = as_one_row(source), as_one_row(target)
    for i in range(4 * first, 4 * last, WIDTH):
        store(new, 0, i, load(old, 0, i))


@bare_helper
def _advance_four(points: Points, i: int) -> Lanes:
    """Move four rows on, from the number `i`. Each row's result sums to over 0 if it strays."""
    is_xyz = fraction(lane_numbers() * 0.25) < 0.6
    positions, paths = as_one_row(points.positions), as_one_row(points.paths)
    moves, strides = as_one_row(points.displacements), as_one_row(points.strides)
    position = load(positions, 0, i) + where(is_xyz, load(moves, 0, i), 0.0)
    path = load(paths, 0, i) + where(is_xyz, load(strides, 0, i), 0.0)
    store(positions, 0, i, position)
    store(paths, 0, i, path)
    return where(is_xyz, (position - path) * (position - path), -path)


@routine
def advance(contacts: Contacts, first: int, last: int, substep: int) -> None:
    """Add some rows' displacements to their positions.

    If a vertex has strayed so far from its expected path that pairs may be missing, this substep
    becomes the last before detection runs again.
    """
    points, strayed = contacts.points, 0
    for i in range(4 * first, 4 * last, 2 * WIDTH):
        halves = pairwise_add(_advance_four(points, i), _advance_four(points, i + WIDTH))
        strayed |= bits(pairwise_add(halves, halves) > 0.0)
    if strayed:
        contacts.control[0].stop = substep + 1
