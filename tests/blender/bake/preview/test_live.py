"""Live tuning, through a real warm worker."""

import os
import signal
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import blends, storage
from procanim_addon.blender.bake.preview import live
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.pipeline import video
from procanim_addon.core.solvers import registry
from support.helpers import (
    assert_plays,
    camera,
    empty,
    frame_files,
    go_to,
    key,
    python,
    reopen,
    save,
    shown,
)
from support.simulation_cases import CASES


def session(obj):
    return live.sessions[obj.session_uid]


def previewed(obj, frame):
    bake = storage.previews[obj.session_uid]
    return registry.read_frame(bake, bake.manifest(), frame)["position"]


def files(obj):
    return playback.get_input(playback.modifier_of(obj), "Files")


def positions(obj, frame=None):
    return shown(obj, frame)[:, :3, 3]


def poll_until(condition):
    deadline = time.monotonic() + 300
    session_error = None
    while not condition():
        for each in live.sessions.values():
            each.touched, session_error = True, each.error
        live.poll()
        assert time.monotonic() < deadline, session_error
        time.sleep(0.002)


@pytest.mark.parametrize("kind", ["flock", "emitter", "springs", "explosion", "snow", "smoke"])
def test_a_preview_is_what_a_bake_would_be_and_the_full_bake_is_kept(kind, shot):
    case = CASES[kind]
    obj = case.build(**{"explosion": {"upres": 1}, "snow": {"detail": 2}}.get(kind, {}))
    api.bake(obj)
    kept, before = frame_files(obj), positions(obj, 9)
    as_baked = {name: api.settings(obj)[name] for name in case.changed}
    api.set_live(obj)
    api.update_live()
    assert obj.session_uid not in storage.previews

    api.update(obj, **case.changed)
    api.update_live()
    worker, preview = session(obj).worker.process, positions(obj)
    assert preview.shape != before.shape or not np.allclose(preview, before)
    assert (frame_files(obj), api.status(obj).state) == (kept, "out of date")

    api.update(obj, **as_baked)
    api.update_live()
    assert obj.session_uid not in storage.previews

    api.free(obj)
    api.update_live()
    assert obj.session_uid in storage.previews
    np.testing.assert_array_equal(positions(obj), before)
    assert worker.poll() is None


def test_one_worker_follows_a_setting_the_leader_and_a_collider(scene):
    flock = CASES["flock"].build()
    wall = empty("Wall", location=(50, 50, 50))
    api.add_collider(wall, shape="sphere")
    go_to(12)
    api.set_live(flock)
    api.update_live()
    worker, seen = session(flock).worker.process, [positions(flock)]
    edits = (
        lambda: api.update(flock, cohesion=4),
        lambda: key(bpy.data.objects["Input"], "location", 6, (0, 9, 0)),
        lambda: setattr(wall, "location", (2, 0, 0)),
    )
    for edit in edits:
        edit()
        api.update_live()
        assert not np.allclose(positions(flock), seen[-1])
        seen.append(positions(flock))
    np.testing.assert_allclose(seen[-1], previewed(flock, 12), atol=1e-4)
    folder = storage.previews[flock.session_uid].folder
    api.update(flock, scale=3)
    api.update_live()
    assert storage.previews[flock.session_uid].folder == folder  # The look needs no bake.
    poll_until(lambda: not (folder.parent / "1").exists())
    assert session(flock).worker.process is worker

    twin = flock.copy()
    scene.collection.objects.link(twin)
    api.update_live()
    assert (files(flock), files(twin)) == (f"{folder.as_posix()}/points_", "")
    with live.withdrawn():
        with blends.scratch_copy():
            pass
        assert files(flock) == ""

    api.update(flock, frame_start=1001, frame_end=1010, preroll=1)  # Long after the playhead.
    poll_until(lambda: session(flock).shown.manifest.frame_start == 1001)
    np.testing.assert_allclose(positions(flock), previewed(flock, 1001), atol=1e-4)

    api.set_live(flock, False)
    assert files(flock) == ""
    assert api.status(flock).state == "not baked"
    assert (worker.poll() is None, folder.parent.exists(), api.is_live(flock)) == (False,) * 3
    assert live._touch not in bpy.app.handlers.depsgraph_update_post


@pytest.mark.parametrize(
    ("kind", "change"), [("emitter", {"gravity": (0, 0, 9)}), ("springs", {"mass": 0.02})]
)
def test_late_in_a_shot_a_branch_shows_first_and_then_the_whole_take(kind, change, scene):
    scene.frame_end = 180
    obj = CASES[kind].build(**{"side": 10} if kind == "springs" else {})
    go_to(60)
    api.set_live(obj)
    api.update_live()
    before = {frame: previewed(obj, frame) for frame in (2, 49, 60)}
    assert session(obj).shown.last_frame < 170  # Only what the playhead is about to need.

    api.update(obj, **change)
    poll_until(lambda: session(obj).settling)
    poll_until(session(obj).shown.bake.frame_path("points", 2).exists)
    for frame in (2, 49):  # What a loop comes round to, and where it branches off.
        np.testing.assert_array_equal(previewed(obj, frame), before[frame])
    branch = previewed(obj, 60)
    assert np.abs(branch - before[60]).max() > 0.05

    if kind == "springs":  # Its state holds each vertex's inverse mass.
        poll_until(lambda: session(obj).shown.reaches(70))
        state = np.load(session(obj).shown.bake.folder / "state_65.npz")["state"][1, :100, 3]
        assert (1 / state[state > 0]).sum() == pytest.approx(0.02, rel=0.01)

    api.update_live()
    whole = previewed(obj, 60)
    assert np.abs(whole - branch).max() > 0.05
    go_to(180)
    assert len(shown(obj))  # It holds its last frame meanwhile.
    api.update_live()
    last = previewed(obj, 180)
    api.bake(obj)
    api.update_live()
    assert obj.session_uid not in storage.previews
    np.testing.assert_array_equal(api.read_frame(obj, 60)["position"], whole)
    np.testing.assert_array_equal(api.read_frame(obj, 180)["position"], last)


def test_a_heavy_simulation_is_lightened_and_its_settings_stay(scene):
    flock = api.add("flock", count=24_000, spawn_radius=20)
    emitter = api.add("emitter", rate=1e6, lifetime=0.4)
    for frame in (1, 12):
        key(emitter.procanim.emitter, "rate", frame, 1e6)
    go_to(12)
    for obj in (flock, emitter):
        api.set_live(obj)
    api.update_live()
    start = previewed(flock, 1)
    assert len(start) == 3000
    assert np.linalg.norm(start, axis=1).max() == pytest.approx(10, rel=0.05)
    assert 20_000 < len(previewed(emitter, 12)) <= 25_000
    assert (api.settings(flock)["count"], api.settings(emitter)["rate"]) == (24_000, 1e6)


def test_files_copies_and_videos_get_the_full_bake(shot, tmp_path):
    flock = CASES["flock"].build(scale=3)
    camera((0, -30, 0), size=(32, 32))
    api.bake(flock)
    api.render(tmp_path / "before.mp4", (9, 9), "draft", "png")
    api.set_live(flock)
    api.update(flock, count=3)
    api.update_live()
    folder = storage.previews[flock.session_uid].folder.parent

    api.render(tmp_path / "live.mp4", (9, 9), "draft", "png")
    before, during = (tmp_path / f"{name}_frames/frame_0009.png" for name in ("before", "live"))
    np.testing.assert_array_equal(video.pixels(before), video.pixels(during))
    save(compress=False)
    with blends.scratch_copy() as copy:
        for file in (shot, copy):
            assert folder.name.encode() not in file.read_bytes()
    assert len(shown(flock)) == 3
    assert folder.name in files(flock)

    manifest = api.status(flock).folder / "bake.json"
    away = manifest.rename(tmp_path / "bake.json")
    save(compress=False)
    assert folder.name.encode() not in shot.read_bytes()
    away.rename(manifest)

    reopen(shot)
    assert not live.sessions
    assert not folder.exists()
    assert_plays(bpy.data.objects["Sim"], 9)


def test_it_outlives_a_refusal_and_a_killed_worker_and_ends_with_its_object(scene):
    flock = CASES["flock"].build()
    api.set_live(flock)
    api.update_live()
    api.update(flock, **CASES["flock"].nonsense, count=50)
    with pytest.raises(api.ProcAnimError, match="'Sim': "):
        api.update_live()
    assert len(shown(flock)) == 200

    os.kill(session(flock).worker.process.pid, signal.SIGKILL)
    session(flock).worker.process.wait()
    api.update(flock, min_speed=0, max_speed=10, cohesion=1)
    api.update_live()
    assert len(shown(flock)) == 50

    playback.modifier_of(flock).node_group.interface.items_tree["Speed"].name = "Pace"
    go_to(2)
    poll_until(lambda: "lost its input 'Speed'" in session(flock).error and not live.poll())

    worker = session(flock).worker.process
    bpy.data.objects.remove(flock)
    api.update_live()
    assert worker.poll() is not None
    assert not live.sessions


def test_a_preview_waits_for_its_gas(scene):
    gas = CASES["explosion"].build()
    emitter = api.add("emitter", burst=20, drag=1, gas=gas)
    api.set_live(emitter)
    with pytest.raises(api.ProcAnimError, match="its gas 'Sim' is not baked"):
        api.update_live()
    api.bake(gas)
    api.update_live()
    assert len(previewed(emitter, 1)) >= 20


def test_character_motion_is_refused(scene):
    with pytest.raises(api.InputError, match="has no preview"):
        api.set_live(CASES["motion"].build())


def test_a_killed_blender_leaves_no_preview_behind(scene):
    output = python(
        """
        import os, procanim_addon
        from procanim_addon import api
        from procanim_addon.blender.bake import storage
        procanim_addon.register()
        flock = api.add("flock", count=10)
        api.set_live(flock)
        api.update_live()
        print("in", storage.previews[flock.session_uid].folder.parent, flush=True)
        os._exit(0)
        """
    )
    folder = Path(output.rpartition("in ")[2].strip())
    assert folder.name.startswith("procanim-live-")
    poll_until(lambda: not folder.exists())
