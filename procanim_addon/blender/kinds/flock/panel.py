"""A flock's icon and buttons."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.settings import Setting, Values
from ...base.placement import world_bounds
from ...scene import simulation
from ..panel_hooks import MODEL_BUTTONS, Button, Layout, PanelHooks, Sidebar
from .adapter import ADAPTER

_ONLY_IN_FLIGHT = {"banking", "max_turn_rate", "spawn_flatness", "spawn_speed", "roost_height"}
_ONLY_IN_FLIGHT |= {"startle_roll", "bounds_mode"}
#: A mesh is a terrain if it is this many times wider than high, and than the animals are long.
_FLATNESS, _WIDTH = 2.0, 4.0


class FlockHooks(PanelHooks):
    icon = "BOIDS"
    add_tooltip = (
        "Add a flock and its leader at the 3D cursor. "
        "With a rigged animal and a terrain selected, add a herd of it that runs there"
    )
    menu_entries = (Button("procanim.import_leader", "IMPORT", "Leader Path…", opens_dialog=True),)
    setting_buttons = {
        "leader": Button("procanim.import_leader", "IMPORT"),
        "predators": Button("procanim.add_predator", "ADD"),
        **MODEL_BUTTONS,
    }

    def added(self, obj: bpy.types.Object) -> Values:
        if obj.procanim.stage != simulation.kind_of(obj).plain_preset:
            return {}
        selected = bpy.context.selected_objects
        owners = {each: _rig_of(each) for each in selected}
        rigs = list(dict.fromkeys(filter(None, owners.values())))
        size = min((_spans([rig, *rig.children_recursive]).max() for rig in rigs), default=np.inf)
        ground = [each for each in selected if not owners[each] and _is_terrain(each, size)]
        if not ground:
            return {}
        model = {"model_object": rigs[0]}
        if len(rigs) > 1:
            model = {"model_collection": simulation.new_collection(obj, "Models", rigs)}
        if len(ground) > 1:
            return model | {"ground": simulation.new_collection(obj, "Ground", ground)}
        return model | {"ground": ground[0]}

    def draw_extras(self, layout: Layout, sidebar: Sidebar) -> None:
        for remark in sidebar.cached(ADAPTER.result.remarks):
            sidebar.paragraph(layout.box(), remark)

    def hides(self, obj: bpy.types.Object, setting: Setting) -> bool:
        return setting.name in _ONLY_IN_FLIGHT and bool(simulation.stored(obj).ground)


def _rig_of(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """Return the armature that an object is, or is parented to."""
    return obj if obj is None or obj.type == "ARMATURE" else _rig_of(obj.parent)


def _spans(objects: list[bpy.types.Object]) -> np.ndarray:
    return np.ptp(world_bounds(objects) or np.zeros((2, 3)), axis=0)


def _is_terrain(obj: bpy.types.Object, animal: float) -> bool:
    if obj.type != "MESH" or simulation.is_simulation(obj) or not 0 < animal < np.inf:
        return False
    spans = _spans([obj])
    return spans[:2].min() > _WIDTH * animal and spans[:2].max() > _FLATNESS * spans[2]


HOOKS = FlockHooks()
