"""A double: a copy of a character, in a collection of its own, that stands in for one agent.

It shares its bones and its meshes with the character, as a linked duplicate does.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy
from mathutils import Matrix

from ...base import compat, dependencies, digests
from ...base.placement import world_matrix
from ...characters import mannequin, rig, transforms
from ...nodes.unused import remove_unused
from ...scene import simulation
from . import bodies, materials

_VISIBILITY = ("hide_render", "hide_viewport")
_OF_OBJECT = (
    *("location", "rotation_euler", "rotation_quaternion", "scale", "color", "pass_index"),
    *("delta_location", "delta_rotation_euler", "delta_scale", "parent_bone", "is_holdout"),
    *("is_shadow_catcher", "visible_camera", "visible_shadow", *_VISIBILITY),
)


def new_armature(
    character: bpy.types.Object, name: str, size: float, collection: bpy.types.Collection
) -> bpy.types.Object:
    """Add a copy of a character's armature, at the origin and `size` times as large.

    It keeps its bones' constraints and drivers, but no clips, simulation, parent or keys.
    """
    armature = character.copy()
    armature.name, armature.parent = name, None
    armature.constraints.clear()
    for prop in armature.bl_rna.properties:
        if prop.identifier.startswith("procanim"):
            armature.property_unset(prop.identifier)
    if animation := armature.animation_data:
        animation.use_tweak_mode, animation.action = False, None
        animation.action_influence, animation.action_blend_type = 1, "REPLACE"
        for track in list(animation.nla_tracks):
            animation.nla_tracks.remove(track)
        for driver in [each for each in animation.drivers if "pose.bones" not in each.data_path]:
            animation.drivers.remove(driver)
    if armature.data.pose_position == "REST":
        armature.data = armature.data.copy()
        armature.data.pose_position = "POSE"
    armature.hide_render = armature.hide_viewport = armature.hide_select = False
    armature.delta_location, armature.delta_scale = (0, 0, 0), (1, 1, 1)
    armature.delta_rotation_euler, armature.delta_rotation_quaternion = (0, 0, 0), (1, 0, 0, 0)
    armature.matrix_basis = (world_matrix(character).to_3x3() * size).to_4x4()
    collection.objects.link(armature)
    bpy.context.view_layer.update()  # A rig that was never in a scene has no pose before.
    for bone in armature.pose.bones:
        transforms.put(bone, transforms.AT_REST)
    skeleton = rig.skeleton_of(character)
    for joint in skeleton.roles.values():  # These would override the keys.
        for constraint in armature.pose.bones[skeleton.names[joint]].constraints:
            constraint.enabled = False
    return armature


def dress(
    armature: bpy.types.Object, character: bpy.types.Object, agent: int, variation: float
) -> list[bpy.types.Object]:
    """Give an armature copies of a character's meshes and props, in an agent's colour."""
    parts, to_armature = bodies.parts(character), world_matrix(character).inverted_safe()
    copies = []
    for part in parts:
        bone, matrix = bodies.carried(part, character) or ("", to_armature @ world_matrix(part))
        copy = part.copy()
        copy.name = f"{armature.name} {part.name}"
        copy.animation_data_clear()
        copy.constraints.clear()
        copy.hide_render = copy.hide_viewport = copy.hide_select = False
        is_skin = part.parent == character and part.parent_type == "ARMATURE"
        copy.parent = armature
        copy.parent_type = "BONE" if bone else "ARMATURE" if is_skin else "OBJECT"
        copy.parent_bone, copy.matrix_parent_inverse = bone, Matrix()
        if bone and not (own := armature.data.bones[bone]).use_relative_parent:
            matrix = (own.matrix_local @ Matrix.Translation((0, own.length, 0))).inverted() @ matrix
        copy.matrix_basis = matrix
        for modifier in copy.modifiers:
            if getattr(modifier, "object", None) == character:
                modifier.object = armature
        armature.users_collection[0].objects.link(copy)
        copies.append(copy)
    if not copies:
        copies.append(mannequin.add(armature))
    animal = materials.is_animal(character)
    for copy in copies:
        materials.color_as_agent(copy, agent, variation, animal)
    return copies


def hide_before(armature: bpy.types.Object, frame: int | None) -> None:
    """Key a double's meshes to show from a frame on, or always."""
    for part in armature.children:
        if materials.TINT not in part:
            continue
        for curve in compat.fcurves(part):
            if curve.data_path in _VISIBILITY:
                curve.keyframe_points.clear()
                setattr(part, curve.data_path, False)
        if frame is None:
            continue
        for name in _VISIBILITY:
            curve = compat.ensure_fcurve(part, name, 0)
            for time, value in ((frame - 1, 1), (frame, 0)):
                curve.keyframe_points.insert(time, value).interpolation = "CONSTANT"


def keys_digest(action: bpy.types.Action) -> str:
    markers = [(marker.name, marker.frame) for marker in action.pose_markers]
    return digests.digest([*map(digests.keys_digest, compat.action_fcurves(action)), markers])


def _describe(obj: bpy.types.Object) -> Iterator[Any]:
    curves, animation = compat.fcurves(obj), obj.animation_data
    keyed = {(curve.data_path, curve.array_index) for curve in curves}
    yield obj.name, obj.parent and obj.parent.name, len(obj.users_collection)
    # Merely drawing an add-on's panel stores an empty group.
    yield sorted(key for key, value in obj.items() if not hasattr(value, "keys") or len(value))
    yield simulation.is_simulation(obj)
    yield obj.data and obj.data.name
    yield from digests.stored_values(obj, keyed, _OF_OBJECT)
    yield len(obj.constraints), len(obj.vertex_groups), len(dependencies.drivers(obj))
    yield animation and len(animation.nla_tracks)
    yield animation and animation.action and (animation.action.name, keys_digest(animation.action))
    for modifier in obj.modifiers:
        yield modifier.type, *digests.stored_values(modifier, keyed)
    for slot in obj.material_slots:
        yield slot.link, slot.link == "OBJECT" and materials.describe(slot.material)
    for bone in obj.pose.bones if obj.pose else ():
        yield len(bone.constraints), bone.rotation_mode, bool(bone.custom_shape), len(bone.keys())
        channels = ("location", "rotation_quaternion", "scale")
        yield from digests.stored_values(bone, keyed, channels)


def state(collection: bpy.types.Collection) -> str:
    """Return a digest of a double that changes when the artist edits it, but not as it plays."""
    objects = sorted(collection.all_objects, key=lambda obj: obj.name)
    return digests.digest([len(collection.children), *(list(_describe(obj)) for obj in objects)])


def is_needed(collection: bpy.types.Collection) -> bool:
    """Return whether anything else refers to a double, such as a child or a constraint."""
    own = set(collection.all_objects)
    users = set().union(*bpy.data.user_map(subset=own).values()) - own - {collection}
    return any(not isinstance(user, bpy.types.Scene) for user in users)


def delete(collection: bpy.types.Collection) -> None:
    """Delete a double, and what only it uses."""
    objects = list(collection.all_objects)
    used = [obj.data for obj in objects if obj.data and obj.data.users == 1]
    used += [obj.animation_data.action for obj in objects if obj.animation_data]
    used += [s.material for obj in objects for s in obj.material_slots if s.link == "OBJECT"]
    bpy.data.batch_remove([*objects, collection])
    remove_unused(set(filter(None, used)))
