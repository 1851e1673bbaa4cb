"""The springs' icon, warnings and hidden settings, and what Add Springs does with a selection."""

from __future__ import annotations

import bpy

from ....core.base.settings import Setting
from ...scene import simulation
from .. import adapters
from ..panel_hooks import AddRequest, Button, Layout, PanelHooks, Sidebar
from . import fitting, look, rest_shape

#: The usual unit of a setting, and the topologies in which it has another.
_UNITS = {
    "stiffness": ("N/m", {"solid": "Pa", "strands": "N"}),
    "damping": ("N·s/m", {"solid": "Pa·s", "strands": "N·s"}),
}


class SpringsHooks(PanelHooks):
    icon = "MOD_CLOTH"
    add_tooltip = "Turn the selected mesh or curve into cloth, jelly or strands, or add a cloth"
    add_buttons = (Button("procanim.follow", "MOD_MESHDEFORM"),)

    def add_request(self, context: bpy.types.Context) -> AddRequest | None:
        obj = context.object
        deformable = obj and obj.type in ("MESH", "CURVE", "CURVES")
        if not deformable or not obj.select_get() or simulation.is_simulation(obj):
            return None
        # The shape is judged only once the modifier has its place in the stack: a sheet is still a
        # sheet if Solidify closes it afterwards.
        return AddRequest(obj, fit=lambda obj: fitting.settings_for_button(obj, context.scene))

    def draw_result(
        self, layout: Layout, sidebar: Sidebar, can_resume: bool, cache_missing: bool
    ) -> None:
        for remark in sidebar.cached(adapters.result_of(sidebar.obj).remarks):
            sidebar.paragraph(layout, remark, alert=True)

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        if look.shows_mismatch(sidebar.obj):
            text = "Its vertices or edges are not those that were baked, so it is shown undeformed."
            sidebar.paragraph(layout.box(), f"{text} Bake again, or undo the edit.", alert=True)
        if sidebar.context.mode == "EDIT_MESH" and sidebar.context.object == sidebar.obj:
            row = layout.row(align=True)
            row.operator("procanim.pin_selected", icon="PINNED").pin = True
            row.operator("procanim.pin_selected", text="Unpin", icon="UNPINNED").pin = False

    def draw_setting(self, layout: Layout, sidebar: Sidebar, setting: Setting) -> bool:
        if setting.name != "rest_shape_key":
            return False
        obj, springs = sidebar.obj, simulation.stored(sidebar.obj)
        beside, text = sidebar.labelled(layout, setting.label)
        if keys := getattr(obj.data, "shape_keys", None):
            beside.prop_search(springs, setting.name, keys, "key_blocks", text=text)
        else:
            beside.prop(springs, setting.name, text=text, icon="SHAPEKEY_DATA")
        if (name := rest_shape.key_name(obj)) and rest_shape.key_index(obj) < 0:
            sidebar.paragraph(layout, f"It has no shape key '{name}'.", alert=True)
        layout.operator("procanim.apply_starting_shape", icon="SHAPEKEY_DATA")
        return True

    def unit(self, obj: bpy.types.Object, setting: Setting) -> str:
        usual, by_topology = _UNITS.get(setting.name, (setting.unit, {}))
        return by_topology.get(simulation.stored(obj).topology, usual)

    def hides(self, obj: bpy.types.Object, setting: Setting) -> bool:
        springs = simulation.stored(obj)
        if setting.name in simulation.kind_of(obj).vertex_groups:
            return obj.type != "MESH" and not getattr(springs, setting.name)
        surface, strands = springs.draw in ("surface", "flaws"), springs.topology == "strands"
        bare = surface and strands and look.may_be_bare(obj)
        alone = not (springs.self_collision or springs.together)
        return {
            "self_thickness": alone,
            "self_friction": alone,
            "mass": springs.topology == "cloth" and springs.area_density > 0,
            "auto_thickness": springs.thickness > 0,
            "guides": bool(springs.pin_group or springs.limit_group or not springs.pin_roots),
            "pin_roots": bool(springs.pin_group),
            "material": surface and not (bare and springs.strand_shape != "wires"),
            **dict.fromkeys(("strand_shape", "strand_radius", "taper"), not bare),
        }.get(setting.name, False)


HOOKS = SpringsHooks()
