"""Cuts a body into patches that threads can solve side by side (see `borders`).

The cuts depend on the mesh alone, so the results do not depend on the threads.
"""

from __future__ import annotations

import functools

import numpy as np

from ...compute.lanes import WIDTH
from .batches import TILE_ROWS, coloured_batch, uncoloured_batch
from .borders import node_over
from .model import PATCH, Batch
from .piecewise import side_by_side

#: A smaller patch is done sooner than another core could hear of it.
_MIN_PATCH_ROWS = 1024
#: Rods take one thread, so strands are cut only for their contacts' sake, from this size on.
_MIN_STRAND_ROWS = 4096
MAX_PATCHES = 64
#: Spare rows for each patch: a cache line, which no other thread then writes to.
_SPARE_ROWS = 4


class Partition:
    """The patches of a body whose vertices take `vertex_rows` rows, and whose targets follow."""

    def __init__(self, vertex_rows: int, target_rows: int, has_strands: bool) -> None:
        is_whole = has_strands and vertex_rows < _MIN_STRAND_ROWS
        fit = 1 if is_whole else max(vertex_rows // _MIN_PATCH_ROWS, 1)
        # A power of two of them divides evenly among threads.
        self.count = min(1 << fit.bit_length() - 1, MAX_PATCHES)
        #: Each patch's first row, and the last one's end.
        self.ends = ends = np.arange(self.count + 1) * (vertex_rows // WIDTH) // self.count * WIDTH
        #: As `model.Model.patches`. Only their rows are set here.
        self.records = np.zeros(2 * self.count, PATCH)
        self.records["rows"][::2] = np.column_stack([ends[:-1], ends[1:]])
        self.spare_start = vertex_rows + target_rows
        self.spare_rows = _SPARE_ROWS * (self.count + 1)
        # Each vertex's patch. One more entry gives all later rows to the seams.
        self._owners = np.repeat(np.arange(self.count + 1, dtype=np.int8), [*np.diff(ends), 1])

    def keep_together(self, vertices: np.ndarray, pairs: np.ndarray) -> None:
        """Give all constraints on some vertices to the seams, if one of `pairs` spans patches."""
        if np.not_equal(*self._owners[pairs.T]).any():
            self._owners[vertices] = self.count

    def split(
        self, indices: np.ndarray, data: list[np.ndarray], coloured: bool = True
    ) -> list[Batch]:
        """Sort constraints (see `batches`) into a batch for each of `records`.

        They need be `coloured` only if they write the table that they read.
        """
        owners = self._owners.take(indices.T, mode="clip")
        spans = owners.min(axis=0).astype(np.int16) * (self.count + 1) + owners.max(axis=0)
        records = _record_of_span(self.count).take(spans)
        order = np.argsort(records, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(records, minlength=len(self.records))))

        def batch(record: int) -> Batch:
            members = order[starts[record] : starts[record + 1]]
            own = indices.take(members, axis=0), [values[members] for values in data]
            # A border has the spare rows of the patch after it, which is done by then.
            spare = [self.spare_start + _SPARE_ROWS * ((record + 1) // 2)] * indices.shape[1]
            if not coloured:
                return uncoloured_batch(*own, spare)
            # A border's rows are far apart anyway, and small tiles of them would be mostly padding.
            return coloured_batch(*own, spare, self.spare_start if record % 2 else TILE_ROWS)

        batches = [uncoloured_batch(indices[:0], [each[:0] for each in data], [0] * len(owners))]
        batches *= len(self.records)
        used = np.flatnonzero(np.diff(starts)).tolist()
        # Small batches are mostly Python, which threads would only fight over.
        items = len(indices) * 4 // self.count
        made = side_by_side(items, *(functools.partial(batch, record) for record in used))
        for record, each in zip(used, made, strict=True):
            batches[record] = each
        return batches


@functools.cache
def _record_of_span(count: int) -> np.ndarray:
    """Return the record for each lowest and highest owner of a constraint's rows."""
    records = np.full((count + 1, count + 1), 2 * count - 1, np.uint8)
    for high in range(count):
        records[: high + 1, high] = [node_over(low, high) - 1 for low in range(high + 1)]
    return records
