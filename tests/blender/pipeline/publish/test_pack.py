"""A packed shot renders the same with its original gone, in a Blender without the add-on."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.base import compat
from procanim_addon.blender.pipeline.publish import packing
from procanim_addon.blender.pipeline.video import pixels
from support.helpers import camera, picture, python, reopen, save, sheet, vertices
from support.publish_rig import contents, poster, props
from support.simulation_cases import CASES

FRAME = 5
RENDER = """
    import os, sys, bpy
    bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
    assert not hasattr(bpy.types.Object, "procanim")
    bpy.context.scene.frame_set(int(sys.argv[3]))
    bpy.context.scene.render.filepath = sys.argv[2]
    bpy.ops.render.render(write_still=True)
    os._exit(0)
"""


def on_the_farm(blend):
    python(RENDER, blend, blend.with_name("farm.png"), FRAME, addon=False)
    return pixels(blend.with_name("farm.png"))


def stage(scene):
    scene.frame_end = 6
    camera((0, -20, 1), size=(48, 48), width=7)
    scene.cycles.samples, scene.render.use_motion_blur = 4, True
    for name, setting in compat.ray_marching_settings(scene).items():
        setattr(scene.cycles, name, setting)


def picture_of(objects, tmp_path):
    """Return the scene's picture, in which each of the objects has been seen to show."""
    whole = picture(FRAME, tmp_path / "whole.png")
    for obj in objects:
        obj.visible_camera = False
        assert np.sum(np.abs(picture(FRAME, tmp_path / "part.png") - whole) > 0.05) > 20, obj.name
        obj.visible_camera = True
    return whole


def blenders_cloth(name):
    """Add a falling sheet of Blender's cloth, bake it to disk, and return its point cache."""
    obj = sheet(name, 2)
    obj.hide_render, cache = True, obj.modifiers.new("Cloth", "CLOTH").point_cache
    cache.name, cache.frame_end, cache.use_disk_cache = name, 3, True
    bpy.context.view_layer.update()
    with bpy.context.temp_override(point_cache=cache):
        bpy.ops.ptcache.bake(bake=True)
    return cache


@pytest.mark.exhaustive
def test_blender_asset_tracer_finds_all_of_a_published_shot(shot, scene, tmp_path):
    stage(scene)
    blast = CASES["explosion"].build(show="volume")
    sparks = api.add("emitter", burst=150, velocity=(0, 0, 8), spread=1, radius=0.08)
    sparks.location = (2, 0, 0)
    api.bake()
    api.update(sparks, playback_speed=0.8)
    expected = picture_of([blast.procanim.volume, sparks], tmp_path)
    api.publish(play=True)
    save()
    farm = tmp_path / "farm"
    bat = [sys.executable, "-m", "blender_asset_tracer", "pack", shot, farm]
    subprocess.run(bat, check=True, capture_output=True)
    shutil.rmtree(shot.parent)
    assert not list(farm.rglob("*.ply"))
    np.testing.assert_allclose(on_the_farm(farm / shot.name), expected, atol=0.01)

    reopen(farm / shot.name)  # With the add-on it has no cache, and renders all the same.
    assert api.render(tmp_path / "a.mp4", (FRAME, FRAME), "draft").exists()
    next(farm.rglob("volume_2.vdb")).unlink()
    with pytest.raises(api.ProcAnimError, match=r"plays from USD, but .*volume_2\.vdb is missing"):
        api.render(tmp_path / "a.mp4", (FRAME, FRAME), "draft")


def test_smoke_without_points_plays_from_usd_and_is_packed_with_it(shot, scene, tmp_path):
    scene.frame_end = 3
    gas, said = api.add("smoke", resolution=16), []
    api.add_source(gas, sheet("Tray", 2))
    api.bake(gas)
    (file,) = api.publish(play=True)
    save()
    packed = api.pack(tmp_path / "farm", notify=said.append)
    assert not said
    api.play_from_cache(gas)
    assert not bpy.data.cache_files
    reopen(packed)
    played = Path(bpy.path.abspath(api.simulations()[0].procanim.volume.data.filepath))
    assert played.is_file()
    assert (played.parents[1] / file.name).is_file()
    assert packed.parent in played.parents


def test_a_pack_has_caches_usd_images_and_libraries(scene, tmp_path):
    work, farm = tmp_path / "work", tmp_path / "färm #1"
    work.mkdir()
    scene.frame_end = 6
    api.bake(CASES["flock"].build((2, 0, 3), count=20, spawn_radius=0.7, scale=0.5))
    poster(work / "paint" / "green.png")
    save(work / "assets" / "birds.blend")

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, shot = bpy.context.scene, work / "project" / "shot.blend"
    stage(scene)
    with bpy.data.libraries.load(str(work / "assets" / "birds.blend"), link=True) as (_, linked):
        linked.objects = ["Sim", "Poster"]
    blast = CASES["explosion"].build()
    sparks = api.add("emitter", burst=100, velocity=(0, 0, 5), spread=1, radius=0.08)
    sparks.location = (-2, 0, -2)
    api.bake()
    save(shot)
    api.publish(sparks, work / "usd", play=True)
    own = picture_of([blast.procanim.volume, sparks], tmp_path)
    for obj in linked.objects:  # Not saved: the pack is of the file as it is now.
        scene.collection.objects.link(obj)
        expected = picture(FRAME, tmp_path / "whole.png")
        assert np.sum(np.abs(expected - own) > 0.05) > 20
        own = expected
    blenders_cloth("Own")
    external = blenders_cloth("External")
    (work / "physics").mkdir()
    for path in shot.with_name("blendcache_shot").glob("External*"):
        path.rename(work / "physics" / path.name)
    external.use_external, external.index, external.filepath = True, 0, str(work / "physics")
    cloths = {name: vertices(bpy.data.objects[name], 3) for name in ("Own", "External")}
    lost = bpy.data.images.new("Lost", 1, 1)
    lost.source, lost.filepath, lost.use_fake_user = "FILE", "//lost.png", True

    scene.render.filepath = "//render/"
    before, paths, notes = contents(work), bpy.utils.blend_paths(), []
    assert api.pack(farm, notify=notes.append) == farm / "shot.blend"
    assert (contents(work), bpy.utils.blend_paths()) == (before, paths)
    assert bpy.data.filepath == str(shot)
    assert [note.rpartition(": ")[2] for note in notes] == [str(shot.with_name("lost.png"))]
    packed = contents(farm)
    del packed["procanim_pack.json"]
    assert json.loads((farm / "procanim_pack.json").read_text())["files"] == packed

    shutil.rmtree(work)
    moved = farm.rename(tmp_path / "moved") / "shot.blend"
    np.testing.assert_allclose(on_the_farm(moved), expected, atol=0.01)
    reopen(moved)
    assert [api.status(obj).state for obj in api.simulations()] == ["baked"] * 3
    for name, fallen in cloths.items():
        assert fallen[0, 2] < 0
        np.testing.assert_array_equal(vertices(bpy.data.objects[name], 3), fallen)


def test_a_good_pack_is_replaced_only_by_a_good_one(scene, tmp_path):
    flock, farm, plates = api.add("flock", name="Sim", count=5), tmp_path / "farm", tmp_path / "a"
    with pytest.raises(api.InputError, match="'Sim': it is not baked"):
        api.pack(farm)
    api.bake(flock)
    names, notes = props(scene, plates), []
    packed = api.pack(farm, notify=notes.append)  # Of a file that was never saved.
    assert ({path.name for path in farm.glob("_outside/**/*.*")}, notes) == (names, [])
    (farm / "0001.png").write_text("a render")
    good, shot = contents(farm), tmp_path / "project" / packed.name

    def refused(why, folder=farm):
        with pytest.raises(api.InputError, match=why):
            api.pack(folder)

    def refused_later(why):
        """Assert that the second Blender's part, which runs here, refuses to pack."""
        with pytest.raises(api.InputError, match=why):
            packing.pack(str(farm), str(shot), print, print)

    save(shot.with_name("other.blend"))
    refused(r"holds the pack of untitled\.blend")
    save(shot)
    (tmp_path / "link").symlink_to(shot.parent)
    for folder in (shot.parent, tmp_path, tmp_path / "link"):
        refused("open file is in", folder)
    refused("has other files", plates)
    frame = api.status(flock).folder / "points_7.ply"
    whole = frame.read_bytes()
    os.truncate(frame, 300)
    refused(r"'Sim': frame 7 .*points_7\.ply")
    frame.write_bytes(whole)
    title = next(farm.rglob("title.png"))
    title.write_text("retouched")
    refused_later(r"title\.png has changed since it was packed")
    shutil.copy(plates / "title.png", title)
    borrowed = bpy.data.images.load(str(title))
    borrowed.use_fake_user = True
    refused_later(r"uses .*title\.png, which is in the pack's folder")
    bpy.data.images.remove(borrowed)
    shutil.rmtree(plates)
    refused_later(r"Inter\.woff2 is missing")
    assert contents(farm) == good

    scene.sequence_editor_clear()
    data = bpy.data
    data.batch_remove([*data.images, *data.sounds, *data.fonts, *data.movieclips])
    save()
    reopen(packed)
    data = bpy.data
    paths = [block.filepath for block in (*data.images, *data.sounds, *data.fonts)]
    paths += [compat.strips(bpy.context.scene)["Title"].directory, data.movieclips[0].filepath]
    assert [text[:2] for text in paths] == ["//"] * 6
    assert all(os.path.exists(bpy.path.abspath(t.replace("<UDIM>", "1002"))) for t in paths)
    assert data.movieclips[0].size[:] == (2, 2)
    assert api.status("Sim").folder.parent == farm / "procanim_cache"
    assert cli.main(["pack", str(shot), "-o", str(farm)]) == 0
    kept = {"0001.png", shot.name, "procanim_cache", "procanim_pack.json"}
    assert {path.name for path in farm.iterdir()} == kept
