"""An artist's day on Windows, in a folder with an accented name. `.ci/wine` runs it on Linux."""

import shutil
import subprocess
import sys
import time

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.blender.bake.preview import live
from procanim_addon.core.runtime.runs import run_to_end
from support.held_files import held, scanner
from support.helpers import ROOT, assert_plays, camera, go_to, picture, reopen, save, shown
from support.simulation_cases import CASES

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="tests/promises covers the rest")


@pytest.fixture
def shot(scene, tmp_path):
    path = tmp_path / "Projet d'été" / "scène.blend"
    save(path)
    return path


def frame_files(obj):
    """Return the frames' bytes by name. A volume has a random id, so its length stands for it."""
    paths = [path for path in api.status(obj).folder.iterdir() if path.stem[-1].isdigit()]
    return {p.name: p.stat().st_size if p.suffix == ".vdb" else p.read_bytes() for p in paths}


def cancel_a_bake(obj, after):
    """Start a bake and cancel it. Its later inputs are held back, so it cannot finish first."""
    run = baking.BakeRun(obj)
    while not run._bake.frame_path("points", after).exists():
        assert run._worker.running(), run._worker.error("It stopped", "")
        time.sleep(0.01)
    run.stop()


@pytest.mark.parametrize("kind", ["flock", "springs", "explosion", "emitter", "snow", "crowd"])
def test_bake_save_rebake_cancel_resume_and_free(kind, shot):
    case = CASES[kind]
    api.bake(case.build())
    save()
    reopen(shot)
    obj = bpy.data.objects["Sim"]
    first, first_frames = api.status(obj), frame_files(obj)
    assert first.state == "baked"
    assert first.folder.is_relative_to(shot.parent)
    assert_plays(obj, 7)

    api.update(obj, **case.changed)
    assert api.status(obj).state == "out of date"
    api.bake(obj)
    save()
    assert_plays(obj, 7)
    second_frames = frame_files(obj)
    assert second_frames != first_frames
    assert first.folder in {take.folder for take in api.takes(obj)}
    assert {path.name for path in first.folder.iterdir()} >= set(first_frames)

    bpy.context.scene.frame_end = 30
    cancel_a_bake(obj, after=2)
    assert (api.status(obj).state, api.status(obj).can_resume) == ("partly baked", True)
    api.bake(obj, resume=True)
    assert api.status(obj).state == "baked"
    assert frame_files(obj).items() >= second_frames.items()
    assert_plays(obj, 30)

    last = api.status(obj).folder
    api.free(obj)
    assert api.status(obj).state == "not baked"
    assert not last.exists()


def test_a_character_is_baked_saved_and_freed(shot):
    api.bake(CASES["motion"].build())
    save()
    reopen(shot)
    assert api.status("Sim").state == "baked"
    assert_plays(bpy.data.objects["Sim"], 7)
    api.free("Sim")
    assert api.status("Sim").state == "not baked"


def test_a_rendered_frame_has_the_volume_in_it(shot, tmp_path):
    obj = CASES["explosion"].build(show="volume")
    camera((0, -20, 2), (32, 32), 8)
    api.bake(obj)
    save()
    reopen(shot)
    assert picture(8, tmp_path / "fire.png").reshape(-1, 4)[:, 3].max() > 0.1
    api.free("Sim")
    assert not picture(8, tmp_path / "nothing.png").reshape(-1, 4)[:, 3].any()


def test_live_follows_a_long_run_of_edits(shot):
    obj = CASES["flock"].build()
    go_to(6)
    api.set_live(obj)
    worker = live.sessions[obj.session_uid].worker
    for edit in range(40):
        api.update(obj, cohesion=1 + edit / 10)
        api.update_live()
    preview = shown(obj)
    assert worker.running()
    api.set_live(obj, False)
    api.bake(obj)
    np.testing.assert_array_equal(shown(obj), preview)


@pytest.mark.parametrize("name", ["bake.json", "bake.json.bak"])
def test_a_manifest_that_stays_held_costs_no_frame(shot, name):
    obj = CASES["flock"].build()
    run = baking.BakeRun(obj)
    with held(run._bake.folder / name):
        run_to_end(run)
    assert api.status(obj).state == "baked"
    assert_plays(obj, 12)


def test_a_held_frame_is_named_when_its_bake_is_freed(shot):
    obj = CASES["flock"].build()
    api.bake(obj)
    frame, said = api.status(obj).folder / "points_3.ply", []
    with held(frame):
        try:
            api.free(obj, notify=said.append)
        except api.ProcAnimError as error:
            said.append(error)
    assert "points_3.ply" in str(said)


def test_two_commands_bake_different_objects_of_one_file(shot):
    names = [api.add("flock", name=name, count=5).name for name in ("Étourneaux", "群れ")]
    save()
    command = [sys.executable, "-c", "from procanim_addon.cli import run; run()", "bake", shot]
    jobs = [subprocess.Popen([*command, "--object", name], cwd=ROOT) for name in names]
    assert [job.wait() for job in jobs] == [0, 0]
    assert not list(shot.parent.glob(".*"))
    reopen(shutil.copy(shot, shot.with_name("copy.blend")))  # A copy takes up no bake by itself.
    for name in names:
        assert api.status(name).state == "baked"
        assert_plays(bpy.data.objects[name], 7)


def test_a_scanner_that_opens_every_new_file_does_not_stop_a_bake(shot):
    obj = CASES["explosion"].build()
    run = baking.BakeRun(obj)
    with scanner(run._bake.folder):
        run_to_end(run)
    assert api.status(obj).state == "baked"
    assert_plays(obj, 12)
