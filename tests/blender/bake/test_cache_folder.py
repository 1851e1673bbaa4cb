"""A cache in a chosen folder: sharing it, changing it, losing it, and taking it along.

tests/promises holds the everyday promises there too.
"""

import errno
import json
import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import bpy
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake import baking, blends
from procanim_addon.core.base import resources
from procanim_addon.core.cache import bake_folder
from procanim_addon.core.runtime import workers
from support.drawn_panels import drawn
from support.helpers import assert_plays, camera, python, reopen, save
from support.promise_rig import cancel, sim, start

STORED = "procanim_cache_folder"
WITHOUT_ADDON = """
    import bpy, os, sys
    for blend in sys.argv[1:]:
        bpy.ops.wm.open_mainfile(filepath=blend)
        bpy.context.scene.frame_set(3)
        graph = bpy.context.evaluated_depsgraph_get()
        print("boids", sum(each.is_instance for each in graph.object_instances), flush=True)
    os._exit(0)
"""


@pytest.fixture
def fast(tmp_path):
    (tmp_path / "fast").mkdir()
    return tmp_path / "fast"


@pytest.fixture
def other_disk(tmp_path):
    """A folder that no hard link reaches from the project, where the machine has one."""
    with tempfile.TemporaryDirectory(
        dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else tmp_path
    ) as folder:
        yield Path(folder)


def flock():
    return api.add("flock", name="Sim", count=7, model="cube")


def baked():
    api.bake(flock())
    save()
    return folder()


def folder():
    return api.status(sim()).folder


def rebaked():
    api.update(sim(), seed=api.settings(sim())["seed"] + 1)
    api.bake(sim())
    save()
    return folder()


def new_project(blend):
    blends.start_empty()
    bpy.context.scene.frame_end = 12
    save(blend)


def delete_all_takes():
    api.free()
    save()
    api.clean_up(api.takes())


def assert_baked_in(place):
    assert api.status(sim()).state == "baked"
    assert folder().parents[1] == place
    assert_plays(sim(), 5)


class TestSharing:
    @pytest.mark.parametrize("how", ["same name", "same path", "copied"])
    def test_clean_up_never_takes_another_projects_bakes(
        self, preferences, fast, shot, tmp_path, how
    ):
        preferences.cache_folder = str(fast)
        older, newer = baked(), rebaked()
        other = tmp_path / "client" / "project" / shot.name
        other.parent.parent.mkdir()
        if how == "copied":
            shutil.copytree(shot.parent, other.parent)
            shot = shot.rename(shot.with_name("final.blend"))
            reopen(other)
            assert folder() == newer
            save()
        else:
            if how == "same path":
                shot.parent.rename(other.parent)
                shot, other = other, shot
            new_project(other)
            baked()
        assert folder().parent != newer.parent
        delete_all_takes()
        assert not api.takes()
        reopen(shot)
        assert_baked_in(fast)
        assert [take.folder for take in api.takes()] == [newer, older]

    def test_saving_a_copy_again_makes_no_further_subfolder(self, fast, shot, tmp_path):
        api.set_cache_folder(fast)
        baked()
        for _ in range(2):
            save(tmp_path / "backup" / shot.name, copy=True)
            reopen(shot)
        assert len(list(fast.iterdir())) == 2

    def test_a_first_simulation_saved_as_a_new_version_claims_its_subfolder(
        self, preferences, fast, shot
    ):
        preferences.cache_folder = str(fast)
        flock()
        save(shot.with_name("v2.blend"))
        assert list(fast.glob("*/*")) == [api.cache_folder() / "folder.json"]


class TestOtherMachines:
    def test_other_preferences_change_nothing_for_a_file_with_bakes(
        self, preferences, fast, shot, tmp_path
    ):
        baked()
        assert STORED not in bpy.context.scene
        preferences.cache_folder = str(fast)
        reopen(shot)
        assert rebaked().parent == shot.parent / "procanim_cache"
        new_project(second := tmp_path / "second" / shot.name)
        baked()
        preferences.cache_folder = ""
        reopen(second)
        rebaked()
        assert_baked_in(fast)

    def test_the_same_disk_under_another_path(self, preferences, fast, shot, tmp_path):
        api.set_cache_folder(fast)
        baked()
        preferences.cache_folder = str(mounted := fast.rename(tmp_path / "mounted"))
        reopen(shot)
        assert_baked_in(mounted)
        api.set_cache_folder(mounted)
        rebaked()
        assert_baked_in(mounted)
        assert len(api.takes()) == 2

    def test_plays_without_the_add_on_and_so_do_a_pack_and_a_moved_project(
        self, fast, shot, tmp_path
    ):
        api.set_cache_folder(fast)
        baked()
        api.pack(tmp_path / "pack")
        packed = tmp_path / "pack" / shot.name
        assert os.fsencode(fast) not in packed.read_bytes()
        save(tmp_path / "inside" / shot.name)
        api.set_cache_folder("//caches")
        save()
        moved = (tmp_path / "inside").rename(tmp_path / "moved") / shot.name
        assert python(WITHOUT_ADDON, shot, packed, moved, addon=False).count("boids 7") == 3
        shutil.rmtree(fast)
        for blend, place in ((packed, packed.parent), (moved, moved.parent / "caches")):
            reopen(blend)
            assert_baked_in(place)
            assert api.cache_folder() == folder().parent

    def test_a_pack_has_the_bakes_of_a_linked_file(self, fast, shot, tmp_path):
        api.set_cache_folder(fast)
        baked()
        new_project(tmp_path / "lighting" / "lit.blend")
        bpy.ops.wm.append(directory=f"{shot}/Object/", filename="Sim", link=True)
        api.pack(tmp_path / "pack")
        shutil.rmtree(fast)
        reopen(tmp_path / "pack" / "lit.blend")
        assert folder().is_relative_to(tmp_path / "pack")
        assert_plays(sim(), 5)

    def test_a_copy_for_a_second_blender_ignores_its_preferences(self, preferences, fast, shot):
        flock()
        with blends.scratch_copy() as copy:
            assert STORED not in bpy.context.scene
            preferences.cache_folder = str(fast)
            reopen(copy)
        assert api.cache_folder() == shot.parent / "procanim_cache"

    @pytest.mark.exhaustive
    def test_a_wedge_keeps_its_bakes_in_its_own_folder(self, fast, shot, tmp_path):
        api.set_cache_folder(fast)
        camera((0, -9, 0), (16, 16))
        own = baked()
        wedge = api.wedge({"seed": [5]}, tmp_path / "wedge", frames=(5, 5), size=(16, 16))
        assert list(fast.glob("*/*-pa*")) == [own]
        reopen(blend := wedge.variants[0].blend)
        assert folder().parents[1] == blend.parent

    def test_a_newer_choice_is_refused_and_kept(self, shot):
        baked()
        bpy.context.scene[STORED] = text = json.dumps({"format": 99})
        with blends.scratch_save():
            save()
        reopen(shot)
        with pytest.raises(api.InputError, match="newer ProcAnim"):
            api.bake()
        save()
        assert bpy.context.scene[STORED] == text
        assert_plays(sim(), 5)


class TestChanging:
    def test_a_move_takes_all_takes_and_ends_with_the_save(self, other_disk, shot):
        before = baked(), rebaked()
        shutil.copy(shot, backup := shot.with_suffix(".blend1"))
        root = api.set_cache_folder(other_disk)
        assert_baked_in(other_disk)
        assert all(old.exists() for old in before)
        save()
        assert not any(old.exists() for old in before)
        reopen(shot)
        listed = [(take.folder, take.unused) for take in api.takes()]
        assert listed == [(root / before[1].name, False), (root / before[0].name, True)]
        api.set_cache_folder(other_disk / "again")
        save()
        reopen(backup)
        assert_baked_in(other_disk / "again")
        reopen(shot)
        api.set_cache_folder(None)
        save()
        assert [take.folder for take in api.takes()] == [before[1], before[0]]

    def test_a_move_that_is_not_saved_leaves_all_as_it_was(self, fast, shot):
        own = baked()
        api.set_cache_folder(fast)
        reopen(shot)
        assert (folder(), list(fast.glob("*/*"))) == (own, [])
        assert_plays(sim(), 5)

    def test_a_move_leaves_what_another_file_uses(self, fast, shot):
        own = baked()
        shutil.copy(shot, shot.with_name("v1.blend"))
        api.set_cache_folder(fast)
        save()
        assert_baked_in(fast)
        reopen(shot.with_name("v1.blend"))
        assert (api.status(sim()).state, folder()) == ("baked", own)

    def test_kept_bakes_stay_the_files_own(self, fast, shot):
        api.set_cache_folder(fast)
        first = baked()
        api.set_cache_folder(fast / "new", move=False)
        save()
        reopen(shot)
        assert folder() == first
        second = rebaked()
        assert second.parents[1] == fast / "new"
        assert [(t.folder, t.unused) for t in api.takes()] == [(second, False), (first, True)]
        api.use_take(sim(), first.name)
        assert_plays(sim(), 5)
        api.free()
        assert not first.exists()

    def test_an_unfinished_bake_of_an_untitled_file(self, scene, other_disk, tmp_path):
        scene.frame_end = 40
        run = start(flock())
        with pytest.raises(api.InputError, match="A bake is running"):
            api.set_cache_folder(other_disk)
        cancel(run)
        first = folder()
        api.set_cache_folder(other_disk, move=False)
        api.bake(resume=True)
        save(tmp_path / "shot.blend")
        assert_baked_in(other_disk)
        assert not first.exists()
        assert list(other_disk.glob("*/*-pa*")) == [folder()]

    def test_undo_and_other_scenes_do_not_change_it(self, fast, shot):
        baked()
        bpy.ops.ed.undo_push()
        assert bpy.ops.procanim.choose_cache_folder(directory=str(fast)) == {"FINISHED"}
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        first, second = bpy.context.scene, bpy.data.scenes.new("Second")
        second.frame_end = first.frame_end
        second.collection.objects.link(sim())
        bpy.data.scenes.remove(first)
        save()
        reopen(shot)
        assert api.cache_folder().parent == folder().parents[1] == fast

    def test_the_command(self, fast, shot, capfd):
        own = baked()
        assert cli.main(["cache", str(shot), "--folder", str(fast)]) == 0
        reopen(shot)
        assert_baked_in(fast)
        assert not own.exists()
        assert capfd.readouterr().out.splitlines().count(str(folder().parent)) == 1
        assert cli.main(["cache", str(shot), "--beside", "--no-move"]) == 0
        assert cli.main(["cache", str(shot), "--folder", ""]) == 2
        assert (api.cache_folder(), folder().parents[1]) == (own.parent, fast)


class TestFaults:
    def test_a_missing_disk_is_named_and_nothing_is_lost(self, fast, shot, tmp_path):
        api.set_cache_folder(fast)
        baked()
        fast.rename(tmp_path / "unplugged")
        reopen(shot)
        assert api.status(sim()).state == "cache missing"
        with pytest.raises(api.InputError, match=r"^'Sim': the cache folder .*fast is missing\. C"):
            api.bake()
        assert any("is missing" in call for call in drawn("PROCANIM_PT_cache"))
        with pytest.raises(api.InputError, match=r"There is no folder .*fast\. Connect"):
            api.set_cache_folder(fast / "below")
        save()
        save(second := tmp_path / "second" / shot.name)
        assert not fast.exists()
        (tmp_path / "unplugged").rename(fast)
        for blend in (shot, second):
            reopen(blend)
            assert_baked_in(fast)

    def test_a_missing_preferred_folder_is_not_stored(self, preferences, shot, tmp_path):
        preferences.cache_folder = str(tmp_path / "mistyped")
        with pytest.raises(api.InputError, match=r"mistyped is missing.*preferences"):
            api.bake(flock())
        save()
        preferences.cache_folder = ""
        assert api.cache_folder() == shot.parent / "procanim_cache"

    def test_a_disk_that_fills_up_during_a_move(self, fast, shot, monkeypatch):
        before = baked(), rebaked()
        copy, room = bake_folder.link_or_copy, iter(range(20))

        def until_full(source, target):
            if next(room, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            copy(source, target)

        monkeypatch.setattr(bake_folder, "link_or_copy", until_full)
        with pytest.raises(api.ProcAnimError, match=r"cannot write to .*fast.*Free some disk"):
            api.set_cache_folder(fast)
        save()
        assert not list(fast.glob("*/*"))
        assert api.cache_folder() == before[0].parent
        assert [take.frames_done for take in api.takes()] == [12, 12]

    def test_a_move_that_would_not_fit_is_not_begun(self, other_disk, shot, monkeypatch):
        if baked().stat().st_dev == other_disk.stat().st_dev:
            pytest.skip("there is no second disk")
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
        with pytest.raises(api.InputError, match=r"The bakes need about .* 100 B is free"):
            api.set_cache_folder(other_disk)
        assert not list(other_disk.iterdir())


def test_the_preference_for_threads_reaches_workers(preferences, shot, monkeypatch):
    monkeypatch.setattr(resources, "cores", lambda: 8)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "")
    for asked, given in ((0, "8"), (99, "8"), (2, "2")):
        preferences.threads = asked
        assert workers.environment(shot)["NUMBA_NUM_THREADS"] == given
    limits = []
    monkeypatch.setitem(baking.running, 0, type("Run", (), {"limit_threads": limits.append})())
    preferences.threads = 3
    assert limits == [3]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    assert resources.threads() == 5
