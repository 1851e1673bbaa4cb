"""Poses as arrays, in the model's own frame, which can be moved and blended."""

from __future__ import annotations

from dataclasses import dataclass, replace

import bpy
import numpy as np
from mathutils import Matrix

from ....assets import models
from ....base.scratch import Helpers
from ....sampling.mesh_proxy import vertices_of


@dataclass(frozen=True, eq=False)
class Pose:
    """New places for the vertices of some temporary meshes, taken one after another."""

    meshes: list[bpy.types.Mesh]
    points: np.ndarray

    def moved(self, by: np.ndarray | tuple[float, ...]) -> Pose:
        return replace(self, points=self.points + by)

    def mixed(self, other: Pose, weight: float) -> Pose:
        """Return the pose part of the way to another, or the nearer if their vertices differ."""
        if self.points.shape != other.points.shape:
            return other if weight > 0.5 else self
        return replace(self, points=self.points + weight * (other.points - self.points))


def captured(depsgraph: bpy.types.Depsgraph, placing: Matrix, made: Helpers) -> Pose:
    """Return all the meshes that a scene shows, moved by `placing`."""
    meshes, points = [], [np.zeros((0, 3))]
    for mesh, matrix in list(models.meshes(depsgraph, copies=True)):
        if len(made.keep(mesh).vertices):
            mesh.transform(placing @ matrix)
            if matrix.is_negative:
                mesh.flip_normals()
            meshes.append(mesh)
            points.append(vertices_of(mesh))
    return Pose(meshes, np.vstack(points))


def of_mesh(mesh: bpy.types.Mesh) -> Pose:
    return Pose([mesh], vertices_of(mesh).astype(float))


def resampled(cycle: list[Pose], count: int) -> list[Pose]:
    """Return a cycle with another number of poses."""
    at = (divmod(index * len(cycle), count) for index in range(count))
    return [
        cycle[i].mixed(cycle[(i + 1) % len(cycle)], rest / count)
        if rest and len(cycle) > 1
        else cycle[i]
        for i, rest in at
    ]


def box(poses: list[Pose]) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest corner of the box round some poses."""
    points = np.vstack([pose.points for pose in poses])
    return (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(3), np.zeros(3))
