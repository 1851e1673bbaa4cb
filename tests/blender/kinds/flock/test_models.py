"""What boids are drawn as."""

import math

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.solvers.flock.settings import BUILT_IN_MODELS
from support.helpers import empty, go_to, key, reopen, save, shown

AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}


@pytest.fixture
def flock(shot):
    """Boids that all fly along +X, level, with nothing to turn them."""
    bpy.context.scene.frame_end = 30
    leader = empty(keys={1: (0, 0, 0), 49: (4, 0, 0)})
    calm = {"avoidance": 0, "cohesion": 0, "follow": 0, "spawn_speed": 0, "scale_random": 0}
    obj = api.add("flock", name="Flock", count=40, leader=leader, **calm)
    api.bake(obj)
    return obj


def boid_shapes(flock, frame):
    """Return each drawn mesh's vertices in world axes, about its boid, for models of one mesh."""
    go_to(frame)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    shapes = [
        np.array([i.matrix_world @ vertex.co for vertex in i.object.data.vertices])
        for i in instances
        if i.is_instance and i.object.type == "MESH" and i.parent.original == flock
    ]
    centres = api.read_frame(flock, frame)["position"]
    return [shape - centre for shape, centre in zip(shapes, centres, strict=True)]


def dart(tip, name="Dart"):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([tip, (0.1, 0.1, 0), (0, 0.1, 0.1)], [], [(0, 1, 2)])
    obj = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(obj)
    obj.location = (7, 8, 9)
    return obj


@pytest.mark.parametrize("model", BUILT_IN_MODELS)
def test_built_in_models_are_about_as_large_as_their_tooltip_says(flock, model):
    api.update(flock, model=model)
    assert max(np.ptp(shape, axis=0).max() for shape in boid_shapes(flock, 3)) == pytest.approx(
        0.4, abs=0.02
    )


def test_the_default_is_a_cone_with_its_point_ahead(flock):
    shape = boid_shapes(flock, 3)[0]
    np.testing.assert_allclose(shape[shape[:, 0].argmax()], [0.24, 0, 0], atol=1e-3)


def test_birds_flap_each_at_its_own_phase_rate_and_size(flock):
    api.update(flock, model="bird", flap_speed=0.5, flap_random=0.3)
    tips = np.array([[s[s[:, 1].argmax(), 2] for s in boid_shapes(flock, f)] for f in range(1, 31)])
    assert np.ptp(tips, axis=0).min() > 0.15
    assert np.ptp(tips[0]) > 0.15
    spectrum = np.abs(np.fft.rfft(tips - tips.mean(axis=0), 2400, axis=0))
    hertz = spectrum.argmax(axis=0) / 100
    assert (hertz.min(), hertz.max()) == pytest.approx((1.4, 2.6), abs=0.25)
    api.update(flock, scale=2, scale_random=0.5)
    sizes = np.linalg.norm(shown(flock, 3)[:, :3, 0], axis=1)
    assert 1 <= sizes.min() < 1.3 < 2.7 < sizes.max() <= 3


@pytest.mark.parametrize("forward", ["x", "y", "z", "-x", "-y", "-z"])
def test_the_chosen_axis_points_forward(flock, forward):
    tip = np.multiply(AXES[forward[-1]], -1 if "-" in forward else 1)
    api.update(flock, model_object=dart(tip), forward_axis=forward)
    np.testing.assert_allclose(boid_shapes(flock, 3)[0][0], [1, 0, 0], atol=1e-3)


def test_a_model_is_taken_as_it_stands_with_its_material_and_live_mesh(flock):
    model = dart((1, 0, 0))
    model.rotation_euler.z, model.scale = math.pi / 2, (3, 3, 3)
    model.data.materials.append(bpy.data.materials.new("Feathers"))
    model.hide_viewport = model.hide_render = True
    api.update(flock, model_object=model, forward_axis="y")
    model.data.vertices[0].co.x = 2
    np.testing.assert_allclose(boid_shapes(flock, 3)[0][0], [6, 0, 0], atol=1e-2)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    materials = {
        i.object.data.materials[0].name
        for i in instances
        if i.is_instance and i.object.type == "MESH"
    }
    assert materials == {"Feathers"}
    assert model.hide_viewport


def test_each_boid_is_one_member_of_a_collection(flock):
    members = bpy.data.collections.new("Darts")
    for length in (1, 2, 3):
        members.objects.link(dart((length, 0, 0)))
    api.update(flock, model_collection=members, forward_axis="x")
    lengths = [[round(shape[0, 0]) for shape in boid_shapes(flock, frame)] for frame in (2, 9)]
    assert set(lengths[0]) == {1, 2, 3}
    assert lengths[0] == lengths[1]


def by_shape_key(model):
    model.shape_key_add()
    raised = model.shape_key_add()
    raised.data[0].co.z = 1
    for frame, value in ((1, 0), (7, 1), (13, 0)):
        key(raised, "value", frame, value)
    return model


def by_armature(model):
    bpy.ops.object.armature_add(location=model.location)
    rig = bpy.context.object
    model.parent, model.location = rig, (0, 0, 0)
    model.vertex_groups.new(name="Bone").add([0], 1, "REPLACE")
    model.modifiers.new("Rig", "ARMATURE").object = rig
    for frame, value in ((1, 0), (7, 1), (13, 0)):
        key(rig.pose.bones[0], "location", frame, (0, value, 0))
    return rig


@pytest.mark.parametrize("animate", [by_shape_key, by_armature])
def test_the_artists_animated_model_flaps_at_its_own_pace(flock, shot, animate):
    root = animate(dart((1, 0, 0)))
    api.update(flock, model_object=root, forward_axis="x", flap_random=0, poses=12)
    save()
    reopen(shot)
    flock = bpy.data.objects["Flock"]
    tips = np.array([[shape[0, 2] for shape in boid_shapes(flock, f)] for f in range(1, 26)])
    np.testing.assert_allclose(tips[:12], tips[12:24], atol=1e-3)
    np.testing.assert_allclose(np.abs(np.diff(tips, axis=0)), 1 / 6, atol=1e-3)
    assert len(np.unique(tips[0].round(2))) > 4


def test_changing_the_model_leaves_no_poses_behind(flock):
    model = by_shape_key(dart((1, 0, 0)))
    before = len(bpy.data.objects), len(bpy.data.meshes), len(bpy.data.collections)
    api.update(flock, model_object=model)
    api.update(flock, poses=5)
    api.update(flock, model="cone")
    assert (len(bpy.data.objects), len(bpy.data.meshes), len(bpy.data.collections)) == before


def test_stand_ins_show_where_an_unbaked_flock_will_start(scene):
    obj = api.add("flock", count=300, spawn_radius=2)
    obj.location = (5, 0, 0)
    distances = np.linalg.norm(shown(obj, 1)[:, :3, 3] - [5, 0, 0], axis=1)
    assert len(distances) == 300
    assert 1.9 < distances.max() <= 2.001


def test_a_model_is_sampled_as_it_renders(flock):
    bpy.ops.mesh.primitive_cube_add()
    cube, cutter = bpy.context.object, dart((9, 0, 0))
    cutter.parent, cutter.hide_render = cube, True
    subdivision = cube.modifiers.new("Subdivision", "SUBSURF")
    subdivision.levels, subdivision.render_levels = 0, 1
    api.update(flock, model_object=cube)
    assert {len(shape) for shape in boid_shapes(flock, 2)} == {26}
    assert subdivision.levels == 0


def test_a_model_in_edit_mode(flock, shot):
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.modifiers.new("Array", "ARRAY")
    bpy.ops.object.mode_set(mode="EDIT")
    api.update(flock, model_object=bpy.context.object)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert {len(shape) for shape in boid_shapes(flock, 2)} == {16}
    reopen(shot)
