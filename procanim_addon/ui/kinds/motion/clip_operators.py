"""Operators on an armature's list of clips."""

from __future__ import annotations

from typing import Any

import bpy
from bpy.props import (
    EnumProperty,
)

from .... import api
from ....blender.characters import library
from ...base import Operator, declare

#: Blender does not keep alive the strings of a menu that is made on request.
_action_items: list[tuple[str, str, str]] = []


def is_armature(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "ARMATURE"


def active_entry(obj: Any) -> Any:
    """Return the clip that is highlighted in an object's list, if any."""
    if not library.has_clips(obj) or obj.procanim_clip_index >= len(obj.procanim_clips):
        return None
    return obj.procanim_clips[obj.procanim_clip_index]


def _highlight(obj: bpy.types.Object, action: bpy.types.Action) -> None:
    obj.procanim_clip_index = [entry.action for entry in obj.procanim_clips].index(action)


class OnArmature(Operator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_armature(context.object)


class OnClip(OnArmature):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return active_entry(context.object) is not None

    def clip(self, context: bpy.types.Context) -> str:
        return library.name_of(active_entry(context.object))


def _unlisted(_: Any, context: bpy.types.Context) -> list[tuple[str, str, str]]:
    obj = context.object
    listed = [entry.action for entry in obj.procanim_clips] if library.has_clips(obj) else []
    _action_items[:] = [(a.name, a.name, "") for a in bpy.data.actions if a not in listed]
    return _action_items


@declare(action=EnumProperty(name="Action", items=_unlisted))
class PROCANIM_OT_add_clip(OnArmature, bpy.types.Operator):
    """Add an action of this file to the clips"""

    bl_idname = "procanim.add_clip"
    bl_label = "Add Action as Clip"
    bl_property = "action"

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        if not _unlisted(self, context):
            self.report({"WARNING"}, "This file has no other actions. Use Import Clips.")
            return {"CANCELLED"}
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context) -> None:
        name = self.action  # Once it is listed, the menu no longer has it.
        api.add_clip(context.object, name)
        _highlight(context.object, bpy.data.actions[name])


class PROCANIM_OT_remove_clip(OnClip, bpy.types.Operator):
    """Remove this clip and its marks from the list. Its action stays in the file"""

    bl_idname = "procanim.remove_clip"
    bl_label = "Remove Clip"

    def run(self, context: bpy.types.Context) -> None:
        api.remove_clip(context.object, self.clip(context))


class PROCANIM_OT_mirror_clip(OnClip, bpy.types.Operator):
    """Add a copy of this clip with left and right swapped"""

    bl_idname = "procanim.mirror_clip"
    bl_label = "Mirror Clip"

    def run(self, context: bpy.types.Context) -> None:
        _highlight(context.object, api.mirror_clip(context.object, self.clip(context)))


class PROCANIM_OT_sort_clips(OnClip, bpy.types.Operator):
    """Show which clips a bake would use to get about, and which only on request"""

    bl_idname = "procanim.sort_clips"
    bl_label = "Sort Clips"

    def run(self, context: bpy.types.Context) -> None:
        api.sort_clips(context.object)


class PROCANIM_OT_preview_clip(OnClip, bpy.types.Operator):
    """Play this clip on the rig, and limit playback to its frames"""

    bl_idname = "procanim.preview_clip"
    bl_label = "Preview"

    def run(self, context: bpy.types.Context) -> None:
        api.preview_clip(context.object, self.clip(context))
        scene = context.scene
        if not scene.frame_preview_start <= scene.frame_current <= scene.frame_preview_end:
            scene.frame_current = scene.frame_preview_start


class PROCANIM_OT_end_preview(OnArmature, bpy.types.Operator):
    """Go back to the result, or to whatever the rig showed before the preview"""

    bl_idname = "procanim.end_preview"
    bl_label = "Back"

    def run(self, context: bpy.types.Context) -> None:
        api.preview_clip(context.object, None)


CLASSES = (
    PROCANIM_OT_add_clip,
    PROCANIM_OT_remove_clip,
    PROCANIM_OT_mirror_clip,
    PROCANIM_OT_sort_clips,
    PROCANIM_OT_preview_clip,
    PROCANIM_OT_end_preview,
)
