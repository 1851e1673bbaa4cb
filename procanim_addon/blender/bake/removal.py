"""Takes a simulation off its object, and leaves the object as it was before."""

from __future__ import annotations

import bpy

from ..base import compat
from ..kinds import adapters
from ..nodes import playback
from ..nodes.unused import remove_unused
from . import usd_readers


def remove(obj: bpy.types.Object) -> None:
    """Remove the modifier, the settings, their keys, and the data-blocks that only they used."""
    result = adapters.result_of(obj)
    loose = result.on_removed(obj)
    usd_readers.detach(obj)
    paths = ["procanim."]
    while modifier := playback.modifier_of(obj):
        paths.append(modifier.path_from_id())
        loose.append(modifier.node_group)
        loose += playback.ready_materials(modifier)
        _remove_keys(obj, tuple(paths))
        obj.modifiers.remove(modifier)
    _remove_keys(obj, tuple(paths))
    obj.property_unset("procanim")
    result.remove_orphans()
    remove_unused(set(filter(None, loose)))
    obj.update_tag()


def _remove_keys(obj: bpy.types.Object, paths: tuple[str, ...]) -> None:
    """Remove the keys and drivers whose data paths start with any of these."""
    animation = obj.animation_data
    if animation is None:
        return
    holders = [animation.drivers]
    if animation.action and animation.action.users == 1:  # Else another object plays them too.
        holders.append(compat.curves_by_slot(animation.action).get(compat.slot_handle(animation)))
    for curves in filter(None, holders):
        for curve in [curve for curve in curves if curve.data_path.startswith(paths)]:
            curves.remove(curve)
