"""Followers as colliders, as sources of particles, and in published USD."""

import bpy
import numpy as np
import pytest

from procanim_addon import api
from procanim_addon.blender.usd.library import pxr
from support.chains import hail, heights_above
from support.grooms import bob, hair_object, hair_points
from support.helpers import go_to, sheet, vertices
from support.publish_rig import assert_valid, opened

pytestmark = pytest.mark.usefixtures("scene")


def hammock(name="Coarse", height=0.0, **settings):
    """Return a coarse sheet that sags between two edges, and a fine one modelled above it."""
    coarse, fine = sheet(name, 5), sheet(f"{name} Fine", 13)
    coarse.location.z, fine.location.z = height, height + 0.1
    ends = [vertex.index for vertex in coarse.data.vertices if abs(vertex.co.y) > 0.99]
    coarse.vertex_groups.new(name="Pins").add(ends, 1, "REPLACE")
    api.add("springs", obj=coarse, preset="cotton", pin_group="Pins", shrink=-0.1, **settings)
    bpy.context.scene.frame_end = 14
    return coarse, api.follow(fine, coarse)


def test_particles_land_on_a_follower_that_is_a_collider():
    coarse, fine = hammock()
    api.add_collider(fine, restitution=0, friction=1)
    stones = hail(height=0.3)
    api.bake()
    go_to(14)
    assert vertices(fine)[:, 2].min() < -0.1
    heights = heights_above(fine, 14, api.read_frame(stones, 14)["position"])
    assert 0 < heights.min() <= heights.max() < 0.03
    api.update(coarse, shrink=-0.2)
    assert api.status(stones).state == "out of date"


def test_a_follower_does_not_act_on_its_driver_nor_part_it_from_its_group():
    (lower, lower_fine), (upper, upper_fine) = hammock("Lower"), hammock("Upper", 0.5)
    api.bake()
    api.add_collider(lower_fine)
    api.add_collider(upper_fine)
    assert [api.status(obj).state for obj in (lower, upper)] == ["baked"] * 2


def test_particles_are_born_on_a_follower():
    _, fine = hammock()
    still = {"gravity": (0, 0, 0), "velocity": (0, 0, 0), "spread": 0, "lifetime": 9}
    sparks = api.add("emitter", source="faces", source_object=fine, rate=2400, **still)
    api.bake()
    born = api.read_frame(sparks, 14)
    newest = born["position"][born["age"] < 0.005]
    assert newest[:, 2].min() < -0.1
    assert np.abs(heights_above(fine, 14, newest)).max() < 0.02


def follower_prim(stage, name):
    return stage.GetDefaultPrim().GetChild("Followers").GetChild(name)


def array(prim, name, frame=1):
    return np.array(prim.GetAttribute(name).Get(frame))


def test_a_fine_mesh_is_published_with_its_driver(tmp_path):
    coarse, fine = hammock()
    fine.name, fine.rotation_euler.z, fine.scale = "Fine", 0.2, (-0.8, 0.8, 1)
    fine.data.uv_layers.new()
    api.follow(fine, coarse)
    coarse.modifiers.new("Smooth", "SUBSURF")
    api.bake()
    shown = {frame: (go_to(frame), vertices(fine))[1] for frame in (1, 4, 14)}
    api.update(coarse, time_offset=3, draw="tubes")
    fine.modifiers.new("Thick", "SOLIDIFY")
    before = bpy.data.objects.keys()
    (file,) = api.publish(fine, tmp_path)
    assert (file.name, bpy.data.objects.keys()) == ("Coarse.usdc", before)
    assert_valid(file)

    stage = opened(file)
    prim = follower_prim(stage, "Fine")
    for frame, positions in shown.items():
        np.testing.assert_allclose(array(prim, "points", frame), positions, atol=1e-5)
    assert len(array(prim, "primvars:st")) == len(fine.data.loops)
    assert array(prim, "normals", 4)[:, 2].min() > 0.5
    own = stage.GetDefaultPrim().GetChild("Mesh")
    purposes = [pxr.UsdGeom.Imageable(each).ComputePurpose() for each in (own, prim)]
    assert purposes == ["proxy", "render"]


def test_it_has_the_velocities_of_its_driver_where_they_coincide(tmp_path):
    coarse = api.add("springs", obj=sheet("Coarse", 5), spin=(0, 1, 2), frame_end=4)
    api.follow(sheet("Fine", 5), coarse)
    api.bake()
    stage = opened(api.publish(coarse, tmp_path)[0])
    for frame in (1, 2, 4):
        found = array(follower_prim(stage, "Fine"), "velocities", frame)
        np.testing.assert_allclose(found, api.read_frame(coarse, frame)["velocity"], atol=0.05)


def test_a_groom_is_published_in_metres_and_a_hidden_one_is_not(scene, tmp_path):
    scene.unit_settings.scale_length = 0.5
    guides = api.add("springs", obj=hair_object("Guides", bob(10)), hold=0.4, frame_end=4)
    groom = api.follow(hair_object("Groom", bob(50, 7, seed=1)), guides)
    groom.data.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", [1e-3] * 350)
    api.follow(hair_object("Hidden", bob(20)), guides).hide_render = True
    api.bake()
    stage = opened(api.publish(guides, tmp_path)[0])
    prim = follower_prim(stage, "Groom")
    assert np.abs(hair_points(groom, 4) - hair_points(groom, 1)).max() > 0.01
    np.testing.assert_allclose(array(prim, "points", 4), hair_points(groom, 4) / 2, atol=1e-5)
    assert array(prim, "curveVertexCounts").tolist() == [7] * 50
    np.testing.assert_allclose(array(prim, "widths"), 1e-3, rtol=1e-5)
    assert not follower_prim(stage, "Hidden")
