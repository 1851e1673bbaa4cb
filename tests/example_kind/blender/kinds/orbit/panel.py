"""What the orbit adds to the sidebar. Without this file it would have the default icon."""

from ..panel_hooks import PanelHooks


class OrbitHooks(PanelHooks):
    icon = "MESH_CIRCLE"


HOOKS = OrbitHooks()
