"""Packs a body's distance constraints, family by family, into `model.Springs`."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .batches import concatenate, find_independent, offsets, uncoloured_batch
from .mesh import Mesh
from .model import END_WEIGHTS, Batch, Springs
from .patches import Partition
from .topology import SpringSet

#: The families are solved in this order: stretch, shear, interior, soft pins, tethers, limits.
FAMILY_COUNT = 6
STRETCH_FAMILY, SHEAR_FAMILY, INTERIOR_FAMILY, TETHER_FAMILY, LIMIT_FAMILY = 0, 1, 2, 4, 5

#: Springs within this many edges of a pin are solved up to `_MAX_PASSES` times a substep, for at
#: most a fraction `_EXTRA_WORK` more work.
_NEAR_PINS, _MAX_PASSES, _EXTRA_WORK = 8, 16, 0.25


class SpringPacker:
    """Turns each family into one batch a patch, and then joins all of those."""

    def __init__(self, mesh: Mesh, inverse_masses: np.ndarray, partition: Partition) -> None:
        self._mesh, self._partition = mesh, partition
        self._inverse_masses = np.append(inverse_masses, 0)  # The last is that of every target.

    def split(self, springs: SpringSet, rest_lengths: np.ndarray | None = None) -> list[Batch]:
        """Return a family's batches. Without `rest_lengths`, it is at rest in the mesh."""
        data = [
            springs.weights * self._inverse_masses.take(end, mode="clip") for end in springs.pairs.T
        ]
        data.append(self._mesh.lengths(springs.pairs) if rest_lengths is None else rest_lengths)
        return self._partition.split(springs.pairs, data)

    def split_tethers(self, pinned: np.ndarray, with_edges: bool) -> list[Batch]:
        """Return the batches of the tethers to some pins, and `with_edges` of all edges too."""
        edges = self._mesh.edges if with_edges else self._mesh.edges[:0]
        *patches, seams = self.split(SpringSet(edges, np.ones(len(edges))))
        if not pinned.any():
            return [*patches, seams]
        from .tethers import build_tethers

        # They need no colours, as a pin does not yield. Only the seams may read every patch.
        pairs, lengths = build_tethers(self._mesh, pinned)
        data, spare = [0 * lengths, np.ones(len(pairs)), lengths], self._partition.spare_start
        return [*patches, concatenate([seams, uncoloured_batch(pairs, data, [spare] * 2)])]

    def split_cloth_stretch(self, springs: SpringSet, pinned: np.ndarray) -> list[Batch]:
        """Split as `split` does, adding XPBD passes where a single one would let cloth stretch."""
        if pinned.any():
            return self._repeat_near_pins(springs, pinned)
        # Borders are solved out of order, which adds stretch. Two passes at half weight undo that.
        batches = self.split(springs)
        for border in batches[1::2]:
            border.data[END_WEIGHTS : END_WEIGHTS + 2] /= 2
        batches[1::2] = [concatenate([border, border]) for border in batches[1::2]]
        return batches

    def _repeat_near_pins(self, springs: SpringSet, pinned: np.ndarray) -> list[Batch]:
        """Repeat the few springs at a pin, from which a whole sheet may hang.

        It may give those vertices to the seams, and so affects the families that are split later.
        """
        pairs, near = springs.pairs, pinned.copy()
        for _ in range(_NEAR_PINS):
            near[pairs[near[pairs[:, 0]] | near[pairs[:, 1]]]] = True
        repeated = near[pairs].all(axis=1)
        budget = max(_EXTRA_WORK * len(repeated), 2000)
        passes = int(min(1 + budget / max(repeated.sum(), 1), _MAX_PASSES))
        # The passes over such a region cannot be shared among threads.
        self._partition.keep_together(np.flatnonzero(near), pairs[repeated])
        weights = springs.weights / np.where(repeated, passes, 1)
        once = self.split(SpringSet(pairs, weights))
        again = self.split(SpringSet(pairs[repeated], weights[repeated]))
        return [concatenate([a, *[b] * (passes - 1)]) for a, b in zip(once, again, strict=True)]

    def join(self, families: list[list[Batch]]) -> Springs:
        """Join the batches of all the families, and note their columns in the patches' records."""
        batches = [batch for patch in zip(*families, strict=True) for batch in patch]
        columns = sliding_window_view(offsets(batches), FAMILY_COUNT + 1)[::FAMILY_COUNT]
        self._partition.records["springs"] = columns
        indices, data = concatenate(batches)
        return Springs(indices, data, find_independent(indices, self._partition.spare_start))
