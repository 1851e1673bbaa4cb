"""Published meshes have the normals that Blender shades them with."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from procanim_addon import api
from procanim_addon.blender.base.bulk import column
from procanim_addon.blender.usd.library import pxr
from support.helpers import go_to
from support.publish_rig import assert_valid, opened
from support.simulation_cases import CASES


def drawn_normals(obj, frame):
    """Return the world normal at each corner of the largest mesh that an object shows."""
    go_to(frame)
    found = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        mesh = each.object.data
        if (each.parent or each.object).original == obj and isinstance(mesh, bpy.types.Mesh):
            turn = np.linalg.inv(np.array(each.matrix_world)[:3, :3])
            found.append(column(mesh.corner_normals, "vector", "f4", 3) @ turn)
    normals = max(found, key=len)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def published_normals(prim, frame):
    mesh = pxr.UsdGeom.Mesh(prim)
    normals = np.array(mesh.GetNormalsAttr().Get(frame))
    if mesh.GetNormalsInterpolation() == "vertex":
        return normals[np.array(mesh.GetFaceVertexIndicesAttr().Get(frame))]
    assert mesh.GetNormalsInterpolation() == "faceVarying"
    return normals


def assert_on_the_front(prim, frame):
    """Assert that the normals are on the side that USD takes for each face's front."""
    mesh = pxr.UsdGeom.Mesh(prim)
    positions = np.array(mesh.GetPointsAttr().Get(frame))[
        mesh.GetFaceVertexIndicesAttr().Get(frame)
    ]
    first = np.cumsum([0, *mesh.GetFaceVertexCountsAttr().Get(frame)])[:-1]
    front = np.cross(
        positions[first + 1] - positions[first], positions[first + 2] - positions[first]
    )
    front *= -1 if mesh.GetOrientationAttr().Get() == "leftHanded" else 1
    assert np.mean(np.sum(front * published_normals(prim, frame)[first], axis=1) >= 0) > 0.9


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1.5, 1)])
def test_cloth_smooth_flat_creased_and_with_custom_normals(shot, scene, scale):
    scene.frame_end = 8
    cloth = CASES["springs"].build(side=5)
    cloth.scale, cloth.rotation_euler.x = scale, 0.2
    api.bake(cloth)
    mesh = cloth.data

    def crease():
        for edge in mesh.edges[:][::2]:
            edge.use_edge_sharp = True

    def tilt():
        mesh.normals_split_custom_set([(0.6, 0, 0.8)] * len(mesh.loops))

    seen = []
    for shade in (mesh.shade_flat, mesh.shade_smooth, crease, tilt):
        shade()
        mesh.update()
        [file] = api.publish(cloth, notify=[].append)
        stage = opened(file)
        prim = stage.GetPrimAtPath("/Sim/Mesh")
        for frame in (1, 8):
            normals = published_normals(prim, frame)
            assert_allclose(normals, drawn_normals(cloth, frame), atol=2e-3)
        assert_on_the_front(prim, 8)
        assert all(np.abs(normals - other).max() > 0.01 for other in seen)
        seen.append(normals)
    assert_valid(file)


def test_snow_whose_surface_grows(shot, scene):
    scene.frame_end = 5
    snow = CASES["snow"].build()
    api.bake(snow)
    api.update(snow, show_flakes=False)
    stage = opened(*api.publish(snow))
    for frame in (4, 5):
        normals = published_normals(stage.GetPrimAtPath("/Sim/Surface"), frame)
        assert_allclose(normals, drawn_normals(snow, frame), atol=1e-4)


def test_a_flocks_model_with_smooth_sides_and_a_flat_end(shot, scene):
    scene.frame_end = 2
    bpy.ops.mesh.primitive_cone_add(vertices=8)
    model = bpy.context.object
    for face in model.data.polygons:
        face.use_smooth = len(face.vertices) == 3
    flock = CASES["flock"].build(count=3, model="object", model_object=model)
    api.bake(flock)
    stage = opened(*api.publish(flock))
    prim = stage.GetPrimAtPath("/Sim/Boids/Prototypes/Pose_000")
    own = drawn_normals(model, 1)
    normals = published_normals(prim, 1)
    assert_allclose(normals @ normals.T, own @ own.T, atol=1e-4)  # However it has been turned.
    assert_on_the_front(prim, 1)


def test_a_characters_skin(shot):
    walker = CASES["motion"].build()
    walker.rotation_euler.z = 0.4
    body = api.add_mannequin(walker)
    api.bake(walker)
    stage = opened(*api.publish(walker))
    [prim] = [prim for prim in stage.Traverse() if prim.IsA(pxr.UsdGeom.Mesh)]
    assert_on_the_front(prim, 1)
    assert pxr.UsdSkel.BakeSkinning(stage.Traverse(), pxr.Gf.Interval(9, 9))
    # USD blends them between joints, where Blender works them out anew.
    assert_allclose(published_normals(prim, 9), drawn_normals(body, 9), atol=0.05)


def smooth_by_angle(obj):
    """Add what Shade Auto Smooth adds. The operator itself waits for an asset browser."""
    assets = Path(bpy.utils.system_resource("DATAFILES"), "assets")
    file = next(path for path in assets.rglob("*.blend") if path.stem.endswith(("angle", "tials")))
    with bpy.data.libraries.load(str(file)) as (_, wanted):
        wanted.node_groups = ["Smooth by Angle"]
    obj.data.shade_smooth()
    modifier = obj.modifiers.new("Smooth by Angle", "NODES")
    modifier.node_group, modifier.use_pin_to_last = wanted.node_groups[0], True


def test_cloth_that_is_flat_at_first_creases_by_angle(shot, scene):
    scene.frame_end = 12
    cloth = CASES["springs"].build(side=5)
    cloth.shape_key_add()
    api.bake(cloth)
    cloth.data.shade_smooth()
    smooth = drawn_normals(cloth, 12)
    smooth_by_angle(cloth)
    assert np.abs(drawn_normals(cloth, 12) - smooth).max() > 0.1
    before = len(bpy.data.objects), len(bpy.data.meshes)
    stage = opened(*api.publish(cloth))
    for frame in (1, 7, 12):
        normals = published_normals(stage.GetPrimAtPath("/Sim/Mesh"), frame)
        assert_allclose(normals, drawn_normals(cloth, frame), atol=2e-3)
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == before
    assert api.status(cloth).state == "baked"


def test_a_body_that_is_smooth_by_angle(shot):
    walker = CASES["motion"].build()
    bpy.ops.mesh.primitive_cylinder_add(vertices=16)
    body = bpy.context.object
    body.shape_key_add()
    body.vertex_groups.new(name=walker.data.bones[0].name).add(range(32), 1, "REPLACE")
    smooth_by_angle(body)
    expected = drawn_normals(body, 1)
    body.modifiers.new("Armature", "ARMATURE").object = walker
    api.bake(walker)
    stage = opened(*api.publish(walker))
    assert_allclose(published_normals(stage.GetPrimAtPath("/Sim/Cylinder"), 1), expected, atol=1e-3)
    assert len(body.data.shape_keys.key_blocks) == len(bpy.data.shape_keys) == 1
