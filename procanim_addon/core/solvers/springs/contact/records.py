"""The typed records that the contact kernels share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....compute.jit import aligned
from ....compute.lanes import WIDTH

# Bits of `Points.flags`. Contact would hold a tangle as it is, so it is turned off there.
CROSSES_CLOTH, CROSSES_COLLIDER = 1, 2  # It is on a triangle that crosses one.
IGNORES_COLLIDERS = 4  # It is inside one, or snagged on one.
THREADED = 8  # A limb goes right through the cloth here.
ONE_SIDED = 16  # Though it is let go, it still meets the faces that it is in front of.

# Values of `Pairs.kinds`.
VERTEX_FACE = 0
EDGE_EDGE = 1  # Only where the two pass over each other: their ends are vertices near faces.
SEGMENTS = 2  # Edges, with their ends too, if either has no faces.
NUDGE = 3  # A vertex and a face that `untangling` moves past each other. It is never measured.
EMPTY = 4

# Rows of one group in `Pairs.data`. Lengths are in metres.
SEPARATION = 0  # The distance to keep; 0 in a lane that is not in use.
FRICTION = 1
MAX_PUSH = 2  # The most that one pass may change the relative displacement by.
WEIGHTS = 3  # 3 rows: the offset is the first vertex less each of the others, blended by these.
NORMAL = 6  # 3 rows: the offset's direction.
DISTANCE = 9
MIN_RISE = 10  # The least relative displacement along the normal that the next substep may have.
ACTIVE_DISTANCE = 11  # Within which it is solved.
SLACK = 12  # How far its vertices may yet move among each other before it is measured afresh.
PAIR_ROWS = 13

# Columns of `Pairs.masks`, which have a bit for each lane.
ACTIVE = 0  # Near enough to be solved in the next substep.
CROSSING = 1  # This substep's displacements would take it through, or all but through.
SQUEEZED = 2  # Well within its separation.
OWN = 3  # Its vertices, but for a collider's, are all in the group's patch (see `shares`).
PATCH = 4  # No mask, but the number of that patch.
SPANS = 5  # No masks, but 4 columns: the lowest and the highest row on each side of its pairs.
MASK_COLUMNS = 9

#: In `Shares.patches`.
COLLIDERS_PATCH = -1

#: What is constant for all contacts during a step, and what the substeps report.
CONTROL = np.dtype(
    [
        ("recovery", "f4"),  # The fraction of an overlap that one substep undoes.
        ("max_recovery", "f4"),  # And the most, in metres.
        ("groups", "i4"),  # How many of the pairs' groups are in use.
        ("cloth_rows", "i4"),  # The members' rows come first in `Points`.
        ("moving_rows", "i4"),  # No row from here on moves in this step.
        ("first", "i4"),  # The substeps to take.
        ("stop", "i4"),  # It is brought forward if a vertex strays from its path.
        ("crossed", "i4"),  # 1 once a pair could not be kept from crossing.
        # These spare one thread a look at every group. Threads only ever set them, to 1.
        ("any_crossing", "i4"),  # A pair may be `CROSSING`.
        ("any_squeezed", "i4"),  # Or `SQUEEZED`.
        ("unsettled", "i4"),  # This pass has pushed one by enough to call for another.
    ],
    align=True,
)


class Points(NamedTuple):
    """The vertices of all members and colliders, as float4 tables about one origin."""

    positions: np.ndarray
    #: In a substep, then the inverse mass. A collider's is 0.
    displacements: np.ndarray
    #: Where detection expected each to be by now, then the square of how far it may stray.
    paths: np.ndarray
    #: The displacement that detection expected, then 1 if that is fresh (see `broad_phase`).
    strides: np.ndarray
    #: `Body.reference_points`.
    reference: np.ndarray
    flags: np.ndarray  # (rows,) uint8.


class Pairs(NamedTuple):
    """Pairs in *groups* of sixteen of one kind, a lane each."""

    kinds: np.ndarray  # (groups,) int8.
    vertices: np.ndarray  # (4 groups, 16) int32: rows of `Points`.
    data: np.ndarray  # (PAIR_ROWS groups, 16) float32.
    masks: np.ndarray  # (groups, MASK_COLUMNS) int32.
    entries: np.ndarray  # (2 groups, 2) int32: a group and a mask of its lanes, share by share.


class Shares(NamedTuple):
    """How the pairs are shared among threads (see `shares`)."""

    patches: np.ndarray  # int32: for each sixteen rows, their patch among those of all members.
    starts: np.ndarray  # int32: each share's first row in `Pairs.entries`, and the last one's end.


class Zones(NamedTuple):
    """Work space for `impact_zones`, with a row for each of the members' rows."""

    parents: np.ndarray  # int32: of a union-find, or -1 outside all zones.
    listed: np.ndarray  # int32: the rows that are in zones.
    sums: np.ndarray  # (rows, 8) float32.
    touched: np.ndarray  # uint8, for the colliders' rows too.
    touched_before: np.ndarray  # int32: for each sixteen rows, how many earlier ones are touched.


class Contacts(NamedTuple):
    """All that the substeps need of pairs. With no rows, the members meet only primitives."""

    points: Points
    pairs: Pairs
    zones: Zones
    shares: Shares
    control: np.ndarray  # One `CONTROL` record.


def new_pairs(groups: int) -> Pairs:
    return Pairs(
        np.zeros(groups, np.int8),
        np.zeros((4 * groups, WIDTH), np.int32),
        aligned(PAIR_ROWS * groups, WIDTH),
        np.zeros((groups, MASK_COLUMNS), np.int32),
        np.zeros((2 * groups, 2), np.int32),
    )


def new_contacts(patch_rows: Sequence[int] = (), rows: int = 0) -> Contacts:
    """Return contacts for so many rows, of which the members' patches take the first ones."""
    cloth_rows = sum(patch_rows)
    blocks = [count // WIDTH for count in (*patch_rows, rows - cloth_rows)]
    patches = np.repeat([*range(len(patch_rows)), COLLIDERS_PATCH], blocks).astype(np.int32)
    shares = Shares(patches, np.zeros(2 * len(patch_rows) + 1, np.int32))
    points = Points._make([*aligned(5, rows, 4), np.zeros(rows, np.uint8)])
    parents, listed = np.full((2, cloth_rows), -1, np.int32)
    touched, before = np.zeros(rows, np.uint8), np.zeros(cloth_rows // WIDTH + 1, np.int32)
    zones = Zones(parents, listed, aligned(cloth_rows, 8), touched, before)
    control = np.zeros(1, CONTROL)
    control["cloth_rows"] = cloth_rows
    return Contacts(points, new_pairs(0), zones, shares, control)
