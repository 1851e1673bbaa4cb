"""Blends an armature between its rest pose and another, by turning each bone about its parent."""

from __future__ import annotations

import math

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..base.scratch import Helpers, go_to

#: Times the rig's size squared: a smaller spread of its joints across Z counts as none.
_UPRIGHT = 1e-3


class PoseBlend:
    """The way from a rig's rest pose to its pose at a frame.

    With `in_place`, every blend stands where that pose does, faces its way and has its lowest bone
    as high. Else a character whose root is far from the armature's origin would have to fly there.
    """

    def __init__(self, rig: Object, frame: int, in_place: bool, helpers: Helpers) -> None:
        # Bones are evaluated only for something that they deform, as all do by envelopes.
        watcher = bpy.data.objects.new("ProcAnim Proxy", helpers.keep(bpy.data.meshes.new("Proxy")))
        skin = helpers.link(watcher).modifiers.new("Pose", "ARMATURE")
        skin.object, skin.use_bone_envelopes = rig, True
        posed = rig.evaluated_get(go_to(helpers.scene, frame))
        watcher.modifiers.clear()
        self._world, self._basis = posed.matrix_world.copy(), posed.matrix_basis.copy()
        self._bones = sorted(rig.data.bones, key=lambda bone: len(bone.parent_recursive))
        pose = {bone.name: bone.matrix.copy() for bone in posed.pose.bones}
        self._locals = [_converted(b, pose[b.name], pose, invert=True) for b in self._bones]
        # A root often stays behind, at the origin.
        limbs = [bone.name for bone in self._bones if bone.use_deform and bone.parent]
        self._limbs = (limbs or list(pose)) if in_place else []
        self._joints = self._joints_of(pose)

    def apply(self, copy: Object, fraction: float) -> None:
        """Pose a copy of the rig, this fraction of the way from rest."""
        pose: dict[str, Matrix] = {}
        for bone, local in zip(self._bones, self._locals, strict=True):
            pose[bone.name] = _converted(bone, Matrix.Identity(4).lerp(local, fraction), pose)
        if self._limbs:
            shift = self._world.inverted_safe() @ self._placement(pose) @ self._world
            pose = {name: shift @ matrix for name, matrix in pose.items()}
        copy.matrix_basis = self._basis
        for bone in self._bones:
            local = _converted(bone, pose[bone.name], pose, invert=True)
            copy.pose.bones[bone.name].matrix_basis = local

    def _joints_of(self, pose: dict[str, Matrix]) -> np.ndarray:
        return np.array([self._world @ pose[name].translation for name in self._limbs])

    def _placement(self, pose: dict[str, Matrix]) -> Matrix:
        """Return the turn about Z and the move that best bring a pose to the final one."""
        now, final = self._joints_of(pose), self._joints
        a, b = ((each - each.mean(axis=0)) @ (1, 1j, 0) for each in (now, final))
        # Joints in an upright line have no heading, and are not turned.
        agreement = np.vdot(a, b) + _UPRIGHT * np.ptp(final, axis=0).max() ** 2
        matrix = Matrix.Rotation(math.atan2(agreement.imag, agreement.real), 4, "Z")
        move = final.mean(axis=0) - np.array(matrix.to_3x3()) @ now.mean(axis=0)
        matrix.translation = (*move[:2], final[:, 2].min() - now[:, 2].min())
        return matrix


def _converted(
    bone: bpy.types.Bone, matrix: Matrix, pose: dict[str, Matrix], invert: bool = False
) -> Matrix:
    """Return a bone's matrix in the armature's space from its own, or with `invert` the reverse."""
    parent = {}
    if bone.parent:
        parent = {
            "parent_matrix": pose[bone.parent.name],
            "parent_matrix_local": bone.parent.matrix_local,
        }
    return bone.convert_local_to_pose(matrix, bone.matrix_local, invert=invert, **parent)
