"""A bake gives the same bits on any number of threads, and after it was broken off."""

import json

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import (
    assert_plays,
    frame_file,
    frame_files,
    key,
    reopen,
    save,
)
from support.promise_rig import cancel, differing, half_bake, kill, sim, spread, start
from support.simulation_cases import CASES, move_input


def test_every_kind_has_a_case():
    assert CASES.keys() == KINDS.keys()


@pytest.mark.one_bpy
class TestRepeatable:
    @pytest.mark.parametrize("threads", ["1", "5"])
    def test_same_bits_on_any_number_of_threads(self, large, unbroken, threads, monkeypatch):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        half_bake(large)
        files = frame_files(large)
        assert frame_file(large, 11) in files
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
        first_written = (state.folder / frame_file(obj, 1)).stat().st_mtime_ns

        api.bake(obj, resume=True)
        assert (api.status(obj).state, api.status(obj).folder) == ("baked", state.folder)
        assert (state.folder / frame_file(obj, 1)).stat().st_mtime_ns == first_written
        assert not differing(frame_files(obj), unbroken)

    @pytest.mark.also_elsewhere
    def test_resume_in_another_session_equals_an_unbroken_bake(
        self, large, unbroken, shot, as_after
    ):
        as_after(half_bake, large)
        save()
        reopen(shot)
        self.assert_resumes(sim(), unbroken)

    @spread("interrupt checkpoints", (cancel, "0"), (kill, "1000"))
    def test_resume_after_any_end(self, large, unbroken, interrupt, checkpoints, monkeypatch):
        monkeypatch.setenv("PROCANIM_CHECKPOINT_SECONDS", checkpoints)
        interrupt(start(large, until=11))
        self.assert_resumes(large, unbroken)

    @spread()
    def test_resume_starts_from_the_checkpoint(self, large, unbroken, as_after):
        as_after(half_bake, large)
        path = api.status(large).folder / "checkpoint.npz"
        stored = dict(np.load(path, allow_pickle=False))
        np.savez(path, **stored | {"frame": stored["frame"] - 1})
        api.bake(large, resume=True)
        assert differing(frame_files(large), unbroken)

    @spread()
    @pytest.mark.also_elsewhere
    def test_resume_after_blender_died_before_saving(self, large, shot, as_after):
        save()
        as_after(half_bake, large)
        folder = api.status(large).folder
        reopen(shot)
        assert (api.status(sim()).state, api.status(sim()).can_resume) == ("not baked", True)
        api.bake(sim(), resume=True)
        assert api.status(sim()).folder == folder

    @pytest.mark.parametrize("what", ["setting", "input"])
    def test_changed_inputs_are_not_resumed(self, case, large, what, as_after):
        as_after(half_bake, large)
        before = frame_files(large)
        api.update(large, **case.changed) if what == "setting" else move_input()
        assert not api.status(large).can_resume
        with pytest.raises(api.ProcAnimError, match=r"inputs changed.*afresh"):
            api.bake(large, resume=True)
        assert not differing(frame_files(large), before)

    def test_a_change_that_the_fingerprint_misses_is_caught_by_the_samples(
        self, large, as_after, monkeypatch
    ):
        as_after(half_bake, large)
        manifest = json.loads((api.status(large).folder / "bake.json").read_text())
        monkeypatch.setattr(baking, "fingerprint", lambda _: manifest["fingerprint"])
        key(bpy.data.objects["Input"], "location", 15, (0, 2, 1))
        with pytest.raises(api.ProcAnimError, match="inputs changed"):
            api.bake(large, resume=True)
