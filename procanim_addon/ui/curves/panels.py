"""Curve types in the Graph Editor's sidebar and menu, and in the viewport's sidebar."""

from __future__ import annotations

import itertools
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, PointerProperty

from ... import api
from ...api.curves import BLENDER
from ...blender.base import compat
from ...blender.curves import channel as channels
from ...blender.curves import keys
from ...core.curves.splines import TENSION, TYPES
from ..base import Panel, declare, paragraph
from . import operators
from .operators import CONTINUITY_ITEMS, KIND_ITEMS

_MAX_ROWS = 8
#: Why the last change to Tension or Wrap was refused: a property has no way to report that.
_refusal: dict[int, str] = {}


def _shown_curve(context: bpy.types.Context) -> bpy.types.FCurve | None:
    curves = getattr(context, "selected_visible_fcurves", None) or []
    active = getattr(context, "active_editable_fcurve", None)
    curve = active if active in curves else next(iter(curves), None)
    return curve if curve and isinstance(curve.id_data, bpy.types.Action) else None


def _shown_info() -> api.CurveInfo | None:
    curve = _shown_curve(bpy.context)
    return curve and api.curve_info(curve)


def _change(**changes: Any) -> None:
    _refusal.clear()
    for channel in operators.selected(bpy.context):
        try:
            operators.restyle(channel, **changes)
        except api.ProcAnimError as error:
            _refusal[channel.curve.as_pointer()] = str(error)
    bpy.context.area.tag_redraw()


@declare(
    tension=FloatProperty(
        **operators.property_options(TENSION),
        options=set(),
        get=lambda self: info.tension if (info := _shown_info()) else TENSION.default,
        set=lambda self, value: _change(tension=value),
    ),
    wrap=BoolProperty(
        name="Wrap",
        description=operators.WRAP_TOOLTIP,
        options=set(),
        get=lambda self: bool((info := _shown_info()) and info.period),
        set=lambda self, value: _change(wrap=value),
    ),
)
class ProcAnimSelectedCurves(bpy.types.PropertyGroup):
    """A view of the selected channels. It stores nothing, and is on the scene to get undo steps."""


class PROCANIM_PT_curve(Panel, bpy.types.Panel):
    bl_space_type = "GRAPH_EDITOR"
    bl_label = "Curve Type"
    manual_page = "curves"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.space_data.mode == "FCURVES"

    def draw(self, context: bpy.types.Context) -> None:
        layout, curve = self.layout, _shown_curve(context)
        if curve is None:
            layout.label(text="Select a channel.")
            return
        info = api.curve_info(curve)
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for name, label, _ in KIND_ITEMS:
            current = name == (info.kind if info else BLENDER)
            grid.operator("procanim.set_curve", text=label, depress=current).kind = name
        if info is None:
            return
        if info.kind == "catmull_rom":
            layout.prop(context.scene.procanim_curves, "tension")
        wrap = f"Wrap every {info.period:g} frames" if info.period else "Wrap"
        layout.prop(context.scene.procanim_curves, "wrap", text=wrap)
        if problem := info.problem or _refusal.get(channels.of_curve(curve).curve.as_pointer()):
            paragraph(layout, context, problem, alert=True)
        _draw_continuity(layout.column(align=True), info)
        layout.operator("procanim.sample_curve", icon="IPO_LINEAR")
        if not TYPES[info.kind].on_curve:
            paragraph(layout, context, "Shape it with the keys of its Points channel.")


def _draw_continuity(layout: bpy.types.UILayout, info: api.CurveInfo) -> None:
    present = keys.Controls.of(info.points).continuity[keys.selection(info.points)]
    layout.label(text="Selected Points")
    row = layout.row(align=True)
    row.enabled = bool(present.size)
    for level, (name, label, _) in enumerate(CONTINUITY_ITEMS[: TYPES[info.kind].smoothest + 1]):
        current = bool(present.size and (present == level).all())
        row.operator("procanim.set_continuity", text=label, depress=current).continuity = name


class PROCANIM_PT_object_curves(Panel, bpy.types.Panel):
    bl_label = "Curves"
    bl_order = 5
    manual_page = "curves"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and _properties(context))

    def draw(self, context: bpy.types.Context) -> None:
        properties = _properties(context)
        column = self.layout.column(align=True)
        for path, curves in itertools.islice(properties.items(), _MAX_ROWS):
            infos = [api.curve_info(curve) for curve in curves]
            labels = {TYPES[info.kind].label if info else "Blender" for info in infos}
            row = column.split(factor=0.5, align=True)
            row.label(text=path.rpartition(".")[2].strip('[]"').replace("_", " ").title())
            text = labels.pop() if len(labels) == 1 else "Mixed"
            row.operator_menu_enum("procanim.set_curve", "kind", text=text).data_path = path
        if len(properties) > _MAX_ROWS:
            column.label(text="More in the Graph Editor.")


def _properties(context: bpy.types.Context) -> dict[str, list[bpy.types.FCurve]]:
    """Return the active object's channels by property; of its bones', only the active bone's."""
    bone = context.active_pose_bone
    found: dict[str, list[bpy.types.FCurve]] = {}
    for curve in compat.fcurves(context.object):
        path = curve.data_path
        shown = path.startswith(bone.path_from_id()) if bone else not path.startswith("pose.")
        if shown and not channels.is_companion(curve):
            found.setdefault(path, []).append(curve)
    return found


class PROCANIM_MT_curve(bpy.types.Menu):
    bl_label = "ProcAnim Curve"

    def draw(self, _: bpy.types.Context) -> None:
        self.layout.operator_enum("procanim.set_curve", "kind")
        self.layout.separator()
        self.layout.operator_menu_enum("procanim.set_continuity", "continuity")
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("procanim.sample_curve", text="Sample to Keys…")


def _in_menu(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
    menu.layout.separator()
    menu.layout.menu("PROCANIM_MT_curve", icon="FCURVE")


_MENUS = ("GRAPH_MT_key", "GRAPH_MT_channel")


def register() -> None:
    bpy.types.Scene.procanim_curves = PointerProperty(type=ProcAnimSelectedCurves)
    for menu in _MENUS:
        getattr(bpy.types, menu).append(_in_menu)


def unregister() -> None:
    for menu in _MENUS:
        getattr(bpy.types, menu).remove(_in_menu)
    del bpy.types.Scene.procanim_curves


CLASSES = (ProcAnimSelectedCurves, PROCANIM_PT_curve, PROCANIM_PT_object_curves, PROCANIM_MT_curve)
