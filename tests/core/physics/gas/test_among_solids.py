"""The parts of the pressure solve among solids, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from procanim_addon.core.physics.gas import multigrid_coarse, poisson_pcg, projection
from procanim_addon.core.physics.gas.layout import make_grid, new_table, view_3d
from procanim_addon.core.physics.gas.multigrid import Multigrid
from procanim_addon.core.physics.gas.sealed import sealed_cells
from support.emitter_rig import Collider, pose
from support.gas_rig import ON_THE_GROUND, gas_in

SHAPES = [(2, 2, 2), (5, 7, 9), (2, 30, 31), (16, 16, 32), (9, 12, 65)]


def porous(shape, seed):
    random = np.random.default_rng(seed)
    return make_grid(shape, 1.0, random.random((3, 2)) < 0.4), random.random(shape) < 0.4


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_the_sealed_regions_are_those_that_scipy_labels(shape, seed):
    grid, is_gas = porous(shape, seed)
    labels, _ = ndimage.label(is_gas)
    for axis, side in np.argwhere(grid["open"]):
        labels[np.isin(labels, labels.take(-side, axis))] = 0
    offsets, regions = sealed_cells(grid, is_gas)
    assert np.array_equal(offsets, grid["first"] + grid["stride"] @ np.nonzero(labels))
    assert np.array_equal(regions, np.unique(labels[labels > 0], return_inverse=True)[1])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_coarse_face_is_half_the_sum_of_the_open_faces_in_it(shape):
    grid, is_gas = porous(shape, 1)
    pressure, multigrid = new_table(grid, projection.ROWS), Multigrid(grid)
    view_3d(grid, pressure[projection.IS_GAS])[:] = is_gas
    multigrid.set_gas_cells(pressure)
    for axis in range(3):
        cells = np.moveaxis(is_gas, axis, 0).astype(float)
        cells = np.pad(cells, [(1, 1), (0, 0), (0, 0)])
        cells[0], cells[-1] = 2 * grid["open"][axis]
        faces = (cells[1:] * cells[:-1])[[*range(0, shape[axis], 2), -1]]
        for other in (1, 2):
            faces = np.add.reduceat(faces, range(0, faces.shape[other], 2), other)
        row = multigrid._levels[multigrid_coarse.FACE_WEIGHTS + axis]
        assert np.array_equal(
            view_3d(multigrid._grids[0], row, axis), np.moveaxis(faces, 0, axis) / 2
        )


def test_the_transform_saves_cycles_and_finds_the_same_flow(monkeypatch):
    cycles, flows, cycle = [], [], Multigrid.cycle

    def counted(self):
        cycles[-1] += 1
        return cycle(self)

    monkeypatch.setattr(Multigrid, "cycle", counted)
    for fewest_cells in (0, np.inf):
        monkeypatch.setattr(poisson_pcg, "_TRANSFORM_CELLS", fewest_cells)
        ball = Collider("sphere", pose((1, 1, 1), scale=0.4))
        gas = gas_in((48, 48, 48), open_sides=ON_THE_GROUND, colliders=[ball])
        gas.expansion[24:40, 24:40, 24:40] = np.random.default_rng(0).normal(1, 1, (16, 16, 16))
        cycles.append(0)
        gas.project()
        flows.append(gas.view(0))
    assert cycles[0] <= cycles[1] - 2
    assert np.abs(flows[0] - flows[1]).max() < 2e-3 * np.abs(flows[1]).max()
