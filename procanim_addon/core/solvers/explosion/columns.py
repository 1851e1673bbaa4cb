"""An explosion's particle in a cache file. docs/cache.md describes the columns."""

from __future__ import annotations

import numpy as np

from ...base.job import Arrays
from ...base.settings import Values

#: What 1 m/s is in vx, vy and vz.
SPEED_UNIT = 64.0
FUEL, SOOT = range(2)

ROW = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z")),
        *((name, "<i2") for name in ("vx", "vy", "vz")),
        *((name, "<u2") for name in ("id_low", "id_high", "temperature")),
        ("kind", "|u1"),
        ("opacity", "|u1"),  # From 255, it falls with age and toward an open side.
    ]
)


def decode(stored: Arrays, _: Values) -> Arrays:
    """What `ply.read` gives, as plain quantities."""
    return {
        "position": stored["position"],
        "velocity": stored["velocity"] / np.float32(SPEED_UNIT),
        "id": stored["id_high"].astype(np.int64) << 16 | stored["id_low"],
        "temperature": stored["temperature"].astype(np.float32),
        "kind": stored["kind"],
        "opacity": stored["opacity"] / np.float32(255),
    }
