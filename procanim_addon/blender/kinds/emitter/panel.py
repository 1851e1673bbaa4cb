"""An emitter's icon, buttons and warnings."""

from __future__ import annotations

import bpy

from ....core.base.settings import Setting
from ...scene import simulation
from ..panel_hooks import MODEL_BUTTONS, Button, Layout, PanelHooks, Sidebar
from . import look


class EmitterHooks(PanelHooks):
    icon = "PARTICLES"
    add_buttons = menu_entries = (
        Button("procanim.emit_from_mesh", "OUTLINER_OB_MESH"),
        Button("procanim.dissolve", "MOD_EXPLODE"),
    )
    setting_buttons = MODEL_BUTTONS

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        if look.lacks_transparency(sidebar.obj):
            box = layout.box()
            sidebar.paragraph(box, "Cycles will draw black where many billboards overlap.")
            box.operator("procanim.allow_transparency")

    def vertex_group_owner(
        self, obj: bpy.types.Object, setting: Setting
    ) -> bpy.types.Object | None:
        if setting.name in ("density_group", "release_group"):
            return simulation.stored(obj).source_object or obj
        return None


HOOKS = EmitterHooks()
