"""That the presets of plain smoke do what they say, in view, even at a low resolution."""

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from procanim_addon import api

pytestmark = pytest.mark.one_bpy

CURSOR = np.array((30, -20, 5))


def voxels(preset, frame):
    """Return a frame of a preset's demo, with positions from the cursor and its `middle`."""
    scene = bpy.context.scene
    scene.cursor.location = CURSOR
    gas = api.add_demo(preset, resolution=80, upres=1)
    api.bake(gas, frames=(1, frame))
    rows = api.read_volume(gas, frame)
    middle = np.average(rows["position"], axis=0, weights=rows["density"])
    scene.frame_set(frame)
    seen = world_to_camera_view(scene, scene.camera, Vector(middle))
    assert 0.2 < seen.x < 0.8
    assert 0.1 < seen.y < 0.9
    assert not rows["flame"].any()
    return rows | {"position": rows["position"] - CURSOR, "middle": middle - CURSOR}


def test_smoke_rises_from_the_huts_chimney_and_leans_downwind(shot):
    assert (voxels("chimney", 2)["middle"] > 0.5).all()
    chimney = bpy.data.objects["Chimney.001"]
    top = np.array([chimney.matrix_world @ v.co for v in chimney.data.vertices])
    top = top[top[:, 2] > top[:, 2].max() - 1e-3]
    np.testing.assert_allclose(top.mean(axis=0), CURSOR, atol=1e-3)


def test_three_colours_mix(shot):
    rows = voxels("colour_smoke", 50)
    colours = rows["color"][rows["density"] > 0.5]
    pure = [api.source_settings(source)["color"] for source in api.sources("Colour Smoke")]
    distances = np.linalg.norm(colours[:, None] - pure, axis=2)
    assert (distances.min(axis=0) < 0.05).all()
    assert np.mean(distances.min(axis=1) > 0.2) > 0.1


def test_cold_fog_sinks_and_spreads_over_the_floor(shot):
    rows = voxels("dry_ice", 40)
    on_the_floor = rows["position"][rows["position"][:, 2] < 0.15]
    assert rows["middle"][2] < 0.4
    assert np.ptp(on_the_floor[:, :2], axis=0).min() > 2
