"""Agents that become armatures, and the characters and words that a crowd is given."""

import bpy
import numpy as np
import pytest
from mathutils.kdtree import KDTree

from procanim_addon import api
from procanim_addon.blender.characters import figures, library, rig
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.kinds.crowd import playback
from support.drawn_panels import drawn


def empty(name, location):
    obj = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(obj)
    obj.location = location
    return obj


def new_crowd(frames=24, figure="person", **settings):
    scene = bpy.context.scene
    scene.frame_end = frames
    character = figures.add(figure, scene.collection)
    character.location.y = 30
    settings = {"count": 3, "character": character, "goal": empty("Goal", (12, 0, 0))} | settings
    return api.add("crowd", **settings)


def vertices(owner):
    """Return the world's vertices of each mesh or instance that an object or its children show."""
    found = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        source = each.parent.original if each.is_instance else each.object.original.parent
        if source == owner and each.object.type == "MESH" and each.object.data.vertices:
            points, matrix = (
                np.empty(3 * len(each.object.data.vertices)),
                np.array(each.matrix_world),
            )
            each.object.data.vertices.foreach_get("co", points)
            found.append(points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return found


def farthest(points, others):
    tree = KDTree(len(others))
    for index, point in enumerate(others):
        tree.insert(point, index)
    tree.balance()
    return max(tree.find(point)[2] for point in points[::7])


def counts():
    kinds = ("objects", "collections", "meshes", "armatures", "actions", "materials")
    return {kind: len(getattr(bpy.data, kind)) for kind in kinds}


@pytest.mark.parametrize("figure", ["person", "horse"])
def test_an_armature_takes_the_instances_place_and_gives_it_back(scene, figure):
    crowd = new_crowd(figure=figure, size=1.3)
    character = api.settings(crowd)["character"]
    character = bpy.data.objects[character] if isinstance(character, str) else character
    character.rotation_euler.z = 1.0
    if figure == "person":  # A bone that only a constraint moves.
        limit = character.pose.bones["Neck"].constraints.new("LIMIT_ROTATION")
        limit.use_limit_x, limit.min_x, limit.max_x, limit.owner_space = True, 1, 1, "LOCAL"
    api.update(crowd, time_offset=3)
    api.bake(crowd)
    scene.frame_set(20)
    instances, before = vertices(crowd), counts()
    (armature,) = api.promote_agents(crowd, 1)
    assert api.promoted_agents(crowd) == {1: armature}
    assert api.status(crowd).state == "baked"
    scene.frame_set(20)
    (body,) = vertices(armature)
    assert len(vertices(crowd)) == 2
    assert min(farthest(body, each) for each in instances) < 0.06
    assert min(farthest(body, each) for each in vertices(crowd)) > 0.3
    assert not armature.procanim.kind  # As the sidebar reads it, which is no edit.
    api.demote_agents(crowd)
    assert len(vertices(crowd)) == 3
    assert counts() == before
    assert not api.promoted_agents(crowd)


def test_a_promoted_agent_climbs_stairs_on_planted_feet(scene):
    edges = [-4, *np.repeat(1.5 + 0.3 * np.arange(8), 2), 15]
    points = [(x, y, 0.15 * (i // 2)) for i, x in enumerate(edges) for y in (-3, 3)]
    mesh = bpy.data.meshes.new("Stairs")
    mesh.from_pydata(points, [], [(i, i + 2, i + 3, i + 1) for i in range(0, len(points) - 2, 2)])
    stairs = bpy.data.objects.new("Stairs", mesh)
    scene.collection.objects.link(stairs)
    crowd = new_crowd(120, count=1, ground=stairs, goal=empty("Top", (12, 0, 1.2)))
    api.bake(crowd)
    (armature,) = api.promote_agents(crowd, [0])
    skeleton, balls = rig.skeleton_of(armature), []
    for frame in range(1, 121):
        scene.frame_set(frame)
        bones = (armature.pose.bones[skeleton.names[leg.toe]] for leg in skeleton.legs)
        balls.append([armature.matrix_world @ bone.head for bone in bones])
    balls = np.array(balls)
    treads = 0.15 * np.clip(np.floor((balls[..., 0] - 1.5) / 0.3) + 1, 0, 8)
    clearance = balls[..., 2] - treads - skeleton.heads[skeleton.legs[0].toe, 2]
    still = np.linalg.norm(np.diff(balls, axis=0), axis=-1) < 0.002
    assert treads[-1].min() == pytest.approx(1.2)
    assert still.mean() > 0.35
    assert np.abs(clearance[1:][still]).max() < 0.02
    assert clearance.min() > -0.02


def test_edits_outlive_a_new_bake_and_a_demotion(scene, shot):
    crowd, told = new_crowd(), []
    api.bake(crowd)
    api.promote_agents(crowd, [0, 1, 2])
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(shot))
    (crowd,) = api.simulations()
    keyed, holding, _ = api.promoted_agents(crowd).values()
    keyed.pose.bones[0].keyframe_insert("scale", frame=5)
    edited, torch = keyed.animation_data.action, empty("Torch", (0, 0, 0))
    torch.parent = holding

    api.free(crowd)
    api.bake(crowd, notify=told.append)
    assert not told
    api.update(crowd, seed=5)
    with pytest.raises(api.InputError, match=r"out of date.*Bake it first"):
        api.promote_agents(crowd)
    api.bake(crowd, notify=told.append)
    assert "agents 0, 1, 2 is from another bake" in told[-1]
    assert adapters.notices(crowd)
    assert api.promote_agents(crowd, notify=told.append)[:2] == [keyed, holding]
    assert edited.use_fake_user
    assert edited.name in told[-1]
    assert not adapters.notices(crowd)
    assert keyed.animation_data.action != edited
    assert torch.parent == holding
    bpy.context.scene.frame_set(20)
    frame = api.read_frame(crowd, 20)
    for agent, armature in api.promoted_agents(crowd).items():
        assert np.abs(vertices(armature)[0].mean(axis=0) - frame["position"][agent])[:2].max() < 0.3

    api.demote_agents(crowd, notify=told.append)
    assert "has your edits" in told[-1]
    assert holding.users_collection[0].hide_render
    assert f"{crowd.name} Agent 2" not in bpy.data.objects
    assert len(vertices(crowd)) == 3
    assert api.promote_agents(crowd, 1) == [holding]
    assert not holding.users_collection[0].hide_render


def test_an_agent_that_enters_late_is_hidden_until_then(scene):
    crowd = new_crowd(36, enter_time=1.0)
    api.bake(crowd)
    late = max(set(api.read_frame(crowd, 36)["id"]) - set(api.read_frame(crowd, 3)["id"]))
    before, (armature,) = counts(), api.promote_agents(crowd, late)
    for frame, shown in ((3, 0), (36, 1)):
        scene.frame_set(frame)
        assert len(vertices(armature)) == shown != armature.children[0].hide_render
    api.demote_agents(crowd, late)
    assert counts() == before


def test_the_buttons_promote_the_nearest_and_mend_a_deleted_armature(scene):
    crowd = new_crowd(4)
    with pytest.raises(api.InputError, match="not baked"):
        api.promote_agents(crowd, 0)
    api.bake(crowd)
    for agents, message in ((7, "from 0 to 2"), ("first", "Give ids"), (1.5, "Give ids")):
        with pytest.raises(api.InputError, match=message):
            api.promote_agents(crowd, agents)
    bpy.context.view_layer.objects.active = crowd
    scene.cursor.location = api.read_frame(crowd, 1)["position"][2]
    bpy.ops.procanim.promote_agents(near="cursor")
    assert f"{crowd.name} Agent 2" in str(drawn("PROCANIM_PT_promoted_agents"))
    bpy.data.objects.remove(api.promoted_agents(crowd)[2])
    assert "No armature stands in for the hidden agent 2" in adapters.notices(crowd)[0]
    bpy.ops.procanim.update_agents()
    assert list(api.promoted_agents(crowd)) == [2]
    assert not adapters.notices(crowd)
    bpy.ops.procanim.demote_agents()
    assert not playback.hidden_agents(crowd)


def test_an_unknown_word_or_a_character_with_no_gait_is_refused(scene):
    crowd = new_crowd(4, word="salute")
    assert {"wave", "jump"} <= set(api.crowd_words(crowd))
    with pytest.raises(api.InputError, match=r"knows the word 'salute'. Choose from: jump.*wave"):
        api.bake(crowd)
    bpy.context.view_layer.objects.active = crowd
    bpy.ops.procanim.choose_word(word="wave")
    api.bake(crowd)
    for entry in library.entries(bpy.data.objects["Person"]):
        entry.use = entry.name in ("stand", "wave")
    assert api.status(crowd).state == "out of date"
    with pytest.raises(api.InputError, match=r"character 'Person' has no gait.*Import Clips"):
        api.bake(crowd)


def test_figures_keep_apart_in_a_crush(scene):
    crowd = new_crowd(100, count=30, goal=empty("Door", (2, 0, 0)), size_random=0, personal_space=0)
    api.bake(crowd)
    frames = [api.read_frame(crowd, frame) for frame in range(1, 101)]
    places = np.array([frame["position"][:, :2] + frame["shift"] for frame in frames])
    distances = np.linalg.norm(places[:, :, None] - places[:, None], axis=-1) + np.eye(30)
    assert 0.37 < distances.min() < 0.44
