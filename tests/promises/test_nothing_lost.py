"""Baking again, failing and freeing lose neither a bake nor anything of the artist's."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from support.helpers import (
    assert_plays,
    bake_folders,
    reopen,
    save,
    shown,
)
from support.promise_rig import also_motion, cancel, kill, sim, spread, start
from support.simulation_cases import LARGE_FRAMES


@pytest.mark.also_elsewhere
class TestNothingLost:
    def test_a_rebake_plays_as_it_arrives(self, case, large, as_after):
        old = shown(as_after(api.bake, large), 3)
        api.update(large, **case.changed)
        run = start(large)
        assert api.status(large).state == "baking"
        assert shown(large).shape != old.shape or np.abs(shown(large) - old).max() > 1e-3
        assert_plays(large, 3)
        cancel(run)
        api.restore(large)
        np.testing.assert_array_equal(shown(large), old)

    @spread()
    def test_the_last_complete_bake_plays_after_a_failure(self, case, large, as_after):
        old = shown(as_after(api.bake, large), 3)
        api.update(large, **case.changed)
        kill(start(large))
        np.testing.assert_array_equal(shown(large), old)
        api.bake(large, resume=True)
        assert api.status(large).state == "baked"
        assert api.status(large).frames_done == LARGE_FRAMES

    @also_motion
    def test_the_last_complete_bake_plays_after_a_refusal(self, case, baked, shot):
        before = bake_folders(shot)
        api.update(baked, **case.nonsense)
        with pytest.raises(api.ProcAnimError):
            api.bake(baked)
        assert bake_folders(shot) == before
        assert_plays(baked, 5)

    @spread()
    def test_only_a_bake_that_was_never_saved_goes_by_itself(self, baked, shot):
        save()
        saved = api.status(baked).folder
        api.bake(baked)
        api.bake(baked)
        assert bake_folders(shot) == {saved, api.status(baked).folder}
        save()
        assert bake_folders(shot) == {saved, api.status(baked).folder}

    @also_motion
    def test_an_earlier_take_plays_again(self, case, baked, shot):
        first, before = api.read_frame(baked, 5)["position"], api.settings(baked)
        save()
        api.update(baked, **case.changed)
        api.bake(baked)
        newer, older = api.takes(baked)
        api.use_take(baked, older)
        save()
        reopen(shot)
        assert api.status(sim()).state == "out of date"
        np.testing.assert_array_equal(api.read_frame(sim(), 5)["position"], first)
        assert_plays(sim(), 5)
        assert [take.name for take in api.takes(sim())] == [newer.name, older.name]
        api.update(sim(), **{name: before[name] for name in case.changed})
        assert api.status(sim()).state == "baked"

    @also_motion
    def test_the_reopened_file_takes_up_a_bake_that_it_never_saved(self, case, shot, as_after):
        obj = case.build()
        save()
        folder = api.status(as_after(api.bake, obj)).folder
        reopen(shot)
        assert (api.status(sim()).state, api.status(sim()).folder) == ("baked", folder)
        assert_plays(sim(), 5)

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
        if volume := obj.procanim.volume:  # It and the lamps of its fires play the bake.
            api.update(obj, firelight=False)
            bpy.data.batch_remove([volume, *volume.data.materials])
        assert (contents(), scene.frame_current) == (before, 7)
        assert bpy.data.objects["Input"].location.z == 99
