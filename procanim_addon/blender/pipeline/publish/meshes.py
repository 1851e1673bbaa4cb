"""Blender's meshes as USD's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ...base.bulk import column
from ...sampling.mesh_proxy import vertices_of
from . import usd
from .shading import Shaded
from .usd import put, pxr

_AS_IT_IS = np.eye(3)


def define(stage: Any, path: Any) -> Any:
    prim = pxr.UsdGeom.Mesh.Define(stage, path)
    prim.CreateSubdivisionSchemeAttr("none")  # USD's default would round off every model.
    return prim


def put_faces(prim: Any, mesh: bpy.types.Mesh, time: float | None = None) -> None:
    put(prim.CreateFaceVertexCountsAttr(), column(mesh.polygons, "loop_total", "i4"), time)
    put(prim.CreateFaceVertexIndicesAttr(), column(mesh.loops, "vertex_index", "i4"), time)


def put_uvs(prim: Any, mesh: bpy.types.Mesh) -> None:
    """The map that renders is `st`, which is what other programs look for."""
    layers = sorted(mesh.uv_layers, key=lambda layer: not layer.active_render)
    names = usd.identifiers(["st", *(layer.name for layer in layers[1:])])
    for name, layer in zip(names, layers, strict=False):
        attribute = usd.primvar(prim, name, "texCoord2f[]", "faceVarying")
        put(attribute, column(layer.uv, "vector", "f4", 2))


def put_points(prim: Any, places: np.ndarray, time: float | None = None, margin: float = 0) -> None:
    put(prim.CreatePointsAttr(), places, time)
    usd.put_extent(prim, places, margin, time)


def orient(prim: Any, turn: np.ndarray) -> None:
    """Keep faces pointing outwards under a matrix that mirrors, and so reverses their corners."""
    if np.linalg.det(turn) < 0:
        prim.CreateOrientationAttr("leftHanded")


def put_normals(
    prim: Any, mesh: bpy.types.Mesh, turn: np.ndarray = _AS_IT_IS, time: float | None = None
) -> None:
    """Write those that Blender shades with: one a vertex if all is smooth, else one a corner."""
    # A prim has one interpolation for all time, so the first frame with faces decides.
    if len(mesh.polygons) and not prim.CreateNormalsAttr().HasAuthoredMetadata("interpolation"):
        prim.SetNormalsInterpolation("vertex" if mesh.normals_domain == "POINT" else "faceVarying")
    by_vertex = prim.GetNormalsInterpolation() == "vertex"
    normals = column(mesh.vertex_normals if by_vertex else mesh.corner_normals, "vector", "f4", 3)
    normals = normals @ np.linalg.inv(turn).astype("f4")
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    put(prim.CreateNormalsAttr(), normals / np.where(lengths, lengths, 1), time)


def deforming_normals(
    prim: Any, shaded: Shaded, turn: np.ndarray
) -> Callable[[np.ndarray, int], None]:
    """What writes a mesh's normals for a frame's positions in the world.

    They are worked out in the object's own space, to which its custom normals belong.
    """
    turn = _invertible(turn)
    orient(prim, turn)
    to_object, mesh = np.linalg.inv(turn).T.astype("f4"), shaded.mesh
    if shaded.has_modifiers:  # What is smooth at first may crease later.
        prim.SetNormalsInterpolation("faceVarying")

    def write(places: np.ndarray, frame: int) -> None:
        mesh.attributes["position"].data.foreach_set("vector", (places @ to_object).ravel())
        mesh.update()
        put_normals(prim, shaded.at(frame), turn, frame)

    return write


def _invertible(turn: np.ndarray) -> np.ndarray:
    """The same matrix, but at full size along any axis that it flattens."""
    left, sizes, right = np.linalg.svd(turn)
    full = sizes[0] or 1
    return left * np.where(sizes > 1e-6 * full, sizes, full) @ right


def still(
    stage: Any, path: Any, mesh: bpy.types.Mesh, turn: np.ndarray = _AS_IT_IS, shift: Any = 0
) -> Any:
    """A mesh that does not change, in the viewport colour of its first material."""
    prim = define(stage, path)
    put_faces(prim, mesh)
    put_uvs(prim, mesh)
    put_points(prim, vertices_of(mesh) @ turn.T + shift)
    orient(prim, turn)
    put_normals(prim, mesh, _invertible(turn))
    if material := next(filter(None, mesh.materials), None):
        put(prim.CreateDisplayColorAttr(), [material.diffuse_color[:3]])
    return prim
