"""Clips as actions: reading, writing and importing them, and the list that holds them."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from procanim_addon import api
from procanim_addon.blender.base import compat
from procanim_addon.blender.base.placement import world_matrix
from procanim_addon.blender.characters import actions, library, rig
from procanim_addon.core.characters import angles, quaternions
from procanim_addon.core.characters.clips import Mark
from procanim_addon.core.characters.skeleton import Skeleton
from support import humanoids, mocap
from support.helpers import go_to, reopen, save
from support.humanoids import CMU, MIXAMO, PLAIN, RIGIFY, UNREAL, bvh, motion

pytestmark = [pytest.mark.usefixtures("scene"), pytest.mark.each_bpy]

MODES = ("QUATERNION", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX", "AXIS_ANGLE")
SECONDS = np.arange(31) / 60  # Thirteen frames at 24 fps.


def write(folder, name, figure=PLAIN, seconds=SECONDS, t_pose=0, **options):
    skeleton = figure.skeleton()
    root, rotations = motion(skeleton, seconds)
    root, rotations = (np.concatenate([x[[0] * t_pose], x]) for x in (root, rotations))
    rotations[:t_pose] = quaternions.IDENTITY
    path = folder / f"{name}.bvh"
    path.write_text(bvh(skeleton, root, rotations, **options))
    return path


def expected(figure=PLAIN, fps=24, seconds=0.5):
    """Return where `write` put the joints, by name."""
    skeleton = figure.skeleton()
    heads = skeleton.pose(*motion(skeleton, np.arange(int(seconds * fps) + 1) / fps)).heads
    return dict(zip(skeleton.names, heads.swapaxes(0, 1), strict=True))


def evaluated(obj, action, frames=None):
    """Return where Blender itself puts the joints in the world, by name."""
    actions.play(obj, action)
    rows = []
    for frame in frames or range(1, round(action.frame_range[1]) + 1):
        go_to(frame)
        rows.append([obj.matrix_world @ bone.head for bone in obj.pose.bones])
    return dict(zip(obj.pose.bones.keys(), np.swapaxes(rows, 0, 1), strict=True))


def assert_joints(found, wanted, tolerance=1e-3):
    for name, positions in wanted.items():
        np.testing.assert_allclose(found[name], positions, atol=tolerance, err_msg=name)


def artists_rig(figure, mixamo_like=False, connect=False):
    """Add a rig with rolled bones in every rotation mode.

    A Mixamo-like one is modelled lying down in centimetres, and its object stands it up.
    """
    shape = figure.turned(humanoids.Y_UP).scaled(100) if mixamo_like else figure
    obj = bpy.data.objects.new("Hero", bpy.data.armatures.new("Hero"))
    bpy.context.scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    for index, (name, parent, head, tail) in enumerate(zip(*shape.bones, strict=True)):
        bone = obj.data.edit_bones.new(name)
        bone.head, bone.tail, bone.roll = head, tail, index
        if parent >= 0:
            bone.parent = obj.data.edit_bones[shape.names[parent]]
            bone.use_connect = connect and (bone.parent.tail - bone.head).length < 1e-3
    bpy.ops.object.mode_set(mode="OBJECT")
    for index, bone in enumerate(obj.pose.bones):
        bone.rotation_mode = MODES[index % len(MODES)]
    if mixamo_like:
        obj.rotation_euler.x, obj.scale = np.pi / 2, (0.01,) * 3
    return obj


def strolling(obj, name="Stroll", seconds=np.arange(13) / 24):  # noqa: B008
    skeleton = rig.skeleton_of(obj)
    return actions.write_action(obj, skeleton, name, *motion(skeleton, seconds), 1)


def as_read(obj, action):
    skeleton = rig.skeleton_of(obj)
    clip = actions.read_clip(obj, skeleton, action)
    heads = skeleton.pose(clip.root, clip.rotations).heads + world_matrix(obj).translation
    return dict(zip(skeleton.names, heads.swapaxes(0, 1), strict=True))


def imported(source, *arguments, **options):
    notes = []
    return api.import_clips(source, *arguments, notify=notes.append, **options), notes


def names(obj):
    return [clip.name for clip in api.clips(obj)]


def inventory():
    kinds = ("objects", "armatures", "actions", "meshes", "materials", "collections", "scenes")
    return {kind: set(getattr(bpy.data, kind).keys()) for kind in kinds}


@pytest.mark.parametrize("mode", MODES)
def test_angles_stay_continuous_through_gimbal_lock_and_whole_turns(mode):
    for axis in (*np.eye(3), np.array([0.6, 0.64, 0.48])):
        q = quaternions.about(axis, np.linspace(0.01, 14, 700))
        values = angles.from_quaternions(mode, q * np.resize([1, -1, -1], 700)[:, None])
        assert quaternions.angle_between(angles.to_quaternions(mode, values), q).max() < 1e-7
        assert np.abs(np.diff(values, axis=0)).max() < 0.6


@pytest.mark.parametrize("figure", [MIXAMO, UNREAL, RIGIFY], ids=["mixamo", "unreal", "rigify"])
def test_a_written_action_plays_in_blender_as_it_was_meant_and_reads_back(figure):
    obj = artists_rig(figure, mixamo_like=True, connect=True)
    obj.data.bones[figure.roles["head"]].use_inherit_rotation = False
    obj.data.bones[figure.roles["root"]].use_local_location = figure is RIGIFY
    obj.pose.bones[0].location, obj.pose.bones[-1].scale = (5, 6, 7), (2, 2, 2)
    obj.pose.bones[0].rotation_quaternion = (0.5, 0.5, 0.5, 0.5)
    skeleton = rig.skeleton_of(obj)
    assert {role: skeleton.names[bone] for role, bone in skeleton.roles.items()} == figure.roles
    assert skeleton.leg_length == pytest.approx(figure.skeleton().leg_length, abs=1e-4)
    root, rotations = motion(skeleton, np.arange(6) / 3)
    action = actions.write_action(obj, skeleton, "Stroll", root, rotations, 1)
    assert obj.animation_data is None
    meant = skeleton.pose(root, rotations).heads.swapaxes(0, 1)
    assert_joints(evaluated(obj, action), dict(zip(skeleton.names, meant, strict=True)), 1e-4)
    clip = actions.read_clip(obj, skeleton, action)
    assert quaternions.angle_between(clip.rotations, rotations).max() < 1e-5
    np.testing.assert_allclose(clip.root, root, atol=1e-5)


def test_a_connected_pelvis_travels_on_the_bone_above_it():
    tails = UNREAL.tails.copy()
    tails[0] = UNREAL.heads[1]
    obj = artists_rig(replace(UNREAL, tails=tails), connect=True)
    assert obj.data.bones["pelvis"].use_connect
    assert_joints(evaluated(obj, strolling(obj)), expected(UNREAL))


def test_sparse_keys_on_a_root_bone_and_on_the_object_are_read_as_blender_plays_them(scene):
    obj, holder = artists_rig(UNREAL, mixamo_like=True), bpy.data.objects.new("Holder", None)
    scene.collection.objects.link(holder)
    obj.parent, holder.location, holder.rotation_euler.z, holder.scale = (
        holder,
        (3, 1, 0),
        1,
        [2] * 3,
    )
    random = np.random.default_rng(0)
    for frame in (3, 7, 12):
        obj.location, obj.rotation_euler.z = random.normal(size=3), random.normal()
        obj.pose.bones["root"].location = random.normal(size=3) * 50
        for owner, name in (
            (obj, "location"),
            (obj, "rotation_euler"),
            (obj.pose.bones[0], "location"),
        ):
            owner.keyframe_insert(name, frame=frame)
        for bone in obj.pose.bones[:12]:
            name = f"rotation_{bone.rotation_mode.lower()}"
            name = name if hasattr(bone, name) else "rotation_euler"
            getattr(bone, name)[1] = random.normal()
            bone.keyframe_insert(name, index=1, frame=frame)
    action = obj.animation_data.action
    compat.fcurves(obj)[0].modifiers.new("NOISE")
    played = evaluated(obj, action, range(3, 13))
    go_to(5)
    digest = library.keys_digest(obj, action)
    assert_joints(played, as_read(obj, action), 1e-4)
    assert (scene.frame_current, library.keys_digest(obj, action)) == (5, digest)


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="Actions have no slots yet")
def test_of_several_slots_the_armatures_own_is_read():
    obj, other = artists_rig(PLAIN), artists_rig(PLAIN)
    other.keyframe_insert("location", frame=1)
    action = other.animation_data.action
    for owner, height in ((other, 5), (obj, 2)):
        owner.animation_data_create().action = action
        for frame in (1, 2):
            owner.pose.bones["Hips"].location.y = height * (frame - 1)
            owner.pose.bones["Hips"].keyframe_insert("location", frame=frame)
    obj.animation_data.action = None
    assert len(action.slots) == 2
    assert as_read(obj, action)["Hips"][1, 2] == pytest.approx(3, abs=1e-3)
    assert evaluated(obj, action)["Hips"][1, 2] == pytest.approx(3, abs=1e-3)


@pytest.mark.parametrize("scale", [(1, 1, 2), (-1, 1, 1), (-1, -1, -1), (0, 0, 0)])
def test_an_uneven_or_negative_scale_is_refused(tmp_path, scale):
    obj = artists_rig(PLAIN)
    obj.scale = scale
    with pytest.raises(api.InputError, match=r"'Hero'.*uneven, negative or zero"):
        api.import_clips(write(tmp_path, "walk"), obj)


@pytest.mark.parametrize(
    ("unit", "axes", "t_pose"),
    [(0.01, humanoids.Y_UP, 1), (1, Rotation.identity(), 0), (0.0254, humanoids.Y_UP, 3),
     (0.056444, Rotation.from_euler("y", 90, degrees=True), 1)],
)  # fmt: skip
def test_a_bvh_comes_in_metres_z_up_at_the_scenes_rate_without_its_t_pose(
    tmp_path, unit, axes, t_pose
):
    obj, notes = imported(write(tmp_path, "walk", unit=unit, axes=axes, t_pose=t_pose))
    (clip,) = api.clips(obj)
    assert (clip.name, clip.frames, clip.fps, notes) == ("walk", (1, 13), 24, [])
    np.testing.assert_allclose(
        [obj.data.bones[n].head_local for n in PLAIN.names], PLAIN.heads, atol=1e-4
    )
    assert_joints(evaluated(obj, clip.action), expected())


def test_a_clip_that_eases_out_of_a_t_pose_keeps_it(tmp_path):
    skeleton = PLAIN.skeleton()
    root, rotations = motion(skeleton, SECONDS)
    rotations = quaternions.slerp(quaternions.IDENTITY, rotations, np.linspace(0, 1, 31)[:, None])
    (tmp_path / "rise.bvh").write_text(bvh(skeleton, root, rotations))
    obj = api.import_clips(tmp_path)
    assert_joints(evaluated(obj, api.clips(obj)[0].action, [1]), {"LeftHand": [(0.72, 0, 1.44)]})


def test_an_unknown_unit_is_reported_and_scale_settles_it(tmp_path):
    path = write(tmp_path, "walk", unit=0.003)
    obj, (note,) = imported(path)
    assert "'walk'" in note
    assert "scale" in note
    assert rig.skeleton_of(obj).leg_length == pytest.approx(0.85)
    obj, notes = imported(path, scale=0.006)
    assert not notes
    assert rig.skeleton_of(obj).leg_length == pytest.approx(1.7)


def test_a_figure_that_crawls_is_not_stood_up_but_one_captured_z_up_is(tmp_path):
    skeleton = PLAIN.skeleton()
    root, rotations = motion(skeleton, SECONDS)
    tip = quaternions.about(np.eye(3)[0], np.pi / 2)
    rotations[:, 0] = quaternions.product(tip, rotations[:, 0] * (1, 1, 1, 0))
    rotations = quaternions.unit(rotations)
    (tmp_path / "crawl.bvh").write_text(bvh(skeleton, root * (1, 1, 0.3), rotations))
    (tmp_path / "z.bvh").write_text(bvh(skeleton, quaternions.rotate(tip, root), rotations))
    obj = api.import_clips(tmp_path)
    crawl, upright = (as_read(obj, clip.action)["Head"][:, 2] for clip in api.clips(obj))
    assert crawl.max() < 0.6
    assert upright.min() > 1.5


def test_a_rest_pose_with_every_bone_along_one_axis_is_taken_from_the_frames(tmp_path):
    true = PLAIN.skeleton()
    ways = true.tails - true.heads
    laid = quaternions.between(ways, np.eye(3)[0])
    heads = true.heads.copy()
    for bone, parent in enumerate(true.parents[1:], 1):
        offset = true.heads[bone] - true.heads[parent]
        heads[bone] = heads[parent] + quaternions.rotate(laid[parent], offset)
    heap = Skeleton(
        true.names, true.parents, heads, heads + quaternions.rotate(laid, ways), true.roles
    )
    for name, seconds in (("a", SECONDS + 1), ("b", SECONDS)):
        root, rotations = motion(true, seconds)
        orientations = quaternions.product(
            true.pose(root, rotations).orientations, quaternions.inverse(laid)
        )
        (tmp_path / f"{name}.bvh").write_text(bvh(heap, root, heap.local(orientations)))
    obj, (note,) = imported(tmp_path)
    assert "'a' has no true rest pose" in note
    assert_joints(as_read(obj, api.clips(obj)[1].action), expected(), 0.04)


def test_true_speed_is_kept_when_the_scenes_rate_changes(scene, tmp_path):
    scene.render.fps = 60
    obj = api.import_clips(write(tmp_path, "walk"))
    scene.render.fps = 24
    action = api.clips(obj)[0].action
    assert_joints(as_read(obj, action), expected())
    assert actions.read_clip(obj, rig.skeleton_of(obj), action).frames[[0, 2, -1]].tolist() == [
        1,
        6,
        31,
    ]


def test_a_cycle_still_ends_as_it_starts_at_another_rate(tmp_path):
    obj = api.import_clips(write(tmp_path, "cycle", seconds=np.sin(np.arange(33) * np.pi / 16) / 9))
    hand = as_read(obj, api.clips(obj)[0].action)["LeftHand"]
    np.testing.assert_allclose(hand[0], hand[-1], atol=1e-5)


def directions(joints, figure):
    ends = [("hip", "knee"), ("knee", "foot"), ("shoulder", "elbow"), ("elbow", "hand")]
    bones = [
        [figure.roles[f"{side}_{p}"] for p in pair] for pair in ends for side in ("left", "right")
    ]
    return np.array([quaternions.unit(joints[lower] - joints[upper]) for upper, lower in bones])


@pytest.mark.parametrize(
    "rename", ["Take_{}".format, lambda name: f"b{sum(name.encode())}{name[::-1]}"]
)
def test_the_artists_rig_may_have_other_lengths_names_rolls_and_rest_pose(tmp_path, rename):
    own = MIXAMO.scaled(np.array([0.6, 0.6, 0.5])).arms_lowered(50)
    own = own.turned(Rotation.from_euler("z", 2))
    obj = artists_rig(own, mixamo_like=True)
    source = MIXAMO.renamed(lambda name: rename(name.removeprefix("mixamorig:")))
    before = strolling(obj)
    actions.play(obj, before)
    assert imported(write(tmp_path, "walk", source), obj) == (obj, [])
    assert obj.animation_data.action == before
    played, wanted = evaluated(obj, api.clips(obj)[0].action), expected(MIXAMO)
    np.testing.assert_allclose(directions(played, own), directions(wanted, own), atol=1e-3)
    for finger in ("Thumb", "Index", "Ring"):
        a, b = (f"mixamorig:LeftHand{finger}{n}" for n in (1, 2))
        ways = [quaternions.unit(joints[b] - joints[a]) for joints in (played, wanted)]
        np.testing.assert_allclose(*ways, atol=2e-3)
    np.testing.assert_allclose(
        played["mixamorig:LeftFoot"], wanted["mixamorig:LeftFoot"] / 2, atol=0.015
    )


def test_another_hierarchy_is_carried_over_only_on_request(tmp_path):
    obj, path = artists_rig(UNREAL, mixamo_like=True), write(tmp_path, "walk", CMU)
    with pytest.raises(api.InputError, match=r"'walk.bvh'.*another hierarchy.*any_hierarchy"):
        api.import_clips(path, obj)
    _, (note,) = imported(path, obj, any_hierarchy=True)
    assert "only the rig has stay at rest" in note
    played = evaluated(obj, api.clips(obj)[0].action)
    np.testing.assert_allclose(
        directions(played, UNREAL), directions(expected(CMU), CMU), atol=1e-3
    )


def test_an_armature_with_no_bones_gets_those_of_the_files(tmp_path):
    obj = api.add("motion")
    obj.rotation_euler.x, obj.scale = 1, (2, 2, 2)
    assert imported(write(tmp_path, "walk"), obj) == (obj, [])
    assert (len(bpy.data.objects), len(bpy.data.armatures)) == (1, 1)
    assert_joints(evaluated(obj, bpy.data.actions["walk"]), expected())


def test_the_new_rig_is_the_one_that_most_files_have(tmp_path):
    write(tmp_path, "a_other", CMU)
    write(tmp_path, "b_fingers", humanoids.DRESSED)
    write(tmp_path, "c_tall", PLAIN.scaled(1.2))
    write(tmp_path, "d")
    write(tmp_path, "e")
    obj, notes = imported(tmp_path)
    assert names(obj) == ["b_fingers", "c_tall", "d", "e"]
    assert sorted(obj.data.bones.keys()) == sorted(PLAIN.names)
    assert "'a_other.bvh'" in notes[0]
    assert "another hierarchy" in notes[0]
    assert "'b_fingers.bvh': bones that the rig lacks are left out (" in notes[1]
    assert len(notes) == 2
    assert_joints(as_read(obj, api.clips(obj)[1].action), expected())


def test_each_bad_file_is_named_and_the_others_load(tmp_path):
    good = write(tmp_path, "good").read_text()
    lines = good.splitlines(keepends=True)
    arm = PLAIN.skeleton()
    arm = Skeleton(("A", "B"), np.array([-1, 0]), arm.heads[:2], arm.tails[:2], {})
    still = np.tile(quaternions.IDENTITY, (5, 2, 1))
    bad = {
        "rows.bvh": ("".join(lines[:-5]), "ends after 26 of its 31 frames"),
        "row.bvh": (good[:-40], "ends after 30 of its 31 frames"),
        "header.bvh": (good[:500], "cut short"),
        "empty.bvh": ("", "not a BVH file"),
        "page.bvh": ("<html>Not found</html>", "not a BVH file"),
        "nan.bvh": (good.rsplit(" ", 1)[0] + " nan", f"line {len(lines)} has 'nan'"),
        "wide.bvh": (good.rstrip() + " 1", f"line {len(lines)} has 67 numbers"),
        "brace.bvh": (good.replace("}", "", 1), "has 'MOTION' where"),
        "time.bvh": (good.replace("0.016667", "0"), "Frame Time is 0"),
        "pose.bvh": (write(tmp_path, "pose", seconds=SECONDS[:1]).read_text(), "only one frame"),
        "t.bvh": (
            write(tmp_path, "t", seconds=SECONDS[:1], t_pose=1).read_text(),
            "one frame after",
        ),
        "arm.bvh": (bvh(arm, np.zeros((5, 3)), still), "hierarchy of 2 bones"),
        "text.fbx": ("no FBX at all", "no FBX file"),
        "text.glb": ("no glTF at all", "no glTF file"),
        "notes.txt": (good, "not a BVH, FBX or glTF file"),
    }
    for name, (text, _) in bad.items():
        (tmp_path / name).write_text(text)
    paths, before = [tmp_path / name for name in (*bad, "gone.bvh")], inventory()
    with pytest.raises(api.InputError, match=r"(?s)'rows.bvh'.*'gone.bvh'.*no such file"):
        api.import_clips(paths)
    assert inventory() == before
    obj, notes = imported([*paths[:-1], tmp_path / "good.bvh"])
    assert names(obj) == ["good"]
    for note, (name, (_, cause)) in zip(notes, bad.items(), strict=True):
        assert f"'{name}'" in note
        assert cause in note


def test_bvh_files_may_be_laid_out_in_other_ways(tmp_path):
    text = write(tmp_path, "plain").read_text()
    forms = {
        "windows.BVH": "\ufeff" + text.replace("\n", "\r\n").replace(" ", "\t"),
        "braces.bvh": text.replace("\n{", " {")
        .replace("}\n}", "} }")
        .replace("Frames:", "Frames :"),
        "lower.bvh": "# Exported\n" + text.lower().replace("0.016667", "0.0167"),
    }
    for name, form in forms.items():
        (tmp_path / name).write_bytes(form.encode())
    obj, notes = imported(tmp_path)
    assert len(names(obj)) == 4
    assert not notes
    for clip in api.clips(obj):
        assert_joints(
            {n.lower(): v for n, v in as_read(obj, clip.action).items()},
            {"lefthand": expected()["LeftHand"]},
        )


def test_a_joint_may_have_a_single_channel(tmp_path):
    skeleton = PLAIN.skeleton()
    root, rotations = motion(skeleton, SECONDS)
    rotations[:, -1] = quaternions.about(np.eye(3)[0], SECONDS)
    last = skeleton.names[-1]
    header, rows = bvh(skeleton, root, rotations, orders=["XYZ"]).split("0.016667\n")
    # The last joint of the file is a toe, and keeps only its first channel.
    header = "CHANNELS 1 Xrotation".join(
        header.rsplit("CHANNELS 3 Xrotation Yrotation Zrotation", 1)
    )
    rows = "\n".join(row.rsplit(" ", 2)[0] for row in rows.splitlines())
    (tmp_path / "hinge.bvh").write_text(f"{header}0.016667\n{rows}")
    obj = api.import_clips(tmp_path)
    assert_joints(
        as_read(obj, api.clips(obj)[0].action), {n: expected()[n] for n in (last, "RightToe")}
    )


def exported(scene, path, figure):
    """Export two actions at 30 fps on a skinned rig, and then empty the file."""
    scene.render.fps = 30
    obj = artists_rig(figure, mixamo_like=True)
    bpy.ops.mesh.primitive_cube_add()
    skin = bpy.context.object
    skin.parent, skin.modifiers.new("Skin", "ARMATURE").object = obj, obj
    skin.vertex_groups.new(name=figure.roles["root"]).add(range(8), 1, "REPLACE")
    skin.data.materials.append(bpy.data.materials.new("Skin"))
    skin.shape_key_add()
    for name, count in (("Short", 7), ("Long", 16)):
        action = strolling(obj, name, np.arange(count) / 30)
        obj.animation_data_create().nla_tracks.new().strips.new(name, 1, action)
    if path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_use_nla_strips=False)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@pytest.mark.parametrize(("file", "figure"), [("set.fbx", MIXAMO), ("set.glb", UNREAL)])
def test_fbx_and_gltf_bring_all_their_actions_and_nothing_else(scene, tmp_path, file, figure):
    exported(scene, tmp_path / file, figure)
    before = inventory()
    (tmp_path / f"cut{file[-4:]}").write_bytes((tmp_path / file).read_bytes()[:9000])
    obj, (note,) = imported(tmp_path)
    assert "'cut." in note
    assert sorted(names(obj)) == ["Long", "Short"]
    made = {kind: now - before[kind] for kind, now in inventory().items() if now != before[kind]}
    assert made == {"objects": {obj.name}, "armatures": {obj.name}, "actions": {"Long", "Short"}}
    assert not bpy.data.shape_keys
    assert bpy.context.scene.render.fps == 24
    assert_joints(evaluated(obj, bpy.data.actions["Long"]), expected(figure), 5e-3)
    own = artists_rig(figure)
    assert imported(tmp_path / file, own) == (own, [])
    longer = max(api.clips(own), key=lambda clip: clip.frames)
    assert_joints(evaluated(own, longer.action), expected(figure), 5e-3)


def test_an_fbx_with_no_skin_has_a_frame_for_its_rest_pose_and_still_fits(scene, tmp_path):
    obj = artists_rig(PLAIN, mixamo_like=True)
    actions.play(obj, strolling(obj))
    scene.frame_end = 13
    go_to(9)
    only_this = {"bake_anim_use_nla_strips": False, "bake_anim_use_all_actions": False}
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "bare.fbx"), **only_this)
    new, (note,) = imported(tmp_path)
    assert "'bare' has no true rest pose" in note
    for bone, way in (("LeftLeg", (0, 0, -1)), ("RightForeArm", (-1, 0, 0))):
        along = new.data.bones[bone].tail_local - new.data.bones[bone].head_local
        np.testing.assert_allclose(along.normalized(), way, atol=1e-3)
    for each in (new, api.import_clips(tmp_path, obj)):
        assert_joints(evaluated(each, api.clips(each)[0].action), expected(), 5e-3)


def test_the_scene_is_left_as_it_was(scene, tmp_path):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    scene.render.fps, scene.render.fps_base, scene.frame_start = 30, 1.001, 3
    cube.keyframe_insert("location")
    scene.frame_set(7, subframe=0.5)
    cube.location.x = 4  # Not keyed yet.
    bpy.ops.object.mode_set(mode="EDIT")
    obj = api.import_clips(write(tmp_path, "walk"))
    bpy.context.view_layer.update()
    assert (bpy.context.scene, bpy.context.mode) == (scene, "EDIT_MESH")
    assert bpy.context.selected_objects == [cube] == [bpy.context.object]
    assert (scene.frame_start, scene.frame_end, scene.frame_current_final) == (3, 12, 7.5)
    assert api.clips(obj)[0].fps == pytest.approx(29.97, abs=1e-3)
    assert cube.location.x == 4


def test_importing_again_updates_a_clip_but_never_over_the_artists_edits(scene, tmp_path):
    obj = api.import_clips(write(tmp_path, "walk"))
    api.label_clip(obj, "walk", "walk", (3, 7))
    actions.play(obj, bpy.data.actions["walk"])
    scene.render.fps = 48
    assert imported(write(tmp_path, "walk", seconds=np.arange(61) / 60), obj) == (obj, [])
    (clip,) = api.clips(obj)
    assert (clip.name, clip.frames, clip.marks[0].frames) == ("walk", (1, 49), (5, 13))
    assert bpy.data.actions[:] == [clip.action] == [obj.animation_data.action]
    compat.fcurves(obj)[0].keyframe_points[3].co.y += 1
    _, (note,) = imported(tmp_path, obj)
    assert "edited" in note
    assert names(obj) == ["walk", "walk.001"]
    assert imported(tmp_path, obj) == (obj, [])
    assert len(names(obj)) == 2


@pytest.mark.parametrize("added", ["marker", "curve"])
def test_importing_again_keeps_what_was_added_to_a_clip(tmp_path, added):
    obj = api.import_clips(write(tmp_path, "walk"))
    actions.play(obj, action := bpy.data.actions["walk"])
    obj["blink"] = 0.0
    action.pose_markers.new("step") if added == "marker" else obj.keyframe_insert('["blink"]')
    assert "edited" in imported(tmp_path, obj)[1][0]
    assert api.clips(obj)[0].action == action


def test_previews_on_two_armatures_give_the_range_back(scene, tmp_path):
    rigs = [api.import_clips(write(tmp_path, name)) for name in "ab"]
    for obj, clip in zip(rigs * 2, ("a", "b", None, None), strict=True):
        api.preview_clip(obj, clip)
    assert not scene.use_preview_range


def test_marks_and_choices_survive_saving_and_renaming(tmp_path):
    obj = api.import_clips([write(tmp_path, name) for name in ("a", "b", "c")])
    states = [library.describe(obj)]
    for change in (
        lambda: api.label_clip(obj, "a", " Walk "),
        lambda: api.label_clip(obj, "a", "wave", (3, 5)),
        lambda: api.label_clip(obj, "a", "wave", (2, 99)),
        lambda: api.label_clip(obj, "a", "wave", range(4, 6), holds=False),
        lambda: api.label_clip(obj, "b", "run"),
        lambda: api.update_clip(obj, "b", use=False),
        lambda: api.update_clip(obj, bpy.data.actions["a"], loop=True),
        lambda: api.remove_clip(obj, "c"),
        lambda: setattr(compat.action_fcurves(bpy.data.actions["a"])[0], "mute", True),
    ):
        change()
        assert library.describe(obj) not in states
        states.append(library.describe(obj))
    bpy.data.actions["a"].name = "z"
    save(tmp_path / "shot.blend")
    reopen(tmp_path / "shot.blend")
    obj = bpy.data.objects["Character"]
    assert names(obj) == ["z", "b"]
    assert "c" in bpy.data.actions
    marks = [Mark("z", "walk"), Mark("z", "wave", (2, 13)), Mark("z", "wave", (4, 5), False)]
    assert library.marks(obj) == marks
    assert [(c.name, c.loop) for c in library.clips(obj, rig.skeleton_of(obj))[0]] == [("z", "yes")]
    api.unlabel_clip(obj, "z", "wave", (4, 5))
    api.unlabel_clip(obj, "z", "walk")
    assert library.marks(obj) == marks[1:2]
    bpy.data.actions.remove(bpy.data.actions["z"])
    assert "deleted" in library.clips(obj, rig.skeleton_of(obj))[1]["a"]
    obj.procanim_clips[0].format += 1
    with pytest.raises(api.InputError, match="newer ProcAnim"):
        api.clips(obj)


def test_bad_requests_are_refused_and_change_nothing(tmp_path):
    obj = api.import_clips(write(tmp_path, "walk"))
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.keyframe_insert("location")
    (tmp_path / "bare").mkdir()
    strolling(obj, "Pose", SECONDS[:1])
    before = library.describe(obj), inventory()
    for message, call in {
        "holds no BVH": lambda: api.import_clips(tmp_path / "bare"),
        "not a path": lambda: api.import_clips(None),
        "'Cube': it is not an armature": lambda: api.import_clips(tmp_path, "Cube"),
        "scale": lambda: api.import_clips(tmp_path, scale=-1),
        "Did you mean 'walk'": lambda: api.label_clip(obj, "wlak", "walk"),
        "more than one word": lambda: api.label_clip(obj, "walk", "slow walk"),
        "Choose from 1-13": lambda: api.label_clip(obj, "walk", "walk", (20, 30)),
        "backward": lambda: api.label_clip(obj, "walk", "walk", (5, 2)),
        "'run'": lambda: api.unlabel_clip(obj, "walk", "run"),
        "maybe": lambda: api.update_clip(obj, "walk", use=False, loop="maybe"),
        "moves none": lambda: api.add_clip(obj, "CubeAction"),
        "only one frame": lambda: api.add_clip(obj, "Pose"),
    }.items():
        with pytest.raises(api.InputError, match=message):
            call()
    assert (library.describe(obj), inventory()) == before


def test_a_bare_armature_adopts_its_active_and_stashed_motions():
    obj = artists_rig(PLAIN)
    actions.play(obj, strolling(obj, "Active"))
    for action in (strolling(obj, "Stashed"), strolling(obj, "Pose", SECONDS[:1])):
        track = obj.animation_data.nla_tracks.new()
        track.mute = bool(track.strips.new(action.name, 1, action))
    library.adopt(obj)
    assert names(obj) == ["Active", "Stashed"]
    api.remove_clip(obj, "Active")
    library.adopt(obj)
    api.add_clip(obj, "Stashed")
    assert names(obj) == ["Stashed"]


def test_a_mirrored_clip_swaps_sides_and_words(scene, tmp_path):
    obj = api.import_clips(write(tmp_path, "turn"))
    api.label_clip(obj, "turn", "veer_left", (2, 5))
    scene.render.fps = 30
    mirrored = api.mirror_clip(obj, "turn")
    assert_joints(evaluated(obj, mirrored), {"RightHand": expected()["LeftHand"] * (-1, 1, 1)})
    assert api.clips(obj)[1].marks == (Mark("turn mirrored", "veer_right", (2, 5)),)
    assert api.clips(obj)[1].fps == 24


def test_a_preview_goes_back_to_what_played_even_after_saving(scene, tmp_path):
    obj = api.import_clips([write(tmp_path, name) for name in "ab"])
    obj.pose.bones["Head"].rotation_quaternion = posed = (0.5, 0.5, 0.5, 0.5)
    api.preview_clip(obj, "a")
    go_to(5)
    api.preview_clip(obj, None)
    assert obj.animation_data.action is None
    assert obj.pose.bones["Head"].rotation_quaternion[:] == posed
    actions.play(obj, strolling(obj, "Mine"))
    api.preview_clip(obj, "a")
    api.preview_clip(obj, "b")
    assert (obj.animation_data.action.name, scene.frame_preview_end) == ("b", 13)
    save(tmp_path / "shot.blend")
    reopen(tmp_path / "shot.blend")
    api.remove_clip("Character", "b")
    obj = bpy.data.objects["Character"]
    assert obj.animation_data.action.name == "Mine"
    assert compat.fcurves(obj)
    assert not bpy.context.scene.use_preview_range
    api.preview_clip(obj, "a")
    actions.play(obj, strolling(obj, "Newer"))
    api.preview_clip(obj, None)
    assert obj.animation_data.action.name == "Newer"
    assert bpy.data.actions["Mine"].users


def test_the_operators(tmp_path):
    for name in "abc":
        write(tmp_path, name)
    bpy.ops.procanim.import_clips(directory=str(tmp_path), files=[{"name": "b.bvh"}])
    obj, typed = bpy.context.object, bpy.context.window_manager.procanim_next_mark
    bpy.ops.procanim.import_clips(directory=str(tmp_path), files=[{"name": ""}])
    assert names(obj) == ["b", "a", "c"]
    typed.word, typed.first, typed.last = "walk", 2, 4
    bpy.ops.procanim.label_clip(whole=True)
    bpy.ops.procanim.label_clip(holds=False)
    bpy.ops.procanim.mirror_clip()
    bpy.ops.procanim.remove_mark(index=0)
    assert library.marks(obj)[1:] == [Mark(c, "walk", (2, 4), False) for c in ("b", "b mirrored")]
    bpy.ops.procanim.remove_clip()
    assert len(names(obj)) == 3
    bpy.ops.procanim.add_clip(action="b mirrored")
    bpy.ops.procanim.preview_clip()
    assert obj.animation_data.action.name == "b mirrored"


@mocap.needed
def test_the_cmu_clips_match_an_independent_reader():
    chosen = ["141_16", "16_15", "16_23", "16_35"]
    obj, notes = imported([mocap.FOLDER / f"{name}.bvh" for name in chosen])
    skeleton = rig.skeleton_of(obj)
    assert not notes
    assert skeleton.leg_length == pytest.approx(mocap.skeleton().leg_length, abs=1e-5)
    for clip, wanted in zip(library.clips(obj, skeleton)[0], mocap.clips(chosen), strict=True):
        assert quaternions.angle_between(clip.rotations, wanted.rotations).max() < 1e-4
        # Another performer's hips lie a little differently about the root.
        np.testing.assert_allclose(
            clip.root, wanted.root, atol=0.01 if "141" in clip.name else 1e-4
        )


def test_importing_tells_of_each_file_and_can_be_stopped_there(tmp_path):
    for name in ("first", "second"):
        write(tmp_path, name)
    before, seen = inventory(), []

    def stop(progress):
        seen.append((progress.name, progress.done, progress.total))
        if progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.import_clips(tmp_path, progress=stop)
    assert seen == [("first.bvh", 0, 2), ("second.bvh", 1, 2)]
    assert inventory() == before
