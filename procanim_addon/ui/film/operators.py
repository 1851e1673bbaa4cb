"""The Film panel's operators."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, IntProperty, StringProperty

from ...blender.base import compat
from ...blender.base.paths import located
from ...blender.base.units import as_typed
from ...blender.pipeline.film import production, store
from ...core.base.errors import InputError
from ...core.base.progress import ignore
from ...core.pipeline.film import shot_list
from ..base import PASSED, InBackground, Operator, declare
from ..simulation import running
from . import run as film_run


def _which() -> Any:
    return EnumProperty(items=[("shots", "Shots", ""), ("sounds", "Sounds", "")], options=PASSED)


def _shown(*kinds: str) -> dict[str, Any]:
    """Return the properties by which the file browser lists only these kinds of files."""
    return {
        f"filter_{kind}": bpy.props.BoolProperty(default=True, options=PASSED)
        for kind in ("folder", *kinds)
    }


def _files() -> dict[str, Any]:
    return {
        "directory": StringProperty(subtype="DIR_PATH", options=PASSED),
        "files": CollectionProperty(type=bpy.types.OperatorFileListElement, options=PASSED),
    }


def _list_file() -> dict[str, Any]:
    return {
        "filepath": StringProperty(
            subtype="FILE_PATH", options=PASSED | compat.RELATIVE_PATH_OPTIONS
        ),
        "filter_glob": StringProperty(default="*.toml", options=PASSED),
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


@declare(scene=StringProperty(options=PASSED))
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


@declare(which=_which())
class PROCANIM_OT_film_remove(Operator, bpy.types.Operator):
    """Remove the selected shot or sound from the film. No file is deleted"""

    bl_idname = "procanim.film_remove"
    bl_label = "Remove"

    def run(self, context: bpy.types.Context) -> None:
        stored = store.editable(context.scene)
        items, index = getattr(stored, self.which), getattr(stored, f"{self.which}_index")
        if 0 <= index < len(items):
            items.remove(index)
            setattr(stored, f"{self.which}_index", max(min(index, len(items) - 1), 0))


@declare(step=IntProperty(default=1, options=PASSED))
class PROCANIM_OT_film_move(Operator, bpy.types.Operator):
    """Move the selected shot earlier or later"""

    bl_idname = "procanim.film_move"
    bl_label = "Move Shot"

    def run(self, context: bpy.types.Context) -> None:
        stored = store.editable(context.scene)
        index, indices = stored.shots_index, range(len(stored.shots))
        if index in indices and index + self.step in indices:
            stored.shots.move(index, index + self.step)
            stored.shots_index += self.step


@declare(**_list_file())
class PROCANIM_OT_film_load(_Browsing, bpy.types.Operator):
    """Replace this film's shots, sounds and settings with those of a TOML shot list"""

    bl_idname = "procanim.film_load"
    bl_label = "Load List"

    def run(self, context: bpy.types.Context) -> None:
        store.write(context.scene, shot_list.load(Path(located(self.filepath)).absolute()))


@declare(**_list_file(), check_existing=bpy.props.BoolProperty(default=True, options=PASSED))
class PROCANIM_OT_film_save(_Browsing, bpy.types.Operator):
    """Save this film as a TOML shot list, for use with `procanim film`"""

    bl_idname = "procanim.film_save"
    bl_label = "Save List"
    bl_options = set()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.filepath = "film.toml"
        return super().invoke(context, event)

    def check(self, _: bpy.types.Context) -> bool:
        """Add the extension, so that the browser warns of the file that would be replaced."""
        typed, self.filepath = self.filepath, bpy.path.ensure_ext(self.filepath, ".toml")
        return typed != self.filepath

    def run(self, context: bpy.types.Context) -> None:
        if not bpy.data.filepath and any(shot.scene for shot in context.scene.procanim_film.shots):
            raise InputError("A shot list names each scene by its file. Save this .blend first.")
        path = Path(located(bpy.path.ensure_ext(self.filepath, ".toml"))).absolute()
        shot_list.save(production.with_open_file_named(store.read(context.scene)), path)


@declare(filepath=StringProperty(subtype="FILE_PATH", options=PASSED))
class PROCANIM_OT_make_film(InBackground, bpy.types.Operator):
    """Bake what is out of date, render the shots that changed, and join them, in the background"""

    bl_idname = "procanim.make_film"
    bl_label = "Make Film"
    bl_options = set()

    @classmethod
    def poll(cls, _: bpy.types.Context) -> bool:
        cls.poll_message_set("Wait for the running bake or render")
        return not running.busy() and not film_run.is_running()

    def asks_where(self, context: bpy.types.Context) -> bool:
        stored = context.scene.procanim_film
        if stored.shots and stored.output.startswith("//") and not bpy.data.filepath:
            self.filepath = "film.mp4"
            return True
        return False

    def run(self, context: bpy.types.Context) -> None:
        stored = store.editable(context.scene)
        if self.filepath:
            stored.output = bpy.path.ensure_ext(self.filepath, ".mp4")
        film, max_seconds = store.read(context.scene), as_typed(stored.max_seconds) or None
        if self.clicked:
            film_run.start(film, max_seconds)
        else:
            made = production.make(
                film, max_seconds, False, ignore, lambda n: self.report({"WARNING"}, n)
            )
            self.report({"INFO"}, str(made))


CLASSES = (
    PROCANIM_OT_film_add_files,
    PROCANIM_OT_film_add_sounds,
    PROCANIM_OT_film_add_scene,
    PROCANIM_OT_film_remove,
    PROCANIM_OT_film_move,
    PROCANIM_OT_film_load,
    PROCANIM_OT_film_save,
    PROCANIM_OT_make_film,
)
