"""A published crowd, as USD's own library reads it."""

import bpy
import numpy as np

from procanim_addon import api
from procanim_addon.blender.kinds.crowd import playback
from procanim_addon.blender.usd.library import pxr
from support.crowd_stage import figures, marching, painted
from support.helpers import sheet
from support.publish_rig import assert_valid, opened
from support.simulation_cases import stick_figure


def published(file, frame):
    """Return the world positions of each agent's vertices, and its prototype."""
    stage = opened(file)
    crowd = pxr.UsdGeom.PointInstancer(next(p for p in stage.Traverse() if p.GetName() == "Agents"))
    paths, found = crowd.GetPrototypesRel().GetTargets(), []
    matrices = crowd.ComputeInstanceTransformsAtTime(frame, frame)
    for matrix, index in zip(matrices, crowd.GetProtoIndicesAttr().Get(frame), strict=True):
        mesh = pxr.UsdGeom.Mesh(stage.GetPrimAtPath(paths[index]))
        found.append(np.array([matrix.Transform(point) for point in mesh.GetPointsAttr().Get()]))
        assert sum(mesh.GetFaceVertexCountsAttr().Get()) >= len(found[-1])
        assert [s.GetPrim().GetName() for s in pxr.UsdGeom.Subset.GetAllGeomSubsets(mesh)] == [
            "Paint"
        ]
    return found


def test_the_usd_has_the_agents_that_blender_draws_and_plays_in_it(shot):
    rigs = [stick_figure("One"), stick_figure("Other")]
    one, other = (bpy.data.objects[f"{rig.name} Skin"] for rig in rigs)
    painted(one, (0, 0, 1))
    other.data.materials.append(one.data.materials[0])
    other.data.vertices[0].co.z += 0.3
    crowd = marching(character=rigs, count=10, enter_time=0.3)
    api.bake(crowd)
    playback.hide_agents(crowd, [3])
    drawn = {frame: figures(crowd, frame) for frame in (4, 12)}
    (file,) = api.publish(crowd, play=True)
    assert_valid(file)
    assert len(drawn[4]) < len(drawn[12]) == 9
    for path in api.status(crowd).folder.glob("*.ply"):
        path.unlink()
    for frame, expected in drawn.items():
        np.testing.assert_allclose(published(file, frame), expected, atol=3e-3)
        np.testing.assert_allclose(figures(crowd, frame), expected, atol=1e-5)


def test_on_a_slope_the_feet_are_on_the_ground(shot):
    ground = sheet("Ground", 2)
    ground.scale, ground.rotation_euler.y = (60, 60, 1), -0.25
    crowd = marching(ground=ground)
    painted(bpy.data.objects["Figure Skin"], (0, 0, 1))
    api.bake(crowd)
    for points in published(api.publish(crowd)[0], 12):
        assert abs((points[:, 2] - np.tan(0.25) * points[:, 0]).min()) < 0.06
