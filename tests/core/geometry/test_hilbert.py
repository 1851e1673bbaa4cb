"""Points next to each other in Hilbert order are next to each other in space."""

import itertools

import numpy as np

from procanim_addon.core.geometry import hilbert


def test_hilbert_order_steps_from_cell_to_cell():
    cells = np.array(list(itertools.product(range(16), repeat=3)), np.float32)
    order = np.empty(len(cells), np.uint32)
    hilbert.sort(np.ascontiguousarray(cells.T), order, np.empty((3, len(cells)), np.uint32))
    assert np.all(np.abs(np.diff(cells[order], axis=0)).sum(axis=1) == 1)
