"""Ends a step, in one pass over the blocks."""

from __future__ import annotations

import numpy as np

from ...compute.jit import bare_kernel
from ...compute.vectors import Record
from . import batches, ordering, planes
from .layout import PlaneLedger, Sorted


@bare_kernel
def end_step(
    start: int,
    stop: int,
    grains: Sorted,
    first_batches: np.ndarray,
    packed: np.ndarray,
    states: np.ndarray,
    first_planes: np.ndarray,
    ledger: PlaneLedger,
    bodies: np.ndarray,
    order: np.ndarray,
    step: Record,
) -> None:
    """Write some blocks' contacts to the ledgers, and their grains to the caller's `bodies`."""
    batches.record(first_batches[start], first_batches[stop], packed, states)
    planes.record(start, stop, grains, first_planes, ledger)
    ordering.write(start, stop, grains, bodies, order, step)
