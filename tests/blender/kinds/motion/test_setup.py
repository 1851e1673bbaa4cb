"""Character motion in Blender: what goes into a bake, and what becomes of its action."""

import json
import math
import shutil
import time
from dataclasses import replace

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake import baking, graph, retention, side_by_side, storage
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.base import compat
from procanim_addon.blender.characters import actions, library
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.kinds.motion import constraints, demand_rows, store
from procanim_addon.blender.pipeline import render_request
from procanim_addon.core.base import resources
from procanim_addon.core.cache.bake_folder import Bake, new_bake_name
from procanim_addon.core.characters import generated
from procanim_addon.core.solvers.motion.request import MotionRequest, Transplant
from support.helpers import (
    assert_plays,
    bake_folders,
    empty,
    joints,
    key,
    poly_line,
    python,
    reopen,
    save,
    sheet,
)
from support.promise_rig import cancel, finish, kill, start
from support.simulation_cases import CASES, walker

pytestmark = pytest.mark.each_bpy

ROOT_BONE = generated.figure().names[0]


@pytest.fixture
def character(scene):
    return CASES["motion"].build()


@pytest.fixture(scope="module")
def bake_again(tmp_path_factory):
    """A function that bakes the plain `character` by copying its first bake, with no worker."""
    made = []

    def bake(obj):
        if not made:
            api.bake(obj)
            made.append(shutil.copytree(api.status(obj).folder, tmp_path_factory.mktemp("b") / "b"))
            return obj
        copy = retention.create(new_bake_name(obj.name))
        shutil.copytree(made[0], copy.folder)
        copy.save_manifest(replace(copy.manifest(), blend=bpy.data.filepath))
        adapters.result_of(obj).deliver(obj, copy)
        storage.assign(obj, copy.folder.name)
        retention.sweep()
        return obj

    return bake


@pytest.fixture
def baked(shot, character, bake_again):
    return bake_again(character)


def sim():
    return bpy.data.objects["Sim"]


def request_of(obj):
    with sampler(obj) as sample:
        return MotionRequest.of(sample.job(1, 12).static)


def refused(obj, message):
    with pytest.raises(api.InputError, match=f"^'Sim': .*{message}"):
        api.bake(obj)


def nudge(action):
    compat.action_fcurves(action)[0].keyframe_points[3].co.y += 0.1


def own_action(obj):
    key(obj.pose.bones[ROOT_BONE], "location", 1, (0, 0.2, 0))
    return obj.animation_data.action


def keyframes(action):
    return [[point.co[:] for point in c.keyframe_points] for c in compat.action_fcurves(action)]


class TestSettings:
    def test_with_no_object_it_makes_an_armature_and_asks_for_clips(self, scene):
        obj = api.add("motion", name="Sim")
        assert (obj.type, len(scene.objects)) == ("ARMATURE", 1)
        refused(obj, "no clips")

    @pytest.mark.parametrize(
        ("settings", "message"),
        [
            ({"annotations": "walk"}, "gives no frames for 'walk'"),
            ({"annotations": [(1, "walk")]}, "or a list such as"),
            ({"annotations": 7}, "or a list such as"),
            ({"path": "Sheet"}, "'Sheet' is not a curve"),
            ({"time_offset": 1}, "no motion setting 'time_offset'"),
            ({"obj": "Sheet"}, "only an armature"),
        ],
    )
    def test_a_refused_add_leaves_nothing_behind(self, scene, settings, message):
        sheet()
        with pytest.raises(api.InputError, match=message):
            api.add("motion", **settings)
        assert (len(bpy.data.objects), len(bpy.data.armatures), api.simulations()) == (1, 0, [])

    def test_a_demand_as_a_list(self, character):
        api.update(character, annotations=[(1, 48, "walk"), (49, 96, "Run wave -jump")])
        assert api.settings(character)["annotations"] == "1-48 walk; 49-96 run wave -jump"

    def test_presets_leave_bones_alone(self, character):
        with pytest.raises(api.InputError, match="no bone 'nose'"):
            api.update(character, root_bone="nose")
        api.update(character, root_bone=ROOT_BONE, bend=2)
        assert "_bone" not in api.save_preset(character, "mine").read_text()
        api.apply_preset(character, "walk_path")
        assert api.settings(character)["root_bone"] == ROOT_BONE

    def test_an_armatures_own_action_becomes_its_first_clip(self, scene):
        obj = walker()
        actions.play(obj, bpy.data.actions["walk"])
        obj.procanim_clips.clear()
        assert [clip.name for clip in request_of(api.add("motion", obj=obj)).clips] == ["walk"]

    def test_but_not_an_earlier_result(self, baked):
        baked.animation_data.nla_tracks.new().strips.new("A", 1, baked.animation_data.action)
        api.remove_clip(baked, "walk")
        api.remove(baked)
        assert api.clips(api.add("motion", obj=baked)) == []

    def test_past_memory(self, character, monkeypatch):
        monkeypatch.setattr(resources, "available_memory", lambda: 10**9)
        api.update(character, frame_end=1_000_000)
        refused(character, r"needs about [\d.]+ GB of memory.*clips or of frames")


class TestPath:
    @pytest.mark.parametrize("kind", ["bezier", "nurbs"])
    def test_a_bevelled_scaled_and_parented_circle(self, character, kind):
        getattr(bpy.ops.curve, f"primitive_{kind}_circle_add")()
        circle = bpy.context.object
        circle.data.bevel_depth, circle.data.extrude, circle.data.resolution_u = 0.3, 0.2, 1
        circle.data.dimensions, circle.data.fill_mode = "2D", "BOTH"
        circle.scale, circle.parent = (5, 5, 5), empty(location=(10, 3, 1))
        circle.modifiers.new("Thick", "SOLIDIFY")
        circle.hide_viewport, character.location = True, (4, 0, 1)
        api.update(character, path=circle)
        before = fingerprint(character), len(bpy.data.curves)
        request = request_of(character)
        radii = np.linalg.norm(request.path - (6, 3, 0), axis=1)
        assert request.closed
        assert radii == pytest.approx(5, rel=0.1 if kind == "nurbs" else 0.001)
        assert np.linalg.norm(np.diff(request.path, axis=0), axis=1).max() < 0.2
        circle.data.bevel_depth = 0.1
        assert (fingerprint(character), len(bpy.data.curves)) == before

    def test_the_longest_spline_is_followed_from_its_start(self, character):
        corners = [(1, 1, 0), (1, 1, 0), (30, 1, 0), (30, 9, 0)]
        spline = bpy.data.objects["Input"].data.splines.new("POLY")
        spline.points.add(3)
        for point, corner in zip(spline.points, corners, strict=True):
            point.co = (*corner, 1)
        request = request_of(character)
        assert (request.path.tolist(), request.closed) == (list(map(list, corners[1:])), False)
        assert "several splines" in adapters.of(character).notices(character)[0]

    @pytest.mark.parametrize("points", [[(1, 1, 0)], [(1, 1, 0), (1, 1, 5)]])
    def test_no_length(self, character, points):
        api.update(character, path=poly_line("Dot", points))
        refused(character, "'Dot' has no length")

    def test_not_a_curve_when_chosen_in_the_sidebar(self, character):
        character.procanim.motion.path = sheet()
        refused(character, "'Sheet' is not a curve")

    def test_it_may_be_the_armatures_child_but_not_a_bones(self, character):
        path = bpy.data.objects["Input"]
        path.parent = character
        before = fingerprint(character)
        assert len(request_of(character).path) == 2
        own_action(character)
        assert fingerprint(character) == before
        path.parent_type, path.parent_bone = "BONE", ROOT_BONE
        refused(character, "'Input' follows the bones")


class TestArmatureObject:
    def test_keys_that_move_it_are_refused_and_those_that_hold_it_are_not(self, character):
        character.location = (1, 2, 0)
        before = fingerprint(character)
        for frame in (1, 9):
            key(character, "location", frame, (1, 2, 0))
        assert fingerprint(character) == before
        assert request_of(character).path[0].tolist() == [-1, -2, 0]
        key(character, "location", 9, (5, 2, 0))
        refused(character, "moved by keys")

    def test_a_clip_that_moves_it_is_unlinked_for_the_bake_and_comes_back(self, character):
        still = request_of(character).clips[0].root
        actions.play(character, bpy.data.actions["walk"])
        for frame, y in ((1, 0), (9, 2)):
            key(character, "location", frame, (0, y, 0))
        bpy.context.scene.frame_set(5)
        api.bake(character)
        assert character.location[:] == (0, 0, 0)
        assert api.status(character).state == "baked"
        assert (request_of(character).clips[0].root - still)[-1] == pytest.approx((0, 2, 0))
        api.free(character)
        assert character.animation_data.action.name == "walk"

    def test_a_moving_parent_is_refused(self, character):
        character.parent = empty(keys={1: (0, 0, 0), 12: (1, 0, 0)})
        refused(character, "moved by its parent")


class TestConstraints:
    def test_a_target_is_taken_at_the_constraints_frame(self, character):
        character.location = (1, 0, 0)
        mover = empty("Mover", {1: (0, 0, 0), 11: (10, 0, 2)})
        api.add_constraint(character, "limb", 6, mover, limb="left_hand", name="Touch")
        api.add_constraint(character, "placement", 9, location=(3, 4, 0), heading="30deg")
        api.add_constraint(character, "pose", 3, clip="walk", clip_frame=7)
        api.add_constraint(character, "position", 3, use=False)
        touch, place, pose = request_of(character).constraints
        assert (touch.name, touch.limb, touch.point) == ("Touch", "left_hand", (4, 0, 1))
        assert (place.point, place.heading) == ((2, 4, 0), pytest.approx(math.radians(30)))
        assert (pose.clip, pose.clip_frame, bpy.context.scene.frame_current) == ("walk", 7, 1)

    def test_the_heading_is_a_lying_arrow_or_else_the_front(self, character):
        arrow = api.add_constraint(character, "heading", 5, heading=1.0).target
        assert arrow.empty_display_type == "SINGLE_ARROW"
        assert arrow.matrix_basis.col[2][:3] == pytest.approx(
            (math.cos(1), math.sin(1), 0), abs=1e-6
        )
        arrow.rotation_euler = (0, 0, math.pi / 2)
        assert request_of(character).constraints[0].heading == pytest.approx(0, abs=1e-6)

    @pytest.mark.parametrize(
        ("kind", "settings", "message"),
        [
            ("postion", {}, "kind cannot be"),
            ("limb", {"limb": "tail"}, "limb cannot be"),
            ("pose", {}, "needs a clip"),
            ("pose", {"clip": "wlak"}, "Did you mean 'walk'"),
            ("pose", {"clip": "walk", "clip_frame": 9999}, "runs from 1 to"),
            ("position", {"target": "Sim"}, "its own constraint's target"),
            ("position", {"location": (1, 2)}, "three numbers"),
            ("position", {"taget": None}, "Did you mean 'target'"),
        ],
    )
    def test_a_refused_one_leaves_nothing_behind(self, character, kind, settings, message):
        with pytest.raises(api.InputError, match=f"^'Sim': .*{message}"):
            api.add_constraint(character, kind, 5, **settings)
        assert (api.constraints(character), len(bpy.data.objects)) == ([], 2)

    def test_changing_and_removing(self, character):
        made, own = (api.add_constraint(character, "position", 5, t) for t in (None, empty("Own")))
        with pytest.raises(api.InputError, match="its own name"):
            api.update_constraint(character, own, frame=8, name=made.name)
        api.update_constraint(character, made.name, frame=7)
        assert [each.frame for each in api.constraints(character)] == [7, 5]
        api.remove_constraint(character, made)
        api.remove_constraint(character, 0)
        assert sorted(bpy.data.objects.keys()) == ["Input", "Own", "Sim"]

    def test_a_deleted_target_is_named(self, character):
        bpy.data.objects.remove(api.add_constraint(character, "position", 5, name="Door").target)
        refused(character, "'Door' has no target")

    def test_transplants(self, scene):
        obj = api.add("motion", obj=walker(clips=("walk", "wave")))
        for base, frames, message in (("wave", None, "both"), ("walk", (9, 3), "before the last")):
            with pytest.raises(api.InputError, match=message):
                api.add_transplant(obj, base, "wave", frames=frames)
        added = api.add_transplant(obj, "walk", "wave", "right_arm", (20, 60))
        bpy.data.actions["wave"].name = "hello"
        assert request_of(obj).transplants == [Transplant("walk", "hello", "right_arm", (20, 60))]
        obj.procanim_clips[1].use = False
        refused(obj, "'hello', which is not among the clips in use")
        api.remove_transplant(obj, replace(added, donor="hello"))
        assert api.transplants(obj) == []


def lengthen_a_bone():
    bpy.context.view_layer.objects.active = sim()
    bpy.ops.object.mode_set(mode="EDIT")
    sim().data.edit_bones[3].tail.z += 0.05
    bpy.ops.object.mode_set(mode="OBJECT")


CHANGES = {
    "clip keys": lambda: nudge(bpy.data.actions["walk"]),
    "mark": lambda: library.add_mark(sim().procanim_clips[0], "sneak", (1, 5), True),
    "rest pose": lengthen_a_bone,
    "rotation mode": lambda: setattr(sim().pose.bones[3], "rotation_mode", "XYZ"),
    "turned": lambda: setattr(sim(), "rotation_euler", (0, 0, 1)),
    "path point": lambda: setattr(
        bpy.data.curves["Input"].splines[0].points[1], "co", (9, 9, 0, 1)
    ),
    "closed": lambda: setattr(bpy.data.curves["Input"].splines[0], "use_cyclic_u", True),
    "target": lambda: setattr(api.constraints(sim())[0].target, "location", (1, 1, 0)),
    "frame": lambda: api.update_constraint(sim(), 0, frame=6),
    "bone": lambda: api.update(sim(), root_bone=ROOT_BONE),
}


class TestHonestState:
    def test_what_outdates_it(self, character):
        api.add_constraint(character, "position", 5)
        for name, change in CHANGES.items():
            before = fingerprint(character)
            change()
            assert fingerprint(character) != before, name

    def test_its_own_keys_and_pose_do_not(self, baked):
        nudge(baked.animation_data.action)
        baked.pose.bones[2].location.x = 1
        api.add_mannequin(baked)
        actions.play(baked, bpy.data.actions["walk"])
        bpy.context.scene.frame_set(8)
        assert api.status(baked).state == "baked"
        bpy.context.view_layer.objects.active = baked
        bpy.ops.procanim.play_motion()
        assert baked.animation_data.action.name == "Sim Motion"

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda bone: setattr(bone, "name", "Thigh"), "'walk' are ignored: the bone '{}'"),
            (lambda bone: setattr(bone, "rotation_mode", "XYZ"), "are ignored: the bone '{}'"),
            (lambda bone: bone.constraints.new("LIMIT_ROTATION"), "Constraints on '{}' override"),
        ],
        ids=["renamed", "rotation mode", "constrained"],
    )
    def test_a_bone_that_no_longer_follows_its_keys_is_named(self, character, change, message):
        def said():
            with sampler(character) as sample:
                return json.loads(str(sample.job(1, 12).static["remarks"]))["notices"]

        assert said() == []
        name = generated.figure().names[generated.figure().roles["left_hip"]]
        change(character.pose.bones[name])
        (notice,) = said()
        assert message.format(name) in notice

    def test_a_file_saved_in_preview_says_so(self, baked, shot, capfd):
        for clip in ("walk", None):
            api.preview_clip(sim(), clip)
            save()
            cli.main(["info", str(shot)])
            assert ("plays the action 'walk' in place" in capfd.readouterr().out) == bool(clip)

    def test_a_deleted_action_comes_back_from_the_cache(self, baked):
        bpy.data.actions.remove(baked.animation_data.action)
        state = api.status(baked)
        assert (state.state, state.can_resume) == ("not baked", True)
        written = (state.folder / "action.npz").stat().st_mtime_ns
        api.bake(baked, resume=True)
        assert (api.status(baked).folder / "action.npz").stat().st_mtime_ns == written
        assert_plays(baked, 9)

    def test_it_plays_and_renders_without_the_cache_or_the_add_on(self, baked, shot):
        expected = joints(baked, 9)[ROOT_BONE]
        save()
        shutil.rmtree(shot.parent / "procanim_cache")
        assert (api.status(baked).state, api.motion_report(baked).clips) == (
            "cache missing",
            ["walk"],
        )
        bpy.context.scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
        render_request.request(bpy.context.scene, shot.with_suffix(".mp4"), None, "draft", None)
        source = """
            import bpy, os, sys
            bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
            bpy.context.scene.frame_set(9)
            print("head", *bpy.data.objects["Sim"].pose.bones[sys.argv[2]].head, flush=True)
            os._exit(0)
        """
        head = python(source, shot, ROOT_BONE, addon=False).partition("head")[2].split()
        assert list(map(float, head)) == pytest.approx(expected, abs=1e-5)

    def test_undo_takes_the_action_back_and_the_state_follows(self, baked, bake_again):
        save()
        first = api.status(baked).folder
        bpy.ops.ed.undo_push()
        second = api.status(bake_again(baked)).folder
        bpy.ops.ed.undo_push()
        for step, folder in ((bpy.ops.ed.undo, first), (bpy.ops.ed.redo, second)):
            step()
            assert (api.status(sim()).state, api.status(sim()).folder) == ("baked", folder)
            assert_plays(sim(), 5)


class TestNothingLost:
    @pytest.mark.parametrize("end", [api.free, api.remove])
    def test_the_artists_action_and_pose_come_back(self, shot, character, bake_again, end):
        name, clip = own_action(character).name, keyframes(bpy.data.actions["walk"])
        character.pose.bones[4].rotation_quaternion = (0.8, 0.6, 0, 0)
        before = joints(character, 9)
        bake_again(character)
        api.preview_clip(character, "walk")
        bake_again(character)
        assert_plays(character, 9)
        assert not bpy.context.scene.use_preview_range
        save()
        reopen(shot)
        end(sim())
        assert sim().animation_data.action.name == name
        assert sorted(bpy.data.actions.keys()) == sorted([name, "InputAction", "walk"])
        assert keyframes(bpy.data.actions["walk"]) == clip
        np.testing.assert_allclose([*joints(sim(), 9).values()], [*before.values()], atol=1e-6)

    def test_a_rebake_replaces_an_untouched_result(self, baked, bake_again):
        baked.name = "Hero"
        bake_again(baked)
        assert bpy.data.actions.keys() == ["Hero Motion", "InputAction", "walk"]

    @pytest.mark.parametrize(
        ("how", "end"),
        [
            *((how, "bake") for how in ("edited", "renamed", "in a strip", "a clip", "on another")),
            ("edited", "free"),
        ],
    )
    def test_but_not_one_that_the_artist_has_taken(self, baked, bake_again, shot, how, end):
        action = baked.animation_data.action
        {
            "edited": lambda: nudge(action),
            "renamed": lambda: setattr(action, "name", "Take 1"),
            "in a strip": lambda: baked.animation_data.nla_tracks.new().strips.new("A", 1, action),
            "a clip": lambda: library.add(baked, action),
            "on another": lambda: actions.play(walker("Other", ()), action),
        }[how]()
        keys = keyframes(action)
        bake_again(baked) if end == "bake" else api.free(baked)
        name = action.name
        if end == "bake":
            assert f"kept as the action '{name}'" in adapters.result_of(baked).remarks(baked)[-1]
        assert baked.animation_data.action != action
        save()
        reopen(shot)
        assert keyframes(bpy.data.actions[name]) == keys

    def test_a_duplicate_with_its_own_copy_of_the_action(self, baked):
        baked.select_set(True)
        bpy.context.view_layer.objects.active = baked
        bpy.ops.object.duplicate()
        duplicate = bpy.context.object
        assert api.status(duplicate).state == "baked"
        api.free(duplicate)
        assert (duplicate.animation_data.action, len(bpy.data.actions)) == (None, 3)
        assert_plays(baked, 5)

    @pytest.mark.parametrize("how", ["cancelled", "killed", "saved and closed"])
    def test_the_action_plays_on_after_a_rebake_that_stops(self, baked, shot, how):
        folder = api.status(baked).folder
        run = start(baked, until=0)
        assert api.status(baked).state == "baking"
        if how == "killed":
            kill(run)
        elif how == "cancelled":
            cancel(run)
        else:
            save()
            reopen(shot)
            assert (api.status(sim()).state, api.status(sim()).can_resume) == ("partly baked", True)
            api.restore(sim())
        assert (api.status(sim()).state, api.status(sim()).folder) == ("baked", folder)
        assert_plays(sim(), 5)

    def test_bones_that_change_in_mid_bake_get_no_keys(self, baked):
        action, run = baked.animation_data.action, baking.BakeRun(baked)
        baked.scale = (2, 2, 2)
        with pytest.raises(api.InputError, match="scaled while it baked"):
            finish(run)
        assert (baked.animation_data.action, api.status(baked).state) == (action, "out of date")


class TestBake:
    def test_a_wander_is_one_file_goes_by_its_seed_and_lends_its_graph(
        self, baked, shot, monkeypatch
    ):
        """The second bake is a kilometre away, and on more threads."""
        assert not api.motion_report(baked).graph_cached
        api.update(baked, path=None, frame_end=300)
        takes = []
        for seed, threads, place in ((0, "1", 0), (0, "5", 1000), (1, "5", 0)):
            monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
            api.update(baked, seed=seed)
            baked.location = (place, -place, place)
            run = start(baked, until=0)
            while run.progress().phase in ("starting", "compiling", "baking"):
                assert run.poll()  # It waits at its gate, in the first phase that it announces.
                time.sleep(0.005)
            finish(run)
            takes.append(Bake(api.status(baked).folder).read_action()["root"])
            for head in (joints(baked, 300)[ROOT_BONE], api.read_frame(baked, 300)["position"][0]):
                np.testing.assert_allclose(head - baked.location, takes[-1][-1], atol=2e-3)
        assert takes[0].tobytes() == takes[1].tobytes() != takes[2].tobytes()
        assert api.motion_report(baked).graph_cached
        (folder,) = bake_folders(shot)
        assert {p.name for p in folder.iterdir()} == {
            "action.npz",
            "graph.npz",
            "bake.json",
            "bake.json.bak",
            "lock",
        }
        assert_plays(baked, 300)

    def test_a_frame(self, baked):
        before, now, after = (api.read_frame(baked, frame) for frame in (4, 5, 6))
        np.testing.assert_allclose(now["velocity"], (after["position"] - before["position"]) * 12)
        assert now["velocity"][0, 0] == pytest.approx(1.3, rel=0.2)
        assert (now["clip"], now["id"].tolist()) == ("walk", list(range(len(now["bone"]))))
        assert now["clip_frame"] in range(1, int(bpy.data.actions["walk"].frame_range[1]) + 1)

    def test_what_only_the_solver_can_refuse_is_bad_input_too(self, scene):
        obj = api.add("motion", obj=walker())
        obj.procanim_clips[0].loop = "no"
        walk = bpy.data.actions["walk"]
        walk.use_frame_range, walk.frame_start, walk.frame_end = True, 1, 8
        refused(obj, "'walk'.* a transition needs")
        assert api.status(obj).state == "not baked"

    def test_what_is_unmet_or_left_out_is_said_everywhere(self, character, shot, capfd):
        api.add_constraint(character, "position", 6, location=(0, 50, 0), name="Moon")
        library.add(character, bpy.data.actions.new("blank"))
        bpy.data.curves["Input"].splines[0].points[1].co.z = 3
        save()
        expected = ("Moon is not met", "'blank' is left out", "rises and falls by 3.00 m")
        for command, stream in (("bake", "err"), ("info", "out")):
            assert cli.main([command, str(shot)]) == 0
            said = getattr(capfd.readouterr(), stream)
            assert [text for text in expected if text not in said] == [], said
        cli.main(["info", str(shot), "--json"])
        report = api.Report.of(json.loads(capfd.readouterr().out)["simulations"][0]["report"])
        assert report == api.motion_report(sim())
        assert "Moon" in [outcome.name for outcome in report.unmet]


class TestBakeAll:
    def test_particles_meet_the_new_motion(self, shot):
        """They come first by name and by age, and hang in the air ahead of the character."""
        still = {"rate": 0, "burst": 1, "velocity": (0, 0, 0), "gravity": (0, 0, 0), "lifetime": 9}
        dust = api.add("emitter", name="Dust", **still)
        character, ball = CASES["motion"].build(), empty("Ball")
        dust.location = (0.55, 0, generated.figure().heads[0, 2])
        ball.parent, ball.parent_type, ball.parent_bone = character, "BONE", ROOT_BONE
        ball.empty_display_size = 0.3
        api.add_collider(ball, shape="sphere")
        api.bake()
        assert api.read_frame(dust, 12)["position"][0, 0] > 0.7
        assert api.status(dust).state == "baked"

        key(bpy.data.objects["Input"], "location", 1, (0, 3, 0))
        bpy.ops.procanim.bake_all()
        assert api.read_frame(dust, 12)["position"][0, 0] == pytest.approx(0.55)
        assert api.is_up_to_date(dust)

    def test_a_skinned_collider_orders_and_outdates_cloth(self, shot, bake_again):
        cloth = api.add("springs", obj=sheet("Cloth"))
        character = CASES["motion"].build()
        api.add_collider(api.add_mannequin(character), shape="mesh")
        before = fingerprint(cloth)
        assert graph.in_order(api.simulations()) == [character, cloth]
        assert side_by_side.Turns().next([cloth, character], []) == character

        bake_again(character)
        assert fingerprint(cloth) != before
        with sampler(cloth) as sample:
            arrays = sample.chunk(sample.job(1, 12), 0).arrays
        body = max(arrays.values(), key=np.size)
        assert np.linalg.norm((body[-1] - body[0]).mean(axis=0)) == pytest.approx(1.3 / 3, rel=0.3)

    def test_a_character_that_reaches_for_another_comes_after_it(self, character):
        other, hand = api.add("motion", obj=walker("Zed")), empty("Hand")
        hand.parent, hand.parent_type, hand.parent_bone = other, "BONE", ROOT_BONE
        api.add_constraint(character, "limb", 5, hand)
        assert graph.in_order([character, other]) == [other, character]


class TestSidebar:
    def test_train_needs_only_clips_and_a_click_corrects_it(self, scene):
        obj = walker(clips=("walk", "run", "walk_left", "run_right"), labelled=False)
        with pytest.raises(api.InputError, match="no clip has a word"):
            api.train(obj)
        for entry in obj.procanim_clips[:2]:
            library.add_mark(entry, entry.name, None, True)
        found = api.train(obj)
        whole = [(1, round(bpy.data.actions["walk_left"].frame_range[1]))]
        assert found["walk_left"] == {"run": [], "walk": whole}
        assert api.guesses(obj) == api.Guesses(found, [], stale=False)

        bpy.context.view_layer.objects.active = obj
        bpy.ops.procanim.judge_guess(clip="walk_left", word="walk", first=1, last=9, holds=False)
        assert (library.marks(obj)[-1].frames, library.marks(obj)[-1].holds) == ((1, 9), False)
        assert api.guesses(obj).stale

    def test_add_goes_on_the_selected_armature_and_curve(self, scene):
        obj, path = walker(), poly_line("Path", [(0, 0, 0), (5, 0, 0)])
        for each in (obj, path):
            each.select_set(True)
        bpy.ops.procanim.add(kind="motion")
        assert (api.simulations(), api.settings(obj)["path"]) == ([obj], path)

    def test_the_demands_rows_are_its_text(self, character):
        bpy.context.view_layer.objects.active = character
        for _ in range(3):
            bpy.ops.procanim.add_demand()
        bpy.ops.procanim.remove_demand(index=0)
        rows = store.stored(character)
        rows.last_0, rows.words_1 = 70, "run -run"
        assert api.settings(character)["annotations"] == "49-70 walk; 97-144 run -run"
        assert "both wants and forbids" in demand_rows.fault(character)
        assert (rows.first_1, rows.words_1) == (97, "run -run")
        refused(character, "both wants and forbids")

    def test_a_new_constraint_starts_where_the_character_is(self, baked):
        bpy.context.view_layer.objects.active = baked
        bpy.context.scene.frame_set(10)
        bpy.ops.procanim.add_motion_constraint(kind="placement")
        (made,) = api.constraints(baked)
        assert made.frame == 10
        assert made.target.location[:] == pytest.approx((*joints(baked)[ROOT_BONE][:2], 0))
        assert constraints.heading_of(np.array(made.target.matrix_basis)) == pytest.approx(
            0, abs=0.3
        )
