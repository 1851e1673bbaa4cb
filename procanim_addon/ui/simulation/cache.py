"""The Cache panel: where this file keeps its bakes."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty, StringProperty

from ... import api
from ...blender.bake import storage
from ...blender.base import cache_location, compat, preferences
from ...blender.scene import simulation
from ..base import PASSED, Operator, Panel, declare, paragraph
from . import running


def _move() -> object:
    return BoolProperty(
        name="Move Existing Bakes",
        description="Move this file's bakes and takes there. Otherwise they play from where they "
        "are, and only new bakes go there",
        default=True,
        options={"SKIP_SAVE"},
    )


class _ChangesFolder(Operator):
    #: Undo does not change the folder, but the step marks the file as needing to be saved.
    bl_options = {"UNDO"}
    move: bool

    @classmethod
    def poll(cls: type[bpy.types.Operator], _: bpy.types.Context) -> bool:
        cls.poll_message_set("Wait for the running bake or render")
        return not running.busy()

    def change_to(self, folder: str | None) -> None:
        root = api.set_cache_folder(folder, self.move)
        self.report({"INFO"}, f"Bakes now go to {root}")


@declare(
    directory=StringProperty(subtype="DIR_PATH", options=PASSED | compat.RELATIVE_PATH_OPTIONS),
    filter_folder=BoolProperty(default=True, options=PASSED),
    move=_move(),
)
class PROCANIM_OT_choose_cache_folder(_ChangesFolder, bpy.types.Operator):
    """Keep this file's bakes in another folder, as on a fast disk. Projects can share it"""

    bl_idname = "procanim.choose_cache_folder"
    bl_label = "Choose Cache Folder"

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        if start := cache_location.current().folder or preferences.cache_folder():
            self.directory = start
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context) -> None:
        self.change_to(self.directory)


@declare(move=_move())
class PROCANIM_OT_cache_beside_file(_ChangesFolder, bpy.types.Operator):
    """Keep this file's bakes in procanim_cache beside it, so that the two can be moved together"""

    bl_idname = "procanim.cache_beside_file"
    bl_label = "Keep Cache Beside the File"

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        if storage.named_by_objects():
            return context.window_manager.invoke_props_dialog(self)
        return self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        self.change_to(None)


class PROCANIM_PT_cache(Panel, bpy.types.Panel):
    bl_label = "Cache"
    bl_options = {"DEFAULT_CLOSED"}
    manual_page = "cache#a-cache-on-another-disk"

    @classmethod
    def poll(cls, _: bpy.types.Context) -> bool:
        return bool(simulation.all_simulations())

    def draw(self, context: bpy.types.Context) -> None:
        layout, folder = self.layout, cache_location.current().folder
        row = layout.row(align=True)
        row.operator("procanim.cache_beside_file", text="Beside File", depress=not folder)
        row.operator("procanim.choose_cache_folder", text="Folder…", depress=bool(folder))
        if not draw_problem(layout, context) and folder:
            row = layout.row()
            row.alignment = "LEFT"
            button = row.operator("wm.path_open", text=folder, icon="FILE_FOLDER", emboss=False)
            button.filepath = str(root) if (root := storage.root()).is_dir() else folder
        if storage.session.moved and bpy.data.filepath:
            paragraph(layout, context, "Save the file to finish moving its bakes.")


def draw_problem(layout: bpy.types.UILayout, context: bpy.types.Context) -> bool:
    """Say why the cache folder cannot be used, and return whether that is so."""
    if problem := cache_location.problem(bpy.data.filepath):
        paragraph(layout, context, problem[0].upper() + problem[1:], alert=True)
    return bool(problem)


CLASSES = (PROCANIM_OT_choose_cache_folder, PROCANIM_OT_cache_beside_file, PROCANIM_PT_cache)
