"""The Takes panel: going back to an earlier bake, and cleaning up."""

from __future__ import annotations

from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty

from ... import api
from ...blender.bake import baking, takes
from ...blender.scene import simulation
from ...core.base.resources import format_size
from ..base import PASSED, OnSimulation, Operator, Panel, declare, not_rendering, paragraph
from . import status_cache
from .selection import subject

#: The panel shows only the newest, until it is asked for all.
_SHOWN = 8


def _caption(take: api.Take) -> str:
    total = take.frame_end - take.frame_start + 1
    part = f", {take.frames_done} of {total} frames" * (take.frames_done < total)
    return f"{take.date}, {format_size(take.size)}{part}"


def _takes(obj: bpy.types.Object) -> list[api.Take]:
    return takes.of(obj, find_users=False)


@declare(take=StringProperty(name="Take", options=PASSED))
class PROCANIM_OT_use_take(OnSimulation, bpy.types.Operator):
    """Play this take. The settings do not change, and the current take is kept"""

    bl_idname = "procanim.use_take"
    bl_label = "Use Take"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return OnSimulation.poll(context) and not_rendering(cls)

    def run(self, context: bpy.types.Context) -> None:
        api.use_take(subject(context), self.take)


@declare(
    delete=BoolProperty(name="Delete", description="Delete this take", default=True),
    object=StringProperty(),
    date=StringProperty(),
    size=StringProperty(),
    users=StringProperty(),
)
class PROCANIM_PG_take(bpy.types.PropertyGroup):
    pass


class PROCANIM_UL_takes(bpy.types.UIList):
    def draw_item(
        self, context: Any, layout: Any, data: Any, item: Any, icon: int, active: Any, name: str
    ) -> None:
        columns = layout.split(factor=0.6)
        row = columns.row()
        row.prop(item, "delete", text="")
        for text in (item.object, item.date):
            row.label(text=text, translate=False)
        row = columns.split(factor=0.3)
        row.label(text=item.size)
        if item.users:
            row.label(text=item.users, icon="FILE_BLEND", translate=False)


@declare(
    takes=CollectionProperty(type=PROCANIM_PG_take, options=PASSED),
    active=IntProperty(options=PASSED),
)
class PROCANIM_OT_clean_up(Operator, bpy.types.Operator):
    """List the takes that this file does not play, and choose which of them to delete"""

    bl_idname = "procanim.clean_up"
    bl_label = "Clean Up Takes"
    bl_options = set()

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not_rendering(cls)

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        self.takes.clear()
        for take in (take for take in api.takes() if not take.in_use):
            item = self.takes.add()
            item.name, item.delete, item.object = take.name, take.unused, take.object
            item.date, item.size = take.date, format_size(take.size)
            item.users = ", ".join(blend.name for blend in take.used_by)
        if not self.takes:
            self.report({"INFO"}, "There are no earlier takes")
            return {"CANCELLED"}
        return context.window_manager.invoke_props_dialog(self, width=560, confirm_text="Delete")

    def draw(self, _: bpy.types.Context) -> None:
        rows = min(len(self.takes), 12)
        self.layout.template_list("PROCANIM_UL_takes", "", self, "takes", self, "active", rows=rows)
        column = self.layout.column(align=True)
        column.label(text="The ticked takes will be deleted. Undo will not bring them back.")
        column.label(text="Beside each are the files known to use it. An archived copy may too.")

    def run(self, context: bpy.types.Context) -> None:
        freed = api.clean_up([item.name for item in self.takes if item.delete])
        self.report({"INFO"}, f"Deleted {format_size(freed)}")


class PROCANIM_PT_takes(Panel, bpy.types.Panel):
    bl_label = "Takes"
    bl_parent_id = "PROCANIM_PT_simulation"
    bl_options = {"DEFAULT_CLOSED"}
    manual_page = "cache#takes"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return OnSimulation.poll(context) and not simulation.is_linked(subject(context))

    def draw(self, context: bpy.types.Context) -> None:
        obj = subject(context)
        listed = status_cache.cached(_takes, obj)
        if not listed:
            paragraph(self.layout, context, "A bake that you have saved stays here as a take.")
        _draw_takes(self.layout, obj, listed[:_SHOWN])
        if older := listed[_SHOWN:]:
            header, body = self.layout.panel("procanim_older_takes", default_closed=True)
            header.label(text=f"{len(older)} Older")
            if body:
                _draw_takes(body, obj, older)
        self.layout.operator("procanim.clean_up", text="Clean Up…", icon="TRASH")


def _draw_takes(layout: bpy.types.UILayout, obj: bpy.types.Object, listed: list[api.Take]) -> None:
    column = layout.column(align=True)
    column.enabled = obj.session_uid not in baking.running
    for take in listed:
        plays = take.name == obj.procanim.bake
        button = column.operator("procanim.use_take", text=_caption(take), depress=plays)
        button.take = take.name


def draw_offer(layout: bpy.types.UILayout, context: bpy.types.Context, name: str) -> None:
    """Offer a bake that was finished but never saved in this file."""
    listed = status_cache.cached(_takes, subject(context))
    if take := next((take for take in listed if take.name == name), None):
        paragraph(
            layout, context, f"A bake of {take.date} was finished but not saved in this file."
        )
        layout.operator("procanim.use_take", text="Use That Bake", icon="RECOVER_LAST").take = name


def draw_error(layout: bpy.types.UILayout, context: bpy.types.Context, error: str) -> None:
    """Draw why a bake stopped, with Clean Up if that would make room for it."""
    paragraph(layout, context, error, alert=True)
    if error.endswith(takes.CLEAN_UP_OFFER):
        layout.operator("procanim.clean_up", icon="TRASH")


CLASSES = (
    PROCANIM_PG_take,
    PROCANIM_UL_takes,
    PROCANIM_OT_use_take,
    PROCANIM_OT_clean_up,
    PROCANIM_PT_takes,
)
