"""Finds the regions of gas that solids and closed sides seal off from the outside air.

It joins runs of cells along Z by union-find. SciPy's `label` visits every cell, which a moving
collider would pay for in every step, and takes a fifth of a second to import.
"""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_helper, bare_kernel
from ...compute.vectors import Record

#: The run that stands for the outside air.
_OUTSIDE = 0


def sealed_cells(grid: Record, is_gas: np.ndarray) -> np.ndarray:
    """Return (2, n): the sealed cells' offsets in a field, and their regions, counted from 0."""
    (x, y, z), cells = is_gas.shape, is_gas.reshape(-1)
    # Runs are numbered from 1, and begin and end at indices of `cells`.
    cuts = np.ones(len(cells) + 1, bool)
    np.not_equal(cells[1:], cells[:-1], out=cuts[1:-1])
    cuts[::z] = True
    edges = np.flatnonzero(cuts)
    kept = np.flatnonzero(cells[edges[:-1]])
    rows, low = np.divmod(edges[kept], z)
    high, (i, j) = edges[kept + 1] - rows * z, np.divmod(rows, y)
    ends = (i, i + 1, x), (j, j + 1, y), (low, high, z)
    is_outside = np.zeros(len(kept), bool)
    for (first, last, count), (low_open, high_open) in zip(ends, grid["open"] > 0, strict=True):
        is_outside |= (first == 0) & low_open | (last == count) & high_open
    runs = np.arange(1, len(kept) + 1, dtype=np.int64)
    roots = np.append(_OUTSIDE, np.where(is_outside, _OUTSIDE, runs))
    _connect(roots, np.append(0, np.bincount(rows, minlength=x * y).cumsum()), low, high, y)
    sealed = np.flatnonzero(roots[1:] != _OUTSIDE)
    regions, lengths = np.unique(roots[1:][sealed], return_inverse=True)[1], (high - low)[sealed]
    starts = grid["first"] + grid["stride"] @ (i[sealed], j[sealed], low[sealed])
    offsets = np.repeat(starts + lengths - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    return np.array([offsets, np.repeat(regions, lengths)], np.int64)


@bare_helper
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@bare_kernel
def _connect(
    parents: np.ndarray, firsts: np.ndarray, low: np.ndarray, high: np.ndarray, y: int
) -> None:
    """Join the runs that touch, and give each the first of its region. `firsts` is by row."""
    for row in range(len(firsts) - 1):
        for near in (row - y, row - 1 if row % y else -1):
            for run in range(firsts[row], firsts[row + 1] if near >= 0 else 0):
                for other in range(firsts[near], firsts[near + 1]):
                    if low[other] < high[run] and low[run] < high[other]:
                        a, b = _root(parents, run + 1), _root(parents, other + 1)
                        parents[max(a, b)] = min(a, b)
    for run in range(len(parents)):
        parents[run] = parents[parents[run]]
