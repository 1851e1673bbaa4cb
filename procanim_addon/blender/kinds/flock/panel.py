"""A flock's icon and buttons."""

from __future__ import annotations

from ..panel_hooks import MODEL_BUTTONS, Button, PanelHooks


class FlockHooks(PanelHooks):
    icon = "BOIDS"
    menu_entries = (Button("procanim.import_leader", "IMPORT", "Leader Path…", opens_dialog=True),)
    setting_buttons = {
        "leader": Button("procanim.import_leader", "IMPORT"),
        "predators": Button("procanim.add_predator", "ADD"),
        **MODEL_BUTTONS,
    }


HOOKS = FlockHooks()
