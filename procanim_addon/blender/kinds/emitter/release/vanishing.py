"""Gives an emitter's source the modifier that makes it vanish, for as long as such a bake plays.

The modifier's group belongs to one emitter, whose clock it follows by a driver.
"""

from __future__ import annotations

import bpy
from bpy.types import NodesModifier, Object

from .....core.cache.outputs import REMAINS
from ....nodes import playback
from ....nodes.builder import Builder
from ....nodes.unused import remove_unused
from ....results.geometry import Points
from ....scene import simulation, vanishing
from . import remains

_NAME = "ProcAnim Vanish"
_INPUTS = {"Geometry": "Geometry", "Files": "String", "Frame Rate": "Float"}


def _source(emitter: Object) -> Object:
    return simulation.stored(emitter).source_object or emitter


def _of(emitter: Object) -> list[NodesModifier]:
    return [
        modifier
        for modifier in vanishing.all_modifiers()
        if vanishing.emitter_of(modifier) == emitter
    ]


def _remove(modifiers: list[NodesModifier]) -> None:
    groups = {modifier.node_group for modifier in modifiers}
    for modifier in modifiers:
        if not simulation.is_linked(modifier.id_data):
            modifier.id_data.modifiers.remove(modifier)
    remove_unused(groups)


def can_vanish(source: Object) -> bool:
    """Return whether an object can take the modifier."""
    return source.type in ("MESH", "CURVE", "FONT", "SURFACE") and not simulation.is_linked(source)


def follow(player: NodesModifier, vanishes: bool) -> None:
    """Have the source of the emitter with this playback modifier vanish with its bake, or not."""
    emitter = player.id_data
    if simulation.is_linked(emitter):
        return
    source = _source(emitter)
    vanishes = vanishes and can_vanish(source) and bool(emitter.users_collection)
    _remove([modifier for modifier in _of(emitter) if not vanishes or modifier.id_data != source])
    if not vanishes:
        return
    modifier = next(iter(_of(emitter)), None) or _add(source, player)
    files = playback.get_input(player, "Files").removesuffix("points_") + f"{REMAINS}_"
    rate = playback.get_input(player, "Frame Rate")
    playback.set_inputs(modifier, {"Files": files, "Frame Rate": rate})
    reads = {name: playback.input_path(player, label) for name, label in playback.CLOCK.items()}
    playback.drive(
        modifier.node_group, vanishing.TIME, emitter, playback.time_expression(emitter), reads
    )


def _add(source: Object, player: NodesModifier) -> NodesModifier:
    group = bpy.data.node_groups.new(_NAME, "GeometryNodeTree")
    group[vanishing.MARK] = 1
    group.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    for label, socket_type in _INPUTS.items():
        group.interface.new_socket(label, socket_type=f"NodeSocket{socket_type}")
    nodes = Builder(group)
    time = nodes.shade("Value")
    time.node.name = "Time"
    inputs = nodes.node("NodeGroupInput") | {"Time": time}
    nodes.node(
        "NodeGroupOutput", nodes.group(".ProcAnim Remains", remains.build, inputs, *_INPUTS, "Time")
    )
    nodes.arrange()
    active, modifier = source.modifiers.active, source.modifiers.new(_NAME, "NODES")
    modifier.node_group, source.modifiers.active = group, active
    if source == player.id_data:  # After playback, it would cut the particles too.
        stack = list(source.modifiers)
        source.modifiers.move(stack.index(modifier), stack.index(player))
    else:
        modifier.use_pin_to_last = True
    return modifier


class PointsAndRemains(Points):
    """An emitter's particles, and what is left of its source."""

    def follow(self, obj: Object, folder: str) -> None:
        if not folder and not simulation.is_linked(obj):
            _remove(_of(obj))

    def reload(self, obj: Object) -> None:
        for modifier in _of(obj):
            modifier.id_data.update_tag()
        super().reload(obj)

    def on_removed(self, obj: Object) -> list[bpy.types.ID]:
        _remove(_of(obj))
        return []

    def shares_players(self, obj: Object) -> bool:
        emitter = simulation.stored(obj)
        waits = emitter.release_object or emitter.release_group
        return bool(waits and emitter.vanish and obj.procanim.bake and not _of(obj))

    def remove_orphans(self) -> None:
        def is_orphan(modifier: NodesModifier) -> bool:
            owner = vanishing.emitter_of(modifier)
            is_there = owner and simulation.is_kind(owner, "emitter") and owner.users_collection
            return not is_there or _source(owner) != modifier.id_data

        _remove(list(filter(is_orphan, vanishing.all_modifiers())))
