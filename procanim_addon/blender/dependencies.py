"""Walks everything that decides where some objects are: parents, constraints, drivers and keys."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from . import compat

#: How the data paths of an object's own transform start.
PLACING = ("location", "rotation_", "scale", "delta_")
_GEOMETRIC_CONSTRAINTS = {
    "FOLLOW_PATH",
    "CLAMP_TO",
    "SPLINE_IK",
    "SHRINKWRAP",
    "GEOMETRY_ATTRIBUTE",
}


def drivers(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    animation = getattr(block, "animation_data", None)
    return list(animation.drivers) if animation else []


def driven_by(block: bpy.types.ID, path: str) -> bpy.types.ID | None:
    """What the first variable of a property's driver reads."""
    curve = block.animation_data and block.animation_data.drivers.find(path)
    return curve.driver.variables[0].targets[0].id if curve and curve.driver.variables else None


def nla_strips(block: bpy.types.ID) -> list[bpy.types.NlaStrip]:
    animation = getattr(block, "animation_data", None)
    tracks = animation.nla_tracks if animation else ()
    return [strip for track in tracks if not track.mute for strip in track.strips]


def keyed_curves(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    """The F-curves of a data-block's action and NLA strips."""
    strips = nla_strips(block)
    in_strips = [curve for strip in strips for curve in compat.action_fcurves(strip.action, strip)]
    return compat.fcurves(block) + in_strips


def animated_channels(block: bpy.types.ID) -> set[tuple[str, int]]:
    curves = keyed_curves(block) + drivers(block)
    return {(curve.data_path, curve.array_index) for curve in curves if not curve.mute}


def is_animated(block: bpy.types.ID, data_path: str) -> bool:
    """Whether one number is keyed or driven. Its path may end in an index."""
    channels = animated_channels(block)
    return any(data_path in (path, f"{path}[{index}]") for path, index in channels)


def driver_targets(curve: bpy.types.FCurve) -> Iterator[tuple[Any, Any]]:
    for variable in curve.driver.variables:
        for target in variable.targets:
            yield variable, target


def constraints(obj: bpy.types.Object) -> list[bpy.types.Constraint]:
    bones = obj.pose.bones if obj.pose else ()
    return [*obj.constraints, *(constraint for bone in bones for constraint in bone.constraints)]


def _objects_named_by(struct: Any) -> Iterator[bpy.types.Object]:
    for prop in struct.bl_rna.properties:
        is_object = prop.type == "POINTER" and prop.fixed_type.identifier == "Object"
        if is_object and (target := getattr(struct, prop.identifier)):
            yield target


def direct(block: bpy.types.ID, shape: bool) -> Iterator[tuple[bpy.types.ID, bool]]:
    for curve in drivers(block):
        for _, target in driver_targets(curve):
            if target.id:
                yield target.id, False
    if keys := getattr(block, "shape_keys", None):
        yield keys, False
    if not isinstance(block, bpy.types.Object):
        return
    if block.parent:
        on_path = block.parent.type == "CURVE" and block.parent.data.use_path
        yield block.parent, on_path or block.parent_type.startswith("VERTEX")
    for constraint in constraints(block):
        for part in (constraint, *getattr(constraint, "targets", ())):
            for target in _objects_named_by(part):
                on_group = target.type == "MESH" and bool(getattr(part, "subtarget", ""))
                yield target, on_group or constraint.type in _GEOMETRIC_CONSTRAINTS
    if block.rigid_body:
        for other in bpy.data.objects:
            if other.rigid_body or other.rigid_body_constraint:
                yield other, False
    if shape and block.data:
        yield block.data, False
        for modifier in block.modifiers:
            for target in _objects_named_by(modifier):
                yield target, True


def closure(objects: Iterable[bpy.types.Object], shape: bool = False) -> dict[bpy.types.ID, bool]:
    """All that the objects depend on, in a stable order, and for each whether its shape matters."""
    found: dict[bpy.types.ID, bool] = {}
    waiting = [(obj, shape) for obj in objects]
    for block, needs_shape in waiting:
        if block not in found or needs_shape > found[block]:
            found[block] = needs_shape
            waiting.extend(direct(block, needs_shape))
    return found


def changes(block: bpy.types.ID) -> bool:
    """Whether a data-block may differ between frames, whatever it depends on."""
    return bool(
        animated_channels(block)
        or getattr(block, "rigid_body", None)
        or isinstance(block, bpy.types.CacheFile)
        or (isinstance(block, bpy.types.Image) and block.source in ("MOVIE", "SEQUENCE"))
        or (isinstance(block, bpy.types.Object) and constraints(block))
    )


def can_move(obj: bpy.types.Object) -> bool:
    """False only if the object is sure to be in the same place at every frame."""
    return any(shape or changes(block) for block, shape in closure([obj]).items())


def is_field(obj: bpy.types.Object) -> bool:
    return bool(obj.field and obj.field.type != "NONE")


def has_rigid_bodies(blocks: Iterable[bpy.types.ID]) -> bool:
    return any(getattr(block, "rigid_body", None) for block in blocks)


def names_by_script(block: bpy.types.ID) -> bool:
    """Whether one of its drivers may read data that is not among its variables."""
    expressions = (curve.driver.expression for curve in drivers(block))
    return any(word in text for text in expressions for word in ("bpy.", "depsgraph"))


def needs_real_scene(blocks: dict[bpy.types.ID, bool]) -> bool:
    """Whether these would come out wrong, silently, in a scene of their own."""
    if has_rigid_bodies(blocks) or any(isinstance(block, bpy.types.Scene) for block in blocks):
        return True
    return any(map(names_by_script, blocks)) or any(
        variable.type == "CONTEXT_PROP"
        for block in blocks
        for curve in drivers(block)
        for variable in curve.driver.variables
    )
