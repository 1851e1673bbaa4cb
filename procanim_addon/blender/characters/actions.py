"""Reads an action as a clip, and writes motion as an action."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.characters import angles, limbs, quaternions
from ...core.characters.clips import Clip
from ...core.characters.importing import capture_rate
from ...core.characters.importing.resampling import resampled
from ...core.characters.skeleton import Pose, Skeleton
from ..base import compat, key_arrays
from ..base.scenes import scene_of
from ..scene import simulation
from . import channels, rig, transforms

#: An action's property for the frame rate that it was imported at.
RATE = "procanim_fps"
#: An action's property that tells which bake it is the result of.
STAMP = "procanim_result"
#: Of one clip: eleven hours at 24 fps, and more than Blender's timeline holds.
MAX_FRAMES = 1_000_000


def scene_rate(obj: bpy.types.Object) -> float:
    return simulation.frame_rate(scene_of(obj))


def own_rate(obj: bpy.types.Object, action: bpy.types.Action) -> float:
    """Return an action's frame rate. One that the artist made plays at the scene's."""
    rate = action.get(RATE)
    return rate if isinstance(rate, int | float) and rate > 0 else scene_rate(obj)


def recover_rate(obj: bpy.types.Object, action: bpy.types.Action) -> None:
    """Give a capture from Blender's BVH importer the frame rate that this dropped.

    It names the armature and the action after the file, and puts each sample on its own frame.
    """
    if RATE in action or action.library or action.name not in bpy.data.armatures:
        return
    curves = _curves(obj, action)
    count = len(_frames(action, curves))
    if all(len(curve.keyframe_points) == count for curve in curves.values()):
        skeleton = rig.skeleton_of(obj)
        clip = read_clip(obj, skeleton, action)
        if rate := capture_rate.guess(skeleton, clip, scene_rate(obj)):
            action[RATE] = rate


def frames_of(obj: bpy.types.Object, action: bpy.types.Action) -> np.ndarray:
    """Return an action's frames. Raise InputError if it cannot be a clip of this armature."""
    return _frames(action, _curves(obj, action))


def _curves(obj: bpy.types.Object, action: bpy.types.Action) -> channels.Curves:
    curves = channels.curves_of(obj, action)
    own = {
        channels.prefix(bone.name) + name
        for bone in obj.pose.bones
        for name in ("location", transforms.rotation_name(bone))
    }
    if not any(path in own for path, _ in curves):
        raise InputError(
            f"the action '{action.name}' moves none of the armature's bones. Choose one that was "
            "made for this armature and its bones' rotation modes, or use Import Clips."
        )
    return curves


def _frames(action: bpy.types.Action, curves: channels.Curves) -> np.ndarray:
    first, last = channels.span(action, curves.values())
    if last - first > MAX_FRAMES:
        raise InputError(
            f"the action '{action.name}' is over {MAX_FRAMES:,} frames long. Delete its stray "
            "keys, or give it a manual frame range."
        )
    frames = channels.whole_frames(first, last)
    if len(frames) < 2:
        raise InputError(
            f"the action '{action.name}' has only one frame, so it is a pose and not a motion. "
            "Choose a longer one."
        )
    return frames


def dead_keys(obj: bpy.types.Object, action: bpy.types.Action) -> list[str]:
    """Return the bones whose rotation keys do nothing: they are gone, or have another mode."""
    keyed = defaultdict(set)
    for path, _ in channels.curves_of(obj, action):
        if found := re.fullmatch(r'pose\.bones\["(.*)"\]\.(rotation_\w+)', path):
            keyed[bpy.utils.unescape_identifier(found[1])].add(found[2])
    bones = obj.pose.bones
    return [
        name
        for name, ways in keyed.items()
        if name not in bones or transforms.rotation_name(bones[name]) not in ways
    ]


def read_clip(
    obj: bpy.types.Object, skeleton: Skeleton, action: bpy.types.Action, fps: float | None = None
) -> Clip:
    """Read an action as a clip, at the scene's rate unless `fps` is given.

    A bone with no keys is at rest.
    """
    rest, curves = rig.rest_of(obj), _curves(obj, action)
    frames = _frames(action, curves)
    bones = [rest.names.index(name) for name in skeleton.names]
    heads, orientations = channels.played(obj, rest, curves, frames, bones)
    if not (np.isfinite(heads).all() and np.isfinite(orientations).all()):
        raise InputError(f"the action '{action.name}' has keys that are not numbers. Delete them.")
    rotations = quaternions.continuous(limbs.as_played(skeleton, heads, orientations))
    clip = Clip(action.name, heads[:, 0].copy(), rotations, frames)
    return resampled(clip, own_rate(obj, action), fps or scene_rate(obj))


def write_action(
    obj: bpy.types.Object,
    skeleton: Skeleton,
    name: str,
    root: np.ndarray,
    rotations: np.ndarray,
    first_frame: int,
    *,
    hold_all: bool = True,
) -> bpy.types.Action:
    """Return a new, unassigned action with a key on every frame.

    One key holds each other channel of these bones and their ancestors at rest, or whatever played
    before would leave its values there. Without `hold_all`, that is only done for the ancestors and
    for channels that are now off their rest.
    """
    rest = rig.rest_of(obj)
    bones = [rest.names.index(bone) for bone in skeleton.names]
    above = sorted({parent for bone in bones for parent in rest.line(bone)} - set(bones))
    keyed = _keyed_values(obj, rest, skeleton, root, rotations)
    action, new_curve = compat.new_action(name, obj)
    frames = first_frame + np.arange(len(root))
    for index in (*above, *bones):
        bone = obj.pose.bones[rest.names[index]]
        for channel in ("location", transforms.rotation_name(bone), "scale"):
            at_rest = transforms.AT_REST[channel]
            values = keyed.get((bone.name, channel))
            if values is None:
                if not (hold_all or index in above or getattr(bone, channel)[:] != at_rest):
                    continue
                values = np.array([at_rest])
            for axis, column in enumerate(values.T):
                curve = new_curve(channels.prefix(bone.name) + channel, axis, bone.name)
                _key(curve, frames[: len(column)], column)
    return action


def _keyed_values(
    obj: bpy.types.Object,
    rest: rig.Rest,
    skeleton: Skeleton,
    root: np.ndarray,
    rotations: np.ndarray,
) -> dict[tuple[str, str], np.ndarray]:
    """Return the values of every frame, by bone and channel, on each bone's own axes."""
    # A connected bone ignores its location, so the nearest one above it that is free travels.
    line = rest.line(rest.names.index(skeleton.names[0]))
    mover = [index for index in line if not obj.data.bones[index].use_connect][-1]
    back = quaternions.inverse(channels.location_axes(obj.data.bones[mover], rest, mover))
    shift = quaternions.rotate(back, root - skeleton.heads[0]) / rest.scale
    keyed = {(rest.names[mover], "location"): shift}
    pose = cache(lambda: skeleton.pose(root, rotations))
    for joint, name in enumerate(skeleton.names):
        bone, index = obj.pose.bones[name], rest.names.index(name)
        own = np.array(rotations[:, joint], float)
        if joint and getattr(bone.parent, "name", "") != skeleton.names[skeleton.parents[joint]]:
            offset, own = _from_own_parent(rest, pose(), joint, mover)
            back = quaternions.inverse(channels.location_axes(bone.bone, rest, index))
            keyed[name, "location"] = quaternions.rotate(back, offset) / rest.scale
        if not bone.bone.use_inherit_rotation:
            own = pose().orientations[:, joint].copy()
        back = quaternions.inverse(rest.axes[index])
        own[:, 1:] = quaternions.rotate(back, own[:, 1:])
        keyed[name, transforms.rotation_name(bone)] = angles.from_quaternions(
            bone.rotation_mode, own
        )
    return keyed


def _from_own_parent(
    rest: rig.Rest, pose: Pose, joint: int, mover: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return how a loose foot moves and turns from where its parent in the armature carries it."""
    skeleton = pose.skeleton
    line = rest.line(rest.names.index(skeleton.names[joint]))[:-1]
    posed = [skeleton.names.index(name) for b in line if (name := rest.names[b]) in skeleton.names]
    carrier = posed[-1] if posed else 0
    back = quaternions.inverse(pose.orientations[:, carrier] if posed else quaternions.IDENTITY)
    origin = pose.heads[:, carrier] if posed or mover in line else skeleton.heads[carrier]
    offset = quaternions.rotate(back, pose.heads[:, joint] - origin)
    at_rest = skeleton.heads[joint] - skeleton.heads[carrier]
    return offset - at_rest, quaternions.product(back, pose.orientations[:, joint])


def _key(curve: bpy.types.FCurve, frames: np.ndarray, values: np.ndarray) -> None:
    curve.keyframe_points.add(len(frames))
    points = np.column_stack([frames, values]).astype(np.float32)
    third = np.array([1 / 3, 0], np.float32)
    key_arrays.write(
        curve,
        co=points,
        handle_left=points - third,
        handle_right=points + third,
        interpolation="LINEAR",
    )


def assigned(obj: bpy.types.Object) -> list[bpy.types.Action]:
    """Return the object's active action and those in its NLA, stashed ones too."""
    animation = obj.animation_data
    if animation is None:
        return []
    strips = [strip for track in animation.nla_tracks for strip in track.strips]
    return list(filter(None, [animation.action, *(strip.action for strip in strips)]))


def play(obj: bpy.types.Object, action: bpy.types.Action | None, slot: int | None = None) -> None:
    """Make an action the active one, with the slot of this handle or else the armature's own."""
    animation = obj.animation_data or obj.animation_data_create()
    if animation.use_tweak_mode:
        raise InputError("an NLA strip of it is being edited. Press Tab in the NLA editor first.")
    if slot is None:
        slot = channels.slot_for(obj, action) if action else 0
    compat.assign_action(animation, action, slot)
    obj.update_tag(refresh={"OBJECT", "DATA", "TIME"})
