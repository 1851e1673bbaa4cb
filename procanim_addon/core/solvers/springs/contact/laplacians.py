"""A mesh's graph Laplacian: the sum of each vertex's edges, as vectors."""

from __future__ import annotations

import numpy as np

from ....compute.float4 import gather, load_rows, scatter_add
from ....compute.jit import aligned, bare_kernel
from ....compute.lanes import WIDTH, store
from ....compute.vectors import length
from ..batches import uncoloured_batch


class Laplacians:
    """Measures a mesh whose vertices take `rows` rows."""

    def __init__(self, edges: np.ndarray, rows: int) -> None:
        self._edges = uncoloured_batch(edges, [], [0, 0]).indices
        self._sums, self._lengths = aligned(rows, 4), aligned(1, rows)

    def lengths(self, positions: np.ndarray) -> np.ndarray:
        """Return the sums' lengths for a float4 table, in an array that the next call reuses."""
        _measure(positions, self._edges, self._sums, self._lengths)
        return self._lengths[0]

    def lengths_at_rest(self, points: np.ndarray) -> np.ndarray:
        """Return the same for points (n, 3)."""
        table = aligned(len(self._sums), 4)
        table[: len(points), :3] = points
        return self.lengths(table)[: len(points)].copy()


@bare_kernel
def _measure(
    positions: np.ndarray, edges: np.ndarray, sums: np.ndarray, lengths: np.ndarray
) -> None:
    flat = sums.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0
    for i in range(0, edges.shape[1], WIDTH):
        edge = gather(positions, edges, 1, i)[0] - gather(positions, edges, 0, i)[0]
        scatter_add(sums, edges, 0, i, edge)
        scatter_add(sums, edges, 1, i, -edge)
    for i in range(0, len(sums), WIDTH):
        store(lengths, 0, i, length(load_rows(sums, i)[0]))
