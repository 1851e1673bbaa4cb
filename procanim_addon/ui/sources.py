"""The Sources panel of smoke and explosions, and a selected source's settings."""

from __future__ import annotations

import bpy
from bpy.props import IntProperty
from bpy.types import Context, Object, UILayout
from mathutils import Vector

from .. import api
from ..blender.fire import domain
from ..blender.sampling.source_arrays import has_mesh
from ..blender.scene import simulation, sources
from ..blender.scene.captions import caption
from ..core.physics.fire.sources.layout import SETTINGS
from .base import (
    PASSED,
    HelperPanel,
    Operator,
    Panel,
    declare,
    labelled,
    labelled_vector,
    link,
    paragraph,
    remove_button,
    select_only,
)
from .gas_selection import Role
from .simulation.selection import is_helper, subject

#: A new empty's radius, as a share of the domain's least side.
_RADIUS = 0.06
_THIN = "CURVE", "CURVES", "POINTCLOUD"
_SOURCES = Role(
    is_gas=sources.takes_sources,
    gases=sources.gases,
    users=sources.users,
    of=sources.of,
    is_marked=sources.is_marked,
    unfit=sources.unfit,
)


class PROCANIM_OT_add_source(Operator, bpy.types.Operator):
    """Add a sphere that gives smoke, at the 3D cursor or else low in the domain"""

    bl_idname = "procanim.add_source"
    bl_label = "Add Source"

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select smoke or an explosion, in Object Mode")
        return context.mode == "OBJECT" and _SOURCES.gas(context) is not None

    def run(self, context: Context) -> None:
        if (gas := _SOURCES.gas(context)) is None:
            return
        sources.require_editable(gas)
        cursor, obj = (
            context.scene.cursor.location,
            bpy.data.objects.new(f"{gas.name} Source", None),
        )
        low = domain.to_world(gas) @ Vector((0, 0, 2 * _RADIUS))
        obj.location = cursor if domain.contains(gas, cursor) else low
        obj.empty_display_type, obj.empty_display_size = "SPHERE", _RADIUS * min(gas.dimensions)
        simulation.collection_of(gas).objects.link(obj)
        select_only(context, api.add_source(gas, obj))


class PROCANIM_OT_make_source(Operator, bpy.types.Operator):
    """Make the selected meshes, curves, text, empties, cloth and emitters give smoke"""

    bl_idname = "procanim.make_source"
    bl_label = "Use Selected"

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select the objects, and with several domains one of those too")
        return bool(_SOURCES.candidates(context))

    def run(self, context: Context) -> None:
        gas = _SOURCES.gas(context)
        for obj in _SOURCES.candidates(context):
            api.add_source(gas, obj)


@declare(uid=IntProperty(options=PASSED))
class PROCANIM_OT_remove_source(Operator, bpy.types.Operator):
    """Stop using this as a source. The object is not deleted"""

    bl_idname = "procanim.remove_source"
    bl_label = "Remove Source"
    bl_options = {"UNDO"}

    def run(self, context: Context) -> None:
        api.remove_source(
            simulation.by_uid(bpy.data.objects, self.uid) if self.uid else context.object
        )


class PROCANIM_PT_sources(Panel, bpy.types.Panel):
    bl_label = "Sources"
    manual_page = "sources"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return sources.is_marked(context.object) or bool(sources.gases(context.scene))

    def draw(self, context: Context) -> None:
        row, obj = self.layout.row(align=True), subject(context)
        row.operator("procanim.add_source", icon="ADD")
        row.operator("procanim.make_source")
        if sources.takes_sources(obj):
            column = self.layout.column(align=True)
            for source in sources.of(obj):
                row = column.row()
                link(row, source, _icon(source))
                remove_button(row, "procanim.remove_source", source)
        elif not is_helper(context) and _is_source(context):
            _draw_source(self.layout.box(), context)


class PROCANIM_PT_source(HelperPanel, bpy.types.Panel):
    """A source that is itself a simulation has these under Sources, below its own panel."""

    bl_label = "Source"
    manual_page = PROCANIM_PT_sources.manual_page

    @classmethod
    def poll(cls, context: Context) -> bool:
        return is_helper(context) and _is_source(context)

    def draw(self, context: Context) -> None:
        _draw_source(self.layout, context)


def _is_source(context: Context) -> bool:
    obj = context.object
    return sources.is_marked(obj) or bool(obj and sources.users(obj, context.scene))


def _icon(source: Object) -> str:
    return "PARTICLES" if sources.is_particles(source) else f"OUTLINER_OB_{source.type}"


def _applies(obj: Object, name: str) -> bool:
    """Return whether a setting can make a difference to this source."""
    stored, setting = sources.stored(obj), SETTINGS[name]
    if name in ("emit_from", "vertex_group"):
        return has_mesh(obj) and (name == "emit_from" or obj.type == "MESH")
    if name == "radius":
        is_thin = obj.type in _THIN or stored.emit_from in ("edges", "vertices")
        return sources.is_particles(obj) or (has_mesh(obj) and is_thin)
    if name in ("ignition", "spread_speed") and sources.is_particles(obj):
        return False
    return not setting.needs or getattr(stored, setting.needs[0]) in setting.needs[1:]


def _draw_settings(layout: UILayout, context: Context, group: str) -> None:
    obj = context.object
    stored, column = sources.stored(obj), layout.column()
    column.use_property_split = True
    for name in (n for n, setting in SETTINGS.items() if setting.group == group):
        if name == "vertex_group" and _applies(obj, name):
            column.prop_search(stored, name, obj, "vertex_groups")
        elif SETTINGS[name].type == "vector":
            labelled_vector(column, context, stored, name, caption(SETTINGS[name]))
        elif _applies(obj, name):
            beside, text = labelled(column, context, caption(SETTINGS[name]))
            beside.prop(stored, name, text=text)
    if not group and obj.type == "EMPTY" and not has_mesh(obj):
        column.prop(obj, "empty_display_size", text="Radius")


def _draw_source(layout: UILayout, context: Context) -> None:
    obj, row = context.object, layout.row()
    using = sources.users(obj, context.scene)
    row.label(text=obj.name, icon=_icon(obj))
    remove_button(row, "procanim.remove_source", obj)
    if sources.is_marked(obj):
        _draw_settings(layout, context, "")
    elif simulation.is_linked(obj):
        paragraph(layout, context, "It gives warm smoke. For settings, make it local.")
    else:
        paragraph(layout, context, "It gives warm smoke. Use Selected gives it settings.")
    for gas in using:
        link(layout, gas, "OUTLINER_OB_VOLUME")
    if not using:
        paragraph(layout, context, "No smoke or explosion uses it. Use Selected adds it to one.")


def _group_panel(parent: type, group: str) -> type:
    """Make the sub-panel for one group of the selected source's settings."""

    def poll(_: type, context: Context) -> bool:
        is_here = is_helper(context) == issubclass(parent, HelperPanel)
        return is_here and sources.is_marked(context.object)

    members = {
        "bl_label": group,
        "bl_parent_id": parent.__name__,
        "bl_options": {"DEFAULT_CLOSED"},
        "manual_page": "sources#what-it-gives",
        "poll": classmethod(poll),
        "draw": lambda self, context: _draw_settings(self.layout, context, group),
    }
    return type(f"{parent.__name__}_{group.lower()}", (Panel, bpy.types.Panel), members)


_PANELS = PROCANIM_PT_source, PROCANIM_PT_sources
_GROUPS = dict.fromkeys(setting.group for setting in SETTINGS.values() if setting.group)

CLASSES = (
    PROCANIM_OT_add_source,
    PROCANIM_OT_make_source,
    PROCANIM_OT_remove_source,
    *_PANELS,
    *(_group_panel(parent, group) for parent in _PANELS for group in _GROUPS),
)
