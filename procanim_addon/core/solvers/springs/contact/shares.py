"""Shares the pairs out among the members' patches, so that threads can solve them side by side.

Each group belongs to one patch, which solves the pairs of it that touch no other patch. The rest
go to the border that is above all of the group's patches (see `borders`), and nudges to the seams.
Colliders do not yield, and so belong to all.
"""

from __future__ import annotations

import numpy as np

from ....compute.jit import bare_helper, routine
from ....compute.lanes import WIDTH
from ....compute.single_rows import as_one_row
from ..borders import compiled_node_over
from .records import COLLIDERS_PATCH, NUDGE, OWN, PATCH, SPANS, VERTEX_FACE, Contacts

_ALL_LANES = (1 << WIDTH) - 1


@bare_helper
def label(contacts: Contacts, group: int) -> None:
    """Set the `SPANS`, the `PATCH` and the `OWN` lanes of a group that has just been listed."""
    vertices, masks = contacts.pairs.vertices, contacts.pairs.masks
    top, patches = 4 * group, contacts.shares.patches
    second = top + (1 if contacts.pairs.kinds[group] == VERTEX_FACE else 2)
    patch, own = np.int64(COLLIDERS_PATCH), np.int64(_ALL_LANES)
    for side in range(2):
        first, last = (second, top + 4) if side else (top, second)
        rows = as_one_row(vertices[first:last])[0]
        low = high = rows[0]
        for i in range(len(rows)):
            low, high = min(low, rows[i]), max(high, rows[i])
        masks[group, SPANS + 2 * side], masks[group, SPANS + 2 * side + 1] = low, high
        if patches[low // WIDTH] == COLLIDERS_PATCH:
            continue
        if patch == COLLIDERS_PATCH:
            patch = np.int64(patches[rows[WIDTH // 2] // WIDTH])
        if patches[low // WIDTH] != patch or patches[high // WIDTH] != patch:
            for i in range(len(rows)):
                own &= ~(np.int64(patches[np.uint32(rows[i] // WIDTH)] != patch) << i % WIDTH)
    masks[group, PATCH], masks[group, OWN] = patch, own


@bare_helper
def share_of(node: int, patches: int) -> int:
    """Return the share of a node of `borders`. The seams' is first, and the patches' are last."""
    return patches + node // 2 if node % 2 else node // 2 % patches


@bare_helper
def _share_across(contacts: Contacts, group: int, count: int) -> int:
    """Return the share of the pairs of a group that are not its patch's own."""
    if contacts.pairs.kinds[group] == NUDGE:
        return 0
    low, high = count, 0
    for column in range(SPANS, SPANS + 4):
        patch = contacts.shares.patches[contacts.pairs.masks[group, column] // WIDTH]
        if patch != COLLIDERS_PATCH:
            low, high = min(low, patch), max(high, patch)
    return compiled_node_over(low, high) // 2


@routine
def share_out(contacts: Contacts) -> None:
    """Sort the groups in use into `Pairs.entries`, keeping their order within each share."""
    masks, entries, starts = contacts.pairs.masks, contacts.pairs.entries, contacts.shares.starts
    groups, patches = contacts.control[0].groups, len(starts) // 2
    for share in range(len(starts)):
        starts[share] = 0
    for group in range(groups):
        starts[patches + masks[group, PATCH]] += 1
        if masks[group, OWN] != _ALL_LANES:
            starts[_share_across(contacts, group, patches)] += 1
    for share in range(1, len(starts)):
        starts[share] += starts[share - 1]
    # Each is now its share's end, and filling the share backward brings it to its start.
    for group in range(groups - 1, -1, -1):
        own, share = masks[group, OWN], patches + masks[group, PATCH]
        starts[share] -= 1
        entries[starts[share], 0], entries[starts[share], 1] = group, own
        if own != _ALL_LANES:
            share = _share_across(contacts, group, patches)
            starts[share] -= 1
            entries[starts[share], 0], entries[starts[share], 1] = group, _ALL_LANES & ~own
