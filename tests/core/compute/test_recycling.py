"""Memory that is used again from frame to frame."""

import numpy as np

from procanim_addon.core.compute.recycling import Recycler


def test_memory_is_cleared_and_used_again_but_not_while_a_view_of_it_lives():
    recycler = Recycler()
    first = recycler.zeros("grid", 10, 10)
    first[:] = 7
    address, view = first.ctypes.data, first[2:].view(np.uint32).T
    del first
    second = recycler.zeros("grid", 10, 10)
    assert not np.shares_memory(second, view)
    assert (view.view(np.float32) == 7).all()
    del view
    third = recycler.zeros("grid", 11, 10)
    assert third.ctypes.data == address
    assert address % 64 == 0
    assert not third.any()


def test_it_gives_any_size_after_any_other():
    recycler = Recycler()
    for size in (0, 5, 0, 1000, 3, 0):
        assert recycler.zeros("grid", 3, size).shape == (3, size)
