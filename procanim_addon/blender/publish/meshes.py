"""Blender's meshes as USD's."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ..bulk import column
from . import usd
from .usd import put, pxr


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


def still(stage: Any, path: Any, mesh: bpy.types.Mesh, places: np.ndarray) -> Any:
    """A mesh that does not change, in the viewport colour of its first material."""
    prim = define(stage, path)
    put_faces(prim, mesh)
    put_uvs(prim, mesh)
    put_points(prim, places)
    if material := next(filter(None, mesh.materials), None):
        put(prim.CreateDisplayColorAttr(), [material.diffuse_color[:3]])
    return prim
