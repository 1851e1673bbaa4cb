"""Finds the modifiers that make an emitter's source vanish. They are no part of any input."""

from __future__ import annotations

import bpy

from ..base.dependencies import driven_by
from ..nodes import playback
from .followers import is_marked

#: Marks the node group of such a modifier.
MARK = "procanim_vanishes"
#: In that group, the frame of the bake. Its driver reads the emitter's clock.
TIME = 'nodes["Time"].outputs[0].default_value'


def emitter_of(modifier: bpy.types.NodesModifier) -> bpy.types.Object | None:
    return driven_by(modifier.node_group, TIME)


def all_modifiers() -> list[bpy.types.NodesModifier]:
    if not any(MARK in group for group in bpy.data.node_groups):  # A file may have many objects.
        return []
    return [m for obj in bpy.data.objects for m in obj.modifiers if is_marked(m, MARK)]


def off_while_sampling() -> list[bpy.types.NodesModifier]:
    """Return the modifiers, so that whatever reads a source finds it whole, and their emitters'.

    Blender evaluates an emitter along with the source whose driver names it.
    """
    found = all_modifiers()
    emitters = filter(None, map(emitter_of, found))
    return found + list(filter(None, map(playback.modifier_of, emitters)))
