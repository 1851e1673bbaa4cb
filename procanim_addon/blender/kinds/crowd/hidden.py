"""The data-blocks that a crowd's nodes read, which are in no scene and go when no crowd does."""

from __future__ import annotations

from typing import TypeVar

import bpy

from ...nodes import playback
from ...nodes.unused import remove_unused

MARK = "procanim_crowd_part"
#: The modifier's inputs that hold such blocks.
POSES, HIDDEN = "Poses", "Hidden Agents"

_KINDS = "collections", "objects", "meshes", "materials", "actions", "node_groups"
_Block = TypeVar("_Block", bound=bpy.types.ID)


def marked(block: _Block, name: str) -> _Block:
    """Name and mark a new data-block. The name starts with a dot, which hides it from lists."""
    block.name = block[MARK] = f".ProcAnim {name}"
    return block


def new_object(name: str, mesh: bpy.types.Mesh | None = None) -> bpy.types.Object:
    data = marked(mesh or bpy.data.meshes.new(name), name)
    return marked(bpy.data.objects.new(name, data), name)


def held_by(obj: bpy.types.Object, label: str) -> bpy.types.ID | None:
    """Return what is on one of these inputs of an object's playback modifier, if it has that."""
    modifier = playback.modifier_of(obj)
    return playback.get_input(modifier, label) if playback.has_input(modifier, label) else None


def remove_orphans() -> None:
    """Delete those that nothing plays, and unlink those that Append has put into a scene."""
    if not any(MARK in block for block in (*bpy.data.collections, *bpy.data.meshes)):
        return
    ours = {b for kind in _KINDS for b in getattr(bpy.data, kind) if MARK in b and not b.library}
    for parent in (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)):
        if MARK not in parent and not parent.library:
            for members in (parent.children, parent.objects):
                for member in ours.intersection(members):
                    members.unlink(member)
    remove_unused(ours)
    # Each was made while the one that it replaces still had the name.
    for kind in _KINDS:
        blocks = getattr(bpy.data, kind)
        for block in [each for each in blocks if MARK in each and not each.library]:
            if block.name != block[MARK] and not blocks.get((block[MARK], None)):
                block.name = block[MARK]
