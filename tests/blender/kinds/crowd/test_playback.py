"""What a crowd's nodes draw, against Blender's own armature and renderer."""

import colorsys

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from procanim_addon import api
from procanim_addon.blender.characters import actions
from procanim_addon.blender.kinds.crowd import characters, materials, playback
from procanim_addon.blender.nodes.shading import new_world
from support.crowd_stage import figures, marching, painted
from support.helpers import (
    camera,
    drawn_at,
    mesh_object,
    picture,
    python,
    save,
    sheet,
    shown,
    vertices,
)
from support.simulation_cases import stick_figure


def cube(name, size):
    bpy.ops.mesh.primitive_cube_add(size=size)
    bpy.context.object.name = name
    return bpy.context.object


def dressed_up(constrained):
    """Return a turned and scaled rig with blended weights and a prop, and its meshes in order."""
    rig, skin = stick_figure(), bpy.data.objects["Figure Skin"]
    for index, group in enumerate(skin.vertex_groups[:5]):
        group.add(range(20, 30), 0.1 * (index + 1), "ADD")
    prop = cube("Prop", 0.2)
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", rig.data.bones[-1].name
    prop.location, prop.rotation_euler = (0.1, 0.2, 0), (1, 0, 0.5)
    if constrained:
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        bone = rig.data.edit_bones.new("Twist")
        bone.head, bone.tail = (0, 0, 1), (0, 0.3, 1)
        bpy.ops.object.mode_set(mode="OBJECT")
        follows = rig.pose.bones["Twist"].constraints.new("COPY_TRANSFORMS")
        follows.target, follows.subtarget = rig, prop.parent_bone
        skin.vertex_groups.new(name="Twist").add([0, 1, 2], 3, "REPLACE")
    rig.rotation_euler.z, rig.scale = 0.7, (1.2,) * 3
    return rig, [skin, prop]


@pytest.mark.parametrize("constrained", [False, True])
def test_an_agent_is_its_character_as_the_armature_would_pose_it(scene, constrained):
    rig, meshes = dressed_up(constrained)
    crowd = marching(character=rig)
    crowd.location, crowd.rotation_euler.z = (1, 2, 0), 1
    api.bake(crowd)
    frame, drawn = api.read_frame(crowd, 12), figures(crowd, 12)
    (table,) = characters.repertoires(crowd)
    rows = frame["pose"]
    action = actions.write_action(
        rig, table.skeleton, "Rows", table.root[rows], table.rotations[rows], 1
    )
    actions.play(rig, action)
    assert len(drawn) == 4
    assert len(set(rows)) > 1
    for agent, points in enumerate(drawn):
        posed = np.vstack([vertices(mesh, agent + 1) for mesh in meshes])
        turn = np.array(Matrix.Rotation(frame["heading"][agent], 3, "Z"))
        expected = posed @ turn.T * frame["size"][agent] + drawn_at(frame)[agent]
        np.testing.assert_allclose(points, expected, atol=1e-3)


def test_on_a_slope_it_is_upright_and_as_far_above_the_ground_as_on_the_level(scene):
    level = marching(together=False)
    ground = sheet("Ground", 2)
    for vertex in ground.data.vertices:
        vertex.co *= 60
        vertex.co.z = 0.3 * vertex.co.x - 0.2 * vertex.co.y
    hilly = marching(character=bpy.data.objects["Figure"], ground=ground, together=False)
    api.bake()
    assert np.allclose(shown(hilly, 12)[:, :2, 2], 0)
    for crowd, slope in ((level, (0, 0)), (hilly, (0.3, -0.2))):
        for points in figures(crowd, 12):
            assert abs((points[:, 2] - points[:, :2] @ slope).min()) < 0.06


def test_slow_motion_has_no_steps_while_agents_enter(scene):
    scene.frame_end = 30
    crowd = marching(count=12, enter_time=1.5, thin_viewport=False)
    api.bake(crowd)
    before, after = (api.read_frame(crowd, f)["id"].tolist() for f in (24, 28))
    assert len(before) < len(after)

    def of_the_first(time):
        ids = api.read_frame(crowd, int(time))["id"].tolist()
        return figures(crowd, time)[ids.index(agent)]

    agent = api.read_frame(crowd, 5)["id"][0]
    path = np.array([of_the_first(time) for time in np.arange(24, 28.1, 0.25)])
    steps = np.linalg.norm(np.diff(path, axis=0), axis=-1).max(axis=1)
    assert steps.min() > 0.005
    assert steps.max() < 2 * np.median(steps)


def test_hidden_agents_are_left_out(scene):
    crowd = marching()
    api.bake(crowd)
    everyone = shown(crowd, 5)
    playback.hide_agents(crowd, [2, 0])
    np.testing.assert_array_equal(shown(crowd), everyone[[1, 3]])
    playback.hide_agents(crowd, [])
    np.testing.assert_array_equal(shown(crowd), everyone)


def boxed(bone, size=0.4):
    """Return a character that is one box, on the bone with this role."""
    from procanim_addon.blender.characters.rig import skeleton_of

    rig = stick_figure()
    bpy.data.objects.remove(bpy.data.objects["Figure Skin"])
    skeleton, box = skeleton_of(rig), cube("Box", size)
    joint = skeleton.roles[bone]
    box.data.transform(Matrix.Translation(skeleton.heads[joint]))
    box.vertex_groups.new(name=skeleton.names[joint]).add(range(8), 1, "REPLACE")
    box.parent = box.modifiers.new("Armature", "ARMATURE").object = rig
    rig.hide_render = box.hide_render = True
    return rig, box


def test_a_foot_blurs_as_far_as_it_moves_whether_it_swings_or_stands(scene, tmp_path):
    scene.frame_end = 60
    crowd = marching(character=boxed("left_foot", 0.1)[0], count=1, thin_viewport=False)
    api.bake(crowd)
    xs = np.array([figures(crowd, frame)[0][:, 0].mean() for frame in range(30, 60)])
    paces = (xs[2:] - xs[:-2]) / 2
    scene.render.motion_blur_shutter = 1
    for frame in (paces.argmax() + 31, np.abs(paces).argmin() + 31):
        camera((xs[frame - 30], -10, 0.2), (100, 50), 1)
        scene.cycles.samples, widths = 32, []
        for scene.render.use_motion_blur in (False, True):
            alpha = picture(frame, tmp_path / "foot.png").reshape(50, 100, 4)[..., 3].sum(axis=0)
            widths.append(np.cov(np.arange(100) / 100, aweights=alpha, ddof=0))
        # An even blur over a length adds its square over 12 to the variance.
        blur = np.sqrt(12 * max(widths[1] - widths[0], 0))
        assert blur == pytest.approx(abs(paces[frame - 31]), abs=0.03)
    assert paces.max() > 0.1


@pytest.mark.parametrize(
    ("color", "turns"), [((0.05, 0.1, 0.6), True), ((0.17, 0.05, 0.012), False)]
)
def test_each_agent_has_its_own_colour_but_a_hide_stays_brown(scene, tmp_path, color, turns):
    rig, box = boxed("root")
    socket = painted(box, color)
    crowd = marching(character=rig, count=8)
    api.bake(crowd)
    scene.world = new_world("White", lambda nodes: nodes.shade("Background", (1, 1, 1, 1)))
    scene.view_settings.view_transform = "Standard"
    camera((0, 0, 10), (96, 96), 8)
    scene.camera.rotation_euler.x = 0

    def colours():
        pixels = picture(1, tmp_path / "agents.png").reshape(96, 96, 4)
        at = ((np.array([each.mean(axis=0) for each in figures(crowd)]) + 4) * 12).astype(int)
        return np.array([colorsys.rgb_to_hsv(*rgb) for rgb in pixels[at[:, 1], at[:, 0], :3]])

    hues, _, values = colours().T
    assert np.ptp(values) > 0.1
    assert np.ptp(hues) > 0.3 if turns else np.ptp(hues) < 0.03
    assert socket.default_value[:3] == pytest.approx(color)
    assert not socket.is_linked
    api.update(crowd, color_variation=0)
    assert np.ptp(colours(), axis=0).max() < 0.03

    socket.default_value = (0, 0.5, 0, 1)
    bpy.context.view_layer.update()
    assert colours()[:, 0] == pytest.approx(1 / 3, abs=0.01)
    assert api.status(crowd).state == "baked"


def test_numpy_knows_the_numbers_that_the_nodes_give(scene):
    crowd = marching(count=40)
    api.bake(crowd)
    evaluated = crowd.evaluated_get(bpy.context.evaluated_depsgraph_get())
    geometry = evaluated.evaluated_geometry()
    stored = geometry.instances_pointcloud().attributes[materials.RANDOM].data
    expected = materials.numbers(np.arange(40))[:, 0]
    np.testing.assert_allclose([each.value for each in stored], expected, atol=1e-6)


def test_parts_keep_their_uvs_under_different_names(scene):
    rig, box = boxed("root")
    hat = mesh_object("Hat", np.eye(3), faces=[(0, 1, 2)])
    hat.data.uv_layers.new(name="Other").uv.foreach_set("vector", [0.9, 0.8] * 3)
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", rig.data.bones[0].name
    hat.hide_render = True
    crowd = marching(character=rig, count=1)
    own = [uv.vector[:] for uv in box.data.uv_layers[0].uv]
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original == crowd:
            rendered = next(layer for layer in each.object.data.uv_layers if layer.active_render)
            found = [uv.vector[:] for uv in rendered.uv]
    np.testing.assert_allclose(found, own + [(0.9, 0.8)] * 3)


def test_it_plays_without_the_add_on(shot):
    crowd = marching()
    api.bake(crowd)
    expected = np.vstack(figures(crowd, 9)).mean(axis=0)
    save()
    source = """
        import os, sys, bpy, numpy
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(9)
        shown = (i for i in bpy.context.evaluated_depsgraph_get().object_instances if i.is_instance)
        points = [i.matrix_world @ v.co for i in shown for v in i.object.data.vertices]
        print(*numpy.mean(points, axis=0), flush=True)
        os._exit(0)
    """
    found = python(source, shot, addon=False).split()[-3:]
    np.testing.assert_allclose(list(map(float, found)), expected, atol=1e-4)
