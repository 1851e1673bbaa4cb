"""The first release's fingerprint. Frozen: its bakes hold these very values.

It is taken once, when a file with such a bake is opened (`fingerprint.adopt_old_bakes`).
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ..base import compat, dependencies
from ..base.digests import Channels, bulk, digest, plain_keys, stored_values
from ..base.scenes import scene_of
from ..kinds import adapters
from ..kinds.motion import constraints, object_transform, requests, transplants
from ..nodes import playback
from ..sampling import collider_arrays
from ..sampling.mesh_digests import stored_weights
from ..sampling.samples import Request, joined
from ..scene import colliders, gas_source, mesh_inputs, retiming, simulation

_TRANSFORM = (
    *("location", "rotation_mode", "rotation_euler", "rotation_quaternion", "rotation_axis_angle"),
    *("scale", "delta_location", "delta_rotation_euler", "delta_rotation_quaternion"),
    *("delta_scale", "parent_type", "parent_bone", "parent_vertices"),
)
_NLA = ("use_nla", "action_influence", "action_blend_type", "action_extrapolation")
_LOOK_PATHS = ("modifiers[", "hide_", "color")
_IGNORED = (
    *("name", "show_", "is_", "active", "select", "use_pin", "open_", "texspace_", "hide"),
    *("bake_", "simulation_bake", "use_apply_on_spline", "material_index", "frame_current"),
)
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
_GEOMETRIC_CONSTRAINTS = {
    "FOLLOW_PATH",
    "CLAMP_TO",
    "SPLINE_IK",
    "SHRINKWRAP",
    "GEOMETRY_ATTRIBUTE",
}
_PLACE_ONLY = {"MIRROR", "HOOK", "CAST", "SIMPLE_DEFORM", "SCREW", "WARP", "WAVE", "DISPLACE"}
_PHYSICS = {"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "EXPLODE", "PARTICLE_INSTANCE"}
_NOT_SETTINGS = {
    *("rna_type", "point_cache", "bakes", "panels", "node_warnings", "particle_system"),
    *("paired_output", "active_item", "segments", "vertex_indices", "canvas_settings"),
}
_FOLLOWED = ("Object", "Collection", "NodeTree", "Texture", "Image", "VectorFont", "CacheFile")


def fingerprint(obj: bpy.types.Object) -> str:
    scene = scene_of(obj)
    parts: list[Any] = [
        _changed_settings(obj),
        simulation.frame_range(obj),
        simulation.frame_rate(scene),
    ]
    has_motion = simulation.is_kind(obj, "motion")
    parts.append(_motion(obj) if has_motion else adapters.of(obj).describe(obj))
    # A result's own keys and pose are no input. The adapter describes the rest of that object.
    parts.extend(_inputs(adapters.request(obj), scene, obj if has_motion else None))
    if acting := colliders.acting_on(obj):
        parts.extend(map(collider_arrays.describe, acting))
        parts.extend(_inputs(joined(list(map(collider_arrays.request, acting))), scene))
    if gas := gas_source.of(obj):
        parts.append((fingerprint(gas), retiming.relative(obj, gas)))
    return digest(parts)


def _changed_settings(obj: bpy.types.Object) -> list[tuple[str, Any]]:
    declared, animated = simulation.kind_of(obj).settings, _animated_channels(obj)
    changed = []
    for name, value in sorted(simulation.solver_values(obj).items()):
        path = simulation.data_path(obj, declared[name])
        default = simulation.kind_of(obj).unset_value(name)
        if declared[name].type == "vector":
            fixed = tuple(default[i] if (path, i) in animated else value[i] for i in range(3))
        else:
            fixed = default if (path, 0) in animated else value
        if _differs(fixed, default):
            changed.append((name, fixed))
    return changed


def _differs(value: Any, default: Any) -> bool:
    if type(value) in (float, tuple):
        return not np.array_equal(np.float32(value), np.float32(default))
    return value != default


def _inputs(
    request: Request, scene: bpy.types.Scene, but: bpy.types.Object | None = None
) -> Iterator[Any]:
    placed = _closure(request.placed)
    for block, shape in placed.items():
        if block != but:
            yield from _stored_block(block, shape, _look_paths(block))
    meshes = _mesh_closure(request.meshes)
    for block, shape in meshes.items():
        if block not in placed and isinstance(block, bpy.types.Object):
            yield from _stored_block(block, False, _look_paths(block))
        if shape or not isinstance(block, bpy.types.Object):
            yield from _stored_shape(block)
    places = {block: index for index, block in enumerate(placed)}
    for obj, group in request.meshes.items():
        yield places[obj], group and stored_weights(obj, group)
    for obj, groups in request.bodies.items():
        yield [stored_weights(obj, group) for group in groups]
    for obj, path in request.channels:
        yield path, None if _is_animated(obj, path) else obj.path_resolve(path)
    if dependencies.has_rigid_bodies(placed | meshes) and scene.rigidbody_world:
        yield from (tuple(scene.gravity), *stored_values(scene.rigidbody_world, set()))
    if mesh_inputs.has_physics(mesh_inputs.MeshInputs(meshes)):
        yield (
            scene.use_gravity,
            tuple(scene.gravity),
            mesh_inputs.physics_start(mesh_inputs.MeshInputs(meshes), scene),
        )
        fields = (getattr(block, "field", None) for block in meshes)
        for field in filter(None, fields):
            if field.type != "NONE":
                yield from stored_values(field, _animated_channels(field.id_data))


def _look_paths(block: bpy.types.ID) -> tuple[str, ...]:
    if not isinstance(block, bpy.types.Object) or not simulation.is_simulation(block):
        return ()
    settings = simulation.kind_of(block).settings.values()
    return tuple(simulation.data_path(block, setting) for setting in settings if setting.is_look)


def _stored_block(block: bpy.types.ID, shape: bool, looks: tuple[str, ...] = ()) -> Iterator[Any]:
    animated = _animated_channels(block)
    for curve in _keyed_curves(block) + dependencies.drivers(block):
        if (shape or not curve.data_path.startswith(_LOOK_PATHS)) and curve.data_path not in looks:
            yield from _animation_curve(curve)
    if _nla_strips(block):
        yield from stored_values(block.animation_data, animated, _NLA)
    for strip in _nla_strips(block):
        yield from stored_values(strip, set(), skip=("strip_time", "influence"))
    if isinstance(block, bpy.types.Object):
        yield from _placed_object(block, shape, animated)
    elif isinstance(block, bpy.types.Mesh):
        yield bulk(block.vertices, "co", 3)
    elif isinstance(block, bpy.types.Key):
        for key in block.key_blocks:
            yield from stored_values(key, animated, ("value", "mute"))
    elif isinstance(block, bpy.types.Curve):
        yield from stored_values(block, animated, ("eval_time", "path_duration", "use_path"))
        for spline in block.splines:
            yield spline.use_cyclic_u, spline.order_u, bulk(spline.points, "co", 4)
            yield [bulk(spline.bezier_points, n, 3) for n in ("co", "handle_left", "handle_right")]
            for points in (spline.points, spline.bezier_points):
                yield bulk(points, "radius", 1), bulk(points, "tilt", 1)


def _placed_object(obj: bpy.types.Object, shape: bool, animated: Channels) -> Iterator[Any]:
    yield from stored_values(obj, animated, _TRANSFORM)
    yield obj.parent and np.array(obj.matrix_parent_inverse).tolist()
    for bone in obj.pose.bones if obj.pose else ():
        yield np.array(bone.bone.matrix_local).tolist(), *stored_values(bone, animated, _TRANSFORM)
    for struct in (*dependencies.constraints(obj), *(obj.modifiers if shape else ())):
        yield struct.type, *stored_values(struct, animated)
    if obj.rigid_body:
        yield from stored_values(obj.rigid_body, animated)


def _animation_curve(curve: bpy.types.FCurve) -> Iterator[Any]:
    yield plain_keys(curve)
    if not curve.driver:
        return
    yield curve.driver.type, curve.driver.expression
    for variable, target in dependencies.driver_targets(curve):
        yield variable.name, variable.type, *stored_values(target, set())
        source = bpy.context.scene if variable.type == "CONTEXT_PROP" else target.id
        if source and target.data_path and not target.data_path.startswith("frame_"):
            moving = {path for path, _ in _animated_channels(source)}
            if not {target.data_path, target.data_path.rpartition("[")[0]} & moving:
                try:
                    yield np.ravel(source.path_resolve(target.data_path)).astype(float).tolist()
                except (ValueError, TypeError):
                    yield None


def _stored_shape(block: bpy.types.ID) -> Iterator[Any]:
    animated = _animated_channels(block)
    is_object = isinstance(block, bpy.types.Object)
    for curve in _keyed_curves(block) + dependencies.drivers(block):
        if not is_object or mesh_inputs.shapes_mesh(block, curve.data_path):
            yield from _animation_curve(curve)
    if is_object:
        yield from _shaped_object(block, animated)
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
            yield from _stored_block(block, True)
    elif isinstance(block, bpy.types.Texture | bpy.types.MetaBall):
        yield from _nested(block, animated)


def _shaped_object(obj: bpy.types.Object, animated: Channels) -> Iterator[Any]:
    stack = mesh_inputs.modifiers(obj)
    yield obj.type, obj.show_only_shape_key and obj.active_shape_key_index
    for modifier in stack:
        yield modifier.type, *_nested(modifier, animated)
        yield from _setting(modifier, "show_render", animated)
        for name, value in _node_inputs(modifier):
            path = f'{modifier.path_from_id()}["{name}"]'
            yield from _numbers(name, value, {i for p, i in animated if p == path})
    has_nodes = any(modifier.type == "NODES" for modifier in stack)
    if obj.vertex_groups and (has_nodes or _uses_groups(obj, stack)):
        yield [group.name for group in obj.vertex_groups], stored_weights(obj)
    if obj.type == "MESH":
        yield _read_attributes(obj.data, has_nodes)


def _read_attributes(mesh: bpy.types.Mesh, everything: bool) -> list[Any]:
    if mesh.is_editmode:  # It shows no values then, but a copy does.
        copy = mesh.copy()
        found = _read_attributes(copy, everything)
        bpy.data.meshes.remove(copy)
        return found
    keyed = any(path.startswith("vertices") for path, _ in _animated_channels(mesh))
    return sorted(
        (name, bulk(attribute.data, *_ATTRIBUTES[attribute.data_type]))
        for name, attribute in mesh.attributes.items()
        if name.startswith(_SHAPING) or (everything and not name.startswith("."))
        if attribute.data_type in _ATTRIBUTES and not (keyed and name == "position")
    )


def _uses_groups(obj: bpy.types.Object, stack: list[bpy.types.Modifier]) -> bool:
    keys = getattr(obj.data, "shape_keys", None)
    users = [part for modifier in stack for part in _parts(modifier, 1)]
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
        for socket in _sockets(node):
            yield socket.identifier, *_setting(socket, "default_value", animated)
    place = {node: index for index, node in enumerate(nodes)}
    yield sorted(
        (place[k.from_node], k.from_socket.identifier, place[k.to_node], k.to_socket.identifier)
        for k in tree.links
        if not k.is_muted
    )


def _nested(struct: Any, animated: Channels) -> Iterator[Any]:
    for part in _parts(struct):
        yield from _settings(part, animated)


def _settings(struct: Any, animated: Channels) -> Iterator[Any]:
    for prop in _own_properties(struct):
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
    if isinstance(value, bpy.types.bpy_struct):
        if not isinstance(value, bpy.types.Material):
            yield name
        return
    items = sorted(value) if type(value) is set else np.ravel(value).tolist()
    for index, item in enumerate(items):
        if item and index not in keyed and isinstance(item, int | float | str):
            yield name, index, item


def _nla_strips(block: bpy.types.ID) -> list[bpy.types.NlaStrip]:
    animation = getattr(block, "animation_data", None)
    tracks = animation.nla_tracks if animation else ()
    return [strip for track in tracks if not track.mute for strip in track.strips]


def _keyed_curves(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    strips = _nla_strips(block)
    in_strips = [curve for strip in strips for curve in compat.action_fcurves(strip.action, strip)]
    return compat.fcurves(block) + in_strips


def _animated_channels(block: bpy.types.ID) -> set[tuple[str, int]]:
    curves = _keyed_curves(block) + dependencies.drivers(block)
    return {(curve.data_path, curve.array_index) for curve in curves if not curve.mute}


def _is_animated(block: bpy.types.ID, data_path: str) -> bool:
    channels = _animated_channels(block)
    return any(data_path in (path, f"{path}[{index}]") for path, index in channels)


def _objects_named_by(struct: Any) -> Iterator[bpy.types.Object]:
    for prop in struct.bl_rna.properties:
        is_object = prop.type == "POINTER" and prop.fixed_type.identifier == "Object"
        if is_object and (target := getattr(struct, prop.identifier)):
            yield target


def _direct(
    block: bpy.types.ID, shape: bool, peers: list[bpy.types.Object]
) -> Iterator[tuple[bpy.types.ID, bool]]:
    for curve in dependencies.drivers(block):
        for _, target in dependencies.driver_targets(curve):
            if target.id:
                yield target.id, False
    if keys := getattr(block, "shape_keys", None):
        yield keys, False
    if not isinstance(block, bpy.types.Object):
        return
    if block.parent:
        on_path = block.parent.type == "CURVE" and block.parent.data.use_path
        yield block.parent, on_path or block.parent_type.startswith("VERTEX")
    for constraint in dependencies.constraints(block):
        for part in (constraint, *getattr(constraint, "targets", ())):
            for target in _objects_named_by(part):
                on_group = target.type == "MESH" and bool(getattr(part, "subtarget", ""))
                yield target, on_group or constraint.type in _GEOMETRIC_CONSTRAINTS
    if block.rigid_body:
        yield from ((other, False) for other in peers)
        peers.clear()  # Once is enough.
    if shape and block.data:
        yield block.data, False
        for modifier in block.modifiers:
            for target in _objects_named_by(modifier):
                yield target, True


def _closure(objects: Iterable[bpy.types.Object], shape: bool = False) -> dict[bpy.types.ID, bool]:
    found: dict[bpy.types.ID, bool] = {}
    waiting, peers = [(obj, shape) for obj in objects], dependencies.rigid_peers()
    for block, needs_shape in waiting:
        if block not in found or needs_shape > found[block]:
            found[block] = needs_shape
            waiting.extend(_direct(block, needs_shape, peers))
    return found


def _own_properties(struct: Any) -> list[Any]:
    for base in (bpy.types.Node, bpy.types.ID):
        if isinstance(struct, base):
            common = base.bl_rna.properties
            return [prop for prop in struct.bl_rna.properties if prop.identifier not in common]
    return list(struct.bl_rna.properties)


def _parts(struct: Any, depth: int = 3) -> Iterator[Any]:
    yield struct
    for prop in _own_properties(struct) if depth else ():
        if prop.type in ("POINTER", "COLLECTION") and prop.identifier not in _NOT_SETTINGS:
            value = getattr(struct, prop.identifier)
            for part in value if prop.type == "COLLECTION" else [value]:
                if part is not None and not isinstance(part, bpy.types.ID | bpy.types.Node):
                    yield from _parts(part, depth - 1)


def _node_inputs(modifier: bpy.types.Modifier) -> list[tuple[str, Any]]:
    custom = modifier.type == "NODES" and not hasattr(modifier, "properties")
    return sorted(modifier.items()) if custom else []


def _sockets(node: bpy.types.Node) -> list[bpy.types.NodeSocket]:
    holders = node.inputs or node.outputs
    return [socket for socket in holders if hasattr(socket, "default_value")]


def _named_by(struct: Any) -> list[bpy.types.ID]:
    pointers = (prop for prop in _own_properties(struct) if prop.type == "POINTER")
    return _followed(getattr(struct, prop.identifier) for prop in pointers)


def _followed(values: Iterable[Any]) -> list[bpy.types.ID]:
    kinds = tuple(getattr(bpy.types, name) for name in _FOLLOWED)
    return [value for value in values if isinstance(value, kinds)]


def _of_shape(block: bpy.types.ID) -> Iterator[tuple[bpy.types.ID, bool]]:
    named: list[bpy.types.ID] = []
    if isinstance(block, bpy.types.Object):
        named = list(filter(None, (block.data, mesh_inputs.instanced(block))))
        for modifier in mesh_inputs.modifiers(block):
            targets = [target for part in _parts(modifier) for target in _named_by(part)]
            for target in targets + _followed(value for _, value in _node_inputs(modifier)):
                is_object = isinstance(target, bpy.types.Object)
                yield target, not (is_object and modifier.type in _PLACE_ONLY)
        if any(modifier.type in _PHYSICS for modifier in mesh_inputs.modifiers(block)):
            yield from _obstacles(block)
    elif isinstance(block, bpy.types.Collection):
        named = list(block.all_objects)
    elif isinstance(block, bpy.types.NodeTree):
        for node in sorted(block.nodes, key=lambda node: node.name):
            named += _named_by(node) + _followed(s.default_value for s in _sockets(node))
    elif isinstance(block, bpy.types.Curve | bpy.types.Curves | bpy.types.Texture):
        named = _named_by(block)
    yield from ((target, True) for target in named)
    if keys := getattr(block, "shape_keys", None):
        yield keys, True


def _obstacles(obj: bpy.types.Object) -> Iterator[tuple[bpy.types.Object, bool]]:
    for scene in obj.users_scene:
        for other in scene.objects:
            solid = any(modifier.type == "COLLISION" for modifier in other.modifiers)
            if other != obj and (solid or dependencies.is_field(other)):
                yield other, solid and not playback.modifier_of(other)


def _mesh_closure(objects: Iterable[bpy.types.Object]) -> dict[bpy.types.ID, bool]:
    found: dict[bpy.types.ID, bool] = {}
    waiting, peers = [(obj, True) for obj in objects], dependencies.rigid_peers()
    for block, shape in waiting:
        if block not in found or shape > found[block]:
            found[block] = shape
            waiting += [*_direct(block, False, peers), *(_of_shape(block) if shape else ())]
    return found


def _motion(obj: bpy.types.Object) -> list[Any]:
    path = simulation.stored(obj).path
    gone = bool(simulation.deleted_target(obj, simulation.kind_of(obj).settings["path"]))
    return [
        *requests.describe_clips(obj),
        *_standing(obj),
        gone or (path and list(_path(path, obj))),
        constraints.describe(obj),
        list(map(transplants.of, transplants.rows(obj))),
    ]


def _standing(obj: bpy.types.Object) -> Iterator[Any]:
    moving = object_transform.moving_curves(obj)
    for curve in moving:
        yield from _animation_curve(curve)
    yield bool(moving) or (np.array(obj.matrix_basis).round(6) + 0.0).tolist()
    yield obj.parent and (obj.parent_bone, np.array(obj.matrix_parent_inverse).tolist())
    for constraint in obj.constraints:
        yield constraint.type, *stored_values(constraint, _animated_channels(obj))


def _path(path: bpy.types.Object, but: bpy.types.Object) -> Iterator[Any]:
    for block, shape in _closure([path], shape=True).items():
        keyed = any("points[" in name for name, _ in _animated_channels(block))
        if keyed or isinstance(block, bpy.types.Key | bpy.types.Lattice):
            yield from _stored_shape(block)
        elif block != but:
            yield from _stored_block(block, shape)
    for spline in getattr(path.data, "splines", ()):
        yield spline.type, spline.use_endpoint_u, spline.use_bezier_u
