"""A rig straight from File > Import bakes from the Add button, and keeps all its clips."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.characters import actions, rig
from procanim_addon.core.characters import generated, preparation
from support import game_library
from support.drawn_panels import drawn
from support.helpers import poly_line, reopen, save

pytestmark = pytest.mark.each_bpy

NAMES = ("somersault", "stand", "walk", "jog")


def exported(path):
    """Write a few clips to a file, with the somersault active, and empty the scene."""
    skeleton = game_library.SKELETON
    obj = rig.new_rig(skeleton, "Armature", bpy.context.scene.collection)
    for clip in game_library.clips():
        if clip.name in NAMES:
            action = actions.write_action(obj, skeleton, clip.name, clip.root, clip.rotations, 1)
            obj.animation_data_create().nla_tracks.new().strips.new(clip.name, 1, action)
    bpy.context.view_layer.objects.active = obj
    if path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_use_nla_strips=False)
    elif path.suffix == ".bvh":
        actions.play(obj, bpy.data.actions["walk"])
        bpy.ops.export_anim.bvh(filepath=str(path), frame_start=1, frame_end=33)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path))
    bpy.data.batch_remove([obj, *bpy.data.actions])


def added(path):
    """Import a file, and click Add Motion with a curve selected."""
    if path.suffix == ".bvh":
        bpy.ops.import_anim.bvh(filepath=str(path), axis_forward="Y", axis_up="Z")
    else:
        (bpy.ops.import_scene.fbx if path.suffix == ".fbx" else bpy.ops.import_scene.gltf)(
            filepath=str(path)
        )
    (obj,) = (each for each in bpy.data.objects if each.type == "ARMATURE")
    assert obj.animation_data.action
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, 96
    poly_line("Path", [(0, 0, 0), (5, 0, 0)]).select_set(True)
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.procanim.add(kind="motion")
    return obj


@pytest.mark.parametrize(("file", "fps"), [("set.fbx", 24), ("set.glb", 30), ("walk.bvh", 24)])
def test_it_bakes_and_loses_no_clip(scene, tmp_path, file, fps):
    exported(tmp_path / file)
    scene.render.fps = fps
    obj = added(tmp_path / file)
    name, brought = obj.name, set(bpy.data.actions.keys())
    taken = {next(n for n in NAMES if n in clip.name): clip.taken_for for clip in api.clips(obj)}
    wanted = {"somersault": "other", "stand": "idle", "walk": "gait", "jog": "gait"}
    assert taken == ({"walk": "gait"} if "bvh" in file else wanted)

    api.bake(obj)
    assert all("walk" in str(api.read_frame(obj, frame)["clip"]) for frame in range(1, 97, 8))
    assert np.linalg.norm(api.read_frame(obj, 96)["position"][0, :2] - (5, 0)) < 0.15
    save(tmp_path / "shot.blend")
    reopen(tmp_path / "shot.blend")
    assert {clip.name for clip in api.clips(name)} == brought


def test_a_role_overrules_the_sorting_and_outdates_the_bake(scene, tmp_path):
    exported(tmp_path / "set.glb")
    obj = added(tmp_path / "set.glb")
    api.bake(obj)
    bpy.ops.procanim.sort_clips()
    obj.procanim_clip_index = [clip.name for clip in api.clips(obj)].index("somersault")
    assert "On request: it is not upright." in " ".join(drawn("PROCANIM_PT_clips"))
    assert api.status(obj).state == "baked"
    api.update_clip(obj, "walk", role="on_request")
    assert api.status(obj).state != "baked"
    (walk,) = (clip for clip in api.sort_clips(obj) if clip.name == "walk")
    assert (walk.taken_for, walk.reason) == ("other", "it is set to On Request")
    api.bake(obj)
    assert not any("walk" in str(api.read_frame(obj, frame)["clip"]) for frame in range(1, 97, 8))
    with pytest.raises(api.InputError, match="locomotion"):
        api.update_clip(obj, "walk", role="free")


@pytest.mark.parametrize(("rate", "found"), [(120, 120), (60, 60), (30, None), (24, None)])
def test_a_bvh_file_gets_back_the_rate_that_blender_drops(scene, tmp_path, rate, found):
    skeleton, file = generated.figure(), tmp_path / "take.bvh"
    walk = next(clip for clip in generated.clips(rate) if clip.name == "walk")
    walk = preparation.looped(skeleton, walk, rate, rate)
    obj = rig.new_rig(skeleton, "Armature", bpy.context.scene.collection)
    actions.play(obj, actions.write_action(obj, skeleton, "walk", walk.root, walk.rotations, 1))
    bpy.context.view_layer.objects.active = obj
    bpy.ops.export_anim.bvh(filepath=str(file), frame_start=1, frame_end=len(walk))
    bpy.data.batch_remove([obj, *bpy.data.actions])
    obj = added(file)
    assert bpy.data.actions["take"].get(actions.RATE) == found
    if rate == 120:
        api.bake(obj)
        assert not api.motion_report(obj).unmet
