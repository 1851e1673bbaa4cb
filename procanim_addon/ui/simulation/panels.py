"""The sidebar: the scene's simulations, the active one's bake, and its settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

import bpy

from ... import api
from ...blender.bake import baking, groups, storage
from ...blender.bake import status as states
from ...blender.base import compat, preparing
from ...blender.kinds import adapters, panel_hooks
from ...blender.nodes import playback, ramps
from ...blender.scene import simulation
from ...blender.scene.captions import caption
from ...blender.scene.properties import picker_name
from ...core.base.resources import format_size
from ...core.base.settings import OBJECTS, POINTERS, RAMPS, Setting
from ...core.cache.manifest import EditedManifest
from ...core.solvers.kind import Kind
from ...core.solvers.registry import KINDS
from ..base import (
    OnSimulation,
    Panel,
    labelled,
    labelled_vector,
    manual_button,
    paragraph,
    progress_bar,
)
from ..manual import group_page
from . import cache, live, playhead, running, status_cache, takes
from .selection import subject

Layout: TypeAlias = bpy.types.UILayout
_Answer = TypeVar("_Answer")

#: An Add button whose kind has more letters than this takes a row to itself.
_SHORT_LABEL = 10

_STATE_ICONS = {
    states.NOT_BAKED: "RADIOBUT_OFF",
    states.BAKING: "TIME",
    states.PARTLY_BAKED: "PAUSE",
    states.BAKED: "CHECKMARK",
    states.OUT_OF_DATE: "FILE_REFRESH",
    states.CACHE_MISSING: "ERROR",
}


class _Sidebar:
    """The `panel_hooks.Sidebar` that a kind's hooks are given."""

    def __init__(self, context: bpy.types.Context) -> None:
        self.context, self.obj = context, subject(context)

    def paragraph(self, layout: Layout, text: str, alert: bool = False) -> None:
        paragraph(layout, self.context, text, alert)

    def labelled(self, layout: Layout, label: str) -> tuple[Layout, str]:
        return labelled(layout, self.context, label)

    def cached(self, question: Callable[[bpy.types.Object], _Answer]) -> _Answer:
        return status_cache.cached(question, self.obj)


class PROCANIM_PT_scene(Panel, bpy.types.Panel):
    bl_label = "ProcAnim"
    bl_order = 0

    def draw_header_preset(self, _: bpy.types.Context) -> None:
        # In the header, so that no button moves when it goes.
        if (percent := preparing.percent()) is not None:
            self.layout.active = False
            self.layout.label(text=f"Preparing {percent}%  ")
        manual_button(self.layout, "baking")

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        buttons = layout.column(align=True)
        room = 0
        for kind in KINDS:
            halves = 2 if len(KINDS[kind].label) > _SHORT_LABEL else 1
            if halves > room:
                row, room = buttons.row(align=True), 2
            room -= halves
            icon = panel_hooks.named(kind).icon
            row.operator("procanim.add", text=f"Add {KINDS[kind].label}", icon=icon).kind = kind
        row.menu("PROCANIM_MT_add", text="", icon="DOWNARROW_HLT")
        for button in (button for kind in KINDS for button in panel_hooks.named(kind).add_buttons):
            if attrgetter(button.operator)(bpy.ops).poll():
                layout.operator(button.operator, text=button.text, icon=button.icon)
        row = layout.row(align=True)
        if baking.running or running.queue:
            row.operator("procanim.cancel", text="Cancel All", icon="X").all = True
        else:
            row.operator("procanim.bake_all")
        row.operator("procanim.free", text="Free All").all = True

        # The active simulation has its own panel for these.
        active = subject(context).session_uid if subject(context) else None
        for run in baking.runs():
            if active not in run.uids:
                layout.label(text=", ".join(run.names))
                row = layout.row(align=True)
                progress_bar(row, run.progress())
                _draw_follow_button(row, run)
        for uid, error in running.errors.items():
            if uid != active and simulation.by_uid(context.scene.objects, uid):
                takes.draw_error(layout, context, error)
        live.draw_others(layout, context)


class PROCANIM_PT_simulation(Panel, bpy.types.Panel):
    bl_label = ""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return OnSimulation.poll(context)

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.label(text=subject(context).name)

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        self.layout.emboss = "NONE"
        row = self.layout.row(align=True)
        manual_button(row, subject(context).procanim.kind)
        row.popover("PROCANIM_PT_presets", text="", icon="PRESET")
        row.operator("procanim.remove", text="", icon="X")

    def draw(self, context: bpy.types.Context) -> None:
        obj = subject(context)
        try:
            state = status_cache.status(obj)
        except api.ProcAnimError as error:
            paragraph(self.layout, context, str(error), alert=True)
            if isinstance(error, EditedManifest):
                row = self.layout.row(align=True)
                row.operator("procanim.bake", icon="PHYSICS")
                row.operator("procanim.free", text="", icon="TRASH")
            return
        if simulation.is_linked(obj):
            text = "It is linked. Change and bake it in its own file, or make it local."
            paragraph(self.layout, context, text)
        else:
            _draw_bake_button(self.layout, obj, state)
        live.draw_state(self.layout, context, obj)
        _draw_state(self.layout, context, state)
        _draw_notices(self.layout, context)
        _draw_settings(self.layout, context, "")


def _draw_follow_button(row: Layout, run: baking.BakeRun) -> None:
    if not run.edits_file:  # Else it has no frame to show until it ends.
        on = playhead.is_following()
        row.operator("procanim.follow_bake", text="", icon="NEXT_KEYFRAME", depress=on)


def _draw_bake_button(layout: Layout, obj: bpy.types.Object, state: api.Status) -> None:
    row = layout.row(align=True)
    row.scale_y = 1.5
    run = baking.running.get(obj.session_uid)
    if run or obj.session_uid in running.queue:
        if run and not run.cancelled:
            progress_bar(row, run.progress())
            _draw_follow_button(row, run)
        else:
            row.label(text="Cancelling…" if run else "Waiting…", icon="TIME")
        row.operator("procanim.cancel", text="", icon="X")
        return
    if state.can_resume:
        row.operator("procanim.bake", text="Resume", icon="PLAY").resume = True
        row.operator("procanim.bake", text="", icon="FILE_REFRESH")
    else:
        row.operator("procanim.bake", icon="PHYSICS")
    live.draw_button(row, obj)
    if state.folder:
        row.operator("procanim.free", text="", icon="TRASH")


def _draw_state(layout: Layout, context: bpy.types.Context, state: api.Status) -> None:
    obj = subject(context)
    column = layout.box().column(align=True)
    row = column.row()
    row.alert = state.state == states.CACHE_MISSING and adapters.result_of(obj).plays_from_cache
    row.label(text=state.state.capitalize(), icon=_STATE_ICONS[state.state])
    total = state.frame_end - state.frame_start + 1
    if state.folder and state.state != states.BAKING:
        frames = f"Frames {state.frame_start} to {state.frame_end}"
        if state.frames_done < total:
            frames = f"{state.frames_done} of {total} frames"
        column.label(text=f"{frames}, {format_size(state.size)}", icon="BLANK1")
    if state.folder:
        row = column.row()
        row.alignment = "LEFT"
        folder = row.operator(
            "wm.path_open", text=state.folder.name, icon="FILE_FOLDER", emboss=False
        )
        folder.filepath = str(state.folder)
    if state.solved_with:
        paragraph(column, context, f"Solved together with {groups.listed(state.solved_with)}.")
    if state.state == states.OUT_OF_DATE and state.frames_done < total:
        paragraph(column, context, "Its inputs changed, so it cannot be resumed. Bake it afresh.")
    is_own = (
        state.folder and not simulation.is_linked(obj) and adapters.result_of(obj).plays_from_cache
    )
    can_resume = bool(state.folder) and state.can_resume
    cache_missing = state.state == states.CACHE_MISSING
    panel_hooks.of(obj).draw_result(column, _Sidebar(context), can_resume, cache_missing)
    if is_own and cache_missing:
        cache.draw_problem(column, context)
    if is_own and not bpy.data.filepath:
        paragraph(column, context, "Save the file to keep this bake.")
    elif is_own and state.folder and not storage.is_own(state.folder.parent):
        paragraph(column, context, "It plays from another project. Save the file to copy it here.")
    if playback.modifier_of(obj) is None and adapters.result_of(obj).plays_from_cache:
        paragraph(column, context, "Its modifier is gone. Bake to get it back.", alert=True)
    if state.offered_take:
        takes.draw_offer(column, context, state.offered_take)
    if state.can_restore:
        column.operator("procanim.restore", icon="LOOP_BACK")
    if obj.session_uid in running.errors:
        takes.draw_error(column, context, running.errors[obj.session_uid])


def _draw_notices(layout: Layout, context: bpy.types.Context) -> None:
    obj = subject(context)
    for notice in (*adapters.notices(obj), *status_cache.cached(groups.notices, obj)):
        paragraph(layout.box(), context, notice)
    panel_hooks.of(obj).draw_extras(layout, _Sidebar(context))


def _applies(obj: bpy.types.Object, setting: Setting) -> bool:
    """Return whether a setting has an effect, going by the chain of its `needs`."""
    if not setting.needs:
        return not setting.unused
    other, *values = setting.needs
    value = getattr(simulation.stored(obj), other)
    met = value in values if values else bool(value)
    return met and _applies(obj, simulation.kind_of(obj).settings[other])


def _draw_settings(layout: Layout, context: bpy.types.Context, group: str) -> None:
    obj = subject(context)
    hooks = panel_hooks.of(obj)
    if hooks.draw_group(layout, _Sidebar(context), group):
        return
    column = layout.column()
    column.use_property_split = True
    column.use_property_decorate = simulation.kind_of(obj).result.frame_by_frame
    for setting in simulation.kind_of(obj).settings.values():
        if setting.group == group and _applies(obj, setting) and not hooks.hides(obj, setting):
            _draw_setting(column, context, setting)


def _draw_setting(layout: Layout, context: bpy.types.Context, setting: Setting) -> None:
    obj = subject(context)
    hooks = panel_hooks.of(obj)
    if setting.type in RAMPS:
        _draw_ramp(layout, obj, setting)
        return
    if hooks.draw_setting(layout, _Sidebar(context), setting):
        return
    # Blender lays out a checkbox's, a vector's and an image's label in its own way.
    is_plain = setting.type not in ("bool", "vector", "image")
    label = caption(replace(setting, unit=hooks.unit(obj, setting)))
    beside, text = labelled(layout, context, label) if is_plain else (layout, label)
    if playback.in_modifier(setting):
        if modifier := playback.modifier_of(obj):
            owner, name = compat.modifier_input(
                modifier, playback.identifier(modifier, setting.label)
            )
            if setting.type == "material":
                beside.prop_search(owner, name, bpy.data, "materials", text=text, icon="MATERIAL")
            else:
                beside.prop(owner, name, text=text)
        return
    row = beside.row(align=True)
    stored = simulation.stored(obj)
    if setting.type == "image":
        row.template_ID(stored, setting.name, open="image.open", text=setting.label)
    elif setting.type == OBJECTS:
        row.prop(stored, picker_name(setting, getattr(stored, picker_name(setting))), text=text)
        row.prop(stored, picker_name(setting), text="", icon_only=True)
    elif source := hooks.vertex_group_owner(obj, setting):
        row.prop_search(stored, setting.name, source, "vertex_groups", text=text)
    elif setting.name in simulation.kind_of(obj).vertex_groups:
        row.prop_search(stored, setting.name, obj, "vertex_groups", text=text)
        if (group := getattr(stored, setting.name)) and group not in obj.vertex_groups:
            paragraph(layout, context, f"It has no vertex group '{group}'.", alert=True)
    elif setting.type == "vector":
        # A row would squeeze its three numbers side by side.
        labelled_vector(layout, context, stored, setting.name, text)
    else:
        row.prop(stored, setting.name, text=text)
    if button := hooks.setting_buttons.get(setting.name):
        row.operator(button.operator, text="", icon=button.icon)
    if setting.type in POINTERS and (name := simulation.deleted_target(obj, setting)):
        paragraph(layout, context, f"'{name}' was deleted. Choose another.", alert=True)
        layout.operator("procanim.clear_setting").setting = setting.name


def _draw_ramp(layout: Layout, obj: bpy.types.Object, setting: Setting) -> None:
    node = ramps.node_of(obj, setting)
    if node is None:
        if ramps.is_for_materials(setting):
            layout.operator("procanim.add_ramps", text=f"Add {setting.label} Ramp", icon="COLOR")
        return
    box = layout.box()
    box.use_property_split = False
    header = box.row()
    header.label(text=setting.label)
    if ramps.are_shared(obj):
        header.operator("procanim.split_ramps", text="Shared: Split", icon="UNLINKED")
    if setting.type == "curve":
        box.template_curve_mapping(node, "mapping")
    else:
        box.template_color_ramp(node, "color_ramp", expand=True)


def _sub_panel(kind: Kind, group: str) -> type:
    """Make the panel class for one group of a kind's settings."""

    def poll(_: type, context: bpy.types.Context) -> bool:
        if not simulation.is_kind(subject(context), kind.name):
            return False
        obj, hooks = subject(context), panel_hooks.named(kind.name)
        own = (setting for setting in kind.settings.values() if setting.group == group)
        return any(_applies(obj, setting) and not hooks.hides(obj, setting) for setting in own)

    def draw(self: bpy.types.Panel, context: bpy.types.Context) -> None:
        try:
            _draw_settings(self.layout, context, group)
        except api.ProcAnimError as error:
            paragraph(self.layout, context, str(error), alert=True)

    members: dict[str, Any] = {"bl_label": group, "bl_parent_id": "PROCANIM_PT_simulation"}
    members |= {"bl_options": {"DEFAULT_CLOSED"}, "poll": classmethod(poll), "draw": draw}
    members["manual_page"] = group_page(kind.name, group)
    name = f"PROCANIM_PT_{kind.name}_{group.lower().replace(' ', '_')}"
    return type(name, (Panel, bpy.types.Panel), members)


CLASSES = (
    PROCANIM_PT_scene,
    PROCANIM_PT_simulation,
    *(_sub_panel(kind, group) for kind in KINDS.values() for group in kind.groups if group),
)
