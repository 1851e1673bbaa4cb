"""The contacts' part of one substep, as its phases in order.

    copy_rows         each member's displacements in, once its springs are solved
    solve_pairs       and then each member's `planes.solve_planes`, PASSES times
    pairs.measure     all groups, on any threads
    finish_contacts   stop what would cross, and move on
    copy_rows         the displacements back

Members keep their own states and origins, so contacts work on copies of their displacements.
"""

from __future__ import annotations

import numpy as np

from ....compute.float4 import load_rows, store_rows
from ....compute.jit import routine
from ....compute.lanes import WIDTH, bits, dot, load, store
from .impact_zones import prevent_crossings
from .pairs import solve
from .records import ACTIVE, SQUEEZED, Contacts

#: Passes over the contacts in a substep.
PASSES = 2
#: The most further passes, in each of those, over the pairs that are squeezed. Each one moves cloth
#: only a little way out of a narrow wedge.
_SQUEEZED_PASSES = 20


@routine
def solve_pairs(contacts: Contacts) -> None:
    """Make one pass over the active pairs, and more over those that are squeezed."""
    mask = np.int64(ACTIVE)
    for _ in range(1 + _SQUEEZED_PASSES):
        if not solve(contacts, mask):
            break
        mask = np.int64(SQUEEZED)


@routine
def copy_rows(source: np.ndarray, target: np.ndarray, count: int) -> None:
    """Copy the first `count` rows of one float4 table to another."""
    old, new = source.reshape((1, source.size)), target.reshape((1, target.size))
    for i in range(0, 4 * count, WIDTH):
        store(new, 0, i, load(old, 0, i))


@routine
def finish_contacts(contacts: Contacts, substep: int) -> None:
    """Make the measured displacements safe, and add them to the positions.

    If a vertex has strayed so far from its expected path that pairs may be missing, this substep
    becomes the last before detection runs again.
    """
    prevent_crossings(contacts)
    points, control, strayed = contacts.points, contacts.control[0], 0
    for i in range(0, control.moving_rows, WIDTH):
        position = load_rows(points.positions, i)[0] + load_rows(points.displacements, i)[0]
        path, max_squared = load_rows(points.paths, i)
        path += load_rows(points.strides, i)[0]
        store_rows(points.positions, i, position, max_squared)
        store_rows(points.paths, i, path, max_squared)
        strayed |= bits(dot(position - path, position - path) > max_squared)
    if strayed:
        control.stop = substep + 1
