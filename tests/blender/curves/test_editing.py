"""Living with a typed curve: edits, going back, other kinds of F-curve, and refusals."""

import itertools

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.base import compat, key_arrays
from procanim_addon.core.curves.splines import TYPES
from support.curve_rig import evaluate, keyed, random_points
from support.helpers import go_to, python, reopen, save

POINTS = np.array([(1, 0), (9, 2), (20, -1), (26, 3), (37, 1), (44, 2), (50, 0)], float)
FRAMES = np.linspace(-20, 130, 301)
EVERYTHING = (
    *("co", "handle_left", "handle_right", "handle_left_type", "handle_right_type"),
    *("interpolation", "easing", "type", "amplitude", "period", "back"),
)


@pytest.fixture(autouse=True)
def _sixty_frames(scene):
    scene.frame_end = 60


def snapshot(obj):
    return list(obj.keys()), [
        (
            c.data_path,
            c.extrapolation,
            len(c.modifiers),
            [key_arrays.read(c, n).tolist() for n in EVERYTHING],
        )
        for c in compat.fcurves(obj)
    ]


def points_of(obj):
    return api.curve_info(obj, "location", 2).points.keyframe_points


def assert_is_curve_of(obj, curve, points, corners=()):
    """Assert that, after one update of the scene, the curve is these points converted afresh."""
    bpy.context.view_layer.update()
    values, info = evaluate(curve, FRAMES), api.curve_info(obj, "location", 2)
    fresh, expected = keyed(points)
    api.set_curve(fresh, "location", 2, info.kind, wrap=bool(info.period))
    api.set_continuity(fresh, "location", 2, frames=corners, continuity=0)
    np.testing.assert_allclose(values, evaluate(expected, FRAMES), atol=1e-5)
    assert obj.matrix_world.translation.z == pytest.approx(
        expected.evaluate(bpy.context.scene.frame_current), abs=1e-5
    )


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("kind", TYPES)
def test_the_curve_follows_moved_inserted_and_deleted_keys(kind, wrap):
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, kind, wrap=wrap)
    api.set_continuity(obj, "location", 2, frames=26, continuity=0)
    go_to(14)
    points = POINTS.copy()

    points_of(obj)[3].co = points[3] = (15, 4)  # Past its neighbour, and still a corner.
    assert_is_curve_of(obj, curve, points, 15)

    obj.location.z = 7
    obj.keyframe_insert("location", index=2, frame=31)
    points = np.vstack([points, (31, 7)])
    assert_is_curve_of(obj, curve, points, 15)

    obj.location.z = 5
    obj.keyframe_insert("location", index=2, frame=1)
    points[0, 1] = 5
    assert_is_curve_of(obj, curve, points, 15)

    points_of(obj).remove(points_of(obj)[1])
    assert_is_curve_of(obj, curve, np.delete(points, 1, axis=0), 15)


def test_a_script_can_edit_a_key_and_go_straight_to_a_frame():
    obj, _ = keyed(POINTS)
    api.set_curve(obj, "location", 2, "b_spline")
    go_to(2)
    for key in points_of(obj):
        key.co.y = 3
    go_to(15)
    assert obj.location.z == pytest.approx(3)


@pytest.mark.parametrize("kind", ["bezier", "b_spline"])
def test_moving_the_generated_keys_moves_the_points(kind):
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, kind)
    curve.keyframe_points[-1].co.x += 4
    shifts = [0, 0, 0, 0, 4 / 3, 8 / 3, 4] if kind == "bezier" else [0] * 6 + [4]
    assert_is_curve_of(obj, curve, POINTS + np.outer(shifts, (1, 0)))


@pytest.mark.parametrize("kind", ["bezier", "b_spline"])
def test_stretching_the_generated_curve_stretches_every_point(kind):
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, kind)
    key_arrays.write(curve, co=key_arrays.read(curve, "co") * (2, -1) + (9, 1))
    curve.id_data.update_tag()
    assert_is_curve_of(obj, curve, POINTS * (2, -1) + (9, 1))


def test_keys_replaced_on_the_generated_curve_become_points():
    points = np.column_stack([np.arange(1, 60, 10), [0, 2, 0, 2, 0, 1]])
    obj, curve = keyed(points)
    api.set_curve(obj, "location", 2, "b_spline")
    for row in (2, 3):
        points[row, 1] = 7
        curve.keyframe_points.insert(*points[row])
    assert_is_curve_of(obj, curve, points)


@pytest.mark.parametrize("kind", ["b_spline", "natural"])
def test_a_key_pasted_from_a_generated_curve_is_a_new_point(kind):
    source, generated = keyed(POINTS)
    api.set_curve(source, "location", 2, "b_spline")
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, kind)
    curve.keyframe_points.insert(70, 1).period = generated.keyframe_points[3].period
    assert_is_curve_of(obj, curve, np.vstack([POINTS, (70, 1)]))


def test_a_locked_channel_waits_until_it_is_unlocked():
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, "b_spline")
    curve.lock, points_of(obj)[0].co.y = True, 4
    api.refresh_curves()
    assert (curve.evaluate(1), "locked" in api.curve_info(curve).problem) == (0, True)
    curve.lock = False
    api.refresh_curves()
    assert curve.evaluate(1) == 4


@pytest.mark.parametrize(("kind", "closing"), [("natural", []), ("b_spline", [(61, 0)])])
def test_an_edit_to_the_seams_last_key_is_one_to_the_first(kind, closing):
    obj, curve = keyed([*POINTS, *closing])
    api.set_curve(obj, "location", 2, kind, wrap=True)
    points_of(obj)[-1].co.y = 2
    assert_is_curve_of(obj, curve, np.vstack([(1, 2), POINTS[1:]]))


def test_a_dragged_handle_goes_back():
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, "natural")
    curve.keyframe_points[2].handle_right.y = 9
    assert_is_curve_of(obj, curve, POINTS)


def hand_made():
    obj, curve = keyed(np.vstack([POINTS, (61, 4)]))
    points = curve.keyframe_points
    points[1].handle_left_type = points[1].handle_right_type = "FREE"
    points[1].handle_right = (11, 6)
    points[2].interpolation, points[2].easing, points[2].amplitude = "ELASTIC", "EASE_IN", 2
    points[3].interpolation, points[4].type = "CONSTANT", "BREAKDOWN"
    curve.extrapolation = "LINEAR"
    curve.update()
    return obj, curve


def test_changing_type_never_drifts_and_going_back_restores_everything(shot):
    obj, curve = hand_made()
    before, seen = snapshot(obj), {}
    for pair in itertools.permutations(itertools.product(TYPES, [False, True]), 2):
        for kind, wrap in pair:
            api.set_curve(obj, "location", 2, kind, wrap=wrap)
            values = evaluate(curve, FRAMES[::10]).tolist()
            assert seen.setdefault((kind, wrap), values) == values
    save()
    reopen(shot)
    obj = bpy.data.objects["Empty"]
    api.set_curve(obj, "location", 2, "blender")
    assert snapshot(obj) == before
    assert not obj.animation_data.action.keys()


@pytest.mark.parametrize("kind", ["natural", "bezier"])
def test_going_back_keeps_the_edits(kind):
    obj, curve = hand_made()
    api.set_curve(obj, "location", 2, kind)
    points_of(obj)[1].co.y += 1
    points_of(obj).insert(5, 5)
    api.set_curve(obj, "location", 2, None)
    new, moved = curve.keyframe_points[1:3]
    assert (tuple(new.co), new.handle_left_type) == ((5, 5), "AUTO_CLAMPED")
    assert (tuple(moved.co), tuple(moved.handle_right)) == ((9, 3), (11, 7))


def test_keys_viewed_in_place_equal_keys_read_one_by_one(monkeypatch):
    def converted():
        obj, _ = hand_made()
        steps = [snapshot(obj)]
        for kind in ("natural", "b_spline", None):
            api.set_curve(obj, "location", 2, kind, wrap=True)
            steps.append(snapshot(obj))
        return steps

    in_place = converted()
    assert key_arrays.layout_holds
    monkeypatch.setattr(key_arrays, "layout_holds", False)
    assert converted() == in_place


def test_undo():
    obj, _ = keyed(POINTS)
    before = snapshot(obj)
    bpy.ops.ed.undo_push()
    api.set_curve(obj, "location", 2, "b_spline")
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert snapshot(bpy.data.objects["Empty"]) == before
    bpy.ops.ed.redo()
    obj = bpy.data.objects["Empty"]
    points_of(obj)[0].co.y = 1
    assert_is_curve_of(obj, compat.fcurves(obj)[0], np.vstack([(1, 1), POINTS[1:]]))


def a_bone():
    bpy.ops.object.armature_add()
    bone = bpy.context.object.pose.bones[0]
    bone["grip"] = 0.0
    return bone, '["grip"]'


def a_shape_key():
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.shape_key_add()
    return bpy.context.object.shape_key_add(), "value"


def a_material():
    bpy.ops.mesh.primitive_cube_add()
    material = bpy.data.materials.new("Paint")
    bpy.context.object.data.materials.append(material)
    return compat.node_tree(material).nodes["Principled BSDF"].inputs["Roughness"], "default_value"


def a_camera():
    bpy.ops.object.camera_add()
    return bpy.context.object.data, "shift_x"


def a_flock():
    return api.add("flock", count=3).procanim.flock, "cohesion"


@pytest.mark.parametrize("make", [a_bone, a_shape_key, a_material, a_camera, a_flock])
def test_any_f_curve(make):
    target, path = make()
    for frame, value in ((1, 0.0), (11, 0.6), (21, 0.0), (31, 0.0)):
        target.__setitem__("grip", value) if "[" in path else setattr(target, path, value)
        target.keyframe_insert(path, frame=frame)
    api.set_curve(target, path, kind="b_spline")
    go_to(11)
    assert target.path_resolve(path) == pytest.approx(0.4)
    points = api.curve_info(target, path).points
    assert points.is_valid
    assert target.id_data.path_resolve(points.data_path) == pytest.approx(0.6)
    points.keyframe_points[1].co.y = 0.9
    bpy.context.view_layer.update()
    assert target.path_resolve(path) == pytest.approx(0.6)


def test_a_renamed_bone_keeps_its_curve_type():
    bone, _ = a_bone()
    for frame, value in POINTS:
        bone.location.y = value
        bone.keyframe_insert("location", index=1, frame=frame)
    api.set_curve(bone, "location", kind="b_spline")
    go_to(3)
    bone.bone.name = "Renamed"
    bpy.context.view_layer.update()
    assert (
        key_arrays.read(api.curve_info(bone, "location", 1).points, "co").tolist()
        == POINTS.tolist()
    )


def test_a_bone_renamed_and_keyed_at_once_keeps_its_curve_type():
    bone, _ = a_bone()
    for frame in (1, 10, 20):
        bone.keyframe_insert("location", index=1, frame=frame)
    api.set_curve(bone, "location", kind="b_spline")
    bone.bone.name = "Renamed"
    bone.keyframe_insert("location", index=1, frame=30)
    api.set_curve(bone, "location", kind=None)
    [curve] = compat.fcurves(bone.id_data)
    assert [key.co.x for key in curve.keyframe_points] == [1, 10, 20, 30]


def test_bones_that_swap_names_keep_their_own_types():
    bpy.ops.object.armature_add(enter_editmode=True)
    bpy.ops.armature.bone_primitive_add()
    bpy.ops.object.mode_set(mode="OBJECT")
    bones = list(bpy.context.object.pose.bones)
    for bone, kind in zip(bones, ("b_spline", "natural"), strict=True):
        for frame in (1, 10, 20):
            bone.keyframe_insert("location", index=1, frame=frame)
        api.set_curve(bone, "location", kind=kind)
    api.refresh_curves()
    names = [bone.name for bone in bones]
    bones[0].name = "Spare"
    bones[1].name, bones[0].name = names
    api.refresh_curves()
    assert [api.curve_info(bone, "location", 1).kind for bone in bones] == ["b_spline", "natural"]


def test_two_slots_of_one_action_keep_their_own_types():
    first, _ = keyed(POINTS)
    second = bpy.data.objects.new("Second", None)
    second.animation_data_create().action = first.animation_data.action
    second.animation_data.action_slot = first.animation_data.action.slots.new("OBJECT", "Second")
    second.keyframe_insert("location", index=2)
    api.set_curve(first, "location", 2, "b_spline")
    assert api.curve_info(second, "location", 2) is None
    api.set_curve(second, "location", 2, "natural")
    assert api.curve_info(first, "location", 2).kind == "b_spline"


def test_deleting_either_channel_leaves_nothing_broken():
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, "bezier")
    siblings = next(iter(compat.curves_by_slot(curve.id_data).values()))
    values = evaluate(curve, FRAMES)
    siblings.remove(api.curve_info(curve).points)
    api.refresh_curves()
    assert api.curve_info(curve) is None
    np.testing.assert_array_equal(evaluate(curve, FRAMES), values)
    api.set_curve(curve, kind="b_spline")
    siblings.remove(curve)
    api.refresh_curves()
    assert snapshot(obj) == ([], [])


def test_a_typed_leader_outdates_and_steers_its_flock():
    leader, _ = keyed([(1, 0), (20, 6), (40, 0), (60, 0)])
    flock = api.add("flock", count=1, leader=leader, spawn_radius=0, follow_gain=80, max_force=1e3)
    api.bake(flock)
    before = api.read_frame(flock, 21)["position"][0, 2]
    api.set_curve(leader, "location", 2, "b_spline")
    assert api.status(flock).state == "out of date"
    api.bake(flock)
    assert api.read_frame(flock, 21)["position"][0, 2] == pytest.approx(before - 2, abs=0.5)


def test_it_plays_without_the_add_on(shot):
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, "b_spline", wrap=True)
    save()
    source = """
        import bpy, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(77, subframe=0.25)
        print("AT", bpy.data.objects["Empty"].location.z, flush=True)
    """
    height = python(source, shot, addon=False).partition("AT ")[2].split()[0]
    assert float(height) == pytest.approx(curve.evaluate(17.25), abs=1e-5)


def test_a_scene_without_typed_curves_has_no_handler():
    def listening():
        listeners = [*bpy.app.handlers.depsgraph_update_pre, *bpy.app.handlers.frame_change_pre]
        return any("curves" in listener.__module__ for listener in listeners)

    obj, _ = keyed(POINTS)
    assert not listening()
    api.set_curve(obj, "location")
    assert listening()
    api.set_curve(obj, "location", kind=None)
    assert not listening()


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda c: setattr(c, "lock", True), {}, r"'location\[2\]': the channel is locked"),
        (lambda c: c.keyframe_points.clear(), {}, "has no keys"),
        (lambda c: c.keyframe_points.insert(70, 1), {"wrap": True}, "frame 70 is outside the 60"),
        (
            lambda c: setattr(c.modifiers.new("CYCLES"), "mode_after", "REPEAT_OFFSET"),
            {"wrap": True},
            "simply repeat",
        ),
        (lambda c: c.modifiers.new("NOISE"), {"wrap": True}, "must come first"),
        (lambda c: setattr(c.keyframe_points[1], "co", (1, 1)), {}, "two keys at frame 1"),
        (lambda c: None, {"kind": "catmul_rom"}, "Did you mean 'catmull_rom'"),
        (lambda c: None, {"tension": -1}, "tension cannot be -1"),
        (lambda c: None, {"index": 1}, r"no keys on location\[1\]"),
    ],
)
def test_a_refusal_leaves_every_channel_as_it_was(spoil, options, message):
    obj, curve = keyed(POINTS)
    compat.ensure_fcurve(obj, "location", 0).keyframe_points.insert(1, 1)
    spoil(curve)
    before = snapshot(obj)
    with pytest.raises(api.InputError, match=message):
        api.set_curve(obj, "location", **{"kind": "b_spline"} | options)
    assert snapshot(obj) == before


def test_a_linked_channel_is_refused(shot):
    keyed(POINTS)
    save()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.link(directory=f"{shot}/Object/", filename="Empty")
    with pytest.raises(api.InputError, match="linked from another file"):
        api.set_curve("Empty", "location")


@pytest.mark.parametrize("path", ["hide_render", "lock_location"])
def test_a_switch_cannot_be_a_curve(path):
    obj, _ = keyed(POINTS)
    obj.keyframe_insert(path)
    with pytest.raises(api.InputError, match="on and off"):
        api.set_curve(obj, path)


def test_a_key_inserted_outside_the_wrap_is_reported_until_it_is_gone():
    obj, curve = keyed(POINTS)
    api.set_curve(obj, "location", 2, "natural", wrap=True)
    obj.keyframe_insert("location", index=2, frame=90)
    bpy.context.view_layer.update()
    assert "frame 90 is outside" in api.curve_info(curve).problem
    with pytest.raises(api.InputError, match="frame 90 is outside"):
        api.sample_curve(curve, density=2)
    obj.keyframe_delete("location", index=2, frame=90)
    assert_is_curve_of(obj, curve, POINTS)
    assert not api.curve_info(curve).problem


def test_a_continuity_that_the_type_lacks_is_refused():
    obj, _ = keyed(random_points(5, 0))
    api.set_curve(obj, "location")
    with pytest.raises(api.InputError, match="Catmull-Rom curve cannot be C2"):
        api.set_continuity(obj, "location", frames=1, continuity=2)


def test_the_viewport_operator_converts_a_whole_property():
    obj, curve = keyed(POINTS)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.procanim.set_curve(data_path="location", kind="catmull_rom", tension=0.2)
    bpy.ops.procanim.set_curve(data_path="location", kind="bezier")
    assert (api.curve_info(curve).kind, api.curve_info(curve).tension) == (
        "bezier",
        pytest.approx(0.2),
    )


def test_the_bouncing_ball_turns_sharply_on_the_floor():
    curve = api.curve_info(api.add_demo("bouncing_ball"), "location", 2).points
    before, at, after = evaluate(curve, [24.9, 25, 25.1])
    assert min(before - at, after - at) > 0.04
    assert evaluate(curve, np.arange(1, 96, 0.1)).min() == pytest.approx(at)
