"""The generated clips, the mannequin, and the preset that stages them."""

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Matrix, Vector

from procanim_addon import api, cli
from procanim_addon.blender.characters import actions, library, mannequin, rig
from procanim_addon.core.characters import generated, quaternions
from procanim_addon.core.characters.skeleton import SIDES
from procanim_addon.core.characters.words import demands, root_speeds
from support import mocap
from support.helpers import go_to, reopen, vertices

pytestmark = pytest.mark.each_bpy

FIGURE = generated.figure()


def clips_at(fps):
    return {clip.name: clip for clip in generated.clips(fps)}


def posed(clip):
    return FIGURE.pose(clip.root, clip.rotations)


def rockers(clip):
    """Return the back of each heel, and each ball less its height at rest, as (f, foot, 2, 3)."""
    pose, feet = posed(clip), [FIGURE.roles[f"{side}_foot"] for side in SIDES]
    heels = pose.heads[:, feet] + quaternions.rotate(
        pose.orientations[:, feet], np.array([0, 0.05, -0.08])
    )
    balls = pose.soles()[:, :, 1] - (0, 0, FIGURE.tails[feet[0], 2])
    return np.stack([heels, balls], axis=2)


def speed(root, fps=24):
    return np.linalg.norm(np.diff(root[:, :2], axis=0), axis=1) * fps


class TestGeneratedClips:
    @pytest.mark.parametrize("fps", [8, 24, 29.97, 120])
    def test_cycles_close_and_marks_fit_at_any_rate(self, fps):
        clips = clips_at(fps)
        paces = {"walk": 1.28, "run": 3.1, "stand": 0}
        assert {name for name, clip in clips.items() if clip.loop == "yes"} == set(paces)
        for name, pace in paces.items():
            root, rotations = clips[name].root, clips[name].rotations
            assert quaternions.angle_between(rotations[0], rotations[-1]).max() < 1e-6
            velocity = (root[-1] - root[0]) * fps / (len(root) - 1)
            np.testing.assert_allclose(velocity, (0, -pace, 0), rtol=0.03, atol=1e-6)
        marks = generated.marks(fps)
        assert {mark.clip for mark in marks} == set(clips)
        for mark in (mark for mark in marks if mark.frames):
            clip, (first, last) = clips[mark.clip], mark.frames
            assert 1 <= first < last <= len(clip)
            assert (speed(clip.root[first - 1 : last], fps).mean() > 0.5) == (mark.word == "walk")

    def test_what_touches_the_floor_stands_still_and_nothing_goes_through(self):
        for clip in generated.clips(120):
            points = rockers(clip)
            assert points[..., 2].min() > -1e-3, clip.name
            down = np.abs(points[..., 2]) < 1e-9
            distances = np.linalg.norm(np.diff(points, axis=0), axis=-1)
            assert distances[down[1:] & down[:-1]].max() < 1e-6, clip.name
            aloft = 1 - down.any(axis=(1, 2)).mean()
            low, high = {"run": (0.25, 0.4), "jump": (0.1, 0.2)}.get(
                clip.name.split("_")[0], (0, 0)
            )
            assert low <= aloft <= high, clip.name

    def test_a_walk_is_upright_and_rolls_from_heel_to_toe(self):
        walk = clips_at(120)["walk"].rows(slice(130))
        knee = walk.rotations[:, FIGURE.roles["left_knee"]]
        knee = np.degrees(quaternions.angle_between(knee, quaternions.IDENTITY))
        assert knee[:60].max() < 22
        assert 55 < knee.max() < 68
        heel, ball = (rockers(walk)[:, 0, :, 2] < 1e-9).T
        assert (
            np.argmax(heel) < np.argmax(ball) < np.argmin(heel[5:]) < 60 < np.flatnonzero(ball)[-1]
        )
        pose = posed(walk)
        foot, hand = (
            pose.head(role)[:, 1] - walk.root[:, 1] for role in ("left_foot", "left_hand")
        )
        assert np.corrcoef(foot, hand)[0, 1] < -0.7

    def test_turns_are_right_angles_and_starts_and_stops_meet_the_stand(self):
        clips = clips_at(24)
        for gait in ("walk", "run"):
            for side, way in (("left", 1), ("right", -1)):
                root = clips[f"{gait}_{side}"].root
                step = quaternions.unit((root[-1] - root[-27 if gait == "walk" else -19])[:2])
                np.testing.assert_allclose(step, (way, 0), atol=0.02)
        ends = [clips["walk_start"].rotations[0], clips["walk_stop"].rotations[-1]]
        ends += [clips[name].rotations[row] for name in ("wave", "jump") for row in (0, -1)]
        assert quaternions.angle_between(np.array(ends), clips["stand"].rotations[0]).max() < 1e-3

    def test_a_jump_falls_as_gravity_has_it(self):
        jump = clips_at(120)["jump"]
        heights = jump.root[rockers(jump)[..., 2].min(axis=(1, 2)) > 0.1, 2]
        np.testing.assert_allclose(np.diff(heights, 2) * 120**2, -9.81, rtol=0.02)


def character(names=("walk", "stand"), scale=1.0, tilt=0.0):
    """Return an artist's own armature: the generated one, under a scaled and turned object."""
    obj = rig.new_rig(FIGURE, "Mine", bpy.context.scene.collection)
    obj.matrix_basis = Matrix.Rotation(tilt, 4, "X") @ Matrix.Scale(scale, 4)
    obj.data.transform(obj.matrix_basis.inverted())
    for name in names:
        clip = clips_at(24)[name]
        library.add(obj, actions.write_action(obj, FIGURE, name, clip.root, clip.rotations, 1))
    return obj


def lowest(body, frames):
    return np.array([vertices(body, frame)[:, 2].min() for frame in frames])


class TestMannequin:
    @pytest.mark.parametrize(("scale", "tilt"), [(1, 0), (0.01, np.pi / 2)])
    def test_it_fits_and_walks_on_the_floor(self, scene, scale, tilt):
        obj = character(scale=scale, tilt=tilt)
        obj.location = (3, 2, 1)
        body = mannequin.add(obj)
        assert [modifier.type for modifier in body.modifiers] == ["ARMATURE"]
        points = vertices(body, 1) - obj.location
        np.testing.assert_allclose(points[:, 2].max(), 1.77, atol=0.03)
        np.testing.assert_allclose(points[:, 0].max(), -points[:, 0].min(), atol=1e-3)
        actions.play(obj, bpy.data.actions["walk"])
        assert np.abs(lowest(body, range(1, 27, 2)) - 1).max() < 0.008
        walked = vertices(body, 53) - vertices(body, 1)
        np.testing.assert_allclose(walked - (0, -2.773, 0), 0, atol=0.005)

    def test_it_is_added_once_and_needs_no_clips(self, scene):
        obj = character(names=())
        body = mannequin.add(obj)
        body.name = "Renamed"
        assert mannequin.add(obj) == body
        assert len(bpy.data.meshes) == 1
        assert abs(lowest(body, [1])[0]) < 0.002

    @mocap.needed
    def test_soles_are_level_though_the_rest_pose_splays_the_legs(self, scene):
        obj = api.import_clips([mocap.FOLDER / f"{name}.bvh" for name in ("16_15", "16_21")])
        body = mannequin.add(obj)
        scene.frame_end = 48
        api.bake(api.add("motion", obj=obj))
        heights = lowest(body, range(1, 49, 2))
        assert abs(np.median(heights)) < 0.012
        assert np.abs(heights).max() < 0.03


def words(obj):
    return [" ".join(demand.wanted) for demand in demands.parse(api.settings(obj)["annotations"])]


def assert_shows_its_demand(obj):
    scene, skeleton = bpy.context.scene, rig.skeleton_of(obj)
    api.bake(obj)
    assert api.motion_report(obj).unmet == []
    motion = actions.read_clip(obj, skeleton, obj.animation_data.action)
    pose = skeleton.pose(motion.root, motion.rotations)
    for demand in demands.parse(api.settings(obj)["annotations"]):
        rows = slice(demand.first - 1, demand.last)
        slow, fast = {"stand": (0, 0.3), "walk": (0.8, 1.9), "run": (2.3, 5)}[demand.wanted[0]]
        assert slow <= np.median(speed(motion.root[rows])) < fast, demand
        raised = pose.head("right_hand")[rows, 2] > pose.head("right_shoulder")[rows, 2]
        assert (raised.mean() > 0.5) == ("wave" in demand.wanted), demand
    for frame in range(1, scene.frame_end, 41):
        go_to(frame)
        points = map(Vector, vertices(mannequin.of(obj))[::40])
        seen = np.array([world_to_camera_view(scene, scene.camera, p)[:2] for p in points])
        assert 0 < seen.min() < seen.max() < 1
        assert np.ptp(seen[:, 1]) > 0.55


class TestPreset:
    def test_the_demo_does_what_it_demands_before_its_camera(self, scene):
        scene.cursor.location = (20, -5, 2)
        obj = api.add_demo("walk_path")
        assert words(obj) == ["stand", "walk", "run", "run wave", "walk", "stand"]
        assert_shows_its_demand(obj)

    @mocap.needed
    def test_the_demo_on_captured_clips(self, scene):
        files = [mocap.FOLDER / f"16_{n}.bvh" for n in (15, 21, 32, 33, 35, 37, 39)]
        obj = api.add_demo("walk_path", clips=files)
        assert words(obj) == ["stand", "walk", "run", "walk", "stand"]
        assert_shows_its_demand(obj)

    @mocap.needed
    def test_root_speed_tells_captured_walks_from_runs(self):
        for clip in mocap.clips(mocap.WALKS + mocap.RUNS):
            found = {mark.word for mark in root_speeds.marks(mocap.skeleton(), clip, 24)}
            assert found - {"stand"} <= {"walk" if clip.name in mocap.WALKS else "run"}, clip.name
            assert found or len(clip) < 48, clip.name

    def test_the_demand_and_path_fit_the_frame_range_and_rate(self, scene):
        scene.render.fps, scene.frame_start, scene.frame_end = 30, 101, 820
        obj = api.add("motion", preset="walk_path")
        asked = demands.parse(api.settings(obj)["annotations"])
        assert (asked[0].first, asked[-1].last) == (101, 820)
        length = api.settings(obj)["path"].data.splines[0].calc_length()
        assert length == pytest.approx(2 * (6.9 * 1.28 + 4.0 * 3.1), rel=0.03)

    @pytest.mark.parametrize("frames", [15, 30, 60])
    def test_a_short_shot_reaches_the_end_of_its_path(self, scene, frames):
        scene.render.fps, scene.frame_end = 30, frames
        obj = api.add("motion", preset="walk_path")
        api.bake(obj)
        assert not api.motion_report(obj).unmet

    def test_the_path_allows_for_a_walk_between_two_stands(self, scene):
        scene.frame_end = 288
        obj = api.add("motion", preset="walk_path", annotations="1-24 stand; 265-288 stand")
        length = api.settings(obj)["path"].data.splines[0].calc_length()
        assert length == pytest.approx((10 - 0.6) * 1.28, rel=0.03)

    def test_an_artists_armature_gets_only_what_it_lacks(self, scene):
        scene.frame_end = 288
        obj = character(("walk", "run"))
        library.add_mark(library.entries(obj)[0], "walk", None, holds=True)
        skin = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
        skin.modifiers.new("Armature", "ARMATURE").object = obj
        scene.collection.objects.link(skin)
        api.add("motion", obj=obj, preset="walk_path")
        assert sorted(bpy.data.actions.keys()) == ["run", "walk"]
        assert sorted(scene.objects.keys()) == ["Mine", "Mine Path", "Skin"]
        assert words(obj) == ["walk", "walk"]

        path, other = api.settings(obj)["path"], character(("walk",))
        api.add("motion", obj=other, preset="walk_path", path=path)
        assert (api.settings(other)["path"], len(bpy.data.curves)) == (path, 1)
        assert mannequin.of(other)

    def test_an_armature_that_is_refused_stays_as_it_was(self, scene):
        obj = character(())
        with pytest.raises(api.InputError, match=r"'Mine': .*Shinbone"):
            api.add("motion", obj=obj, preset="walk_path", left_knee_bone="Shinbone")
        assert (api.simulations(), scene.objects[:]) == ([], [obj])

    def test_a_few_frames_of_the_demo_are_planned_with_the_rest(self, scene, tmp_path, capfd):
        # An unknown word stops it at the bake, which spares the render.
        line = ["demo", "walk_path", "--frames", "30", "--set", "annotations=1-9 fly"]
        assert cli.main([*line, "-o", str(tmp_path / "a.mp4")]) == 2
        assert "'fly', which has no examples" in capfd.readouterr().err
        assert bpy.context.scene.frame_end == 288

    def test_clips_on_the_command_line(self, scene, tmp_path, capfd):
        obj = bpy.context.view_layer.objects.active = character(("walk", "run"))
        for action in bpy.data.actions:
            actions.play(obj, action)
            path, last = str(tmp_path / f"my_{action.name}.bvh"), int(action.frame_range[1])
            bpy.ops.export_anim.bvh(filepath=path, frame_start=1, frame_end=last)
        shot = tmp_path / "shot.blend"

        def new(preset, folder):
            capfd.readouterr()
            code = cli.main(["new", preset, "--clips", str(folder), "-o", str(shot)])
            return code, capfd.readouterr().err

        for preset, folder, cause in (
            ("flag", tmp_path, "no character"),
            ("walk_path", "gone", "gone"),
        ):
            code, message = new(preset, folder)
            assert (code, cause in message, shot.exists()) == (2, True, False)
        code, message = new("walk_path", tmp_path)
        assert code == 0
        assert "run in 1, walk in 1" in message
        assert "without stand, wave" in message
        reopen(shot)
        [obj] = api.simulations()
        assert sorted(clip.name for clip in api.clips(obj)) == ["my_run", "my_walk"]
        assert words(obj) == ["walk", "run", "walk"]
