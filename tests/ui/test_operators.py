"""The operators, as scripts call them. tests/window clicks them in a real window."""

import bpy
import pytest

from procanim_addon import api
from procanim_addon.blender.base import run_timer
from procanim_addon.core.base.progress import Progress, TimeEstimator
from procanim_addon.ui.simulation import running
from support.helpers import assert_plays


def test_add_bake_and_free(scene):
    scene.cursor.location = (100, 0, 0)
    bpy.ops.procanim.add()
    flock = bpy.context.object
    bpy.ops.procanim.bake()
    assert_plays(flock, 3)
    assert abs(api.read_frame(flock, 3)["position"][:, 0].mean() - 100) < 15
    bpy.ops.procanim.free()
    assert api.status(flock).state == "not baked"


def test_bake_all_leaves_what_is_up_to_date(scene):
    done, waiting = api.add("flock", count=5), api.add("flock", count=5)
    api.bake(done)
    folder = api.status(done).folder
    bpy.ops.procanim.bake_all()
    assert (api.status(done).folder, api.status(waiting).state) == (folder, "baked")


def test_queued_bakes_run_in_turn_past_a_refusal(scene):
    flocks = [api.add("flock", count=5, min_speed=speed) for speed in (0, 99, 0)]
    for flock in flocks:
        running.start_bake(flock, resume=False)
    while run_timer.tick() is not None:
        pass
    assert [api.status(flock).state for flock in flocks] == ["baked", "not baked", "baked"]
    assert "min_speed is above" in running.errors[flocks[1].session_uid]


def test_an_operator_reports_instead_of_raising_a_traceback(scene):
    bpy.ops.procanim.add()
    api.update(bpy.context.object, min_speed=99)
    with pytest.raises(RuntimeError, match=r"^Error: 'Flock': min_speed is above"):
        bpy.ops.procanim.bake()


def test_import_leader_and_add_predator_serve_the_active_flock(scene, tmp_path):
    (tmp_path / "path.csv").write_text("0;0;0;0\n1;2,5;0;0\n2;0;0;0\n")
    bpy.ops.procanim.add()
    bpy.ops.procanim.import_leader(filepath=str(tmp_path / "path.csv"), loops=2)
    bpy.ops.procanim.add_predator()
    values = api.settings(bpy.context.object)
    scene.frame_set(73)
    assert values["leader"].location.x == pytest.approx(2.5)
    assert len(values["predators"].objects) == 1


def test_presets_are_saved_applied_and_deleted(scene):
    bpy.ops.procanim.add(preset="fish_school")
    bpy.ops.procanim.save_preset(name="Reef/2")
    bpy.ops.procanim.apply_preset(preset="murmuration")
    assert api.settings(bpy.context.object)["model"] == "bird"
    bpy.ops.procanim.apply_preset(preset="reef_2")
    assert api.settings(bpy.context.object)["model"] == "fish"
    bpy.ops.procanim.delete_preset(preset="reef_2")
    assert "reef_2" not in api.presets()


def test_time_left_ignores_start_up(monkeypatch):
    pace = TimeEstimator()
    for now, done in ((0, 0), (30, 1), (31, 2), (40, 11)):
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        left = pace.left(done, 100)
    assert str(Progress("Flock", "baking", 11, 100, left)) == "11 / 100, 1:29 left"
