"""The scripts of the first shot and the recipes make what their pages promise."""

import re
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.pipeline.video import pixels
from support.helpers import python, vertices

RECIPES = Path(__file__).resolve().parent.parent / "docs" / "recipes"


@pytest.fixture
def follow(scene, tmp_path, monkeypatch):
    """Open Blender's default scene. Return a function that runs a page and gives its variables."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    bpy.ops.wm.read_homefile(use_factory_startup=True)

    def run(page):
        text = (RECIPES / f"{page}.md").read_text(encoding="utf-8")
        names = {"api": api, "bpy": bpy}
        exec("".join(re.findall(r"```python\n(.*?)```", text, flags=re.S)), names)  # noqa: S102
        assert all(map(api.is_up_to_date, api.simulations()))
        return names

    return run


def positions(obj, frame):
    return api.read_frame(obj, frame)["position"]


def test_every_recipe_is_followed_here():
    followed = re.findall(r'follow\("([\w-]+)"\)', Path(__file__).read_text(encoding="utf-8"))
    assert sorted(followed) == sorted(page.stem for page in RECIPES.glob("*.md"))


def test_the_first_shot_drapes_the_cube_and_is_filmed(follow):
    bpy.context.scene.render.resolution_percentage = 2
    made = follow("first-shot")
    cloth = positions(made["cloth"], 72)
    assert np.abs(cloth).max(axis=1).min() > 1  # All of it is outside the cube.
    assert 1 < cloth[:, 2].max() < 1.2
    assert -1 < cloth[:, 2].min() < -0.8
    assert np.abs(cloth[:, :2]).max() < 2.2
    assert bpy.data.movieclips.load(str(made["folder"] / "render.mp4")).frame_duration == 72


def test_the_skirt_stays_on_the_figure_and_swings(follow):
    made = follow("dress")
    frames = range(1, 97, 5)
    hips = np.array([positions(made["figure"], frame)[0] for frame in frames])
    skirt = np.array([positions(made["skirt"], frame) for frame in frames]) - hips[:, None]
    assert np.linalg.norm(hips[-1] - hips[0]) > 4
    assert np.linalg.norm(skirt, axis=2).max() < 0.85
    assert skirt[..., 2].max(axis=1).min() > 0.08
    assert skirt[..., 2].min(axis=1).max() < -0.4
    # On the bone alone, each vertex would keep its distance from the hips.
    assert np.ptp(np.linalg.norm(skirt, axis=2), axis=0).max() > 0.04
    assert not api.read_frame(made["skirt"], 40)["crossed"].any()


def test_flames_rise_from_the_monkey_under_its_smoke(follow):
    voxels = api.read_volume(follow("fire")["fire"], 48)
    flames = voxels["position"][voxels["flame"] > 0.1]
    smoke = voxels["position"][voxels["density"] > 0.05]
    assert flames[:, 2].min() < 0
    assert flames[:, 2].max() > 2
    assert np.abs(np.median(flames[:, :2], axis=0)).max() < 1
    assert smoke[:, 2].max() > flames[:, 2].max()


def test_the_cube_blows_away_as_dust_of_its_colour(follow):
    dust, cube = follow("dissolve")["dust"], bpy.data.objects["Cube"]
    assert len(vertices(cube, 1)) >= 8
    assert len(vertices(cube, 72)) == 0
    cloud = api.read_frame(dust, 48)
    assert np.median(cloud["color"], axis=0)[:3] == pytest.approx((0.8, 0.2, 0.03), abs=0.02)
    right = np.array(bpy.context.scene.camera.matrix_world.col[0][:3])
    assert cloud["position"].mean(axis=0) @ right > 0.2
    assert len(cube.data.vertices) == 8


def test_the_crowd_walks_round_the_cube_to_its_goal(follow):
    crowd = follow("crowd")["crowd"]
    walk = np.array([positions(crowd, frame) for frame in range(1, 401, 7)])
    assert walk.shape[1] == 60
    assert np.abs(walk[..., 2]).max() < 0.01
    assert 1 < np.abs(walk[..., :2]).max(axis=2).min() < 2
    goal = bpy.data.objects["Crowd Goal"]
    arrived = np.abs(walk[-1] - goal.location)[:, :2] < np.array(goal.dimensions[:2]) / 2
    assert walk[0, :, 0].max() < -1
    assert arrived.all(axis=1).mean() > 0.8


def test_the_flag_repeats_with_no_seam(follow):
    flag = follow("loop")["flag"]
    lap = np.array([vertices(flag, frame) for frame in range(1, 50)])
    *steps, seam = np.linalg.norm(np.diff(lap, axis=0), axis=2).mean(axis=1)
    assert min(steps) > 0.002
    assert min(steps) / 1.5 < seam < max(steps) * 1.5
    assert vertices(flag, 1 + 4 * 48) == pytest.approx(lap[0], abs=1e-4)


_RENDER = """
    import os, sys, bpy
    bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
    scene = bpy.context.scene
    scene.render.resolution_percentage, scene.render.filepath = 8, sys.argv[2]
    scene.cycles.samples, scene.cycles.use_denoising = 8, False
    scene.frame_set(40)
    bpy.ops.render.render(write_still=True)
    os._exit(0)
"""


def test_the_pack_renders_its_sparks_elsewhere_without_the_add_on(follow, tmp_path):
    folder = follow("farm")["folder"]
    farm = shutil.move(folder / "shot_pack", tmp_path / "farm")
    bpy.ops.wm.read_homefile(use_empty=True)  # That lets go of the bake's lock.
    shutil.rmtree(folder)
    python(_RENDER, farm / "shot.blend", tmp_path / "frame.png", addon=False)
    picture = pixels(tmp_path / "frame.png").astype(float)
    assert (picture[..., 0] > 1.3 * picture[..., 2]).sum() > 50  # The rest of the scene is grey.
