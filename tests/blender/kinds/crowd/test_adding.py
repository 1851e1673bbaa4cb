"""What Add Crowd makes of the selection, and the stand-ins that show before a bake."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.base.errors import InputError
from support.crowd_stage import marching
from support.helpers import empty, sheet, shown
from support.simulation_cases import stick_figure


def add(*selected):
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in selected)
    bpy.ops.procanim.add(kind="crowd")
    return bpy.context.object


def inside(area, points, margin=0.0):
    bpy.context.view_layer.update()
    corners = np.array([area.matrix_world @ vertex.co for vertex in area.data.vertices])
    low, high = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    return ((points > low) & (points < high))[:, :2].all(axis=1)


def test_in_the_default_scene_figures_walk_round_the_cube_to_their_goal(scene):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    crowd = add()
    settings, waiting = api.settings(crowd), shown(crowd)[:, :3, 3]
    assert len(waiting) == settings["count"]
    assert inside(settings["spawn"], waiting).all()
    assert not any(obj.visible_get() for obj in settings["character"].objects)
    api.bake(crowd)
    paths = np.array([api.read_frame(crowd, f)["position"] for f in range(1, 251, 3)])
    assert np.abs(paths[..., :2]).max(axis=-1).min() > 1.1
    assert inside(settings["goal"], paths[-1], 0.3).mean() > 0.7


@pytest.mark.parametrize("chosen", [["One"], ["One Skin"], ["One", "Other Skin"]])
def test_selected_rigs_or_their_meshes_become_its_characters(scene, chosen):
    rigs = stick_figure("One"), stick_figure("Other")
    crowd = add(*map(bpy.data.objects.get, chosen))
    character = api.settings(crowd)["character"]
    assert set(getattr(character, "objects", [character])) == set(rigs[: len(chosen)])
    assert not api.colliders()
    assert shown(crowd)[:, 1, 3].min() > 0.5  # Clear of the rigs themselves.


def test_a_linked_collections_instance_is_a_character(scene, tmp_path):
    armature, cast = stick_figure(), bpy.data.collections.new("Cast")
    for obj in (armature, bpy.data.objects[f"{armature.name} Skin"]):
        cast.objects.link(obj)
    bpy.data.libraries.write(path := str(tmp_path / "cast.blend"), {cast})
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=f"{path}/Collection/", filename="Cast", instance_collections=True)
    (instance,) = bpy.context.selected_objects
    crowd = add(instance)
    assert api.settings(crowd)["character"] == instance
    api.bake(crowd, frames=(1, 2))
    assert len(shown(crowd)) == 60
    assert shown(crowd)[:, 1, 3].min() > 0.5


def test_a_selected_terrain_becomes_its_ground_with_room_for_all(scene):
    ground = sheet("Hill", 2)
    ground.scale, ground.location, ground.rotation_euler.x = (4, 9, 1), (50, 0, 7), 0.2
    crowd = add(ground, stick_figure())
    assert api.settings(crowd)["ground"] == ground
    api.bake(crowd, frames=(1, 2))
    baked = api.read_frame(crowd, 1)["position"]
    api.free(crowd)
    for points in (baked, shown(crowd)[:, :3, 3]):
        assert len(points) > 15
        assert inside(ground, points).all()
        np.testing.assert_allclose(points[:, 2], 7 + np.tan(0.2) * points[:, 1], atol=0.01)


def test_stand_ins_gather_round_an_empty_and_follow_it_and_the_count(scene):
    start = empty("Start", location=(5, 5, 1))
    crowd = marching(spawn=start, count=20)
    start.location.x = -20
    api.update(crowd, count=30)
    matrices = shown(crowd)
    assert len(matrices) == 30
    np.testing.assert_allclose(matrices[:, :3, 3].mean(axis=0), (-20, 5, 1), atol=0.3)
    assert (matrices[:, 0, 0] > 0.9).all()  # They face the leader.


def test_a_rig_whose_legs_are_not_found_is_told_where_to_name_them(scene):
    bpy.ops.object.armature_add()
    armature = bpy.context.object
    crowd = add(armature)
    with pytest.raises(InputError, match=r"left_hip_bone.*click Add Motion"):
        api.bake(crowd)
    api.add("motion", armature)
    assert "left_hip_bone" in api.settings(armature)
