"""A character's motion as a UsdSkel skeleton, with the meshes that its armature moves."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ....core.solvers.motion import output
from ....core.solvers.motion.skeleton import Skeleton
from ...base.scratch import helpers
from ...kinds.motion import mannequin
from . import meshes, usd
from .prims import Source
from .shading import Shaded
from .usd import FrameWriter, put, pxr


def motion(source: Source) -> list[FrameWriter]:
    """At rest every joint has the world's axes, as in the bake, so rotations go in unchanged."""
    stored = source.bake.read_action()
    skeleton, performance = output.read(stored)
    origin = stored["origin"]
    joints = usd.identifiers(list(skeleton.names))
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        joints[bone] = f"{joints[parent]}/{joints[bone]}"
    offsets = skeleton.heads - skeleton.heads[skeleton.parents]
    offsets[0] = skeleton.heads[0] + origin

    root = pxr.UsdSkel.Root.Define(source.stage, source.root)
    bones = pxr.UsdSkel.Skeleton.Define(source.stage, source.path("Skeleton"))
    bones.CreateJointsAttr(joints)
    bones.CreateJointNamesAttr(list(skeleton.names))
    put(bones.CreateBindTransformsAttr(), _shifts(skeleton.heads + origin))
    put(bones.CreateRestTransformsAttr(), _shifts(offsets))
    animation = pxr.UsdSkel.Animation.Define(source.stage, bones.GetPath().AppendChild("Motion"))
    animation.CreateJointsAttr(joints)
    put(animation.CreateScalesAttr(), np.ones_like(offsets))
    binding = pxr.UsdSkel.BindingAPI.Apply(bones.GetPrim())
    binding.CreateAnimationSourceRel().AddTarget(animation.GetPath())

    bodies = [body for body in mannequin.bodies(source.obj) if not body.hide_render]
    names = usd.identifiers(["Skeleton", *(body.name for body in bodies)])[1:]
    for name, body in zip(names, bodies, strict=True):
        _skin(source, name, body, skeleton, origin).CreateSkeletonRel().AddTarget(bones.GetPath())

    def write(frame: int) -> None:
        row = frame - source.manifest.frame_start
        places, turns = performance.root[row : row + 1], performance.rotations[row : row + 1]
        put(animation.CreateTranslationsAttr(), np.vstack([places + origin, offsets[1:]]), frame)
        put(animation.CreateRotationsAttr(), turns[0], frame)
        heads = skeleton.pose(places, turns).heads[0] + origin
        usd.put_extent(root, heads, skeleton.leg_length / 2, frame)

    return [write]


def _shifts(places: np.ndarray) -> np.ndarray:
    matrices = np.tile(np.eye(4), (len(places), 1, 1))
    matrices[:, 3, :3] = places
    return matrices


def _skin(
    source: Source, name: str, body: bpy.types.Object, skeleton: Skeleton, origin: np.ndarray
) -> Any:
    """A body's own mesh at rest, with only those modifiers that shade it. Returns its binding."""
    rig, placing = source.obj, body.matrix_world
    carrier = body.parent_bone if body.parent == rig and body.parent_type == "BONE" else ""
    if carrier in rig.pose.bones:  # It stands where the present pose has taken it.
        bone = rig.pose.bones[carrier]
        to_rest = bone.bone.matrix_local @ bone.matrix.inverted_safe()
        placing = rig.matrix_world @ to_rest @ rig.matrix_world.inverted_safe() @ placing
    matrix = np.array(placing)
    unit = source.manifest.unit_scale
    shift = (matrix[:3, 3] - rig.matrix_world.translation) * unit + origin
    with helpers(source.made.scene) as made:
        mesh = Shaded(body, list(body.modifiers), body.data, made).at(source.manifest.frame_start)
        prim = meshes.still(source.stage, source.path(name), mesh, matrix[:3, :3] * unit, shift)

    joint_of = {bone: index for index, bone in enumerate(skeleton.names)}
    groups = {g.index: joint_of[g.name] for g in body.vertex_groups if g.name in joint_of}
    pulls = [
        [(groups[g.group], g.weight) for g in vertex.groups if g.group in groups and g.weight]
        or [(joint_of.get(carrier, 0), 1.0)]
        for vertex in body.data.vertices
    ]
    most = max(map(len, pulls), default=1)
    table = np.array([row + [(0, 0.0)] * (most - len(row)) for row in pulls]).reshape(-1, most, 2)
    weights = table[..., 1] / table[..., 1].sum(axis=1, keepdims=True)
    binding = pxr.UsdSkel.BindingAPI.Apply(prim.GetPrim())
    binding.CreateGeomBindTransformAttr(pxr.Gf.Matrix4d(1))
    put(binding.CreateJointIndicesPrimvar(False, most).GetAttr(), table[..., 0].ravel())
    put(binding.CreateJointWeightsPrimvar(False, most).GetAttr(), weights.ravel())
    return binding
