"""Points next to each other in Hilbert order are next to each other in space."""

import itertools

import numpy as np
import pytest

from procanim_addon.core.compute import pool
from procanim_addon.core.geometry import hilbert


def test_hilbert_order_steps_from_cell_to_cell():
    cells = np.array(list(itertools.product(range(16), repeat=3)), np.float32)
    order = np.empty(len(cells), np.uint32)
    hilbert.sort(np.ascontiguousarray(cells.T), order, np.empty((3, len(cells)), np.uint32))
    assert np.all(np.abs(np.diff(cells[order], axis=0)).sum(axis=1) == 1)


@pytest.mark.parametrize("shape", ["cloud", "clumps", "straggler", "one spot"])
def test_the_order_is_the_same_on_many_threads(shape, monkeypatch):
    count = 70_001
    points = np.random.default_rng(0).normal(size=(3, count)).astype(np.float32)
    if shape == "clumps":
        points[:, ::3] *= 1e-4
        points[:, 1:3000:3] = 1 + 1e-3 * points[:, 1:3000:3]
    elif shape == "straggler":
        points[0, 5] = 1e6
    elif shape == "one spot":
        points[:] = 1
    orders = np.zeros((3, count), np.uint32)
    for threads, order in zip((1, 4, 8), orders, strict=True):
        monkeypatch.setattr(pool, "THREADS", threads)
        hilbert.sort(points, order, np.empty((3, count), np.uint32))
    np.testing.assert_array_equal(np.sort(orders[0]), np.arange(count))
    assert (orders == orders[0]).all()
