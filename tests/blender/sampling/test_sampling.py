"""What the solver is told about the scene, against what Blender itself evaluates there."""

import re

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake import old_fingerprint
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.nodes import cache_nodes, playback
from procanim_addon.blender.nodes.builder import Builder
from procanim_addon.blender.sampling import idle_modifiers
from support.helpers import empty, go_to, key, sheet, vertices


def sampled(flock, name, start=1, end=12):
    with sampler(flock) as sample:
        job = sample.job(start, end)
        chunks = [sample.chunk(job, index) for index in range(job.chunk_count)]
    frames = np.concatenate([job.sample_frames(chunk.index) for chunk in chunks])
    return frames, np.concatenate([chunk.arrays[name] for chunk in chunks])


def in_the_real_scene(obj, frames):
    positions = []
    for frame in frames:
        go_to(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        positions.append(obj.evaluated_get(depsgraph).matrix_world.translation.copy())
    return np.array(positions)


def spinning_parent(leader):
    leader.parent = empty("Parent")
    key(leader.parent, "rotation_euler", 1, (0, 0, 0))
    key(leader.parent, "rotation_euler", 12, (0, 1, 20))
    return lambda: setattr(leader.parent, "scale", (2, 2, 2))


def bone_parent(leader):
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    leader.parent, leader.parent_type, leader.parent_bone = rig, "BONE", "Bone"
    key(rig.pose.bones[0], "location", 1, (0, 0, 0))
    key(rig.pose.bones[0], "location", 12, (3, 4, 5))
    return lambda: setattr(rig.pose.bones[0], "scale", (2, 2, 2))


def along_a_curve(leader):
    bpy.ops.curve.primitive_bezier_circle_add(radius=4)
    curve, follow = bpy.context.object, leader.constraints.new("FOLLOW_PATH")
    follow.target, follow.use_fixed_location = curve, True
    key(follow, "offset_factor", 1, 0)
    key(follow, "offset_factor", 12, 1)
    return lambda: setattr(curve.data.splines[0].bezier_points[0], "co", (9, 0, 0))


def driven_by_the_scene(leader):
    scene = bpy.context.scene
    driver = leader.driver_add("location", 0).driver
    variable = driver.variables.new()
    variable.targets[0].id_type, variable.targets[0].id = "SCENE", scene
    variable.targets[0].data_path, driver.expression = "gravity[2]", "var * frame"
    return lambda: setattr(scene, "gravity", (0, 0, -1))


def in_an_nla_strip(leader):
    key(leader, "location", 1, (0, 0, 0))
    key(leader, "location", 6, (5, 0, 0))
    animation = leader.animation_data
    strip = animation.nla_tracks.new().strips.new("Move", 3, animation.action)
    animation.action = None
    return lambda: setattr(strip, "scale", 2)


RIGS = [spinning_parent, bone_parent, along_a_curve, driven_by_the_scene, in_an_nla_strip]


@pytest.mark.parametrize("hidden", [False, True], ids=["visible", "hidden"])
@pytest.mark.parametrize("rig", RIGS)
def test_the_leader_is_sampled_at_true_subframes(scene, rig, hidden):
    leader = empty(location=(2, 0, 0))
    rig(leader)
    flock = api.add("flock", leader=leader)
    frames = sampled(flock, "leader")[0]
    expected = in_the_real_scene(leader, frames)
    go_to(4)
    for obj in scene.objects:
        obj.hide_viewport = hidden
    np.testing.assert_allclose(sampled(flock, "leader")[1], expected, atol=1e-4)
    assert (frames[1], scene.frame_current) == (1.25, 4)
    assert np.ptp(expected) > 3


@pytest.mark.parametrize("rig", RIGS)
def test_the_fingerprint_follows_the_rig_and_not_the_playhead(scene, rig):
    leader = empty(location=(2, 0, 0))
    change = rig(leader)
    flock = api.add("flock", leader=leader)
    before = fingerprint(flock)
    go_to(7)
    assert fingerprint(flock) == before
    change()
    assert fingerprint(flock) != before


def test_a_rigid_body_leader_falls(scene):
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 10))
    bpy.ops.rigidbody.object_add()
    flock = api.add("flock", leader=bpy.context.object)
    frames, positions = sampled(flock, "leader", 5, 25)
    np.testing.assert_allclose(positions[:, 2], 10 - 9.81 / 2 * ((frames - 1) / 24) ** 2, atol=0.1)
    assert scene.frame_current == 1


def test_keyframed_and_driven_settings(scene):
    flock = api.add("flock", count=50, spawn_speed=5, min_speed=1)
    key(flock.procanim.flock, "max_speed", 4, 5.0)
    key(flock.procanim.flock, "max_speed", 8, 1.0)
    flock.driver_add("procanim.flock.cohesion").driver.expression = "frame / 4"
    frames, values = sampled(flock, "setting.cohesion")
    np.testing.assert_allclose(values, frames / 4, rtol=1e-6)
    api.bake(flock)
    speeds = [np.linalg.norm(api.read_frame(flock, f)["velocity"], axis=1).max() for f in (1, 10)]
    assert speeds == pytest.approx([5, 1], abs=1e-4)
    go_to(6)
    assert api.status(flock).state == "baked"


def test_weights_keyed_to_zero_are_refused_by_frame(scene):
    flock = api.add("flock", avoidance=0, alignment=0, cohesion=0)
    key(flock.procanim.flock, "follow", 1, 1.0)
    key(flock.procanim.flock, "follow", 11, 0.0)
    with pytest.raises(api.InputError, match="weights are zero at frame 11"):
        api.bake(flock)


def test_a_flock_never_reads_its_own_output(scene):
    leader = empty()
    flock = api.add("flock", leader=leader)
    leader.parent, leader.parent_type = flock, "VERTEX"
    with pytest.raises(api.InputError, match="its own baked geometry"):
        api.bake(flock)


def test_bounds_and_predators_reach_the_solver(scene):
    bpy.ops.mesh.primitive_cube_add(size=2, location=(1, 0, 0))
    box, hawk = bpy.context.object, empty(keys={1: (0, 0, 0), 12: (11, 0, 0)})
    box.scale = (1, 2, 3)
    flock = api.add("flock", bounds=box, bounds_mode="bounce", predators=hawk)
    np.testing.assert_allclose(sampled(flock, "bounds")[1][0], [[0, -2, -3], [2, 2, 3]])
    frames, predators = sampled(flock, "predators")
    np.testing.assert_allclose(predators[:, 0, 0], frames - 1, atol=1e-5)
    box.scale.z = 0
    with pytest.raises(api.InputError, match="bounds object is flat"):
        api.bake(flock)


def test_the_fingerprint_is_the_same_in_every_blender_and_release(scene):
    """It is stored with each bake, so a change here would mark them all out of date."""
    leader = empty(location=(2, 0, 0))
    for rig in (in_an_nla_strip, bone_parent):
        rig(leader)
    for kind in ("LIMIT_LOCATION", "COPY_LOCATION", "TRACK_TO", "CHILD_OF", "FOLLOW_PATH"):
        leader.constraints.new(kind)
    flock = api.add("flock", leader=leader, cohesion=0.3, field_weight=0)  # As older files hold.
    assert fingerprint(flock) == "2-1d13c0357b42d1cb"
    assert old_fingerprint.fingerprint(flock) == "b5eae732ed95b719"


def test_reading_keyed_settings_does_not_load_the_simulations_own_cache(scene, tmp_path, capfd):
    emitter = api.add("emitter")
    key(emitter.procanim.emitter, "rate", 1, 10)
    key(emitter.procanim.emitter, "rate", 9, 90)
    files = str(tmp_path / "absent_")  # Blender complains of each one that it looks for.
    inputs = {"Files": files, "Viewport Files": files, "Last Frame": 12}
    playback.set_inputs(playback.modifier_of(emitter), inputs)
    with sampler(emitter) as sample:
        sample.first_chunk(sample.job(1, 12))
    assert "absent_" not in "".join(capfd.readouterr())
    scene.frame_set(5)
    assert "absent_5" in "".join(capfd.readouterr())


def falling(leader):
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 10))
    bpy.ops.rigidbody.object_add()
    leader.parent = bpy.context.object


def rippling():
    bpy.ops.mesh.primitive_grid_add(location=(30, 0, 0))
    bpy.context.object.modifiers.new("Wave", "WAVE")
    return bpy.context.object


@pytest.mark.parametrize("rig", [spinning_parent, driven_by_the_scene, falling])
def test_what_is_not_used_is_not_evaluated(scene, rig, tmp_path, capfd):
    """Each evaluation of these looks for a file that is not there, and Blender says so."""
    leader = empty(location=(2, 0, 0))
    rig(leader)
    flock, unused = api.add("flock", leader=leader), rippling()
    files = str(tmp_path / "absent_")
    for obj in (flock, api.add("emitter")):
        inputs = {"Files": files, "Viewport Files": files, "Last Frame": 12}
        playback.set_inputs(playback.modifier_of(obj), inputs)
    tree = bpy.data.node_groups.new("Heavy", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    nodes = Builder(tree)
    name, frame = nodes.out("FunctionNodeInputString", string=files), nodes.geo("InputSceneTime")
    nodes.node("NodeGroupOutput", cache_nodes.import_frame(nodes, name, frame))
    unused.modifiers.new("Heavy", "NODES").node_group = tree
    unused.modifiers["Wave"].show_viewport = False
    unused.select_set(True)
    go_to(4)
    # Under load Blender sometimes also runs an import that is switched off, and looks for more.
    assert {"absent_0", "absent_4"} <= set(re.findall(r"absent_\d+", "".join(capfd.readouterr())))

    assert np.ptp(sampled(flock, "leader")[1], axis=0).max() > 0.5
    assert "absent_" not in "".join(capfd.readouterr())
    assert [modifier.show_viewport for modifier in unused.modifiers] == [False, True]
    assert playback.modifier_of(flock).show_viewport
    assert unused.select_get()


def test_an_unused_modifier_with_a_keyed_switch_is_left_as_its_keys_say(scene):
    leader, wave = empty(), rippling().modifiers["Wave"]
    falling(leader)
    for frame in (1, 3):
        wave.show_viewport = frame == 3
        wave.keyframe_insert("show_viewport", frame=frame)
    go_to(1)
    sampled(api.add("flock", leader=leader), "leader")
    assert not wave.show_viewport


@pytest.mark.parametrize("physics", ["CLOTH", "SOFT_BODY"])
def test_unused_physics_keeps_the_frames_that_were_played(scene, physics):
    leader, cloth = empty(), sheet("Cloth", side=4)
    falling(leader)
    flock, modifier = api.add("flock", leader=leader), cloth.modifiers.new("Physics", physics)
    go_to(1)
    assert modifier in idle_modifiers.idle_modifiers([leader], scene, True), "nothing is played yet"
    played = [vertices(cloth, frame) for frame in range(1, 9)]
    assert np.ptp(played, axis=0).max() > 0.01
    sampled(flock, "leader")
    np.testing.assert_array_equal(vertices(cloth, 5), played[4])


def test_a_deforming_force_field_still_moves_a_rigid_body(scene):
    leader, source = empty(), rippling()
    falling(leader)
    source.location = (1, 0, 8)
    bpy.context.view_layer.objects.active = source
    bpy.ops.object.forcefield_toggle()
    source.field.shape, source.field.strength = "SURFACE", 300
    source.modifiers["Wave"].height = 3
    expected = in_the_real_scene(leader, range(1, 13))
    go_to(1)
    frames, positions = sampled(api.add("flock", leader=leader), "leader")
    np.testing.assert_allclose(positions[np.searchsorted(frames, 12)], expected[-1], atol=1e-4)
    assert abs(expected[-1, 0]) > 0.1
