"""What steady fire and smoke look like in Blender's default scene."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.cache.grids import Volume
from support.helpers import camera, picture
from support.written_bakes import block, write_bake


@pytest.fixture
def default_scene(shot):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(shot))
    return bpy.context.scene


def rendered(scene, frame, folder):
    scene.render.engine, scene.cycles.use_denoising = "CYCLES", False
    bpy.ops.procanim.march_volumes()
    side = scene.render.resolution_x
    return picture(frame, folder / "picture.png").reshape(side, side, 4)


def test_the_default_cube_burns_with_bright_sharp_flames_and_is_not_pink(default_scene, tmp_path):
    scene = default_scene
    scene.frame_end, scene.cycles.samples = 30, 4
    scene.render.resolution_x = scene.render.resolution_y = 96
    bpy.ops.procanim.add(kind="smoke")
    api.bake(bpy.context.object)
    assert scene.view_settings.view_transform == "AgX"
    red, green, blue, _ = np.moveaxis(rendered(scene, 30, tmp_path), 2, 0)
    fire = (red > 0.55) & (red - blue > 0.2)
    yellowness = (green - blue) / np.maximum(red - blue, 1e-3)
    cores = fire & (green > 0.8) & (yellowness > 0.6)
    tips = fire & (green < 0.55 * red)
    cube, above = np.s_[36:52, 36:60], np.s_[62:]
    pink = (red > 0.7) & (blue > 0.6 * red) & (red - blue > 0.12) & (yellowness < 0.5)
    outline = fire & ~(np.roll(fire, 1, axis=1) & np.roll(fire, -1, axis=1))
    assert fire.mean() > 0.07
    assert cores[fire].mean() > 0.03
    assert tips[fire].mean() > 0.05
    assert pink[cube].mean() < 0.04
    assert 0.15 < fire[cube].mean() < 0.85, "the cube shows between the flames"
    assert np.median(abs(np.gradient(red[above], axis=1))[outline[above]]) > 0.1


@pytest.mark.parametrize(("albedo", "gain"), [(1.0, 2.5), (0.1, 1.015)])
def test_pale_smoke_shows_more_light_and_hides_no_more(shot, tmp_path, albedo, gain):
    """Thin smoke in a sun scatters E·albedo·(its opacity) / 4π once."""
    gas = api.add("smoke", smoke_color=(albedo,) * 3)
    slab = {"density": block(0.1, (-40, -4, -40), (80, 8, 80))}
    write_bake(gas, range(1, 2), lambda _: {"volume": Volume(slab, 1.0)})
    camera((0, -20, 0), (32, 32), 8)
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0))
    bpy.context.object.data.energy = sun = 2 / albedo
    scene = bpy.context.scene
    scene.view_settings.view_transform, scene.cycles.samples = "Raw", 32
    pixels = rendered(scene, 1, tmp_path)
    opacity = -np.expm1(-0.2)
    assert pixels[..., 3].mean() == pytest.approx(opacity, rel=0.1)
    light = (pixels[..., 0] * pixels[..., 3]).mean()
    assert light == pytest.approx(gain * sun * albedo * opacity / (4 * np.pi), rel=0.15)
