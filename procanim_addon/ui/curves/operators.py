"""Operators for curve types, on the Graph Editor's selected channels or on one property."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ... import api
from ...api.curves import BLENDER
from ...blender.curves import channel as channels
from ...blender.curves import convert, keys
from ...core.base.settings import Setting
from ...core.curves.splines import DENSITY, TENSION, TOLERANCE, TYPES
from ..base import PASSED, Operator, declare

KIND_ITEMS = [
    (BLENDER, "Blender", "Blender's own interpolation, with the keys and handles as they were"),
    *((name, kind.label, kind.tooltip) for name, kind in TYPES.items()),
]
CONTINUITY_ITEMS = [
    ("auto", "Auto", "The type's own"),
    ("c0", "Corner", "C0: the curve may have a sharp corner here, as at a bounce"),
    ("c1", "C1", "No sudden change of speed"),
    ("c2", "C2", "No sudden change of speed or acceleration. For Natural and B-Spline"),
]
WRAP_TOOLTIP = "Repeat the keys over the scene's frame range, with a smooth seam"


def property_options(setting: Setting) -> dict[str, Any]:
    """Return the arguments of a `bpy.props` property that stands for a setting."""
    low, high = setting.limits
    limits = {"min": low, "max": high, "soft_max": setting.soft_maximum}
    return {
        "name": setting.label,
        "description": setting.tooltip,
        "default": setting.default,
        **limits,
    }


def selected(context: bpy.types.Context) -> list[channels.Channel]:
    """Return one channel for each selected F-curve, companion or quaternion."""
    curves = getattr(context, "selected_visible_fcurves", None) or ()
    return [group[0] for group in convert.whole_groups([channels.of_curve(c) for c in curves])]


def restyle(channel: channels.Channel, **changes: Any) -> None:
    """Change part of a channel's style."""
    info, had_companion = api.curve_info(channel.curve), channel.companion is not None
    if info is None and "kind" not in changes:
        return
    style: dict[str, Any] = (
        {"kind": info.kind, "tension": info.tension, "wrap": bool(info.period)} if info else {}
    )
    api.set_curve(channel.curve, **style | changes)
    for member in channel.group():
        if member.companion and not had_companion:
            # So that the next click and drag takes hold of the points and not the generated keys.
            member.companion.select = True
            for curve in (member.curve, member.companion):
                keys.deselect(curve)
        elif had_companion and not member.companion:
            member.curve.select = True


class _OnChannels(Operator):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object or getattr(context, "selected_visible_fcurves", None))

    def each(self, chosen: list[channels.Channel], act: Callable[[channels.Channel], None]) -> None:
        """Act on each channel. One that is refused is reported, and does not stop the others."""
        refusals = []
        for channel in chosen:
            try:
                act(channel)
            except api.ProcAnimError as error:
                refusals.append(str(error))
        if len(refusals) == len(chosen):
            raise api.InputError(
                refusals[0] if refusals else "Select channels in the Graph Editor."
            )
        if refusals:
            self.report({"WARNING"}, f"{len(refusals)} left as they were. {refusals[0]}")
        for area in bpy.context.screen.areas if bpy.context.screen else ():
            area.tag_redraw()


@declare(
    kind=EnumProperty(name="Type", items=KIND_ITEMS, default="catmull_rom"),
    tension=FloatProperty(**property_options(TENSION), options={"SKIP_SAVE"}),
    wrap=BoolProperty(name="Wrap", description=WRAP_TOOLTIP, options={"SKIP_SAVE"}),
    data_path=StringProperty(
        description="Property of the active object to use instead of the selected channels",
        options=PASSED,
    ),
)
class PROCANIM_OT_set_curve(_OnChannels, bpy.types.Operator):
    """Set the curve type of the selected channels"""

    bl_idname = "procanim.set_curve"
    bl_label = "Curve Type"

    def run(self, context: bpy.types.Context) -> None:
        given = {
            n: getattr(self, n) for n in ("tension", "wrap") if self.properties.is_property_set(n)
        }
        if self.data_path:
            found = channels.of_property(context.object, self.data_path, None)
            chosen = [group[0] for group in convert.whole_groups(found)]
        else:
            chosen = selected(context)
        self.each(chosen, lambda channel: restyle(channel, kind=self.kind, **given))


@declare(continuity=EnumProperty(name="Continuity", items=CONTINUITY_ITEMS, default="c0"))
class PROCANIM_OT_set_continuity(_OnChannels, bpy.types.Operator):
    """Set how smoothly the curve passes the selected control points"""

    bl_idname = "procanim.set_continuity"
    bl_label = "Key Continuity"

    def run(self, context: bpy.types.Context) -> None:
        def frames(channel: channels.Channel) -> list[float]:
            points = channel.controls_curve.keyframe_points
            return [key.co.x for key in points if key.select_control_point]

        def act(channel: channels.Channel) -> None:
            api.set_continuity(channel.curve, frames=frames(channel), continuity=self.continuity)

        visible = map(channels.of_curve, getattr(context, "visible_fcurves", None) or ())
        chosen = {c.curve.as_pointer(): c for c in visible if c.record and frames(c)}
        if not chosen:
            raise api.InputError("Select control points of a curve that has a type.")
        self.each(list(chosen.values()), act)


@declare(
    method=EnumProperty(
        name="Method",
        items=[
            ("tolerance", "Adaptive", "Add keys only where the curve bends"),
            ("density", "Even", "Add the same number of keys to each segment"),
        ],
    ),
    tolerance=FloatProperty(**property_options(TOLERANCE), precision=4),
    density=IntProperty(**property_options(DENSITY)),
)
class PROCANIM_OT_sample_curve(_OnChannels, bpy.types.Operator):
    """Replace the selected channels' curve types with plain keys joined by straight lines"""

    bl_idname = "procanim.sample_curve"
    bl_label = "Sample to Keys"

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, _: bpy.types.Context) -> None:
        self.layout.row().prop(self, "method", expand=True)
        self.layout.prop(self, self.method)

    def run(self, context: bpy.types.Context) -> None:
        how = {self.method: getattr(self, self.method)}
        self.each(selected(context), lambda channel: api.sample_curve(channel.curve, **how))


CLASSES = (PROCANIM_OT_set_curve, PROCANIM_OT_set_continuity, PROCANIM_OT_sample_curve)
