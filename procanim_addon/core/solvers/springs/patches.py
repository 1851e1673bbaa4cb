"""Cuts a body into patches that threads can solve side by side (see `model.PATCH`).

The cuts depend on the mesh alone, so the results do not depend on the threads.
"""

from __future__ import annotations

import numpy as np

from ...compute.lanes import WIDTH
from .batches import TILE_ROWS, coloured_batch, uncoloured_batch
from .model import PATCH, Batch

#: A smaller body is not worth cutting.
_MIN_ROWS = 4096
#: Seams take one thread, and grow with the patches' number. So only a few may be smaller than that.
_MIN_PATCH_ROWS, _MAX_SMALL_PATCHES = 1024, 16
_MAX_PATCHES = 64
#: Spare rows for each patch: a cache line, which no other thread then writes to.
_SPARE_ROWS = 4


class Partition:
    """The patches of a body whose vertices take `vertex_rows` rows, and whose targets follow."""

    def __init__(self, vertex_rows: int, target_rows: int) -> None:
        # A power of two of them divides evenly among threads.
        small = min(vertex_rows // _MIN_PATCH_ROWS, _MAX_SMALL_PATCHES)
        fit = max(vertex_rows // _MIN_ROWS, small) if vertex_rows >= _MIN_ROWS else 1
        self.count = min(1 << fit.bit_length() - 1, _MAX_PATCHES)
        ends = np.arange(self.count + 1) * (vertex_rows // WIDTH) // self.count * WIDTH
        #: One for each patch and one for the seams. Only their rows are set here.
        self.records = np.zeros(self.count + 1, PATCH)
        self.records["rows"][:-1] = np.column_stack([ends[:-1], ends[1:]])
        self.spare_start = vertex_rows + target_rows
        self.spare_rows = _SPARE_ROWS * len(self.records)
        # Each vertex's patch. One more entry gives all later rows to the seams.
        self._owners = np.repeat(np.arange(self.count + 1, dtype=np.int8), [*np.diff(ends), 1])

    def keep_together(self, vertices: np.ndarray, pairs: np.ndarray) -> None:
        """Give all constraints on some vertices to the seams, if one of `pairs` spans patches."""
        if np.not_equal(*self._owners[pairs.T]).any():
            self._owners[vertices] = self.count

    def split(
        self, indices: np.ndarray, data: list[np.ndarray], coloured: bool = True
    ) -> list[Batch]:
        """Sort constraints (see `batches`) into a batch for each patch and one for the seams.

        They need be `coloured` only if they write the table that they read.
        """
        seams = self.count
        owners, *others = (self._owners.take(column, mode="clip") for column in indices.T)
        for other in others:
            owners[other != owners] = seams
        order, counts = np.argsort(owners, kind="stable"), np.bincount(owners, minlength=seams + 1)
        batches = []
        for patch, members in enumerate(np.split(order, np.cumsum(counts)[:-1])):
            own = indices.take(members, axis=0), [values[members] for values in data]
            spare = [self.spare_start + _SPARE_ROWS * patch] * indices.shape[1]
            # The seams' rows are far apart anyway, and small tiles of them would be mostly padding.
            tile_rows = TILE_ROWS if patch < seams else self.spare_start
            batches.append(
                coloured_batch(*own, spare, tile_rows)
                if coloured
                else uncoloured_batch(*own, spare)
            )
        return batches
