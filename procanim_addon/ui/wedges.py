"""The Wedge panel: the settings to vary, and the variants of the last wedge to choose from."""

from __future__ import annotations

import functools
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
import bpy.utils.previews
from bpy.props import CollectionProperty, EnumProperty, IntProperty, PointerProperty, StringProperty

from ..api import assignments, wedges
from ..blender import compat, simulation
from ..blender.colliders import store as colliders
from ..blender.explosion import charges
from ..core.errors import InputError, ProcAnimError
from ..core.settings import POINTERS, RAMPS, Setting
from ..core.wedge import record, values
from . import background, tasks
from .base import Operator, Panel, declare, paragraph

_KEY = "wedge"
#: Variants on a page of the panel.
_PAGE = 12
_thumbnails: Any = None
#: Blender keeps no copy of the texts of a list that a function makes.
_choices: list[tuple[str, str, str]] = []


@declare(
    # Not pointers, which would keep a deleted object in the file.
    owner=StringProperty(description="The name of its object or collection"),
    setting=StringProperty(),
    tried=StringProperty(
        name="Values", description="The values to try, parted by commas. Part vectors with ;"
    ),
)
class ProcAnimWedgeRow(bpy.types.PropertyGroup):
    pass


@declare(
    format=IntProperty(description="Version of what is stored; 0 until a row is added"),
    rows=CollectionProperty(type=ProcAnimWedgeRow),
    output=StringProperty(
        name="Folder",
        description="Where the wedge goes; if empty, into a folder beside the .blend",
        subtype="DIR_PATH",
        options=compat.RELATIVE_PATH_OPTIONS,
    ),
    quality=EnumProperty(
        name="Quality",
        items=[
            ("draft", "Draft", "Cycles on the processor, with few samples"),
            ("final", "Final", "The scene's own engine and samples"),
        ],
        options=set(),
    ),
    size=IntProperty(
        name="Size",
        description="The longer side of each variant's picture",
        subtype="PIXEL",
        default=480,
        min=16,
        soft_max=960,
        max=16384,
        options=set(),
    ),
    page=IntProperty(name="Page", default=1, min=1, options=set()),
)
class ProcAnimWedge(bpy.types.PropertyGroup):
    pass


def _folder(scene: bpy.types.Scene) -> str:
    """Empty if there is none yet."""
    chosen = scene.procanim_wedge.output
    if not bpy.data.filepath:
        return "" if chosen.startswith("//") else chosen
    which = f"_{bpy.path.clean_name(scene.name)}" if len(bpy.data.scenes) > 1 else ""
    return chosen or f"//{Path(bpy.data.filepath).stem}{which}_wedge"


def _target(row: Any) -> str:
    return f"{row.owner}.{row.setting}"


def _variable(_: Any, context: bpy.types.Context) -> list[tuple[str, str, str]]:
    """The settings that are not varied yet, with the active object's first."""
    scene, taken = context.scene, set(map(_target, context.scene.procanim_wedge.rows))
    owners = [
        *simulation.all_simulations(scene),
        *(charge for explosion in charges.explosions(scene) for charge in charges.of(explosion)),
        *(collider.owner for collider in colliders.in_scene(scene)),
    ]
    _choices.clear()
    for owner in sorted(dict.fromkeys(owners), key=lambda owner: owner != context.object):
        for setting in assignments.settings_of(owner.name).values():
            if (target := f"{owner.name}.{setting.name}") not in taken and not setting.idle:
                group = f" ({setting.group})" if setting.group else ""
                _choices.append((target, f"{owner.name}: {setting.label}{group}", setting.tooltip))
    return _choices


def _suggested(setting: Setting, now: Any) -> str:
    """Values round the present one, which also show how they are typed."""
    if setting.type in ("bool", "enum"):
        return ", ".join(setting.choices or ("off", "on"))
    if setting.type in (*POINTERS, "text"):
        return now
    if setting.type in RAMPS:
        return str([list(stop) for stop in now])
    if setting.type == "vector":
        doubled = tuple(2 * part for part in now) if any(now) else (0.0, 0.0, 1.0)
        return "; ".join(values.label(setting, vector) for vector in (now, doubled))
    low, high = setting.limits
    step = min(setting.soft_maximum or high, 4) / 4
    near = (now, now + 1, now + 2) if setting.name == "seed" else (now / 2, now, now * 2)
    fitting = (type(low)(min(max(n, low), high)) for n in (near if now else (0, step, 2 * step)))
    return ", ".join(dict.fromkeys(values.label(setting, number) for number in fitting))


@declare(target=EnumProperty(name="Setting", items=_variable))
class PROCANIM_OT_add_wedge_setting(Operator, bpy.types.Operator):
    """Choose a setting of a simulation, a collider or a charge to try several values of"""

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
        tried = _suggested(wedges.changeable(target), assignments.value_of(target))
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


@declare(directory=StringProperty(subtype="DIR_PATH", options={"SKIP_SAVE", "HIDDEN"}))
class PROCANIM_OT_wedge(Operator, bpy.types.Operator):
    """Bake and render every combination of these values in the background. This file stays as is"""

    bl_idname = "procanim.wedge"
    bl_label = "Bake Wedge"
    bl_options = set()
    _clicked = False

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not context.scene.procanim_wedge.rows:
            cls.poll_message_set("Choose a setting to vary first")
            return False
        cls.poll_message_set("Wait for the running bake, render or wedge")
        return not tasks.busy() and _KEY not in background.going

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        self._clicked = not bpy.app.background
        if self._clicked and not _folder(context.scene):
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        return self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        stored = context.scene.procanim_wedge
        if stored.format > record.FORMAT:
            raise InputError("This wedge was set up by a newer ProcAnim. Update the add-on.")
        if self.directory:  # People choose where it should go, which is seldom an empty folder.
            stored.output = str(Path(self.directory, "wedge"))
        if not _folder(context.scene):
            raise InputError("The wedge has no folder. Save the file, or choose one.")
        vary = {}
        for row in stored.rows:
            vary[_target(row)] = values.in_degrees(assignments.declared(_target(row)), row.tried)
        options = {"quality": stored.quality, "size": (stored.size, stored.size)}
        if not self._clicked:
            wedges.wedge(vary, _folder(context.scene), **options)
            return
        plan = wedges.planned(vary, _folder(context.scene), **options)
        with ExitStack() as cleanup:
            errand = cleanup.enter_context(wedges.conductor(plan, None))
            background.start(_KEY, errand, cleanup, lambda _: f"Wrote {plan.folder}.")


@declare(number=IntProperty(name="Variant", min=1, default=1))
class PROCANIM_OT_apply_wedge(Operator, bpy.types.Operator):
    """Give the scene this variant's values"""

    bl_idname = "procanim.apply_wedge"
    bl_label = "Apply Variant"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        variant = wedges.apply_wedge(_folder(context.scene), self.number)
        self.report({"INFO"}, f"Applied {', '.join(variant.captions)}")


def _finished(scene: bpy.types.Scene) -> record.Wedge | str:
    """The wedge in the scene's folder, or why it cannot be shown; empty if there is none."""
    try:
        path = wedges.folder_at(_folder(scene)) / record.RECORD
        return _read(path.parent, path.stat().st_mtime_ns)
    except (OSError, ProcAnimError):
        return ""


@functools.lru_cache(maxsize=1)
def _read(folder: Path, _changed: int) -> record.Wedge | str:
    """Once for each version of the file, since panels redraw on every frame played."""
    _thumbnails.clear()
    try:
        return record.read(folder)
    except ProcAnimError as error:
        return str(error)


def _thumbnail(picture: Path) -> int:
    name = str(picture)
    if name not in _thumbnails:
        _thumbnails.load(name, name, "IMAGE", force_reload=True)
    return _thumbnails[name].icon_id


def _is_applied(variant: record.Variant) -> bool:
    try:
        return all(
            values.label(assignments.declared(target), assignments.value_of(target)) == label
            for target, label in variant.labels.items()
        )
    except ProcAnimError:
        return False


class PROCANIM_PT_wedge(Panel, bpy.types.Panel):
    bl_label = "Wedge"
    bl_order = 8
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored = self.layout, context.scene.procanim_wedge
        counts = [_draw_row(layout, context, row, index) for index, row in enumerate(stored.rows)]
        layout.operator("procanim.add_wedge_setting", icon="ADD")
        if counts:
            total = math.prod(counts)
            layout.label(text=f"{total:,} variant{'s' * (total != 1)}")
        background.draw(layout, context, _KEY, "procanim.wedge")
        layout.prop(stored, "output", text="", placeholder=_folder(context.scene) or "Folder")
        column = layout.column()
        column.use_property_split, column.use_property_decorate = True, False
        column.row().prop(stored, "quality", expand=True)
        column.prop(stored, "size")
        if isinstance(finished := _finished(context.scene), record.Wedge):
            _draw_variants(layout, context, finished)
        elif finished:
            paragraph(layout, context, finished, alert=True)


def _draw_row(layout: bpy.types.UILayout, context: bpy.types.Context, row: Any, index: int) -> int:
    """Returns how many values it has."""
    title, count, fault = row.setting, 0, ""
    try:
        setting = wedges.changeable(_target(row))
        title = setting.label
        count = len(wedges.to_try(_target(row), setting, values.in_degrees(setting, row.tried)))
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


def _draw_variants(
    layout: bpy.types.UILayout, context: bpy.types.Context, wedge: record.Wedge
) -> None:
    row = layout.row(align=True)
    row.operator("wm.path_open", text="Sheet", icon="IMAGE_DATA").filepath = str(wedge.sheet)
    row.operator("wm.path_open", text="Video", icon="FILE_MOVIE").filepath = str(wedge.video)
    stored, pages = context.scene.procanim_wedge, -(-len(wedge.variants) // _PAGE)
    if pages > 1:
        layout.prop(stored, "page", text=f"Page, of {pages}")
    first = (min(stored.page, pages) - 1) * _PAGE
    for variant in wedge.variants[first : first + _PAGE]:
        row = layout.box().row()
        if variant.picture:
            row.template_icon(_thumbnail(variant.picture), scale=3.5)
        column = row.column(align=True)
        for caption in variant.captions:
            column.label(text=caption)
        if variant.error:
            paragraph(column, context, f"{variant.number} failed. {variant.error}", alert=True)
            continue
        icon = "CHECKMARK" if _is_applied(variant) else "NONE"
        button = column.operator("procanim.apply_wedge", text=f"Apply {variant.number}", icon=icon)
        button.number = variant.number


def register() -> None:
    global _thumbnails
    bpy.types.Scene.procanim_wedge = PointerProperty(type=ProcAnimWedge)
    _thumbnails = bpy.utils.previews.new()


def unregister() -> None:
    _read.cache_clear()
    bpy.utils.previews.remove(_thumbnails)
    del bpy.types.Scene.procanim_wedge


CLASSES = (
    ProcAnimWedgeRow,
    ProcAnimWedge,
    PROCANIM_OT_add_wedge_setting,
    PROCANIM_OT_remove_wedge_setting,
    PROCANIM_OT_wedge,
    PROCANIM_OT_apply_wedge,
    PROCANIM_PT_wedge,
)
