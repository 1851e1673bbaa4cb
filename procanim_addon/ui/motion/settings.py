"""What the sidebar has for character motion among its settings: the result, demands and bones."""

from __future__ import annotations

from typing import TypeAlias

import bpy
from bpy.props import IntProperty

from ... import api
from ...blender.bake import status as states
from ...blender.kinds.motion import demand_rows, library, mannequin, result, rig, store
from ...blender.scene import simulation
from ...core.base.errors import about, sentence
from ...core.solvers.motion.settings import bone_setting
from ...core.solvers.motion.skeleton import ROLES
from ...core.solvers.motion.words import demands
from ..base import PASSED, Operator, declare, paragraph
from ..simulation import running

Layout: TypeAlias = bpy.types.UILayout

INDEX = IntProperty(options=PASSED)


class OnCharacter(Operator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        return store.has_motion(obj) and not simulation.is_linked(obj)


def candidate(context: bpy.types.Context) -> bpy.types.Object | None:
    """The armature that Add Motion would go on: the active one, or the only one selected."""
    rigs = [o for o in context.selected_objects if o.type == "ARMATURE" and o.data.bones]
    rigs = [obj for obj in rigs if not simulation.is_simulation(obj)]
    return context.object if context.object in rigs else rigs[0] if len(rigs) == 1 else None


def add_to(obj: bpy.types.Object, context: bpy.types.Context) -> bpy.types.Object:
    """A curve that is selected with it is its path."""
    curves = [other for other in context.selected_objects if other.type == "CURVE"]
    return api.add(store.KIND, obj=obj, path=curves[0] if len(curves) == 1 else None)


def _has_body(obj: bpy.types.Object) -> bool:
    return bool(mannequin.bodies(obj))


def draw_result(layout: Layout, context: bpy.types.Context, state: api.Status) -> None:
    """In the box that shows the state of the bake."""
    obj = context.object
    action, report = result.action_of(obj), result.report(obj)
    if action is None or report is None:
        if state.folder and state.can_resume:
            paragraph(layout, context, "It has no action now. Resume gives it one.")
        return
    layout.label(text=action.name, icon="ACTION")
    if state.state == states.CACHE_MISSING:
        paragraph(layout, context, "The action plays without its cache.")
    if report.unmet:
        share = f"{len(report.unmet)} of {len(report.outcomes)}"
        paragraph(layout, context, f"Not met: {share}. See Report.", alert=True)
    if result.playing(obj) != action:
        paragraph(layout, context, "The armature is not playing it as its action.")
        layout.operator("procanim.play_motion", icon="PLAY")


def draw_extras(layout: Layout, context: bpy.types.Context) -> None:
    obj = context.object
    if not library.has_clips(obj):
        paragraph(layout.box(), context, "It has no clips yet. Import some under Clips.")
    if obj.data.bones and not running.remembered(_has_body, obj):
        layout.operator("procanim.add_mannequin", icon="OUTLINER_OB_ARMATURE")


def draw_demand(layout: Layout, context: bpy.types.Context) -> None:
    obj = context.object
    column, rows = layout.column(), demand_rows.rows(obj)
    column.use_property_split = False
    for index in range(len(rows or ())):
        row = column.row(align=True)
        split = row.split(factor=0.54, align=True)
        frames = split.split(factor=0.5, align=True)  # A row would show frame 1001 as 100.
        for field, holder in zip(demand_rows.FIELDS, (frames, frames, split), strict=True):
            holder.prop(store.stored(obj), f"{field}_{index}", text="")
        row.operator("procanim.remove_demand", text="", icon="X").index = index
    if rows is not None and len(rows) < demand_rows.MOST:
        column.operator("procanim.add_demand", icon="ADD")
    column.prop(simulation.stored(obj), "annotations", text="", placeholder="1-48 walk; 49-96 run")
    try:
        asked = demands.parse(simulation.stored(obj).annotations)
        demands.require_examples(asked, library.marks(obj))
    except api.ProcAnimError as error:
        paragraph(column, context, str(error), alert=True)
    else:
        words = ", ".join(_vocabulary(obj)) or "none yet. Mark some under Clips."
        paragraph(column, context, f"Words: {words}")


def _vocabulary(obj: bpy.types.Object) -> list[str]:
    return sorted({mark.word for mark in library.marks(obj) if mark.holds})


def _found_bones(obj: bpy.types.Object) -> tuple[dict[str, str], str]:
    """By role, and why there are none if there are none."""
    try:
        skeleton = rig.skeleton_of(obj)
    except api.ProcAnimError as error:
        return {}, sentence(str(error))
    return {role: skeleton.names[bone] for role, bone in skeleton.roles.items()}, ""


def draw_bones(layout: Layout, context: bpy.types.Context) -> None:
    obj = context.object
    found, fault = running.remembered(_found_bones, obj)
    hint = "Choose a bone only where the one in grey is wrong."
    paragraph(layout, context, fault or hint, alert=bool(fault))
    settings, column = simulation.stored(obj), layout.column()
    for role in ROLES:
        name = bone_setting(role)
        split = column.split(factor=0.4)
        split.use_property_split = False
        split.label(text=simulation.kind_of(obj).settings[name].label)
        split.prop(settings, name, text="", placeholder=found.get(role, "None found"))


class PROCANIM_OT_play_motion(OnCharacter, bpy.types.Operator):
    """Make the baked motion the armature's action again"""

    bl_idname = "procanim.play_motion"
    bl_label = "Play the Result"

    def run(self, context: bpy.types.Context) -> None:
        api.motion_report(context.object)  # Refuses one that is not baked.
        with about(context.object.name):
            result.play(context.object)


class PROCANIM_OT_add_mannequin(Operator, bpy.types.Operator):
    """Give the armature a plain wooden figure, so that it renders"""

    bl_idname = "procanim.add_mannequin"
    bl_label = "Add Mannequin"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        return obj is not None and obj.type == "ARMATURE" and obj.mode != "EDIT"

    def run(self, context: bpy.types.Context) -> None:
        api.add_mannequin(context.object)


class PROCANIM_OT_add_demand(OnCharacter, bpy.types.Operator):
    """Ask for words on the two seconds after the last row"""

    bl_idname = "procanim.add_demand"
    bl_label = "Add Frames"

    def run(self, context: bpy.types.Context) -> None:
        obj = context.object
        if (rows := demand_rows.rows(obj)) is None:
            raise api.InputError(demand_rows.fault(obj) or "Edit so long a demand as text.")
        words = _vocabulary(obj)
        first = max((last + 1 for _, last, _ in rows), default=simulation.frame_range(obj)[0])
        last = first + round(2 * simulation.frame_rate(context.scene)) - 1
        word = "walk" if "walk" in words or not words else words[0]
        demand_rows.write(obj, [*rows, (first, last, word)])


@declare(index=INDEX)
class PROCANIM_OT_remove_demand(OnCharacter, bpy.types.Operator):
    """Take this row out of the demand"""

    bl_idname = "procanim.remove_demand"
    bl_label = "Remove Frames"

    def run(self, context: bpy.types.Context) -> None:
        if rows := demand_rows.rows(context.object):
            demand_rows.write(context.object, rows[: self.index] + rows[self.index + 1 :])


CLASSES = (
    PROCANIM_OT_play_motion,
    PROCANIM_OT_add_mannequin,
    PROCANIM_OT_add_demand,
    PROCANIM_OT_remove_demand,
)
