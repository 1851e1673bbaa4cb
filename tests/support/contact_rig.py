"""Runs groups of springs directly, and judges their crossings with Blender's own BVH."""

import bpy  # noqa: F401  (It brings mathutils.)
import numpy as np
from mathutils.bvhtree import BVHTree

from procanim_addon.core.base.job import Chunk, Job
from procanim_addon.core.solvers import group
from support.emitter_rig import collider_samples, collider_statics, transformed
from support.springs_rig import KIND, Rig, Shape, of_triangles

#: What the Add button gives a sheet.
ADDED = {"area_density": 0.15, "shear": 0.02, "bend_length": 0.024, "friction": 0.6}
ADDED |= {"air_resistance": True, "self_collision": True, "thickness": 0, "auto_thickness": True}


def crossings(one, other=None):
    """Count the pairs of triangles that cross, between two (points, triangles) or within one."""
    trees = [BVHTree.FromPolygons(p.tolist(), t.tolist()) for p, t in (one, other or one)]
    pairs = trees[0].overlap(trees[1])
    return len(pairs) if other else sum(not {*one[1][a]} & {*one[1][b]} for a, b in pairs) // 2


def placed(shape, matrix):
    return Shape(transformed(matrix, shape.points), shape.edges, shape.triangles)


def tube(radius, length, around=24, along=10):
    """Return an open tube about the X axis."""
    x, angle = np.meshgrid(np.linspace(-0.5, 0.5, along) * length, np.arange(around) / around)
    points = np.stack([x, np.cos(2 * np.pi * angle) * radius, np.sin(2 * np.pi * angle) * radius])
    a = (np.arange(around)[:, None] * along + np.arange(along - 1)).ravel()
    b = (a + along) % (around * along)
    return of_triangles(points.reshape(3, -1).T, np.hstack([[a, b, b + 1], [a, b + 1, a + 1]]).T)


class Group(Rig):
    """Solves the objects of some other rigs together. Those have no colliders."""

    def __init__(self, rigs, colliders=(), start=0):
        self._rigs, self._colliders, self.frame = rigs, colliders, 0
        settings, first = group.joined_settings([rig.job.settings for rig in rigs]), rigs[0].job
        static = group.join([rig.job.static for rig in rigs]) | collider_statics(colliders)
        self.job = Job("springs", 1, settings, first.fps, start, first.frame_end, static)
        self._chunk = self._new_chunk(0)
        self.solver = KIND.solver(self.job, self._chunk)

    def _new_chunk(self, index):
        arrays = group.join([rig._new_chunk(index).arrays for rig in self._rigs])
        times = self.job.sample_frames(index) / self.job.fps
        return Chunk(self.job, index, arrays | collider_samples(self._colliders, times))

    @property
    def positions(self):
        tables = (member.outputs()["points"] for member in self.solver.members)
        return [np.column_stack([table[axis] for axis in "xyz"]).astype(float) for table in tables]
