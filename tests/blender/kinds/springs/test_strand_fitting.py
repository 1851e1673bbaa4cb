"""What the Add button makes of a groom, a lawn and a rope."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from support.grooms import bob, hair_object, hair_points, segment_lengths
from support.helpers import key, mesh_object, poly_line, sheet

pytestmark = pytest.mark.usefixtures("scene")


def clicked(obj):
    bpy.context.view_layer.update()
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.procanim.add(kind="springs")
    return api.settings(obj)


def loose_edges(name, strands):
    count, points = strands.shape[:2]
    edges = [(i, i + 1) for i in range(count * points) if (i + 1) % points]
    return mesh_object(name, strands.reshape(-1, 3).tolist(), edges)


@pytest.mark.parametrize(
    ("make", "count"), [(hair_object, 50), (hair_object, 5000), (loose_edges, 500)]
)
def test_a_bob_weighs_a_tenth_of_a_kilogram_however_many_curves_stand_for_it(make, count):
    settings = clicked(make("Bob", bob(count, length=0.28)))
    assert settings["mass"] == pytest.approx(0.1, rel=0.25)
    assert settings["hair_volume"] == 1
    assert bool(settings["guides"]) == (count == 5000)


def test_a_dense_groom_is_baked_on_guides_and_plays_whole():
    strands = bob(1000, 6)
    groom = hair_object("Bob", strands)
    key(groom, "rotation_euler", 1, (0, 0, 0))
    key(groom, "rotation_euler", 4, (0, 0, np.pi / 2))
    clicked(groom)
    api.bake(groom, frames=(1, 4))
    np.testing.assert_allclose(hair_points(groom, 1), strands.reshape(-1, 3), atol=1e-6)
    now, turned = hair_points(groom, 4).reshape(strands.shape), strands[..., [1, 0, 2]] * (-1, 1, 1)
    np.testing.assert_allclose(now[:, 0], turned[:, 0], atol=1e-6)
    np.testing.assert_allclose(segment_lengths(now), segment_lengths(strands), rtol=1e-3)
    assert np.linalg.norm(now - turned, axis=2)[:, -1].mean() > 0.01


@pytest.mark.parametrize("make", [hair_object, loose_edges])
def test_grass_stands(make):
    roots = np.random.default_rng(0).uniform(-0.2, 0.2, (60, 1, 3)) * (1, 1, 0)
    lawn = make("Lawn", roots + np.linspace((0, 0, 0), (0.04, 0, 0.4), 6))
    settings = clicked(lawn)
    assert (settings["hair_volume"], settings["mass"]) == (0, pytest.approx(0.024, rel=0.02))
    api.bake(lawn, frames=(1, 16))
    assert api.read_frame(lawn, 16)["position"][5::6, 2].min() > 0.38


def test_a_rope_is_heavy_and_limp():
    settings = clicked(poly_line("Rope", np.linspace((0, 0, 0), (2, 0, 0), 20)))
    found = [settings[name] for name in ("mass", "stiffness", "hold", "guides", "hair_volume")]
    assert found == pytest.approx([0.2, 2000, 0.1, 0, 0])


@pytest.mark.parametrize("bevel", [0, 0.03])
def test_a_rope_lies_on_the_floor_and_not_in_it(bevel):
    floor = sheet("Floor", 2)
    floor.scale = (3, 3, 3)
    api.add_collider(floor)
    rope = poly_line("Rope", np.linspace((0, 0, 0.1), (1, 0, 0.1), 20))
    rope.data.bevel_depth, rope.scale = bevel, (2, 2, 2)
    clicked(rope)
    api.bake(rope, frames=(1, 24))
    heights = api.read_frame(rope, 24)["position"][-8:, 2]
    np.testing.assert_allclose(heights, 2 * bevel or api.settings(rope)["strand_radius"], rtol=0.1)
