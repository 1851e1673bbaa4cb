"""Cuts a body into patches that threads can step side by side (see `layout.PATCH`).

The cuts depend on the mesh alone, so the results do not depend on the threads.
"""

from __future__ import annotations

import numpy as np

from ...compute.lanes import WIDTH
from . import layout as at
from .batches import TOGETHER, Batch, batch, in_order

#: A smaller body is not worth cutting, and smaller patches lose more at their seams than they gain.
_FEWEST_ROWS = 4096
_MOST_PATCHES = 32
#: Spare rows for each patch: a cache line, which no other thread then writes to.
_SPARE = 4


def cut(vertices: int) -> tuple[np.ndarray, np.ndarray]:
    """The records, with only their rows set; and each row's patch, then the seams' own number."""
    # A power of two of them shares out evenly.
    fit = vertices // _FEWEST_ROWS
    count = min(max(1 << fit.bit_length() - 1, 2), _MOST_PATCHES) if fit else 1
    ends = np.arange(count + 1) * (vertices // WIDTH) // count * WIDTH
    patches = np.zeros(count + 1, at.PATCH)
    patches["rows"][:-1] = np.column_stack([ends[:-1], ends[1:]])
    return patches, np.repeat(np.arange(count + 1, dtype=np.int8), [*np.diff(ends), 1])


def spare_rows(patches: np.ndarray) -> int:
    return _SPARE * len(patches)


def batches(
    owner_of: np.ndarray,
    rows: np.ndarray,
    numbers: list[np.ndarray],
    spare: int,
    apart: bool = True,
) -> list[Batch]:
    """One for each patch and one for the seams, with the spare rows that start at `spare`.

    Only constraints that change what others read need to be kept `apart` (see `batches`).
    """
    seams = int(owner_of[-1])
    owners, *others = (owner_of.take(column, mode="clip") for column in rows.T)
    for other in others:
        owners[other != owners] = seams
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners, minlength=seams + 1)
    found = []
    for index, own in enumerate(np.split(order, np.cumsum(counts)[:-1])):
        parts = rows.take(own, axis=0), [values[own] for values in numbers]
        spares = [spare + _SPARE * index] * rows.shape[1]
        # The seams' rows are far apart anyway, and small groups of them would be mostly filling.
        together = TOGETHER if index < seams else spare
        found.append(batch(*parts, spares, together) if apart else in_order(*parts, spares))
    return found
