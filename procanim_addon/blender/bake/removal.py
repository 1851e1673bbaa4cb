"""Takes a simulation off its object, and leaves the object as it was before."""

from __future__ import annotations

import bpy

from ..base import compat
from ..kinds import adapters
from ..nodes import playback
from ..nodes.shading import READY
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
    _remove_unused(set(filter(None, loose)))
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


def _unused(blocks: set[bpy.types.ID]) -> set[bpy.types.ID]:
    # Not by `users`: 5.2 goes on counting the inputs of a modifier that has been removed.
    users = bpy.data.user_map(subset=blocks) if blocks else {}
    return {b for b in blocks if not (users[b] or b.library or b.use_fake_user)}


def _remove_unused(blocks: set[bpy.types.ID]) -> None:
    """Delete those that nothing uses, and then likewise the groups and ready materials in them."""
    while unused := _unused(blocks):
        nodes = [node for block in unused for node in getattr(block, "node_tree", block).nodes]
        inner = {getattr(node, "node_tree", None) for node in nodes}
        paints = (n.inputs["Material"].default_value for n in nodes if n.type == "SET_MATERIAL")
        inner |= {material for material in paints if material and READY in material}
        blocks = (blocks | set(filter(None, inner))) - unused
        bpy.data.batch_remove(unused)
