"""The springs presets: what they make, what they leave alone, and that they move as they say."""

import itertools

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from procanim_addon import api
from procanim_addon.core.pipeline import presets
from support.helpers import go_to, mesh_object, sheet, vertices

NAMES = sorted(path.stem for path in (presets.BUILT_IN / "springs").glob("*.toml"))
MATERIALS = ("silk", "cotton", "denim", "rubber")


def own_points(obj):
    return np.array([vertex.co for vertex in obj.data.vertices])


def pinned(obj):
    group = obj.vertex_groups[api.settings(obj)["pin_group"]].index
    return [v.index for v in obj.data.vertices if any(g.group == group for g in v.groups)]


def positions(obj, frame):
    return api.read_frame(obj, frame)["position"]


def tree(obj, points):
    """Split quads as the solver has them. Along its other diagonal, a bent one may cross."""
    triangles = [tuple(each.vertices) for each in obj.data.loop_triangles]
    return BVHTree.FromPolygons(points.tolist(), triangles)


@pytest.mark.parametrize("name", NAMES)
def test_a_demo_stands_about_the_cursor_and_in_view(scene, name):
    scene.cursor.location = (300, -200, 50)
    obj = api.add_demo(name)
    go_to(1)
    middle = obj.matrix_world @ Vector(own_points(obj).mean(axis=0))
    assert (middle - scene.cursor.location).length < 3.5
    across, up, depth = world_to_camera_view(scene, scene.camera, middle)
    assert min(across, 1 - across, up, 1 - up, depth) > 0
    for helper in (other for other in scene.objects if other.name.startswith(obj.name)):
        assert (helper.matrix_world.translation - scene.cursor.location).length < 3.5
    assert obj.data.materials or api.settings(obj)["material"]


@pytest.mark.parametrize("name", NAMES)
def test_an_artists_mesh_is_left_alone(scene, name):
    obj = sheet()
    before = own_points(obj)
    api.add("springs", obj=obj, preset=name)
    assert list(scene.objects) == [obj]
    assert np.array_equal(own_points(obj), before)
    assert (len(obj.modifiers), len(obj.data.materials), obj.location.length) == (1, 0, 0)
    assert not api.settings(obj)["limit_group"]


@pytest.mark.parametrize(
    ("name", "turn", "expected"),
    [
        ("flag", (90, 0, 0), range(0, 64, 8)),
        ("flag", (90, 0, 180), range(7, 64, 8)),
        ("cape", (90, 0, 0), range(56, 64)),
        ("cape", (-90, 0, 0), range(8)),
        ("rope", (0, 0, 0), range(0, 64, 8)),
        ("waves", (0, 0, 0), [i for i in range(64) if {i % 8, i // 8} & {0, 7}]),
    ],
)
def test_the_obvious_edge_is_pinned_in_a_new_group(scene, name, turn, expected):
    obj = sheet()
    obj.rotation_euler = np.radians(turn)
    obj.vertex_groups.new(name="Pins").add([27], 1, "REPLACE")
    api.add("springs", obj=obj, preset=name)
    assert pinned(obj) == list(expected)
    assert obj.vertex_groups["Pins"].weight(27) == 1


def test_each_rope_hangs_from_its_upper_end(scene):
    points = [(0, 0, 0), (0, 0, 1), (0, 0, 2), (1, 0, 0), (2, 0, 0), (3, 0, 0)]
    obj = mesh_object("Ropes", points, [(0, 1), (1, 2), (3, 4), (4, 5)])
    assert pinned(api.add("springs", obj=obj, preset="rope")) == [2, 3]


def test_what_is_given_is_kept(scene):
    obj = sheet()
    obj.vertex_groups.new(name="Mine")
    api.add("springs", obj=obj, preset="flag", pin_group="Mine")
    assert obj.vertex_groups.keys() == ["Mine"]
    drape = api.add("springs", preset="silk", colliders=[], self_collision=False)
    assert set(scene.objects) == {obj, drape}
    assert not api.settings(drape)["self_collision"]


def test_the_figure_is_made_in_a_hidden_collection_too(scene):
    chosen, layer = sheet(), bpy.context.view_layer
    layer.update()
    layer.objects.active = chosen
    chosen.select_set(True)
    scene.collection.children.link(hidden := bpy.data.collections.new("Hidden"))
    layer.active_layer_collection = layer.layer_collection.children["Hidden"]
    hidden.hide_viewport = True
    cape = api.add("springs", preset="cape")
    assert "Chest" in cape.parent.data.bones
    assert list(scene.collection.objects) == [chosen]
    assert layer.objects.active == chosen
    assert chosen.select_get()


def test_the_cape_keeps_off_the_running_body(scene):
    cape = api.add("springs", preset="cape", self_collision=False, preroll=0.3)
    api.bake(cape)
    body, sizes = scene.objects["Cape Body"], []
    for frame in (1, 4, 8, 12):
        skin = vertices(body, frame)
        assert not tree(cape, positions(cape, frame)).overlap(tree(body, skin))
        neck = skin[skin[:, 2].argmax()] - (0, 0, 0.3)
        assert np.linalg.norm(positions(cape, frame)[pinned(cape)] - neck, axis=1).max() < 0.3
        sizes.append(np.ptp(skin[:, 0]))
    assert np.ptp(sizes) > 0.1  # It strides.


def test_the_rope_winds_round_its_post(scene):
    rope = api.add("springs", preset="rope")
    api.bake(rope, frames=(1, 72))
    frames = np.array([positions(rope, frame) for frame in range(1, 73)])
    turns = np.ptp(np.unwrap(np.arctan2(frames[..., 1], frames[..., 0])), axis=1) / (2 * np.pi)
    assert turns.max() > 2
    assert np.hypot(frames[..., 0], frames[..., 1]).min() > 0.18


@pytest.mark.parametrize("size", [0.1, 4])
def test_jelly_of_any_size_sags_and_stands(scene, size):
    bpy.ops.mesh.primitive_ico_sphere_add(
        subdivisions=3, radius=size / 2, location=(0, 0, size / 2)
    )
    jelly = api.add("springs", obj=bpy.context.object, preset="jelly_cube", thickness=0)
    api.add_collider(sheet(side=2), shape="plane", endless=True)
    api.bake(jelly)
    assert 0.6 < min(np.ptp(positions(jelly, frame)[:, 2]) for frame in range(1, 13)) / size < 0.97


def test_the_materials_hang_differently(scene):
    cloths = {}
    for name in MATERIALS:
        cloth = cloths[name] = sheet(name, side=9)
        cloth.scale = (0.12,) * 3
        held = np.flatnonzero(own_points(cloth)[:, 0] < 0.05).tolist()
        cloth.vertex_groups.new(name="Held").add(held, 1, "REPLACE")
        api.add("springs", obj=cloth, preset=name, pin_group="Held", together=False)
        api.update(cloth, drag=api.settings(cloth)["area_density"])  # So that each settles.
    api.bake(frames=(1, 24))
    reach = [
        positions(cloths[name], 24)[:, 0].max() for name in ("silk", "cotton", "denim", "rubber")
    ]
    assert np.diff(reach).min() > 0.005, reach


def baked_without_flaws(last):
    notes = []
    api.bake(frames=(1, last), notify=notes.append)
    assert not notes


def test_the_tablecloth_lies_flat_and_hides_every_edge(scene):
    cloth = api.add("springs", preset="tablecloth")
    baked_without_flaws(40)
    table, points = scene.objects["Tablecloth Table"], positions(cloth, 40)
    assert not tree(cloth, points).overlap(tree(table, vertices(table)))
    on_top = points[(np.abs(points[:, :2]) < (0.55, 0.35)).all(axis=1) & (points[:, 2] > 0.7), 2]
    assert 0.75 < on_top.min() < on_top.max() < 0.775
    border = np.array(points).reshape(55, -1, 3)[..., 2]
    assert max(border[[0, -1]].max(), border[:, [0, -1]].max()) < 0.7


def test_the_outfit_is_two_objects_that_share_what_is_given(scene):
    shirt = api.add("springs", preset="outfit", wind=(0, 1, 0), frame_end=5)
    skirt = scene.objects["Outfit Skirt"]
    ours, its = api.settings(shirt), api.settings(skirt)
    assert (its["wind"], its["frame_end"], its["preroll"]) == ((0, 1, 0), 5, ours["preroll"])
    assert (ours["pin_group"], its["pin_group"], skirt.parent) == ("", "Pins", shirt.parent)


@pytest.mark.exhaustive
@pytest.mark.one_bpy
def test_the_shirt_stays_over_the_skirt_and_both_off_the_body(scene):
    shirt = api.add("springs", preset="outfit")
    skirt, body = scene.objects["Outfit Skirt"], scene.objects["Outfit Body"]
    baked_without_flaws(18)
    for frame in range(1, 19, 3):
        upper, lower = positions(shirt, frame), positions(skirt, frame)
        trees = tree(shirt, upper), tree(skirt, lower), tree(body, vertices(body, frame))
        assert not any(one.overlap(other) for one, other in itertools.combinations(trees, 2))
        assert upper[:, 2].min() < lower[pinned(skirt), 2].max() < 1.4 < upper[:, 2].max()


@pytest.mark.exhaustive
@pytest.mark.one_bpy
def test_the_dress_is_sewn_and_hangs_from_the_shoulders(scene):
    dress = api.add("springs", preset="sewing")
    baked_without_flaws(48)
    stitches = np.array([edge.vertices for edge in dress.data.edges if edge.is_loose])
    for frame, widest in ((1, 0.6), (48, 0)):
        a, b = positions(dress, frame)[stitches.T]
        assert np.linalg.norm(a - b, axis=1).max() == pytest.approx(widest, abs=1e-4)
    heights = np.array([positions(dress, frame)[:, 2] for frame in range(36, 49)])
    assert heights.max(axis=1).min() > 1.5
    hem = heights.min(axis=1)
    assert 0.35 < hem.min() <= hem.max() < 0.55  # It neither sags nor bounces.
