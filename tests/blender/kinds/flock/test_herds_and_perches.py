"""Herds and perching birds, as they are drawn, published and converted."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from procanim_addon import api
from procanim_addon.blender.characters import figures
from procanim_addon.blender.usd.library import pxr
from procanim_addon.core.solvers.flock import builds
from support.helpers import empty, go_to, key, mesh_object, poly_line, reopen, save, sheet, vertices
from support.publish_rig import assert_valid, opened


def drawn(flock, frame):
    """Return (boids, vertices, 3) in the world, for a model of one mesh."""
    go_to(frame)
    shapes = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original == flock and each.object.type == "MESH":
            points, matrix = (
                np.zeros((len(each.object.data.vertices), 3)),
                np.array(each.matrix_world),
            )
            each.object.data.vertices.foreach_get("co", points.ravel())
            shapes.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.array(shapes)


def floor(size=40):
    ground = sheet("Floor", 2)
    ground.scale = size, size, 1
    return ground


def herd(speed, count=3, **settings):
    bpy.context.scene.frame_end = 36
    leader = empty("Leader", {1: (0, 0, 3), 49: (2 * speed, 0, 3)})
    return api.add(
        "flock", name="Sim", count=count, leader=leader, **{"ground": floor()} | settings
    )


def slip(flock, frames, unit=1):
    """Return the mean speed of the vertices on the floor, as a share of the herd's."""
    shapes = np.array([drawn(flock, frame) for frame in frames]) * unit
    assert -0.04 < shapes[..., 2].min() < 0.01
    down = shapes[..., 2] < 0.02
    moves = np.diff(shapes[..., 0], axis=0)
    return abs(moves[down[1:] & down[:-1]].mean() / moves.mean())


@pytest.mark.parametrize("speed", [1.2, 7])
def test_a_rig_away_from_the_origin_runs_by_its_own_gaits_with_planted_feet(scene, speed):
    horse = figures.add("horse", scene.collection)
    horse.location, horse.rotation_euler.z, horse.scale = (5, 6, 7), 1, [0.8] * 3
    before = vertices(horse.children[0], 1)
    flock = herd(speed, model_object=horse, scale=1.2, poses=16)
    api.bake(flock)
    assert slip(flock, np.arange(10, 34, 0.5)) < 0.1
    assert_allclose(vertices(horse.children[0], 1), before)


def treadle():
    """Return a body over one foot, which pushes back 0.5 m in half of a cycle of 12 frames."""
    points = [(0, -0.5, 0), (0.2, 0.5, 0), (-0.2, 0.5, 0.2), (0, 0, -1), (0.1, 0, -1), (0, 0.1, -1)]
    obj = mesh_object("Treadle", points, faces=[(0, 1, 2), (3, 4, 5)])
    obj.shape_key_add()
    for move, values in (((0, 0.5, 0), (0, 1, 0.5, 0)), ((0, 0, 0.3), (0, 0, 1, 0))):
        shape = obj.shape_key_add(from_mix=False)
        for point in shape.data[3:]:
            point.co = np.add(point.co, move)
        for frame, value in zip((1, 7, 10, 13), values, strict=True):
            key(shape, "value", frame, value)
    return obj


def test_a_model_without_a_rig_is_paced_by_its_feet_and_its_size_is_part_of_the_bake(shot):
    flock = herd(1.0, model_object=treadle())
    api.bake(flock)
    assert slip(flock, range(10, 34)) < 0.05
    before = drawn(flock, 20)
    save()
    reopen(shot)
    flock = bpy.data.objects["Sim"]
    assert api.is_up_to_date(flock)
    assert_allclose(drawn(flock, 20), before)
    api.update(flock, scale=2)
    assert not api.is_up_to_date(flock)


def test_feet_keep_their_place_in_a_scene_of_centimetres(scene):
    scene.unit_settings.scale_length, scene.frame_end = 0.01, 36
    model, leader = treadle(), empty("Leader", {1: (0, 0, 0), 49: (200, 0, 0)})
    model.scale = [100] * 3
    flock = api.add("flock", count=3, leader=leader, ground=floor(4000), model_object=model)
    api.bake(flock)
    assert slip(flock, range(10, 34), unit=0.01) < 0.05


def test_clearing_the_ground_leaves_nothing_behind_and_other_flocks_play_on(scene):
    scene.frame_end = 3
    birds, model, ground = api.add("flock", count=5, model="bird"), treadle(), floor()
    api.bake(birds)
    flock = api.add("flock", model="bird")
    before, blocks = drawn(birds, 2), (len(bpy.data.objects), len(bpy.data.meshes))
    api.update(flock, ground=ground, model_object=model)
    assert (drawn(birds, 2) == before).all()
    api.update(flock, ground=None, model="bird")
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == blocks


def gull():
    """Return a plain mesh with a span of 1.2 m, which faces -Y."""
    body = [(0, -0.25, 0), (0.06, 0, 0), (0, 0.3, 0), (-0.06, 0, 0), (0, 0, -0.08)]
    wing = np.array([(0.1, -0.1, 0), (0.6, -0.05, 0.02), (0.6, 0.05, 0.02), (0.1, 0.1, 0)])
    points = np.vstack([body, wing, wing * (-1, 1, 1)]) + np.array([0, 0, 2])
    return mesh_object(
        "Gull", points, faces=[(0, 1, 2, 3), (0, 2, 4), (5, 6, 7, 8), (9, 10, 11, 12)]
    )


@pytest.mark.parametrize("model", ["bird", "pigeon", "own"])
def test_a_perched_bird_stands_on_the_perch_with_its_wings_folded(scene, model):
    scene.frame_end = 2
    look = {"model_object": gull()} if model == "own" else {"model": model}
    flock = api.add("flock", count=2, perch=floor(2), landing=0.5, scale_random=0, **look)
    api.bake(flock)
    frame, widths = api.read_frame(flock, 2), []
    assert frame["perched"].tolist() == [1, 0]
    for shape, (w, x, y, z) in zip(drawn(flock, 2), frame["rotation"], strict=True):
        widths.append(
            np.ptp(shape @ (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)))
        )
    assert widths[0] < 0.4 * widths[1]
    assert drawn(flock, 2)[0, :, 2].min() == pytest.approx(0, abs=0.002)


def test_a_rig_plays_its_own_clips_on_the_perch_and_in_the_air(scene):
    scene.frame_end, horse = 12, figures.add("horse", scene.collection)
    bpy.data.actions["gallop"].name = "Fly_Loop"
    flock = api.add("flock", count=2, perch=floor(9), landing=0.5, model_object=horse, poses=6)
    api.bake(flock)
    shapes = np.array([drawn(flock, frame) for frame in range(1, 13)])
    standing, flying = np.linalg.norm(shapes - shapes[:, :, :1], axis=-1).std(axis=0).max(axis=1)
    assert 0 < standing < 0.2 * flying
    assert shapes[:, 0, :, 2].min() == pytest.approx(0, abs=0.01)


def test_each_animal_shows_the_model_that_it_was_baked_as_with_all_its_parts(scene):
    models, tall, hat = bpy.data.collections.new("Models"), treadle(), sheet("Hat", 2)
    tall.scale, hat.parent, hat.scale = [3] * 3, tall, [0.1] * 3
    for model in (treadle(), tall):
        models.objects.link(model)
    flock = herd(1.0, count=6, model_collection=models, scale_random=0, poses=6, realize=True)
    api.bake(flock)
    frame, points = api.read_frame(flock, 20), vertices(flock, 20)
    assert len(points) == 3 * 6 + 3 * 10
    high = points[points[:, 2] > 2.5, :2]
    nearest = np.linalg.norm(
        frame["position"][:, :2] - high.reshape(3, -1, 2).mean(axis=1)[:, None], axis=2
    )
    assert frame["variant"][nearest.argmin(axis=1)].tolist() == [1, 1, 1]


def test_a_perch_with_too_little_room_is_told_of(scene):
    scene.frame_end, told = 2, []
    flock = api.add("flock", count=50, perch=poly_line("Wire", [(0, 0, 1), (3, 0, 1)]))
    api.bake(flock, notify=told.append)
    down = api.read_frame(flock, 1)["perched"].sum()
    assert down > 4
    assert f"room for {down} of the 50 birds" in " ".join(told)


def test_what_cannot_be_stood_on_is_refused(scene):
    with pytest.raises(api.InputError, match="perch 'Empty' has nothing to land on"):
        api.bake(api.add("flock", perch=empty()))
    flock = api.add("flock", ground=floor(2))
    with pytest.raises(api.InputError, match=r"room for about \d+ animals .* count is 1,000"):
        api.bake(flock)
    flock.location.x = 30
    with pytest.raises(api.InputError, match=r"no ground under the herd at X 30\.00 m"):
        api.bake(flock)


@pytest.mark.parametrize("role", ["ground", "perch"])
def test_usd_keyframes_and_live_show_what_plays(shot, role):
    if role == "ground":
        flock = herd(1.0, model_object=treadle(), poses=6)
    else:
        flock = herd(1.0, ground=None, perch=floor(2), model="pigeon")
        key(flock.procanim.flock, "landing", 10, 1)
        key(flock.procanim.flock, "landing", 12, 0.4)
    api.bake(flock)
    played = {frame: drawn(flock, frame) for frame in (5, 30, 36)}
    assert api.read_frame(flock, 5)["pose_row"].max() in (builds.ROWS_A_GAIT, builds.PERCHED_ROW)

    api.set_live(flock)
    api.update_live()
    assert_allclose(drawn(flock, 30), played[30], atol=1e-5)
    api.set_live(flock, False)

    (file,) = api.publish(flock, play=True)
    assert_valid(file)
    stage = opened(file)
    (prim,) = [p for p in stage.Traverse() if p.IsA(pxr.UsdGeom.PointInstancer)]
    boids = pxr.UsdGeom.PointInstancer(prim)
    paths = boids.GetPrototypesRel().GetTargets()
    for frame, shapes in played.items():
        assert_allclose(drawn(flock, frame), shapes, atol=1e-4)
        matrices = np.array(boids.ComputeInstanceTransformsAtTime(frame, frame))
        for shape, matrix, index in zip(
            shapes, matrices, boids.GetProtoIndicesAttr().Get(frame), strict=True
        ):
            points = np.array(pxr.UsdGeom.Mesh.Get(stage, paths[index]).GetPointsAttr().Get())
            assert_allclose(points @ matrix[:3, :3] + matrix[3, :3], shape, atol=5e-3)

    made = api.convert_to_keyframes(flock)
    for frame, shapes in played.items():
        assert_allclose([vertices(boid, frame) for boid in made], shapes, atol=1e-3)


def test_the_preset_lands_on_its_wires_and_on_what_the_scene_has(scene):
    scene.frame_end = 200
    bpy.ops.mesh.primitive_cube_add()
    flock = api.add("flock", preset="pigeons")
    api.bake(flock, notify=pytest.fail)
    settled, gone = (api.read_frame(flock, frame) for frame in (170, 200))
    heights = settled["position"][settled["perched"] > 0, 2]
    assert np.isclose(heights, 1, atol=1e-3).sum() > 10
    assert (heights > 1.1).sum() > 40
    assert not gone["perched"].any()


def test_add_makes_a_running_herd_of_a_selected_animal_on_a_selected_terrain(scene):
    scene.frame_end, horse, ground = 100, figures.add("horse", scene.collection), floor(40)
    ground.location = 200, 0, 5
    for obj in scene.objects:
        obj.select_set(obj in (horse.children[0], ground))
    bpy.ops.procanim.add(kind="flock")
    flock = bpy.context.object
    api.bake(flock)
    frame = api.read_frame(flock, 100)
    assert 20 < len(frame["position"]) < 200
    assert_allclose(frame["position"][:, 2], 5, atol=1e-3)
    assert np.linalg.norm(frame["velocity"], axis=1).min() > 2


def test_picking_a_ground_fits_what_the_artist_has_not_chosen_and_clearing_it_undoes_that(scene):
    ground, model = floor(20), treadle()
    flocks = [api.add("flock", preset="follow_leader") for _ in range(3)]
    plain, edited, scripted = (each.procanim.flock for each in flocks)
    before, place = api.settings(flocks[0]), flocks[0].location.copy()
    edited.count = 700
    key(edited.leader, "location", 17, (1, 2, 3))
    api.update(flocks[2], count=1500, ground=ground, model_object=model)
    for each in (plain, edited):
        each.ground = ground
        each.model, each.model_object = "object", model
    assert 10 < plain.count < 200
    assert plain.max_speed < before["max_speed"] == edited.max_speed
    assert (edited.count, scripted.count) == (700, 1500)
    go_to(17)
    assert tuple(edited.leader.location) == (1, 2, 3)
    assert plain.leader.location.z == 0
    api.update(flocks[0], ground=None, model="cone", model_object=None)
    assert (api.settings(flocks[0]), flocks[0].location) == (before, place)


def test_two_flocks_share_out_the_spots_of_one_perch(scene):
    scene.frame_end, roof = 2, floor(2)
    flocks = [
        api.add("flock", count=30, perch=roof, model=model, seed=seed)
        for seed, model in enumerate(("pigeon", "bird"))
    ]
    flocks[1].location = 1, 2, 3
    for flock in flocks:
        api.bake(flock)
    frames = [api.read_frame(flock, 1) for flock in flocks]
    down = [frame["position"][frame["perched"] > 0] for frame in frames]
    assert min(map(len, down)) > 15
    assert cdist(*down).min() > 0.25


def test_a_baked_explosion_sends_birds_up_in_a_scene_of_centimetres(scene):
    scene.unit_settings.scale_length, scene.frame_end = 0.01, 24
    blast = api.add("explosion", resolution=16, particle_count=100)
    api.add_charge(blast, location=(0, 0, 100), time=0.3)
    flock = api.add("flock", count=20, perch=floor(300), model="pigeon", gas=blast)
    api.bake(blast)
    api.bake(flock)
    calm, after = (api.read_frame(flock, frame) for frame in (5, 24))
    assert calm["perched"].all()
    assert not after["perched"].any()
