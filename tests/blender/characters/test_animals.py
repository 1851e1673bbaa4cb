"""Four-legged armatures: their clips are read, written and imported as Blender plays them."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.characters import actions, figures, library, mannequin, rig
from procanim_addon.core.base.errors import InputError
from procanim_addon.core.characters import quaternions
from procanim_addon.core.characters.generated import horse
from procanim_addon.core.characters.skeleton import Skeleton
from support import quadrupeds
from support.helpers import go_to

pytestmark = [pytest.mark.usefixtures("scene"), pytest.mark.each_bpy]


def armature(figure):
    bones = Skeleton(tuple(figure.names), np.array(figure.parents), figure.heads, figure.tails, {})
    bones.__dict__["leg_length"] = 0.85  # It has no roles to measure.
    return rig.new_rig(bones, "Animal", bpy.context.collection)


def played(obj, action, names, frames):
    """Return where Blender itself puts the heads and tails of these bones."""
    actions.play(obj, action)
    rows = []
    for frame in frames:
        go_to(frame)
        bones = [obj.pose.bones[name] for name in names]
        rows.append([[obj.matrix_world @ end for end in (b.head, b.tail)] for b in bones])
    return np.array(rows)


def wriggling(skeleton, count=6):
    times = np.arange(count)[:, None]
    axes = quaternions.unit(np.random.default_rng(0).normal(size=(len(skeleton.names), 3)))
    rotations = quaternions.about(axes, 0.2 * np.sin(0.3 * times + np.arange(len(axes))))
    return skeleton.heads[0] + times * (0.02, -0.1, 0), rotations


def exported(path):
    bpy.ops.export_scene.gltf(filepath=str(path), export_animation_mode="ACTIVE_ACTIONS")
    return path


def test_loose_hooves_stay_on_their_legs_when_written_read_and_imported(tmp_path):
    obj = armature(quadrupeds.LOOSE_HOOVES)
    obj.rotation_euler.z, obj.scale = 1, (1.2, 1.2, 1.2)
    skeleton = rig.skeleton_of(obj)
    root, rotations = wriggling(skeleton)
    pose = skeleton.pose(root, rotations)
    action = actions.write_action(obj, skeleton, "Wriggle", root, rotations, 1)
    ends = played(obj, action, skeleton.names, range(1, 7))
    np.testing.assert_allclose(ends[:, :, 0], pose.heads, atol=1e-4)
    for leg in skeleton.legs:
        np.testing.assert_allclose(ends[:, leg.toe, 1], pose.tail(leg.toe), atol=1e-4)
    clip = actions.read_clip(obj, skeleton, action)
    assert quaternions.angle_between(clip.rotations, rotations).max() < 1e-3

    bpy.context.scene.frame_end = 6
    imported = api.import_clips(exported(tmp_path / "animal.glb"))
    again = played(imported, library.entries(imported)[0].action, skeleton.names, range(1, 7))
    np.testing.assert_allclose(again[:, :, 0], pose.heads, atol=2e-3)


def test_a_sliding_shoulder_blade_leaves_the_hoof_where_the_rig_has_it():
    obj = armature(quadrupeds.HORSE)
    blade = obj.pose.bones["scapula_l"]
    for frame, location in ((1, (0, 0, 0)), (5, (0, -0.08, 0.05))):
        blade.location = location
        blade.keyframe_insert("location", frame=frame)
    skeleton, action = rig.skeleton_of(obj), obj.animation_data.action
    clip = actions.read_clip(obj, skeleton, action)
    wanted = played(obj, action, ["front_ankle_l", "front_toe_l"], range(1, 6))[:, :, 0]
    assert np.ptp(wanted, axis=0).max() > 0.05
    soles = skeleton.pose(clip.root, clip.rotations).soles()
    np.testing.assert_allclose(soles[:, 2], wanted, atol=1e-3)


def test_the_generated_horse_is_found_again_and_its_body_stands_on_the_floor():
    obj = figures.add("horse", bpy.context.collection)
    made, found = horse.figure(), rig.skeleton_of(obj)
    assert {r: found.names[b] for r, b in found.roles.items()} == {
        r: made.names[b] for r, b in made.roles.items()
    }
    actions.play(obj, bpy.data.actions["walk"])
    for frame in range(1, 27, 5):
        go_to(frame)
        body = mannequin.of(obj).evaluated_get(bpy.context.evaluated_depsgraph_get())
        assert abs(min(vertex.co.z for vertex in body.data.vertices)) < 0.02


def test_an_animals_clip_is_refused_for_a_person(tmp_path):
    animal = figures.add("horse", bpy.context.collection)
    actions.play(animal, bpy.data.actions["trot"])
    bpy.context.scene.frame_end = 6
    path = exported(tmp_path / "trot.glb")
    person = figures.add("person", bpy.context.collection)
    with pytest.raises(InputError, match="walks on 4 legs and the rig on 2"):
        api.import_clips(path, obj=person, any_hierarchy=True)


@pytest.mark.one_bpy
@pytest.mark.parametrize("length", [3, 9])
def test_a_horse_follows_a_path_on_still_hooves(length):
    obj, path = figures.add("horse", bpy.context.collection), bpy.data.curves.new("Path", "CURVE")
    points = path.splines.new("POLY").points
    points.add(1)
    points[1].co = (0, -length, 0, 1)
    bpy.context.collection.objects.link(path := bpy.data.objects.new("Path", path))
    bpy.context.scene.frame_end = 60
    api.bake(api.add("motion", obj=obj, path=path))
    names = ["Hips", "HindHoof.L", "HindHoof.R", "ForeHoof.L", "ForeHoof.R"]
    heads = played(obj, obj.animation_data.action, names, range(1, 61))[:, :, 0]
    assert heads[-1, 0, 1] == pytest.approx(-length, abs=0.2)
    down = heads[:, 1:, 2] < 0.07
    steps = np.linalg.norm(np.diff(heads[:, 1:, :2], axis=0), axis=-1)
    assert down.mean(axis=0).min() > 0.2
    assert np.quantile(steps[down[1:] & down[:-1]], 0.8) < 0.005
