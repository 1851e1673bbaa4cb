"""Labelling a clip, or some of its frames, with words."""

from __future__ import annotations

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .... import api
from ....blender.base import timeline
from ....blender.characters import library
from ....blender.scene import simulation
from ...base import PASSED, Operator, declare
from .clip_operators import OnClip, active_entry


def _known_words(_: Any, context: bpy.types.Context, _typed: str) -> list[str]:
    entries = context.object.procanim_clips if library.has_clips(context.object) else ()
    return sorted({mark.word for entry in entries for mark in entry.marks})


@declare(
    word=StringProperty(
        name="Word", description="Your own word for a motion, such as walk", search=_known_words
    ),
    first=IntProperty(name="Start", description="The first frame to mark", default=1),
    last=IntProperty(name="End", description="The last frame to mark", default=24),
)
class ProcAnimNextMark(bpy.types.PropertyGroup):
    """What is typed into the panel before a button makes a mark of it."""


@declare(whole=BoolProperty(options=PASSED), holds=BoolProperty(default=True, options=PASSED))
class PROCANIM_OT_label_clip(OnClip, bpy.types.Operator):
    bl_idname = "procanim.label_clip"
    bl_label = "Label Clip"

    @classmethod
    def description(cls, _: bpy.types.Context, chosen: Any) -> str:
        if chosen.whole:
            return "Mark the whole clip with this word"
        return f"Mark the frames from First to Last as {'' if chosen.holds else 'not '}this word"

    def run(self, context: bpy.types.Context) -> None:
        typed = context.window_manager.procanim_next_mark
        frames = None if self.whole else (typed.first, typed.last)
        api.label_clip(context.object, self.clip(context), typed.word, frames, self.holds)


@declare(end=EnumProperty(items=[("first", "First", ""), ("last", "Last", "")], options=PASSED))
class PROCANIM_OT_mark_from_playhead(Operator, bpy.types.Operator):
    """Use the current frame"""

    bl_idname = "procanim.mark_from_playhead"
    bl_label = "Use Current Frame"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        typed, frame = context.window_manager.procanim_next_mark, timeline.now(context.scene)
        setattr(typed, self.end, frame)
        if typed.last < typed.first:
            typed.first = typed.last = frame


@declare(index=IntProperty(options=PASSED))
class PROCANIM_OT_remove_mark(OnClip, bpy.types.Operator):
    """Remove this mark"""

    bl_idname = "procanim.remove_mark"
    bl_label = "Remove Mark"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        simulation.require_editable(context.object)
        active_entry(context.object).marks.remove(self.index)
        context.object.update_tag()


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, entry: Any) -> None:
    column = layout.column(align=True)
    for index, mark in enumerate(entry.marks):
        split = column.split(factor=0.38, align=True)
        split.label(text=mark.word if mark.holds else f"not {mark.word}", translate=False)
        row = split.row(align=True)
        if mark.whole:
            row.label(text="Whole clip")
        else:
            row.prop(mark, "first", text="")
            row.prop(mark, "last", text="")
        row.operator("procanim.remove_mark", text="", icon="X", emboss=False).index = index
    typed = context.window_manager.procanim_next_mark
    column = layout.column(align=True)
    column.prop(typed, "word", text="", icon="BOOKMARKS", placeholder="Word")
    column.operator("procanim.label_clip", text="Label Whole Clip").whole = True
    column = layout.column(align=True)
    for end in ("first", "last"):
        row = column.row(align=True)
        row.prop(typed, end)
        row.operator("procanim.mark_from_playhead", text="", icon="TIME").end = end
    row = column.row(align=True)
    row.operator("procanim.label_clip", text="Mark Range")
    row.operator("procanim.label_clip", text="Mark Not").holds = False


def register() -> None:
    bpy.types.WindowManager.procanim_next_mark = PointerProperty(type=ProcAnimNextMark)


def unregister() -> None:
    del bpy.types.WindowManager.procanim_next_mark


CLASSES = (
    ProcAnimNextMark,
    PROCANIM_OT_label_clip,
    PROCANIM_OT_mark_from_playhead,
    PROCANIM_OT_remove_mark,
)
