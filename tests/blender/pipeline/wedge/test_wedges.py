"""Wedges: their variants, pictures and reruns, applying a winner, and what is refused."""

import json
import math
import shutil
import subprocess

import bpy
import numpy as np
import psutil
import pytest

from procanim_addon import api, cli
from procanim_addon.api import wedges
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.pipeline.video import pixels
from procanim_addon.core.pipeline.wedge import pictures, values
from procanim_addon.core.pipeline.wedge.variant_folder import VariantFolder
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import camera, key, reopen, save, sheet


@pytest.fixture
def flock(scene):
    scene.frame_start, scene.frame_end = 1001, 1006
    scene.render.fps, scene.render.fps_base = 24, 1.001
    camera((0, -20, 0), size=(64, 48))
    scene.cycles.samples = 2
    return api.add("flock", name="Flock", count=20, scale=4)


def contents(*paths):
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def backdrop(picture):
    """Add a wall that glows with a green picture, which it finds by a relative path."""
    image = bpy.data.images.new("Wall", 4, 4)
    image.pixels = [0, 1, 0, 1] * 16
    image.save(filepath=str(picture))
    wall = sheet("Wall", side=2)
    wall.location, wall.rotation_euler, wall.scale = (0, 15, 0), (math.pi / 2, 0, 0), (9, 9, 9)
    wall.data.materials.append(bpy.data.materials.new("Wall"))
    if bpy.app.version < (5, 0):
        wall.data.materials[0].use_nodes = True
    tree = wall.data.materials[0].node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(picture))
    texture.image.filepath = f"//{picture.name}"
    tree.links.new(texture.outputs[0], tree.nodes["Material Output"].inputs[0])


def test_the_command_makes_mends_and_applies_a_wedge(flock, shot, tmp_path, capfd):
    backdrop(shot.with_name("wall.png"))
    api.bake(flock)
    own_bake = api.status(flock).folder.name
    save()
    before, folder = contents(shot.parent), tmp_path / "deep" / "wédge #1"

    def run(*more, code=0):
        capfd.readouterr()
        assert cli.main(["wedge", str(shot), "-o", str(folder), *more]) == code
        return "".join(capfd.readouterr())

    wanted = "--vary", "count=20,60", "--set", "scale=3", "--frames", "1002-1004"
    assert "2  count = 60" in run(*wanted)
    assert contents(shot.parent) == before
    first, second = api.read_wedge(folder).variants
    assert json.loads((folder / "wedge.json").read_bytes())["format"] == 1
    assert (first.values, second.values) == ({"Flock.count": 20}, {"Flock.count": 60})

    # The texture was found, and each cell holds its own variant under a label of its own.
    shown = [pixels(variant.picture)[::-1, :, :3] for variant in (first, second)]
    assert shown[0][0, 0].argmax() == 1
    assert shown[0][0, 0, 1] > 0.5
    cells = np.split(pixels(folder / "sheet.png")[::-1, 2:-2, :3], 2, axis=1)
    top = np.flatnonzero(cells[0][:, 3, 1] - cells[0][:, 3, 0] > 0.1)[0]
    for cell, own, other in zip(cells, shown, reversed(shown), strict=True):
        large = pictures.resized(cell[top : top + 180, 2:-2], 64, 48)
        assert np.abs(large - own).mean() < min(0.02, np.abs(large - other).mean() / 3)
    labels = [cell[top - 22 : top, 40:].min(axis=2) > 0.7 for cell in cells]
    assert labels[0].sum() > 30
    assert (labels[0] != labels[1]).any()
    if shutil.which("ffprobe"):
        probe = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", folder / "wedge.mp4"]
        [stream] = json.loads(subprocess.check_output(probe))["streams"]
        found = [stream[name] for name in ("codec_name", "pix_fmt", "nb_frames", "r_frame_rate")]
        assert found == ["h264", "yuv420p", "3", "24000/1001"]
    for video in (folder / "wedge.mp4", first.blend.with_suffix(".mp4")):
        assert video.read_bytes().index(b"moov") < video.read_bytes().index(b"mdat")

    # The first has the source's values, and so its bake. The second stops after the last frame.
    reopen(first.blend)
    assert api.status("Flock").folder == first.blend.parent / "procanim_cache" / own_bake
    reopen(second.blend)
    state = api.status("Flock")
    assert (state.state, state.frame_start, state.frame_end) == ("baked", 1001, 1005)
    assert (len(api.read_frame("Flock", 1003)["id"]), api.settings("Flock")["scale"]) == (60, 3)

    # Only what is missing is made again, though the numbers have changed.
    second.picture.unlink()
    kept = contents(first.blend.parent, state.folder)
    assert "1 of 2 variants had not changed" in run("--vary", "count=60,20", *wanted[2:])
    assert second.picture.exists()
    assert contents(first.blend.parent, state.folder) == kept

    assert "no variant 3" in run("--apply", "3", code=2)
    assert "also set Flock.scale" in run("--apply", "1")
    reopen(shot)
    assert (api.settings("Flock")["count"], api.settings("Flock")["scale"]) == (60, 4)

    other = shutil.copy(shot, shot.with_name("other.blend"))
    assert cli.main(["wedge", str(other), "-o", str(folder), *wanted]) == 2
    assert "holds the wedge of" in capfd.readouterr().err


@pytest.mark.exhaustive
def test_the_panel_wedges_an_unsaved_file_round_variants_that_fail(flock, tmp_path):
    scene, folder = bpy.context.scene, tmp_path / "wedge"
    scene.frame_end = 1001
    other = api.add("emitter", name="Sparks", rate=10)
    api.bake(flock)
    stored, bake = scene.procanim_wedge, api.status(flock).folder
    before = contents(bake)
    bpy.ops.procanim.add_wedge_setting(target="Flock.min_speed")
    stored.output, stored.size, stored.rows[0].tried = str(folder), 64, "0.25, 900"
    bpy.ops.procanim.wedge()
    assert contents(bake) == before
    assert (bpy.data.filepath, api.status(other).state) == ("", "not baked")
    good, bad = api.read_wedge(folder).variants
    assert good.picture.exists()
    assert (good.error, bad.picture) == ("", None)
    assert "min_speed is above max_speed" in bad.error

    # A wedge that comes to nothing leaves the finished one as it is.
    finished = contents(folder)
    with pytest.raises(api.InputError, match=r"No variant can be made.*min_speed is above"):
        api.wedge({"Flock.min_speed": [800, 900]}, folder)
    assert contents(folder) == finished

    bpy.ops.procanim.apply_wedge(number=1)
    assert api.settings(flock)["min_speed"] == 0.25
    assert api.status(flock).state == "out of date"

    # A change to the scene is rendered, from the bakes that are there, though another crashes.
    dark, bakes = pixels(good.picture), set(good.blend.parent.glob("procanim_cache/*"))
    scene.render.film_transparent = False
    notes, killed, old = [], [], folder / "variants" / "seed_1-0123abcd"
    old.mkdir()
    plan = wedges.planned("Flock.min_speed=0.5,0.25", folder)
    held = VariantFolder(plan, plan.variants()[0].blend).lock()
    others = set(psutil.Process().children())
    assert held.acquire()  # So that its Blender waits to be killed.

    def crash(now):
        if (now.name, now.phase) == ("variant 1 of 2", "waiting") and not killed:
            [coordinator] = set(psutil.Process().children()) - others
            killed.extend(coordinator.children())
            killed[0].kill()

    crashed, _ = api.wedge(plan.vary, folder, progress=crash, notify=notes.append).variants
    held.release()
    assert "Blender stopped while working on variant 1 (killed by signal 9)" in crashed.error
    assert any("earlier wedges take" in note and old.name in note for note in notes)
    assert dark[..., 3].min() == 0 < pixels(good.picture)[..., 3].min()
    assert set(good.blend.parent.glob("procanim_cache/*")) == bakes

    # What no variant changes was baked once, for all of them.
    reopen(good.blend)
    shared = folder / "variants" / "base" / "procanim_cache"
    assert [path.name for path in shared.glob("Sparks*")] == [api.status("Sparks").folder.name]


def test_a_wedge_too_large_for_the_disk_is_refused_before_anything_is_written(flock, tmp_path):
    bpy.context.scene.frame_end = 1_000_000
    with pytest.raises(api.InputError, match=r"needs about .* TB of disk for 2 variants"):
        api.wedge("count=5000000,6000000", tmp_path / "wedge")
    assert not (tmp_path / "wedge").exists()


def test_refusals(flock, tmp_path):
    def refused(message, vary, output=tmp_path / "wedge", **options):
        with pytest.raises(api.InputError, match=message):
            api.wedge(vary, output, **options)
        assert not (tmp_path / "wedge").exists()

    refused("Nothing is varied", [])
    refused("Write NAME.setting=A,B,C", ["cohesion"])
    refused("no object 'Flok'. Did you mean 'Flock'", "Flok.seed=1,2")
    refused("no setting 'cohesoin'. Did you mean 'cohesion'", "cohesoin=1,2")
    refused("'Camera': it is no simulation", "Camera.lens=35,50")
    refused("count cannot be 'many'", "count=1,many")
    refused("no values", "count=")
    refused("the value 5 twice", "cohesion=0,5, 1,5")
    refused("commas inside its numbers", "count=1,000,2,000")
    refused("no object 'Nobody'", {"leader": ["Camera", "Nobody"]})
    refused("Flock.seed is varied twice", ["seed=1,2", "Flock.seed=3"])
    refused("both varied and set", "seed=1,2", settings={"seed": 3})
    refused("400 variants", {"seed": range(20), "count": range(1, 21)})
    refused("relative to the .blend", "seed=1,2", "//wedge")
    refused("size cannot be", "seed=1,2", size=(100,))
    (tmp_path / "notes.txt").touch()
    refused("no wedge's, such as notes.txt", "seed=1,2", tmp_path)
    refused("Cannot write in", "seed=1,2", tmp_path / "notes.txt")
    (tmp_path / "wedge.json").write_text('{"format": 2}')
    refused("newer ProcAnim", "seed=1,2", tmp_path)

    wall = api.add_collider(sheet("Wall"))
    key(flock.procanim.flock, "cohesion", 1001, 1.0)
    key(wall.procanim_collider, "friction", 1001, 0.5)
    flock.keyframe_insert(playback.input_path(playback.modifier_of(flock), "Scale"))
    for target in ("cohesion", "scale", "Wall.friction"):
        refused(f"{target} has keyframes", f"{target}=0.1,0.2")
    save(tmp_path / "saved.blend")  # Only then can Disk Cache be turned on.
    cloth = wall.modifiers.new("Cloth", "CLOTH")
    cloth.point_cache.use_disk_cache = True
    refused("'Wall' keeps .* Disk Cache", "seed=1,2")
    wall.modifiers.remove(cloth)
    api.add("emitter")
    refused("Say whose seed", "seed=1,2")
    bpy.context.scene.camera = None
    refused("no camera", "Wall.restitution=0,1")


@pytest.mark.parametrize("kind", ["flock", "emitter"])
def test_the_panel_suggests_values_that_it_accepts(scene, kind):
    obj = api.add(kind)
    for setting in KINDS[kind].settings.values():
        if not setting.unused:
            bpy.ops.procanim.add_wedge_setting(target=f"{obj.name}.{setting.name}")
            if text := values.in_degrees(setting, scene.procanim_wedge.rows[-1].tried):
                tried = wedges.to_try(f"{obj.name}.{setting.name}", setting, text)
                assert len(tried) > 1 or setting.type not in ("int", "float"), setting.name


@pytest.mark.parametrize(
    ("kind", "name", "text", "expected"),
    [
        ("flock", "cohesion", " 0.5, 1 2e1,", [0.5, 1, 20]),
        ("flock", "field_of_view", "90, 180 deg", [math.pi / 2, math.pi]),
        ("emitter", "gravity", "0,0,-1; 0 0 2", [(0, 0, -1), (0, 0, 2)]),
        ("emitter", "gravity", "(0,0,-1), (0, 0, 2)", [(0, 0, -1), (0, 0, 2)]),
        ("motion", "annotations", "1-9 walk; 10-20 run | 1-20 run", None),
    ],
)
def test_typed_values(kind, name, text, expected):
    setting = KINDS[kind].setting(name)
    parts = values.split(setting, values.in_degrees(setting, text))
    found = list(map(setting.checked, parts))
    assert found == (expected or ["1-9 walk; 10-20 run", "1-20 run"])


def test_a_column_keeps_the_last_settings_values():
    shapes = ([3], [4], [7], [2, 5], [5, 2], [6, 1], [2, 2, 2, 2], [3, 2, 2], [2, 50])
    assert list(map(pictures.columns, shapes)) == [3, 2, 3, 5, 2, 3, 4, 4, 10]
