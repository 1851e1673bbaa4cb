"""Shows one of its clips on an armature for a while, and then what was there before."""

from __future__ import annotations

import json
from typing import Any

import bpy

from ...base import compat, timeline
from ...base.scenes import scene_of
from ...characters import actions, channels, library, transforms
from ...scene import simulation

_RANGE = ("frame_preview_start", "frame_preview_end", "use_preview_range")


def _state(obj: bpy.types.Object) -> bpy.types.PropertyGroup | None:
    """Return the preview's state, which is in the file so that it survives saving and undo."""
    return getattr(obj, library.PREVIEW) if obj.is_property_set(library.PREVIEW) else None


def shown(obj: bpy.types.Object) -> bpy.types.Action | None:
    """Return the clip in preview, or None if a bake or the artist has replaced it since."""
    state, animation = _state(obj), obj.animation_data
    return state.shown if state and animation and animation.action == state.shown else None


def is_on(obj: bpy.types.Object) -> bool:
    """Return whether there is something to go back to."""
    state = _state(obj)
    return bool(state and state.before)


def start(obj: bpy.types.Object, action: bpy.types.Action) -> None:
    """Play a clip, and set the timeline's preview range to its frames."""
    simulation.require_editable(obj)
    frames, scene = actions.frames_of(obj, action), scene_of(obj)
    for each in scene.objects:  # The scene has one preview range, and so one way back.
        if each == obj or not each.library:
            stop(each)
    animation = obj.animation_data or obj.animation_data_create()
    playing = animation.action
    before = {
        "format": library.FORMAT,
        "slot": compat.slot_handle(animation),
        "range": [getattr(scene, name) for name in _RANGE],
        "object": transforms.values_of(obj),
        "bones": {bone.name: transforms.values_of(bone) for bone in obj.pose.bones},
    }
    actions.play(obj, action)
    state = getattr(obj, library.PREVIEW)
    state.shown, state.action, state.before = action, playing, json.dumps(before)
    for bone in obj.pose.bones:  # What a clip has no keys for is read as at rest.
        transforms.put(bone, transforms.AT_REST)
    first, last = (round(timeline.scene_frame(scene, int(frames[end]))) for end in (0, -1))
    _set_range(scene, [first, last, True])


def stop(obj: bpy.types.Object) -> None:
    """Restore the action, pose and preview range from before the preview."""
    state = _state(obj)
    if not state or not state.before:
        return
    before, animation = json.loads(state.before), obj.animation_data_create()
    if animation.action in (state.shown, None) or library.entry_of(obj, animation.action):
        actions.play(obj, state.action, before["slot"])
        for bone in obj.pose.bones:
            transforms.put(bone, before["bones"].get(bone.name, {}))
    elif state.action and state.action.users == 1 and not state.action.library:
        state.action.use_fake_user = True  # Something else plays now, and nothing else holds it.
    moved = channels.curves_of(obj, state.shown) if state.shown else {}
    transforms.put(
        obj, {name: was for name, was in before["object"].items() if name in dict(moved.keys())}
    )
    _set_range(scene_of(obj), before["range"])
    state.shown = state.action = None
    obj.property_unset(library.PREVIEW)


def _set_range(scene: bpy.types.Scene, values: list[Any]) -> None:
    # Switching the range on may fill it in, and each end pushes the other along.
    scene.use_preview_range = True
    for name, value in zip(_RANGE, values, strict=True):
        setattr(scene, name, value)
