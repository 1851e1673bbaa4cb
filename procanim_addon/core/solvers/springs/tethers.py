"""Builds *tethers*, the long-range attachments of Kim, Chentanez and Müller-Fischer (2012).

Each keeps a vertex within its distance along the edges from its nearest pin. That bounds the sag of
a hanging body at once, where limits on single edges must hand the load from one to the next.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel
from .mesh import Mesh


def build_tethers(mesh: Mesh, pinned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the tethers (m, 2), each from its pin, and their lengths at rest."""
    count, points = len(pinned), mesh.edges.ravel()
    ends = np.argsort(points, kind="stable")
    firsts = np.append(0, np.cumsum(np.bincount(points, minlength=count)))
    neighbours, steps = points[ends ^ 1].astype(int), mesh.lengths(mesh.edges)[ends // 2]
    pins, distances = np.arange(count), np.where(pinned, 0, np.inf)
    queue = np.append(np.flatnonzero(pinned), np.zeros(count + 1 - pinned.sum(), int))
    _relax(firsts, neighbours, steps, queue, pinned.copy(), pins, distances)
    tied = np.flatnonzero(~pinned & np.isfinite(distances))
    return np.column_stack([pins[tied], tied]), distances[tied]


@bare_kernel
def _relax(
    firsts: np.ndarray,
    neighbours: np.ndarray,
    steps: np.ndarray,
    queue: np.ndarray,
    queued: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Find the shortest ways from the queued points, by the Bellman-Ford-Moore search."""
    head = tail = 0
    for point in range(len(queued)):
        tail += queued[point]
    while head != tail:
        point, head = queue[head], (head + 1) % len(queue)
        queued[point] = False
        for i in range(firsts[point], firsts[point + 1]):
            other, distance = neighbours[i], distances[point] + steps[i]
            # Paths that are equal but for rounding would have a grid searched many times over.
            if distance * 1.0001 < distances[other]:
                distances[other], nearest[other] = distance, nearest[point]
                if not queued[other]:
                    queue[tail], queued[other], tail = other, True, (tail + 1) % len(queue)
