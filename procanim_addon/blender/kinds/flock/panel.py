"""A flock's icon and buttons."""

from __future__ import annotations

import bpy

from ....core.base.settings import Setting
from ...scene import simulation
from ..panel_hooks import MODEL_BUTTONS, Button, Layout, PanelHooks, Sidebar
from .adapter import ADAPTER

_ONLY_IN_FLIGHT = {"banking", "max_turn_rate", "spawn_flatness", "spawn_speed", "roost_height"}
_ONLY_IN_FLIGHT |= {"startle_roll", "bounds_mode"}


class FlockHooks(PanelHooks):
    icon = "BOIDS"
    menu_entries = (Button("procanim.import_leader", "IMPORT", "Leader Path…", opens_dialog=True),)
    setting_buttons = {
        "leader": Button("procanim.import_leader", "IMPORT"),
        "predators": Button("procanim.add_predator", "ADD"),
        **MODEL_BUTTONS,
    }

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        for remark in sidebar.cached(ADAPTER.result.remarks):
            sidebar.paragraph(layout.box(), remark)

    def hides(self, obj: bpy.types.Object, setting: Setting) -> bool:
        return setting.name in _ONLY_IN_FLIGHT and bool(simulation.stored(obj).ground)


HOOKS = FlockHooks()
