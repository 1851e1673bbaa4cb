"""Plain values that stand for what a data-block stores, whatever the current frame.

They go into fingerprints, which are kept with bakes: a change here marks those out of date.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from . import dependencies
from .bulk import column
from .curves import columns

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


def digest(parts: Any) -> str:
    """Of plain values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stored_block(block: bpy.types.ID, shape: bool, looks: tuple[str, ...] = ()) -> Iterator[Any]:
    """What decides where things are. Keys on the data paths in `looks` do not count."""
    animated = dependencies.animated_channels(block)
    for curve in dependencies.keyed_curves(block) + dependencies.drivers(block):
        if (shape or not curve.data_path.startswith(_LOOK_PATHS)) and curve.data_path not in looks:
            yield from animation_curve(curve)
    if dependencies.nla_strips(block):
        yield from stored_values(block.animation_data, animated, _NLA)
    for strip in dependencies.nla_strips(block):
        yield from stored_values(strip, set(), skip=("strip_time", "influence"))
    if isinstance(block, bpy.types.Object):
        yield from _object(block, shape, animated)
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


def _object(obj: bpy.types.Object, shape: bool, animated: Channels) -> Iterator[Any]:
    yield from stored_values(obj, animated, _TRANSFORM)
    yield obj.parent and np.array(obj.matrix_parent_inverse).tolist()
    for bone in obj.pose.bones if obj.pose else ():
        yield np.array(bone.bone.matrix_local).tolist(), *stored_values(bone, animated, _TRANSFORM)
    for struct in (*dependencies.constraints(obj), *(obj.modifiers if shape else ())):
        yield struct.type, *stored_values(struct, animated)
    if obj.rigid_body:
        yield from stored_values(obj.rigid_body, animated)


def stored_values(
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


def bulk(items: Any, name: str, width: int, dtype: type = np.float32) -> str:
    return _hashed(column(items, name, dtype, width))


def _hashed(values: np.ndarray) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()


def keys_digest(curve: bpy.types.FCurve) -> list[Any]:
    return [
        *(curve.data_path, curve.array_index, curve.mute, curve.extrapolation),
        *(_hashed(columns.read(curve, name)) for name in ("co", "handle_left", "handle_right")),
        *(_hashed(columns.read(curve, n).astype(np.int32)) for n in ("interpolation", "easing")),
        bulk(curve.sampled_points, "co", 2),
        *((modifier.type, *stored_values(modifier, set())) for modifier in curve.modifiers),
    ]


def animation_curve(curve: bpy.types.FCurve) -> Iterator[Any]:
    yield keys_digest(curve)
    if not curve.driver:
        return
    yield curve.driver.type, curve.driver.expression
    for variable, target in dependencies.driver_targets(curve):
        yield variable.name, variable.type, *stored_values(target, set())
        source = bpy.context.scene if variable.type == "CONTEXT_PROP" else target.id
        if source and target.data_path and not target.data_path.startswith("frame_"):
            moving = {path for path, _ in dependencies.animated_channels(source)}
            if not {target.data_path, target.data_path.rpartition("[")[0]} & moving:
                try:
                    yield np.ravel(source.path_resolve(target.data_path)).astype(float).tolist()
                except (ValueError, TypeError):
                    yield None
