"""Torn cloth in Blender: how it plays, renders, is published and is read by other bakes."""

import bpy
import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from procanim_addon import api
from procanim_addon.blender.base.bulk import column
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.kinds.springs.following import binding
from procanim_addon.blender.usd.library import pxr
from support import promise_rig
from support.helpers import (
    assert_plays,
    camera,
    frame_files,
    go_to,
    key,
    mesh_object,
    picture,
    python,
    save,
    vertices,
)
from support.publish_rig import assert_valid, opened
from support.tear_rig import piece_sizes, quads

SIDE, LAST = 11, 16


@pytest.fixture(autouse=True)
def _short_scene(scene):
    scene.frame_start, scene.frame_end = 1, LAST


def banner(name="Sim", size=1.0, **settings):
    """Return upright cloth whose sides a shape key pulls apart. It rips from about frame 5."""
    points, faces = quads(SIDE, size)
    points[:, 2] = 0.03 * size * np.sin(6 * points[:, 1] / size)
    obj = mesh_object(name, points.tolist(), faces=faces.tolist())
    obj.data.shade_smooth()
    obj.data.uv_layers.new().data.foreach_set("uv", (points[faces, :2] / size + 0.5).ravel())
    obj.rotation_euler.x, obj.location.z = np.pi / 2, size
    held = np.flatnonzero(np.abs(points[:, 0]) > 0.49 * size)
    obj.vertex_groups.new(name="Pins").add(held.tolist(), 1, "REPLACE")
    obj.shape_key_add()
    apart = obj.shape_key_add()
    apart.data.foreach_set("co", (points * (1.7, 1, 1)).ravel())
    key(apart, "value", 1, 0)
    key(apart, "value", LAST, 1)
    plain = {"pin_group": "Pins", "tear_strain": 0.2}
    return api.add("springs", obj=obj, preset="cotton", **plain | settings)


def baked(**settings):
    obj = banner(**settings)
    api.bake(obj)
    return obj


def played(obj, frame):
    """Use it at once: Blender frees it with the next evaluation."""
    go_to(frame)
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def faces_of(mesh):
    return column(mesh.loops, "vertex_index", "i4").reshape(-1, 4)


def longest_edge(obj, frame):
    edges = column(played(obj, frame).edges, "vertices", "i4", 2)
    return np.linalg.norm(np.subtract(*vertices(obj)[edges.T]), axis=1).max()


def test_it_is_whole_until_it_rips_and_then_plays_what_read_frame_gives():
    obj = baked()
    counts = [len(api.read_frame(obj, frame)["position"]) for frame in range(1, LAST + 1)]
    assert counts[:3] == [SIDE**2] * 3
    assert counts == sorted(counts)
    assert counts[-1] >= SIDE**2 + SIDE
    for frame in range(1, LAST + 1):
        assert_plays(obj, frame)
    assert len(piece_sizes(faces_of(played(obj, LAST)))) == 2
    assert longest_edge(obj, LAST) < 0.12
    last = api.read_frame(obj, LAST)
    assert {len(values) for values in last.values()} == {counts[-1]}
    np.testing.assert_array_equal(last["vertex"][faces_of(played(obj, LAST))], faces_of(obj.data))
    assert len(obj.data.vertices) == SIDE**2


def test_uvs_materials_weights_and_attributes_survive():
    obj = banner()
    mesh, numbers = obj.data, np.arange((SIDE - 1) ** 2)
    for name in "AB":
        mesh.materials.append(bpy.data.materials.new(name))
    mesh.polygons.foreach_set("material_index", numbers % 2)
    mesh.attributes.new("own", "FLOAT", "POINT").data.foreach_set("value", np.arange(SIDE**2) / 2)
    obj.vertex_groups.new(name="All").add(range(SIDE**2), 0.25, "REPLACE")
    api.bake(obj)
    torn, origins = played(obj, LAST), api.read_frame(obj, LAST)["vertex"]
    uvs = (column(m.uv_layers[0].uv, "vector", "f4", 2) for m in (torn, mesh))
    np.testing.assert_array_equal(*uvs)
    np.testing.assert_array_equal(column(torn.polygons, "material_index", "i4"), numbers % 2)
    assert [material.name for material in torn.materials] == ["A", "B"]
    np.testing.assert_array_equal(column(torn.attributes["own"].data, "value", "f4"), origins / 2)
    assert all(vertex.groups[-1].weight == 0.25 for vertex in torn.vertices)
    on_rip = column(torn.attributes["rip"].data, "value", "f4") > 0
    np.testing.assert_array_equal(on_rip, np.bincount(origins)[origins] > 1)
    assert not [name for name in torn.attributes.keys() if name.startswith("procanim")]  # noqa: SIM118


@pytest.mark.parametrize(
    ("position", "shutter", "speed", "stretch"),
    [
        ("CENTER", 0.95, 1, 100),
        ("START", 0.8, 1, 100),
        ("END", 0.5, 1, 100),
        ("CENTER", 0.5, 0.5, 100),
        ("CENTER", 0.5, 1, 200),
    ],
)
def test_the_vertex_count_holds_while_the_shutter_is_open(scene, position, shutter, speed, stretch):
    scene.render.motion_blur_position, scene.render.motion_blur_shutter = position, shutter
    obj = banner(playback_speed=speed)
    scene.render.frame_map_new = stretch
    api.bake(obj)
    obj.modifiers.new("Subdivision", "SUBSURF")
    opens = {"START": 0, "CENTER": -shutter / 2, "END": -shutter}[position]
    seen = set()
    for frame in range(2, LAST + 1):
        counts = {len(played(obj, frame + opens + shutter * t).vertices) for t in (0, 0.5, 1)}
        assert len(counts) == 1, frame
        seen |= counts
    assert len(seen) > 1


def test_between_frames_each_side_of_a_rip_moves_on_its_own_path():
    obj = baked()
    frames = {frame: api.read_frame(obj, frame) for frame in range(1, LAST + 1)}
    first = max(f for f in range(1, LAST) if len(frames[f]["id"]) == len(frames[f + 1]["id"]))
    ends = [frames[first]["position"], frames[first + 1]["position"]]
    assert len(ends[0]) > SIDE**2
    # A Hermite curve, whose tangents are no longer than three chords.
    tangents = np.array([frames[first]["velocity"], frames[first + 1]["velocity"]]) / 24
    chords, lengths = np.linalg.norm(np.subtract(*ends), axis=1), np.linalg.norm(tangents, axis=2)
    tangents *= np.minimum(3 * chords / np.maximum(lengths, 1e-12), 1)[..., None]
    path = CubicHermiteSpline((0, 1), ends, tangents)
    for share in (0.25, 0.75):
        np.testing.assert_allclose(vertices(obj, first + share), path(share), atol=1e-5)
    assert max(longest_edge(obj, frame) for frame in np.arange(10, LAST, 0.25)) < 0.14


def test_cycles_blurs_the_frame_on_which_it_rips(scene, tmp_path):
    obj = baked(gravity=(0, 0, 0))
    frame = next(f for f in range(1, LAST) if len(api.read_frame(obj, f)["id"]) > SIDE**2)
    camera((0, -5, 1), size=(160, 16), width=1.6)
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 0.9
    scene.cycles.samples = 32
    # The pinned sides move by 2.3 pixels a frame, so they cover at least two pixels partly.
    for shown in (frame - 1, frame):
        alpha = picture(shown, tmp_path / f"{shown}.png")[..., 3].mean(axis=0)[:40]
        alpha = alpha / alpha.max()
        assert np.count_nonzero((alpha > 0.02) & (alpha < 0.98)) >= 2

    assert not adapters.notices(obj)
    scene.render.motion_blur_shutter = 1
    assert "Shutter below 1" in " ".join(adapters.notices(obj))


def test_it_plays_without_the_add_on(tmp_path):
    obj = baked()
    expected = api.read_frame(obj, LAST)["position"]
    save(tmp_path / "shot" / "shot.blend")
    source = """
        import bpy, os, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(int(sys.argv[2]))
        obj = bpy.data.objects["Sim"].evaluated_get(bpy.context.evaluated_depsgraph_get())
        print(len(obj.data.vertices), *obj.matrix_world @ obj.data.vertices[-1].co, flush=True)
        os._exit(0)
    """
    printed = python(source, bpy.data.filepath, LAST, addon=False).splitlines()[-1].split()
    np.testing.assert_allclose(np.double(printed), [len(expected), *expected[-1]], atol=1e-4)


def test_a_bake_that_cannot_tear_keeps_its_files_and_its_nodes():
    obj = baked(tear_strain=0)
    assert not list(api.status(obj).folder.glob("rips*"))
    assert not [tree for tree in bpy.data.node_groups if "Rip" in tree.name]
    assert "vertex" not in api.read_frame(obj, LAST)
    api.update(obj, tear_strain=0.2)
    api.bake(obj)
    assert len(vertices(obj, LAST)) > SIDE**2
    api.update(obj, tear_strain=0)
    api.bake(obj)
    assert len(vertices(obj, LAST)) == SIDE**2
    assert not obj.modifiers["ProcAnim"].node_warnings


def test_painting_the_weakness_outdates_the_bake_and_moves_the_rip():
    obj = banner(tear_strain=1, tear_group="Pins")
    weak = obj.vertex_groups.new(name="Weak")
    weak.add(range(3, SIDE**2, SIDE), 1, "REPLACE")
    api.update(obj, tear_group="Weak")
    api.bake(obj)
    assert api.read_frame(obj, LAST)["vertex"][SIDE**2 :].tolist() != []
    assert set(api.read_frame(obj, LAST)["vertex"][SIDE**2 :] % SIDE) == {3}
    assert api.status(obj).state == "baked"
    weak.add([0], 1, "REPLACE")
    obj.data.update()
    bpy.context.view_layer.update()
    assert api.status(obj).state != "baked"


@pytest.mark.parametrize("when", ["before", "after"])
def test_unit_scale_makes_no_difference(scene, when):
    if when == "after":  # The nodes then gain the scale when they have their rips already.
        api.free(baked(name="Earlier", together=False))
    scene.unit_settings.scale_length = 0.01
    obj = baked(size=100, together=False)
    assert_plays(obj, LAST)
    assert 9 < longest_edge(obj, LAST) < 12


def test_drawn_springs_do_not_cross_the_rip():
    obj = baked(draw="lines")
    assert longest_edge(obj, LAST) < 0.2
    assert len(vertices(obj, LAST)) > 0.7 * len(vertices(obj, 1))


def test_resume_gives_the_files_of_an_unbroken_bake():
    obj = baked()
    unbroken = frame_files(obj)
    api.free(obj)
    promise_rig.cancel(promise_rig.start(obj, until=7))
    assert_plays(obj, 7)
    api.bake(obj, resume=True)
    assert promise_rig.differing(frame_files(obj), unbroken) == []


def test_live_shows_rips():
    obj = banner()
    go_to(LAST)
    api.set_live(obj)
    try:
        api.update_live()
        assert len(piece_sizes(faces_of(played(obj, LAST)))) == 2
        api.update(obj, tear_strain=5)
        api.update_live()
        assert longest_edge(obj, LAST) < 0.3
    finally:
        api.set_live(obj, False)


def test_another_bake_collides_with_it_before_it_rips_and_passes_through_the_gap():
    obj = banner(gravity=(0, 0, 0), together=False)
    obj.rotation_euler.x = 0
    api.add_collider(obj, restitution=0)
    points, faces = quads(3, 0.04)
    drops = []
    for name, height in (("Early", 0.06), ("Late", 1.5)):
        drop = mesh_object(name, points.tolist(), faces=faces.tolist())
        drop.location.z = 1 + height
        drops.append(api.add("springs", obj=drop, together=False, air_resistance=False))
    weak = obj.vertex_groups.new(name="Weak")
    weak.add(range(SIDE // 2, SIDE**2, SIDE), 0.3, "REPLACE")
    api.update(obj, tear_group="Weak", tear_strain=0.4)
    api.bake()
    early, late = drops
    assert api.read_frame(early, 6)["position"][:, 2].min() > 0.96
    assert api.read_frame(late, LAST)["position"][:, 2].max() < 0.7
    assert len(vertices(obj, 1)) == SIDE**2


@pytest.mark.skipif(not bpy.app.build_options.usd, reason="this Blender has no USD")
def test_usd_has_one_topology_with_no_seam_and_can_be_played(tmp_path):
    obj = baked()
    save(tmp_path / "shot" / "shot.blend")
    api.publish(obj, tmp_path / "usd", play=True)
    (file,) = (tmp_path / "usd").rglob("*.usd*")
    assert_valid(file)
    stage = opened(file)
    (mesh,) = (pxr.UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.GetName() == "Mesh")
    corners = np.array(mesh.GetFaceVertexIndicesAttr().Get())
    assert len(piece_sizes(corners.reshape(-1, 4))) == 2
    rotation = np.array(obj.matrix_world)[:3, :3]
    for frame in (2, 6, 7, LAST):
        shown = played(obj, frame)
        normals = column(shown.corner_normals, "vector", "f4", 3) @ rotation.T
        expected = faces_of(shown).ravel()
        points = np.array(mesh.GetPointsAttr().Get(frame))
        np.testing.assert_allclose(points[corners], vertices(obj)[expected], atol=1e-5)
        np.testing.assert_allclose(mesh.GetNormalsAttr().Get(frame), normals, atol=1e-3)

    times = [*range(1, LAST + 1), 6.25, 6.75, 12.5]
    api.play_from_cache(obj)
    from_cache = [vertices(obj, time) for time in times]
    api.publish(obj, tmp_path / "usd", play=True)
    for path in api.status(obj).folder.glob("rips_*"):
        path.unlink()
    obj.update_tag()
    for time, expected in zip(times, from_cache, strict=True):
        np.testing.assert_allclose(vertices(obj, time), expected, atol=1e-5)


def test_a_follower_says_that_it_cannot_tear():
    obj, (points, faces) = baked(), quads(21)
    fine = mesh_object("Fine", points.tolist(), faces=faces.tolist())
    fine.rotation_euler, fine.location = obj.rotation_euler, obj.location
    go_to(1)
    api.follow(fine, obj)
    assert "can tear" in " ".join(binding.notices(fine))


def test_the_presets_ball_bursts_its_banner(scene):
    obj = api.add("springs", preset="tear")
    api.bake(obj, frames=(1, 36))
    obj.modifiers["Subdivision"].show_viewport = False
    count = len(obj.data.vertices)
    assert len(played(obj, 20).vertices) == count
    assert count + 40 < len(played(obj, 36).vertices) < count + 200
    assert len(piece_sizes(faces_of(played(obj, 36)))) <= 3


def awkward_mesh():
    """Return a mesh with an n-gon, a fin, a flipped face, one of no area, a seam and a string."""
    points, faces = quads(9)
    points, faces = (
        np.vstack([points, np.add(points, (0, 1.002, 0))]),
        np.vstack([faces, faces + 81]),
    )
    points[30] = points[31] = points[39] = points[40]
    stitches = [(72 + i, 81 + i) for i in range(9)]
    faces = faces.tolist()
    faces[3].reverse()
    faces[12:14] = [[13, 14, 15, 24, 23, 22]]
    points = np.vstack([points, points[[58, 59]] + (0, 0, 0.1), (0, -0.7, 0)])
    return points, [*faces, [58, 59, 163, 162]], [*stitches, (4, 164)]


def test_an_awkward_sewn_mesh_plays_as_it_was_solved():
    points, faces, loose = awkward_mesh()
    obj = mesh_object("Sim", points.tolist(), loose, faces)
    held = np.flatnonzero(np.abs(points[:, 0]) > 0.49)
    obj.vertex_groups.new(name="Pins").add(held.tolist(), 1, "REPLACE")
    key(obj, "scale", 1, (1, 1, 1))
    key(obj, "scale", LAST, (2.5, 1, 1))
    api.bake(api.add("springs", obj=obj, preset="cotton", pin_group="Pins", tear_strain=0.3))
    for frame in range(1, LAST + 1, 3):
        assert_plays(obj, frame)
    assert len(vertices(obj, LAST)) >= len(points) + 16
    assert longest_edge(obj, LAST) < 0.45


@pytest.mark.parametrize("faces", [[], [(0, 1, 2, 3)]], ids=["wire", "one face"])
def test_a_mesh_with_no_inner_edge_cannot_rip(faces):
    points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    obj = mesh_object("Sim", points, [] if faces else [(0, 1), (1, 2), (2, 3)], faces)
    obj.vertex_groups.new(name="Pins").add([0], 1, "REPLACE")
    settings = {"topology": "cloth", "stiffness": 5, "pin_group": "Pins", "tear_strain": 0.01}
    api.bake(api.add("springs", obj=obj, **settings))
    assert_plays(obj, LAST)
    assert len(vertices(obj, LAST)) == 4
