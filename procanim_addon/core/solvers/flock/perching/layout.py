"""How a job stores a perch: its faces as a ground of that name, and its wires. No Numba here."""

from __future__ import annotations

from ....base.job import Arrays

PERCH = "perch"
#: (n, 2, 3): the ends in the world of each edge that has no face.
WIRES = "perch.wires"


def is_in(static: Arrays) -> bool:
    return WIRES in static
