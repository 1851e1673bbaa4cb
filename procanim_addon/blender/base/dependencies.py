"""Finds what objects depend on, through parents, constraints, modifiers, drivers and keys."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from . import compat, driver_scripts, rna

#: Prefixes of the data paths of an object's own transform.
TRANSFORM_PATHS = ("location", "rotation_", "scale", "delta_")
#: Prefixes of the types of constraint and modifier that use only their targets' transforms.
_TRANSFORM_ONLY = (
    *("ACTION", "ARMATURE", "CHILD_OF", "COPY_", "DAMPED_TRACK", "FLOOR", "IK", "LIMIT_"),
    *("LOCKED_TRACK", "MAINTAIN_VOLUME", "PIVOT", "STRETCH_TO", "TRACK_TO", "TRANSFORM"),
    *("CAST", "DISPLACE", "HOOK", "MIRROR", "SCREW", "SIMPLE_DEFORM", "WARP", "WAVE"),
)


def drivers(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    animation = getattr(block, "animation_data", None)
    return list(animation.drivers) if animation else []


def all_drivers() -> Iterator[bpy.types.FCurve]:
    """Return every driver in the file, including those in embedded node trees."""
    blocks = list(bpy.data.user_map())
    blocks += filter(None, [getattr(block, "node_tree", None) for block in blocks])
    return (curve for block in blocks for curve in drivers(block))


def driven_by(block: bpy.types.ID, path: str) -> bpy.types.ID | None:
    """Return the data-block that the first variable of a property's driver reads, if any."""
    curve = block.animation_data and block.animation_data.drivers.find(path)
    return curve.driver.variables[0].targets[0].id if curve and curve.driver.variables else None


def nla_tracks(animation: bpy.types.AnimData) -> list[bpy.types.NlaTrack]:
    """Return the NLA tracks that play. A solo track plays even if it is muted."""
    tracks = list(animation.nla_tracks) if animation.use_nla else []
    return [track for track in tracks if track.is_solo] or [t for t in tracks if not t.mute]


def nla_strips(block: bpy.types.ID) -> list[bpy.types.NlaStrip]:
    """Return the strips of the tracks that play, including those inside meta strips."""
    animation = getattr(block, "animation_data", None)
    strips = [s for track in nla_tracks(animation) for s in track.strips] if animation else []
    for strip in strips:
        strips += strip.strips
    return strips


def keyed_curves(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    """Return the F-curves of a data-block's action and NLA strips."""
    strips = nla_strips(block)
    in_strips = [curve for strip in strips for curve in compat.action_fcurves(strip.action, strip)]
    return compat.fcurves(block) + in_strips


def plays(curve: bpy.types.FCurve) -> bool:
    """Return whether Blender writes the curve's value over that of its property."""
    is_muted = curve.mute or (curve.group and curve.group.mute)
    return not is_muted and bool(curve.driver or (curve.is_valid and not curve.is_empty))


def playing_curves(block: bpy.types.ID) -> list[tuple[Any, bpy.types.FCurve]]:
    """Return (NLA strip or None, F-curve) for each keyed curve and driver that plays."""
    return [(strip, curve) for strip, curve in _curves(block) if plays(curve)]


def _curves(block: bpy.types.ID) -> Iterator[tuple[Any, bpy.types.FCurve]]:
    if getattr(block, "animation_data", None):
        yield from ((None, curve) for curve in compat.fcurves(block) + drivers(block))
        for strip in nla_strips(block):
            yield from ((strip, curve) for curve in compat.action_fcurves(strip.action, strip))


def animated_channels(block: bpy.types.ID) -> set[tuple[str, int]]:
    """Return the (data path, index) of each channel that keys or a driver animate."""
    return {(curve.data_path, curve.array_index) for _, curve in playing_curves(block)}


def is_animated(block: bpy.types.ID, data_path: str) -> bool:
    """Return whether a property is keyed or driven. `data_path` may end in an index."""
    channels = animated_channels(block)
    return any(data_path in (path, f"{path}[{index}]") for path, index in channels)


def driver_targets(curve: bpy.types.FCurve) -> Iterator[tuple[Any, Any]]:
    """Yield (variable, target) for each target of a driver."""
    for variable in curve.driver.variables:
        for target in variable.targets:
            yield variable, target


def constraints(obj: bpy.types.Object) -> list[bpy.types.Constraint]:
    """Return the constraints of an object and of its bones."""
    bones = obj.pose.bones if obj.pose else ()
    return [*obj.constraints, *(constraint for bone in bones for constraint in bone.constraints)]


def reads_shape(holder: Any, target: bpy.types.Object) -> bool:
    """Return whether `holder` may use the geometry of `target`, and not only its transform."""
    if isinstance(holder, bpy.types.Object):
        on_path = target.type == "CURVE" and target.data.use_path
        return target != holder.parent or on_path or holder.parent_type not in ("OBJECT", "BONE")
    if isinstance(holder, bpy.types.Constraint | bpy.types.ConstraintTarget):
        on_group = target.type in ("MESH", "LATTICE") and bool(getattr(holder, "subtarget", ""))
        return on_group or not getattr(holder, "type", "ARMATURE").startswith(_TRANSFORM_ONLY)
    if isinstance(holder, bpy.types.Modifier):
        return holder.type == "ARMATURE" or not holder.type.startswith(_TRANSFORM_ONLY)
    return holder is not None


def named_by(struct: Any) -> Iterator[tuple[bpy.types.ID, bool]]:
    """Yield each data-block that a struct points to, and whether its geometry matters."""
    for part, target in rna.named(struct):
        if isinstance(target, bpy.types.Object):
            yield target, reads_shape(part, target)
        elif not isinstance(target, bpy.types.Material):
            yield target, True


def direct(block: bpy.types.ID, shape: bool) -> Iterator[tuple[bpy.types.ID, bool]]:
    """Yield each direct dependency of a data-block, and whether its geometry matters.

    With `shape`, the dependencies of the data-block's own geometry are included.
    """
    for curve in drivers(block):
        for _, target in driver_targets(curve):
            if target.id:
                yield target.id, False
                # A path can lead on to another data-block, such as an object's shape keys.
                found = rna.resolve(target.id, target.data_path)
                if found and found[0].id_data != target.id:
                    yield found[0].id_data, False
    if keys := getattr(block, "shape_keys", None):
        yield keys, False
    if not isinstance(block, bpy.types.Object):
        return
    if block.parent:
        deforms = block.parent_type in ("LATTICE", "ARMATURE")  # That does not move its origin.
        yield block.parent, reads_shape(block, block.parent) and not deforms
    for constraint in constraints(block):
        yield from named_by(constraint)
    if block.data and (shape or block.type == "ARMATURE"):
        yield block.data, False
    for modifier in block.modifiers if shape else ():
        yield from named_by(modifier)


def rigid_peers() -> list[bpy.types.Object]:
    """Return the objects that may move a rigid body: all rigid bodies and their constraints."""
    return [obj for obj in bpy.data.objects if obj.rigid_body or obj.rigid_body_constraint]


def closure(
    objects: Iterable[bpy.types.Object], shape: bool = False, peers: bool = True
) -> dict[bpy.types.ID, bool]:
    """Return all that the objects depend on, in a stable order, and whether its geometry matters.

    With `peers` off, a rigid body does not bring in all the other rigid bodies.
    """
    found: dict[bpy.types.ID, bool] = {}
    waiting = [(obj, shape) for obj in objects]
    for block, needs_shape in waiting:
        if block not in found or needs_shape > found[block]:
            found[block] = needs_shape
            waiting.extend(direct(block, needs_shape))
            if peers and has_rigid_bodies([block]):
                waiting += ((other, False) for other in rigid_peers())
                peers = False
    return found


def changes(block: bpy.types.ID) -> bool:
    """Return whether a data-block may differ between frames, leaving its dependencies aside."""
    return bool(
        any(plays(curve) for _, curve in _curves(block))
        or getattr(block, "rigid_body", None)
        or isinstance(block, bpy.types.CacheFile | bpy.types.MovieClip)
        or getattr(block, "is_sequence", False)
        or (isinstance(block, bpy.types.Image) and block.source in ("MOVIE", "SEQUENCE"))
        or (isinstance(block, bpy.types.Object) and constraints(block))
    )


def can_move(obj: bpy.types.Object) -> bool:
    """Return False only if the object is sure to have the same transform at every frame."""
    return any(shape or changes(block) for block, shape in closure([obj], peers=False).items())


def is_field(obj: bpy.types.Object) -> bool:
    """Return whether an object is a force field."""
    return bool(obj.field and obj.field.type != "NONE")


def has_rigid_bodies(blocks: Iterable[bpy.types.ID]) -> bool:
    return any(getattr(block, "rigid_body", None) for block in blocks)


def has_opaque_driver(block: bpy.types.ID) -> bool:
    """Return whether one of a data-block's drivers may read data other than its variables."""
    sources = (code for curve in drivers(block) for code in driver_scripts.sources(curve.driver))
    return any(word in code for code in sources for word in ("bpy.", "depsgraph"))


def _reads_its_scene(block: bpy.types.ID) -> bool:
    if isinstance(block, bpy.types.NodeTree):
        return any(node.bl_idname == "GeometryNodeInputActiveCamera" for node in block.nodes)
    is_object = isinstance(block, bpy.types.Object)
    if is_object and block.type == "META":  # Its surface is made of all the scene's metaballs.
        return True
    return is_object and any(hasattr(c, "use_active_clip") for c in constraints(block))


def needs_real_scene(blocks: dict[bpy.types.ID, bool]) -> bool:
    """Return whether these data-blocks would silently evaluate wrongly in a scratch scene."""
    if has_rigid_bodies(blocks) or any(isinstance(block, bpy.types.Scene) for block in blocks):
        return True
    if any(map(has_opaque_driver, blocks)) or any(map(_reads_its_scene, blocks)):
        return True
    return any(
        variable.type == "CONTEXT_PROP"
        for block in blocks
        for curve in drivers(block)
        for variable in curve.driver.variables
    )
