"""Train, and its guesses for every clip, which a click confirms or rejects."""

from __future__ import annotations

from typing import TypeAlias

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from .... import api
from ....blender.base import timeline
from ....blender.characters import library
from ....blender.kinds.motion import training
from ....core.characters.clips import Mark
from ...base import PASSED, InBackground, Operator, Panel, declare, paragraph
from ...simulation import running, status_cache

Layout: TypeAlias = bpy.types.UILayout


_TRAIN = "Train"


def start_training(obj: bpy.types.Object) -> None:
    running.watch(training.TrainRun(obj), obj, _TRAIN)


class _OnClips(Operator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return library.has_clips(context.object)


class PROCANIM_OT_train(_OnClips, InBackground, bpy.types.Operator):
    """Learn each word from your marks, and guess where it applies in every clip"""

    bl_idname = "procanim.train"
    bl_label = "Train"

    def run(self, context: bpy.types.Context) -> None:
        (start_training if self.clicked else api.train)(context.object)


class PROCANIM_OT_cancel_training(_OnClips, bpy.types.Operator):
    """Stop training. The previous guesses are kept"""

    bl_idname = "procanim.cancel_training"
    bl_label = "Cancel"
    bl_options = set()

    def run(self, context: bpy.types.Context) -> None:
        if run := training.running.get(context.object.session_uid):
            run.stop()


@declare(
    clip=StringProperty(options=PASSED),
    word=StringProperty(options=PASSED),
    first=IntProperty(options=PASSED),
    last=IntProperty(options=PASSED),
    holds=BoolProperty(options=PASSED),
)
class PROCANIM_OT_judge_guess(_OnClips, bpy.types.Operator):
    """Mark these frames, for the next Train and the next bake to learn from"""

    bl_idname = "procanim.judge_guess"
    bl_label = "Judge Guess"

    @classmethod
    def description(cls, _: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        verdict = (
            "Right: mark these frames as" if properties.holds else "Wrong: mark these frames as not"
        )
        return f"{verdict} '{properties.word}'"

    def run(self, context: bpy.types.Context) -> None:
        api.label_clip(context.object, self.clip, self.word, (self.first, self.last), self.holds)


@declare(clip=StringProperty(options=PASSED), first=IntProperty(options=PASSED))
class PROCANIM_OT_show_guess(_OnClips, bpy.types.Operator):
    """Preview this clip, from the first of these frames"""

    bl_idname = "procanim.show_guess"
    bl_label = "Show Guess"

    def run(self, context: bpy.types.Context) -> None:
        obj = context.object
        api.preview_clip(obj, self.clip)
        obj.procanim_clip_index = list(map(library.name_of, library.entries(obj))).index(self.clip)
        context.scene.frame_set(round(timeline.scene_frame(context.scene, self.first)))


class PROCANIM_PT_guesses(Panel, bpy.types.Panel):
    bl_label = "Guesses"
    bl_parent_id = "PROCANIM_PT_clips"
    manual_page = "motion#words"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return library.has_clips(context.object)

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.object
        row = layout.row(align=True)
        if obj.session_uid in training.running:
            row.label(text="Training…", icon="TIME")
            row.operator("procanim.cancel_training", text="", icon="X")
        else:
            row.operator("procanim.train", icon="OUTLINER_OB_LIGHT")
        if error := running.other_errors[_TRAIN].get(obj.session_uid):
            paragraph(layout, context, error, alert=True)
        try:
            guesses = status_cache.cached(api.guesses, obj)
        except api.ProcAnimError as error:
            paragraph(layout, context, str(error), alert=True)
            return
        if guesses is None:
            paragraph(layout, context, "Mark a few clips, and Train guesses the words of the rest.")
            return
        if guesses.stale:
            paragraph(layout.box(), context, "The marks or clips have changed. Train again.")
        for notice in guesses.notices:
            paragraph(layout.box(), context, notice)
        marks = library.marks(obj)
        for clip, words in guesses.ranges.items():
            _draw_clip(layout.box().column(align=True), clip, words, marks)


def _draw_clip(
    layout: Layout, clip: str, words: dict[str, list[tuple[int, int]]], marks: list[Mark]
) -> None:
    stretches = sorted((frames, word) for word, ranges in words.items() for frames in ranges)
    layout.label(text=clip if stretches else f"{clip}: no words", icon="ACTION")
    for (first, last), word in stretches:
        row = layout.row(align=True)
        show = row.operator("procanim.show_guess", text=f"{first}-{last} {word}")
        show.clip, show.first = clip, first
        said = [
            mark.holds
            for mark in marks
            if (mark.clip, mark.word) == (clip, word)
            and (mark.frames is None or mark.frames[0] <= first <= last <= mark.frames[1])
        ]
        for holds, icon in ((True, "CHECKMARK"), (False, "X")):
            pressed = said[-1:] == [holds]
            judge = row.operator("procanim.judge_guess", text="", icon=icon, depress=pressed)
            judge.clip, judge.word, judge.holds = clip, word, holds
            judge.first, judge.last = first, last


CLASSES = (
    PROCANIM_OT_train,
    PROCANIM_OT_cancel_training,
    PROCANIM_OT_judge_guess,
    PROCANIM_OT_show_guess,
    PROCANIM_PT_guesses,
)
