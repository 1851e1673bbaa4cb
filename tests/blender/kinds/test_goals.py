"""Goals in real scenes: the artist's text, curves, collections and changing meshes."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from scipy.spatial import cKDTree

from procanim_addon import api
from support.helpers import empty

pytestmark = pytest.mark.usefixtures("scene")

BURST = {"burst": 600, "rate": 0, "normal_speed": 1, "goal_time": 0.2}


def text(body, name="Text"):
    obj = bpy.data.objects.new(name, bpy.data.curves.new(name, "FONT"))
    obj.data.body = body
    bpy.context.scene.collection.objects.link(obj)
    return obj


def surface(obj, frame):
    bpy.context.scene.frame_set(frame)
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    points = [obj.matrix_world @ vertex.co for vertex in mesh.vertices]
    return points, [face.vertices[:] for face in mesh.loop_triangles]


def distances(sim, frame, obj):
    """Return how far each particle is from the object, and the widest gap that they leave on it."""
    points, faces = surface(obj, frame)
    tree, positions = BVHTree.FromPolygons(points, faces), api.read_frame(sim, frame)["position"]
    gap = cKDTree(positions).query(np.array(points)[faces].mean(axis=1))[0].max()
    return np.array([tree.find_nearest(each)[3] for each in positions.tolist()]), gap


@pytest.mark.parametrize("kind", ["emitter", "flock"])
def test_the_add_buttons_default_spells_the_artists_text(kind):
    word = text("Hello")
    bpy.ops.procanim.add(kind=kind)
    (sim,) = api.simulations()
    bpy.context.scene.frame_end = 60
    before = api.settings(sim)
    getattr(sim.procanim, kind).goal = word
    small = api.settings(sim)["scale"]
    word.scale = 3, 3, 3
    api.bake(sim)
    away, gap = distances(sim, 60, word)
    assert np.mean(away < 0.03) > 0.75
    assert gap < 0.07
    assert api.settings(sim)["scale"] == pytest.approx(3 * small, rel=0.1)
    assert api.is_up_to_date(sim)
    word.data.body = "Help"
    assert not api.is_up_to_date(sim)
    api.update(sim, goal=None)
    assert api.settings(sim) == before


def test_a_size_that_the_artist_chose_stays():
    sim = api.add("flock", goal=text("A"))
    api.update(sim, scale=1.0)
    api.update(sim, goal=text("B"))
    assert api.settings(sim)["scale"] == 1


def test_shapes_follow_in_the_order_of_their_names_and_a_collection_is_one_shape():
    logo, later = (bpy.data.collections.new(name) for name in ("Logo", "Later"))
    words = [text("O", name) for name in ("Left", "Right", "Word 10", "word 9")]
    for index, word in enumerate(words):
        word.location.x = 2 * index
        (logo if index < 2 else later).objects.link(word)
    logo.objects.link(empty())
    sim = api.add("emitter", goal=logo, goal_next=later, frame_end=24, **BURST)
    for frame, shape in ((8, 0), (14, 1), (17, 1), (23, 2)):
        sim.procanim.emitter.goal_shape = shape
        sim.keyframe_insert("procanim.emitter.goal_shape", frame=frame)
    api.bake(sim)
    assert np.mean(api.read_frame(sim, 8)["position"][:, 0] > 1) == pytest.approx(0.5, abs=0.03)
    assert distances(sim, 16, words[3])[0].max() < 1e-3
    assert distances(sim, 24, words[2])[0].max() < 1e-3
    words[2].name = "Word 1"
    assert not api.is_up_to_date(sim)


def test_a_remeshed_goal_keeps_its_particles_in_place_and_on_it():
    bpy.ops.mesh.primitive_ico_sphere_add()
    ball = bpy.context.object
    swell = ball.modifiers.new("Swell", "DISPLACE")
    for frame, strength in ((1, 0), (16, 0.12)):
        swell.strength = strength
        swell.keyframe_insert("strength", frame=frame)
    ball.modifiers.new("Remesh", "REMESH").voxel_size = 0.2
    sim = api.add("emitter", goal=ball, frame_end=14, **BURST)
    api.bake(sim)
    assert len({len(surface(ball, frame)[0]) for frame in range(10, 15)}) > 1
    assert distances(sim, 14, ball)[0].max() < 5e-3
    path = np.array([api.read_frame(sim, frame)["position"] for frame in range(10, 15)])
    assert np.linalg.norm(np.diff(path, axis=0), axis=2).max() < 0.05


def test_text_that_builds_up_from_nothing_is_covered_as_it_comes():
    word = text("Hi")
    build = word.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = 3, 10
    sim = api.add("emitter", goal=word, frame_end=24, **BURST)
    api.bake(sim)
    away, gap = distances(sim, 24, word)
    assert away.max() < 1e-3
    assert gap < 0.03


def test_a_goal_that_grows_from_nothing_far_away_in_centimetres():
    bpy.context.scene.unit_settings.scale_length = 0.01
    word = text("Hi")
    word.location = 5e4, 0, 0
    for frame, size in ((1, 0), (2, 0), (10, 100)):
        word.scale = size, size, size
        word.keyframe_insert("scale", frame=frame)
    sim = api.add("emitter", goal=word, frame_end=12, **BURST)
    sim.location = word.location
    api.bake(sim)
    away, gap = distances(sim, 12, word)
    assert away.max() < 0.05
    assert gap < 3


def test_a_curve_without_faces_is_followed_by_its_length():
    bpy.ops.curve.primitive_bezier_circle_add(radius=2)
    sim = api.add("emitter", goal=bpy.context.object, frame_end=12, **BURST)
    api.bake(sim)
    angles = np.sort(np.angle(api.read_frame(sim, 12)["position"] @ (1, 1j, 0)))
    assert np.diff(angles) == pytest.approx(2 * np.pi / 600, rel=0.02)


@pytest.mark.parametrize("kind", ["emitter", "flock"])
def test_a_goal_with_no_surface_is_refused(kind):
    sim = api.add(kind)
    for goal in (empty(), text(""), bpy.data.collections.new("Nothing")):
        api.update(sim, goal=goal)
        with pytest.raises(api.InputError, match=f"goal '{goal.name}' has no surface"):
            api.bake(sim)
    api.update(sim, goal=text("A"), goal_next=empty("Later"))
    with pytest.raises(api.InputError, match="next shape 'Later' has no surface"):
        api.bake(sim)


def test_the_logo_preset_spells_its_word_and_then_winds_into_its_knot():
    sim = api.add("emitter", preset="logo", burst=800, frame_end=144)
    api.bake(sim)
    for frame, shape in ((74, "goal"), (144, "goal_next")):
        assert distances(sim, frame, api.settings(sim)[shape])[0].max() < 0.01


def test_a_looping_stream_keeps_its_word_sharp_all_the_way_round():
    word = text("Hi")
    word.location.z = 1
    sim = api.add(
        "emitter", goal=word, loop=True, frame_end=24, rate=600, lifetime=0.5, goal_time=0.3
    )
    api.bake(sim)
    for frame in range(1, 25, 3):
        arrived = api.read_frame(sim, frame)["age"] > 0.45
        away, gap = distances(sim, frame, word)
        assert away[arrived].max() < 2e-3
        assert gap < 0.03
