"""The last resort against crossing: impact zones (Provot 1997; Bridson et al. 2002).

A pair that the solve left about to cross is pushed apart again. If that fails, its vertices move as
one for this substep, and so cannot cross. That may bring others in, and the zone grows until none
is left. A zone keeps its momentum, or follows the colliders and pins that it touches. Caught
between two of those, it follows their mean, and they pass through it.
"""

from __future__ import annotations

import numpy as np

from ....compute.bits import trailing_zeros
from ....compute.jit import bare_helper, routine
from ....compute.lanes import WIDTH
from .pairs import AGAIN, FINAL, measure, solve
from .records import CROSSING, NUDGE, PAIR_ROWS, SPANS, WEIGHTS, Contacts, Pairs, Zones

#: Rounds in which pairs are only pushed, and the most rounds in all.
_PUSHES, _MAX_ROUNDS = 2, 20
#: How much more a pin counts than a collider. Cloth gets out of a collider more easily than out of
#: other cloth.
_PIN_WEIGHT = 1e3
# Columns of `Zones.sums`, each three components and then their weight.
_MOMENTUM, _ANCHOR = 0, 4


@routine
def prevent_crossings(contacts: Contacts) -> None:
    """Change the displacements until `pairs.measure` marks no pair as crossing."""
    if not contacts.control[0].any_crossing:
        return
    pairs, zones, groups = contacts.pairs, contacts.zones, np.int64(contacts.control[0].groups)
    listed = np.int64(0)
    for round_number in range(_MAX_ROUNDS):
        if not _mark_touched(contacts):
            break
        if round_number < _PUSHES:
            solve(contacts, np.int64(CROSSING), np.int64(0), np.int64(contacts.shares.starts[-1]))
        else:
            listed, grew = _grow_zones(contacts, listed)
            if not grew:
                break
            _move_zones(contacts, listed)
        _count_touched(zones)
        for group in range(groups):
            if pairs.kinds[group] < NUDGE and _is_touched(pairs, group, zones):
                measure(contacts, group, group + 1, np.int64(AGAIN))
    for row in zones.listed[:listed]:
        zones.parents[row] = -1
    for group in range(groups):
        if pairs.masks[group, CROSSING]:
            measure(contacts, group, group + 1, np.int64(FINAL))
    contacts.control[0].any_crossing = 0


@bare_helper
def _mark_touched(contacts: Contacts) -> bool:
    """Mark the free vertices of the crossing pairs and no others. Return whether there are any."""
    pairs, touched, found = contacts.pairs, contacts.zones.touched, False
    for group in range(contacts.control[0].groups):
        lanes = np.int64(pairs.masks[group, CROSSING])
        if lanes and not found:
            found = True
            for row in range(contacts.control[0].cloth_rows):
                touched[row] = 0
        while lanes:
            for corner in range(4 * group, 4 * group + 4):
                vertex = pairs.vertices[corner, trailing_zeros(lanes)]
                touched[vertex] = contacts.points.displacements[vertex, 3] > 0
            lanes &= lanes - 1
    return found


@bare_helper
def _count_touched(zones: Zones) -> None:
    for block in range(len(zones.touched_before) - 1):
        count = zones.touched_before[block]
        for row in range(block * WIDTH, (block + 1) * WIDTH):
            count += zones.touched[np.uint32(row)]
        zones.touched_before[block + 1] = count


@bare_helper
def _is_touched(pairs: Pairs, group: int, zones: Zones) -> bool:
    before, last, found = zones.touched_before, len(zones.touched_before) - 1, 0
    for column in (SPANS, SPANS + 2):
        low, high = pairs.masks[group, column] // WIDTH, pairs.masks[group, column + 1] // WIDTH
        found += before[np.uint32(min(high + 1, last))] - before[np.uint32(min(low, last))]
    if not found:
        return False
    found = 0
    for corner in range(4 * group, 4 * group + 4):
        for lane in range(WIDTH):
            found |= zones.touched[np.uint32(pairs.vertices[corner, lane])]
    return found != 0


@bare_helper
def _root(parents: np.ndarray, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@bare_helper
def _grow_zones(contacts: Contacts, listed: int) -> tuple[int, bool]:
    """Put each crossing pair in one zone. Return how many rows are in zones, and if any changed."""
    pairs, dx, grew = contacts.pairs, contacts.points.displacements, False
    parents, sums = contacts.zones.parents, contacts.zones.sums
    for group in range(contacts.control[0].groups):
        lanes = np.int64(pairs.masks[group, CROSSING])
        while lanes:
            lane, zone = trailing_zeros(lanes), -1
            lanes &= lanes - 1
            for corner in range(4 * group, 4 * group + 4):
                row = np.int64(pairs.vertices[corner, lane])
                if not dx[row, 3] > 0:
                    continue
                if parents[row] < 0:
                    parents[row], contacts.zones.listed[listed] = row, row
                    listed, grew = listed + 1, True
                    for column in range(_ANCHOR, _ANCHOR + 4):
                        sums[row, column] = 0
                own = _root(parents, row)
                if zone < 0:
                    zone = own
                elif own != zone:
                    parents[own], grew = zone, True
                    for column in range(_ANCHOR, _ANCHOR + 4):
                        sums[zone, column] += sums[own, column]
            if zone < 0:
                continue
            top = group * PAIR_ROWS + WEIGHTS - 1
            for corner in range(4):
                row = np.int64(pairs.vertices[4 * group + corner, lane])
                if not dx[row, 3] > 0:
                    weight = (abs(pairs.data[top + corner, lane]) if corner else 1.0) + 1e-3
                    weight *= _PIN_WEIGHT if row < len(parents) else 1.0
                    grew |= weight > 2 * sums[zone, _ANCHOR + 3]
                    _add(sums, zone, _ANCHOR, dx, row, weight)
    return listed, grew


@bare_helper
def _move_zones(contacts: Contacts, listed: int) -> None:
    """Give all the vertices of each zone one displacement."""
    zones, dx = contacts.zones, contacts.points.displacements
    sums, rows = zones.sums, zones.listed[:listed]
    for row in rows:
        for column in range(_MOMENTUM, _MOMENTUM + 4):
            sums[row, column] = 0
    for row in rows:
        _add(sums, _root(zones.parents, np.int64(row)), _MOMENTUM, dx, row, 1.0 / dx[row, 3])
    for row in rows:
        zone = _root(zones.parents, np.int64(row))
        first = _ANCHOR if sums[zone, _ANCHOR + 3] > 0 else _MOMENTUM
        for axis in range(3):
            shared = sums[zone, first + axis] / sums[zone, first + 3]
            zones.touched[row] |= abs(shared - dx[row, axis]) > 1e-5 * abs(shared)
            dx[row, axis] = shared


@bare_helper
def _add(sums: np.ndarray, zone: int, first: int, dx: np.ndarray, row: int, weight: float) -> None:
    for axis in range(3):
        sums[zone, first + axis] += dx[row, axis] * weight
    sums[zone, first + 3] += weight
