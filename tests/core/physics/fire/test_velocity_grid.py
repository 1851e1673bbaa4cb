"""A volume's velocity grid, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from procanim_addon.core.cache.grids import Voxels
from procanim_addon.core.physics.fire.velocity_grid import velocity_grid
from support.gas_rig import gas_in

SHAPE, FPS = (30, 21, 37), 24


@pytest.mark.parametrize("upres", [1, 2])
@pytest.mark.parametrize(("cells_a_frame", "margin"), [(0, 2), (18, 5)])
def test_it_is_kept_as_far_round_the_smoke_as_motion_blur_reads(upres, cells_a_frame, margin):
    gas, random = gas_in(SHAPE), np.random.default_rng(0)
    for axis in range(3):
        gas.view(axis)[:] = 1 + random.random(gas.view(axis).shape)
    gas.max_speed = cells_a_frame * gas.domain.cell * FPS
    smoke = np.zeros(SHAPE, bool)
    smoke[3:6, 1:4, 8:30] = smoke[24:, 15:17, 35:] = True
    fine = np.kron(smoke, np.ones((upres,) * 3, np.float32))[2:, 1:, 5:]
    density = Voxels(fine, (2, 1, 5), gas.domain.voxels_to_world(gas.domain.cell / upres))

    grid, written = velocity_grid(gas, [density], FPS), np.zeros((*SHAPE, 3))
    for box in grid.boxes:
        written[tuple(map(slice, *(box + grid.first)))] = grid.values[tuple(map(slice, *box))]
    near = ndimage.maximum_filter(smoke, 2 * margin + 1)
    for axis in range(3):
        faces = np.moveaxis(gas.view(axis), axis, 0)
        centres = np.moveaxis(faces[1:] + faces[:-1], 0, axis) / 2
        assert np.allclose(written[..., axis], centres * near)


def test_it_is_empty_without_smoke():
    gas = gas_in(SHAPE)
    nothing = Voxels(np.zeros((0, 0, 0), np.float32), (0, 0, 0), gas.domain.voxels_to_world(0.1))
    assert velocity_grid(gas, [nothing], FPS).values.size == 0
