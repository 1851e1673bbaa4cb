"""A flock's USD export: its boids as points, and as instances of their models."""

from __future__ import annotations

import numpy as np

from ...sampling.mesh_proxy import vertices_of
from ...usd import meshes, points
from ...usd.attributes import primvar, set_array, set_extent
from ...usd.library import pxr
from ...usd.source import FrameWriter, Source
from ..exporters import Exporter, KeyframeConversion
from .instances import Instances
from .keyframes import make_boids
from .playback import RANDOM_ATTRIBUTE


class FlockExporter(Exporter):
    keyframes = KeyframeConversion("boids", make_boids)

    def define(self, source: Source) -> list[FrameWriter]:
        """Define the boids twice: as bare points for a viewport, and with models for a render."""
        cloud = pxr.UsdGeom.Points.Define(source.stage, source.path("Points"))
        boids = pxr.UsdGeom.PointInstancer.Define(source.stage, source.path("Boids"))
        cloud.CreatePurposeAttr("proxy")
        boids.CreatePurposeAttr("render")
        drawn = Instances(source.obj, source.made, retimed=False)
        models = pxr.UsdGeom.Scope.Define(source.stage, boids.GetPath().AppendChild("Prototypes"))
        reach = 0.0
        for index, mesh in enumerate(drawn.poses):
            path, positions = models.GetPath().AppendChild(f"Pose_{index:03}"), vertices_of(mesh)
            meshes.define_static(source.stage, path, mesh)
            boids.CreatePrototypesRel().AddTarget(path)
            reach = np.linalg.norm(positions, axis=1).max(initial=reach)

        def write(frame: int) -> None:
            baked, shown = source.points(frame), drawn.at(frame)
            baked["rotation"] = _normalised(baked["rotation"])
            points.set_frame(cloud, baked, shown.scale, frame)
            set_array(boids.CreatePositionsAttr(), baked["position"], frame)
            set_array(boids.CreateIdsAttr(), baked["id"], frame)
            set_array(boids.CreateVelocitiesAttr(), baked["velocity"], frame)
            set_array(boids.CreateOrientationsAttr(), baked["rotation"], frame)
            set_array(boids.CreateScalesAttr(), shown.scale[:, None].repeat(3, axis=1), frame)
            set_array(boids.CreateProtoIndicesAttr(), shown.pose, frame)
            set_array(primvar(boids, RANDOM_ATTRIBUTE, "float[]"), shown.random, frame)
            set_extent(boids, baked["position"], reach * shown.scale.max(), frame)

        return [write]


def _normalised(quaternions: np.ndarray) -> np.ndarray:
    return quaternions / np.maximum(np.linalg.norm(quaternions, axis=-1, keepdims=True), 1e-12)


EXPORTER = FlockExporter()
