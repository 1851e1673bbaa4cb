"""Reads an object's evaluated mesh as it renders, through a stand-in.

The stand-in's nodes fetch the object's geometry and realise its instances. That works alike for
meshes, curves, text and collection instances, hidden or not, and hands over vertex weights in bulk.
A mesh that nothing changes is read as it is stored.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import bpy
import numpy as np

from ...core.base.errors import InputError
from ..base import compat
from ..base.scratch import Helpers
from ..nodes.builder import Builder, Value
from ..scene import mesh_inputs
from . import mesh_digests
from .samples import DetailReader, Surface

_WEIGHT, _SOURCE = "procanim_weight", "Source"


def flush_edits() -> None:
    """Store what is being edited, which Blender otherwise does on leaving Edit Mode."""
    for obj in bpy.data.objects:
        if obj.mode == "EDIT":
            obj.update_from_editmode()
            if obj.type == "MESH":
                mesh_digests.remember_attributes(obj.data)


def in_edit_mode(obj: bpy.types.Object) -> bool:
    return obj.mode == "EDIT" or getattr(obj.data, "is_editmode", False)


def _attribute(mesh: bpy.types.Mesh, name: str, key: str, values: np.ndarray) -> np.ndarray:
    if len(values):
        mesh.attributes[name].data.foreach_get(key, values.ravel())
    return values


def vertices_of(mesh: bpy.types.Mesh) -> np.ndarray:
    return _attribute(mesh, "position", "vector", np.empty((len(mesh.vertices), 3), np.float32))


def edges_of(mesh: bpy.types.Mesh) -> np.ndarray:
    return _attribute(mesh, ".edge_verts", "value", np.empty((len(mesh.edges), 2), np.int32))


def _corners_of(mesh: bpy.types.Mesh) -> np.ndarray:
    return _attribute(mesh, ".corner_vert", "value", np.empty(len(mesh.loops), np.int32))


def floats_of(mesh: bpy.types.Mesh, name: str) -> np.ndarray:
    return _attribute(mesh, name, "value", np.empty(len(mesh.vertices), np.float32))


def surface_of(mesh: bpy.types.Mesh, weights: np.ndarray | None = None) -> Surface:
    triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    return Surface(vertices_of(mesh), triangles, weights, edges=edges_of(mesh))


def _detailed(surface: Surface, mesh: bpy.types.Mesh, read: DetailReader | None) -> Surface:
    return replace(surface, details=read(mesh)) if read else surface


def same_topology(one: Surface, other: Surface) -> bool:
    """Return whether the vertices of one mesh can stand in for those of another."""
    if (len(one.vertices), len(one.triangles)) != (len(other.vertices), len(other.triangles)):
        return False
    is_same = np.array_equal(one.edges, other.edges) and np.array_equal(one.corners, other.corners)
    return is_same or _only_diagonals_differ(one.triangles, other.triangles)


def _only_diagonals_differ(one: np.ndarray, other: np.ndarray) -> bool:
    """Return whether the same quads are split differently, as by Triangulate after an armature."""
    shared = (one[:, :, None] == other[:, None]).sum(axis=(1, 2))
    if not (shared >= 2).all() or not (shared == 2).any():
        return False
    # A hash of the rim, to which an edge between two faces adds nothing.
    starts = np.array([one, other], np.int64) + 1
    ends = np.roll(starts, 1, axis=2)
    rims = (starts * ends * (starts**3 - ends**3)).sum(axis=(1, 2))
    return bool(rims[0] == rims[1])


def is_plain(obj: bpy.types.Object) -> bool:
    """Return whether an object's evaluated mesh is always the mesh that it stores."""
    if obj.type != "MESH" or obj.mode != "OBJECT" or in_edit_mode(obj):
        return False
    deformed_by_parent = obj.parent and obj.parent_type in ("ARMATURE", "LATTICE")
    changed = obj.modifiers or obj.data.shape_keys or obj.data.animation_data or deformed_by_parent
    return not changed and obj.instance_type == "NONE"


class MeshSource(Protocol):
    """Reads one object's mesh, in its own space, at the frame that a depsgraph has evaluated."""

    def surface(self, depsgraph: bpy.types.Depsgraph) -> Surface: ...

    def vertices(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray: ...

    def weights(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray | None:
        """Return the weights of the vertex group that was asked for, if one was."""

    def retire(self) -> None:
        """Stop evaluating a mesh that will not be read again."""


class StoredMesh:
    """Reads a plain mesh, which needs no stand-in."""

    def __init__(self, obj: bpy.types.Object, details: DetailReader | None = None) -> None:
        self._obj, self._details = obj, details

    def surface(self, depsgraph: bpy.types.Depsgraph) -> Surface:
        return _detailed(surface_of(self._obj.data), self._obj.data, self._details)

    def vertices(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray:
        return vertices_of(self._obj.data)

    def weights(self, depsgraph: bpy.types.Depsgraph) -> None:
        return None

    def retire(self) -> None:
        pass


class MeshProxy:
    def __init__(
        self, stand_in: bpy.types.Object, weighted: bool, details: DetailReader | None = None
    ) -> None:
        self._proxy, self._weighted, self._details = stand_in, weighted, details
        #: Whether its vertices may slide over its surface, as a Boolean's do, and their UVs change.
        self.slides = False

    @staticmethod
    def stand_in(build: Callable[[Builder], Value], helpers: Helpers) -> bpy.types.Object:
        return _stand_in(_tree(build, helpers), _no_mesh(helpers), helpers)

    def mesh(self, depsgraph: bpy.types.Depsgraph) -> bpy.types.Mesh:
        return self._proxy.evaluated_get(depsgraph).data

    def surface(self, depsgraph: bpy.types.Depsgraph) -> Surface:
        mesh = self.mesh(depsgraph)
        surface = replace(surface_of(mesh, self.weights(depsgraph)), corners=_corners_of(mesh))
        return _detailed(surface, mesh, self._details)

    def surface_after(self, depsgraph: bpy.types.Depsgraph, last: Surface) -> Surface:
        """Return the surface. It shares the topology of `last`, or is `last`, if it can."""
        mesh, weights = self.mesh(depsgraph), self.weights(depsgraph)
        vertices = vertices_of(mesh)
        counts = len(vertices), len(mesh.loops) - 2 * len(mesh.polygons)
        is_alike = counts == (len(last.vertices), len(last.triangles))
        if not is_alike:
            return self.surface(depsgraph)
        has_edges = np.array_equal(edges_of(mesh), last.edges)
        if not has_edges or not np.array_equal(_corners_of(mesh), last.corners):
            surface = self.surface(depsgraph)
            if not _only_diagonals_differ(surface.triangles, last.triangles):
                return surface
        is_still = weights is None or last.weights is None or np.array_equal(weights, last.weights)
        if is_still and np.array_equal(vertices, last.vertices):
            return last
        if self.slides and last.details:
            return self.surface(depsgraph)
        return replace(last, vertices=vertices, weights=weights)

    def vertices(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray:
        return vertices_of(self.mesh(depsgraph))

    def weights(self, depsgraph: bpy.types.Depsgraph) -> np.ndarray | None:
        return floats_of(self.mesh(depsgraph), _WEIGHT) if self._weighted else None

    def retire(self) -> None:
        """Stop evaluating the mesh, which would otherwise be done whenever its object moves."""
        self._proxy.modifiers.clear()


class ProxyFactory:
    """Makes proxies that share their nodes, as each edit of a node has Blender visit every tree."""

    def __init__(self, helpers: Helpers) -> None:
        self._helpers = helpers
        self._trees: dict[str, bpy.types.NodeTree] = {}

    @cached_property
    def _mesh(self) -> bpy.types.Mesh:
        return _no_mesh(self._helpers)

    def of(
        self, obj: bpy.types.Object, group: str = "", details: DetailReader | None = None
    ) -> MeshSource:
        """Return the cheapest reader of an object's own mesh and of one of its vertex groups."""
        if not group and is_plain(obj):
            return StoredMesh(obj, details)
        return self.proxy(obj, group, details=details)

    def proxy(
        self,
        obj: bpy.types.Object,
        group: str = "",
        played: bool = False,
        details: DetailReader | None = None,
    ) -> MeshProxy:
        """Return a proxy of an object's own mesh, or with `played` of its baked surface."""
        _require_group(obj, group)
        if group not in self._trees:
            self._trees[group] = _tree(lambda nodes: _fetch(nodes, group), self._helpers)
        tree, helpers = self._trees[group], self._helpers
        source = rendered_copy(obj, helpers, played=True) if played else _as_rendered(obj, helpers)
        proxy = _stand_in(tree, self._mesh, self._helpers)
        compat.set_input(proxy.modifiers[0], tree.interface.items_tree[_SOURCE].identifier, source)
        reader = MeshProxy(proxy, bool(group), details)
        reader.slides = any(modifier.type == "BOOLEAN" for modifier in mesh_inputs.modifiers(obj))
        return reader


def _require_group(obj: bpy.types.Object, group: str) -> None:
    if group and group not in obj.vertex_groups:
        raise InputError(
            f"'{obj.name}' has no vertex group '{group}'. Choose another, or clear the setting."
        )


def _tree(build: Callable[[Builder], Value], helpers: Helpers) -> bpy.types.NodeTree:
    tree = helpers.keep(bpy.data.node_groups.new("ProcAnim Proxy", "GeometryNodeTree"))
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    nodes = Builder(tree)
    nodes.node("NodeGroupOutput", build(nodes))
    return tree


def _no_mesh(helpers: Helpers) -> bpy.types.Mesh:
    return helpers.keep(bpy.data.meshes.new("ProcAnim Proxy"))


def _stand_in(tree: bpy.types.NodeTree, mesh: bpy.types.Mesh, helpers: Helpers) -> bpy.types.Object:
    proxy = helpers.link(bpy.data.objects.new("ProcAnim Proxy", mesh))
    proxy.modifiers.new("Fetch", "NODES").node_group = tree
    return proxy


def _fetch(nodes: Builder, group: str) -> Value:
    nodes.tree.interface.new_socket(_SOURCE, in_out="INPUT", socket_type="NodeSocketObject")
    source = nodes.node("NodeGroupInput")[_SOURCE]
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
    return geometry


def _as_rendered(obj: bpy.types.Object, helpers: Helpers) -> bpy.types.Object:
    """Return the object, or a copy of it, whose viewport shows its own mesh as it renders."""
    kept = mesh_inputs.modifiers(obj)
    finer = getattr(obj.data, "render_resolution_u", 0)
    differs = any(getattr(m, name) != value for m in kept for name, value in _render_values(m))
    if not (differs or finer or in_edit_mode(obj) or len(kept) < len(obj.modifiers)):
        return obj
    if mesh_inputs.keeps_state(obj):
        return obj  # A copy would not have its cache.
    return rendered_copy(obj, helpers)


def rendered_copy(
    obj: bpy.types.Object,
    helpers: Helpers,
    own_data: bool = False,
    refined: bool = True,
    played: bool = False,
) -> bpy.types.Object:
    """Return a copy of the object whose viewport shows what the original renders.

    Unless `played`, it lacks the playback modifier and those after it.
    """
    kept = (
        mesh_inputs.without_vanishing(list(obj.modifiers)) if played else mesh_inputs.modifiers(obj)
    )
    finer = getattr(obj.data, "render_resolution_u", 0) if refined else 0
    twin = helpers.keep(obj.copy())
    for collection in twin.users_collection:  # A rigid body's copy joins the simulation.
        collection.objects.unlink(twin)
    if played and obj.rigid_body:  # Playback undoes the transform, which only the original has.
        twin.constraints.new("COPY_TRANSFORMS").target = obj
    if finer or own_data or in_edit_mode(obj):
        twin.data = helpers.keep(obj.data.copy())
    if finer:
        twin.data.resolution_u = finer
    kept_names = {modifier.name for modifier in kept}
    for modifier in [each for each in twin.modifiers if each.name not in kept_names]:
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
