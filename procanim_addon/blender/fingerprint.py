"""A cheap digest of a simulation's inputs, which tells whether its bake is out of date.

It reads stored values and keys and evaluates nothing, so a panel can ask for it. It does not
change with the current frame or with names.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from . import adapters, dependencies, simulation

Channels = set[tuple[str, int]]

_TRANSFORM = (
    *("location", "rotation_mode", "rotation_euler", "rotation_quaternion", "rotation_axis_angle"),
    *("scale", "delta_location", "delta_rotation_euler", "delta_rotation_quaternion"),
    *("delta_scale", "parent_type", "parent_bone", "parent_vertices"),
)
_NLA = ("use_nla", "action_influence", "action_blend_type", "action_extrapolation")
_PLAIN = ("BOOLEAN", "INT", "FLOAT", "ENUM", "STRING")
_COSMETIC = (
    "name",
    "show_",
    "is_",
    "active",
    "select",
    "use_pin",
    "open_",
    "action_slot",
    "last_slot",
)
#: Keys that change how an object looks, not where it is.
_LOOK_PATHS = ("modifiers[", "hide_", "color")


def fingerprint(obj: bpy.types.Object) -> str:
    adapter, scene = adapters.of(obj), simulation.scene_of(obj)
    keyed = {path.rpartition(".")[2] for path, _ in _own_channels(obj)}
    settings = {k: v for k, v in simulation.solver_values(obj).items() if k not in keyed}
    # Only what differs from the default, so that a release with a new setting outdates nothing.
    declared = simulation.kind_of(obj).settings
    changed = sorted((k, v) for k, v in settings.items() if _differs(v, declared[k].default))
    parts: list[Any] = [changed, simulation.frame_range(obj), simulation.frame_rate(scene)]
    parts.append(adapter.describe(obj))
    blocks = dependencies.closure([obj, *adapter.inputs(obj)])
    for block, shape in blocks.items():
        parts.extend(_block(block, shape))
    if dependencies.has_rigid_bodies(blocks) and scene.rigidbody_world:
        parts.extend([tuple(scene.gravity), *_values(scene.rigidbody_world, set())])
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _differs(value: Any, default: Any) -> bool:
    return np.float32(value) != np.float32(default) if type(value) is float else value != default


def _own_channels(obj: bpy.types.Object) -> Channels:
    return {c for c in dependencies.animated_channels(obj) if c[0].startswith("procanim.")}


def _block(block: bpy.types.ID, shape: bool) -> Iterator[Any]:
    animated = dependencies.animated_channels(block)
    for curve in dependencies.keyed_curves(block) + dependencies.drivers(block):
        if shape or not curve.data_path.startswith(_LOOK_PATHS):
            yield from _curve(curve)
    if dependencies.nla_strips(block):
        yield from _values(block.animation_data, animated, _NLA)
    for strip in dependencies.nla_strips(block):
        yield from _values(strip, set(), skip=("strip_time", "influence"))
    if isinstance(block, bpy.types.Object):
        yield from _object(block, shape, animated)
    elif isinstance(block, bpy.types.Mesh):
        yield _bulk(block.vertices, "co", 3)
    elif isinstance(block, bpy.types.Key):
        for key in block.key_blocks:
            yield from _values(key, animated, ("value", "mute"))
    elif isinstance(block, bpy.types.Curve):
        yield from _values(block, animated, ("eval_time", "path_duration", "use_path"))
        for spline in block.splines:
            yield spline.use_cyclic_u, spline.order_u, _bulk(spline.points, "co", 4)
            yield [_bulk(spline.bezier_points, n, 3) for n in ("co", "handle_left", "handle_right")]
            for points in (spline.points, spline.bezier_points):
                yield _bulk(points, "radius", 1), _bulk(points, "tilt", 1)


def _object(obj: bpy.types.Object, shape: bool, animated: Channels) -> Iterator[Any]:
    yield from _values(obj, animated, _TRANSFORM)
    yield obj.parent and np.array(obj.matrix_parent_inverse).tolist()
    for bone in obj.pose.bones if obj.pose else ():
        yield np.array(bone.bone.matrix_local).tolist(), *_values(bone, animated, _TRANSFORM)
    for struct in (*dependencies.constraints(obj), *(obj.modifiers if shape else ())):
        yield struct.type, *_values(struct, animated)
    if obj.rigid_body:
        yield from _values(obj.rigid_body, animated)


def _values(
    struct: Any, animated: Channels, names: Iterable[str] | None = None, skip: tuple[str, ...] = ()
) -> Iterator[Any]:
    """A struct's stored values, less those that are animated.

    Zeros are left out, so that an option which a later Blender adds, switched off, changes nothing.
    Its stated defaults would not do for that: they differ between versions.
    """
    properties = struct.bl_rna.properties
    for prop in properties if names is None else (properties[n] for n in names if n in properties):
        name = prop.identifier
        if prop.type not in _PLAIN or prop.is_readonly or name.startswith(_COSMETIC + skip):
            continue
        path = struct.path_from_id(name) if animated else ""
        value = getattr(struct, name)
        for index, item in enumerate(
            sorted(value) if type(value) is set else np.ravel(value).tolist()
        ):
            if item and (path, index) not in animated:
                yield name, index, item


def _bulk(items: Any, name: str, width: int, dtype: type = np.float32) -> str:
    values: np.ndarray = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return hashlib.sha256(values.tobytes()).hexdigest()


def keys_digest(curve: bpy.types.FCurve) -> list[Any]:
    keys = curve.keyframe_points
    return [
        *(curve.data_path, curve.array_index, curve.mute, curve.extrapolation),
        *(_bulk(keys, name, 2) for name in ("co", "handle_left", "handle_right")),
        *(_bulk(keys, name, 1, np.int32) for name in ("interpolation", "easing")),
        _bulk(curve.sampled_points, "co", 2),
        *((modifier.type, *_values(modifier, set())) for modifier in curve.modifiers),
    ]


def _curve(curve: bpy.types.FCurve) -> Iterator[Any]:
    yield keys_digest(curve)
    if not curve.driver:
        return
    yield curve.driver.type, curve.driver.expression
    for variable, target in dependencies.driver_targets(curve):
        yield variable.name, variable.type, *_values(target, set())
        source = bpy.context.scene if variable.type == "CONTEXT_PROP" else target.id
        if source and target.data_path and not target.data_path.startswith("frame_"):
            moving = {path for path, _ in dependencies.animated_channels(source)}
            if not {target.data_path, target.data_path.rpartition("[")[0]} & moving:
                try:
                    yield np.ravel(source.path_resolve(target.data_path)).astype(float).tolist()
                except (ValueError, TypeError):
                    yield None
