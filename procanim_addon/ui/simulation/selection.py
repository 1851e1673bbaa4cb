"""Which simulation the sidebar shows and its buttons act on."""

from __future__ import annotations

import bpy
from bpy.types import Context, Object

from ...blender.kinds import owners
from ...blender.scene import simulation
from . import status_cache


def subject(context: Context) -> Object:
    """Return the simulation whose helper is active, or else the active object, which may be None.

    Of several that share the helper, it is the oldest that is selected, or else the oldest.
    """
    active = context.object
    if active is None or simulation.is_simulation(active):
        return active
    keys = status_cache.cached(_owner_keys, active)
    found = list(filter(simulation.is_simulation, map(bpy.data.objects.get, keys)))
    selected = (obj for obj in found if obj.select_get())
    return next(selected, found[0]) if found else active


def is_helper(context: Context) -> bool:
    """Return whether the active object is a simulation's helper."""
    return subject(context) != context.object


def _owner_keys(obj: Object) -> list[tuple[str, str | None]]:
    """Return keys of `bpy.data.objects`, since a reference that is kept would not survive undo."""
    found = owners.of(obj, bpy.context.scene)
    return [(each.name, each.library.filepath if each.library else None) for each in found]
