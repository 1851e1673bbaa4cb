"""The Wedge panel: the settings to vary, and the button that makes the wedge."""

from __future__ import annotations

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
import bpy.utils.previews
from bpy.props import EnumProperty, IntProperty, StringProperty

from ...api import assignments, wedges
from ...blender.kinds import panel_hooks
from ...blender.scene import colliders, simulation
from ...core.base.errors import InputError, ProcAnimError
from ...core.base.formats import require_supported
from ...core.pipeline.wedge import record, values
from .. import background
from ..base import PASSED, InBackground, Operator, Panel, declare, labelled_column, paragraph
from ..simulation import running
from ..simulation.selection import subject
from . import variants
from .store import folder_of, target_of

_KEY = "wedge"
#: Blender keeps no copy of the texts of a list that a function makes.
_choices: list[tuple[str, str, str]] = []


def _variable(_: Any, context: bpy.types.Context) -> list[tuple[str, str, str]]:
    """Return enum items for the settings that are not varied yet, the active object's first."""
    scene, taken = context.scene, set(map(target_of, context.scene.procanim_wedge.rows))
    simulations = simulation.all_simulations(scene)
    owners = [
        *simulations,
        *(part for obj in simulations for part in panel_hooks.of(obj).parts(obj)),
        *(collider.owner for collider in colliders.in_scene(scene)),
    ]
    _choices.clear()
    for owner in sorted(dict.fromkeys(owners), key=lambda owner: owner != subject(context)):
        for setting in assignments.settings_of(owner.name).values():
            if (target := f"{owner.name}.{setting.name}") not in taken and not setting.unused:
                group = f" ({setting.group})" if setting.group else ""
                _choices.append((target, f"{owner.name}: {setting.label}{group}", setting.tooltip))
    return _choices


@declare(target=EnumProperty(name="Setting", items=_variable))
class PROCANIM_OT_add_wedge_setting(Operator, bpy.types.Operator):
    """Choose a setting of a simulation, collider, charge or source, to compare values of it"""

    bl_idname = "procanim.add_wedge_setting"
    bl_label = "Vary a Setting"
    bl_options = {"UNDO"}
    bl_property = "target"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Add a simulation first")
        return bool(simulation.all_simulations(context.scene))

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context) -> None:
        target, stored = self.target, context.scene.procanim_wedge
        tried = values.suggested(wedges.changeable(target), assignments.value_of(target))
        stored.format = max(stored.format, record.FORMAT)
        row = stored.rows.add()
        (row.owner, _, row.setting), row.tried = target.rpartition("."), tried


@declare(index=IntProperty(options={"HIDDEN"}))
class PROCANIM_OT_remove_wedge_setting(Operator, bpy.types.Operator):
    """Do not vary this setting"""

    bl_idname = "procanim.remove_wedge_setting"
    bl_label = "Remove Varied Setting"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        context.scene.procanim_wedge.rows.remove(self.index)


@declare(directory=StringProperty(subtype="DIR_PATH", options=PASSED))
class PROCANIM_OT_wedge(InBackground, bpy.types.Operator):
    """Bake and render all combinations of these values in the background, on a copy of the file"""

    bl_idname = "procanim.wedge"
    bl_label = "Bake Wedge"
    bl_options = set()

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not context.scene.procanim_wedge.rows:
            cls.poll_message_set("Choose a setting to vary first")
            return False
        cls.poll_message_set("Wait for the running bake, render or wedge")
        return not running.busy() and _KEY not in background.runs

    def asks_where(self, context: bpy.types.Context) -> bool:
        return not folder_of(context.scene)

    def run(self, context: bpy.types.Context) -> None:
        stored = context.scene.procanim_wedge
        require_supported(stored.format, record.FORMAT, "This wedge")
        if self.directory:  # People choose where it should go, which is seldom an empty folder.
            stored.output = str(Path(self.directory, "wedge"))
        if not folder_of(context.scene):
            raise InputError("The wedge has no folder. Save the file, or choose one.")
        vary = {}
        for row in stored.rows:
            vary[target_of(row)] = values.in_degrees(
                assignments.declared(target_of(row)), row.tried
            )
        options = {"quality": stored.quality, "size": (stored.size, stored.size)}
        if not self.clicked:
            wedges.wedge(vary, folder_of(context.scene), **options)
            return
        plan = wedges.planned(vary, folder_of(context.scene), **options)
        with ExitStack() as cleanup:
            task = cleanup.enter_context(wedges.wedge_task(plan, None))
            background.start(_KEY, task, cleanup, lambda _: f"Wrote {plan.folder}.")


class PROCANIM_PT_wedge(Panel, bpy.types.Panel):
    bl_label = "Wedge"
    bl_order = 8
    bl_options = {"DEFAULT_CLOSED"}
    manual_page = "wedges"

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored = self.layout, context.scene.procanim_wedge
        counts = [_draw_row(layout, context, row, index) for index, row in enumerate(stored.rows)]
        layout.operator("procanim.add_wedge_setting", icon="ADD")
        if counts:
            total = math.prod(counts)
            layout.label(text=f"{total:,} variant{'s' * (total != 1)}")
        background.draw(layout, context, _KEY, "procanim.wedge")
        layout.prop(stored, "output", text="", placeholder=folder_of(context.scene) or "Folder")
        column = labelled_column(layout)
        column.row().prop(stored, "quality", expand=True)
        column.prop(stored, "size")
        variants.draw(layout, context)


def _draw_row(layout: bpy.types.UILayout, context: bpy.types.Context, row: Any, index: int) -> int:
    """Draw one varied setting, and return how many values it has."""
    title, count, fault = row.setting, 0, ""
    try:
        setting = wedges.changeable(target_of(row))
        title = setting.label
        count = len(wedges.to_try(target_of(row), setting, values.in_degrees(setting, row.tried)))
    except ProcAnimError as error:
        fault = str(error)
    column = layout.box().column(align=True)
    heading = column.row()
    heading.label(text=f"{row.owner}: {title}")
    heading.operator("procanim.remove_wedge_setting", text="", icon="X", emboss=False).index = index
    column.prop(row, "tried", text="")
    if fault:
        paragraph(column, context, fault, alert=True)
    return count


CLASSES = (
    PROCANIM_OT_add_wedge_setting,
    PROCANIM_OT_remove_wedge_setting,
    PROCANIM_OT_wedge,
    PROCANIM_PT_wedge,
)
