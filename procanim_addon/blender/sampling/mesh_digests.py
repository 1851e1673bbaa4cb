"""Digests of a mesh's vertices, faces, attributes and weights, which are read in bulk."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ..base.digests import bulk, hashed
from .value_walk import ValueWalk

_SHAPING = ("crease_", "bevel_weight_")
#: By a mesh's session_uid, because Blender shows no attribute's values in Edit Mode.
_last_attributes: dict[tuple[int, bool], list[Any]] = {}


def geometry(mesh: bpy.types.Mesh, walk: ValueWalk) -> list[Any]:
    """Return digests of a mesh's vertices, edges and faces."""

    def stored(name: str, key: str, view: Any, view_key: str, width: int, dtype: type) -> str:
        quick = None if mesh.is_editmode else mesh.attributes.get(name)
        return bulk(*((quick.data, key) if quick else (view, view_key)), width, dtype)

    keyed = walk.has_keyed(mesh, bpy.types.MeshVertex)
    return [
        walk.items(mesh.vertices)
        if keyed
        else stored("position", "vector", mesh.vertices, "co", 3, np.float32),
        stored(".edge_verts", "value", mesh.edges, "vertices", 2, np.int32),
        stored(".corner_vert", "value", mesh.loops, "vertex_index", 1, np.int32),
        bulk(mesh.polygons, "loop_start", 1, np.int32),
    ]


def attributes(mesh: bpy.types.Mesh, everything: bool, walk: ValueWalk) -> list[Any]:
    """Return digests of the attributes that shape a mesh, or of all that nodes can read."""
    key = mesh.session_uid, everything
    if not mesh.is_editmode:
        _last_attributes[key] = listed(mesh, everything, walk)
    return _last_attributes.get(key, [])


def listed(holder: Any, everything: bool, walk: ValueWalk) -> list[Any]:
    """Return digests of any geometry's attributes.

    Names that start with a dot are Blender's own, such as the selection, and are left out.
    """
    in_geometry = "position" if isinstance(holder, bpy.types.Mesh) else ""
    return [
        (name, attribute.domain, attribute.data_type, walk.items(attribute.data))
        for name, attribute in sorted(holder.attributes.items())
        if name.startswith(_SHAPING) or (everything and name[0] != "." and name != in_geometry)
    ]


def remember_attributes(mesh: bpy.types.Mesh) -> None:
    """Read the attributes of a mesh in Edit Mode. That takes a copy, which a panel may not make."""
    copy = mesh.copy()
    for everything in (False, True):
        walk = ValueWalk(bpy.context.scene)
        _last_attributes[mesh.session_uid, everything] = listed(copy, everything, walk)
    bpy.data.meshes.remove(copy)


def weights(obj: bpy.types.Object, walk: ValueWalk, group: str = "") -> Any:
    """Return a digest of the weights of one vertex group, or of all."""
    if obj.type == "MESH" and walk.has_keyed(obj.data, bpy.types.VertexGroupElement):
        members = [walk.items(vertex.groups) for vertex in obj.data.vertices]
        return obj.vertex_groups.find(group), members
    return walk.once(stored_weights, obj, group)


def stored_weights(obj: bpy.types.Object, group: str = "") -> str:
    """Return `weights` for a mesh that has no keys on them."""
    if obj.type != "MESH" or (group and group not in obj.vertex_groups):
        return ""
    only = obj.vertex_groups[group].index if group else None
    rows = [
        (index, 0 if group else member.group, member.weight)
        for index, vertex in enumerate(obj.data.vertices)
        for member in vertex.groups
        if only is None or member.group == only
    ]
    return hashed(np.array(rows))
