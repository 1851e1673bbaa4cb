"""An explosion's particle in a cache file. docs/cache.md describes the columns."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values
from ...cache.point_columns import PARTICLE, decode_particles

#: What 1 m/s is in vx, vy and vz.
SPEED_UNIT = 64.0
FUEL, SOOT = range(2)

ROW = np.dtype(
    [
        *PARTICLE,
        ("temperature", "<u2"),
        ("kind", "|u1"),
        ("opacity", "|u1"),  # From 255, it falls with age and toward an open side.
    ]
)


def decode(stored: Arrays, _: Values) -> Arrays:
    """Turn the columns that `ply.read` gives into plain quantities."""
    return decode_particles(stored, SPEED_UNIT) | {
        "temperature": stored["temperature"].astype(np.float32),
        "kind": stored["kind"],
        "opacity": stored["opacity"] / np.float32(255),
    }
