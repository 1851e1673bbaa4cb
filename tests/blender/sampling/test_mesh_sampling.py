"""Evaluated meshes in jobs and fingerprints, against what Blender itself has in the scene."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.bake.jobs import sampler
from procanim_addon.blender.base import compat
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.sampling.mesh_proxy import flush_edits
from procanim_addon.blender.scene import mesh_inputs
from procanim_addon.core.physics.colliders import settings as names
from procanim_addon.core.solvers.emitter.settings import MESH_VERTICES, MESH_WEIGHTS
from support.helpers import empty, go_to, key, reopen, save
from support.mesh_rig import collection, evaluated, mesh, sample, swelling, with_nodes

VERTICES, TRIANGLES = names.vertices(0), names.triangles(0)


@pytest.fixture
def flock(scene):
    return api.add("flock")


def set_amount(modifier, value):
    compat.set_input(modifier, playback.identifier(modifier, "Amount"), value)


# Each gives a deforming object, and an edit that changes how it deforms.


def shape_key():
    obj = mesh()
    grown = swelling(obj)
    return obj, lambda: setattr(grown.data[0], "co", (5, 5, 5))


def armature():
    bpy.ops.object.armature_add()
    rig, obj = bpy.context.object, mesh()
    group = obj.vertex_groups.new(name="Bone")
    group.add([0, 1], 1, "REPLACE")
    obj.modifiers.new("Rig", "ARMATURE").object = rig
    key(rig.pose.bones[0], "location", 1, (0, 0, 0))
    key(rig.pose.bones[0], "location", 9, (3, 0, 0))
    return obj, lambda: group.add([2], 1, "REPLACE")


def wave():
    obj = mesh("grid")
    modifier = obj.modifiers.new("Wave", "WAVE")
    return obj, lambda: setattr(modifier, "height", 2)


def moving_past_a_lattice():
    bpy.ops.object.add(type="LATTICE")
    lattice, obj = bpy.context.object, mesh()
    lattice.data.points[0].co_deform.z -= 3
    obj.modifiers.new("Lattice", "LATTICE").object = lattice
    obj.parent = empty(keys={1: (-2, 0, 0), 9: (2, 0, 0)})
    return obj, lambda: setattr(lattice.data.points[1], "co_deform", (4, 4, 4))


def lifted(nodes, inputs, height):
    offset = nodes.shade("CombineXYZ", 0, 0, height)
    return nodes.geo("SetPosition", inputs["Geometry"], Offset=offset)


def nodes_with_time():
    def build(nodes, inputs):
        time = nodes.node("GeometryNodeInputSceneTime")["Frame"]
        return lifted(nodes, inputs, nodes.math("MULTIPLY", time, inputs["Amount"]))

    obj = mesh()
    modifier = with_nodes(obj, build)
    return obj, lambda: set_amount(modifier, 2.0)


def keyed_node_input():
    obj = mesh()
    modifier = with_nodes(obj, lambda nodes, inputs: lifted(nodes, inputs, inputs["Amount"]))
    owner, name = compat.modifier_input(modifier, playback.identifier(modifier, "Amount"))
    for frame in (1, 9):
        set_amount(modifier, float(frame))
        owner.keyframe_insert(name, frame=frame)
    socket = modifier.node_group.nodes["Combine XYZ"].inputs[0]
    return obj, lambda: setattr(socket, "default_value", 3)


def bevelled_curve():
    bpy.ops.curve.primitive_bezier_curve_add()
    obj = bpy.context.object
    key(obj.data, "bevel_depth", 1, 0.1)
    key(obj.data, "bevel_depth", 9, 0.9)
    return obj, lambda: setattr(obj.data, "extrude", 0.5)


def text():
    bpy.ops.object.text_add()
    obj = bpy.context.object
    key(obj.data, "extrude", 1, 0.1)
    key(obj.data, "extrude", 9, 0.9)
    return obj, lambda: setattr(obj.data, "body", "Rain")


DEFORMING = [shape_key, armature, wave, moving_past_a_lattice, nodes_with_time, keyed_node_input]
DEFORMING += [bevelled_curve, text]


@pytest.mark.parametrize("make", DEFORMING)
def test_a_hidden_deforming_mesh_is_sampled_at_true_subframes(scene, flock, make):
    obj = api.add_collider(make()[0])
    expected = np.array([evaluated(obj, frame) for frame in (1, 3.25, 9)])
    for each in scene.objects:
        each.hide_viewport = True
    before = [len(blocks) for blocks in (bpy.data.objects, bpy.data.meshes, bpy.data.node_groups)]
    job, chunks = sample(flock)
    np.testing.assert_allclose(job.static[VERTICES], expected[0], atol=1e-5)
    np.testing.assert_allclose(chunks[0].arrays[VERTICES][[0, 9, 32]], expected, atol=1e-5)
    assert np.ptp(expected, axis=0).max() > 0.1
    assert before == [len(b) for b in (bpy.data.objects, bpy.data.meshes, bpy.data.node_groups)]


@pytest.mark.parametrize("make", DEFORMING)
def test_the_fingerprint_follows_edits_and_not_the_playhead(flock, make):
    obj, edit = make()
    api.add_collider(obj)
    bpy.context.view_layer.update()
    before = fingerprint(flock)
    go_to(7)
    sample(flock, 1, 1)
    assert fingerprint(flock) == before
    edit()
    assert fingerprint(flock) != before


def test_the_fingerprint_follows_the_mesh_and_not_its_selection(shot, flock):
    obj = api.add_collider(mesh())
    with_nodes(obj, lambda nodes, inputs: lifted(nodes, inputs, inputs["Amount"]))
    obj.modifiers.new("Smooth", "SUBSURF")
    before = fingerprint(flock)
    obj.data.vertices[0].select = False
    obj.modifiers["Smooth"].show_expanded = False
    obj.modifiers["Nodes"].node_group.nodes[0].location = (50, 50)
    save()
    reopen(shot)
    obj, flock = bpy.data.objects["Cube"], bpy.data.objects["Flock"]
    assert fingerprint(flock) == before
    for edit in (
        lambda: setattr(obj.data.vertices[0], "co", (3, 3, 3)),
        obj.data.flip_normals,
        lambda: setattr(obj.modifiers["Smooth"], "show_render", False),
    ):
        edit()
        assert fingerprint(flock) != before
        before = fingerprint(flock)


def test_vertices_are_sent_only_in_the_chunks_in_which_they_differ(flock):
    obj = api.add_collider(mesh())
    swelling(obj, 10, 12)
    chunks = sample(flock, 1, 25).chunks
    assert [VERTICES in chunk.arrays for chunk in chunks] == [False, True, True]
    assert chunks[2].arrays[VERTICES].max() == 2


def test_a_mesh_that_only_moves_is_known_not_to_deform(scene):
    obj = mesh()
    obj.parent = empty(keys={1: (0, 0, 0), 9: (1, 0, 0)})
    key(obj, "scale", 1, (1, 1, 1))
    for kind in ("SUBSURF", "MIRROR", "ARRAY"):
        obj.modifiers.new(kind, kind)
    with_nodes(obj, lambda nodes, inputs: lifted(nodes, inputs, inputs["Amount"]))
    assert not mesh_inputs.can_deform(obj)
    obj.modifiers["MIRROR"].mirror_object = empty()
    assert mesh_inputs.can_deform(obj)


def test_modifiers_count_as_they_render(flock):
    obj = api.add_collider(mesh())
    smooth = obj.modifiers.new("Smooth", "SUBSURF")
    smooth.levels, smooth.render_levels, smooth.show_viewport = 1, 2, False
    obj.modifiers.new("Array", "ARRAY").show_render = False
    assert len(sample(flock).job.static[TRIANGLES]) == 12 * 16
    assert (smooth.levels, smooth.show_viewport) == (1, False)


def test_instances_are_realised(flock):
    def scatter(nodes, inputs):
        return nodes.geo("InstanceOnPoints", inputs["Geometry"], Instance=nodes.geo("MeshCube"))

    scattered, lone = mesh("plane"), mesh(location=(5, 0, 0))
    with_nodes(scattered, scatter)
    instance = empty(location=(0, 0, 9))
    instance.instance_type = "COLLECTION"
    instance.instance_collection = collection("Parts", scattered, lone)
    bpy.context.scene.collection.children.unlink(instance.instance_collection)
    api.add_collider(instance)
    static = sample(flock).job.static
    assert len(static[TRIANGLES]) == 5 * 12
    assert static[VERTICES].max(axis=0).tolist() == [6, 1.5, 1]
    before = fingerprint(flock)
    key(lone, "location", 1, (5, 0, 0))
    key(lone, "location", 9, (7, 0, 0))
    assert sample(flock).chunks[0].arrays[VERTICES][-1].max() == 8
    assert fingerprint(flock) != before


def test_edit_mode_gives_what_leaving_it_will(flock):
    obj = api.add_collider(armature()[0])
    obj.shape_key_add()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.poke()
    flush_edits()
    job, chunks = sample(flock)
    during = fingerprint(flock), job.digest(), chunks[0].digest()
    assert (obj.mode, len(job.static[TRIANGLES])) == ("EDIT", 24)
    bpy.ops.object.mode_set(mode="OBJECT")
    job, chunks = sample(flock)
    assert (fingerprint(flock), job.digest(), chunks[0].digest()) == during


@pytest.mark.parametrize("make", [bevelled_curve, text])
def test_a_curve_in_edit_mode_is_sampled_whole(flock, make):
    api.add_collider(make()[0])
    before = sample(flock, 1, 1).job.digest()
    bpy.ops.object.mode_set(mode="EDIT")
    flush_edits()
    assert sample(flock, 1, 1).job.digest() == before
    during = fingerprint(flock)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert fingerprint(flock) == during


def test_a_changing_vertex_count_is_refused_of_a_body(scene):
    mesh().modifiers.new("Array", "ARRAY")
    array = bpy.context.object.modifiers["Array"]
    key(array, "count", 10, 2)
    key(array, "count", 11, 3)
    obj = api.add("springs", obj=bpy.context.object)
    with pytest.raises(api.InputError, match=r"'Cube' goes from 16 to 24 vertices at frame 10\.5"):
        sample(obj)


def cloth():
    obj = mesh("grid", x_subdivisions=4, y_subdivisions=4)
    obj.vertex_groups.new(name="Pin").add([0, 4], 1, "REPLACE")
    obj.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    return obj


def soft_body():
    obj = mesh()
    obj.modifiers.new("Soft", "SOFT_BODY").settings.use_goal = False
    return obj


def simulation_zone():
    def build(nodes, inputs):
        start, end = (nodes.tree.nodes.new(f"GeometryNodeSimulation{n}put") for n in ("In", "Out"))
        start.pair_with_output(end)
        nodes.tree.links.new(inputs["Geometry"], start.inputs["Geometry"])
        nodes.tree.links.new(lifted(nodes, start.outputs, -0.25), end.inputs["Geometry"])
        return end.outputs["Geometry"]

    obj = mesh()
    with_nodes(obj, build)
    return obj


def rigid_body():
    mesh("plane", size=20, location=(0, 0, -3))
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    obj = mesh(rotation=(0.3, 0.4, 0))
    obj.modifiers.new("Smooth", "SUBSURF")
    bpy.ops.rigidbody.object_add()
    return obj


@pytest.mark.parametrize("playhead", [1, 20])
@pytest.mark.parametrize("make", [cloth, soft_body, simulation_zone, rigid_body])
def test_blenders_physics_is_the_same_however_chunks_are_batched(scene, make, playhead):
    scene.frame_end = 40
    obj = make()
    for frame in range(1, 30):
        vertices = evaluated(obj, frame)
    matrix = np.array(obj.matrix_world)

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 40
    api.add_collider(make())
    leader = empty()
    leader.driver_add("location", 0).driver.expression = "frame * frame"
    flock = api.add("flock", leader=leader)
    go_to(playhead)
    before = fingerprint(flock)
    with sampler(flock) as first:
        job = first.job(5, 29)
    apart = []
    for index in range(job.chunk_count):
        with sampler(flock) as later:
            apart.append(later.chunk(job, index))
    last = apart[-1].arrays
    np.testing.assert_allclose(last[names.MATRICES][-1, 0], matrix, atol=1e-4)
    if make is not rigid_body:
        np.testing.assert_allclose(last[VERTICES][-1], vertices, atol=1e-4)
    assert min(vertices[:, 2].min(), matrix[2, 3]) < -1.2
    assert last["leader"][1, 0] == 21.25**2
    again, together = sample(flock, 5, 29)
    assert [c.digest() for c in (job, *apart)] == [c.digest() for c in (again, *together)]
    assert (bpy.context.scene.frame_current, fingerprint(flock)) == (playhead, before)


def test_a_mesh_made_from_baked_geometry_is_refused(flock):
    obj = api.add_collider(mesh())
    cutter = obj.modifiers.new("Cut", "BOOLEAN")
    cutter.object = flock
    with pytest.raises(api.InputError, match="its own baked geometry"):
        sample(flock)
    cutter.object = api.add("flock", name="Other")
    with pytest.raises(api.InputError, match="baked geometry of 'Other'"):
        sample(flock)
    with pytest.raises(api.InputError, match="'Other' is another simulation"):
        sample(api.add("emitter", source="faces", source_object="Other"))


def test_an_emitter_has_only_the_mesh_ahead_of_its_playback(flock):
    obj = mesh()
    array = obj.modifiers.new("Array", "ARRAY")
    api.add_collider(api.add("emitter", obj=obj, source="faces"))
    before = fingerprint(obj), fingerprint(flock)
    obj.modifiers.new("Smooth", "SUBSURF")
    key(obj.modifiers["Smooth"], "levels", 1, 1)
    api.update(obj, playback_speed=0.5)
    assert (fingerprint(obj), fingerprint(flock)) == before
    static = sample(obj).job.static
    assert len(static[MESH_VERTICES]) == len(static[VERTICES]) == 16
    assert len(sample(flock).job.static[VERTICES]) == 16
    array.count = 3
    assert not {fingerprint(obj), fingerprint(flock)} & set(before)


def test_only_the_chosen_vertex_group_counts(scene):
    obj = mesh()
    dense, other = (obj.vertex_groups.new(name=name) for name in ("Dense", "Other"))
    dense.add([3], 0.5, "REPLACE")
    emitter = api.add("emitter", source="vertices", source_object=obj, density_group="Dense")
    assert sample(emitter).job.static[MESH_WEIGHTS].tolist() == [0, 0, 0, 0.5, 0, 0, 0, 0]
    before = fingerprint(emitter)
    other.add([1], 1, "REPLACE")
    assert fingerprint(emitter) == before
    dense.add([3], 0.75, "REPLACE")
    assert fingerprint(emitter) != before
    obj.vertex_groups.remove(dense)
    with pytest.raises(api.InputError, match="'Cube' has no vertex group 'Dense'"):
        sample(emitter)


def test_a_vector_setting_with_one_keyed_component(scene):
    emitter = api.add("emitter", velocity=(1, 2, 3))
    stored = emitter.procanim.emitter
    emitter.driver_add("procanim.emitter.velocity", 1).driver.expression = "frame * 2"
    job, chunks = sample(emitter, 3, 12)
    assert job.settings["velocity"] == [1, 6, 3]
    assert chunks[0].arrays["setting.velocity"][1].tolist() == [1, 6.5, 3]
    before = fingerprint(emitter)
    go_to(7)
    assert fingerprint(emitter) == before
    stored.velocity[0] = 5
    assert fingerprint(emitter) != before
