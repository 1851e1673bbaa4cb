"""Reads an object's evaluated mesh as it renders, through a stand-in.

The stand-in's nodes fetch the object's geometry and realise its instances. That works alike for
meshes, curves, text and collection instances, hidden or not, and hands over vertex weights in bulk.
"""

from __future__ import annotations

from contextlib import ExitStack

import bpy
import numpy as np

from ..core.errors import InputError
from . import mesh_inputs
from .nodes import Builder
from .samples import Surface
from .scratch import lend

_WEIGHT = "procanim_weight"


def flush_edits() -> None:
    """Store what is being edited, which Blender otherwise does on leaving Edit Mode."""
    for obj in bpy.data.objects:
        if obj.mode == "EDIT":
            obj.update_from_editmode()


def in_edit_mode(obj: bpy.types.Object) -> bool:
    return obj.mode == "EDIT" or getattr(obj.data, "is_editmode", False)


class MeshProxy:
    def __init__(
        self, obj: bpy.types.Object, group: str, scene: bpy.types.Scene, cleanup: ExitStack
    ) -> None:
        if group and group not in obj.vertex_groups:
            raise InputError(
                f"'{obj.name}' has no vertex group '{group}'. Choose another, or clear the setting."
            )
        self._weighted = bool(group)
        tree = bpy.data.node_groups.new("ProcAnim Proxy", "GeometryNodeTree")
        cleanup.callback(bpy.data.node_groups.remove, tree)
        _build(tree, _as_rendered(obj, cleanup), group)
        mesh = bpy.data.meshes.new("ProcAnim Proxy")
        cleanup.callback(bpy.data.meshes.remove, mesh)
        self._proxy = lend(scene, bpy.data.objects.new("ProcAnim Proxy", mesh), cleanup)
        self._proxy.modifiers.new("Fetch", "NODES").node_group = tree

    def vertices(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray:
        mesh = self._proxy.evaluated_get(depsgraph).data
        vertices = np.empty((len(mesh.vertices), 3), np.float32)
        if len(vertices):
            mesh.attributes["position"].data.foreach_get("vector", vertices.ravel())
        return vertices

    def surface(self, depsgraph: bpy.types.Depsgraph) -> Surface:
        mesh = self._proxy.evaluated_get(depsgraph).data
        triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
        mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
        weights = np.zeros(len(mesh.vertices), np.float32) if self._weighted else None
        if weights is not None and len(weights):
            mesh.attributes[_WEIGHT].data.foreach_get("value", weights)
        return Surface(self.vertices(depsgraph), triangles, weights)

    def retire(self) -> None:
        """Stop evaluating the mesh, which would otherwise be done whenever its object moves."""
        self._proxy.modifiers.clear()


def _build(tree: bpy.types.GeometryNodeTree, source: bpy.types.Object, group: str) -> None:
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    nodes = Builder(tree)
    fetched = nodes.node("GeometryNodeObjectInfo", source)["Geometry"]
    geometry = nodes.geo("RealizeInstances", fetched)
    # A bare curve or a point cloud has no mesh, but still has points to emit from.
    loose = nodes.geo("PointsToVertices", geometry)
    wire = nodes.geo("CurveToMesh", geometry)
    for fallback in (wire, loose):
        count = nodes.geo("AttributeDomainSize", geometry, component="MESH")
        geometry = nodes.switch("GEOMETRY", count, fallback, geometry)
    if group:
        geometry = nodes.store(geometry, _WEIGHT, "FLOAT", nodes.attribute(group))
    nodes.node("NodeGroupOutput", geometry)


def _as_rendered(obj: bpy.types.Object, cleanup: ExitStack) -> bpy.types.Object:
    """The object, or a copy whose viewport shows what the object's own mesh renders as."""
    kept = mesh_inputs.modifiers(obj)
    finer = getattr(obj.data, "render_resolution_u", 0)
    differs = any(getattr(m, name) != value for m in kept for name, value in _render_values(m))
    if not (differs or finer or in_edit_mode(obj) or len(kept) < len(obj.modifiers)):
        return obj
    if mesh_inputs.keeps_state(obj):
        return obj  # A copy would not have its cache.
    data = None
    if finer or in_edit_mode(obj):
        data = obj.data.copy()
        cleanup.callback(bpy.data.batch_remove, [data])
    twin = obj.copy()
    cleanup.callback(bpy.data.objects.remove, twin)
    for collection in twin.users_collection:  # A rigid body's copy joins the simulation.
        collection.objects.unlink(twin)
    if data:
        twin.data = data
    if finer:
        twin.data.resolution_u = finer
    for modifier in list(twin.modifiers)[len(kept) :]:
        twin.modifiers.remove(modifier)
    for modifier in twin.modifiers:
        for name, value in _render_values(modifier):
            setattr(modifier, name, value)
    return twin


def _render_values(modifier: bpy.types.Modifier) -> list[tuple[str, int]]:
    pairs = (
        *(("show_viewport", "show_render"), ("levels", "render_levels")),
        *(("steps", "render_steps"), ("viewport_resolution", "resolution")),
    )
    return [
        (shown, getattr(modifier, rendered))
        for shown, rendered in pairs
        if hasattr(modifier, shown) and hasattr(modifier, rendered)
    ]
