"""Plain values that stand for all that shapes an evaluated mesh, whatever the current frame."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from . import dependencies, mesh_inputs
from .digests import Channels, animation_curve, bulk, stored_block

#: Names, interface state, and what Blender itself rewrites as it evaluates.
_IGNORED = (
    *("name", "show_", "is_", "active", "select", "use_pin", "open_", "texspace_", "hide"),
    *("bake_", "simulation_bake", "use_apply_on_spline", "material_index", "frame_current"),
)
#: By an attribute's data type: its values' name, width and type.
_ATTRIBUTES = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "BOOLEAN": ("value", 1, np.bool_),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
    "INT32_2D": ("value", 2, np.int32),
}
_SHAPING = ("position", ".corner_vert", ".edge_verts", "crease_", "bevel_weight_")
#: By a mesh's session_uid, because Blender shows no attribute's values in Edit Mode.
_last_attributes: dict[tuple[int, bool], list[Any]] = {}


def stored_shape(block: bpy.types.ID) -> Iterator[Any]:
    animated = dependencies.animated_channels(block)
    is_object = isinstance(block, bpy.types.Object)
    for curve in dependencies.keyed_curves(block) + dependencies.drivers(block):
        if not is_object or mesh_inputs.shapes_mesh(block, curve.data_path):
            yield from animation_curve(curve)
    if is_object:
        yield from _object(block, animated)
    elif isinstance(block, bpy.types.NodeTree):
        yield from _tree(block, animated)
    elif isinstance(block, bpy.types.Key):
        yield from _shape_keys(block, animated)
    elif isinstance(block, bpy.types.Collection):
        yield tuple(block.instance_offset), [obj.hide_viewport for obj in block.all_objects]
    elif isinstance(block, bpy.types.Mesh):
        yield bulk(block.polygons, "loop_start", 1, np.int32)
    elif isinstance(block, bpy.types.Armature):
        yield block.pose_position, [(bone.use_deform, bone.bbone_segments) for bone in block.bones]
    elif isinstance(block, bpy.types.Image | bpy.types.VectorFont | bpy.types.CacheFile):
        yield bpy.path.basename(block.filepath)
    elif isinstance(block, bpy.types.Lattice):
        yield *_settings(block, animated), bulk(block.points, "co_deform", 3)
    elif isinstance(block, bpy.types.Curve):
        yield from _settings(block, animated)
        yield [list(_settings(spline, animated)) for spline in block.splines]
        if not any("points[" in path for path, _ in animated):
            yield from stored_block(block, True)
    elif isinstance(block, bpy.types.Texture | bpy.types.MetaBall):
        yield from _nested(block, animated)


def stored_weights(obj: bpy.types.Object, group: str = "") -> str:
    """The weights of one vertex group, or of all."""
    if obj.type != "MESH" or (group and group not in obj.vertex_groups):
        return ""
    only = obj.vertex_groups[group].index if group else None
    weights = [
        (index, 0 if group else member.group, member.weight)
        for index, vertex in enumerate(obj.data.vertices)
        for member in vertex.groups
        if only is None or member.group == only
    ]
    return hashlib.sha256(np.array(weights).tobytes()).hexdigest()


def _object(obj: bpy.types.Object, animated: Channels) -> Iterator[Any]:
    stack = mesh_inputs.modifiers(obj)
    yield obj.type, obj.show_only_shape_key and obj.active_shape_key_index
    for modifier in stack:
        yield modifier.type, *_nested(modifier, animated)
        yield from _setting(modifier, "show_render", animated)
        for name, value in mesh_inputs.node_inputs(modifier):
            path = f'{modifier.path_from_id()}["{name}"]'
            yield from _numbers(name, value, {i for p, i in animated if p == path})
    has_nodes = any(modifier.type == "NODES" for modifier in stack)
    if obj.vertex_groups and (has_nodes or _uses_groups(obj, stack)):
        yield [group.name for group in obj.vertex_groups], stored_weights(obj)
    if obj.type == "MESH":
        yield _attributes(obj.data, has_nodes)


def _attributes(mesh: bpy.types.Mesh, everything: bool) -> list[Any]:
    """Those that shape the mesh. Nodes can read any attribute, so with them all count."""
    key = mesh.session_uid, everything
    if not mesh.is_editmode:
        _last_attributes[key] = _read_attributes(mesh, everything)
    return _last_attributes.get(key, [])


def remember_attributes(mesh: bpy.types.Mesh) -> None:
    """Read them for a mesh in Edit Mode. That takes a copy, which a panel may not make."""
    copy = mesh.copy()
    for everything in (False, True):
        _last_attributes[mesh.session_uid, everything] = _read_attributes(copy, everything)
    bpy.data.meshes.remove(copy)


def _read_attributes(mesh: bpy.types.Mesh, everything: bool) -> list[Any]:
    keyed = any(path.startswith("vertices") for path, _ in dependencies.animated_channels(mesh))
    return sorted(
        (name, bulk(attribute.data, *_ATTRIBUTES[attribute.data_type]))
        for name, attribute in mesh.attributes.items()
        if name.startswith(_SHAPING) or (everything and not name.startswith("."))
        if attribute.data_type in _ATTRIBUTES and not (keyed and name == "position")
    )


def _uses_groups(obj: bpy.types.Object, stack: list[bpy.types.Modifier]) -> bool:
    keys = getattr(obj.data, "shape_keys", None)
    users = [part for modifier in stack for part in mesh_inputs.parts(modifier, 1)]
    return any(
        getattr(user, prop.identifier)
        for user in (*users, *(keys.key_blocks if keys else ()))
        for prop in user.bl_rna.properties
        if "vertex_group" in prop.identifier
    )


def _shape_keys(keys: bpy.types.Key, animated: Channels) -> Iterator[Any]:
    yield from _settings(keys, animated)
    for key in keys.key_blocks:
        yield keys.key_blocks.find(key.relative_key.name), *_settings(key, animated)
        if isinstance(keys.user, bpy.types.Curve):
            yield [list(_settings(point, set())) for point in key.data]
        else:
            yield bulk(key.points, "co", 3)


def _tree(tree: bpy.types.NodeTree, animated: Channels) -> Iterator[Any]:
    nodes = sorted((n for n in tree.nodes if n.type != "FRAME"), key=lambda node: node.name)
    for node in nodes:
        yield node.bl_idname, node.mute, *_nested(node, animated)
        for socket in mesh_inputs.sockets(node):
            yield socket.identifier, *_setting(socket, "default_value", animated)
    place = {node: index for index, node in enumerate(nodes)}
    yield sorted(
        (place[k.from_node], k.from_socket.identifier, place[k.to_node], k.to_socket.identifier)
        for k in tree.links
        if not k.is_muted
    )


def _nested(struct: Any, animated: Channels) -> Iterator[Any]:
    for part in mesh_inputs.parts(struct):
        yield from _settings(part, animated)


def _settings(struct: Any, animated: Channels) -> Iterator[Any]:
    for prop in mesh_inputs.own_properties(struct):
        name = prop.identifier
        if prop.type != "COLLECTION" and not prop.is_readonly and not name.startswith(_IGNORED):
            yield from _setting(struct, name, animated)


def _setting(struct: Any, name: str, animated: Channels) -> Iterator[Any]:
    # A path is slow to find, and some structs cannot tell theirs.
    keyed = {(path, index) for path, index in animated if path.endswith(name)}
    with suppress(ValueError):
        keyed = {(path, index) for path, index in keyed if path == struct.path_from_id(name)}
    yield from _numbers(name, getattr(struct, name), {index for _, index in keyed})


def _numbers(name: str, value: Any, keyed: set[int]) -> Iterator[Any]:
    """Zeros are left out, as in `digests.stored_values`. A data-block has a digest of its own."""
    if isinstance(value, bpy.types.bpy_struct):
        if not isinstance(value, bpy.types.Material):
            yield name
        return
    items = sorted(value) if type(value) is set else np.ravel(value).tolist()
    for index, item in enumerate(items):
        if item and index not in keyed and isinstance(item, int | float | str):
            yield name, index, item
