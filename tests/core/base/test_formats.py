"""Every stored format refuses a newer version through one check, naming the thing and the fix."""

import json
import re
from pathlib import Path

import bpy
import numpy as np
import pytest

import procanim_addon
from procanim_addon import api
from procanim_addon.blender.characters.actions import STAMP
from procanim_addon.blender.curves.channel import RECORDS
from procanim_addon.blender.pipeline.film import store as film_store
from procanim_addon.blender.usd import library, stamps
from procanim_addon.core.base.errors import InputError, ProcAnimError
from procanim_addon.core.base.formats import require_supported
from procanim_addon.core.cache import manifest
from procanim_addon.core.pipeline import pack_folder, presets
from procanim_addon.core.pipeline.film import shot_list
from procanim_addon.core.pipeline.film.shot_folder import ShotFolder
from procanim_addon.core.pipeline.frame_folder import FrameFolder
from procanim_addon.core.pipeline.wedge import record
from procanim_addon.core.solvers.motion import output
from support.helpers import empty, sheet
from support.simulation_cases import walker

NEWER = 99


def refused(subject, other_fix="", error=InputError):
    message = f"{subject} is from a newer ProcAnim. Update the add-on{other_fix}."
    return pytest.raises(error, match=re.escape(message))


def test_this_version_and_older_ones_pass():
    for version in (0, 1, 2):
        require_supported(version, 2, "it")
    with refused("it"):
        require_supported(3, 2, "it")


def test_the_sentence_is_written_once():
    sources = Path(procanim_addon.__file__).parent.rglob("*.py")
    having = [path.name for path in sources if b"Update the add-on" in path.read_bytes()]
    assert having == ["formats.py"]


def _unfinished_render(folder):
    return FrameFolder(folder.with_name("a.mp4"), "final", range(1), None).open("signature")


@pytest.mark.parametrize(
    ("name", "use", "subject", "other_fix"),
    [
        ("bake.json", lambda folder: manifest.read(folder / "bake.json"), "the cache in {}", ""),
        ("wedge.json", record.read, "The wedge in {}", ""),
        ("procanim_pack.json", lambda f: pack_folder.earlier(f, "a.blend"), "The pack in {}", ""),
        ("shot.json", lambda f: ShotFolder(f).open("signature"), "{}", ", or delete that folder"),
        ("render.json", _unfinished_render, "{}", ", or delete that folder"),
    ],
)
def test_a_newer_folder_is_refused_and_left_untouched(tmp_path, name, use, subject, other_fix):
    (folder := tmp_path / "a_unfinished_final").mkdir()
    (folder / name).write_text(text := json.dumps({"format": NEWER}))
    with refused(subject.format(folder), other_fix, ProcAnimError):
        use(folder)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [(name, text)]


def test_a_newer_preset_and_shot_list(tmp_path):
    (path := tmp_path / "flock" / "mine.toml").parent.mkdir()
    path.write_text(f"format = {NEWER}\nnovelty = 1")
    for load in (lambda: presets.load("mine", tmp_path), lambda: shot_list.load(path)):
        with refused("it") as caught:
            load()
        assert str(path) in str(caught.value)


def test_a_newer_motion_file():
    with refused("its bake", error=ProcAnimError):
        output.read({"version": np.array(NEWER)})


def test_a_newer_usd(scene, tmp_path):
    library.require()
    layer = library.pxr.Sdf.Layer.CreateNew(str(path := tmp_path / "a.usda"))
    stamps.Stamp("bake", "flock", 1, 2, False, True, NEWER).write(layer)
    layer.Save()
    with refused(str(path)):
        stamps.stamp_of(path)


def test_a_newer_simulation(scene):
    api.add("flock", name="Gulls").procanim.format = NEWER
    with refused("'Gulls': its setup"):
        api.bake("Gulls")


def test_a_newer_collider(scene):
    api.add_collider(wall := sheet("Wall"))
    wall.procanim_collider.format = NEWER
    with refused("the collider 'Wall'"):
        api.bake(api.add("flock"))


def test_newer_curve_types(scene):
    obj = empty("Ball", {1: (0, 0, 0), 5: (1, 0, 0), 9: (0, 2, 0)})
    obj.animation_data.action[RECORDS] = {"format": NEWER}
    with refused("its action's curve data"):
        api.set_curve(obj, "location")


def test_a_newer_clip_list(scene):
    walker().procanim_clips[0].format = NEWER
    with refused("its clip list"):
        api.clips("Sim")


def test_newer_baked_motion(scene):
    api.bake(obj := api.add("motion", walker()))
    obj.animation_data.action[STAMP]["format"] = NEWER
    with refused("'Sim': its baked motion"):
        api.motion_report(obj)


def test_a_newer_film(scene):
    scene.procanim_film.format = NEWER
    with refused("This film"):
        film_store.read(scene)
    assert scene.procanim_film.format == NEWER


def test_a_newer_wedge_panel(scene):
    scene.procanim_wedge.rows.add()
    scene.procanim_wedge.format = NEWER
    with refused("This wedge", error=RuntimeError):  # As Blender passes on an operator's report.
        bpy.ops.procanim.wedge()
