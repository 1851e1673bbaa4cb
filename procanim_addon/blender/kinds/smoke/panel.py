"""The smoke's icon, and what Add Smoke & Fire does with the selection."""

from __future__ import annotations

import bpy

from ....core.base.settings import Values
from ...assets import preset_sources
from ...base import dependencies
from ...base.scenes import scene_of
from ...fire import look
from ...scene import simulation, sources
from ..fire_adapter import FireHooks
from ..panel_hooks import AddRequest
from . import fitting, footprint

#: What a new source gives, and the radius in metres of the one that is made if none is selected.
_BURNING: Values = {"fuel": 1.0}
_RADIUS = 0.6


class SmokeHooks(FireHooks):
    icon = "MOD_FLUIDSIM"
    add_tooltip = "Set the selected objects on fire, or else a new sphere at the 3D cursor"

    def add_request(self, context: bpy.types.Context) -> AddRequest | None:
        """Ask for a gas with the selected objects as its sources, in a box that fits them."""
        chosen = list(filter(_can_burn, context.selected_objects))
        return AddRequest(fit=lambda gas: _set_alight(gas, chosen))


def _can_burn(obj: bpy.types.Object) -> bool:
    return not sources.unfit(obj) and not dependencies.is_field(obj)


def _set_alight(gas: bpy.types.Object, chosen: list[bpy.types.Object]) -> Values:
    chosen = chosen or [preset_sources.add(gas, _BURNING | {"size": _RADIUS})]
    footprints = footprint.measure(gas, chosen)
    for obj, measured in footprints.items():
        keeps_its_own = sources.is_marked(obj) or simulation.is_linked(obj)
        sources.add(gas, obj, {} if keeps_its_own else _BURNING | measured.suited)
    look.slice_finely(scene_of(gas))
    return fitting.fit(gas, list(footprints.values()))


HOOKS = SmokeHooks()
