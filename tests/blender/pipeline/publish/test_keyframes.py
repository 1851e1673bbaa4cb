"""Convert to Keyframes, against the flock as it plays and through the glTF exporter."""

import json
import struct

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from procanim_addon import api
from procanim_addon.blender.base import compat
from support.helpers import empty, go_to, sheet, shown, vertices


def played_shapes(flock, frame):
    """Return the world positions of the vertices of each piece that is drawn."""
    go_to(frame)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    own = (i for i in instances if i.is_instance and i.parent.original == flock)
    return [
        [i.matrix_world @ vertex.co for vertex in i.object.data.vertices]
        for i in own
        if i.object.type == "MESH"
    ]


def read_glb(path):
    """Return a GLB file's JSON, and a function that gives an accessor's floats."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    gltf, binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    def floats(index):
        accessor = gltf["accessors"][index]
        view = gltf["bufferViews"][accessor["bufferView"]]
        values = np.frombuffer(binary, "<f4", view["byteLength"] // 4, view["byteOffset"])
        return values.reshape(accessor["count"], -1)

    return gltf, floats


def test_birds_become_objects_that_export_to_gltf(scene, tmp_path):
    scene.frame_end = 72
    angles = np.linspace(0, 4 * np.pi, 25)
    circle = {
        1 + 3 * n: (2 * np.cos(angle), 2 * np.sin(angle), 0) for n, angle in enumerate(angles)
    }
    settings = {"count": 6, "model": "bird", "scale": 0.7, "scale_random": 0.3, "follow": 6}
    flock = api.add("flock", name="Sim", leader=empty("Leader", circle), max_force=80, **settings)
    flock.location, flock.rotation_euler.z = (1, 0, 2), 1
    with pytest.raises(api.InputError, match="not baked"):
        api.convert_to_keyframes(flock)
    api.bake(flock)
    api.update(flock, time_offset=1.5)
    played = {frame: (shown(flock, frame), played_shapes(flock, frame)) for frame in (1, 20, 61)}
    with pytest.raises(api.InputError, match="'Sim': it has 6 boids, and more than 5"):
        api.convert_to_keyframes(flock, limit=5)

    scenes, groups = len(bpy.data.scenes), len(bpy.data.node_groups)
    boids = api.convert_to_keyframes(flock)
    assert (len(bpy.data.scenes), len(bpy.data.node_groups)) == (scenes, groups)
    assert (flock.hide_render, flock.hide_get(), api.status(flock).state) == (True, True, "baked")
    assert boids[0].data.materials[:] == [api.settings(flock)["material"]]
    for frame, (matrices, shapes) in played.items():
        assert_allclose([vertices(boid, frame) for boid in boids], shapes, atol=1e-4)
        assert_allclose([boid.matrix_world for boid in boids], matrices, atol=1e-4)
    for boid in boids:
        curves = [c for c in compat.fcurves(boid) if c.data_path == "rotation_quaternion"]
        keys = np.array([[key.co.y for key in curve.keyframe_points] for curve in curves]).T
        assert np.sum(keys[1:] * keys[:-1], axis=1).min() > 0
    assert keys[:, 0].min() < -0.5 < 0.5 < keys[:, 0].max()  # It did go all the way round.

    path = tmp_path / "flock.glb"
    bpy.ops.export_scene.gltf(
        filepath=str(path), export_yup=False, export_animation_mode="ACTIVE_ACTIONS"
    )
    gltf, floats = read_glb(path)
    [animation], tracks = gltf["animations"], {}
    for channel in animation["channels"]:
        sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
        row = np.abs(floats(sampler["input"]) - 20 / 24).argmin()
        tracks[gltf["nodes"][target["node"]]["name"], target["path"]] = floats(sampler["output"])[
            row
        ]
    for boid, matrix in zip(boids, played[20][0], strict=True):
        [node] = [node for node in gltf["nodes"] if node["name"] == boid.name]
        angle = Rotation.from_quat(tracks[boid.name, "rotation"]).as_matrix()
        assert_allclose(angle * node["scale"], matrix[:3, :3], atol=1e-4)
        assert_allclose(tracks[boid.name, "translation"], matrix[:3, 3], atol=1e-4)
        assert (boid.name, "weights") in tracks

    flock.hide_set(False)
    assert_each_boid_keeps_its_own_variant_of_the_artists_models(flock)


def assert_each_boid_keeps_its_own_variant_of_the_artists_models(flock):
    bpy.context.scene.frame_end = 8
    models = bpy.data.collections.new("Models")
    for side in (2, 3):
        models.objects.link(sheet(side=side))
    api.update(flock, model_collection=models)
    shapes = played_shapes(flock, 7)
    api.update(flock, realize=True)
    boids = api.convert_to_keyframes(flock)
    assert len({boid.data for boid in boids}) == 2
    for boid, shape in zip(boids, shapes, strict=True):
        assert_allclose(vertices(boid, 7), shape, atol=1e-4)
    with pytest.raises(api.InputError, match="only a flock"):
        api.convert_to_keyframes(api.add("emitter"))
