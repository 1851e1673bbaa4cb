"""Bakes as USD, read back by USD itself and by Blender's importer; and playing from that."""

import os
import shutil
import time
from pathlib import Path

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from procanim_addon import api, cli
from procanim_addon.blender.bake import usd_readers
from procanim_addon.blender.base import compat, run_timer
from procanim_addon.blender.kinds import exporters
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.pipeline.publish.publishing import plans
from procanim_addon.blender.usd.library import pxr
from procanim_addon.core.solvers import result_types
from procanim_addon.ui import background
from procanim_addon.ui.output import publishing
from support.helpers import (
    assert_plays,
    go_to,
    key,
    mesh_object,
    poly_line,
    reopen,
    save,
    sheet,
    shown,
    vertices,
)
from support.publish_rig import assert_valid, opened
from support.simulation_cases import CASES


def value(stage, path, frame):
    return np.array(stage.GetAttributeAtPath(path).Get(frame))


def imported(file):
    """Return Blender's own reading of a file, in a new scene."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.usd_import(filepath=str(file))
    return bpy.data.objects


def cloud(obj, frame):
    go_to(frame)
    data = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.array([point.co for point in data.points]).reshape(-1, 3)


def drawn(obj, moment):
    """Return every number of the points, meshes and instances that an object shows."""
    go_to(moment)
    parts = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if (each.parent or each.object).original == obj:
            parts.append(np.ravel(each.matrix_world))
            attributes = getattr(each.object.data, "attributes", {})
            for name in ("position", "velocity"):
                if name in attributes:
                    parts.append(np.empty(3 * len(attributes[name].data), "f4"))
                    attributes[name].data.foreach_get("vector", parts[-1])
    return np.concatenate(parts)


def assert_points(stage, path, obj, frame, primvars=()):
    baked = api.read_frame(obj, frame)
    order = np.argsort(baked["id"])
    names = {"points": "position", "velocities": "velocity", "ids": "id"}
    for attribute, name in (names | {f"primvars:{name}": name for name in primvars}).items():
        assert_array_equal(
            value(stage, f"{path}.{attribute}", frame).ravel(), baked[name][order].ravel()
        )
    return {name: baked[name][order] for name in baked.keys() & {*names.values(), "rotation"}}


def assert_plays_the_same(obj, times):
    """Assert that it plays the same from the USD alone, in keyed slow motion. Return the file."""
    modifier = playback.modifier_of(obj)
    offset = compat.ensure_fcurve(obj, playback.input_path(modifier, "Time Offset"), 0)
    offset.keyframe_points.insert(times[0], 0)
    offset.keyframe_points.insert(times[-1], 1)
    api.update(obj, playback_speed=0.7)
    before = [drawn(obj, moment) for moment in times]
    [file] = api.publish(obj, play=True)
    assert api.status(obj).state == "baked"
    assert_valid(file)
    # Blender remembers files that it has imported, so moving the cache away would prove nothing.
    playback.set_inputs(modifier, dict.fromkeys(("Files", "Viewport Files"), "/nowhere/points_"))
    if playback.has_input(modifier, "Static Files"):
        playback.set_inputs(modifier, {"Static Files": "/nowhere/static_"})
    for moment, expected in zip(times, before, strict=True):
        assert_allclose(drawn(obj, moment), expected, atol=1e-6)
    assert not np.array_equal(before[0], before[1])
    api.play_from_cache(obj)
    return file


def test_a_flock_in_a_late_scene_at_a_film_rate(shot, scene, tmp_path):
    scene.frame_start, scene.frame_end, scene.render.fps_base = 1001, 1006, 1.001
    flock = CASES["flock"].build(count=30, model="bird", scale_random=0.4)
    flock.name, flock.location = "1 Vögel/#", (3, 2, 1)
    api.bake(flock)
    played = shown(flock, 1004)
    file = assert_plays_the_same(flock, (1001, 1002.3, 1004, 1005.5, 1020))
    assert file.parent == shot.with_name("shot_usd")

    stage = opened(file)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (1001, 1006)
    assert stage.GetTimeCodesPerSecond() == pytest.approx(24 / 1.001)
    assert (stage.GetMetadata("upAxis"), stage.GetMetadata("metersPerUnit")) == ("Z", 1)
    root = stage.GetDefaultPrim().GetPath()
    assert all(prim.GetPath().HasPrefix(root) for prim in stage.Traverse())
    baked = assert_points(stage, f"{root}/Points", flock, 1004)
    orientations = stage.GetAttributeAtPath(f"{root}/Points.primvars:orientations").Get(1004)
    assert_allclose([(q.real, *q.imaginary) for q in orientations], baked["rotation"], atol=1e-4)
    boids = pxr.UsdGeom.PointInstancer.Get(stage, f"{root}/Boids")
    matrices = np.array(boids.ComputeInstanceTransformsAtTime(1004, 1004)).swapaxes(1, 2)
    assert_allclose(matrices, played, atol=2e-3)  # USD has these rotations in half floats.
    assert len(set(boids.GetProtoIndicesAttr().Get(1004))) > 3

    assert_allclose(shown(imported(file)["Boids"], 1004), played, atol=2e-3)


def test_particles_that_come_and_go(shot):
    settings = {"burst": 0, "rate": 300, "lifetime": 0.1, "lifetime_random": 0.5, "model": "points"}
    emitter = CASES["emitter"].build(**settings)
    key(emitter.procanim.emitter, "rate", 4, 300)
    key(emitter.procanim.emitter, "rate", 5, 0)
    api.bake(emitter)
    file = assert_plays_the_same(emitter, (1, 2.4, 4, 6.5, 20))
    stage, frames = opened(file), {}
    for frame in range(1, 13):
        frames[frame] = assert_points(stage, "/Sim/Points", emitter, frame, ("age", "lifetime"))
    counts = [len(frame["id"]) for frame in frames.values()]
    assert counts[-1] == 0 < counts[1] < max(counts)
    assert_allclose(value(stage, "/Sim/Points.widths", 4), 2 * api.read_frame(emitter, 4)["radius"])
    heading = Rotation.from_quat(value(stage, "/Sim/Points.primvars:orientations", 4))
    assert_allclose(np.cross(heading.apply((1, 0, 0)), frames[4]["velocity"]), 0, atol=1e-4)

    points = imported(file)["Points"]
    for frame in (2, 4, 12):
        assert_allclose(cloud(points, frame), frames[frame]["position"], atol=1e-6)


def test_cloth_and_strands(shot, scene):
    scene.frame_end = 6
    cloth = CASES["springs"].build(side=5)
    uvs = np.random.default_rng(0).random((len(cloth.data.loops), 2), "f4")
    cloth.data.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
    line = [(x / 4, 0, 0) for x in range(5)]
    fork = mesh_object("Fork", line, [(0, 1), (1, 2), (2, 3), (2, 4)])
    rope = poly_line("Rope", line)
    rope.data.bevel_depth = 0.05
    for obj in (fork, rope):
        api.add("springs", obj=obj)
    api.bake()
    for obj, counts in ((fork, [3, 2, 2]), (rope, [5])):
        stage = opened(assert_plays_the_same(obj, (1, 2.5, 6)))
        path = f"/{obj.name}/Strands"
        assert value(stage, f"{path}.curveVertexCounts", 5).tolist() == counts
        rows = value(stage, f"{path}.primvars:vertex", 5)
        assert_array_equal(
            value(stage, f"{path}.points", 5), api.read_frame(obj, 5)["position"][rows]
        )
    assert_allclose(value(stage, f"{path}.widths", 5), [0.1])

    file = assert_plays_the_same(cloth, (1, 2.5, 4, 6))
    baked, faces = api.read_frame(cloth, 5), [p.vertices[:] for p in cloth.data.polygons]
    assert_array_equal(value(opened(file), "/Sim/Mesh.velocities", 5), baked["velocity"])
    cloth.data.vertices.add(1)
    with pytest.raises(api.InputError, match=r"'Sim'.*not those that were baked"):
        api.publish(cloth)
    assert sorted(p.name for p in file.parent.iterdir()) == ["Fork.usdc", "Rope.usdc", "Sim.usdc"]

    mesh = imported(file)["Mesh"]
    assert_allclose(vertices(mesh, 5), baked["position"], atol=1e-6)
    assert [p.vertices[:] for p in mesh.data.polygons] == faces
    assert_allclose([uv.vector for uv in mesh.data.uv_layers[0].uv], uvs)


def test_snow(shot, scene):
    scene.frame_end = 5
    snow = CASES["snow"].build()
    api.bake(snow)
    go_to(5)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    meshes = (i.object.data for i in instances if i.is_instance and i.object.type == "MESH")
    surface = max(([v.co[:] for v in mesh.vertices] for mesh in meshes), key=len)
    file = assert_plays_the_same(snow, (1, 3.3, 5, 9))
    assert_points(opened(file), "/Sim/Flakes", snow, 5, ["lifted"])
    assert len(surface) > 100
    assert_allclose(vertices(imported(file)["Surface"], 5), surface, atol=1e-6)


def test_an_explosion_takes_its_volumes_along(shot, scene):
    scene.frame_end = 5
    blast = CASES["explosion"].build()
    api.bake(blast)
    file = assert_plays_the_same(blast, (1, 3.3, 5))
    baked = assert_points(opened(file), "/Sim/Points", blast, 5, ("temperature", "kind", "opacity"))
    [earlier] = file.parent.glob("*_volume")

    duplicate = blast.copy()
    scene.collection.objects.link(duplicate)
    [duplicates_file] = api.publish(duplicate)
    api.update(blast, seed=5)
    api.bake(blast)
    api.publish(blast)
    assert len(list(earlier.iterdir())) == 5  # The duplicate's USD still has them.
    api.remove(duplicate)
    duplicates_file.replace(file)
    api.publish(blast)
    assert not earlier.exists()
    assert not np.array_equal(value(opened(file), "/Sim/Points.points", 5), baked["position"])
    volume = (api.status(blast).folder / "volume_4.vdb").read_bytes()
    api.free(blast)
    data = next(obj for obj in imported(file) if obj.type == "VOLUME")
    go_to(4)
    grids = data.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.grids
    assert grids.load()
    assert Path(grids.frame_filepath).read_bytes() == volume


def test_a_character_with_its_skin(shot):
    walker = CASES["motion"].build()
    walker.location, walker.rotation_euler.z = (1, 2, 0), 0.4
    body = api.add_mannequin(walker)
    api.bake(walker)
    baked, skin = api.read_frame(walker, 9), vertices(body, 9)
    [file] = api.publish(play=True)
    assert not bpy.data.cache_files
    assert_valid(file)

    stage = opened(file)
    skeleton = pxr.UsdSkel.Skeleton.Get(stage, "/Sim/Skeleton")
    joints = pxr.UsdSkel.Cache().GetSkelQuery(skeleton).ComputeJointSkelTransforms(9)
    assert_allclose(np.array(joints)[:, 3, :3], baked["position"], atol=1e-4)
    assert list(skeleton.GetJointNamesAttr().Get()) == baked["bone"].tolist()
    [mesh] = [obj for obj in imported(file) if obj.type == "MESH"]
    assert_allclose(vertices(mesh, 9), skin, atol=1e-3)


def assert_refusals_leave_what_was_published(folder):
    """Check the refusals. The open file has to be unsaved, and is left with a baked flock."""
    flock = api.add("flock", name="Sim", count=5)
    with pytest.raises(api.InputError, match="Save that, or name a folder"):
        api.publish()
    with pytest.raises(api.InputError, match="'Sim': it is not baked"):
        api.publish(output=folder)
    api.bake(flock)
    [file] = api.publish(output=folder)
    good = file.read_bytes()

    def cancel(progress):
        if progress.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.publish(output=folder, play=True, progress=cancel)
    with pytest.raises(api.InputError, match="Cannot write in"):
        api.publish(output=file)
    frame = api.status(flock).folder / "points_3.ply"
    whole = frame.read_bytes()
    os.truncate(frame, 300)
    with pytest.raises(api.InputError, match=r"'Sim': frame 3 .*points_3\.ply"):
        api.publish(output=folder)
    assert (list(folder.iterdir()), file.read_bytes()) == ([file], good)
    frame.write_bytes(whole)


def test_a_usd_from_its_first_refusals_to_the_end_of_its_bake(scene, tmp_path):
    scene.frame_end, shot = 4, tmp_path / "project" / "shot.blend"
    assert_refusals_leave_what_was_published(tmp_path / "usd")
    save(shot)
    assert cli.main(["publish", str(shot), "--object", "Sim", "--play"]) == 0
    file, elsewhere = shot.with_name("shot_usd") / "Sim.usdc", tmp_path / "other" / "v2.blend"
    reopen(shot)
    save(elsewhere)
    reopen(elsewhere)
    flock = bpy.data.objects["Sim"]
    assert (usd_readers.plays(flock), usd_readers.file_of(flock)) == (True, file)
    assert_plays(flock, 3)

    duplicate = flock.copy()
    bpy.context.scene.collection.objects.link(duplicate)
    bpy.context.view_layer.update()
    playback.set_inputs(playback.modifier_of(duplicate), {"Time Offset": 2.0})
    assert usd_readers.plays(duplicate)
    assert_array_equal(shown(duplicate, 4), shown(flock, 2))
    bpy.data.objects.remove(duplicate)
    bpy.context.view_layer.update()
    assert len(bpy.data.cache_files) == 2

    whole = file.read_bytes()
    os.truncate(file, 100)
    reopen(elsewhere)
    flock = bpy.data.objects["Sim"]
    assert not usd_readers.plays(flock)
    assert_plays(flock, 3)
    with pytest.raises(api.InputError, match="in the way"):
        api.publish(output=file.parent)
    file.write_bytes(whole)
    shutil.rmtree(api.status(flock).folder)
    reopen(elsewhere)
    flock = bpy.data.objects["Sim"]
    assert len(shown(flock, 3)) == 5
    with pytest.raises(api.InputError, match="only the USD can play"):
        api.play_from_cache(flock)

    api.update(flock, count=7)
    api.bake(flock)
    assert not bpy.data.cache_files
    assert_plays(flock, 3)
    api.publish(output=file.parent, play=True)
    assert usd_readers.plays(flock)
    assert_plays(flock, 3)
    api.free(flock)
    assert file.exists()
    assert not bpy.data.cache_files


def test_the_panel_publishes_the_full_bake_in_a_second_blender(shot, scene):
    scene.frame_end = 4
    chosen = api.add("flock", name="Chosen", count=5)
    api.bake(chosen)
    other = chosen.copy()
    scene.collection.objects.link(other)
    other.name = "CHOSEN"
    assert len({plan.file.name.lower() for plan in plans([chosen, other], None, False)}) == 2
    other.name = "Other"
    api.set_live(chosen)
    api.update(chosen, count=9)
    api.update_live()
    [file] = api.publish(chosen, notify=[].append)
    assert len(value(opened(file), "/Chosen/Boids.scales", 1)) == 5
    assert len(api.convert_to_keyframes(chosen)) == 5
    chosen.hide_set(False)
    scene.procanim_publish.play = True
    publishing._start_publishing(scene, plans([chosen], None, play=True))
    while "publish" in background.runs:  # The timer itself goes on, for the live preview.
        run_timer.tick()
        time.sleep(0.05)
    text, failed = background.outcomes["publish"]
    assert not failed
    assert f"Wrote Chosen.usdc in {shot.parent}/shot_usd." in text
    assert len(value(opened(file), "/Chosen/Boids.scales", 1)) == 5
    assert len(shown(chosen, 1)) == 9
    api.set_live(chosen, False)
    assert usd_readers.plays(chosen)
    assert_plays(chosen, 3)

    assert_plays(other, 3)  # Through the node group that they share.
    scene.procanim_publish.only_selected = True
    with pytest.raises(RuntimeError, match="No simulation is selected"):
        bpy.ops.procanim.publish()
    other.select_set(True)
    api.remove(chosen)
    bpy.ops.procanim.publish()
    assert {cache.filepath for cache in bpy.data.cache_files} == {"//shot_usd/Other.usdc"}


def test_a_kind_with_no_export_is_refused_before_anything_is_written(shot, monkeypatch):
    flock, cloth = api.add("flock", count=3), api.add("springs", sheet("Cloth", 3))
    api.bake(flock)
    api.bake(cloth)
    monkeypatch.setattr(exporters, "optional_module", lambda package, name: None)
    monkeypatch.setattr(exporters, "_DEFAULTS", {result_types.DeformedMesh: exporters.Exporter()})
    with pytest.raises(api.InputError, match=f"{flock.name}.* has no USD export"):
        api.publish()
    assert not list(Path(bpy.data.filepath).parent.rglob("*.usdc"))


def test_a_deformed_mesh_with_no_export_of_its_own_is_published_as_a_mesh(shot, monkeypatch):
    monkeypatch.setattr(exporters, "optional_module", lambda package, name: None)
    cloth = api.add("springs", sheet("Cloth", 3))
    api.bake(cloth)
    [file] = api.publish(cloth)
    published = value(opened(file), "/Cloth/Mesh.points", 5)
    assert_array_equal(published, api.read_frame(cloth, 5)["position"])
    cloth.data.vertices.add(1)
    with pytest.raises(api.InputError, match="not those that were baked"):
        api.publish(cloth, notify=lambda _: None)
