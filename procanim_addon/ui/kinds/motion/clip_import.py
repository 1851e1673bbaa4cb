"""The Import Clips operator, and the notes that it leaves in the panel."""

from __future__ import annotations

import os

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    StringProperty,
)

from .... import api
from ....blender.characters import files
from ...base import PASSED, Operator, declare, paragraph, select_only
from .clip_operators import OnArmature, is_armature

_MAX_NOTES = 6
#: What the last import had to say, by its armature's session_uid. The status bar shows one line.
_notes: dict[int, list[str]] = {}


@declare(
    directory=StringProperty(subtype="DIR_PATH", options=PASSED),
    files=CollectionProperty(type=bpy.types.OperatorFileListElement, options=PASSED),
    filepath=StringProperty(subtype="FILE_PATH", options=PASSED),
    filter_glob=StringProperty(default=";".join(f"*{s}" for s in files.FORMATS), options=PASSED),
    onto_active=BoolProperty(
        name="Onto Active Armature",
        description="Add the clips to the active armature instead of a new rig",
        default=True,
        options={"SKIP_SAVE"},
    ),
    any_hierarchy=BoolProperty(
        name="Any Hierarchy",
        description="Accept a humanoid with different bones, and retarget it limb by limb",
    ),
    scale=FloatProperty(
        name="Unit (m)",
        description="The file's unit in metres, for a new rig. 0 guesses it from the legs",
        min=0,
        precision=5,
    ),
    up=EnumProperty(
        name="Up",
        description="Axis that points up: in the file for BVH, or after import for other formats",
        items=[(axis, axis.title(), "") for axis in ("auto", "x", "y", "z")],
    ),
)
class PROCANIM_OT_import_clips(Operator, bpy.types.Operator):
    """Import BVH, FBX and glTF files as clips. If no file is selected, the whole folder is read"""

    bl_idname = "procanim.import_clips"
    bl_label = "Import Clips"
    bl_options = {"UNDO"}

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.view_layer.objects.active
        layout.use_property_split, layout.use_property_decorate = True, False
        if is_armature(obj):
            layout.prop(self, "onto_active", text=f"Onto {obj.name}", translate=False)
        layout.prop(self, "any_hierarchy")
        if not (is_armature(obj) and self.onto_active):
            layout.prop(self, "scale")
        layout.prop(self, "up")
        paragraph(layout, context, "With no file chosen, the whole folder is imported.")

    def run(self, context: bpy.types.Context) -> None:
        chosen = [os.path.join(self.directory, file.name) for file in self.files if file.name]
        active, notes = context.view_layer.objects.active, list[str]()
        onto = active if self.onto_active and is_armature(active) else None
        # Blender's importers block the window, where only the cursor can show progress.
        manager = context.window_manager
        manager.progress_begin(0, 1)
        try:
            obj = api.import_clips(
                chosen or self.filepath or self.directory,
                onto,
                scale=self.scale or None,
                up=self.up,
                any_hierarchy=self.any_hierarchy,
                notify=notes.append,
                progress=lambda now: manager.progress_update(now.done / now.total),
            )
        finally:
            manager.progress_end()
        if onto is None and context.mode == "OBJECT":
            select_only(context, obj)
        _notes[obj.session_uid] = notes
        self.report({"INFO"}, f"Clips on '{obj.name}': {len(obj.procanim_clips)}")
        for note in notes:
            self.report({"WARNING"}, note)


class PROCANIM_OT_dismiss_import_notes(OnArmature, bpy.types.Operator):
    """Hide these messages. The Info editor still has them"""

    bl_idname = "procanim.dismiss_import_notes"
    bl_label = "Dismiss"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        _notes.pop(context.object.session_uid, None)


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    layout.operator("procanim.import_clips", text="Import Clips…", icon="IMPORT")
    notes = _notes.get(context.object.session_uid)
    if not notes:
        return
    box = layout.box()
    for note in notes[:_MAX_NOTES]:
        paragraph(box, context, note, alert=True)
    if len(notes) > _MAX_NOTES:
        paragraph(box, context, f"The Info editor has {len(notes) - _MAX_NOTES} more.")
    box.operator("procanim.dismiss_import_notes")


def _in_import_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.operator("procanim.import_clips", text="ProcAnim Clips (.bvh, .fbx, .glb/.gltf)")


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.append(_in_import_menu)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_in_import_menu)
    _notes.clear()


CLASSES = (
    PROCANIM_OT_import_clips,
    PROCANIM_OT_dismiss_import_notes,
)
