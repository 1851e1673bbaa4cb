"""Converts an armature to a skeleton, and a skeleton to an armature."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.characters import quaternions
from ...core.characters.importing import humanoid
from ...core.characters.skeleton import ROLES, Skeleton, bone_setting
from ..base import units
from ..base.placement import world_matrix
from ..base.scenes import scene_of
from ..scene import simulation
from .operator_scene import operator_scene


@dataclass(frozen=True, eq=False)
class Rest:
    """All of an armature's bones, parents first, in metres on the world's axes from its origin."""

    names: list[str]
    parents: np.ndarray
    heads: np.ndarray
    tails: np.ndarray
    axes: np.ndarray  # (n, 4): the rotation from each bone's own axes to the world's.
    orientation: np.ndarray  # (4,): the same for the armature.
    scale: float  # Metres in one of the armature's own units.

    def line(self, bone: int) -> list[int]:
        """Return a bone's ancestors from the root, and then the bone."""
        return [*self.line(self.parents[bone]), bone] if bone >= 0 else []


def require_armature(obj: bpy.types.Object) -> None:
    if obj.type != "ARMATURE":
        raise InputError("it is not an armature. Choose the character's armature.")


def rest_of(obj: bpy.types.Object) -> Rest:
    """Read an armature's rest pose. Raise InputError unless its scale is uniform and positive."""
    require_armature(obj)
    matrix = world_matrix(obj).to_3x3()
    linear = np.array(matrix, float) * units.of(obj)
    scales = np.linalg.svd(linear, compute_uv=False) if np.isfinite(linear).all() else np.zeros(3)
    if not scales[2] > 0.999 * scales[0] or np.linalg.det(linear) <= 0:
        raise InputError(
            "its scale, with that of its parents, is uneven, negative or zero. Give it one "
            "positive scale on all axes, or use Object > Apply > Scale."
        )
    bones = obj.data.bones[:]
    names = [bone.name for bone in bones]
    indices = {name: index for index, name in enumerate(names)}
    orientation = quaternions.unit(np.array(matrix.to_quaternion(), float))
    own_axes = np.reshape([bone.matrix_local.to_quaternion() for bone in bones], (-1, 4))
    return Rest(
        names,
        np.array([indices[bone.parent.name] if bone.parent else -1 for bone in bones], int),
        np.reshape([bone.head_local for bone in bones], (-1, 3)) @ linear.T,
        np.reshape([bone.tail_local for bone in bones], (-1, 3)) @ linear.T,
        quaternions.product(orientation, quaternions.unit(own_axes)),
        orientation,
        float(scales.mean()),
    )


def overrides_of(obj: bpy.types.Object) -> dict[str, str]:
    """Return the bones that a motion simulation's settings name, by role."""
    if not simulation.is_kind(obj, "motion"):
        return {}
    return {role: getattr(obj.procanim.motion, bone_setting(role)) for role in ROLES}


def skeleton_of(obj: bpy.types.Object, overrides: dict[str, str] | None = None) -> Skeleton:
    """Return an armature's skeleton. `overrides` stands in for its settings.

    A foot that is parented to the root has its shin as its parent here.
    """
    rest = rest_of(obj)
    deforming = [bone.use_deform for bone in obj.data.bones]
    parents = humanoid.with_feet_joined(rest.names, rest.parents, rest.heads, rest.tails, deforming)
    bones = (rest.names, parents, rest.heads, rest.tails)
    roles = humanoid.find_roles(
        *bones,
        overrides_of(obj) if overrides is None else overrides,
        deforming,
    )
    return humanoid.skeleton_from(*bones, roles)


def notices(obj: bpy.types.Object, skeleton: Skeleton) -> Iterator[str]:
    """Yield a sentence if bone constraints would override the baked keys."""
    bones = (obj.pose.bones[skeleton.names[bone]] for bone in skeleton.roles.values())
    held = [b.name for b in bones if any(c.enabled and c.influence for c in b.constraints)]
    if held:
        yield (
            f"Constraints on '{held[0]}' override its keys. Switch the rig to FK, or turn them off."
        )


def new_rig(skeleton: Skeleton, name: str, collection: bpy.types.Collection) -> bpy.types.Object:
    """Add an armature at the origin. The selection and the mode stay as they are."""
    obj = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    unit = units.scale(bpy.context.scene)
    shortest = 0.01 * skeleton.size / unit  # Blender drops a bone of no length.
    with operator_scene() as scene:
        scene.collection.objects.link(obj)
        scene.view_layers[0].objects.active = obj
        bpy.ops.object.mode_set(mode="EDIT")
        made: list[bpy.types.EditBone] = []
        for index, parent in enumerate(skeleton.parents):
            bone = obj.data.edit_bones.new(skeleton.names[index])
            head, tail = skeleton.heads[index] / unit, skeleton.tails[index] / unit
            is_short = np.linalg.norm(tail - head) < shortest / 10
            bone.head, bone.tail = head, head + shortest * quaternions.UP if is_short else tail
            bone.parent = made[parent] if parent >= 0 else None
            made.append(bone)
        bpy.ops.object.mode_set(mode="OBJECT")
    collection.objects.link(obj)
    return obj


def give_bones(obj: bpy.types.Object, skeleton: Skeleton) -> None:
    """Give a skeleton's bones to an armature that has none."""
    made, empty = new_rig(skeleton, obj.name, scene_of(obj).collection), obj.data
    # They stand upright at their own size, however the object is turned or scaled.
    to_world = world_matrix(obj).to_3x3() * (units.of(obj) / units.scale(bpy.context.scene))
    made.data.transform(to_world.inverted().to_4x4())
    obj.data = made.data
    bpy.data.objects.remove(made)
    if not empty.users:
        bpy.data.armatures.remove(empty)
    obj.data.name = obj.name
