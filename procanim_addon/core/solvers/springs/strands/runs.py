"""Recognises hair in a mesh: open strands whose vertices are in order. It imports no Numba."""

from __future__ import annotations

import numpy as np

from ....base.job import Job
from ..settings import LIMITS, PINS, REST_VERTICES, TRIANGLES

#: The most rods in a guide, however many points its hair has.
MAX_GUIDE_RODS = 11


def guides_wanted(job: Job) -> int:
    """Return how many guides to choose, or 0. Hair is carried from its roots, as it starts."""
    settings, static = job.settings, job.static
    is_hair = settings["topology"] == "strands" and settings["pin_roots"]
    others = len(static[TRIANGLES]) or static.keys() & {PINS, LIMITS, REST_VERTICES}
    return settings["guides"] if is_hair and not others else 0


def strand_offsets(count: int, edges: np.ndarray) -> np.ndarray | None:
    """Return each strand's first vertex and then `count`, or None if the edges are not such."""
    a, b = edges.T
    if not len(edges) or (np.abs(a - b) != 1).any():
        return None
    is_first = np.ones(count + 1, bool)
    is_first[np.maximum(a, b)] = False
    return np.flatnonzero(is_first)
