"""The menu of the words that a crowd's characters know."""

from __future__ import annotations

import bpy
from bpy.props import StringProperty

from .... import api
from ...base import PASSED, OnSimulation, declare
from ...simulation.selection import subject


@declare(word=StringProperty(options=PASSED))
class PROCANIM_OT_choose_word(OnSimulation, bpy.types.Operator):
    """Choose among the words that the crowd's characters know"""

    bl_idname = "procanim.choose_word"
    bl_label = "Choose Word"

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        words = api.crowd_words(subject(context))

        def draw(menu: bpy.types.UIPopupMenu, _: bpy.types.Context) -> None:
            menu.layout.operator_context = "EXEC_DEFAULT"
            flow = menu.layout.column_flow(columns=len(words) // 20 + 1)
            for word in ("", *words):
                flow.operator("procanim.choose_word", text=word or "(none)").word = word

        context.window_manager.popup_menu(draw, title="Word")
        return {"INTERFACE"}

    def run(self, context: bpy.types.Context) -> None:
        api.update(subject(context), word=self.word)


CLASSES = (PROCANIM_OT_choose_word,)
