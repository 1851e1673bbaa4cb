"""The columns of snow's cache files, which nodes read too. See docs/cache.md."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...cache.point_columns import PARTICLE, POSITION, decode_particles

#: What 1 m/s is in vx, vy and vz.
SPEED_UNIT = 128.0
#: What the middle of the domain is in `inset`.
INSET_UNIT = 65535.0
#: Values of `rim`: a vertex at a wall or the domain's side, and one at the foot of an edge.
HELD, FOOT = 1, 2

#: A flake's id is its number times SOURCES, plus the side that it came through or LIFTED.
SOURCES, LIFTED = 8, 7

FLAKE = np.dtype(PARTICLE)

# The elements of a surface file. The first two are the mesh that plays.
VERTEX = np.dtype([*POSITION, ("depth", "<f4"), ("inset", "<u2"), ("rim", "|u1")])
CELL = np.dtype([*POSITION, ("depth", "<f4")])
#: In m³, but for the last.
LEDGER = np.dtype([(n, "<f8") for n in ("entered", "airborne", "settled", "gone", "cell_area")])


def decode(stored: Arrays, _: Values) -> Arrays:
    """Convert the columns of a frame's two files to plain quantities."""
    return decode_particles(stored, SPEED_UNIT) | {
        "lifted": stored["id_low"] % SOURCES == LIFTED,
        "depth": stored["cell"].view(np.float32).reshape(-1, 4),
        **{name: stored["ledger"][name][0] for name in LEDGER.names or ()},
    }
