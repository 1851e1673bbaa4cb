"""The Film panel."""

from __future__ import annotations

from typing import Any

import bpy

from ...blender.bake import baking
from ...blender.pipeline.film import store
from .. import background
from ..base import Panel, labelled_column, progress_bar
from . import operators, run


class PROCANIM_MT_film_add(bpy.types.Menu):
    bl_label = "Add Shot"

    def draw(self, _: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("procanim.film_add_files", text="Files…", icon="FILEBROWSER")
        self.layout.separator()
        for name in bpy.data.scenes.keys():  # noqa: SIM118 - it is no dict
            self.layout.operator(
                "procanim.film_add_scene", text=name, icon="SCENE_DATA"
            ).scene = name


class PROCANIM_UL_film_shots(bpy.types.UIList):
    def draw_item(
        self, context: Any, layout: Any, data: Any, shot: Any, icon: int, owner: Any, name: str
    ) -> None:
        if shot.file.lower().endswith(".blend"):
            names = bpy.path.basename(shot.file), shot.scene_name
            layout.label(text=":".join(filter(None, names)), icon="FILE_BLEND")
        elif shot.file:
            layout.label(text=bpy.path.basename(shot.file), icon="FILE_MOVIE")
        elif shot.scene:
            layout.label(text=shot.scene.name, icon="SCENE_DATA")
        else:
            layout.label(text="No scene or file", icon="ERROR")
        if shot.fade:
            layout.label(text="", icon="IPO_EASE_IN_OUT")


class PROCANIM_UL_film_sounds(bpy.types.UIList):
    def draw_item(
        self, context: Any, layout: Any, data: Any, sound: Any, icon: int, owner: Any, name: str
    ) -> None:
        row = layout.split(factor=0.65)
        row.label(text=bpy.path.basename(sound.file), icon="SOUND")
        row.prop(sound, "at", text="", emboss=False)


def _draw_list(layout: bpy.types.UILayout, stored: Any, which: str, rows: int) -> tuple[Any, Any]:
    """Draw a list. Return the column for its buttons, and the selected item if there is one."""
    row = layout.row()
    row.template_list(
        f"PROCANIM_UL_film_{which}", "", stored, which, stored, f"{which}_index", rows=rows
    )
    items, index = getattr(stored, which), getattr(stored, f"{which}_index")
    return row.column(align=True), items[index] if 0 <= index < len(items) else None


class PROCANIM_PT_film(Panel, bpy.types.Panel):
    bl_label = "Film"
    bl_order = 12
    bl_options = {"DEFAULT_CLOSED"}
    manual_page = "film"

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored = self.layout, context.scene.procanim_film
        if run.is_baking() and baking.running:
            row = layout.row(align=True)
            row.scale_y = 1.5
            progress_bar(row, next(iter(baking.running.values())).progress())
            row.operator("procanim.cancel", text="", icon="X").all = True
        else:
            background.draw(layout, context, run.KEY, "procanim.make_film")
        layout.prop(stored, "output", text="")

        buttons, shot = _draw_list(layout, stored, "shots", 4)
        buttons.menu("PROCANIM_MT_film_add", text="", icon="ADD")
        buttons.operator("procanim.film_remove", text="", icon="REMOVE").which = "shots"
        buttons.separator()
        buttons.operator("procanim.film_move", text="", icon="TRIA_UP").step = -1
        buttons.operator("procanim.film_move", text="", icon="TRIA_DOWN").step = 1
        if shot:
            self._draw_shot(labelled_column(layout), shot)
        row = layout.row(align=True)
        row.operator("procanim.film_load", icon="IMPORT")
        row.operator("procanim.film_save", icon="EXPORT")

    def _draw_shot(self, column: bpy.types.UILayout, shot: Any) -> None:
        if shot.file or not shot.scene:
            column.prop(shot, "file")
        if not shot.file:
            column.prop(shot, "scene")
        elif shot.file.lower().endswith(".blend"):
            column.prop(shot, "scene_name")
        column.prop(shot, "fade")
        column.prop(shot, "custom_range")
        if shot.custom_range:
            ends = column.column(align=True)
            ends.prop(shot, "frame_start")
            ends.prop(shot, "frame_end")


class PROCANIM_PT_film_sound(Panel, bpy.types.Panel):
    bl_label = "Sound"
    bl_parent_id = "PROCANIM_PT_film"
    manual_page = "film"

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored = self.layout, context.scene.procanim_film
        column = labelled_column(layout)
        column.prop(stored, "music")
        if stored.music:
            column.prop(stored, "music_volume")
        buttons, sound = _draw_list(layout, stored, "sounds", 2)
        buttons.operator("procanim.film_add_sounds", text="", icon="ADD")
        buttons.operator("procanim.film_remove", text="", icon="REMOVE").which = "sounds"
        if sound:
            column = labelled_column(layout)
            for name in ("file", "at", "volume"):
                column.prop(sound, name)


class PROCANIM_PT_film_format(Panel, bpy.types.Panel):
    bl_label = "Format"
    bl_parent_id = "PROCANIM_PT_film"
    manual_page = "film#frame-rate-and-shape"

    def draw(self, context: bpy.types.Context) -> None:
        column, stored = labelled_column(self.layout), context.scene.procanim_film
        column.row().prop(stored, "quality", expand=True)
        column.prop(stored, "fps")
        column.prop(stored, "custom_size")
        if stored.custom_size:
            column.prop(stored, "size")
        column.prop(stored, "max_seconds")


def register() -> None:
    store.register()
    run.register()


def unregister() -> None:
    run.unregister()
    store.unregister()


CLASSES = (
    *store.CLASSES,
    *operators.CLASSES,
    PROCANIM_MT_film_add,
    PROCANIM_UL_film_shots,
    PROCANIM_UL_film_sounds,
    PROCANIM_PT_film,
    PROCANIM_PT_film_sound,
    PROCANIM_PT_film_format,
)
