"""What ProcAnim's operators and panels share."""

from __future__ import annotations

import textwrap
from typing import Any

import blf  # type: ignore[import-not-found]
import bpy

from .. import api
from ..blender.scene import simulation
from .simulation import running, status_cache
from .simulation.selection import subject

#: Of a row's width, what Blender gives the label beside a property.
_LABEL_SHARE = 0.37

#: Options of an operator's property that a button passes, and that is neither shown nor remembered.
PASSED = {"HIDDEN", "SKIP_SAVE"}


class Operator:
    """A mixin for an operator, which reports any ProcAnimError that its `run` raises."""

    bl_options = {"REGISTER", "UNDO"}
    report: Any

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            self.run(context)
        except api.ProcAnimError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            status_cache.refresh()
        return {"FINISHED"}


class InBackground(Operator):
    """An operator whose `run` only starts the work if `clicked`, and blocks for a script."""

    clicked = False

    def asks_where(self, context: bpy.types.Context) -> bool:
        """Return whether the file browser has to open first. It may prepare for that."""
        return False

    def invoke(self, context: bpy.types.Context, _: bpy.types.Event) -> set[str]:
        self.clicked = not bpy.app.background
        if self.clicked and self.asks_where(context):
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        return self.execute(context)


class OnSimulation(Operator):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return simulation.is_simulation(subject(context))


class Panel:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "ProcAnim"
    bl_order = 2  # After the scene's panel, and after a `HelperPanel`.
    layout: Any
    #: Its page in docs/, as NAME or NAME#ANCHOR.
    manual_page: str

    def draw_header_preset(self, _: bpy.types.Context) -> None:
        # Faint in a sub-panel, since a dozen of those stand in a column.
        self.layout.active = not getattr(self, "bl_parent_id", "")
        manual_button(self.layout, self.manual_page)


class HelperPanel(Panel):
    """The active helper's own settings, which its simulation's panel must not push out of view."""

    bl_order = 1


def manual_button(layout: bpy.types.UILayout, page: str, text: str = "") -> None:
    """Draw the button that opens a page of the manual. Without text it is a bare icon."""
    button = layout.operator("procanim.open_manual", text=text, icon="QUESTION", emboss=bool(text))
    button.page = page


def not_rendering(operator: type[bpy.types.Operator]) -> bool:
    """Return whether bakes may be changed now, for an operator's `poll`."""
    if running.render():
        operator.poll_message_set("A video is being rendered from the present bakes")
    return running.render() is None


def declare(**properties: Any) -> Any:
    """Give a class its Blender properties. As annotations they would not pass a type checker."""

    def decorate(cls: type) -> type:
        cls.__annotations__ = properties
        return cls

    return decorate


def labelled_column(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    """Return a column for properties that cannot be keyed, with labels to the left."""
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def paragraph(
    layout: bpy.types.UILayout, context: bpy.types.Context, text: str, alert: bool = False
) -> None:
    """Draw text wrapped to the sidebar's width, which a label does not do."""
    column = layout.column(align=True)
    column.alert, column.scale_y = alert, 0.8
    width = context.region.width / (context.preferences.system.ui_scale or 1)
    for line in textwrap.wrap(text, max(int((width - 50) / 6.2), 16)):
        column.label(text=line)


def _share(context: bpy.types.Context, label: str) -> float:
    """Return how much of a row's width a label takes."""
    scale = context.preferences.system.ui_scale or 1
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    return (blf.dimensions(0, label)[0] + 6 * scale) / max(context.region.width - 50 * scale, 1)


def labelled(
    layout: bpy.types.UILayout, context: bpy.types.Context, label: str
) -> tuple[bpy.types.UILayout, str]:
    """Return where to draw a property and with what text, so that a long label is not cut short."""
    share = _share(context, label)
    if share <= _LABEL_SHARE:
        return layout, label
    split = layout.split(factor=min(share + 0.02, 0.65), align=True)
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=label)
    return split.row(align=True), ""


def labelled_vector(
    layout: bpy.types.UILayout, context: bpy.types.Context, owner: Any, name: str, label: str
) -> None:
    """Draw a vector property, with its label on a row of its own if it would be cut short."""
    is_color = owner.bl_rna.properties[name].subtype == "COLOR"
    if is_color or _share(context, f"{label} X") <= _LABEL_SHARE:
        layout.prop(owner, name, text=label)
        return
    column = layout.column(align=True)
    column.label(text=label)
    for index, axis in enumerate("XYZ"):
        column.prop(owner, name, index=index, text=axis)


def progress_bar(row: bpy.types.UILayout, progress: api.Progress) -> None:
    # Not `UILayout.progress`: with the mouse over it when it goes, it stays, in a label's place.
    text = progress.caption  # The bar shows the share itself.
    row.prop(bpy.context.window_manager, running.bar_of(progress), text=text, slider=True)


def select_only(context: bpy.types.Context, obj: bpy.types.Object) -> None:
    for other in context.view_layer.objects.selected:
        other.select_set(False)
    context.view_layer.update()
    if obj.name in context.view_layer.objects:
        obj.select_set(True)
        context.view_layer.objects.active = obj


def link(layout: bpy.types.UILayout, obj: bpy.types.Object, icon: str) -> None:
    """Draw an object's name, which selects it when clicked."""
    row = layout.row()
    row.alignment = "LEFT"
    button = row.operator("procanim.select_object", text=obj.name, icon=icon, emboss=False)
    button.uid = obj.session_uid


def remove_button(layout: bpy.types.UILayout, operator: str, obj: bpy.types.Object) -> None:
    row = layout.row()
    row.alignment = "RIGHT"
    row.operator(operator, text="", icon="X", emboss=False).uid = obj.session_uid
