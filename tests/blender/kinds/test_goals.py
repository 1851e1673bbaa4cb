"""Goals in real scenes: the artist's text, curves, collections and changing meshes."""

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree
from scipy.spatial import cKDTree

from procanim_addon import api
from procanim_addon.blender.kinds import adapters
from support.helpers import empty, frame_files, key, poly_line
from support.promise_rig import differing, half_bake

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
    api.update(sim, goal=word)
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


def test_what_is_given_with_a_goal_stays_and_a_bake_changes_no_setting():
    assert api.settings(api.add("flock", goal=text("A"), scale=1.0))["scale"] == 1
    sim = api.add("emitter", preset="sparks", goal=text("A"), streak_time=0.03, frame_end=2)
    sim.procanim.emitter.radius = 0.01
    before = api.settings(sim)
    assert (before["lifetime"], before["streak_time"]) == pytest.approx((4, 0.03))
    api.bake(sim)
    assert api.settings(sim) == before
    assert api.is_up_to_date(sim)


def test_grains_lose_the_scale_that_was_fitted_to_sparks():
    sim = api.add("emitter", preset="sparks", goal=text("Hello"))
    assert api.settings(sim)["scale"] > 1
    sim.procanim.emitter.collide = True
    assert api.settings(sim)["scale"] == 1
    assert api.settings(sim)["lifetime"] > 100


def test_a_herd_is_told_that_its_goal_is_too_small():
    bpy.ops.mesh.primitive_plane_add(size=100)
    word = text("O")
    herd = api.add("flock", ground=bpy.context.object, goal=word, count=50)
    assert "of the 50 animals" in " ".join(adapters.notices(herd))
    word.scale = 40, 40, 40
    bpy.context.view_layer.update()
    assert not adapters.notices(herd)


def test_they_cover_a_goal_that_is_a_collider_from_behind_the_default_cube():
    bpy.ops.mesh.primitive_cube_add(location=(3, 0, 0))
    api.add_collider(bpy.context.object)
    bpy.ops.mesh.primitive_ico_sphere_add(location=(7, 0, 0))
    api.add_collider(ball := bpy.context.object, shape="mesh")
    sim = api.add("emitter", goal=ball, frame_end=60, radius=0.01, **BURST | {"goal_time": 0.5})
    api.bake(sim)
    away, gap = distances(sim, 60, ball)
    assert away.max() < 0.02
    assert gap < 0.15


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


def test_an_empty_stands_for_its_children():
    word = text("Hi")
    word.parent = empty("Root", location=(1, 2, 3))
    sim = api.add("emitter", goal=word.parent, frame_end=12, **BURST)
    api.bake(sim)
    assert distances(sim, 12, word)[0].max() < 1e-3
    text("More").parent = word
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
    api.update(sim, goal=text("Late", "Late"), frame_end=20)
    bpy.data.objects["Late"].modifiers.new("Build", "BUILD").frame_start = 30
    with pytest.raises(api.InputError, match="goal 'Late' has no surface"):
        api.bake(sim)
    api.update(sim, goal=text("A"), goal_next=empty("Later"))
    with pytest.raises(api.InputError, match="next shape 'Later' has no surface"):
        api.bake(sim)


def test_the_logo_preset_spells_its_word_and_then_winds_into_its_knot():
    sim = api.add("emitter", preset="logo", burst=800, frame_end=144)
    api.bake(sim)
    for frame, shape in ((74, "goal"), (144, "goal_next")):
        assert distances(sim, frame, api.settings(sim)[shape])[0].max() < 0.01


@pytest.mark.parametrize("keyed", [False, True])
def test_a_looping_stream_keeps_its_word_sharp_all_the_way_round(keyed):
    word = text("Hi")
    word.location.z = 1
    sim = api.add(
        "emitter", goal=word, loop=True, frame_end=24, rate=600, lifetime=0.5, goal_time=0.3
    )
    for frame, rate in ((1, 500), (13, 800), (25, 500)) if keyed else ():
        key(sim.procanim.emitter, "rate", frame, rate)
    api.bake(sim)
    for frame in range(1, 25, 3):
        arrived = api.read_frame(sim, frame)["age"] > 0.45
        away, gap = distances(sim, frame, word)
        assert away[arrived].max() < 2e-3
        assert gap < 0.03


@pytest.mark.one_bpy
@pytest.mark.parametrize("kind", ["emitter", "flock"])
def test_a_guide_and_a_goal_give_the_same_bits_on_more_threads_and_after_resume(kind, monkeypatch):
    word, path = text("Hi"), poly_line("Path", [(0, 0, 0), (1, 0, 0), (1, 1, 0)])
    key(word, "location", 1, (3, 0, 0))
    key(word, "location", 16, (3, 1, 1))
    api.add_collider(empty("Box", location=(2, 1, 0)), shape="box")
    bpy.data.objects["Box"].scale = 0.3, 0.3, 0.3
    own = {"burst": 17_000, "lifetime": 0.5} if kind == "emitter" else {"count": 5000}
    sim = api.add(kind, goal=word, guide=path, goal_time=0.2, frame_end=16, **own)
    api.bake(sim)
    unbroken = frame_files(sim)
    api.free(sim)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    half_bake(sim)
    api.bake(sim, resume=True)
    assert not differing(frame_files(sim), unbroken)
