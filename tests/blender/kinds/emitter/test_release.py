"""Particles wait on their source until they are released, and the source vanishes in step."""

import shutil

import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree

from procanim_addon import api
from procanim_addon.blender.bake import jobs
from procanim_addon.blender.usd import library
from procanim_addon.core.cache import ply
from procanim_addon.core.solvers.emitter.release import probes
from procanim_addon.core.solvers.registry import KINDS
from procanim_addon.ui.base import select_only
from support.helpers import empty, frame_files, go_to, key, python, reopen, save, sheet
from support.publish_rig import opened

FRAMES = 11
FLOATING = {"gravity": (0, 0, 0), "lifetime": 9, "burst": 3000, "frame_end": FRAMES}


def cube(**options):
    bpy.ops.mesh.primitive_cube_add(**options)
    return bpy.context.object


def sweeping(shape="SINGLE_ARROW"):
    """Return what reaches x = -1.25 on frame 1, and goes on by a quarter on each frame."""
    start = -1.25
    if shape == "plane":
        bpy.ops.mesh.primitive_plane_add(size=9)
        obj = bpy.context.object
    elif shape == "mesh":
        obj, start = cube(size=8), start - 4
    else:
        obj = empty("Sweep")
        obj.empty_display_type, obj.empty_display_size = shape, 4
        start -= 4 * (shape == "CUBE")
    obj.rotation_euler.y = np.pi / 2
    key(obj, "location", 1, (start, 0, 0))
    key(obj, "location", 21, (start + 5, 0, 0))
    return obj


def released_at(frame, number):
    return number - frame["age"] * 24


def faces(obj, frame):
    """Return the centres and the areas of the faces that an object shows."""
    go_to(frame)
    found = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.polygons
    centres, areas = np.zeros(3 * len(found)), np.zeros(len(found))
    found.foreach_get("center", centres)
    found.foreach_get("area", areas)
    return centres.reshape(-1, 3), areas


@pytest.mark.parametrize(
    ("shape", "source"),
    [("SINGLE_ARROW", "faces"), ("CUBE", "vertices"), ("plane", "faces"), ("mesh", "volume")],
)
def test_each_leaves_at_the_moment_that_the_object_reaches_it(scene, shape, source):
    given = {"source_object": cube(), "release_object": sweeping(shape), "source": source}
    dust = api.add("emitter", vanish=False, **given, **FLOATING)
    api.bake(dust)
    first, last = api.read_frame(dust, 1), api.read_frame(dust, FRAMES)
    assert not first["age"].any()
    assert np.array_equal(last["id"], first["id"])
    assert np.allclose(last["position"], first["position"][last["id"]], atol=1e-5)
    assert np.allclose(released_at(last, FRAMES), 6 + 4 * last["position"][:, 0], atol=0.01)


def test_they_ride_a_deforming_surface_and_leave_with_its_velocity(scene):
    source, ball = cube(), empty("Ball")
    source.shape_key_add()
    tall = source.shape_key_add()
    for point in tall.data:
        point.co.z *= 2
    key(tall, "value", 1, 0)
    key(tall, "value", 25, 1)
    key(source, "location", 1, (0, 0, 0))
    key(source, "location", 25, (0, 3, 0))
    ball.parent, ball.location = source, (-1, 0, 0)
    key(ball, "scale", 1, (0, 0, 0))
    key(ball, "scale", 11, (2, 2, 2))
    settings = FLOATING | {"gravity": (0, 0, -8)}
    dust = api.add("emitter", source_object=source, release_object=ball, **settings)
    api.bake(dust)
    last = api.read_frame(dust, FRAMES)
    rest, age = api.read_frame(dust, 1)["position"][last["id"]], last["age"]
    assert 0.3 < np.mean(age > 0) < 0.7
    velocity = rest * (0, 0, 1) + (0, 3, 0)
    fallen = np.outer(age, (0, 0, -8))
    assert np.allclose(last["velocity"], velocity + fallen, atol=0.01)
    expected = rest + velocity * 10 / 24 + fallen * age[:, None] / 2
    assert np.allclose(last["position"], expected, atol=0.02)
    seconds = (released_at(last, FRAMES) - 1) / 24
    then = rest + np.outer(seconds * rest[:, 2], (0, 0, 1))
    gaps = np.linalg.norm(then - (-1, 0, 0), axis=1) - seconds * 4.8
    assert np.abs(gaps[age > 0]).max() < 0.01
    assert gaps[age == 0].min() > -0.01


def weighted():
    """Return a sheet whose group "Go" passes 0.5 at x = -1.25 on frame 1, and so on."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=8, y_subdivisions=2)
    obj, target = bpy.context.object, empty("Far", {1: (-501.25, 0, 0), 21: (-496.25, 0, 0)})
    obj.vertex_groups.new(name="Dense").add(range(9, 27), 1, "REPLACE")
    obj.vertex_groups.new(name="Go").add(range(27), 1, "REPLACE")
    near = obj.modifiers.new("Near", "VERTEX_WEIGHT_PROXIMITY")
    near.vertex_group, near.target = "Go", target
    near.proximity_mode, near.min_dist, near.max_dist = "GEOMETRY", 501, 499
    return obj


def test_a_weight_releases_them_from_the_emitters_own_mesh(scene):
    obj = weighted()
    groups = {"release_group": "Go", "density_group": "Dense", "show_waiting": False}
    api.add("emitter", obj, **groups, **FLOATING)
    api.bake(obj)
    assert len(api.read_frame(obj, 6)["id"]) == pytest.approx(1500, rel=0.08)
    last = api.read_frame(obj, FRAMES)
    assert np.allclose(released_at(last, FRAMES), 6 + 4 * last["position"][:, 0], atol=0.02)
    assert np.mean(last["position"][:, 1] > 0) == pytest.approx(2 / 3, abs=0.04)
    assert faces(obj, 6)[1].sum() == pytest.approx(2, abs=0.02)
    assert api.status(obj).state == "baked"
    api.remove(obj)
    assert [modifier.name for modifier in obj.modifiers] == ["Near"]


def test_a_cube_vanishes_in_step_with_a_fine_edge_and_comes_back(shot):
    source = cube()
    dust = api.add("emitter", source_object=source, release_object=sweeping(), **FLOATING)
    api.bake(dust)
    assert len(faces(source, 1)[1]) == 6
    assert not len(faces(source, FRAMES)[1])
    for frame in (5, 7.5):
        (centres, areas), edge = faces(source, frame), (frame - 6) / 4
        assert areas.sum() == pytest.approx(4 + 8 * (1 - edge), abs=0.05)
        assert centres[:, 0].min() > edge - 0.03
        assert len(areas) < 20_000
    api.update(dust, time_offset=2)
    save()
    reopen(shot)
    source, dust = bpy.data.objects["Cube"], bpy.data.objects["Emitter"]
    assert faces(source, 8)[1].sum() == pytest.approx(12, abs=0.05)

    # A second bake, which starts where the cube is half gone, finds it whole.
    before = api.read_frame(dust, FRAMES)
    assert api.status(dust).state == "baked"
    api.update(dust, time_offset=-5)
    api.bake(dust)
    assert np.array_equal(api.read_frame(dust, FRAMES)["position"], before["position"])
    api.free(dust)
    assert not source.modifiers
    assert source.animation_data is None
    assert not any("Vanish" in group.name for group in bpy.data.node_groups)


@pytest.fixture
def half_gone(shot):
    """Return a cube and its emitter, at a frame when half of the cube is left."""
    source, settings = cube(), FLOATING | {"burst": 50, "frame_end": 6}
    dust = api.add("emitter", source_object=source, release_object=sweeping(), **settings)
    api.bake(dust)
    assert area(source) == pytest.approx(12, abs=0.1)
    return source, dust


def area(obj):
    bpy.context.view_layer.update()
    return faces(obj, 6)[1].sum()


def test_the_source_is_whole_as_soon_as_its_emitter_no_longer_cuts_it(half_gone):
    source, dust = half_gone
    for name, value in (("vanish", False), ("source_object", cube())):
        old = getattr(dust.procanim.emitter, name)
        setattr(dust.procanim.emitter, name, value)
        assert area(source) == 24
        setattr(dust.procanim.emitter, name, old)
        api.update(dust)
        assert area(source) < 13

    select_only(bpy.context, source)
    bpy.ops.object.duplicate()
    assert area(bpy.context.object) == 24
    assert not bpy.context.object.modifiers

    dust.modifiers.clear()
    assert area(source) == 24
    api.bake(dust)
    assert area(source) < 13

    bpy.ops.ed.undo_push()
    select_only(bpy.context, dust)
    bpy.ops.object.delete()
    assert area(source) == 24
    assert not source.modifiers
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert area(bpy.data.objects["Cube"]) < 13


def test_it_vanishes_after_save_as_without_the_add_on_and_in_blenders_usd(half_gone, shot):
    moved = shot.parent / "elsewhere" / "copy.blend"
    save()
    save(moved)
    shutil.rmtree(shot.parent / "procanim_cache")
    script = """
        import os, sys, bpy
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        for frame in (1, 4):
            bpy.context.scene.frame_set(frame)
            cube = bpy.data.objects["Cube"].evaluated_get(bpy.context.evaluated_depsgraph_get())
            print("AREA", round(sum(face.area for face in cube.data.polygons)), flush=True)
        os._exit(0)
    """
    assert "AREA 24\nAREA 16" in python(script, moved, addon=False)
    if library.available():
        bpy.context.scene.frame_end, file = 3, shot.parent / "cube.usdc"
        select_only(bpy.context, half_gone[0])
        bpy.ops.wm.usd_export(filepath=str(file), selected_objects_only=True, export_animation=True)
        stage = opened(file)
        (mesh,) = (prim for prim in stage.Traverse() if prim.GetTypeName() == "Mesh")
        left = [np.min(mesh.GetAttribute("points").Get(frame), axis=0)[0] for frame in (1, 3)]
        assert left == pytest.approx([-1, -0.75], abs=0.04)


def test_the_probes_that_a_frame_keeps_give_the_same_edge_as_all():
    points = np.random.default_rng(0).random((3, 30_000)) * [[1], [1], [0]]
    points[2] = 0.05 * (np.arange(30_000) % 2)  # Two sheets, close but released apart.
    released_at = 20 * points[0] + np.sin(30 * points[1]) + 100 * points[2]
    kept = probes.needed(points, released_at, 10, 0.02)
    assert len(kept) < 20_000
    nearest = kept[KDTree(points.T[kept]).query(points.T)[1]]
    for time in (10.01, 10.5, 11):
        assert np.array_equal(released_at[nearest] <= time, released_at <= time)


def test_faces_that_a_modifier_removes_release_their_particles(scene):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=8, y_subdivisions=1)
    source = bpy.context.object
    build = source.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration, build.use_reverse = 1, 8, True
    far = empty("Far", location=(50, 0, 0))
    dust = api.add("emitter", source_object=source, release_object=far, **FLOATING)
    api.bake(dust)
    last = api.read_frame(dust, FRAMES)
    assert np.allclose(last["position"], api.read_frame(dust, 1)["position"][last["id"]], atol=0.01)
    gone_by = 1 + np.ceil((1 - last["position"][:, 0]) * 4)
    late = gone_by - released_at(last, FRAMES)
    assert len(late) == 3000
    assert np.mean((late > -0.01) & (late < 2.01)) > 0.97


def test_a_boolean_releases_what_it_cuts_away_though_the_vertex_count_stays(scene):
    source, cutter = cube(), sweeping("mesh")
    source.modifiers.new("Cut", "BOOLEAN").object = cutter
    far = empty("Far", location=(50, 0, 0))
    dust = api.add("emitter", source_object=source, release_object=far, vanish=False, **FLOATING)
    api.bake(dust)
    first, frame = api.read_frame(dust, 1), api.read_frame(dust, 7)
    assert np.allclose(frame["position"], first["position"], atol=0.01)
    assert np.mean((frame["age"] > 0) == (first["position"][:, 0] < 0.25)) > 0.99


def test_a_checkpoint_goes_on_bit_for_bit(scene):
    source = weighted()
    source.modifiers.new("Wave", "WAVE")
    given = {"release_group": "Go", "release_roughness": 0.5, "turbulence": 2}
    dust = api.add("emitter", source_object=source, **given, **FLOATING)
    with jobs.sampler(dust) as sampler:
        job = sampler.job(1, 9)
        chunk = sampler.chunk(job, 0)
    whole, resumed = (KINDS["emitter"].solver(job, chunk) for _ in range(2))
    for frame in range(1, 5):
        whole.advance(frame, chunk)
    resumed.restore(whole.state())
    for frame in range(5, 8):
        expected, found = whole.outputs(), resumed.outputs()
        assert all(
            expected[name].tobytes() == found[name].tobytes() for name in ("points", "remains")
        )
        assert 0 < np.count_nonzero(ply.grouped(found["points"])["age_code"]) < 3000
        whole.advance(frame, chunk)
        resumed.advance(frame, chunk)


def test_the_bits_are_the_same_on_more_threads_and_after_resume(scene, monkeypatch):
    settings = FLOATING | {"burst": 60_000, "release_roughness": 0.5, "frame_end": 5}
    dust = api.add("emitter", source_object=cube(), release_object=sweeping(), **settings)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    api.bake(dust)
    whole = frame_files(dust)
    (api.status(dust).folder / "remains_3.ply").unlink()
    assert api.status(dust).state == "partly baked"
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    api.bake(dust, resume=True)
    assert frame_files(dust) == whole


def test_a_duplicate_of_a_mesh_that_dissolves_itself_has_its_own_clock(scene):
    sweep, obj = sweeping(), cube()
    api.add("emitter", obj, release_object=sweep, **FLOATING | {"burst": 50})
    api.bake(obj)
    select_only(bpy.context, obj)
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    assert area(twin) == area(obj)
    api.update(twin, time_offset=2)
    assert [area(obj), area(twin)] == pytest.approx([12, 16], abs=0.1)


def test_one_click_dissolves_any_object_wholly(scene, shot):
    scene.frame_end = 16
    bpy.ops.object.text_add(location=(30, 5, 2), rotation=(1, 0, 2))
    text = bpy.context.object
    text.scale, text.data.extrude = (9, 9, 9), 0.05
    bpy.ops.procanim.dissolve()
    dust = bpy.context.object
    api.update(dust, burst=2000)
    api.bake(dust)
    counts = [len(api.read_frame(dust, frame)["id"]) for frame in (2, 6, 12)]
    assert counts[0] < 100 < counts[1] < 1900 < counts[2]
    assert text.modifiers
    bpy.data.objects.remove(dust)
    save()
    assert not text.modifiers


def test_choosing_a_releaser_is_enough_and_live_shows_it(scene):
    sweep, source = sweeping(), cube()
    scene.frame_end = 6
    bpy.ops.procanim.emit_from_mesh()
    source.procanim.emitter.release_object = sweep
    go_to(6)
    api.set_live(source)
    api.update_live()
    assert area(source) == pytest.approx(12, abs=0.1)
    api.set_live(source, False)
    assert area(source) == 24


def test_a_dissolve_made_of_sand_falls_in_its_own_colours(scene):
    source = cube()
    bpy.ops.procanim.dissolve()
    dust = bpy.context.object
    before = api.settings(dust)
    api.make_grains(dust)
    after = api.settings(dust)
    assert after["gravity"][2] < -9
    assert not any(after["wind"])
    assert after["lifetime"] > 100
    for name in ("rate", "burst", "radius", "color_ramp", "source_color"):
        assert after[name] == before[name]

    select_only(bpy.context, source)
    bpy.ops.procanim.emit_from_mesh()
    api.make_grains(source, "snow")
    assert api.settings(source)["source_color"] == "auto"


def test_a_character_is_chosen_by_its_armature_and_cannot_outrun_the_sweep(scene):
    scene.frame_end, body = 16, cube()
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    body.parent = body.modifiers.new("Skin", "ARMATURE").object = rig
    body.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    rig.rotation_euler.z = 1
    key(rig.pose.bones[0], "location", 1, (0, 0, 0))
    key(rig.pose.bones[0], "location", 16, (-30, 0, 0))
    bpy.ops.procanim.dissolve()
    dust = bpy.context.object
    api.update(dust, burst=2000)
    api.bake(dust)
    counts = [len(api.read_frame(dust, frame)["id"]) for frame in (2, 6, 12)]
    assert counts[0] < 100 < counts[1] < 1900 < counts[2]


def test_the_selected_objects_share_a_sweep_and_the_particles(scene):
    small, large = cube(size=1), cube(location=(3, 0, 0))
    small.select_set(True)
    bpy.ops.procanim.dissolve()
    one, other = (api.settings(f"{obj.name} Dust") for obj in (small, large))
    assert other["burst"] == 4 * one["burst"]
    assert {name for name in one if one[name] != other[name]} == {"burst", "source_object"}


def test_a_baked_cloth_that_vanishes_is_still_whole_to_a_bake(scene):
    cloth = api.add("springs", obj=sheet(side=5), gravity=(0, 0, -1), frame_end=FRAMES)
    dust = api.add("emitter", source_object=cloth, release_object=sweeping(), **FLOATING)
    api.bake()
    before = api.read_frame(dust, FRAMES)
    assert not len(faces(cloth, FRAMES)[1])
    assert {api.status(obj).state for obj in (cloth, dust)} == {"baked"}
    api.bake(dust)
    assert np.array_equal(api.read_frame(dust, FRAMES)["position"], before["position"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"burst": 0}, "burst is 0"),
        ({"source": "point"}, "that is a point"),
        ({"loop": True}, "cannot loop"),
        ({"release_group": "None such"}, "no vertex group"),
        ({"release_object": "Cube"}, "both its source and"),
    ],
)
def test_what_cannot_be_released_is_refused(scene, settings, words):
    given = {"source_object": cube(), "release_object": empty()} | settings
    with pytest.raises(api.ProcAnimError, match=words):
        api.bake(api.add("emitter", **FLOATING | given))
