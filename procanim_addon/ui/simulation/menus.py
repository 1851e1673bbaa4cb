"""The Add menu's entries and the list of presets."""

from __future__ import annotations

import bpy

from ...blender.base import user_folders
from ...blender.kinds import panel_hooks
from ...core.pipeline import presets
from ...core.solvers.registry import KINDS
from ..base import OnSimulation, manual_button
from .selection import subject

_COLUMN_ROWS = 12


def _title(name: str) -> str:
    return name.replace("_", " ").title()


def _add_entries(menu: bpy.types.UILayout, staged: bool) -> bpy.types.UILayout:
    """Draw every kind and preset in columns, as one would not fit. Return the last column."""
    columns, filled = menu.row(), 0
    layout = columns.column()
    icons = {kind: panel_hooks.named(kind).icon for kind in KINDS} | {presets.CURVES: "IPO_BEZIER"}
    for kind, icon in icons.items():
        names = presets.paths(user_folders.presets(), kind)
        if filled and filled + 1 + len(names) > _COLUMN_ROWS:
            layout, filled = columns.column(), 0
        elif filled:
            layout.separator()
        filled += 1 + len(names)
        label = KINDS[kind].label if kind in KINDS else kind.title()
        if kind in KINDS and not staged:
            plain = layout.operator("procanim.add", text=label, icon=icon)
            plain.kind, plain.preset, plain.staged = kind, "", False
        else:
            layout.label(text=label, icon=icon)
        for name in names:
            entry = layout.operator("procanim.add", text=_title(name), icon="BLANK1")
            entry.kind, entry.preset, entry.staged = kind, name, staged
    return layout


class PROCANIM_MT_add(bpy.types.Menu):
    bl_label = "ProcAnim"

    def draw(self, _: bpy.types.Context) -> None:
        layout = _add_entries(self.layout, staged=False)
        layout.separator()
        layout.menu("PROCANIM_MT_add_staged", icon="SCENE_DATA")
        entries = [entry for kind in KINDS for entry in panel_hooks.named(kind).menu_entries]
        for entry in sorted(entries, key=lambda entry: entry.opens_dialog):
            if entry.opens_dialog:
                layout.operator_context = "INVOKE_DEFAULT"
            layout.operator(entry.operator, text=entry.text, icon=entry.icon)


class PROCANIM_MT_add_staged(bpy.types.Menu):
    bl_label = "With Demo Set"

    def draw(self, _: bpy.types.Context) -> None:
        _add_entries(self.layout, staged=True)


class PROCANIM_PT_presets(bpy.types.Panel):
    bl_label = "Presets"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return OnSimulation.poll(context)

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        for name, path in presets.paths(
            user_folders.presets(), subject(context).procanim.kind
        ).items():
            row = column.row(align=True)
            row.operator("procanim.apply_preset", text=_title(name)).preset = name
            if not presets.is_built_in(path):
                row.operator("procanim.delete_preset", text="", icon="REMOVE").preset = name
        self.layout.operator("procanim.save_preset", text="Save Preset…", icon="ADD")
        manual_button(self.layout, "baking#presets", text="Manual")


def _in_add_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.menu("PROCANIM_MT_add", icon="BOIDS")


def register() -> None:
    bpy.types.VIEW3D_MT_add.append(_in_add_menu)


def unregister() -> None:
    bpy.types.VIEW3D_MT_add.remove(_in_add_menu)


CLASSES = (PROCANIM_MT_add, PROCANIM_MT_add_staged, PROCANIM_PT_presets)
