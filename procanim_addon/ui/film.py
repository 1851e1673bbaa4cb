"""The Film panel and its operators."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, IntProperty, StringProperty

from ..blender import baking, compat
from ..blender.film import making, store
from ..blender.simulation import as_typed
from ..core.errors import InputError
from ..core.film import shot_list
from . import background, film_run, tasks
from .base import Operator, Panel, declare, progress_bar

_HIDDEN = {"HIDDEN", "SKIP_SAVE"}


def _which() -> Any:
    return EnumProperty(items=[("shots", "Shots", ""), ("sounds", "Sounds", "")], options=_HIDDEN)


def _shown(*kinds: str) -> dict[str, Any]:
    """The file browser reads these to choose what it lists."""
    return {
        f"filter_{kind}": bpy.props.BoolProperty(default=True, options=_HIDDEN)
        for kind in ("folder", *kinds)
    }


def _files() -> dict[str, Any]:
    return {
        "directory": StringProperty(subtype="DIR_PATH", options=_HIDDEN),
        "files": CollectionProperty(type=bpy.types.OperatorFileListElement, options=_HIDDEN),
    }


def _list_file() -> dict[str, Any]:
    return {
        "filepath": StringProperty(
            subtype="FILE_PATH", options=_HIDDEN | compat.RELATIVE_PATH_OPTIONS
        ),
        "filter_glob": StringProperty(default="*.toml", options=_HIDDEN),
    }


def _append(scene: bpy.types.Scene, which: str) -> Any:
    stored = store.editable(scene)
    setattr(stored, f"{which}_index", len(getattr(stored, which)))
    return getattr(stored, which).add()


class _Browsing(Operator):
    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class _AddingFiles(_Browsing):
    which: str
    directory: str
    files: Any

    def run(self, context: bpy.types.Context) -> None:
        names = sorted(file.name for file in self.files if file.name)
        if not names:
            raise InputError("No file was chosen. Select one or more.")
        for name in names:
            path = os.path.join(bpy.path.abspath(self.directory), name)
            _append(context.scene, self.which).file = store.stored_path(path)


@declare(**_files(), **_shown("blender", "movie"))
class PROCANIM_OT_film_add_files(_AddingFiles, bpy.types.Operator):
    """Add .blend files or video clips to the film"""

    bl_idname = "procanim.film_add_files"
    bl_label = "Add Files"
    which = "shots"


@declare(**_files(), **_shown("sound"))
class PROCANIM_OT_film_add_sounds(_AddingFiles, bpy.types.Operator):
    """Add sound effects to the film"""

    bl_idname = "procanim.film_add_sounds"
    bl_label = "Add Sounds"
    which = "sounds"


@declare(scene=StringProperty(options=_HIDDEN))
class PROCANIM_OT_film_add_scene(Operator, bpy.types.Operator):
    """Add a scene of this file to the film"""

    bl_idname = "procanim.film_add_scene"
    bl_label = "Add Scene"

    def run(self, context: bpy.types.Context) -> None:
        scene = bpy.data.scenes.get(self.scene or context.scene.name)
        if scene is None:
            raise InputError(f"There is no scene '{self.scene}'. Choose another.")
        shot = _append(context.scene, "shots")
        shot.scene, shot.frame_start, shot.frame_end = scene, scene.frame_start, scene.frame_end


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


@declare(which=_which())
class PROCANIM_OT_film_remove(Operator, bpy.types.Operator):
    """Take the selected one out of the film. No file is deleted"""

    bl_idname = "procanim.film_remove"
    bl_label = "Remove"

    def run(self, context: bpy.types.Context) -> None:
        stored = store.editable(context.scene)
        items, index = getattr(stored, self.which), getattr(stored, f"{self.which}_index")
        if 0 <= index < len(items):
            items.remove(index)
            setattr(stored, f"{self.which}_index", max(min(index, len(items) - 1), 0))


@declare(step=IntProperty(default=1, options=_HIDDEN))
class PROCANIM_OT_film_move(Operator, bpy.types.Operator):
    """Move the selected shot earlier or later"""

    bl_idname = "procanim.film_move"
    bl_label = "Move Shot"

    def run(self, context: bpy.types.Context) -> None:
        stored = store.editable(context.scene)
        index, places = stored.shots_index, range(len(stored.shots))
        if index in places and index + self.step in places:
            stored.shots.move(index, index + self.step)
            stored.shots_index += self.step


@declare(**_list_file())
class PROCANIM_OT_film_load(_Browsing, bpy.types.Operator):
    """Replace this film's shots, sounds and settings with those of a TOML shot list"""

    bl_idname = "procanim.film_load"
    bl_label = "Load List"

    def run(self, context: bpy.types.Context) -> None:
        store.write(context.scene, shot_list.load(Path(store.located(self.filepath)).absolute()))


@declare(**_list_file(), check_existing=bpy.props.BoolProperty(default=True, options=_HIDDEN))
class PROCANIM_OT_film_save(_Browsing, bpy.types.Operator):
    """Save this film as a TOML shot list, which `procanim film` takes"""

    bl_idname = "procanim.film_save"
    bl_label = "Save List"
    bl_options = set()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.filepath = "film.toml"
        return super().invoke(context, event)

    def check(self, _: bpy.types.Context) -> bool:
        """So that the browser warns of the file that would really be replaced."""
        typed, self.filepath = self.filepath, bpy.path.ensure_ext(self.filepath, ".toml")
        return typed != self.filepath

    def run(self, context: bpy.types.Context) -> None:
        if not bpy.data.filepath and any(shot.scene for shot in context.scene.procanim_film.shots):
            raise InputError("A shot list names each scene by its file. Save this .blend first.")
        path = Path(store.located(bpy.path.ensure_ext(self.filepath, ".toml"))).absolute()
        shot_list.save(making.named(store.read(context.scene)), path)


@declare(filepath=StringProperty(subtype="FILE_PATH", options=_HIDDEN))
class PROCANIM_OT_make_film(Operator, bpy.types.Operator):
    """Bake what is out of date, render the shots that changed, and join them, in the background"""

    bl_idname = "procanim.make_film"
    bl_label = "Make Film"
    bl_options = set()
    _clicked = False

    @classmethod
    def poll(cls, _: bpy.types.Context) -> bool:
        cls.poll_message_set("Wait for the running bake or render")
        return not tasks.busy() and not film_run.is_going()

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        self._clicked = not bpy.app.background
        stored = context.scene.procanim_film
        if stored.shots and stored.output.startswith("//") and not bpy.data.filepath:
            self.filepath = "film.mp4"
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        return self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        stored = store.editable(context.scene)
        if self.filepath:
            stored.output = bpy.path.ensure_ext(self.filepath, ".mp4")
        film, most = store.read(context.scene), as_typed(stored.max_seconds) or None
        if self._clicked:
            film_run.start(film, most)
        else:
            made = making.make(film, most, False, lambda _: None, print)
            self.report({"INFO"}, str(made))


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


def _settings(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def _draw_list(layout: bpy.types.UILayout, stored: Any, which: str, rows: int) -> tuple[Any, Any]:
    """Returns the column for its buttons, and the selected item if there is one."""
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

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored = self.layout, context.scene.procanim_film
        if film_run.is_baking() and baking.running:
            row = layout.row(align=True)
            row.scale_y = 1.5
            progress_bar(row, next(iter(baking.running.values())).progress())
            row.operator("procanim.cancel", text="", icon="X").all = True
        else:
            background.draw(layout, context, film_run.KEY, "procanim.make_film")
        layout.prop(stored, "output", text="")

        buttons, shot = _draw_list(layout, stored, "shots", 4)
        buttons.menu("PROCANIM_MT_film_add", text="", icon="ADD")
        buttons.operator("procanim.film_remove", text="", icon="REMOVE").which = "shots"
        buttons.separator()
        buttons.operator("procanim.film_move", text="", icon="TRIA_UP").step = -1
        buttons.operator("procanim.film_move", text="", icon="TRIA_DOWN").step = 1
        if shot:
            self._draw_shot(_settings(layout), shot)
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

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored = self.layout, context.scene.procanim_film
        column = _settings(layout)
        column.prop(stored, "music")
        if stored.music:
            column.prop(stored, "music_volume")
        buttons, sound = _draw_list(layout, stored, "sounds", 2)
        buttons.operator("procanim.film_add_sounds", text="", icon="ADD")
        buttons.operator("procanim.film_remove", text="", icon="REMOVE").which = "sounds"
        if sound:
            column = _settings(layout)
            for name in ("file", "at", "volume"):
                column.prop(sound, name)


class PROCANIM_PT_film_format(Panel, bpy.types.Panel):
    bl_label = "Format"
    bl_parent_id = "PROCANIM_PT_film"

    def draw(self, context: bpy.types.Context) -> None:
        column, stored = _settings(self.layout), context.scene.procanim_film
        column.row().prop(stored, "quality", expand=True)
        column.row().prop(stored, "fps", expand=True)
        column.prop(stored, "custom_size")
        if stored.custom_size:
            column.prop(stored, "size")
        column.prop(stored, "max_seconds")


def register() -> None:
    store.register()


def unregister() -> None:
    film_run.stop()
    store.unregister()


CLASSES = (
    *store.CLASSES,
    PROCANIM_OT_film_add_files,
    PROCANIM_OT_film_add_sounds,
    PROCANIM_OT_film_add_scene,
    PROCANIM_MT_film_add,
    PROCANIM_OT_film_remove,
    PROCANIM_OT_film_move,
    PROCANIM_OT_film_load,
    PROCANIM_OT_film_save,
    PROCANIM_OT_make_film,
    PROCANIM_UL_film_shots,
    PROCANIM_UL_film_sounds,
    PROCANIM_PT_film,
    PROCANIM_PT_film_sound,
    PROCANIM_PT_film_format,
)
