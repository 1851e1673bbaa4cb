"""Import Clips, and the sidebar's Clips panel."""

from __future__ import annotations

import os
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from .. import api
from ..blender import simulation
from ..blender.motion import actions, files, library, preview
from ..core.errors import InputError, sentence
from .base import Operator, Panel, declare, paragraph, select_only

_PASSING = {"HIDDEN", "SKIP_SAVE"}
_MOST_NOTES = 6
#: What the last import had to say, by its armature's session_uid. The status bar shows one line.
_notes: dict[int, list[str]] = {}
#: Blender does not keep alive the strings of a menu that is made on request.
_action_items: list[tuple[str, str, str]] = []


def _is_armature(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "ARMATURE"


def active_entry(obj: Any) -> Any:
    """The clip that is highlighted in an object's list, if any."""
    if not library.has_clips(obj) or obj.procanim_clip_index >= len(obj.procanim_clips):
        return None
    return obj.procanim_clips[obj.procanim_clip_index]


def _highlight(obj: bpy.types.Object, action: bpy.types.Action) -> None:
    obj.procanim_clip_index = [entry.action for entry in obj.procanim_clips].index(action)


@declare(
    directory=StringProperty(subtype="DIR_PATH", options=_PASSING),
    files=CollectionProperty(type=bpy.types.OperatorFileListElement, options=_PASSING),
    filepath=StringProperty(subtype="FILE_PATH", options=_PASSING),
    filter_glob=StringProperty(default=";".join(f"*{s}" for s in files.FORMATS), options=_PASSING),
    onto_active=BoolProperty(
        name="Onto Active Armature",
        description="Add the clips to the active armature, and not to a new rig",
        default=True,
        options={"SKIP_SAVE"},
    ),
    any_hierarchy=BoolProperty(
        name="Any Hierarchy",
        description="Carry a humanoid with other bones over limb by limb, and do not refuse it",
    ),
    scale=FloatProperty(
        name="Unit",
        description="Metres in one of the file's units, for a new rig; 0 guesses from its legs",
        min=0,
        precision=5,
    ),
    up=EnumProperty(
        name="Up",
        description="The axis that points up in a BVH file, or once Blender has read another kind",
        items=[(axis, axis.title(), "") for axis in ("auto", "x", "y", "z")],
    ),
)
class PROCANIM_OT_import_clips(Operator, bpy.types.Operator):
    """Import BVH, FBX and glTF files as clips of one armature. With none chosen, the folder"""

    bl_idname = "procanim.import_clips"
    bl_label = "Import Clips"
    bl_options = {"UNDO"}

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.view_layer.objects.active
        layout.use_property_split, layout.use_property_decorate = True, False
        if _is_armature(obj):
            layout.prop(self, "onto_active", text=f"Onto {obj.name}", translate=False)
        layout.prop(self, "any_hierarchy")
        if not (_is_armature(obj) and self.onto_active):
            layout.prop(self, "scale")
        layout.prop(self, "up")
        paragraph(layout, context, "With no file chosen, the whole folder is imported.")

    def run(self, context: bpy.types.Context) -> None:
        chosen = [os.path.join(self.directory, file.name) for file in self.files if file.name]
        active, notes = context.view_layer.objects.active, list[str]()
        onto = active if self.onto_active and _is_armature(active) else None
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


class _OnArmature(Operator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _is_armature(context.object)


class _OnClip(_OnArmature):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return active_entry(context.object) is not None

    def clip(self, context: bpy.types.Context) -> str:
        return library.name_of(active_entry(context.object))


class PROCANIM_OT_dismiss_import_notes(_OnArmature, bpy.types.Operator):
    """Hide these messages. The Info editor still has them"""

    bl_idname = "procanim.dismiss_import_notes"
    bl_label = "Dismiss"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        _notes.pop(context.object.session_uid, None)


def _unlisted(_: Any, context: bpy.types.Context) -> list[tuple[str, str, str]]:
    obj = context.object
    listed = [entry.action for entry in obj.procanim_clips] if library.has_clips(obj) else []
    _action_items[:] = [(a.name, a.name, "") for a in bpy.data.actions if a not in listed]
    return _action_items


@declare(action=EnumProperty(name="Action", items=_unlisted))
class PROCANIM_OT_add_clip(_OnArmature, bpy.types.Operator):
    """List an action of this file as a clip"""

    bl_idname = "procanim.add_clip"
    bl_label = "Add Action as Clip"
    bl_property = "action"

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        if not _unlisted(self, context):
            self.report({"WARNING"}, "This file has no other actions. Use Import Clips.")
            return {"CANCELLED"}
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context) -> None:
        name = self.action  # Once it is listed, the menu no longer has it.
        api.add_clip(context.object, name)
        _highlight(context.object, bpy.data.actions[name])


class PROCANIM_OT_remove_clip(_OnClip, bpy.types.Operator):
    """Take this clip and its marks off the list. Its action stays in the file"""

    bl_idname = "procanim.remove_clip"
    bl_label = "Remove Clip"

    def run(self, context: bpy.types.Context) -> None:
        api.remove_clip(context.object, self.clip(context))


class PROCANIM_OT_mirror_clip(_OnClip, bpy.types.Operator):
    """Add a copy of this clip with left and right swapped"""

    bl_idname = "procanim.mirror_clip"
    bl_label = "Mirror Clip"

    def run(self, context: bpy.types.Context) -> None:
        _highlight(context.object, api.mirror_clip(context.object, self.clip(context)))


class PROCANIM_OT_preview_clip(_OnClip, bpy.types.Operator):
    """Put this clip on the rig, and limit playback to its frames"""

    bl_idname = "procanim.preview_clip"
    bl_label = "Preview"

    def run(self, context: bpy.types.Context) -> None:
        api.preview_clip(context.object, self.clip(context))
        scene = context.scene
        if not scene.frame_preview_start <= scene.frame_current <= scene.frame_preview_end:
            scene.frame_current = scene.frame_preview_start


class PROCANIM_OT_end_preview(_OnArmature, bpy.types.Operator):
    """Go back to the result, or to whatever the rig showed before the preview"""

    bl_idname = "procanim.end_preview"
    bl_label = "Back"

    def run(self, context: bpy.types.Context) -> None:
        api.preview_clip(context.object, None)


def _known_words(_: Any, context: bpy.types.Context, _typed: str) -> list[str]:
    entries = context.object.procanim_clips if library.has_clips(context.object) else ()
    return sorted({mark.word for entry in entries for mark in entry.marks})


@declare(
    word=StringProperty(
        name="Word", description="Your own word for a motion, such as walk", search=_known_words
    ),
    first=IntProperty(name="First", description="The first frame to mark", default=1),
    last=IntProperty(name="Last", description="The last frame to mark", default=24),
)
class ProcAnimNextMark(bpy.types.PropertyGroup):
    """What is typed into the panel before a button makes a mark of it."""


@declare(whole=BoolProperty(options=_PASSING), holds=BoolProperty(default=True, options=_PASSING))
class PROCANIM_OT_label_clip(_OnClip, bpy.types.Operator):
    bl_idname = "procanim.label_clip"
    bl_label = "Label Clip"

    @classmethod
    def description(cls, _: bpy.types.Context, chosen: Any) -> str:
        if chosen.whole:
            return "Say that all of this clip is the word"
        return (
            f"Say that the frames from First to Last are {'' if chosen.holds else 'not '}the word"
        )

    def run(self, context: bpy.types.Context) -> None:
        typed = context.window_manager.procanim_next_mark
        frames = None if self.whole else (typed.first, typed.last)
        api.label_clip(context.object, self.clip(context), typed.word, frames, self.holds)


@declare(end=EnumProperty(items=[("first", "First", ""), ("last", "Last", "")], options=_PASSING))
class PROCANIM_OT_mark_from_playhead(Operator, bpy.types.Operator):
    """Take the current frame"""

    bl_idname = "procanim.mark_from_playhead"
    bl_label = "Use Current Frame"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        typed, frame = context.window_manager.procanim_next_mark, context.scene.frame_current
        setattr(typed, self.end, frame)
        if typed.last < typed.first:
            typed.first = typed.last = frame


@declare(index=IntProperty(options=_PASSING))
class PROCANIM_OT_remove_mark(_OnClip, bpy.types.Operator):
    """Remove this mark"""

    bl_idname = "procanim.remove_mark"
    bl_label = "Remove Mark"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        simulation.require_editable(context.object)
        active_entry(context.object).marks.remove(self.index)
        context.object.update_tag()


class PROCANIM_UL_clips(bpy.types.UIList):
    def draw_item(
        self,
        _: Any,
        layout: bpy.types.UILayout,
        _obj: Any,
        entry: Any,
        _icon: int,
        _of: Any,
        _at: str,
    ) -> None:
        row = layout.row(align=True)
        row.prop(entry, "use", text="")
        row = row.row(align=True)
        row.active = entry.use
        if entry.action:
            row.prop(entry.action, "name", text="", emboss=False)
        else:
            row.label(text=entry.name, icon="ERROR")
        if words := dict.fromkeys(mark.word for mark in entry.marks if mark.holds):
            row.label(text=" ".join(words), translate=False)

    def filter_items(self, _: Any, obj: Any, _name: str) -> tuple[list[int], list[int]]:
        """By the action's present name and the words, where Blender would use the stored name."""
        names = [library.name_of(entry).lower() for entry in obj.procanim_clips]
        words = [" ".join(mark.word for mark in entry.marks) for entry in obj.procanim_clips]
        found = [self.filter_name.lower() in f"{n} {w}" for n, w in zip(names, words, strict=True)]
        order = sorted(range(len(names)), key=names.__getitem__)
        places = [order.index(index) for index in range(len(names))]
        return (
            [self.bitflag_filter_item * is_found for is_found in found],
            places if self.use_filter_sort_alpha else [],
        )


class PROCANIM_PT_clips(Panel, bpy.types.Panel):
    """Train and its guesses are a child of this panel."""

    bl_label = "Clips"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _is_armature(context.object)

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.object
        layout.operator("procanim.import_clips", text="Import Clips…", icon="IMPORT")
        _draw_notes(layout, context, _notes.get(obj.session_uid, []))
        if library.has_clips(obj):
            row = layout.row()
            row.template_list("PROCANIM_UL_clips", "", obj, library.PROPERTY, obj, library.INDEX)
            column = row.column(align=True)
            column.operator("procanim.add_clip", text="", icon="ADD")
            column.operator("procanim.remove_clip", text="", icon="REMOVE")
            column.separator()
            column.operator("procanim.mirror_clip", text="", icon="MOD_MIRROR")
        else:
            layout.operator("procanim.add_clip", icon="ACTION")
        entry = active_entry(obj)
        if entry or preview.is_on(obj):
            row = layout.row(align=True)
            is_shown = bool(entry and entry.action and entry.action == preview.shown(obj))
            row.operator("procanim.preview_clip", icon="PLAY", depress=is_shown)
            if preview.is_on(obj):
                row.operator("procanim.end_preview", icon="LOOP_BACK")
        if entry:
            _draw_clip(layout, context, entry)
            _draw_marks(layout.box(), context, entry)


def _draw_notes(layout: bpy.types.UILayout, context: bpy.types.Context, notes: list[str]) -> None:
    if not notes:
        return
    box = layout.box()
    for note in notes[:_MOST_NOTES]:
        paragraph(box, context, note, alert=True)
    if len(notes) > _MOST_NOTES:
        paragraph(box, context, f"The Info editor has {len(notes) - _MOST_NOTES} more.")
    box.operator("procanim.dismiss_import_notes")


def _draw_clip(layout: bpy.types.UILayout, context: bpy.types.Context, entry: Any) -> None:
    obj = context.object
    if entry.action is None:
        paragraph(layout, context, "Its action has been deleted. Import it again.", alert=True)
        return
    try:
        frames = actions.frames_of(obj, entry.action)
    except InputError as error:
        paragraph(layout, context, sentence(str(error)), alert=True)
        return
    rate = actions.own_rate(obj, entry.action)
    layout.label(text=f"Frames {frames[0]}-{frames[-1]}, {(len(frames) - 1) / rate:.1f} s")
    if abs(rate - actions.scene_rate(obj)) > 1e-3:
        paragraph(layout, context, f"It is at {rate:.4g} fps. A bake keeps its true speed.")
    split = layout.split(factor=0.25)
    split.label(text="Loop")
    split.row().prop(entry, "loop", expand=True)


def _draw_marks(layout: bpy.types.UILayout, context: bpy.types.Context, entry: Any) -> None:
    column = layout.column(align=True)
    for index, mark in enumerate(entry.marks):
        split = column.split(factor=0.38, align=True)
        split.label(text=mark.word if mark.holds else f"not {mark.word}", translate=False)
        row = split.row(align=True)
        if mark.whole:
            row.label(text="Whole clip")
        else:
            row.prop(mark, "first", text="")
            row.prop(mark, "last", text="")
        row.operator("procanim.remove_mark", text="", icon="X", emboss=False).index = index
    typed = context.window_manager.procanim_next_mark
    column = layout.column(align=True)
    column.prop(typed, "word", text="", icon="BOOKMARKS", placeholder="Word")
    column.operator("procanim.label_clip", text="Label Whole Clip").whole = True
    column = layout.column(align=True)
    for end in ("first", "last"):
        row = column.row(align=True)
        row.prop(typed, end)
        row.operator("procanim.mark_from_playhead", text="", icon="TIME").end = end
    row = column.row(align=True)
    row.operator("procanim.label_clip", text="Mark Range")
    row.operator("procanim.label_clip", text="Mark Not").holds = False


def _in_import_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.operator("procanim.import_clips", text="ProcAnim Clips (.bvh, .fbx, .glb/.gltf)")


def register() -> None:
    bpy.types.WindowManager.procanim_next_mark = PointerProperty(type=ProcAnimNextMark)
    bpy.types.TOPBAR_MT_file_import.append(_in_import_menu)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_in_import_menu)
    del bpy.types.WindowManager.procanim_next_mark
    _notes.clear()


CLASSES = (
    ProcAnimNextMark,
    PROCANIM_OT_import_clips,
    PROCANIM_OT_dismiss_import_notes,
    PROCANIM_OT_add_clip,
    PROCANIM_OT_remove_clip,
    PROCANIM_OT_mirror_clip,
    PROCANIM_OT_preview_clip,
    PROCANIM_OT_end_preview,
    PROCANIM_OT_label_clip,
    PROCANIM_OT_mark_from_playhead,
    PROCANIM_OT_remove_mark,
    PROCANIM_UL_clips,
    PROCANIM_PT_clips,
)
