"""Character motion's rows in the sidebar, and what Add Motion does with a selection."""

from __future__ import annotations

import bpy

from ....core.base.errors import ProcAnimError, sentence
from ....core.base.settings import Setting
from ....core.characters.skeleton import ROLES, bone_setting
from ....core.characters.words import demands
from ...characters import library, mannequin, rig
from ...scene import simulation
from ..panel_hooks import AddRequest, Layout, PanelHooks, Sidebar
from . import constraints, demand_rows, result, store


class MotionHooks(PanelHooks):
    icon = "ARMATURE_DATA"
    add_tooltip = "Move the selected armature along the selected curve, or else add a figure"

    def add_request(self, context: bpy.types.Context) -> AddRequest | None:
        """Use the active armature or the only selected one, with a selected curve as its path."""
        selected = context.selected_objects
        rigs = [obj for obj in selected if obj.type == "ARMATURE" and obj.data.bones]
        rigs = [obj for obj in rigs if not simulation.is_simulation(obj)]
        if context.object in rigs:
            rigs = [context.object]
        if len(rigs) != 1:
            return None
        curves = [obj for obj in selected if obj.type == "CURVE"]
        return AddRequest(rigs[0], {"path": curves[0] if len(curves) == 1 else None})

    def helpers(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return [row.target for row in constraints.rows(obj) if row.target]

    def draw_result(
        self, layout: Layout, sidebar: Sidebar, can_resume: bool, cache_missing: bool
    ) -> None:
        obj = sidebar.obj
        action, report = result.action_of(obj), result.report(obj)
        if action is None or report is None:
            if can_resume:
                sidebar.paragraph(layout, "It has no action now. Resume gives it one.")
            return
        layout.label(text=action.name, icon="ACTION")
        if cache_missing:
            sidebar.paragraph(layout, "The action plays without its cache.")
        if report.unmet:
            share = f"{len(report.unmet)} of {len(report.outcomes)}"
            sidebar.paragraph(layout, f"Not met: {share}. See Report.", alert=True)
        if result.playing(obj) != action:
            sidebar.paragraph(layout, "The armature is not playing it as its action.")
            layout.operator("procanim.play_motion", icon="PLAY")

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        obj = sidebar.obj
        if not library.has_clips(obj):
            sidebar.paragraph(layout.box(), "It has no clips yet. Import some under Clips.")
        if obj.data.bones and not sidebar.cached(_has_body):
            layout.operator("procanim.add_mannequin", icon="OUTLINER_OB_ARMATURE")

    def draw_group(self, layout: Layout, sidebar: Sidebar, group: str) -> bool:
        if group == "Bones":
            _draw_bones(layout, sidebar)
        return group == "Bones"

    def draw_setting(self, layout: Layout, sidebar: Sidebar, setting: Setting) -> bool:
        if setting.name == "annotations":
            _draw_demand(layout, sidebar)
        return setting.name == "annotations"


def _has_body(obj: bpy.types.Object) -> bool:
    return bool(mannequin.bodies(obj))


def _draw_demand(layout: Layout, sidebar: Sidebar) -> None:
    obj = sidebar.obj
    column, rows = layout.column(), demand_rows.rows(obj)
    column.use_property_split = False
    for index in range(len(rows or ())):
        row = column.row(align=True)
        split = row.split(factor=0.54, align=True)
        frames = split.split(factor=0.5, align=True)  # A row would show frame 1001 as 100.
        for field, holder in zip(demand_rows.FIELDS, (frames, frames, split), strict=True):
            holder.prop(store.stored(obj), f"{field}_{index}", text="")
        row.operator("procanim.remove_demand", text="", icon="X").index = index
    if rows is not None and len(rows) < demand_rows.MAX_ROWS:
        column.operator("procanim.add_demand", icon="ADD")
    column.prop(simulation.stored(obj), "annotations", text="", placeholder="1-48 walk; 49-96 run")
    try:
        asked = demands.parse(simulation.stored(obj).annotations)
        demands.require_examples(asked, library.marks(obj))
    except ProcAnimError as error:
        sidebar.paragraph(column, str(error), alert=True)
    else:
        words = ", ".join(library.vocabulary(obj)) or "none yet. Mark some under Clips."
        sidebar.paragraph(column, f"Words: {words}")


def _found_bones(obj: bpy.types.Object) -> tuple[dict[str, str], str]:
    """Return the bones' names by role, and why there are none if there are none."""
    try:
        skeleton = rig.skeleton_of(obj)
    except ProcAnimError as error:
        return {}, sentence(str(error))
    return {role: skeleton.names[bone] for role, bone in skeleton.roles.items()}, ""


def _draw_bones(layout: Layout, sidebar: Sidebar) -> None:
    obj = sidebar.obj
    found, fault = sidebar.cached(_found_bones)
    hint = "Choose a bone only where the one in grey is wrong."
    sidebar.paragraph(layout, fault or hint, alert=bool(fault))
    settings, column = simulation.stored(obj), layout.column()
    for role in ROLES:
        name = bone_setting(role)
        split = column.split(factor=0.4)
        split.use_property_split = False
        split.label(text=simulation.kind_of(obj).settings[name].label)
        split.prop(settings, name, text="", placeholder=found.get(role, "None found"))


HOOKS = MotionHooks()
