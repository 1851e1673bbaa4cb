"""Finds the modifiers that make an emitter's source vanish. They are no part of any input."""

from __future__ import annotations

import bpy

from .followers import is_marked

#: Marks the node group of such a modifier.
MARK = "procanim_vanishes"


def all_modifiers() -> list[bpy.types.NodesModifier]:
    if not any(MARK in group for group in bpy.data.node_groups):  # A file may have many objects.
        return []
    return [m for obj in bpy.data.objects for m in obj.modifiers if is_marked(m, MARK)]
