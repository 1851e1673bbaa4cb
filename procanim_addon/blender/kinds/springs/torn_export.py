"""Publishes torn cloth to USD, as one mesh that is split along all its rips from the first frame.

Other programs blur a mesh only while its vertices stay the same. Its normals are those that Blender
shades with on each frame, so a rip shows no seam before it opens.
"""

from __future__ import annotations

import bpy
import numpy as np

from ....core.cache import ply
from ....core.solvers.springs.tearing.rip_format import (
    CORNER_KEY,
    TORN_VERTEX,
    read_rips,
    torn_points,
)
from ...base.bulk import column
from ...base.scratch import go_to
from ...scene import mesh_inputs
from ...usd import meshes, shading
from ...usd.attributes import primvar, set_array
from ...usd.playback_copy import playback_copy
from ...usd.source import FrameWriter, Source
from . import rips


def define_mesh(source: Source, mesh: bpy.types.Mesh) -> FrameWriter:
    """Define the prim of a bake that can tear, whose whole mesh is `mesh`."""
    obj, bake, made = source.obj, source.bake, source.made
    layout = read_rips(bake, source.manifest.frame_end)
    prim = meshes.define(source.stage, source.path("Mesh"))
    prim.CreateDoubleSidedAttr(True)
    meshes.set_faces(prim, mesh)
    set_array(prim.CreateFaceVertexIndicesAttr(), _torn_corners(mesh, layout))
    meshes.set_uvs(prim, mesh)
    meshes.orient(prim, np.array(obj.matrix_world)[:3, :3])
    prim.CreateNormalsAttr()
    prim.SetNormalsInterpolation("faceVarying")

    # Splitting keeps the order of the corners, and so of their normals.
    plain = {"Draw": 0, rips.ALL_RIPS: False}
    below = list(obj.modifiers)[len(mesh_inputs.modifiers(obj)) + 1 :]
    played = playback_copy(obj, made, False, plain, shading.shading_modifiers(below))
    shading.give_mesh(played, made.keep(mesh.copy()))

    def write(frame: int) -> None:
        whole = ply.read(bake.frame_path("points", frame))
        points = torn_points(whole, read_rips(bake, frame), layout)
        meshes.set_points(prim, points["position"], frame)
        set_array(prim.CreateVelocitiesAttr(), points["velocity"], frame)
        if frame == source.manifest.frame_end:
            set_array(primvar(prim, "vertex", "int[]"), points["vertex"])
        shown = played.evaluated_get(go_to(made.scene, frame))
        linear = meshes.invertible(np.array(shown.matrix_world)[:3, :3])
        meshes.set_normals(prim, shown.data, linear, frame)

    return write


def _torn_corners(mesh: bpy.types.Mesh, layout: dict[str, np.ndarray]) -> np.ndarray:
    """Return the vertex of each corner of the mesh, once that is split by a table of rips."""
    vertices = column(mesh.loops, "vertex_index", "i4")
    sizes = column(mesh.polygons, "loop_total", "i4")
    starts, sizes = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
    corners = np.flatnonzero(np.isin(vertices, layout["vertex"]))
    starts, sizes = starts[corners], sizes[corners]
    keys = [vertices[starts + (corners - starts + step) % sizes].tolist() for step in (0, 1, -1)]
    listed = zip(*(layout[name].tolist() for name in CORNER_KEY), strict=True)
    torn = dict(zip(listed, layout[TORN_VERTEX].tolist(), strict=True))
    vertices[corners] = [torn.get(key, key[0]) for key in zip(*keys, strict=True)]
    return vertices
