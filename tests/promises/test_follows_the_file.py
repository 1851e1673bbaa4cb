"""A cache follows its file through saving, moving, copying and undo."""

import itertools
import shutil

import bpy
import pytest

from procanim_addon import api
from support.helpers import (
    assert_plays,
    bake_folders,
    python,
    reopen,
    save,
)
from support.promise_rig import (
    also_motion,
    finish,
    sim,
    spread,
    start,
)
from support.simulation_cases import LARGE_FRAMES


@pytest.mark.also_elsewhere
class TestFollowsTheFile:
    @also_motion
    def test_first_save(self, case, tmp_path, as_after, fast_disk):
        as_after(api.bake, case.build())
        unsaved = api.status(sim()).folder
        save(tmp_path / "shot.blend")
        assert not unsaved.exists()
        reopen(tmp_path / "shot.blend")
        assert api.status(sim()).folder.parent == api.cache_folder()
        assert api.cache_folder().parent == (fast_disk or tmp_path)
        assert_plays(sim(), 5)

    @spread()
    def test_first_save_in_mid_bake(self, case, tmp_path):
        bpy.context.scene.frame_end = LARGE_FRAMES
        run = start(case.build(**case.large))
        save(tmp_path / "shot.blend")
        finish(run)
        reopen(tmp_path / "shot.blend")
        assert api.status(sim()).state == "baked"
        assert_plays(sim(), LARGE_FRAMES)

    @pytest.mark.parametrize("copy", [False, True])
    @also_motion
    def test_save_as_elsewhere(self, baked, shot, tmp_path, copy, fast_disk):
        save()
        first = api.cache_folder()
        save(tmp_path / "other" / "v2.blend", copy=copy)
        root = api.status(baked).folder.parent
        assert (root == first) == copy
        assert root.parent == (fast_disk or tmp_path / ("project" if copy else "other"))
        shutil.rmtree(first)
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
        if "together" in api.settings(baked):  # Else its duplicate would be a new input.
            api.update(baked, together=False)
            api.bake(baked)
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

    @pytest.mark.parametrize("link", [True, False])
    @also_motion
    def test_linked_or_appended_from_another_project(self, baked, shot, tmp_path, link):
        save()
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        save(tmp_path / "other" / "shot.blend")
        bpy.ops.wm.append(directory=f"{shot}/Object/", filename="Sim", link=link)
        assert_plays(sim(), 5)
        solid = (obj for obj in bpy.context.scene.objects if obj.type in ("MESH", "ARMATURE"))
        # A crowd's character comes with it, since it could not be baked again without.
        assert [obj.name for obj in solid if not obj.name.startswith("Figure")] == ["Sim"]
        assert api.status(sim()).state == "baked" or not link
        if link:
            with pytest.raises(api.ProcAnimError, match="linked from another file"):
                api.bake(sim())
        else:
            api.free(sim())
        reopen(shot)
        assert api.status(sim()).state == "baked"
