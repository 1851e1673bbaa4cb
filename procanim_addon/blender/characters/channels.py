"""Evaluates what an action does to an armature's bones, without playing it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.characters import angles, quaternions
from ..base import compat, key_arrays, units
from ..base.placement import to_parent
from . import rig
from .transforms import AT_REST, rotation_name

Curves = dict[tuple[str, int], bpy.types.FCurve]


class _Transform(NamedTuple):
    """A transform at each of f frames."""

    location: np.ndarray  # (f, 3)
    rotation: np.ndarray  # (f, 4): w, x, y, z.
    scale: np.ndarray  # (f, 1)


def prefix(bone: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(bone)}"].'


def slot_for(obj: bpy.types.Object, action: bpy.types.Action) -> int:
    """Return the handle of this armature's slot, in an action that may serve several."""
    slots = compat.curves_by_slot(action)
    if len(slots) < 2:
        return next(iter(slots), 0)
    prefixes = tuple(prefix(bone.name) for bone in obj.data.bones)
    own = compat.own_slots(obj, action)

    def fit(handle: int) -> tuple[bool, bool, int]:
        count = sum(curve.data_path.startswith(prefixes) for curve in slots[handle])
        return count > 0, handle in own, count

    return max(slots, key=fit)


def curves_of(obj: bpy.types.Object, action: bpy.types.Action) -> Curves:
    """Return the action's unmuted curves on the transform of the armature or of a bone."""
    return {
        (path, curve.array_index): curve
        for curve in compat.curves_by_slot(action).get(slot_for(obj, action), ())
        if (path := curve.data_path).rpartition('"].')[2] in AT_REST
        and not (curve.mute or curve.is_empty or (curve.group and curve.group.mute))
    }


def span(action: bpy.types.Action, curves: Iterable[bpy.types.FCurve]) -> tuple[float, float]:
    if action.use_frame_range:
        return action.frame_start, action.frame_end
    ranges = np.array([curve.range()[:] for curve in curves])
    return float(ranges.min()), float(ranges.max())


def whole_frames(first: float, last: float) -> np.ndarray:
    return np.arange(math.ceil(first - 1e-2), math.floor(last + 1e-2) + 1)


def _sampled(curve: bpy.types.FCurve, frames: np.ndarray) -> np.ndarray | float:
    """Evaluate a curve at these frames, in bulk where its keys allow that."""
    if curve.keyframe_points and not curve.modifiers:
        times, values = key_arrays.read(curve, "co").T
        if len(times) == 1:
            return float(values[0])
        if len(times) == len(frames) and np.abs(times - frames).max() < 1e-3:
            return values
        shapes = key_arrays.read(curve, "interpolation")[:-1]
        is_linear = (shapes == key_arrays.code("interpolation", "LINEAR")).all()
        if is_linear and curve.extrapolation == "CONSTANT":
            return np.interp(frames, times, values)
    return np.array([curve.evaluate(frame) for frame in frames.tolist()])


def _transform(
    owner: Any, start: str, curves: Curves, frames: np.ndarray, posed: bool
) -> _Transform:
    """Return location, rotation and uniform scale by frame.

    A channel with no keys has its present value if `posed`, and otherwise its rest value.
    """
    found = []
    for name in ("location", rotation_name(owner), "scale"):
        values = np.tile(getattr(owner, name)[:] if posed else AT_REST[name], (len(frames), 1))
        for index in range(values.shape[1]):
            if curve := curves.get((start + name, index)):
                values[:, index] = _sampled(curve, frames)
        found.append(values)
    location, rotation, scale = found
    orientation = angles.to_quaternions(owner.rotation_mode, rotation)
    return _Transform(location, orientation, scale.mean(axis=1, keepdims=True))


def _object_motion(
    obj: bpy.types.Object, rest: rig.Rest, curves: Curves, frames: np.ndarray
) -> _Transform:
    """Return how the action moves, rotates and scales the armature from where it stands."""
    location, orientation, scale = _transform(obj, "", curves, frames, posed=True)
    now_at, now_rotated, now_scaled = _transform(obj, "", {}, frames[:1], posed=True)
    shift = (location - now_at) @ np.array(to_parent(obj).to_3x3()).T * units.of(obj)
    outer = quaternions.product(rest.orientation, quaternions.inverse(now_rotated))
    orientation = quaternions.product(
        quaternions.product(outer, orientation), quaternions.inverse(rest.orientation)
    )
    return _Transform(shift, orientation, scale / now_scaled)


def location_axes(bone: bpy.types.Bone, rest: rig.Rest, index: int) -> np.ndarray:
    """Return the rotation from the axes of a bone's location to the world's, at rest."""
    if bone.use_local_location:
        return rest.axes[index]
    return rest.axes[rest.parents[index]] if bone.parent else rest.orientation


def played(
    obj: bpy.types.Object,
    rest: rig.Rest,
    curves: Curves,
    frames: np.ndarray,
    bones: list[int],
    posed: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (f, n, 3) heads and (f, n, 4) orientations of these bones, as in a `Pose`."""
    placed = {-1: _object_motion(obj, rest, curves, frames)}
    for index in sorted({above for bone in bones for above in rest.line(bone)}):
        name, parent = rest.names[index], rest.parents[index]
        bone = obj.pose.bones[name]
        location, own, scale = _transform(bone, prefix(name), curves, frames, posed)
        origin, carried, grown = placed[parent]
        offset = rest.heads[index] - (rest.heads[parent] if parent >= 0 else 0)
        if location.any() and not bone.bone.use_connect:
            axes = location_axes(bone.bone, rest, index)
            offset = offset + quaternions.rotate(axes, location) * rest.scale
        own[:, 1:] = quaternions.rotate(rest.axes[index], own[:, 1:])
        placed[index] = _Transform(
            origin + quaternions.rotate(carried, offset) * grown,
            quaternions.product(
                carried if bone.bone.use_inherit_rotation else placed[-1].rotation, own
            ),
            grown * scale,
        )
    heads = np.stack([placed[bone].location for bone in bones], axis=1)
    return heads, np.stack([placed[bone].rotation for bone in bones], axis=1)
