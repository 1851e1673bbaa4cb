"""Lets a thread that owns a range of cells skip the particles that are nowhere near it.

Particles are sorted by place, so each run of them falls in a narrow range of cells.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper

#: Particles that share one range.
RUN = 256


@bare_helper
def key_range(keys: np.ndarray) -> tuple[np.uint32, np.uint32]:
    """Return the least and the greatest of some uint32 keys, leaving out those that are 0."""
    below, above = np.uint32(2**32 - 2), np.uint32(0)
    for n in range(len(keys)):
        below, above = min(below, np.uint32(keys[n] - 1)), max(above, keys[n])
    return np.uint32(below + 1), above
