"""Writes Blender's meshes as USD meshes.

`linear` is everywhere the 3x3 part of a transform, which is applied to the data as it is written.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..base.bulk import column
from ..sampling.mesh_proxy import vertices_of
from .attributes import identifiers, primvar, set_array, set_extent
from .library import pxr
from .shading import ShadedMesh

_IDENTITY = np.eye(3)


def define(stage: Any, path: Any) -> Any:
    """Define an empty mesh prim that is not subdivided."""
    prim = pxr.UsdGeom.Mesh.Define(stage, path)
    prim.CreateSubdivisionSchemeAttr("none")  # USD's default would round off every model.
    return prim


def set_faces(prim: Any, mesh: bpy.types.Mesh, time: float | None = None) -> None:
    set_array(prim.CreateFaceVertexCountsAttr(), column(mesh.polygons, "loop_total", "i4"), time)
    set_array(prim.CreateFaceVertexIndicesAttr(), column(mesh.loops, "vertex_index", "i4"), time)


def set_uvs(prim: Any, mesh: bpy.types.Mesh) -> None:
    """Write every UV map. The one that renders is named `st`, which other programs look for."""
    layers = sorted(mesh.uv_layers, key=lambda layer: not layer.active_render)
    names = identifiers(["st", *(layer.name for layer in layers[1:])])
    for name, layer in zip(names, layers, strict=False):
        attribute = primvar(prim, name, "texCoord2f[]", "faceVarying")
        set_array(attribute, column(layer.uv, "vector", "f4", 2))


def set_points(
    prim: Any, positions: np.ndarray, time: float | None = None, margin: float = 0
) -> None:
    """Write a prim's points, and its extent grown by `margin`."""
    set_array(prim.CreatePointsAttr(), positions, time)
    set_extent(prim, positions, margin, time)


def orient(prim: Any, linear: np.ndarray) -> None:
    """Keep faces pointing outwards under a matrix that mirrors, and so reverses their corners."""
    if np.linalg.det(linear) < 0:
        prim.CreateOrientationAttr("leftHanded")


def set_normals(
    prim: Any, mesh: bpy.types.Mesh, linear: np.ndarray = _IDENTITY, time: float | None = None
) -> None:
    """Write the normals that Blender shades with: per vertex if all is smooth, else per corner."""
    # A prim has one interpolation for all time, so the first frame with faces decides.
    if len(mesh.polygons) and not prim.CreateNormalsAttr().HasAuthoredMetadata("interpolation"):
        prim.SetNormalsInterpolation("vertex" if mesh.normals_domain == "POINT" else "faceVarying")
    by_vertex = prim.GetNormalsInterpolation() == "vertex"
    normals = column(mesh.vertex_normals if by_vertex else mesh.corner_normals, "vector", "f4", 3)
    normals = normals @ np.linalg.inv(linear).astype("f4")
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    set_array(prim.CreateNormalsAttr(), normals / np.where(lengths, lengths, 1), time)


def deforming_normals(
    prim: Any, shaded: ShadedMesh, linear: np.ndarray
) -> Callable[[np.ndarray, int], None]:
    """Return a function that writes a mesh's normals, given a frame's positions in the world.

    They are computed in the object's own space, to which its custom normals belong.
    """
    linear = invertible(linear)
    orient(prim, linear)
    to_object, mesh = np.linalg.inv(linear).T.astype("f4"), shaded.mesh
    if shaded.has_modifiers:  # What is smooth at first may crease later.
        prim.SetNormalsInterpolation("faceVarying")

    def write(positions: np.ndarray, frame: int) -> None:
        mesh.attributes["position"].data.foreach_set("vector", (positions @ to_object).ravel())
        mesh.update()
        set_normals(prim, shaded.at(frame), linear, frame)

    return write


def invertible(linear: np.ndarray) -> np.ndarray:
    """Return the same matrix, but at full size along any axis that it flattens."""
    left, sizes, right = np.linalg.svd(linear)
    full = sizes[0] or 1
    return left * np.where(sizes > 1e-6 * full, sizes, full) @ right


def define_static(
    stage: Any, path: Any, mesh: bpy.types.Mesh, linear: np.ndarray = _IDENTITY, shift: Any = 0
) -> Any:
    """Define a mesh that does not change, in the viewport colour of its first material."""
    prim = define(stage, path)
    set_faces(prim, mesh)
    set_uvs(prim, mesh)
    set_points(prim, vertices_of(mesh) @ linear.T + shift)
    orient(prim, linear)
    set_normals(prim, mesh, invertible(linear))
    if material := next(filter(None, mesh.materials), None):
        set_array(prim.CreateDisplayColorAttr(), [material.diffuse_color[:3]])
    return prim
