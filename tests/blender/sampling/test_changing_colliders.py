"""Colliders that change their topology, against the motion that their animation has."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.core.geometry import mesh_series
from support.helpers import empty, frame_files, key, sheet
from support.mesh_rig import mesh, sample, with_nodes
from support.promise_rig import differing, half_bake
from support.simulation_cases import stick_figure

FRAMES, FPS = 24, 24


@pytest.fixture(autouse=True)
def short(scene):
    scene.frame_end = FRAMES


def remeshed(obj, change, voxel=0.12):
    """Give a mesh new voxels on each frame, as `change(vertex)` moves it in one second."""
    obj.shape_key_add()
    moved = obj.shape_key_add(from_mix=False)
    for point in moved.data:
        point.co = change(np.array(point.co))
    key(moved, "value", 1, 0.0)
    key(moved, "value", 1 + FPS, 1.0)
    obj.modifiers.new("Remesh", "REMESH").voxel_size = voxel
    return obj


def built(obj, start, frames, reverse=False):
    modifier = obj.modifiers.new("Build", "BUILD")
    modifier.frame_start, modifier.frame_duration, modifier.use_reverse = start, frames, reverse
    return obj


def ball(radius=1.0, **options):
    return mesh("ico_sphere", subdivisions=4, radius=radius, **options)


def sprinkled(z, size=1.0, **settings):
    source = mesh("plane", size=size, location=(0, 0, z))
    plain = {"source": "faces", "rate": 0, "burst": 300, "lifetime": 10, "radius": 0.002}
    return api.add("emitter", source_object=source, **plain | settings)


def frames(obj, name="position"):
    return np.array([api.read_frame(obj, frame)[name] for frame in range(1, FRAMES + 1)])


def times():
    return np.arange(FRAMES)[:, None] / FPS


def test_a_mesh_that_keeps_its_faces_has_no_series():
    cube = mesh()
    cube.modifiers.new("Wave", "WAVE")
    cube.modifiers.new("Triangulate", "TRIANGULATE").quad_method = "SHORTEST_DIAGONAL"
    cube.modifiers["Wave"].start_position_x = 0.7
    api.add_collider(cube)
    for chunk in sample(sprinkled(2), 1, FRAMES).chunks:
        assert [name for name in chunk.arrays if "collider.0" in name] == ["collider.0.vertices"]


def test_a_remeshed_slab_carries_what_lies_on_it():
    slab, velocity = mesh(), np.array([1.3, 0, 0.7])
    slab.data.transform(np.diag([1.5, 1, 0.3, 1]))
    api.add_collider(remeshed(slab, lambda p: p + velocity), friction=1, restitution=0)
    obj = sprinkled(0.31)
    api.bake(obj)
    assert np.abs(frames(obj, "velocity")[10:] - velocity).max() < 0.15
    assert np.abs(frames(obj)[6:, :, 2] - 0.7 * times()[6:] - 0.3).max() < 0.01


def test_a_growing_ball_pushes_at_its_own_speed():
    api.add_collider(remeshed(ball(0.5), lambda p: 3 * p), restitution=0)
    obj = api.add("emitter", source_object=ball(0.7), source="faces", rate=0, burst=500)
    api.update(obj, gravity=(0, 0, 0), radius=0.002, drag=0.5)
    api.bake(obj)
    assert (np.linalg.norm(frames(obj), axis=2) > (0.5 + times()) * 0.98).all()
    speeds = np.linalg.norm(frames(obj, "velocity")[10:], axis=2)
    assert np.median(speeds) == pytest.approx(1, abs=0.08)
    assert speeds.max() < 1.3


def test_a_container_that_is_remeshed_in_place_neither_leaks_nor_kicks():
    bowl = ball()
    modifier = bowl.modifiers.new("Remesh", "REMESH")
    key(modifier, "voxel_size", 1, 0.15)
    key(modifier, "voxel_size", FRAMES, 0.1)
    api.add_collider(bowl, container=True, friction=1, restitution=0.2)
    obj = sprinkled(-0.9, size=0.5)
    api.bake(obj)
    assert np.linalg.norm(frames(obj), axis=2).max() < 1.01
    assert np.abs(frames(obj, "velocity")[12:]).max() < 0.1


def test_an_open_sheet_with_new_faces_holds_what_lies_on_it():
    def dish(nodes, inputs):
        side = nodes.math("ADD", nodes.node("GeometryNodeInputSceneTime")["Frame"], 8.0)
        grid = nodes.node("GeometryNodeMeshGrid", 2.0, 2.0, side, side)["Mesh"]
        position = nodes.node("GeometryNodeInputPosition")["Position"]
        offset = nodes.node("ShaderNodeVectorMath", position, position, operation="DOT_PRODUCT")
        lift = nodes.node(
            "ShaderNodeCombineXYZ", 0.0, 0.0, nodes.math("MULTIPLY", offset["Value"], 0.5)
        )["Vector"]
        return nodes.node("GeometryNodeSetPosition", grid, Offset=lift)["Geometry"]

    with_nodes(surface := mesh(), dish)
    api.add_collider(surface, friction=1, restitution=0)
    obj = sprinkled(0.3, radius=0.0005)
    api.bake(obj)
    x, y, z = frames(obj)[-1].T
    assert z == pytest.approx(0.5 * (x * x + y * y), abs=0.005)
    assert np.abs(frames(obj, "velocity")[14:]).max() < 0.15


def test_a_floor_that_is_built_holds_only_what_comes_after_it():
    api.add_collider(built(sheet(), 1, 12), restitution=0, friction=1)
    early, late = sprinkled(0.002), sprinkled(2)
    api.bake()
    assert np.mean(frames(early)[-1, :, 2] < -1) > 0.9
    assert frames(late)[-1, :, 2] == pytest.approx(0.002, abs=0.001)


def test_particles_stick_until_their_own_face_goes():
    api.add_collider(built(sheet(), 4, 14, reverse=True), stick=True)
    api.add_collider(mesh("monkey", location=(0, 0, -40)))
    obj = sprinkled(0.01, size=1.9)
    api.bake(obj)
    positions = frames(obj)
    assert np.abs(positions[..., :2] - positions[0, :, :2]).max() < 1e-4
    falls = (positions[..., 2] < -0.001).argmax(axis=0)
    assert falls.min() > 3
    assert np.corrcoef(falls, positions[0, :, 1])[0, 1] < -0.95


def test_a_boolean_s_cut_lifts_and_stuck_particles_ride_it():
    block, cutter = mesh(), mesh(size=4)
    key(cutter, "location", 1, (0, 0, 1.5))
    key(cutter, "location", 1 + FPS, (0, 0, 2.7))
    key(cutter, "rotation_euler", 1, (0, 0, 0))
    block.modifiers.new("Finer", "SUBSURF").subdivision_type = "SIMPLE"
    block.modifiers.new("Cut", "BOOLEAN").object = cutter
    api.add_collider(block, stick=True)
    obj = sprinkled(-0.48)
    api.bake(obj)
    assert np.abs(frames(obj)[2:, :, 2] - 1.2 * times()[2:] + 0.498).max() < 0.003
    assert np.abs(frames(obj, "velocity")[3:] - (0, 0, 1.2)).max() < 0.05


def test_a_solid_that_appears_on_a_floor_pushes_nothing_through_it():
    floor, block = mesh("plane", size=10), mesh(size=1, location=(0, 0, 0.5))
    array = block.modifiers.new("Array", "ARRAY")
    block.location.x = -1
    key(array, "count", 10, 1)
    key(array, "count", 11, 2)
    for each in (floor, block):
        api.add_collider(each, restitution=0)
    obj = sprinkled(0.01, size=0.8)
    api.bake(obj)
    last = frames(obj)[-1]
    assert last[:, 2].min() > 0
    assert (np.abs(last - (0, 0, 0.5)).max(axis=1) >= 0.5).all()
    # Swept aside in a frame, they would reach 10 m/s. A few roll off its upper edges.
    speeds = np.abs(frames(obj, "velocity")[5:, :, :2]).max(axis=(0, 2))
    assert speeds.max() < 0.3
    assert np.mean(speeds > 0.01) < 0.05


def test_metaballs_push_as_they_move():
    bpy.ops.object.metaball_add(radius=1, location=(5, 0, 0))
    base = bpy.context.object
    base.data.render_resolution = 0.12
    bpy.ops.object.metaball_add(radius=1)
    key(bpy.context.object, "location", 1, (0, 0, -0.7))
    key(bpy.context.object, "location", 1 + FPS, (0, 0, 0.8))
    api.add_collider(base, restitution=0, friction=2)
    obj = sprinkled(0, size=0.2)
    api.bake(obj)
    assert np.abs(frames(obj, "velocity")[8:] - (0, 0, 1.5)).max() < 0.2
    assert len(sample(obj, 1, 1).job.static["collider.0.vertices"]) > 800
    assert api.status(obj).state == "baked"
    with pytest.raises(api.InputError, match="its surface belongs to 'Mball'"):
        api.add_collider("Mball.001")


def test_text_that_changes_kicks_nothing():
    def counter(nodes, inputs):
        frame = nodes.node("GeometryNodeInputSceneTime")["Frame"]
        text = nodes.node("FunctionNodeValueToString", nodes.math("MULTIPLY", frame, 0.5))["String"]
        letters = nodes.node("GeometryNodeStringToCurves", text, 2.0)
        faces = nodes.geo("FillCurve", nodes.geo("RealizeInstances", letters["Curve Instances"]))
        return nodes.node("GeometryNodeExtrudeMesh", faces, Individual=False)["Mesh"]

    with_nodes(digits := mesh(location=(-0.5, 0, 0)), counter)
    api.add_collider(digits)
    obj = sprinkled(0.5, size=3, gravity=(0, 0, 0), radius=0.01)
    api.bake(obj)
    assert np.abs(frames(obj, "velocity")).max() < 0.01


def test_resume_is_exact(monkeypatch):
    monkeypatch.setenv("PROCANIM_CHECKPOINT_SECONDS", "0")
    api.add_collider(remeshed(ball(0.5), lambda p: p * 1.5 + (0.3, 0, 0), 0.2), stick=True)
    api.add_collider(built(mesh("monkey", location=(0.5, 0, -1)), 2, 12), stick=True)
    obj = sprinkled(0.6, size=2, rate=500)
    api.bake(obj)
    unbroken = frame_files(obj)
    half_bake(obj)
    api.bake(obj, resume=True)
    assert not differing(frame_files(obj), unbroken)


def test_grains_ride_a_remeshed_slab():
    slab, velocity = mesh(), np.array([0.8, 0, 0.5])
    slab.data.transform(np.diag([1.5, 1, 0.3, 1]))
    api.add_collider(remeshed(slab, lambda p: p + velocity), friction=1, restitution=0)
    obj = sprinkled(0.33, collide=True, radius=0.02, burst=100)
    api.bake(obj)
    assert (frames(obj)[..., 2] > 0.5 * times() + 0.31).all()
    carried = frames(obj, "velocity")[8:].mean(axis=1)
    slab.modifiers.clear()  # They roll as they are carried, so the whole slab is the reference.
    api.bake(obj)
    assert np.abs(carried - frames(obj, "velocity")[8:].mean(axis=1)).max() < 0.1
    assert carried[-1, 0] > 0.5


def test_sleeping_grains_fall_when_their_floor_goes():
    api.add_collider(built(sheet(), 16, 2, reverse=True), friction=1, restitution=0)
    obj = sprinkled(0.02, collide=True, radius=0.02, burst=50)
    api.bake(obj)
    assert frames(obj)[14, :, 2].min() > 0
    assert frames(obj)[-1, :, 2].max() < -0.1


def test_cloth_rides_a_remeshed_ball():
    velocity = np.array([0.5, 0, 0.8])
    api.add_collider(remeshed(ball(0.6), lambda p: p + velocity, 0.08), friction=1)
    cloth = sheet(side=24)
    cloth.location.z = 0.65
    api.add("springs", obj=cloth)
    api.bake(cloth)
    offsets = frames(cloth) - times()[..., None] * velocity
    assert np.linalg.norm(offsets, axis=2).min() > 0.59
    top = np.linalg.norm(offsets[0, :, :2], axis=1) < 0.15
    assert np.abs(offsets[-1, top] - offsets[10, top]).max() < 0.02
    # The ball's facets sag by 2.7 mm, and are elsewhere on each frame. It moves 39 mm in one.
    # The worst single step is chaotic: 4.5 to 6.3 mm, as the cloth starts 0.1 mm further along.
    steps = np.abs(np.diff(offsets[10:, top], axis=0))
    assert np.sqrt(np.mean(steps**2)) < 0.0027 / 2
    assert steps.max() < 3 * 0.0027


def test_a_flock_stays_in_a_shrinking_container():
    api.add_collider(remeshed(ball(12), lambda p: 0.4 * p, 0.9), container=True)
    obj = api.add("flock", count=300)
    api.bake(obj)
    distances = np.linalg.norm(frames(obj), axis=2)
    assert (distances < 12 * (1 - 0.6 * times()) * 1.01).all()
    assert distances[-1].max() > 4


def test_snow_settles_on_a_roof_once_it_is_built():
    roof = built(sheet(), 4, 2)
    roof.location.z = 1
    api.add_collider(roof)
    obj = api.add("snow", resolution=12, flake_count=3000, wind=(0, 0, 0))
    api.bake(obj)
    before, after = (api.read_frame(obj, frame)["depth"] for frame in (3, FRAMES))
    assert before[:, 2].max() < 0.5
    assert after[after[:, 2] > 0.9, 3].sum() > 0


@pytest.mark.parametrize("kind", ["smoke", "explosion"])
def test_gas_stays_out_of_a_solid_that_appears(kind):
    source = empty(location=(0, 0, 1.2))
    source.empty_display_size = 0.6
    obj = api.add(kind, resolution=24, **{"particle_count": 2000} if kind == "explosion" else {})
    api.add_source(obj, source, smoke=1, heat=2) if kind == "smoke" else api.add_charge(obj, source)
    lid = built(mesh(location=(0, 0, 3.2)), 1, 2)
    lid.scale = (1.5, 1.5, 1)

    def amount_inside():
        api.bake(obj)
        volume = api.read_volume(obj, FRAMES)
        offsets = np.abs(volume["position"] - (0, 0, 3.2)) + volume["voxel_size"]
        return volume["density"][(offsets < lid.scale).all(axis=1)].sum()

    without = amount_inside()
    api.add_collider(lid)
    assert amount_inside() < 0.05 * without


def test_a_crowd_walks_round_a_wall_that_is_built(scene):
    scene.frame_end = 150
    wall = built(mesh(location=(3, 0, 1)), 1, 4)
    wall.scale = (0.3, 1, 1)
    api.add_collider(wall)
    obj = api.add("crowd", count=3, character=stick_figure(), goal=empty(location=(7, 0, 0)))
    api.bake(obj)
    places = np.array([api.read_frame(obj, frame)["position"] for frame in range(1, 151)])
    assert (np.abs(places[..., :2] - (3, 0)) > (0.3, 1)).any(axis=2).all()
    assert places[-1, :, 0].min() > 3.3


def test_a_run_in_eases_a_body_that_is_remeshed_after_its_armature():
    bpy.ops.object.armature_add()
    rig, body, cloth = bpy.context.object, ball(0.5), sheet()
    for each in (body, cloth):
        each.vertex_groups.new(name="Bone").add(range(len(each.data.vertices)), 1, "REPLACE")
        each.modifiers.new("Armature", "ARMATURE").object = rig
    rig.pose.bones[0].scale = (2, 2, 2)
    body.modifiers.new("Remesh", "REMESH").voxel_size = 0.2
    api.add_collider(body)
    job, chunks = sample(api.add("springs", obj=cloth, run_in=0.5), 1, 2)
    meshes = [
        mesh_series.at(chunks[job.chunk_index(frame)], "collider.0", frame)
        for frame in range(job.first_frame, 2)
    ]
    radii = [np.linalg.norm(each["vertices"], axis=1).mean() for each in meshes]
    assert (radii[0], radii[-1]) == pytest.approx((0.5, 1), abs=0.03)
    assert 0 <= np.diff(radii).min() + 1e-6 < np.diff(radii).max() < 0.15


def test_a_container_that_is_built_holds_what_is_born_in_it():
    api.add_collider(built(ball(), 1, 2), container=True)
    obj = sprinkled(0, size=0.2, delay=0.2, normal_speed=8, spread=3)
    api.bake(obj)
    distances = np.linalg.norm(api.read_frame(obj, FRAMES)["position"], axis=1)
    assert (len(distances), distances.max() < 1) == (300, True)
