"""Helpers become machine code only as parts of kernels."""

import numba
import numpy as np

from procanim_addon.core.compute import jit, lanes


@jit.bare_helper
def _mixed(vector):
    return vector.x + 10 * vector.y + 100 * vector.z


@jit.routine
def _mix(table):
    lanes.store(table, 3, 0, _mixed(lanes.load_vec(table, 0, 0)))


@numba.njit
def _call(table):
    _mix(table)


def test_a_helper_runs_in_its_caller_and_is_never_loaded_by_itself():
    table = np.arange(4 * lanes.WIDTH, dtype=np.float32).reshape(4, -1)
    _call(table)
    assert table[3].tolist() == ([1, 10, 100] @ table[:3]).tolist()
    for function in (_mixed, _mix):
        (compiled,) = function.overloads.values()
        assert compiled.library._compiled_object is None
