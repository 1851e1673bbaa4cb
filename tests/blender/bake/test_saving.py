"""Commands never save over someone else's save, and do not save when they changed nothing."""

import os
import shutil
import subprocess

import bpy
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake import saving
from procanim_addon.commands import batch
from support.helpers import ROOT, assert_plays, empty, python, python_command, reopen, save
from support.simulation_cases import CASES

COMMAND = "import sys; from procanim_addon import cli; sys.exit(cli.main(sys.argv[1:]))"


@pytest.fixture
def flock(shot):
    bpy.context.scene.frame_end = 3
    api.add("flock", name="Flock", count=5)
    save()


@pytest.fixture
def their_save(shot, tmp_path):
    """Prepare an artist's version of the file. Return what saves it, as Blender would."""

    def prepare(edit):
        empty("Lighting")
        edit()
        save(shot.with_name("theirs.blend"), copy=True)
        return lambda: shot.with_name("theirs.blend").replace(shot)

    return prepare


def bake_while(monkeypatch, happens, *arguments):
    bake_in_order = batch.bake_in_order
    monkeypatch.setattr(batch, "bake_in_order", lambda *a: (bake_in_order(*a), happens()))
    return cli.main(["bake", *map(str, arguments)])


@pytest.mark.parametrize("flags", [[], ["--set", "count=5"]])
def test_nothing_to_do_leaves_the_file_alone(flock, shot, flags):
    api.bake("Flock")
    save()
    before = shot.stat()
    assert cli.main(["bake", str(shot), "--resume", *flags]) == 0
    assert (shot.stat().st_mtime_ns, shot.stat().st_ino) == (before.st_mtime_ns, before.st_ino)


def test_a_look_setting_alone_is_saved(flock, shot):
    api.bake("Flock")
    save()
    assert cli.main(["bake", str(shot), "--resume", "--set", "model=fish"]) == 0
    reopen(shot)
    assert api.settings("Flock")["model"] == "fish"


def test_it_saves_as_blender_does(flock, shot, tmp_path, monkeypatch):
    save(compress=True)
    shot.chmod(0o664)
    before = shot.read_bytes()
    link = shot.with_name("latest.blend")
    link.symlink_to(shot.name)
    monkeypatch.setattr(bpy.context.preferences.filepaths, "save_version", 1)
    assert cli.main(["bake", str(link)]) == 0
    assert (link.is_symlink(), shot.stat().st_mode & 0o777) == (True, 0o664)
    assert shot.with_suffix(".blend1").read_bytes() == before != shot.read_bytes()
    assert shot.read_bytes()[:4] == before[:4] != b"BLEN"
    assert not list(shot.parent.glob(".*"))
    reopen(shot)
    assert_plays(bpy.data.objects["Flock"], 2)


def assert_saved_with(shot, *names):
    """Assert that the bakes play in a copy of another name, which can take nothing up."""
    reopen(shutil.copy(shot, shot.with_name("check.blend")))
    assert {api.status(name).state for name in names} == {"baked"}
    for name in names:
        assert_plays(bpy.data.objects[name], 2)


def test_an_artists_save_and_the_bake_and_its_settings_all_stay(
    flock, shot, their_save, monkeypatch
):
    saves = their_save(lambda: None)
    assert bake_while(monkeypatch, saves, shot, "--set", "count=7") == 0
    assert_saved_with(shot, "Flock")
    assert ("Lighting" in bpy.data.objects, api.settings("Flock")["count"]) == (True, 7)


def test_an_artists_new_cache_folder_and_the_bake_both_stay(
    flock, shot, their_save, monkeypatch, tmp_path
):
    api.set_cache_folder(tmp_path / "old disk")
    save()
    saves = their_save(lambda: api.set_cache_folder(tmp_path / "new disk"))
    assert bake_while(monkeypatch, saves, shot) == 0
    assert_saved_with(shot, "Flock")
    assert api.cache_folder().parent == tmp_path / "new disk"
    assert [take.folder.parents[1] for take in api.takes()] == [tmp_path / "old disk"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", ["springs", "explosion", "motion"])
def test_every_type_of_result_is_merged_after_a_rename(kind, shot, their_save, monkeypatch):
    obj = CASES[kind].build()
    save()
    saves = their_save(lambda: setattr(obj, "name", "Renamed"))
    assert bake_while(monkeypatch, saves, shot) == 0
    assert_saved_with(shot, "Renamed")


def test_an_edit_that_outdates_the_bake_is_kept_and_told(
    flock, shot, their_save, monkeypatch, capfd
):
    assert bake_while(monkeypatch, their_save(lambda: api.update("Flock", seed=9)), shot) == 0
    said = capfd.readouterr()
    assert "Flock (flock): out of date" in said.out
    assert "changed while it baked" in said.err
    reopen(shot)
    assert (api.settings("Flock")["seed"], api.status("Flock").state) == (9, "out of date")


def test_the_artists_value_of_a_setting_stays(flock, shot, their_save, monkeypatch, capfd):
    saves = their_save(lambda: api.update("Flock", count=9, seed=4))
    flags = "--set", "count=5", "--set", "seed=2", "--set", "cohesion=3"
    assert bake_while(monkeypatch, saves, shot, *flags) == 0
    assert "Flock.seed has been changed in the file, and stays 4" in capfd.readouterr().err
    reopen(shot)
    assert [api.settings("Flock")[name] for name in ("count", "seed", "cohesion")] == [9, 4, 3]


@pytest.mark.exhaustive
@pytest.mark.parametrize("flags", [[], ["--set", "Flock.seed=2"]])
def test_a_renamed_simulation_gets_its_bake_and_not_its_twin_or_namesake(
    flock, shot, their_save, monkeypatch, flags
):
    obj = bpy.data.objects["Flock"]
    api.bake(obj)
    twin = obj.copy()
    twin.name = "A Twin"
    bpy.context.scene.collection.objects.link(twin)
    api.update(obj, count=6)
    save()

    def edit():
        obj.name = "Hero"
        api.add("flock", name="Flock", count=8)

    assert bake_while(monkeypatch, their_save(edit), shot, "--object", "Flock", *flags) == 0
    assert_saved_with(shot, "Hero", "A Twin")
    assert api.status("Flock").state == "not baked"


def test_a_save_that_lands_while_ours_is_being_written_wins(flock, shot, their_save):
    saves = their_save(lambda: None)
    reopen(shot)

    def meanwhile(*_):
        saves()

    bpy.app.handlers.save_post.append(meanwhile)
    try:
        with pytest.raises(api.ProcAnimError, match="saved by someone else"):
            saving.save()
    finally:
        bpy.app.handlers.save_post.remove(meanwhile)
    reopen(shot)
    assert "Lighting" in bpy.data.objects


def test_an_artist_who_saves_after_the_job_keeps_its_bake(flock, shot):
    python(COMMAND, "bake", shot)
    empty("Lighting")
    save()
    assert_saved_with(shot, "Flock")


@pytest.mark.exhaustive
def test_jobs_on_different_objects_of_one_file(flock, shot):
    names = ["Flock", *(api.add("flock", name=f"F{n}", count=5 + n).name for n in (1, 2))]
    save()
    # Each has opened the file and baked before any of them saves.
    source = """
        import sys
        from procanim_addon import cli
        from procanim_addon.commands import batch
        bake = batch.bake_in_order
        batch.bake_in_order = lambda *a: (bake(*a), print("!", file=sys.stderr), input())
        sys.exit(cli.main(sys.argv[1:]))
    """
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    jobs = [
        subprocess.Popen(
            python_command(source, "bake", shot, "--object", name), env=environment, **pipes
        )
        for name in names
    ]
    for job in jobs:
        assert any(line.endswith("!\n") for line in job.stderr)
    for job in jobs:
        print(file=job.stdin, flush=True)
    said = [job.communicate()[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0, 0], said
    assert_saved_with(shot, *names)
