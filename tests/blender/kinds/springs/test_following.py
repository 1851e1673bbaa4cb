"""A fine mesh that follows a coarse one, and a groom that follows guides."""

import bpy
import numpy as np
import pytest
from mathutils import Euler

from procanim_addon import api
from procanim_addon.blender.pipeline import render_request
from support.drawn_panels import drawn
from support.grooms import bob, hair_object, hair_points, segment_lengths
from support.helpers import camera, empty, go_to, key, picture, python, save, sheet, vertices
from support.mesh_rig import with_nodes

pytestmark = pytest.mark.usefixtures("scene")


def coordinates(obj):
    return np.array([vertex.co for vertex in obj.data.vertices])


def moved(obj, function):
    obj.data.vertices.foreach_set("co", function(coordinates(obj)).ravel())
    obj.data.update()
    return obj


def pinned(obj, chosen, **settings):
    indices = np.flatnonzero(chosen(coordinates(obj))).tolist()
    obj.vertex_groups.new(name="Pins").add(indices, 1, "REPLACE")
    return api.add("springs", obj=obj, preset="cotton", pin_group="Pins", frame_end=6, **settings)


def hung(side=5):
    """Return a coarse sheet that swings from one edge, and a fine one that follows it."""
    coarse = pinned(sheet("Coarse", side), lambda p: p[:, 1] > 0.99)
    return coarse, api.follow(sheet("Fine", 4 * side - 3), coarse)


def under(fine, side=5):
    """Return the rows of a fine sheet's vertices that lie on those of a coarse one."""
    count = round(len(fine) ** 0.5)
    step = (count - 1) // (side - 1)
    return fine.reshape(count, count, 3)[::step, ::step].reshape(-1, 3)


def rolled(points):
    """Roll a level sheet round a cylinder of radius 0.7, through 164 degrees."""
    x, y, z = points.T
    return np.column_stack([(0.7 + z) * np.sin(x / 0.7), y, (0.7 + z) * np.cos(x / 0.7) - 0.7])


def rolling(side):
    """Return a sheet, all pinned, that a shape key rolls up between frames 1 and 3."""
    coarse = pinned(sheet("Coarse", side), lambda p: p[:, 0] < 2)
    coarse.shape_key_add()
    roll = coarse.shape_key_add()
    roll.data.foreach_set("co", rolled(coordinates(coarse)).ravel())
    key(roll, "value", 1, 0)
    key(roll, "value", 3, 1)
    return coarse


def skinned(*objects):
    """Bind objects to a bone that is already turned on frame 1, and turns on from there."""
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones[0].rotation_mode = "XYZ"
    key(rig.pose.bones[0], "rotation_euler", 1, (0.8, 0, 0.5))
    key(rig.pose.bones[0], "rotation_euler", 6, (1.2, 0.4, 1.5))
    for obj in objects:
        obj.vertex_groups.new(name="Bone").add(range(len(obj.data.vertices)), 1, "REPLACE")
        obj.modifiers.new("Armature", "ARMATURE").object = rig
    return rig


def contents():
    kinds = "objects", "meshes", "hair_curves", "node_groups"
    stacks = [
        (dict(o), o.hide_render, o.display_type, [(m.name, m.show_render) for m in o.modifiers])
        for o in bpy.data.objects
    ]
    return [getattr(bpy.data, kind).keys() for kind in kinds], repr(stacks)


def test_a_fine_mesh_rolls_up_round_and_keeps_its_thickness():
    coarse, fine = rolling(9), moved(sheet("Fine", 33), lambda p: np.add(p, (0, 0, 0.03)))
    api.bake(coarse)
    api.follow(fine, coarse)
    assert api.is_up_to_date(coarse)
    np.testing.assert_allclose(vertices(fine, 1), coordinates(fine), atol=1e-5)
    error = np.linalg.norm(vertices(fine, 4) - rolled(coordinates(fine)), axis=1).reshape(33, 33)
    # Flat facets would lie 11 mm inside the cylinder.
    assert error[4:-4, 8:-8].max() < 0.001
    assert error.max() < 0.009
    row = np.diff(vertices(fine).reshape(33, 33, 3)[14, 4:-4], axis=0)
    turns = -np.diff(np.arctan2(row[:, 2], row[:, 0]))
    np.testing.assert_allclose(turns, 2 / 32 / 0.7, rtol=0.3)


def test_it_keeps_its_own_data_and_gains_none():
    coarse, fine = hung()
    fine.data.uv_layers.new(name="Own")
    fine.data.materials.append(bpy.data.materials.new("Tweed"))
    api.bake(coarse)
    go_to(5)
    shown = fine.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert set(shown.attributes.keys()) == set(fine.data.attributes.keys())
    assert [uv.vector[:] for uv in shown.uv_layers[0].uv] == [
        uv.vector[:] for uv in fine.data.uv_layers[0].uv
    ]
    assert [material.name for material in shown.materials] == ["Tweed"]


@pytest.mark.parametrize("finish", ["SUBSURF", "SOLIDIFY", "EDGE_SPLIT", "MASK"])
def test_it_follows_the_simulated_vertices_whatever_finishes_them(finish):
    coarse, fine = hung()
    api.bake(coarse)
    modifier = coarse.modifiers.new("Finish", finish)
    if finish == "MASK":
        modifier.vertex_group = "Pins"
        np.testing.assert_allclose(vertices(fine, 6), coordinates(fine), atol=1e-6)
        bpy.context.view_layer.objects.active = fine
        assert any("stays at rest" in call for call in drawn("PROCANIM_PT_follower"))
        return
    coarse.hide_viewport = True
    baked = api.read_frame(coarse, 6)["position"]
    assert baked[:, 2].min() < -0.1
    np.testing.assert_allclose(under(vertices(fine, 6)), baked, atol=1e-4)


def test_it_finds_vertices_that_a_modifier_has_reordered():
    def reverse(nodes, inputs):
        backward = nodes.math("MULTIPLY", nodes.geo("InputIndex"), -1)
        return nodes.geo("SortElements", inputs["Geometry"], Sort_Weight=backward)

    coarse, fine = hung()
    api.bake(coarse)
    with_nodes(coarse, reverse)
    np.testing.assert_allclose(under(vertices(fine, 6)), vertices(coarse)[::-1], atol=1e-4)


def test_under_an_armature_it_is_bound_in_the_rest_pose():
    coarse, fine = sheet("Coarse", 5), moved(sheet("Fine", 17), lambda p: np.add(p, (0, 0, 0.02)))
    fine.location.z, fine.scale = 0.01, (1, 1, 2)
    skinned(coarse, fine)
    expected = [vertices(fine, frame) for frame in (1, 6)]
    pinned(coarse, lambda p: p[:, 0] < 2)
    before = contents()
    api.follow(fine, coarse)
    api.bake(coarse)
    np.testing.assert_allclose([vertices(fine, frame) for frame in (1, 6)], expected, atol=1e-4)
    api.unfollow(fine)
    api.free(coarse)
    assert contents()[0] == before[0]
    assert contents()[1].count("procanim_") == 0
    assert (coarse.hide_render, coarse.display_type, len(coarse.modifiers)) == (0, "TEXTURED", 2)
    np.testing.assert_allclose(vertices(fine, 6), expected[1], atol=1e-6)


def test_a_button_on_a_bone_is_bound_in_the_rest_pose_and_leaves_the_cloth_in_view():
    coarse, button = sheet("Coarse", 5), moved(sheet("Button", 2), lambda p: p / 20 + 0.1)
    button.parent, button.parent_type, button.parent_bone = skinned(coarse), "BONE", "Bone"
    button.location.y = -0.5
    expected = vertices(button, 6)
    api.follow(button, pinned(coarse, lambda p: p[:, 0] < 2))
    np.testing.assert_allclose(vertices(button, 6), expected, atol=1e-4)
    assert button.parent.data.pose_position == "POSE"
    assert not coarse.hide_render


def test_a_mesh_modelled_on_the_drape_is_bound_on_that_frame():
    coarse, fine = rolling(9), moved(sheet("Fine", 17), rolled)
    api.bake(coarse)
    go_to(4)
    api.follow(fine, coarse)
    api.bake(coarse)
    np.testing.assert_allclose(vertices(fine, 4), coordinates(fine), atol=1e-4)
    np.testing.assert_allclose(vertices(fine, 1), coordinates(sheet(side=17)), atol=0.02)


def test_it_survives_edits_of_either_mesh_and_a_new_bake():
    coarse, fine = hung()
    api.bake(coarse)
    finer = sheet(side=9).data
    coarse.data, fine.data = finer, sheet(side=25).data
    coarse.vertex_groups.new(name="Pins").add(range(9), 1, "REPLACE")
    coarse.location.z = 3
    api.bake(coarse)
    np.testing.assert_allclose(under(vertices(fine, 6), 9), vertices(coarse), atol=1e-4)
    assert sum("Rest Shape" in name for name in bpy.data.objects.keys()) == 1  # noqa: SIM118


def test_it_blurs_and_plays_without_the_add_on(tmp_path):
    coarse, fine = hung()
    api.update(coarse, frame_end=14, air_resistance=False)
    api.bake(coarse)
    assert render_request.rendered(bpy.context.scene) == {coarse}
    camera((0, -9, -1), size=(32, 32), width=3)
    bpy.context.scene.render.motion_blur_shutter = 2

    def rows(blurred):
        bpy.context.scene.render.use_motion_blur = blurred
        alpha = picture(12, tmp_path / "frame.png")[:, 12:20, 3]
        return alpha.mean(axis=1) / alpha.max()

    sharp, blurred = rows(False), rows(True)
    fine.hide_render, coarse.hide_render = True, False
    np.testing.assert_allclose(blurred, rows(True), atol=0.1)
    assert np.abs(blurred - sharp).max() > 0.2

    save(tmp_path / "shot.blend")
    source = """
        import bpy, os, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(9, subframe=0.5)
        shown = bpy.data.objects["Fine"].evaluated_get(bpy.context.evaluated_depsgraph_get())
        print("\\nZ", shown.data.vertices[20].co.z, flush=True)
        os._exit(0)
    """
    played = float(python(source, tmp_path / "shot.blend", addon=False).split("\nZ")[1].split()[0])
    assert played == pytest.approx(vertices(fine, 9.5)[20, 2], abs=1e-5)
    assert played < -0.3


def test_one_click_follows_and_removing_the_springs_undoes_it():
    coarse, fine = sheet("Coarse", 5), sheet("Fine", 9)
    before = contents()
    api.add("springs", obj=coarse)
    assert not any("procanim.follow" in call for call in drawn("PROCANIM_PT_scene"))
    bpy.context.view_layer.update()
    for obj in (coarse, fine):
        obj.select_set(True)
    assert any("procanim.follow" in call for call in drawn("PROCANIM_PT_scene"))
    bpy.ops.procanim.follow()
    assert api.followers(coarse) == [fine]
    assert coarse.hide_render
    bpy.context.view_layer.objects.active = fine
    skinned(fine).select_set(False)
    bpy.context.view_layer.objects.active = fine
    assert any("Click Bind Again" in call for call in drawn("PROCANIM_PT_follower"))
    bpy.ops.procanim.bind_again()
    assert not any("Click Bind Again" in call for call in drawn("PROCANIM_PT_follower"))
    api.remove(coarse)
    bpy.data.objects.remove(bpy.data.objects["Rig"])
    assert fine.modifiers["Armature"].show_render
    fine.modifiers.clear()
    assert contents() == before


def test_what_cannot_follow_is_refused_and_left_alone():
    coarse, fine, far = api.add("springs", obj=sheet("Coarse")), sheet("Fine"), sheet("Far")
    guides = api.add("springs", obj=hair_object("Guides", bob(5)))
    far.location.z = 2
    before = contents()
    for obj, driver, words in (
        (fine, far, "no springs"),
        (far, coarse, "does not lie on 'Coarse'"),
        (coarse, coarse, "a simulation itself"),
        (fine, guides, "only hair can follow strands"),
    ):
        with pytest.raises(api.InputError, match=words):
            api.follow(obj, driver)
    with pytest.raises(api.InputError, match="does not follow"):
        api.unfollow(fine)
    assert contents() == before


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_groom_turns_rigidly_with_rigid_guides(count):
    head, strands = empty("Head"), bob(200, 9, seed=1)
    guides, groom = hair_object("Guides", bob(count)), hair_object("Groom", strands)
    guides.parent = head
    key(head, "rotation_euler", 1, (0, 0, 0))
    key(head, "rotation_euler", 5, (0.5, 0.2, 2))
    api.follow(groom, api.add("springs", obj=guides))
    turned = strands.reshape(-1, 3) @ np.array(Euler((0.5, 0.2, 2)).to_matrix()).T
    np.testing.assert_allclose(hair_points(groom, 5), turned, atol=2e-5)


def test_a_groom_bends_with_its_guides_and_keeps_to_its_side_of_a_parting():
    def comb(ys, points):
        """Return level strands that leave the Y axis to either side."""
        xs = np.linspace(0.001, 0.3, points)
        return np.array([[(side * x, y, 0) for x in xs] for side in (-1, 1) for y in ys])

    strands = comb(np.linspace(0, 0.1, 31), 19)
    guides = hair_object("Guides", comb(np.linspace(0, 0.1, 6), 10))
    groom = api.follow(hair_object("Groom", strands), api.add("springs", obj=guides, hold=0.4))
    api.bake(guides, frames=(1, 8))
    led, now = hair_points(guides, 8).reshape(2, 6, 10, 3), hair_points(groom, 8).reshape(-1, 19, 3)
    assert led[..., -1, 2].max() < -0.15
    np.testing.assert_allclose(now[:, 0], strands[:, 0], atol=1e-5)
    np.testing.assert_allclose(segment_lengths(now), segment_lengths(strands), rtol=1e-3)
    offset = (now.reshape(2, 31, 19, 3)[:, :, ::2] - led[:, :1])[..., ::2]
    assert np.abs(offset).max() < 0.006


def test_fur_follows_cloth():
    coarse = pinned(sheet("Coarse", 5), lambda p: p[:, 1] > 0.99)
    fur = hair_object("Fur", [[p, np.add(p, (0, 0, 0.05))] for p in coordinates(coarse)])
    api.follow(fur, coarse, hide=False)
    api.bake(coarse)
    now = hair_points(fur, 6).reshape(-1, 2, 3)
    np.testing.assert_allclose(now[:, 0], vertices(coarse), atol=1e-4)
    np.testing.assert_allclose(segment_lengths(now), 0.05, atol=1e-4)
    assert not coarse.hide_render
