"""The Publish panel: USD, Pack for Farm and Convert to Keyframes."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty, PointerProperty, StringProperty

from ... import api
from ...blender.bake import blends, usd_readers
from ...blender.base import compat
from ...blender.pipeline.publish import keyframes, packing, publishing, usd_files
from ...blender.scene import followers, simulation
from ...blender.usd import library
from ...core.base.errors import about, sentence
from .. import background
from ..base import PASSED, InBackground, OnSimulation, Panel, declare, paragraph
from ..simulation import running, status_cache
from ..simulation.selection import subject

_PUBLISH, _PACK = "publish", "pack"


def _folder(name: str, description: str) -> Any:
    options = compat.RELATIVE_PATH_OPTIONS
    return StringProperty(name=name, description=description, subtype="DIR_PATH", options=options)


@declare(
    output=_folder("USD Folder", "Folder for the USD. If empty, NAME_usd beside NAME.blend"),
    only_selected=BoolProperty(
        name="Only Selected", description="Publish only the selected simulations", options=set()
    ),
    play=BoolProperty(
        name="Play from USD",
        description="Play from the USD afterwards, so that render farm packers find the files",
        options=set(),
    ),
    pack_output=_folder(
        "Pack Folder", "Folder for the pack. If empty, NAME_pack beside NAME.blend"
    ),
)
class ProcAnimPublish(bpy.types.PropertyGroup):
    pass


class _Warns:
    report: Any

    def warn(self, text: str) -> None:
        self.report({"WARNING"}, text)


class _StartsTask(_Warns, InBackground):
    key = ""
    poll_message_set: Any

    @classmethod
    def poll(cls, _: bpy.types.Context) -> bool:
        if cls.key == _PUBLISH and not library.available():
            cls.poll_message_set(library.MISSING)
            return False
        cls.poll_message_set("Wait for the running bake or render")
        return not running.busy() and cls.key not in background.runs


class PROCANIM_OT_publish(_StartsTask, bpy.types.Operator):
    """Write the scene's bakes as USD files, for other programs and for render farms"""

    bl_idname = "procanim.publish"
    bl_label = "Publish USD"
    key = _PUBLISH

    def run(self, context: bpy.types.Context) -> None:
        chosen = context.scene.procanim_publish
        targets, output = api.simulations(), chosen.output or None
        if chosen.only_selected:
            selected = set(map(followers.driver_or_self, context.view_layer.objects.selected))
            targets = [obj for obj in targets if obj in selected]
            if not targets:
                raise api.InputError("No simulation is selected. Select one, or publish them all.")
        if self.clicked:
            _start_publishing(context.scene, publishing.plans(targets, output, chosen.play))
        else:
            api.publish(targets, output, chosen.play, notify=self.warn)


def _start_publishing(scene: bpy.types.Scene, plans: list[usd_files.Plan]) -> None:
    folder, count = plans[0].file.parent, len(plans)
    to_play = {plan.obj.session_uid: plan.file for plan in plans if plan.play}
    # Only this Blender can close the files that it plays, so it is the one to replace them.
    waiting = {
        p.file: usd_files.unfinished_name(p.file) for p in plans if usd_readers.reading(p.file)
    }

    def finished(_: None) -> str:
        with ExitStack() as each:  # One that fails does not lose the others.
            for file, unfinished in waiting.items():
                each.callback(publishing.put_in_place, unfinished, file)
        for uid, file in to_play.items():
            if simulation.is_simulation(obj := simulation.by_uid(bpy.data.objects, uid)):
                publishing.play(obj, file)
        if to_play and bpy.ops.ed.undo_push.poll():
            bpy.ops.ed.undo_push(message="Play from USD")
        status_cache.refresh()
        return f"Wrote {plans[0].file.name if count == 1 else f'{count} files'} in {folder}."

    names = [plan.obj.name_full for plan in plans]
    arguments = {"names": names, "output": str(folder), "play": scene.procanim_publish.play}
    arguments["leave_at"] = {file.name: str(unfinished) for file, unfinished in waiting.items()}
    with ExitStack() as cleanup:
        for unfinished in waiting.values():
            cleanup.callback(usd_files.discard, unfinished)
        on_copy = blends.task_on_copy(publishing.write_in_copy, "USD", arguments, scene)
        task = cleanup.enter_context(on_copy)
        background.start(_PUBLISH, task, cleanup, finished)


class PROCANIM_OT_play_from_cache(OnSimulation, bpy.types.Operator):
    """Play from the cache instead of the USD. The published files are kept"""

    bl_idname = "procanim.play_from_cache"
    bl_label = "Play from Cache"

    def run(self, context: bpy.types.Context) -> None:
        api.play_from_cache(subject(context))


class PROCANIM_OT_pack(_StartsTask, bpy.types.Operator):
    """Copy this file as it is now into one folder, with its caches and all files that it uses"""

    bl_idname = "procanim.pack"
    bl_label = "Pack for Farm"
    bl_options = set()
    key = _PACK

    def run(self, context: bpy.types.Context) -> None:
        output = context.scene.procanim_publish.pack_output
        if not output and not bpy.data.filepath:
            raise api.InputError("The pack goes beside the .blend. Save that, or choose a folder.")
        output = output or _default("pack")
        if not self.clicked:
            api.pack(output, notify=self.warn)
            return
        with ExitStack() as cleanup:
            task = packing.pack_task(output, cleanup)
            background.start(_PACK, task, cleanup, lambda blend: f"Packed {blend}.")


@declare(
    limit=IntProperty(
        name="Max Boids",
        description="Refuse a flock with more boids than this",
        default=keyframes.LIMIT,
        min=1,
        options=PASSED,
    )
)
class PROCANIM_OT_convert_to_keyframes(_Warns, OnSimulation, bpy.types.Operator):
    """Turn each boid into a keyframed object that you can edit or export, and hide the flock"""

    bl_idname = "procanim.convert_to_keyframes"
    bl_label = "Convert to Keyframes"
    bl_options = {"UNDO"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        try:
            with about(subject(context).name):
                count = keyframes.count_of(subject(context))
        except api.ProcAnimError:
            return self.execute(context)  # Which reports it.
        if not keyframes.LIMIT < count <= 10 * keyframes.LIMIT:
            return self.execute(context)
        self.limit = count
        message = f"{count:,} objects take a while to make, and slow Blender down."
        return context.window_manager.invoke_confirm(self, event, message=message)

    def run(self, context: bpy.types.Context) -> None:
        boids = api.convert_to_keyframes(subject(context), self.limit, self.warn)
        self.report(
            {"INFO"}, f"Made {len(boids):,} objects in '{boids[0].users_collection[0].name}'"
        )


def _default(suffix: str) -> str:
    return f"//{Path(bpy.data.filepath).stem}_{suffix}" if bpy.data.filepath else ""


class PROCANIM_PT_publish(Panel, bpy.types.Panel):
    bl_label = "Publish"
    bl_order = 11
    bl_options = {"DEFAULT_CLOSED"}
    manual_page = "publishing"

    def draw(self, context: bpy.types.Context) -> None:
        layout, chosen, obj = self.layout, context.scene.procanim_publish, subject(context)
        if library.available():
            background.draw(layout, context, _PUBLISH, "procanim.publish")
            layout.prop(chosen, "output", text="", placeholder=_default("usd") or "USD folder")
            column = layout.column(align=True)
            column.prop(chosen, "only_selected")
            column.prop(chosen, "play")
        else:
            paragraph(layout.box(), context, library.MISSING)
        if simulation.is_simulation(obj) and (file := usd_readers.file_of(obj)):
            box, problem = layout.box(), status_cache.cached(usd_readers.problem, obj)
            text = f"'{obj.name}' plays from {file.name}."
            if problem:
                text = f"'{obj.name}' cannot play from USD. {sentence(problem)}."
            paragraph(box, context, text, alert=bool(problem))
            box.operator("procanim.play_from_cache", icon="LOOP_BACK")
        layout.separator()
        background.draw(layout, context, _PACK, "procanim.pack")
        layout.prop(chosen, "pack_output", text="", placeholder=_default("pack") or "Pack folder")
        if keyframes.can_convert(obj):
            layout.separator()
            layout.operator("procanim.convert_to_keyframes", icon="KEYFRAME")


def register() -> None:
    bpy.types.Scene.procanim_publish = PointerProperty(type=ProcAnimPublish)


def unregister() -> None:
    del bpy.types.Scene.procanim_publish


CLASSES = (
    ProcAnimPublish,
    PROCANIM_OT_publish,
    PROCANIM_OT_play_from_cache,
    PROCANIM_OT_pack,
    PROCANIM_OT_convert_to_keyframes,
    PROCANIM_PT_publish,
)
