"""Finds the simulations that an object is a helper of. Nothing is stored for it."""

from __future__ import annotations

from contextlib import suppress

from bpy.types import Object, Scene

from ...core.base.errors import ProcAnimError
from ...core.solvers.registry import KINDS
from ..scene import followers, simulation
from . import panel_hooks

#: Settings whose objects are the artist's set, which any number of simulations share.
_SCENERY = ("colliders", "fields", "ground", "perch")


def _helpers(obj: Object) -> set[Object]:
    """Return what a simulation's settings name, what follows it, and what its kind adds."""
    found = set(followers.followers_of(obj))
    with suppress(ProcAnimError):  # A newer release's, whose panel says so.
        found.update(panel_hooks.of(obj).helpers(obj))
    for name, setting in KINDS[obj.procanim.kind].settings.items():
        if name not in _SCENERY and {"object", "collection"} & set(setting.type.split(" or ")):
            found.update(simulation.objects_of(obj, name))
    return found


def of(obj: Object, scene: Scene) -> list[Object]:
    """Return the simulations that an object helps, the oldest first.

    What is parented to a simulation or to a helper, or skinned to one, goes with that.
    """
    known = (each for each in simulation.all_simulations(scene) if each.procanim.kind in KINDS)
    helpers = {each: _helpers(each) for each in sorted(known, key=lambda o: o.procanim.order)}
    carriers = [obj]
    for carrier in carriers:
        if carrier in helpers:
            return [carrier]
        if owners := [each for each, own in helpers.items() if carrier in own]:
            return owners
        carriers += (
            o for o in (carrier.parent, carrier.find_armature()) if o and o not in carriers
        )
    return []
