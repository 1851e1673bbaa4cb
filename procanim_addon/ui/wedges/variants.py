"""The Wedge panel's list of the last wedge's variants."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import bpy
import bpy.utils.previews
from bpy.props import IntProperty

from ...api import assignments, wedges
from ...core.base.errors import ProcAnimError
from ...core.pipeline.wedge import record, values
from ..base import Operator, declare, paragraph
from .store import folder_of

#: Variants on a page of the panel.
_PAGE = 12
_thumbnails: Any = None


@declare(number=IntProperty(name="Variant", min=1, default=1))
class PROCANIM_OT_apply_wedge(Operator, bpy.types.Operator):
    """Apply this variant's values to the scene"""

    bl_idname = "procanim.apply_wedge"
    bl_label = "Apply Variant"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        variant = wedges.apply_wedge(folder_of(context.scene), self.number)
        self.report({"INFO"}, f"Applied {', '.join(variant.captions)}")


def _finished(scene: bpy.types.Scene) -> record.Wedge | str:
    """Return the scene's wedge, or why it cannot be shown; an empty string if there is none."""
    try:
        path = wedges.folder_at(folder_of(scene)) / record.RECORD
        return _read(path.parent, path.stat().st_mtime_ns)
    except (OSError, ProcAnimError):
        return ""


@functools.lru_cache(maxsize=1)
def _read(folder: Path, _changed: int) -> record.Wedge | str:
    """Read a wedge once for each version of its file, since panels redraw on every frame played."""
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


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if isinstance(finished := _finished(context.scene), record.Wedge):
        _draw_variants(layout, context, finished)
    elif finished:
        paragraph(layout, context, finished, alert=True)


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
    _thumbnails = bpy.utils.previews.new()


def unregister() -> None:
    _read.cache_clear()
    bpy.utils.previews.remove(_thumbnails)


CLASSES = (PROCANIM_OT_apply_wedge,)
