"""Reads the line along a curve, without its bevel or fill, and with its Radius and Tilt."""

from __future__ import annotations

from dataclasses import replace

import bpy
import numpy as np

from ..base.scratch import Helpers
from ..nodes.builder import Builder, Value
from ..scene import mesh_inputs
from .mesh_proxy import MeshProxy, floats_of, rendered_copy, vertices_of
from .samples import Surface

_RADIUS, _TILT = "procanim_radius", "procanim_tilt"


class CentreLine(MeshProxy):
    """Its vertices have five columns: their position, the curve's Radius there, and its Tilt."""

    def __init__(self, obj: bpy.types.Object, helpers: Helpers) -> None:
        line, self._is_legacy = obj, obj.type == "CURVE"
        if not mesh_inputs.keeps_state(obj):  # A copy would not have its cache.
            line = rendered_copy(obj, helpers, own_data=self._is_legacy)
        if self._is_legacy and line != obj:
            curve = line.data
            curve.bevel_mode, curve.bevel_object, curve.extrude, curve.offset = "OBJECT", None, 0, 0
            if curve.dimensions == "2D":
                curve.fill_mode = "NONE"
        super().__init__(self.stand_in(lambda nodes: _fetch(nodes, line), helpers), weighted=False)

    def surface(self, depsgraph: bpy.types.Depsgraph) -> Surface:
        return replace(super().surface(depsgraph), vertices=self.vertices(depsgraph))

    def vertices(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray:
        mesh = self.mesh(depsgraph)
        radius, tilt = np.ones(len(mesh.vertices), "f4"), np.zeros(len(mesh.vertices), "f4")
        if _RADIUS in mesh.attributes and len(radius):
            radius, tilt = floats_of(mesh, _RADIUS), floats_of(mesh, _TILT)
        if not self._is_legacy and len(radius):  # That of hair is a length, and not a factor.
            radius = radius / radius.max() if radius.max() > 0 else radius + 1
        return np.column_stack([vertices_of(mesh), radius, tilt])


def _fetch(nodes: Builder, source: bpy.types.Object) -> Value:
    fetched = nodes.geo(
        "RealizeInstances", nodes.node("GeometryNodeObjectInfo", source)["Geometry"]
    )
    mesh, curves, *_ = nodes.node("GeometryNodeSeparateComponents", fetched).values()
    curves = nodes.store(curves, _RADIUS, "FLOAT", nodes.geo("InputRadius"))
    curves = nodes.store(curves, _TILT, "FLOAT", nodes.geo("InputCurveTilt"))
    has_curves = nodes.geo("AttributeDomainSize", curves, component="CURVE")
    return nodes.switch("GEOMETRY", has_curves, mesh, nodes.geo("CurveToMesh", curves))
