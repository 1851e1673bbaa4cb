"""Spreads the NumPy work of building a large body over the cores, as NumPy lets go of the GIL.

Kernels would do it sooner, but every first bake would wait for them to compile.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...compute.pool import parallel

#: So many items' temporary arrays stay in the cache, and outlast the Python round them.
PIECE = 16384


def piecewise(
    function: Callable[[slice], Sequence[np.ndarray]], count: int
) -> Sequence[np.ndarray]:
    """Return `function(slice(0, count))`, whose arrays have the items along their last axis."""
    if count <= PIECE:
        return function(slice(0, count))
    results = [np.empty((*like.shape[:-1], count), like.dtype) for like in function(slice(0, 1))]

    def work(start: int, stop: int) -> None:
        for piece in (slice(i * PIECE, (i + 1) * PIECE) for i in range(start, stop)):
            for result, part in zip(results, function(piece), strict=True):
                result[..., piece] = part

    parallel(work, -(-count // PIECE), grain=1)
    return results


def side_by_side(items: int, *jobs: Callable[[], Any]) -> list[Any]:
    """Return the results of jobs that do not depend on each other, and deal with so many items."""
    if items <= PIECE:
        return [job() for job in jobs]
    results: list[Any] = [None] * len(jobs)

    def work(start: int, stop: int) -> None:
        results[start:stop] = [job() for job in jobs[start:stop]]

    parallel(work, len(jobs), grain=1)
    return results
