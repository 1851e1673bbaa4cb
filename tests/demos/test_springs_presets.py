"""The springs presets: what they make, what they leave alone, and that they move as they say."""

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
    return BVHTree.FromPolygons(points.tolist(), [tuple(f.vertices) for f in obj.data.polygons])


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
