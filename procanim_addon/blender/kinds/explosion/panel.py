"""An explosion's icon, menu entry and warnings."""

from __future__ import annotations

import bpy

from ..panel_hooks import Button, Layout, PanelHooks, Sidebar
from . import charges, look


class ExplosionHooks(PanelHooks):
    icon = "OUTLINER_OB_VOLUME"
    menu_entries = (Button("procanim.add_charge", "SPHERE", "Charge"),)

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        if look.renders_slowly(sidebar.obj):
            box = layout.box()
            sidebar.paragraph(box, "Cycles renders fire much sooner with its Biased volumes.")
            box.operator("procanim.march_volumes")

    def parts(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        return charges.of(obj)


HOOKS = ExplosionHooks()
