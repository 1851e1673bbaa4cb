"""Character motion's own panels: its constraints, its transplants and the last bake's report."""

from __future__ import annotations

from contextlib import suppress

import bpy
from bpy.props import EnumProperty

from .... import api
from ....blender.base import timeline
from ....blender.characters import library, rig
from ....blender.kinds.motion import constraints, result, store, transplants
from ....blender.kinds.panel_hooks import Layout
from ....core.base.errors import sentence
from ....core.solvers.motion.report import Outcome
from ....core.solvers.motion.request import CONSTRAINTS
from ...base import Panel, declare, labelled_column, paragraph
from ...simulation.selection import subject
from .operators import INDEX, OnCharacter

_KINDS = {
    "position": ("Be over an empty at this frame", "EMPTY_AXIS"),
    "heading": ("Face along an empty's arrow at this frame", "EMPTY_SINGLE_ARROW"),
    "placement": ("Be over an empty and face along its arrow", "EMPTY_ARROWS"),
    "pose": ("Show a frame of a clip at this frame", "ARMATURE_DATA"),
    "limb": ("Have a hand, a foot or the head near an empty", "SPHERE"),
}
#: Of the bridges, which may be many.
_LISTED = 8


def _active_clip(obj: bpy.types.Object) -> bpy.types.Action:
    used = store.clip_actions(obj, in_use=True)
    if not used:
        raise api.InputError(f"'{obj.name}': it has no clips in use. Import some first.")
    chosen = [entry.action for entry in library.entries(obj)[obj.procanim_clip_index :][:1]]
    return next(action for action in (*chosen, *used) if action in used)


@declare(
    kind=EnumProperty(
        name="Kind", items=[(k, k.title(), *_KINDS[k], i) for i, k in enumerate(CONSTRAINTS)]
    )
)
class PROCANIM_OT_add_motion_constraint(OnCharacter, bpy.types.Operator):
    """Add a constraint at the current frame, with an empty at the character as its target"""

    bl_idname = "procanim.add_motion_constraint"
    bl_label = "Add Constraint"

    def run(self, context: bpy.types.Context) -> None:
        obj, frame = subject(context), timeline.now(context.scene)
        if self.kind == "pose":
            api.add_constraint(obj, "pose", frame, clip=_active_clip(obj))
            return
        location, heading = None, None
        with suppress(api.ProcAnimError):  # Bones that are not found yet are no reason to refuse.
            location, heading = constraints.present(obj, rig.skeleton_of(obj), self.kind)
        api.add_constraint(obj, self.kind, frame, location=location, heading=heading)


@declare(index=INDEX)
class PROCANIM_OT_remove_motion_constraint(OnCharacter, bpy.types.Operator):
    """Remove this constraint, and the empty that was made for it"""

    bl_idname = "procanim.remove_motion_constraint"
    bl_label = "Remove Constraint"

    def run(self, context: bpy.types.Context) -> None:
        api.remove_constraint(subject(context), self.index)


class PROCANIM_OT_add_transplant(OnCharacter, bpy.types.Operator):
    """Make a new clip from the legs of one clip and the arms or upper body of another"""

    bl_idname = "procanim.add_transplant"
    bl_label = "Add Transplant"

    def run(self, context: bpy.types.Context) -> None:
        obj = subject(context)
        base = _active_clip(obj)
        others = [action for action in store.clip_actions(obj, in_use=True) if action != base]
        api.add_transplant(obj, base, [base, *others][-1])


@declare(index=INDEX)
class PROCANIM_OT_remove_transplant(OnCharacter, bpy.types.Operator):
    """Remove this transplant. Its two clips are kept"""

    bl_idname = "procanim.remove_transplant"
    bl_label = "Remove Transplant"

    def run(self, context: bpy.types.Context) -> None:
        api.remove_transplant(subject(context), self.index)


class _OfCharacter(Panel):
    bl_parent_id = "PROCANIM_PT_simulation"
    bl_options = {"DEFAULT_CLOSED"}
    layout: Layout

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return store.has_motion(subject(context))

    def draw_with(self, context: bpy.types.Context, report: api.Report | None) -> None:
        raise NotImplementedError

    def draw(self, context: bpy.types.Context) -> None:
        try:
            self.draw_with(context, result.report(subject(context)))
        except api.ProcAnimError as error:
            paragraph(self.layout, context, sentence(str(error)), alert=True)


def _fields(layout: Layout, row: bpy.types.PropertyGroup, *names: str) -> None:
    column = labelled_column(layout)
    for name in names:
        column.prop(row, name)


def _draw_outcome(layout: Layout, context: bpy.types.Context, outcome: Outcome) -> None:
    paragraph(layout, context, sentence(str(outcome)), alert=not outcome.met)


class PROCANIM_PT_motion_constraints(_OfCharacter, bpy.types.Panel):
    bl_label = "Constraints"
    manual_page = "motion#constraints"

    def draw_with(self, context: bpy.types.Context, report: api.Report | None) -> None:
        outcomes = report.outcomes if report else []
        for index, row in enumerate(constraints.rows(subject(context))):
            box = self.layout.box()
            header = box.row(align=True)
            header.prop(row, "use", text="")
            header.prop(row, "name", text="", icon=_KINDS[row.kind][1])
            header.operator("procanim.remove_motion_constraint", text="", icon="X").index = index
            if not row.use:
                continue
            own = {"pose": ("clip", "clip_frame"), "limb": ("limb", "target")}
            _fields(box, row, "kind", "frame", *own.get(row.kind, ("target",)))
            if fault := constraints.fault(row):
                paragraph(box, context, sentence(fault), alert=True)
            for outcome in outcomes:
                if outcome.name == row.name:
                    _draw_outcome(box, context, outcome)
        self.layout.operator_menu_enum("procanim.add_motion_constraint", "kind", icon="ADD")


class PROCANIM_PT_motion_transplants(_OfCharacter, bpy.types.Panel):
    bl_label = "Transplants"
    manual_page = "motion#words"

    def draw_with(self, context: bpy.types.Context, report: api.Report | None) -> None:
        for index, row in enumerate(transplants.rows(subject(context))):
            box = self.layout.box()
            header = box.row(align=True)
            header.prop(row, "part", text="")
            header.operator("procanim.remove_transplant", text="", icon="X").index = index
            _fields(box, row, "donor", "whole", *(() if row.whole else ("first", "last")), "base")
            if fault := transplants.fault(row):
                paragraph(box, context, sentence(fault), alert=True)
        self.layout.operator("procanim.add_transplant", icon="ADD")
        for verdict in report.transplants if report else ():
            text = f"{'Accepted' if verdict.accepted else 'Rejected'} ({verdict.score:+.1f}): "
            paragraph(self.layout, context, text + verdict.name, alert=not verdict.accepted)


class PROCANIM_PT_motion_report(_OfCharacter, bpy.types.Panel):
    bl_label = "Report"
    bl_options = set()
    manual_page = "motion#when-it-looks-wrong"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return store.has_motion(subject(context)) and bool(result.action_of(subject(context)))

    def draw_with(self, context: bpy.types.Context, report: api.Report | None) -> None:
        if report is None:
            return
        layout = self.layout
        for outcome in sorted(report.outcomes, key=lambda outcome: outcome.met):
            _draw_outcome(layout, context, outcome)
        for notice in report.notices:
            paragraph(layout.box(), context, notice)
        box = layout.box()
        box.label(text="Graph, from the cache" if report.graph_cached else "Graph", icon="NODETREE")
        text = f"{report.frames_kept:,} of {report.frames:,} frames in {len(report.clips)} clips"
        paragraph(box, context, f"{text}, with {report.transitions:,} transitions.")
        if report.left_out:
            box = layout.box()
            box.label(text="Clips Left Out", icon="ERROR")
            for name, why in report.left_out.items():
                paragraph(box, context, f"{name}: {why}")
        if report.bridges:
            _draw_bridges(layout.box(), context, report)


def _draw_bridges(layout: Layout, context: bpy.types.Context, report: api.Report) -> None:
    layout.label(text="Bridges, the widest first", icon="LINKED")
    for bridge in sorted(report.bridges, key=lambda bridge: -bridge.distance)[:_LISTED]:
        ends = f"{bridge.source} {bridge.source_frame} to {bridge.target} {bridge.target_frame}"
        paragraph(layout, context, f"{ends}, {100 * bridge.distance:.0f} cm")
    if len(report.bridges) > _LISTED:
        layout.label(text=f"and {len(report.bridges) - _LISTED} more")


CLASSES = (
    PROCANIM_OT_add_motion_constraint,
    PROCANIM_OT_remove_motion_constraint,
    PROCANIM_OT_add_transplant,
    PROCANIM_OT_remove_transplant,
    PROCANIM_PT_motion_constraints,
    PROCANIM_PT_motion_transplants,
    PROCANIM_PT_motion_report,
)
