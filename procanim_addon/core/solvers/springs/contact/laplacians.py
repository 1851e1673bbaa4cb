"""A mesh's graph Laplacian: the sum of each vertex's edges, as vectors."""

from __future__ import annotations

import numpy as np

from ....compute.float4 import gather, load_rows
from ....compute.jit import aligned, bare_kernel, parallel
from ....compute.lanes import WIDTH, store, vec
from ....compute.vectors import length


class Laplacians:
    """Measures a mesh whose vertices take `rows` rows."""

    def __init__(self, edges: np.ndarray, rows: int) -> None:
        depths = np.bincount(edges.ravel(), minlength=rows).reshape(-1, WIDTH).max(axis=1)
        #: For each sixteen vertices, their first column of neighbours; then the end.
        self._starts = WIDTH * np.append(0, np.cumsum(depths))
        # A vertex with fewer neighbours than the others has itself instead, which adds nothing.
        own = np.arange(rows, dtype=np.int32).reshape(-1, WIDTH)
        self._neighbours = np.repeat(own, depths, axis=0).reshape(1, -1)
        columns = (self._starts[:-1, None] + np.arange(WIDTH)).ravel()
        _list_neighbours(np.ascontiguousarray(edges, np.int32), columns, self._neighbours)
        self._lengths = aligned(1, rows)

    def lengths(self, positions: np.ndarray) -> np.ndarray:
        """Return the sums' lengths for a float4 table, in an array that the next call reuses."""
        args = positions, self._starts, self._neighbours, self._lengths
        parallel(_measure, len(self._starts) - 1, *args, grain=1024)
        return self._lengths[0]

    def lengths_at_rest(self, points: np.ndarray) -> np.ndarray:
        """Return the same for points (n, 3)."""
        table = aligned(self._lengths.size, 4)
        table[: len(points), :3] = points
        return self.lengths(table)[: len(points)].copy()


@bare_kernel
def _list_neighbours(edges: np.ndarray, columns: np.ndarray, neighbours: np.ndarray) -> None:
    for edge in range(len(edges)):
        for end in range(2):
            neighbours[0, columns[edges[edge, end]]] = edges[edge, 1 - end]
            columns[edges[edge, end]] += WIDTH


@bare_kernel
def _measure(
    start: int,
    stop: int,
    positions: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    lengths: np.ndarray,
) -> None:
    for block in range(start, stop):
        own, total = load_rows(positions, block * WIDTH)[0], vec(0.0, 0.0, 0.0)
        for column in range(starts[block], starts[block + 1], WIDTH):
            total += gather(positions, neighbours, 0, column)[0] - own
        store(lengths, 0, block * WIDTH, length(total))
