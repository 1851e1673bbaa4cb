"""The state that the panel shows is the true one."""

import shutil

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import baking
from procanim_addon.core.cache.bake_folder import Bake
from support.helpers import (
    key,
    reopen,
    save,
)
from support.promise_rig import also_motion, finish, sim, spread, start
from support.simulation_cases import move_input


class TestHonestState:
    @pytest.mark.also_elsewhere
    @also_motion
    def test_the_life_of_a_bake(self, case, shot, as_after, fast_disk):
        obj = case.build()
        assert api.status(obj).state == "not baked"
        as_after(api.bake, obj)
        state = api.status(obj)
        assert (state.state, state.folder.parent) == ("baked", api.cache_folder())
        assert state.folder.parents[1] == (fast_disk or shot.parent)
        assert fast_disk or state.folder.parent.name == "procanim_cache"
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

    def test_an_edit_while_inputs_are_read_is_not_mixed_in(self, large):
        run = baking.BakeRun(large)
        move_input()
        with pytest.raises(api.ProcAnimError, match="changed while they were being read"):
            finish(run)

    @pytest.mark.also_elsewhere
    @spread()
    def test_a_file_saved_in_mid_bake_does_not_claim_to_be_baking(self, large, shot):
        run = start(large)
        save()
        reopen(shot)
        assert not run.poll()
        assert api.status(sim()).state == "partly baked"

    @spread("text", "", '{"format": 1, "kind', "[]", '{"format": 1}', also_motion=True)
    def test_a_damaged_manifest_whose_copy_is_damaged_too(self, baked, text):
        folder = api.status(baked).folder
        for name in ("bake.json", "bake.json.bak"):
            (folder / name).write_text(text)
        files = Bake(folder).sizes()
        save()
        assert (api.status(baked).state, Bake(folder).sizes()) == ("cache missing", files)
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
