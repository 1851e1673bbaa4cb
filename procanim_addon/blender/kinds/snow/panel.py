"""Snow's icon, and what Add Snow does with a selection."""

from __future__ import annotations

import bpy
import numpy as np

from ....core.base.errors import InputError
from ....core.base.settings import Values
from ...base import units
from ...base.placement import world_bounds
from ...base.scenes import scene_of
from ...sampling import gas_domain
from ...scene import colliders, simulation
from ..panel_hooks import AddRequest, PanelHooks
from . import ground

#: The defaults suit a box of this height, in metres. In a lower one they would bury what is in it.
_USUAL_HEIGHT = 4.0
_SCALED = ("time_lapse", "flake_size", "dusting")
#: So that the new snow meets a ground that comes with it, and ends in no step.
_EDGE_FADE = 0.3


class SnowHooks(PanelHooks):
    icon = "FREEZE"
    add_tooltip = (
        "Let it snow on the selected objects, or else on a new hut and fence. "
        "It brings a ground if there is none"
    )

    def add_request(self, context: bpy.types.Context) -> AddRequest | None:
        """Ask for gentle snow in a box round the selected objects, which become colliders."""
        selected = filter(colliders.counts_as_member, context.selected_objects)
        solids = [obj for obj in selected if obj.type != "CURVE" or world_bounds([obj])]
        if not solids:
            return None
        bounds = world_bounds(solids)
        if bounds is None:
            raise InputError("What is selected has no faces to snow on. Select a mesh, or nothing.")
        return AddRequest(fit=lambda snow: _enclose(snow, *bounds), colliders=solids)

    def added(self, obj: bpy.types.Object) -> Values:
        return {"edge_fade": _EDGE_FADE} if ground.ensure(obj) else {}


def _enclose(snow: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> Values:
    """Put the snow's box round these bounds, and return the settings that suit its height."""
    if (level := ground.level_under(scene_of(snow), low, high)) is not None:
        low = np.array([*low[:2], level])
    width, depth, height = ((high - low) * units.of(snow)).tolist()
    margin = max(height / 2, max(width, depth) / 8, 0.01)
    size = np.array([width + 2 * margin, depth + 2 * margin, height + margin])
    snow.data.clear_geometry()
    gas_domain.give_box(snow, size.tolist())
    snow.location = (*(low + high)[:2] / 2, low[2])
    shrink, declared = min(size[2] / _USUAL_HEIGHT, 1), simulation.kind_of(snow).settings
    usual = {name: simulation.value_of(snow, declared[name]) for name in _SCALED}
    return {name: float(f"{value * shrink:.2g}") for name, value in usual.items()}


HOOKS = SnowHooks()
