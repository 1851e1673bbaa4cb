"""Saved bakes stay as takes until the user deletes them, however the files are moved about."""

import json
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import bpy
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.base import user_folders
from procanim_addon.core.base import identity, resources
from procanim_addon.core.cache.bake_folder import Bake
from support.helpers import assert_plays, bake_folders, reopen, save


@pytest.fixture
def first(shot):
    """The folder of the bake of "Flock" that the file has saved."""
    bpy.context.scene.frame_end = 3
    api.bake(api.add("flock", name="Flock", count=5))
    save()
    return folder()


def folder(name="Flock"):
    return api.status(name).folder


def rebake(seed=2, name="Flock"):
    api.update(name, seed=seed)
    api.bake(name)
    return folder(name)


def folders(takes):
    return [take.folder for take in takes]


def unused():
    return [take.folder for take in api.takes() if take.unused]


class TestKeeping:
    def test_a_restored_backup_plays(self, first, shot):
        backup = shutil.copy(shot, shot.with_suffix(".blend9"))
        second = rebake()
        save()
        shutil.copy(backup, shot)
        reopen(shot)
        state = api.status("Flock")
        assert (state.state, state.folder, state.offered_take) == ("baked", first, second.name)

    @pytest.mark.parametrize("act", [rebake, api.free])
    def test_an_archived_version_plays(self, first, shot, act):
        save(shot.with_name("v2.blend"))
        (shot.parent / "archive").mkdir()
        archived = shot.rename(shot.parent / "archive" / shot.name)
        act()
        save()
        reopen(archived)
        assert api.status("Flock").state == "baked"

    def test_free_says_why_a_bake_stays_and_clean_up_can_still_delete_it(self, first, shot):
        save(shot.with_name("v2.blend"))
        said = []
        api.free("Flock", said.append)
        assert said == [f"'Flock': {first.name} stays as a take, for shot.blend."]
        api.clean_up([first.name])
        assert not first.exists()

    def test_a_saved_copy_counts_as_a_save(self, first, shot):
        second = rebake()
        save(shot.with_name("copy.blend"), copy=True)
        shot.with_name("copy.blend").unlink()
        rebake(3)
        assert second.exists()

    def test_an_autosave_keeps_its_bake_until_the_next_one(self, first):
        second = rebake()
        autosave = Path(bpy.app.tempdir).parent / f"shot_{os.getpid()}_autosave.blend"
        bpy.data.libraries.write(str(autosave), {bpy.context.scene})  # Also without handlers.
        try:
            rebake(3)
            assert second.exists()
        finally:
            autosave.unlink()
        rebake(4)
        assert not second.exists()

    def test_a_copy_is_known_once_it_has_been_opened(self, first, shot):
        (shot.parent / "archive").mkdir()
        reopen(shutil.copy(shot, shot.parent / "archive"))
        reopen(shot)
        rebake()
        save()
        assert not unused()

    def test_save_as_does_not_undo_frames_that_were_finished_there(self, first, shot, tmp_path):
        farm = tmp_path / "farm" / shot.name
        save(farm, copy=True)
        Bake(first).save_manifest(replace(Bake(first).manifest(), finished=1))
        save(farm.with_name("v2.blend"))
        reopen(farm)
        assert api.status("Flock").state == "baked"

    def test_free_leaves_earlier_takes_and_they_do_not_come_back(self, first, shot):
        api.bake("Flock")
        save()
        api.free("Flock")
        save()
        reopen(shot)
        assert (api.status("Flock").state, api.status("Flock").offered_take) == ("not baked", "")
        assert folders(api.takes("Flock")) == [first]

    def test_an_untitled_files_old_bake_is_listed_and_not_deleted(self, first):
        left = Bake(user_folders.unsaved_bakes() / "Lost-pa0123456789ab")
        Bake(first).copy_to(left)
        left.save_manifest(replace(left.manifest(), blend="", created=time.time() - 1e7))
        rebake()
        save()
        assert left.folder in unused()
        api.clean_up([left.folder.name])
        assert not left.folder.exists()


class TestListing:
    def test_takes_follow_a_rename_and_a_new_version(self, first, shot):
        bpy.data.objects["Flock"].name = "Gulls"
        save(shot.with_name("v2.blend"))
        api.bake(api.add("flock", name="Other", count=5))
        second = rebake(name="Gulls")
        newer, older = api.takes("Gulls")
        assert [(t.folder, t.in_use) for t in (newer, older)] == [(second, True), (first, False)]
        assert older.size == sum(p.stat().st_size for p in first.iterdir() if p.stem != "take")
        assert abs(older.created.timestamp() - (first / "bake.json").stat().st_mtime) < 600
        assert {blend.name for blend in older.used_by} == {"shot.blend", "v2.blend"}

    def test_a_take_is_unused_only_once_the_file_is_saved_without_it(self, first):
        second = rebake()
        assert not unused()
        save()
        assert unused() == [first]
        with pytest.raises(api.InputError, match="in use"):
            api.clean_up([first.name, second.name])
        with pytest.raises(api.InputError, match="no take"):
            api.clean_up(["../.."])
        assert first.exists()

    def test_the_commands_list_before_they_delete(self, first, shot, capfd):
        second = rebake()
        save()

        def run(*arguments):
            capfd.readouterr()
            assert cli.main([arguments[0], str(shot), *arguments[1:]]) == 0
            return capfd.readouterr().out

        listed = run("clean")
        assert (first.name in listed, second.name in listed, first.exists()) == (True, False, True)
        assert run("takes", "--use", first.name).count("3 of frames 1-3") == 2
        reopen(shot)
        assert folder() == first
        assert second.name in run("clean", "--delete")
        assert bake_folders(shot) == {first}

    def test_the_dialog_deletes_only_what_is_ticked(self, first):
        second = rebake()
        save()
        rebake(3)
        save()
        shown = dict.fromkeys(("object", "date", "size", "users"), "")
        ticks = [{"name": first.name, "delete": False}, {"name": second.name, "delete": True}]
        bpy.ops.procanim.clean_up(takes=[shown | tick for tick in ticks])
        assert unused() == [first]

    def test_a_bake_that_would_not_fit_offers_to_clean_up(self, first, monkeypatch):
        rebake()
        save()
        usage = shutil.disk_usage(first)._replace(free=10)
        monkeypatch.setattr(resources.shutil, "disk_usage", lambda _: usage)
        with pytest.raises(api.InputError, match=r"of disk.*Unused takes hold \d.*procanim clean"):
            api.bake("Flock")
        assert first.exists()


class TestNeverSaved:
    def test_one_that_does_not_match_is_offered(self, first, shot):
        second = rebake()
        reopen(shot)
        assert (folder(), api.status("Flock").offered_take) == (first, second.name)
        save()
        reopen(shot)
        assert not unused()
        api.use_take("Flock", api.status("Flock").offered_take)
        assert (folder(), api.status("Flock").offered_take) == (second, "")
        assert_plays(bpy.data.objects["Flock"], 2)

    def test_resume_takes_it_up_once_the_settings_match(self, first, shot):
        second = rebake()
        reopen(shot)
        assert cli.main(["bake", str(shot), "--resume", "--set", "seed=2"]) == 0
        reopen(shot)
        assert (api.status("Flock").state, folder()) == ("baked", second)

    @pytest.mark.parametrize("how", ["moved", "copied", "renamed"])
    def test_it_is_taken_up_from_another_path(self, first, shot, tmp_path, how):
        api.update("Flock", seed=2)
        save()
        second = rebake()
        bpy.ops.wm.read_homefile(use_empty=True)
        if how == "renamed":
            reopen(shot.rename(shot.with_name("final.blend")))
        else:
            (shutil.move if how == "moved" else shutil.copytree)(shot.parent, tmp_path / "new")
            reopen(tmp_path / "new" / shot.name)
        assert (api.status("Flock").state, folder().name) == ("baked", second.name)

    @pytest.mark.parametrize("frees", [False, True])
    def test_saving_does_not_undo_the_users_choice(self, first, shot, frees):
        rebake()
        save()
        api.bake("Flock")
        reopen(shot)
        api.free("Flock") if frees else api.use_take("Flock", first.name)
        save()
        reopen(shot)
        assert folder() == (None if frees else first)

    def test_it_is_unused_once_a_later_bake_is_saved(self, first, shot):
        second = rebake()
        reopen(shot)
        rebake(3)
        save()
        assert unused() == [second, first]

    def test_one_that_was_passed_over_is_kept_and_not_taken_up(self, first, shot):
        second = rebake()
        api.use_take("Flock", first.name)
        save()
        reopen(shot)
        assert folders(api.takes("Flock")) == [second, first]
        assert (folder(), api.status("Flock").offered_take) == (first, "")


class TestLinks:
    def test_identity(self, tmp_path):
        (tmp_path / "real").mkdir()
        (tmp_path / "route").symlink_to(tmp_path / "real")
        (tmp_path / "real" / "out").symlink_to(tmp_path)
        assert identity.same(tmp_path / "route" / "new", tmp_path / "real" / "new")
        assert not identity.same(tmp_path / "route" / "new", tmp_path / "real" / "other")
        assert identity.is_inside(tmp_path / "route" / "new", tmp_path / "real")
        assert not identity.is_inside(tmp_path / "real" / "out" / "new", tmp_path / "real")

    @pytest.mark.parametrize("linked", ["cache", "project"])
    def test_save_as_by_another_route_to_the_same_cache(self, first, shot, tmp_path, linked):
        before = Bake(first).sizes()
        if linked == "cache":
            (tmp_path / "b").mkdir()
            (tmp_path / "b" / "procanim_cache").symlink_to(first.parent)
        else:
            (tmp_path / "b").symlink_to(shot.parent)
        save(tmp_path / "b" / "v2.blend")
        assert (api.status("Flock").state, Bake(first).sizes()) == ("baked", before)
        api.free("Flock")
        reopen(shot)
        assert api.status("Flock").state == "baked"

    def test_a_bake_that_is_a_link_plays_but_is_never_changed(self, first, tmp_path):
        elsewhere = first.rename(tmp_path / "elsewhere")
        first.symlink_to(elsewhere)
        assert api.status("Flock").state == "baked"
        (elsewhere / "points_3.ply").unlink()
        before = {path: path.read_bytes() for path in elsewhere.iterdir()}
        with pytest.raises(api.InputError, match="link to another folder"):
            api.bake("Flock", resume=True)
        api.free("Flock")
        assert not os.path.lexists(first)
        assert {path: path.read_bytes() for path in elsewhere.iterdir()} == before

    def test_a_linked_job_folder_is_not_emptied(self, first, tmp_path):
        (tmp_path / "job.json").write_text("the artist's")
        (first / "job").symlink_to(tmp_path)
        api.free("Flock")
        assert (first.exists(), (tmp_path / "job.json").exists()) == (False, True)


class TestEditedManifest:
    @pytest.mark.exhaustive
    def test_any_wrong_value_gets_a_message_or_does_no_harm(self, shot):
        bpy.context.scene.frame_end = 2
        obj = api.add("emitter", rate=100)
        api.bake(obj)
        path = api.status(obj).folder / "bake.json"
        whole = json.loads(path.read_bytes())
        junk = "2", None, [1], {"a": 1}, -1, 1.5, 10**30, float("nan")
        edits = [whole | {name: value} for name in whole for value in junk]
        edits += [{k: v for k, v in whole.items() if k != name} for name in whole]
        edits += [whole | {"settings": whole["settings"] | {"lifetime": value}} for value in junk]
        edits += [whole | {"kind": kind} for kind in ("flock", "explosion", "motion")]
        edits += [whole | {"outputs": {name: {}}} for name in ("points", "../x")]
        refused = 0
        for text in (*map(json.dumps, edits), "[" * 100_000):
            path.write_text(text)
            api.takes()
            for act in (api.status, lambda obj: api.read_frame(obj, 2), lambda _: save()):
                try:
                    act(obj)
                except api.ProcAnimError:
                    refused += 1
        assert refused > len(edits)

    @pytest.mark.parametrize("way_out", [api.free, api.bake, lambda obj: api.bake(obj, True)])
    def test_it_is_named_and_can_be_freed_or_baked_again(self, first, way_out):
        path = first / "bake.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"finished": "2"}))
        with pytest.raises(api.ProcAnimError, match=r"bake\.json has been edited.*'finished'"):
            api.status("Flock")
        way_out("Flock")
        is_freed = way_out is api.free
        assert api.status("Flock").state == ("not baked" if is_freed else "baked")
        assert first.exists() != is_freed
