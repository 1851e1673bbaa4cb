"""The sidebar's Clips panel."""

from __future__ import annotations

from typing import Any

import bpy

from ....blender.characters import actions, library
from ....blender.kinds.motion import preview
from ....core.base.errors import InputError, sentence
from ....core.characters import sorting
from ...base import Panel, paragraph
from . import clip_import, clip_marks
from .clip_operators import active_entry, is_armature

#: By what a clip was taken for.
_TAKEN_FOR = {
    sorting.GAIT: ("Locomotion", "CON_FOLLOWPATH"),
    sorting.IDLE: ("Idle", "ARMATURE_DATA"),
    sorting.OTHER: ("On request", "PAUSE"),
}


def _icon_of(entry: Any) -> str:
    kind = entry.taken_for
    if entry.role == "on_request":
        kind = sorting.OTHER
    elif entry.role == "locomotion" and kind != sorting.IDLE:
        kind = sorting.GAIT
    return _TAKEN_FOR[kind][1] if kind in _TAKEN_FOR else "BLANK1"


class PROCANIM_UL_clips(bpy.types.UIList):
    def draw_item(
        self,
        _: Any,
        layout: bpy.types.UILayout,
        _obj: Any,
        entry: Any,
        _icon: int,
        _of: Any,
        _at: str,
    ) -> None:
        row = layout.row(align=True)
        row.prop(entry, "use", text="")
        row = row.row(align=True)
        row.active = entry.use
        if entry.action:
            row.prop(entry.action, "name", text="", emboss=False)
        else:
            row.label(text=entry.name, icon="ERROR")
        if words := dict.fromkeys(mark.word for mark in entry.marks if mark.holds):
            row.label(text=" ".join(words), translate=False)
        row.label(text="", icon=_icon_of(entry))

    def filter_items(self, _: Any, obj: Any, _name: str) -> tuple[list[int], list[int]]:
        """Filter by the words and the action's present name, not by the stored name."""
        names = [library.name_of(entry).lower() for entry in obj.procanim_clips]
        words = [" ".join(mark.word for mark in entry.marks) for entry in obj.procanim_clips]
        found = [self.filter_name.lower() in f"{n} {w}" for n, w in zip(names, words, strict=True)]
        order = sorted(range(len(names)), key=names.__getitem__)
        ranks = [order.index(index) for index in range(len(names))]
        return (
            [self.bitflag_filter_item * is_found for is_found in found],
            ranks if self.use_filter_sort_alpha else [],
        )


class PROCANIM_PT_clips(Panel, bpy.types.Panel):
    """Train and its guesses are a child of this panel."""

    bl_label = "Clips"
    manual_page = "motion#your-own-rig"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_armature(context.object)

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.object
        clip_import.draw(layout, context)
        if library.has_clips(obj):
            row = layout.row()
            row.template_list("PROCANIM_UL_clips", "", obj, library.PROPERTY, obj, library.INDEX)
            column = row.column(align=True)
            column.operator("procanim.add_clip", text="", icon="ADD")
            column.operator("procanim.remove_clip", text="", icon="REMOVE")
            column.separator()
            column.operator("procanim.mirror_clip", text="", icon="MOD_MIRROR")
            column.operator("procanim.sort_clips", text="", icon="FILE_REFRESH")
        else:
            layout.operator("procanim.add_clip", icon="ACTION")
        entry = active_entry(obj)
        if entry or preview.is_on(obj):
            row = layout.row(align=True)
            is_shown = bool(entry and entry.action and entry.action == preview.shown(obj))
            row.operator("procanim.preview_clip", icon="PLAY", depress=is_shown)
            if preview.is_on(obj):
                row.operator("procanim.end_preview", icon="LOOP_BACK")
        if entry:
            _draw_clip(layout, context, entry)
            clip_marks.draw(layout.box(), context, entry)


def _draw_clip(layout: bpy.types.UILayout, context: bpy.types.Context, entry: Any) -> None:
    obj = context.object
    if entry.action is None:
        paragraph(layout, context, "Its action has been deleted. Import it again.", alert=True)
        return
    try:
        frames = actions.frames_of(obj, entry.action)
    except InputError as error:
        paragraph(layout, context, sentence(str(error)), alert=True)
        return
    rate = actions.own_rate(obj, entry.action)
    layout.label(text=f"Frames {frames[0]}-{frames[-1]}, {(len(frames) - 1) / rate:.1f} s")
    if abs(rate - actions.scene_rate(obj)) > 1e-3:
        paragraph(layout, context, f"It is at {rate:.4g} fps. A bake keeps its true speed.")
    if actions.RATE in entry.action:
        layout.prop(entry.action, f'["{actions.RATE}"]', text="Frame Rate")
    split = layout.split(factor=0.25)
    split.label(text="Loop")
    split.row().prop(entry, "loop", expand=True)
    split = layout.split(factor=0.25)
    split.label(text="Role")
    split.prop(entry, "role", text="")
    if entry.role == "auto" and entry.taken_for in _TAKEN_FOR:
        paragraph(layout, context, f"{_TAKEN_FOR[entry.taken_for][0]}: {entry.reason}.")


CLASSES = (PROCANIM_UL_clips, PROCANIM_PT_clips)
