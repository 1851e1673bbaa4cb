"""An emitter's icon, buttons and warnings."""

from __future__ import annotations

from collections.abc import Mapping

import bpy

from ....core.base.settings import Setting
from ....core.solvers.emitter.look import CHILD, MAIN, OFFSPRING
from ...scene import simulation, vanishing
from ..panel_hooks import MODEL_BUTTONS, Button, Layout, PanelHooks, Sidebar
from . import grain_floor, look
from .grain_materials import MATERIALS


class EmitterHooks(PanelHooks):
    icon = "PARTICLES"
    add_buttons = menu_entries = (
        Button("procanim.emit_from_mesh", "OUTLINER_OB_MESH"),
        Button("procanim.dissolve", "MOD_EXPLODE"),
        Button("procanim.fill_with_grains", "POINTCLOUD_DATA"),
    )
    setting_buttons: Mapping[str, Button] = {
        each.name(name): button
        for each in (MAIN, *OFFSPRING)
        for name, button in MODEL_BUTTONS.items()
    }

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        if look.lacks_transparency(sidebar.obj):
            box = layout.box()
            sidebar.paragraph(box, "Cycles will draw black where many billboards overlap.")
            box.operator("procanim.allow_transparency")
        if simulation.stored(sidebar.obj).collide and sidebar.cached(grain_floor.is_missing):
            box = layout.box()
            sidebar.paragraph(box, "There is no collider for the grains to land on.")
            box.operator("procanim.add_grain_floor")

    def draw_setting(self, layout: Layout, sidebar: Sidebar, setting: Setting) -> bool:
        if setting.name == "collide":
            buttons = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
            for name, material in MATERIALS.items():
                buttons.operator("procanim.make_grains", text=material.label).material = name
        return False

    def hides(self, obj: bpy.types.Object, setting: Setting) -> bool:
        emitter = simulation.stored(obj)
        return setting.group == CHILD.group and not (emitter.death_burst or emitter.hit_burst)

    def vertex_group_owner(
        self, obj: bpy.types.Object, setting: Setting
    ) -> bpy.types.Object | None:
        if setting.name in ("density_group", "release_group"):
            return vanishing.source_of(obj)
        return None


HOOKS = EmitterHooks()
