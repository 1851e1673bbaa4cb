"""Writes an object whose own vertices a bake moves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..base.bulk import column
from ..base.scratch import go_to, helpers
from ..sampling.own_geometry import BodyProxy, has_bevel
from ..sampling.samples import Surface
from ..scene import mesh_inputs
from . import meshes, points
from .attributes import primvar, set_array
from .library import pxr
from .shading import ShadedMesh
from .source import FrameWriter, Source


class _Part(NamedTuple):
    """A prim that shows some of the baked vertices."""

    prim: Any
    vertices: np.ndarray
    margin: float  # How far it reaches beyond them, in metres.


#: Defines the prim for the object's faces, given its mesh ahead of playback.
DefineMesh = Callable[[Source, bpy.types.Mesh], FrameWriter]


def define(
    source: Source,
    width: float,
    check: Callable[[Surface], None],
    define_mesh: DefineMesh | None = None,
    is_sewn: bool = False,
) -> FrameWriter:
    """Define the faces as a mesh and the loose edges as curves; with neither, define points.

    `width` is that of curves and points, in metres. `check` raises if the object's present
    geometry is not what was baked. `define_mesh` replaces the usual way of writing the faces.
    If it `is_sewn`, loose edges between faces are stitches, and are left out.
    """
    parts, set_normals, write_mesh = [], None, None
    with helpers(source.made.scene) as made:
        proxy = BodyProxy(source.obj, (), made)
        depsgraph = go_to(made.scene, source.manifest.frame_start)
        surface, mesh = proxy.surface(depsgraph), proxy.mesh(depsgraph)
        check(surface)
        if len(mesh.polygons) and define_mesh:
            write_mesh = define_mesh(source, mesh)
        elif len(mesh.polygons):
            part, set_normals = _define_mesh(source, mesh)
            parts.append(part)
        loose = np.delete(surface.edges, column(mesh.loops, "edge_index", "i4"), axis=0)
    if is_sewn:
        loose = loose[~np.isin(loose, surface.triangles).all(axis=1)]
    if strands := _chains(loose):
        parts.append(_define_strands(source, strands, width))

    def write(frame: int) -> None:
        baked = source.points(frame)
        for prim, vertices, margin in parts:
            meshes.set_points(prim, baked["position"][vertices], frame, margin)
            set_array(prim.CreateVelocitiesAttr(), baked["velocity"][vertices], frame)
        if set_normals:
            set_normals(baked["position"], frame)
        if write_mesh:
            write_mesh(frame)

    return write if parts or write_mesh else points.define_uniform(source, "Points", width)


def _define_mesh(
    source: Source, mesh: bpy.types.Mesh
) -> tuple[_Part, Callable[[np.ndarray, int], None]]:
    """Return the mesh prim, and the function that writes its normals."""
    obj, prim = source.obj, meshes.define(source.stage, source.path("Mesh"))
    prim.CreateDoubleSidedAttr(True)
    meshes.set_faces(prim, mesh)
    meshes.set_uvs(prim, mesh)
    below = list(obj.modifiers)[len(mesh_inputs.modifiers(obj)) + 1 :]
    linear = np.array(obj.matrix_world)[:3, :3]
    set_normals = meshes.deforming_normals(prim, ShadedMesh(obj, below, mesh, source.made), linear)
    return _Part(prim, np.arange(len(mesh.vertices)), 0.0), set_normals


def _define_strands(source: Source, strands: list[list[int]], width: float) -> _Part:
    if has_bevel(source.obj):
        width = 2 * source.obj.data.bevel_depth * source.manifest.unit_scale or width
    prim = pxr.UsdGeom.BasisCurves.Define(source.stage, source.path("Strands"))
    prim.CreateTypeAttr("linear")
    set_array(prim.CreateCurveVertexCountsAttr(), list(map(len, strands)))
    set_array(prim.CreateWidthsAttr(), [width])
    prim.SetWidthsInterpolation("constant")
    vertices = np.concatenate(strands)
    set_array(primvar(prim, "vertex", "int[]"), vertices)
    return _Part(prim, vertices, width / 2)


def _chains(edges: np.ndarray) -> list[list[int]]:
    """Return runs of vertices that cover each edge once, and end only at tips and forks."""
    left = defaultdict(list)
    for a, b in edges.tolist():
        left[a].append(b)
        left[b].append(a)
    ends = {vertex for vertex, others in left.items() if len(others) != 2}
    chains = []
    for start in [*sorted(ends), *sorted(left)]:  # What remains after the ends is rings.
        while left[start]:
            chain = [start]
            while left[chain[-1]] and (len(chain) == 1 or chain[-1] not in ends):
                chain.append(left[chain[-1]].pop(0))
                left[chain[-1]].remove(chain[-2])
            chains.append(chain)
    return chains
