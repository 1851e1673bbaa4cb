"""Deletes the node groups and other data-blocks that ProcAnim made, once nothing uses them."""

from __future__ import annotations

import bpy

from .shading import READY


def _unused(blocks: set[bpy.types.ID]) -> set[bpy.types.ID]:
    # Not by `users`: 5.2 goes on counting the inputs of a modifier that has been removed.
    users = bpy.data.user_map(subset=blocks) if blocks else {}
    return {b for b in blocks if not (users[b] or b.library or b.use_fake_user)}


def remove_unused(blocks: set[bpy.types.ID]) -> None:
    """Delete those that nothing uses, and then likewise the groups and ready materials in them."""
    while unused := _unused(blocks):
        trees = (getattr(block, "node_tree", block) for block in unused)
        nodes = [node for tree in trees for node in getattr(tree, "nodes", ())]
        inner = {getattr(node, "node_tree", None) for node in nodes}
        groups = (block for block in unused if isinstance(block, bpy.types.NodeTree))
        inner |= {
            v for group in groups for v in group.values() if isinstance(v, bpy.types.NodeTree)
        }
        paints = (n.inputs["Material"].default_value for n in nodes if n.type == "SET_MATERIAL")
        inner |= {material for material in paints if material and READY in material}
        blocks = (blocks | set(filter(None, inner))) - unused
        bpy.data.batch_remove(unused)
