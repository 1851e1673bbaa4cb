"""How a job stores a perch: its faces as a ground of that name, and its wires. No Numba here."""

from __future__ import annotations

from ....base.job import Arrays
from ..builds import Build

PERCH = "perch"
#: (n, 2, 3): the ends in the world of each edge that has no face.
WIRES = "perch.wires"
#: (5,), if other flocks have this perch. They all find the same spots, from a common seed, spacing
#: and count. Each spot draws a lot from 0 to 1, and the flock has those between the last two.
SHARE = "perch.share"


def spacing(models: list[Build]) -> float:
    """Return how far apart birds stand."""
    return max(max(0.85 * each.length, each.width) for each in models)


def is_in(static: Arrays) -> bool:
    return WIRES in static
