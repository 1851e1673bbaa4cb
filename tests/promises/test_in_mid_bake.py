"""What the artist may do while a bake runs. Nothing is lost, and no worker is left."""

import re
import shutil
import time

import bpy
import pytest

import procanim_addon
from procanim_addon import api
from procanim_addon.blender.bake import baking, storage
from procanim_addon.core.runtime import workers
from procanim_addon.core.solvers.registry import KINDS
from support.helpers import (
    assert_plays,
    empty,
    frame_file,
    python,
    reopen,
    save,
)
from support.promise_rig import (
    also_motion,
    artists_data,
    differing,
    finish,
    finished_files,
    is_alive,
    linux_only,
    sim,
    start,
)

pytestmark = [linux_only, also_motion]
FRAMES = 26


@pytest.fixture
def whole(case, shot, as_after):
    """The finished files of "Sim", which is left not baked in a saved file."""
    bpy.context.scene.frame_end = FRAMES
    files = finished_files(as_after(api.bake, case.build()))
    api.free(sim())
    save()
    return files


def under_way():
    """Return a bake that has written its first chunk, and cannot end until it is polled."""
    if not KINDS[sim().procanim.kind].result.frame_by_frame:
        return start(sim(), until=0)
    run = baking.BakeRun(sim())
    last = api.status(sim()).folder / frame_file(sim(), 9)
    while not last.exists():
        assert is_alive(run.worker_pid)
        time.sleep(0.005)
    return run


def assert_ended_and_resumes(run, whole, data):
    is_idle = run.worker_pid in [worker.child.process.pid for worker in workers._idle]
    assert is_idle or not is_alive(run.worker_pid)
    assert (baking.running, storage.writing) == ({}, {})
    assert artists_data() == data
    if not run.edits_file:
        assert api.status(sim()).can_resume
        (first,) = storage.root().glob(f"*/{frame_file(sim(), 1)}")
        written = first.stat().st_mtime_ns
    api.bake(sim(), resume=True)
    assert run.edits_file or first.stat().st_mtime_ns == written
    assert not differing(finished_files(sim()), whole)
    assert_plays(sim(), FRAMES)


@pytest.mark.parametrize("how", ["viewport", "outliner"])
def test_deleting_the_object_and_undoing_that(whole, how):
    data, run = artists_data(), under_way()
    bpy.ops.ed.undo_push()
    if how == "viewport":
        with bpy.context.temp_override(selected_objects=[sim()]):
            bpy.ops.object.delete()
    else:
        bpy.data.objects.remove(sim())
    bpy.ops.ed.undo_push()
    finish(run)
    assert run.cancelled
    bpy.ops.ed.undo()
    assert_ended_and_resumes(run, whole, data)


def test_undoing_something_else_lets_it_finish(whole):
    data = artists_data()
    bpy.ops.ed.undo_push()
    empty("Something else")
    bpy.ops.ed.undo_push()
    run = under_way()
    bpy.ops.ed.undo()
    assert "Something else" not in bpy.data.objects
    finish(run)
    assert api.status(sim()).state == "baked"
    assert not differing(finished_files(sim()), whole)
    assert_plays(sim(), FRAMES)
    assert artists_data() == data


def test_undoing_one_of_its_settings_and_redoing_that(case, whole):
    data, before = artists_data(), api.settings(sim())
    api.update(sim(), **case.changed)
    bpy.ops.ed.undo_push()
    api.update(sim(), **{name: before[name] for name in case.changed})
    bpy.ops.ed.undo_push()
    run = under_way()
    bpy.ops.ed.undo()
    if run.edits_file:  # It had read all its inputs.
        finish(run)
    else:
        with pytest.raises(api.ProcAnimError, match="changed while they were being read"):
            finish(run)
    assert api.status(sim()).state == "out of date"
    bpy.ops.ed.redo()
    assert_ended_and_resumes(run, whole, data)


@pytest.mark.also_elsewhere
def test_opening_another_file(whole, shot, tmp_path):
    data, other = artists_data(), shutil.copy(shot, tmp_path / "other.blend")
    run = under_way()
    reopen(other)
    assert not run.poll()
    assert api.status(sim()).state == "not baked"  # Though it has an object of that name.
    reopen(shot)
    assert_ended_and_resumes(run, whole, data)


@pytest.mark.also_elsewhere
def test_disabling_the_add_on(whole):
    data, run = artists_data(), under_way()
    procanim_addon.unregister()
    assert not is_alive(run.worker_pid)
    procanim_addon.register()
    assert_ended_and_resumes(run, whole, data)


def test_a_second_bake_in_this_blender_is_refused(whole):
    run = under_way()
    for resume in (False, True):
        with pytest.raises(api.ProcAnimError, match="already baking"):
            api.bake(sim(), resume=resume)
    finish(run)
    assert not differing(finished_files(sim()), whole)


@pytest.mark.exhaustive
@pytest.mark.one_bpy
@pytest.mark.also_elsewhere
def test_a_second_blender_bakes_beside_it_and_cannot_take_it_over(whole, shot):
    run = under_way()
    save()
    source = """
        import sys
        from procanim_addon import cli
        sys.stderr = sys.stdout
        for flags in (["--resume"], []):
            print("exit", cli.main(["bake", sys.argv[1], *flags]))
    """
    output = python(source, shot)
    assert re.search(r"another Blender is working on this bake.*exit 2.*exit 0", output, re.S)
    finish(run)
    ours = api.status(sim()).folder
    assert not differing(finished_files(sim()), whole)
    reopen(shot)
    assert api.status(sim()).folder != ours
    assert not differing(finished_files(sim()), whole)
