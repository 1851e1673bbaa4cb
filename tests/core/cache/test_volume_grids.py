"""What other programs find in an explosion's OpenVDB files."""

import bpy
import numpy as np

from procanim_addon import api
from procanim_addon.core.cache import vdb
from procanim_addon.core.cache.grids import Volume, Voxels
from support.written_bakes import block, lit, write_bake


def test_grids_are_fog_and_velocity_is_a_vector_on_the_worlds_axes(shot):
    bpy.context.scene.frame_end = 3
    settings = {
        "resolution": 16,
        "particle_count": 500,
        "volume_velocity": True,
        "solid_view": False,
    }
    obj = api.add("explosion", wind=(40, 0, 0), **settings)
    obj.rotation_euler.z = np.pi / 2
    api.bake(obj)
    grids, _ = vdb.load().readAll(str(api.status(obj).folder / "volume_3.vdb"))
    by_name = {grid.name: grid for grid in grids}
    velocity = by_name.pop("velocity")
    assert {name: grid.gridClass for name, grid in by_name.items()} == dict.fromkeys(
        ("density", "temperature", "flame"), "fog volume"
    )
    assert velocity.vectorType == "contravariant relative"
    assert not velocity.metadata.get("is_local_space")
    along_x = np.subtract(*map(velocity.transform.indexToWorld, ((1, 0, 0), (0, 0, 0))))
    assert abs(along_x[0]) < 1e-5 < along_x[1]
    x, y, _ = np.mean([voxel.value for voxel in velocity.citerOnValues()], axis=0)
    assert x > 5 * abs(y)


def test_cycles_blurs_a_turned_grid_along_its_velocity(shot, tmp_path):
    turned = np.array([[0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])

    def moving(_):
        grids = {
            "density": block(50, (-2, 0, -2)),
            "velocity": block((48, 0, 0), (-14, 0, -14), (28, 4, 28)),
        }
        grids = {n: Voxels(v.values, v.first, turned @ v.to_world) for n, v in grids.items()}
        return {"volume": Volume(grids)}

    def width_and_height():
        covered = lit(tmp_path)[..., 3] > 0.05
        return np.array([covered.any(axis=0).sum(), covered.any(axis=1).sum()])

    write_bake(api.add("explosion"), range(1, 2), moving)
    sharp = width_and_height()
    bpy.context.scene.render.use_motion_blur = True
    bpy.context.scene.render.motion_blur_shutter = 1
    wider, taller = width_and_height() - sharp
    assert 4 <= wider <= 10
    assert abs(taller) <= 1
