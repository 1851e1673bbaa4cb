"""The contacts of one step.

`collider_collision` and `self_collision` find them; `contact_solve` enforces them in each substep.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

MAX_PLANES = 3
# Rows of one plane in `ColliderContacts.planes`. Lengths are in metres.
PLANE_NORMAL = 0  # 3 rows.
PLANE_DISPLACEMENT = 3  # 3 rows: how far the collider's surface moves in a substep.
PLANE_GAP = 6  # Beyond the thickness; negative in an overlap.
PLANE_RECOVERY = 7  # The most of an overlap that one substep undoes.
PLANE_FRICTION = 8
PLANE_ROWS = 9

# Columns of `SelfContacts.data`.
PAIR_WEIGHTS = 0  # 4 columns: the vertices' signed barycentric weights, which sum to 0.
PAIR_NORMAL = 4  # 3 columns.
PAIR_SEPARATION = 7  # The distance to keep along the normal, in metres.
PAIR_COLUMNS = 8


class ColliderContacts(NamedTuple):
    """Up to `MAX_PLANES` tangent planes of the colliders for each vertex."""

    counts: np.ndarray  # (vertices / 16,) int8: how many planes each sixteen vertices use.
    planes: np.ndarray  # (planes * PLANE_ROWS, vertices) float32.


class SelfContacts(NamedTuple):
    """Vertex-triangle and edge-edge pairs of the mesh itself, a row each."""

    vertices: np.ndarray  # (m, 4) int32.
    data: np.ndarray  # (m, PAIR_COLUMNS) float32.


class Contacts(NamedTuple):
    """All contacts of one step."""

    colliders: ColliderContacts
    self_contacts: SelfContacts


def empty_self_contacts(count: int = 0) -> SelfContacts:
    """Return uninitialised room for `count` pairs."""
    return SelfContacts(np.empty((count, 4), np.int32), np.empty((count, PAIR_COLUMNS), np.float32))
