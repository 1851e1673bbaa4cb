"""Reads an object's own geometry as its playback modifier gets it, before it is deformed."""

from __future__ import annotations

from dataclasses import replace

import bpy
import numpy as np

from ...core.base.errors import InputError
from ..base import compat
from ..base.scratch import Helpers
from ..nodes.builder import Builder, Value
from .mesh_proxy import MeshProxy, edges_of, floats_of, rendered_copy, surface_of, vertices_of
from .samples import Bevel, Surface

_BEZIER = 2  # Of Blender's `curve_type`; only NURBS comes after it.
_THIN = 1e-6


def parts(nodes: Builder, inputs: dict[str, Value]) -> dict[str, Value]:
    """Split geometry into the simulated "Body", the same as a "Wire" mesh, and the "Others".

    The body is the mesh or, with none, the curves. Hair keeps its own points, which are on it.
    """
    mesh, curves, *others = nodes.node(
        "GeometryNodeSeparateComponents", inputs["Geometry"]
    ).values()
    handled = nodes.math("GREATER_THAN", nodes.attribute("curve_type", "INT"), _BEZIER - 0.5)
    strands = nodes.geo("ResampleCurve", curves, handled)
    compat.set_option(strands.node, "mode", "EVALUATED")
    wire = nodes.geo("CurveToMesh", nodes.geo("CurveSplineType", strands, spline_type="POLY"))
    has_mesh = nodes.geo("AttributeDomainSize", mesh, component="MESH")
    return {
        "Body": nodes.switch("GEOMETRY", has_mesh, strands, mesh),
        "Wire": nodes.switch("GEOMETRY", has_mesh, wire, mesh),
        "Others": nodes.join(nodes.switch("GEOMETRY", has_mesh, None, curves), *others),
    }


def has_bevel(obj: bpy.types.Object) -> bool:
    """Return whether it is a curve that Blender turns into a mesh before any modifier sees it."""
    if obj.type != "CURVE":
        return False
    curve = obj.data
    return bool(curve.bevel_depth or curve.extrude or _bevel_object(curve))


def _bevel_object(curve: bpy.types.Curve) -> bpy.types.Object | None:
    return curve.bevel_object if curve.bevel_mode == "OBJECT" else None


class BodyProxy(MeshProxy):
    """Reads the geometry that springs deform. For a bevelled curve that is the centre line.

    The bevel is read once.
    """

    def __init__(self, obj: bpy.types.Object, groups: tuple[str, ...], helpers: Helpers) -> None:
        for group in groups:
            if group not in obj.vertex_groups:
                known = ", ".join(obj.vertex_groups.keys())
                raise InputError(
                    f"it has no vertex group '{group}'. "
                    f"Make it, {f'choose from {known}, ' if known else ''}or clear the setting."
                )
        self._groups, self._helpers, self._bevels = groups, helpers, []
        bevelled = has_bevel(obj)
        # Without a bevel, nodes get a curve at its viewport resolution even in a render.
        line = rendered_copy(obj, helpers, own_data=bevelled, refined=bevelled)
        if bevelled:
            thin = _thinned(rendered_copy(obj, helpers, own_data=True), _THIN, helpers)
            self._bevels = [self._fetcher(twin) for twin in (rendered_copy(obj, helpers), thin)]
            # A mesh modifier gets the points that the bevel is built on; nodes may get others.
            _thinned(line, 0, helpers).modifiers.new("Wire", "TRIANGULATE")
        super().__init__(self._fetcher(line), weighted=False)

    def _fetcher(self, source: bpy.types.Object) -> bpy.types.Object:
        def build(nodes: Builder) -> Value:
            fetched = nodes.node("GeometryNodeObjectInfo", source)["Geometry"]
            wire = parts(nodes, {"Geometry": fetched})["Wire"]
            for index, group in enumerate(self._groups):
                wire = nodes.store(wire, f"procanim_{index}", "FLOAT", nodes.attribute(group))
            return wire

        return self.stand_in(build, self._helpers)

    def surface(self, depsgraph: bpy.types.Depsgraph) -> Surface:
        mesh, bevel = self.mesh(depsgraph), None
        groups = {g: floats_of(mesh, f"procanim_{i}") for i, g in enumerate(self._groups)}
        if self._bevels:
            full, thin = (proxy.evaluated_get(depsgraph).data for proxy in self._bevels)
            collapsed = vertices_of(thin if len(thin.vertices) == len(full.vertices) else full)
            bevel = Bevel(vertices_of(full), edges_of(full), collapsed) if len(collapsed) else None
        edges: np.ndarray = edges_of(mesh)
        return replace(surface_of(mesh), edges=edges, groups=groups, bevel=bevel)


def _thinned(twin: bpy.types.Object, share: float, helpers: Helpers) -> bpy.types.Object:
    curve, profile = twin.data, _bevel_object(twin.data)
    curve.bevel_depth *= share
    curve.extrude *= share
    curve.offset = 0
    curve.bevel_object = helpers.keep(profile.copy()) if profile and share else None
    if curve.bevel_object:
        curve.bevel_object.scale *= share
    if not share and curve.dimensions == "2D":
        curve.fill_mode = "NONE"
    return twin
