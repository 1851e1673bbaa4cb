"""A character's USD export: a UsdSkel skeleton, and the meshes that its armature moves."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....core.characters.skeleton import Skeleton
from ....core.solvers.motion import output
from ...base.scratch import helpers
from ...characters import mannequin
from ...usd import meshes
from ...usd.attributes import identifiers, set_array, set_extent
from ...usd.library import pxr
from ...usd.shading import ShadedMesh
from ...usd.source import FrameWriter, Source
from ..exporters import Exporter


class MotionExporter(Exporter):
    def define(self, source: Source) -> list[FrameWriter]:
        """Define the skeleton, its animation and its skins.

        At rest every joint has the world's axes, as in the bake, so rotations go in unchanged.
        """
        stored = source.bake.read_action()
        skeleton, performance = output.read(stored)
        origin = stored["origin"]
        joints = identifiers(list(skeleton.names))
        for bone, parent in enumerate(skeleton.parents[1:], 1):
            joints[bone] = f"{joints[parent]}/{joints[bone]}"
        offsets = skeleton.heads - skeleton.heads[skeleton.parents]
        offsets[0] = skeleton.heads[0] + origin

        root = pxr.UsdSkel.Root.Define(source.stage, source.root)
        bones = pxr.UsdSkel.Skeleton.Define(source.stage, source.path("Skeleton"))
        bones.CreateJointsAttr(joints)
        bones.CreateJointNamesAttr(list(skeleton.names))
        set_array(bones.CreateBindTransformsAttr(), _translations(skeleton.heads + origin))
        set_array(bones.CreateRestTransformsAttr(), _translations(offsets))
        animation = pxr.UsdSkel.Animation.Define(
            source.stage, bones.GetPath().AppendChild("Motion")
        )
        animation.CreateJointsAttr(joints)
        set_array(animation.CreateScalesAttr(), np.ones_like(offsets))
        binding = pxr.UsdSkel.BindingAPI.Apply(bones.GetPrim())
        binding.CreateAnimationSourceRel().AddTarget(animation.GetPath())

        bodies = [body for body in mannequin.bodies(source.obj) if not body.hide_render]
        names = identifiers(["Skeleton", *(body.name for body in bodies)])[1:]
        for name, body in zip(names, bodies, strict=True):
            _skin(source, name, body, skeleton, origin).CreateSkeletonRel().AddTarget(
                bones.GetPath()
            )

        def write(frame: int) -> None:
            row = frame - source.manifest.frame_start
            positions, orientations = (
                performance.root[row : row + 1],
                performance.rotations[row : row + 1],
            )
            set_array(
                animation.CreateTranslationsAttr(),
                np.vstack([positions + origin, offsets[1:]]),
                frame,
            )
            set_array(animation.CreateRotationsAttr(), orientations[0], frame)
            heads = skeleton.pose(positions, orientations).heads[0] + origin
            set_extent(root, heads, skeleton.leg_length / 2, frame)

        return [write]


def _translations(positions: np.ndarray) -> np.ndarray:
    """Return a 4x4 matrix for each position, in row-vector order as USD has them."""
    matrices = np.tile(np.eye(4), (len(positions), 1, 1))
    matrices[:, 3, :3] = positions
    return matrices


def _skin(
    source: Source, name: str, body: bpy.types.Object, skeleton: Skeleton, origin: np.ndarray
) -> Any:
    """Define a body's mesh at rest, with only its shading modifiers, and return its binding."""
    rig, to_world = source.obj, body.matrix_world
    carrier = body.parent_bone if body.parent == rig and body.parent_type == "BONE" else ""
    if carrier in rig.pose.bones:  # It stands where the present pose has taken it.
        bone = rig.pose.bones[carrier]
        to_rest = bone.bone.matrix_local @ bone.matrix.inverted_safe()
        to_world = rig.matrix_world @ to_rest @ rig.matrix_world.inverted_safe() @ to_world
    matrix = np.array(to_world)
    unit = source.manifest.unit_scale
    shift = (matrix[:3, 3] - rig.matrix_world.translation) * unit + origin
    with helpers(source.made.scene) as made:
        mesh = ShadedMesh(body, list(body.modifiers), body.data, made).at(
            source.manifest.frame_start
        )
        prim = meshes.define_static(
            source.stage, source.path(name), mesh, matrix[:3, :3] * unit, shift
        )

    joint_of = {bone: index for index, bone in enumerate(skeleton.names)}
    groups = {g.index: joint_of[g.name] for g in body.vertex_groups if g.name in joint_of}
    rows = [
        [(groups[g.group], g.weight) for g in vertex.groups if g.group in groups and g.weight]
        or [(joint_of.get(carrier, 0), 1.0)]
        for vertex in body.data.vertices
    ]
    influences = max(map(len, rows), default=1)
    table = np.array([row + [(0, 0.0)] * (influences - len(row)) for row in rows]).reshape(
        -1, influences, 2
    )
    weights = table[..., 1] / table[..., 1].sum(axis=1, keepdims=True)
    binding = pxr.UsdSkel.BindingAPI.Apply(prim.GetPrim())
    binding.CreateGeomBindTransformAttr(pxr.Gf.Matrix4d(1))
    set_array(binding.CreateJointIndicesPrimvar(False, influences).GetAttr(), table[..., 0].ravel())
    set_array(binding.CreateJointWeightsPrimvar(False, influences).GetAttr(), weights.ravel())
    return binding


EXPORTER = MotionExporter()
