"""`api.read_volume` gives back what was written, a row for each active voxel."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.cache.grids import Volume, Voxels
from support.written_bakes import VOXEL, block, outputs, rows, write_bake


def written(**grids):
    obj = api.add("explosion")
    write_bake(obj, range(1, 2), lambda frame: {"points": rows(frame), "volume": Volume(grids)})
    return api.read_volume(obj, 1)


def test_a_turned_grid_that_is_longer_than_a_block(shot):
    values = np.random.default_rng(0).integers(0, 3, (300, 3, 2)).astype(np.float32)
    to_world = np.array([[0, -0.5, 0, 7], [0.5, 0, 0, 8], [0, 0, 0.5, 9], [0, 0, 0, 1]])
    found = written(density=Voxels(values, (-100, 1, 2), to_world))
    indices = np.add(np.argwhere(values), (-100, 1, 2))
    np.testing.assert_allclose(found["position"], indices @ to_world[:3, :3].T + (7, 8, 9))
    np.testing.assert_array_equal(found["density"], values[values > 0])
    assert found["voxel_size"] == 0.5
    assert (found["color"] == 1).all()
    assert not found["flame"].any()


def test_the_rows_are_those_of_any_grid_and_coarser_grids_are_looked_up(shot):
    coarse = np.diag([4 * VOXEL] * 3 + [1])
    coarse[:3, 3] = 1.5 * VOXEL
    found = written(
        density=block(5, (0, 0, 0)),
        temperature=block(1500, (2, 0, 0)),
        flame=block(0.5, (4, 0, 0)),
        color=block((1, 0.5, 0), (0, 0, 0)),
        velocity=Voxels(np.array([[[[1, 2, 3]]], [[[4, 5, 6]]]], np.float32), (0, 0, 0), coarse),
    )
    x = np.rint(found["position"][:, 0] / VOXEL)
    assert np.bincount(x.astype(int)).tolist() == [16] * 8
    np.testing.assert_array_equal(found["density"], 5 * (x < 4))
    np.testing.assert_array_equal(found["temperature"], np.where((x >= 2) & (x < 6), 1500, 293))
    np.testing.assert_array_equal(found["flame"], 0.5 * (x >= 4))
    np.testing.assert_array_equal(found["color"][:, 1], np.where(x < 4, 0.5, 1))
    np.testing.assert_array_equal(found["velocity"][:, 0], np.where(x < 4, 1, 4))


def test_an_empty_frame_has_every_column(shot):
    found = written(density=block(0, (0, 0, 0)))
    assert found.pop("voxel_size") == VOXEL
    assert {name: column.shape for name, column in found.items()} == {
        **dict.fromkeys(("position", "color"), (0, 3)),
        **dict.fromkeys(("density", "temperature", "flame"), (0,)),
    }


def test_lengths_are_in_blenders_units(shot):
    bpy.context.scene.frame_end, found = 3, []
    for scale in (1, 0.01):
        bpy.context.scene.unit_settings.scale_length = scale
        obj = api.add("explosion", resolution=16, particle_count=0)
        api.bake(obj)
        rows = api.read_volume(obj, 3)
        found.append([rows["voxel_size"] * scale, rows["position"][:, 2].mean() * scale])
    assert found[0][0] == pytest.approx(0.5)
    assert found[1] == pytest.approx(found[0], 0.01)


def test_refusals(shot):
    with pytest.raises(api.InputError, match="'Flock': only smoke and explosions"):
        api.read_volume(api.add("flock"), 1)
    obj = api.add("explosion")
    with pytest.raises(api.InputError, match="not baked"):
        api.read_volume(obj, 1)
    write_bake(obj, make=outputs)
    with pytest.raises(api.InputError, match="frame 7 is not in its bake"):
        api.read_volume(obj, 7)
    write_bake(obj, make=lambda frame: {"points": rows(frame)})
    with pytest.raises(api.InputError, match="no volume"):
        api.read_volume(obj, 1)
