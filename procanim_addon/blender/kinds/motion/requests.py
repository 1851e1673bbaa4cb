"""Gathers all that is asked of a character into a `MotionRequest`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.job import Arrays
from ....core.solvers.motion import output
from ....core.solvers.motion.request import MotionRequest
from ...base import dependencies, scratch, units
from ...base.digests import bulk
from ...base.scenes import scene_of
from ...characters import library, rig
from ...sampling import idle_modifiers
from ...sampling.mesh_proxy import in_edit_mode
from ...scene import simulation
from . import constraints, object_transform, paths, store, transplants


def of_clips(obj: bpy.types.Object) -> tuple[MotionRequest, dict[str, str]]:
    """Return a request that has only the clips, and by name why any cannot be read."""
    if in_edit_mode(obj):
        raise InputError("it is in Edit Mode. Leave that first.")
    if not store.clip_actions(obj, in_use=True):
        raise InputError("it has no clips in use. Use Import Clips, or add its actions as clips.")
    bones = rig.skeleton_of(obj)
    clips, unread = library.clips(obj, bones)
    if not clips:
        reasons = " ".join(f"'{name}': {why}" for name, why in unread.items())
        raise InputError(f"none of its clips can be read. {reasons}")
    return MotionRequest(bones, clips, library.marks(obj)), unread


def describe_clips(obj: bpy.types.Object) -> Iterator[Any]:
    """Yield plain values of all that goes into `of_clips`, but for the object's transform."""
    bones = obj.data.bones
    yield [(bone.name, bone.parent and bone.parent.name) for bone in bones]
    yield bulk(bones, "matrix_local", 16), bulk(bones, "tail_local", 3)
    yield [(b.use_connect, b.use_inherit_rotation, b.use_local_location) for b in bones]
    # An armature that has never been in a scene has no pose.
    yield obj.pose and [bone.rotation_mode for bone in obj.pose.bones]
    yield library.describe(obj)


def inputs(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the path and the constraints' targets."""
    return list(filter(None, [simulation.stored(obj).path, *constraints.targets(obj)]))


def static(obj: bpy.types.Object) -> Arrays:
    """Return the whole motion request as a job's arrays, or raise InputError."""
    used = [row for row in constraints.rows(obj) if row.use]
    for fault in (*map(constraints.fault, used), *map(transplants.fault, transplants.rows(obj))):
        if fault:
            raise InputError(fault)
    _require_independent(obj)
    path, line, closed = simulation.stored(obj).path, np.zeros((0, 3)), False
    first, last = simulation.frame_range(obj)
    blocks = dependencies.closure([obj, *inputs(obj)], True)
    needs_real, stepped = (
        dependencies.needs_real_scene(blocks),
        dependencies.has_rigid_bodies(blocks),
    )
    real, asked, notices = scene_of(obj), [], []
    unit = units.scale(real)
    with (
        idle_modifiers.switched_off(
            idle_modifiers.idle_modifiers(blocks, real, stepped) if needs_real else []
        ),
        scratch.evaluation_scene(real, needs_real) as scene,
        scratch.helpers(scene) as made,
    ):
        origin = object_transform.origin(obj, made, first, last)
        if path:
            line, closed = paths.points(path, made, first, unit)
            line -= origin
            notices = [] if simulation.stored(obj).ground else paths.level_notices(path, line)
        for row in used:
            aims = constraints.has_target(row)
            matrix = (
                object_transform.matrices(row.target, made, [row.frame], unit)[0] if aims else None
            )
            asked.append(constraints.asked(row, matrix, origin))
    plain, unread = of_clips(obj)
    notices += [*rig.notices(obj, plain.skeleton), *library.notices(obj)]
    wanted = list(map(transplants.of, transplants.rows(obj)))
    request = MotionRequest(plain.skeleton, plain.clips, plain.marks, asked, wanted, line, closed)
    remarks = json.dumps({"left_out": unread, "notices": notices})
    return request.arrays() | {output.ORIGIN: origin, output.REMARKS: np.array(remarks)}


def _require_independent(obj: bpy.types.Object) -> None:
    """Raise InputError if an input follows the bones that the bake moves.

    It may be a child of the armature object, which stays still.
    """
    for source in inputs(obj):
        waiting = [(source, True)]
        for block, shape in waiting:
            direct = list(dependencies.direct(block, shape))
            is_child = getattr(block, "parent", None) == obj and block.parent_type == "OBJECT"
            if [other for other, _ in direct].count(obj) > is_child:
                raise InputError(
                    f"'{source.name}' follows the bones that it is meant to steer. "
                    "Remove that bone parent, constraint, driver or modifier."
                )
            waiting += [link for link in direct if link[0] != obj and link not in waiting]
