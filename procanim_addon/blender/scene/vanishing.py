"""Finds and removes the modifiers that make an emitter's source vanish. They are no input."""

from __future__ import annotations

import bpy
from bpy.types import NodesModifier, NodeTree, Object

from ..base.dependencies import driven_by
from ..nodes import playback
from ..nodes.unused import remove_unused
from . import simulation
from .followers import is_marked

#: Marks the node group of such a modifier.
MARK = "procanim_vanishes"
#: In that group, the frame of the bake. Its driver reads the emitter's clock.
TIME = 'nodes["Time"].outputs[0].default_value'


def groups() -> list[NodeTree]:
    """Return the node groups of such modifiers. It is quick, however many objects there are."""
    return [group for group in bpy.data.node_groups if MARK in group and group.users]


def emitter_of(group: NodeTree) -> Object | None:
    """Return the emitter whose clock a group follows, unless that is gone or plays nothing."""
    emitter = driven_by(group, TIME)
    is_there = emitter and simulation.is_kind(emitter, "emitter") and emitter.users_collection
    return emitter if is_there and playback.modifier_of(emitter) else None


def source_of(emitter: Object) -> Object:
    return simulation.stored(emitter).source_object or emitter


def _modifiers() -> list[NodesModifier]:
    objects = bpy.data.objects if groups() else ()
    return [modifier for obj in objects for modifier in obj.modifiers if is_marked(modifier, MARK)]


def modifiers_of(emitter: Object) -> list[NodesModifier]:
    return [modifier for modifier in _modifiers() if emitter_of(modifier.node_group) == emitter]


def remove(modifiers: list[NodesModifier]) -> None:
    used = {modifier.node_group for modifier in modifiers}
    for modifier in modifiers:
        if not simulation.is_linked(modifier.id_data):
            modifier.id_data.modifiers.remove(modifier)
    remove_unused(used)


def remove_orphans() -> None:
    """Make whole the sources of deleted emitters, and the duplicates of sources."""

    def is_orphan(modifier: NodesModifier) -> bool:
        emitter = emitter_of(modifier.node_group)
        return not emitter or source_of(emitter) != modifier.id_data

    remove(list(filter(is_orphan, _modifiers())))


def off_while_sampling() -> list[NodesModifier]:
    """Return the modifiers, so that whatever reads a source finds it whole, and their emitters'.

    Blender evaluates an emitter along with the source whose driver names it.
    """
    remove_orphans()  # Or a handler might, while the caller holds them.
    found = _modifiers()
    emitters = filter(None, (emitter_of(modifier.node_group) for modifier in found))
    return found + list(map(playback.require_modifier, emitters))
