"""What every simulation promises, held for each case in `simulation_cases`.

Starting a worker is most of what a test costs. So a bake that a test only starts from is made once
for each kind, and tests of code that is the same for all kinds are `spread` over them.

Character motion has no files of frames. It joins the tests that say `also_motion`, and
test_motion_setup.py holds it to the other promises in the form that they take for an action.
"""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from helpers import (
    ROOT,
    assert_plays,
    bake_folders,
    frame_files,
    key,
    python,
    python_command,
    reopen,
    save,
    shown,
)
from simulation_cases import CASES, move_input

from procanim_addon import api
from procanim_addon.blender import adapters, baking, storage
from procanim_addon.core.cache import Bake
from procanim_addon.core.kinds import KINDS

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc")

BY_FRAME = [kind for kind in CASES if not KINDS[kind].keyed]
_turns = itertools.cycle(BY_FRAME)
also_motion = pytest.mark.parametrize("case", CASES, indirect=True)


def spread(names="", *variants, also_motion=False):
    """Run a test, or each of its variants, on one kind: the next in turn."""
    rows = [(next(_turns), *(v if isinstance(v, tuple) else [v])) for v in variants or [()]]
    rows += [("motion", *rows[0][1:])] * also_motion
    return pytest.mark.parametrize(("case", *names.split()), rows, indirect=["case"])


def only(applies, among=BY_FRAME):
    kinds = [kind for kind in among if applies(CASES[kind])]
    return pytest.mark.parametrize("case", kinds, indirect=True)


@pytest.fixture(params=BY_FRAME)
def case(request, scene):
    return CASES[request.param]


@pytest.fixture(scope="module")
def as_after(tmp_path_factory):
    """Leaves an object as `action` would, with a copy of the bake if that has been made before."""
    made = {}

    def leave(action, obj):
        which = action, obj.procanim.kind, baking.fingerprint(obj)
        if which not in made:
            action(obj)
            folder = api.status(obj).folder
            made[which] = shutil.copytree(folder, tmp_path_factory.mktemp("bake") / folder.name)
            return obj
        bake = Bake(shutil.copytree(made[which], storage.root() / made[which].name))
        bake.save_manifest(replace(bake.manifest(), blend=bpy.data.filepath))
        assert storage.hold(bake)
        storage.assign(obj, bake.folder.name)
        if KINDS[obj.procanim.kind].keyed:
            adapters.keys_of(obj).deliver(obj, bake)
        return obj

    return leave


@pytest.fixture
def baked(case, shot, as_after):
    return as_after(api.bake, case.build())


@pytest.fixture
def slow(case, shot):
    bpy.context.scene.frame_end = case.slow_frames
    return case.build(**case.slow)


@pytest.fixture
def unbroken(case, slow, as_after):
    """The files of all of `slow`, which is left not baked."""
    files = frame_files(as_after(api.bake, slow))
    api.free(slow)
    assert {f"points_{frame}.ply" for frame in range(1, case.slow_frames + 1)} <= files.keys()
    return files


def sim():
    return bpy.data.objects["Sim"]


def start(obj, until=5, **options):
    """A bake that is under way and has finished some frames."""
    run = baking.BakeRun(obj, **options)
    while run.progress().done < until:
        assert run.poll(), "the bake was too quick to interrupt"
        time.sleep(0.002)
    return run


def finish(run):
    while run.poll():
        time.sleep(0.01)


def kill(run):
    os.kill(run.worker_pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    with pytest.raises(api.ProcAnimError, match=r"'Sim': the solver stopped.*Resume"):
        finish(run)


def fill_disk(run):
    if sys.platform != "linux":
        pytest.skip("uses prlimit")
    import resource

    resource.prlimit(run.worker_pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    with pytest.raises(api.ProcAnimError, match=r"'Sim': cannot write.*Free some disk space"):
        finish(run)


def cancel(run):
    run.cancel()
    finish(run)


def half_bake(obj):
    cancel(start(obj, until=11))


def differing(files, others):
    """By name, since pytest takes minutes to explain how megabytes differ."""
    return sorted(name for name in files | others if files.get(name) != others.get(name))


def test_every_kind_has_a_case():
    assert CASES.keys() == KINDS.keys()


class TestRepeatable:
    @pytest.mark.parametrize("threads", ["1", "5"])
    def test_same_bits_on_any_number_of_threads(self, slow, unbroken, threads, monkeypatch):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        half_bake(slow)
        files = frame_files(slow)
        assert "points_11.ply" in files
        assert not differing(files, {name: unbroken[name] for name in files})

    def test_another_seed_is_another_take(self, baked):
        before = frame_files(baked)
        api.update(baked, seed=1)
        api.bake(baked)
        assert frame_files(baked) != before


class TestResumable:
    def assert_resumes(self, obj, unbroken):
        state = api.status(obj)
        assert (state.state, state.can_resume) == ("partly baked", True)
        assert_plays(obj, state.frames_done)
        first_written = (state.folder / "points_1.ply").stat().st_mtime_ns

        api.bake(obj, resume=True)
        assert (api.status(obj).state, api.status(obj).folder) == ("baked", state.folder)
        assert (state.folder / "points_1.ply").stat().st_mtime_ns == first_written
        assert not differing(frame_files(obj), unbroken)

    def test_resume_in_another_session_equals_an_unbroken_bake(
        self, slow, unbroken, shot, as_after
    ):
        as_after(half_bake, slow)
        save()
        reopen(shot)
        self.assert_resumes(sim(), unbroken)

    def test_resume_after_a_full_disk(self, slow, unbroken, monkeypatch):
        monkeypatch.setenv("PROCANIM_CHECKPOINT_SECONDS", "0")
        fill_disk(start(slow, until=11))
        self.assert_resumes(slow, unbroken)

    @spread(
        "interrupt checkpoints", (cancel, "0"), (kill, "0"), (kill, "1000"), (fill_disk, "1000")
    )
    def test_resume_after_any_end(self, slow, unbroken, interrupt, checkpoints, monkeypatch):
        monkeypatch.setenv("PROCANIM_CHECKPOINT_SECONDS", checkpoints)
        interrupt(start(slow, until=11))
        self.assert_resumes(slow, unbroken)

    @spread()
    def test_resume_starts_from_the_checkpoint(self, slow, unbroken, as_after):
        as_after(half_bake, slow)
        path = api.status(slow).folder / "checkpoint.npz"
        stored = dict(np.load(path, allow_pickle=False))
        np.savez(path, **stored | {"frame": stored["frame"] - 1})
        api.bake(slow, resume=True)
        assert differing(frame_files(slow), unbroken)

    @spread()
    def test_resume_after_blender_died_before_saving(self, slow, shot, as_after):
        save()
        as_after(half_bake, slow)
        folder = api.status(slow).folder
        reopen(shot)
        assert (api.status(sim()).state, api.status(sim()).can_resume) == ("not baked", True)
        api.bake(sim(), resume=True)
        assert api.status(sim()).folder == folder

    def test_resume_mends_lost_and_cut_frames(self, baked):
        whole, folder = frame_files(baked), api.status(baked).folder
        # Each output loses one frame and has another cut short.
        series = [name.replace("_1.", "_{}.") for name in sorted(whole) if "_1." in name]
        for index, name in enumerate(series):
            (folder / name.format(3 + index)).unlink()
            cut = folder / name.format(7 + index)
            cut.write_bytes(cut.read_bytes()[:-9])
        state = api.status(baked)
        assert (state.state, state.frames_done) == ("partly baked", 12 - 2 * len(series))
        api.bake(baked, resume=True)
        assert not differing(frame_files(baked), whole)

    @pytest.mark.parametrize("what", ["setting", "input"])
    def test_changed_inputs_are_not_resumed(self, case, slow, what, as_after):
        as_after(half_bake, slow)
        before = frame_files(slow)
        api.update(slow, **case.changed) if what == "setting" else move_input()
        assert not api.status(slow).can_resume
        with pytest.raises(api.ProcAnimError, match=r"inputs changed.*afresh"):
            api.bake(slow, resume=True)
        assert not differing(frame_files(slow), before)

    def test_a_change_that_the_fingerprint_misses_is_caught_by_the_samples(
        self, slow, as_after, monkeypatch
    ):
        as_after(half_bake, slow)
        manifest = json.loads((api.status(slow).folder / "bake.json").read_text())
        monkeypatch.setattr(baking, "fingerprint", lambda _: manifest["fingerprint"])
        key(bpy.data.objects["Input"], "location", 30, (0, 2, 1))
        with pytest.raises(api.ProcAnimError, match="inputs changed"):
            api.bake(slow, resume=True)


class TestNothingLost:
    def test_a_rebake_plays_as_it_arrives(self, case, slow, as_after, monkeypatch):
        old = shown(as_after(api.bake, slow), 3)
        api.update(slow, **case.changed)
        # The worker never gets its last inputs, so it cannot finish while frames are looked at.
        monkeypatch.setattr(
            baking.BakeRun, "sampling", property(lambda r: r._next_chunk < r._job.chunk_count - 1)
        )
        run = start(slow)
        assert api.status(slow).state == "baking"
        assert shown(slow).shape != old.shape or np.abs(shown(slow) - old).max() > 1e-3
        assert_plays(slow, 3)
        cancel(run)
        api.restore(slow)
        np.testing.assert_array_equal(shown(slow), old)

    @spread()
    def test_the_last_complete_bake_plays_after_a_failure(self, case, slow, as_after):
        old = shown(as_after(api.bake, slow), 3)
        api.update(slow, **case.changed)
        kill(start(slow))
        np.testing.assert_array_equal(shown(slow), old)
        api.bake(slow, resume=True)
        assert api.status(slow).state == "baked"
        assert api.status(slow).frames_done == case.slow_frames

    @also_motion
    def test_the_last_complete_bake_plays_after_a_refusal(self, case, baked, shot):
        before = bake_folders(shot)
        api.update(baked, **case.nonsense)
        with pytest.raises(api.ProcAnimError):
            api.bake(baked)
        assert bake_folders(shot) == before
        assert_plays(baked, 5)

    @spread()
    def test_the_saved_files_bake_stays_until_the_next_save(self, baked, shot):
        save()
        saved = api.status(baked).folder
        api.bake(baked)
        api.bake(baked)
        assert bake_folders(shot) == {saved, api.status(baked).folder}
        save()
        assert bake_folders(shot) == {api.status(baked).folder}

    @spread()
    def test_free_leaves_another_objects_bake(self, case, baked):
        other = case.build()
        api.bake(other)
        api.free(baked)
        assert (api.status(baked).state, api.status(other).state) == ("not baked", "baked")

    @also_motion
    def test_free_deletes_only_its_own_files(self, baked):
        folder = api.status(baked).folder
        for name in ("notes.txt", "mine_1.ply"):
            (folder / name).write_text("the artist's")
        api.free(baked)
        assert sorted(path.name for path in folder.iterdir()) == ["mine_1.ply", "notes.txt"]
        assert api.status(baked).state == "not baked"

    @spread()
    def test_a_stored_name_cannot_lead_outside_the_cache(self, baked, shot):
        (shot.parent / "points_1.ply").write_text("the artist's")
        baked.procanim.bake = ".."
        api.free(baked)
        save()
        assert (shot.parent / "points_1.ply").exists()

    def test_baking_leaves_the_scene_as_it_was(self, case, shot):
        obj, scene = case.build(), bpy.context.scene
        scene.frame_set(7)
        bpy.data.objects["Input"].location.z = 99  # An edit that is not keyed yet.

        def contents():
            kinds = "objects", "meshes", "scenes", "actions", "materials", "collections"
            return [sorted(getattr(bpy.data, kind).keys()) for kind in kinds]

        before = contents()
        api.bake(obj)
        if volume := obj.procanim.volume:  # It plays the bake.
            bpy.data.batch_remove([volume, *volume.data.materials])
        assert (contents(), scene.frame_current) == (before, 7)
        assert bpy.data.objects["Input"].location.z == 99


class TestPhysical:
    def one_second(self, case, fps=24, shift=(0, 0, 0), **settings):
        """Where everything is after a second, or the case's `bulk`."""
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scene = bpy.context.scene
        scene.render.fps, scene.frame_end = fps, 1 + fps
        obj = case.build(shift, **case.smooth, **settings)
        api.bake(obj)
        if case.bulk:
            return case.bulk(api.read_frame(obj, 1 + fps), shift)
        start, end = (api.read_frame(obj, f)["position"] - shift for f in (1, 1 + fps))
        assert np.linalg.norm(end - start, axis=1).mean() > 2
        return end

    @only(lambda case: not case.bulk)
    def test_frame_rate_and_substeps_change_only_the_integration_error(self, case):
        fine = self.one_second(case, substeps=40)
        assert np.abs(self.one_second(case, fps=60, substeps=16) - fine).max() < 1e-3
        coarse = np.abs(self.one_second(case, substeps=1) - fine).max()
        assert coarse < 0.2
        assert np.abs(self.one_second(case, substeps=4) - fine).max() < coarse / 2
        assert np.abs(self.one_second(case, fps=6) - fine).max() < 0.2

    @only(lambda case: case.bulk)
    def test_the_bulk_of_a_gas_keeps_to_no_frame_rate_steps_or_place(self, case):
        usual = self.one_second(case)
        assert min(usual.values()) > 0
        # A fire's mean heat differs by 6% from the usual steps to far shorter ones; the rest by 2%.
        for change in ({"fps": 60, "substeps": 2}, {"fps": 8}):
            found = self.one_second(case, **change)
            for name, value in usual.items():
                assert found[name] == pytest.approx(value, 0.1 if name == "heat" else 0.05), name
        assert self.one_second(case, shift=(1000, -1000, 1000)) == pytest.approx(usual, 0.01)

    @only(lambda case: not case.bulk)
    def test_a_kilometre_away(self, case):
        far = self.one_second(case, shift=(1000, -1000, 1000))
        assert np.abs(far - self.one_second(case)).max() < 2e-3

    def test_preroll_is_the_same_as_starting_earlier(self, case):
        obj = case.build(frame_start=-11)
        api.bake(obj)
        early = frame_files(obj)
        api.update(obj, frame_start=1, preroll=0.5)
        api.bake(obj)
        rolled = frame_files(obj)
        assert 0 < len(rolled) < len(early)
        assert not differing(rolled, {name: early[name] for name in rolled})


class TestHonestState:
    @also_motion
    def test_the_life_of_a_bake(self, case, shot, as_after):
        obj = case.build()
        assert api.status(obj).state == "not baked"
        as_after(api.bake, obj)
        state = api.status(obj)
        assert (state.state, state.folder.parent) == ("baked", shot.parent / "procanim_cache")
        assert state.size == sum(path.stat().st_size for path in state.folder.iterdir())

        before = api.settings(obj)
        api.update(obj, **case.changed)
        assert api.status(obj).state == "out of date"
        api.update(obj, **{name: before[name] for name in case.changed})
        assert api.status(obj).state == "baked"
        shutil.rmtree(state.folder)
        assert api.status(obj).state == "cache missing"

    @pytest.mark.parametrize(
        "change",
        [
            move_input,
            lambda: setattr(bpy.context.scene, "frame_end", 20),
            lambda: setattr(bpy.context.scene.render, "fps", 30),
            lambda: setattr(sim(), "location", (1, 2, 3)),
            lambda: bpy.data.objects["Input"].constraints.new("LIMIT_LOCATION"),
            lambda: bpy.data.objects.remove(bpy.data.objects["Input"]),
        ],
        ids=["keys", "range", "fps", "moved", "constraint", "deleted"],
    )
    @also_motion
    def test_what_outdates_a_bake(self, baked, change):
        change()
        assert api.status(baked).state == "out of date"

    @also_motion
    def test_what_does_not(self, case, baked, shot):
        api.update(baked, **case.look, **{} if baked.pose else {"time_offset": 3})
        bpy.context.scene.frame_set(9)
        bpy.data.objects["Input"].name = "Renamed"
        key(baked, "hide_render", 3, True)
        save()
        reopen(shot)
        assert api.status(sim()).state == "baked"

    def test_an_edit_while_inputs_are_read_is_not_mixed_in(self, slow):
        run = baking.BakeRun(slow)
        move_input()
        with pytest.raises(api.ProcAnimError, match="changed while they were being read"):
            finish(run)

    @spread()
    def test_a_file_saved_in_mid_bake_does_not_claim_to_be_baking(self, slow, shot):
        run = start(slow)
        save()
        reopen(shot)
        assert not run.poll()
        assert api.status(sim()).state == "partly baked"

    @spread("text", "", '{"format": 1, "kind', "[]", '{"format": 1}', also_motion=True)
    def test_a_damaged_manifest(self, baked, text):
        (api.status(baked).folder / "bake.json").write_text(text)
        assert api.status(baked).state == "cache missing"
        api.bake(baked, resume=True)
        assert api.status(baked).state == "baked"

    @spread(also_motion=True)
    def test_a_newer_cache_is_left_alone(self, baked):
        manifest = api.status(baked).folder / "bake.json"
        manifest.write_text('{"format": 99}')
        with pytest.raises(api.ProcAnimError, match="newer ProcAnim"):
            api.read_frame(baked, 1)
        save()
        assert manifest.exists()


class TestFollowsTheFile:
    @also_motion
    def test_first_save(self, case, tmp_path, as_after):
        as_after(api.bake, case.build())
        unsaved = api.status(sim()).folder
        save(tmp_path / "shot.blend")
        assert not unsaved.exists()
        reopen(tmp_path / "shot.blend")
        assert api.status(sim()).folder.parent == tmp_path / "procanim_cache"
        assert_plays(sim(), 5)

    @spread()
    def test_first_save_in_mid_bake(self, case, tmp_path):
        bpy.context.scene.frame_end = case.slow_frames
        run = start(case.build(**case.slow))
        save(tmp_path / "shot.blend")
        finish(run)
        reopen(tmp_path / "shot.blend")
        assert api.status(sim()).state == "baked"
        assert_plays(sim(), case.slow_frames)

    @pytest.mark.parametrize("copy", [False, True])
    @also_motion
    def test_save_as_elsewhere(self, baked, shot, tmp_path, copy):
        save()
        save(tmp_path / "other" / "v2.blend", copy=copy)
        assert api.status(baked).folder.parents[1].name == ("project" if copy else "other")
        shutil.rmtree(shot.parent)
        reopen(tmp_path / "other" / "v2.blend")
        assert_plays(sim(), 5)

    @spread(
        "how destroyer",
        *itertools.product(
            ["save as", "file manager", "file manager, compressed"], ["shot.blend", "v2.blend"]
        ),
    )
    def test_two_files_never_destroy_each_others_frames(self, baked, shot, how, destroyer):
        save(compress="compressed" in how)
        second = shot.with_name("v2.blend")
        save(second) if how == "save as" else shutil.copy(shot, second)
        reopen(shot.with_name(destroyer))
        api.free(sim())
        api.bake(sim())
        save()
        reopen(second if destroyer == "shot.blend" else shot)
        assert api.status(sim()).state == "baked"

    @spread()
    def test_another_blender_on_the_same_file_leaves_an_unsaved_bake(self, baked, shot):
        save()
        api.bake(baked)
        python("from procanim_addon import cli; import sys; cli.main(['bake', sys.argv[1]])", shot)
        assert api.status(baked).state == "baked"

    @also_motion
    def test_a_moved_project(self, baked, shot, tmp_path):
        save()
        moved = shot.parent.rename(tmp_path / "moved é") / shot.name
        reopen(moved)
        assert api.status(sim()).state == "baked"
        assert_plays(sim(), 5)

    @spread("name", "../../up", "a/b\\c:d", "..", "群れ.001", "CON", "x" * 63)
    def test_any_name(self, baked, shot, name):
        baked.name = name
        assert api.status(baked).state == "baked"
        api.bake(baked)
        assert bake_folders(shot) == {api.status(baked).folder}
        assert_plays(baked, 5)

    def assert_shares_and_then_splits(self, baked, action):
        twin = baked.copy()
        bpy.context.scene.collection.objects.link(twin)
        assert_plays(twin, 5)
        action(baked)
        save()
        assert api.status(twin).state == "baked"

    @also_motion
    def test_a_duplicate_keeps_a_freed_bake(self, baked):
        self.assert_shares_and_then_splits(baked, api.free)

    @spread(also_motion=True)
    def test_a_duplicate_keeps_a_replaced_bake(self, baked):
        self.assert_shares_and_then_splits(baked, api.bake)

    def test_undo_keeps_the_newest_bake(self, case, baked):
        bpy.ops.ed.undo_push()
        api.update(baked, **case.changed)
        api.bake(baked)
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        assert api.status(sim()).state == "out of date"
        assert_plays(sim(), 5)
        bpy.ops.ed.redo()
        assert api.status(sim()).state == "baked"

    @also_motion
    def test_undoing_a_deletion_brings_the_bake_back(self, baked):
        bpy.ops.ed.undo_push()
        bpy.data.objects.remove(baked)
        bpy.ops.ed.undo_push()
        save()
        bpy.ops.ed.undo()
        assert_plays(sim(), 5)

    @spread()
    def test_deleting_the_object_in_mid_bake_ends_the_bake(self, slow):
        run = start(slow)
        bpy.data.objects.remove(slow)
        finish(run)
        assert run.cancelled
        assert not baking.running

    @pytest.mark.parametrize("link", [True, False])
    @also_motion
    def test_linked_or_appended_from_another_project(self, baked, shot, tmp_path, link):
        save()
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        save(tmp_path / "other" / "shot.blend")
        bpy.ops.wm.append(directory=f"{shot}/Object/", filename="Sim", link=link)
        assert_plays(sim(), 5)
        solid = (obj for obj in bpy.context.scene.objects if obj.type in ("MESH", "ARMATURE"))
        assert [obj.name for obj in solid] == ["Sim"]
        assert api.status(sim()).state == "baked" or not link
        if link:
            with pytest.raises(api.ProcAnimError, match="linked from another file"):
                api.bake(sim())
        else:
            api.free(sim())
        reopen(shot)
        assert api.status(sim()).state == "baked"


class TestClearRefusal:
    def refused(self, obj, message):
        with pytest.raises(api.InputError, match=f"^'Sim': .*{message}"):
            api.bake(obj)
        assert api.status(obj).state == "not baked"

    @also_motion
    def test_a_setting_out_of_range_changes_nothing(self, case):
        obj = case.build()
        before = api.settings(obj)
        with pytest.raises(api.InputError, match=r"^'Sim': \w+ cannot be .* Set it to"):
            api.update(obj, **case.changed, **case.out_of_range)
        assert api.settings(obj) == before

    @also_motion
    def test_settings_that_make_no_sense_together(self, case):
        self.refused(case.build(**case.nonsense), r"\. [A-Z]")

    @also_motion
    def test_a_backward_range(self, case):
        self.refused(case.build(frame_start=9, frame_end=3), "before frame_start")

    def test_past_memory(self, case):
        if case.past_memory is None:
            pytest.skip("it takes a mesh of millions of vertices")
        self.refused(case.build(**case.past_memory), r"needs about [\d.,]+ [GT]B of memory")

    def test_past_the_disk(self, case):
        self.refused(case.build(**case.past_disk), r"needs about [\d.,]+ [GT]B of disk")

    @only(lambda case: case.names_input, among=CASES)
    @pytest.mark.parametrize("how", ["viewport", "outliner"])
    def test_a_deleted_input(self, case, how):
        obj, gone = case.build(), bpy.data.objects["Input"]
        if how == "viewport":
            with bpy.context.temp_override(selected_objects=[gone]):
                bpy.ops.object.delete()
        else:
            bpy.data.objects.remove(gone)
        self.refused(obj, "'Input' was deleted")

    @also_motion
    def test_an_unwritable_cache_folder(self, case, shot):
        (shot.parent / "procanim_cache").write_text("in the way")
        with pytest.raises(api.ProcAnimError, match=r"^'Sim': cannot write to .*procanim_cache"):
            api.bake(case.build())

    def test_a_state_that_is_not_finite(self, case, baked):
        for frame, x in ((3, 0), (4, 3e38), (5, -3e38)):
            key(bpy.data.objects["Input"], "location", frame, (x, 0, 0))
            if case.bulk:  # A gas takes no harm from what is merely far outside its domain.
                key(bpy.data.objects["Input"], "delta_location", frame, (x, 0, 0))
        with pytest.raises(
            api.ProcAnimError, match=r"^'Sim': .*frame \d.*finite|finite.* frame \d"
        ):
            api.bake(baked)
        # Under a parent that is so far off, a mesh has no digits left to be placed with.
        key(bpy.data.objects["Input"], "location", 12, (0, 0, 0))
        assert_plays(baked, 12)

    @spread()
    def test_two_bakes_of_one_object(self, slow):
        run = start(slow, until=1)
        with pytest.raises(api.ProcAnimError, match="already baking"):
            api.bake(slow)
        cancel(run)


class TestBounded:
    def test_the_loop_holds_on_to_no_frames_or_chunks(self, case, shot):
        """Counted in live objects, in the loop itself; the benchmark measures the bytes."""
        run = baking.BakeRun(case.build(frame_end=400))
        os.kill(run.worker_pid, signal.SIGSTOP)
        while run.sampling:
            run.poll(1)
        copy = shutil.copytree(api.status(sim()).folder, shot.parent / "copy")
        run.stop()
        output = python(
            """
            import gc, pathlib, sys, threading, tracemalloc
            from procanim_addon.core import bake_loop, cache
            sizes = []
            def after_step():
                if tracemalloc.is_tracing():
                    gc.collect()  # Garbage and Python's free lists are not live.
                sizes.append(tracemalloc.get_traced_memory()[0])
                if len(sizes) == 20:
                    gc.freeze()  # So that collecting is quick.
                    tracemalloc.start()
            bake_loop.run(cache.Bake(pathlib.Path(sys.argv[1])), threading.Event(), after_step)
            print(min(sizes[-20:]) - min(sizes[60:80]))
            """,
            copy,
        )
        assert int(output) < 20 * (copy / "points_1.ply").stat().st_size

    @linux_only
    @spread()
    def test_the_worker_ends_with_its_parent(self, slow, shot):
        api.update(slow, frame_end=5000)
        save()
        source = """
            import sys, time, bpy, procanim_addon
            from procanim_addon.blender import baking
            procanim_addon.register()
            bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
            run = baking.BakeRun(bpy.data.objects["Sim"])
            while run.poll() and not run.progress().done: pass
            print("worker", run.worker_pid, "numba" in sys.modules, flush=True)
            while run.poll(): time.sleep(0.1)
        """
        command = python_command(source, shot)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as parent:
            _, pid, has_numba = next(s for s in parent.stdout if s.startswith("worker")).split()
            parent.kill()
        assert has_numba == "False"
        command_line = Path("/proc", pid, "cmdline")
        for _ in range(300):
            if not command_line.exists() or not command_line.read_bytes():
                return
            time.sleep(0.1)
        pytest.fail("the worker outlived its parent")
