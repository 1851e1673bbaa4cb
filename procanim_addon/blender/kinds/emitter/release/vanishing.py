"""Gives an emitter's source the modifier that makes it vanish, for as long as such a bake plays.

The modifier's group belongs to one emitter, whose clock it follows by a driver.
"""

from __future__ import annotations

import bpy
from bpy.types import NodesModifier, Object

from .....core.cache.outputs import REMAINS
from ....nodes import playback
from ....nodes.builder import Builder
from ....results.geometry import Points
from ....scene import simulation, vanishing
from ....scene.roles import WITH_FACES
from . import remains

_NAME = "ProcAnim Vanish"
_INPUTS = {"Geometry": "Geometry", "Files": "String", "Frame Rate": "Float"}


def can_vanish(source: Object) -> bool:
    """Return whether an object can take the modifier."""
    return source.type in WITH_FACES and not simulation.is_linked(source)


def follow(player: NodesModifier, vanishes: bool) -> None:
    """Have the source of the emitter with this playback modifier vanish with its bake, or not."""
    emitter = player.id_data
    if simulation.is_linked(emitter):
        return
    source = vanishing.source_of(emitter)
    vanishes = vanishes and can_vanish(source) and bool(emitter.users_collection)
    present = vanishing.modifiers_of(emitter)
    kept = [modifier for modifier in present if vanishes and modifier.id_data == source][:1]
    vanishing.remove([modifier for modifier in present if modifier not in kept])
    if not vanishes:
        return
    modifier = kept[0] if kept else _add(source, player)
    _point_at_bake(modifier, player)
    reads = {name: playback.input_path(player, label) for name, label in playback.CLOCK.items()}
    playback.drive(
        modifier.node_group, vanishing.TIME, emitter, playback.time_expression(emitter), reads
    )


def follow_settings(player: NodesModifier) -> None:
    """Show the source whole as soon as it is no longer to vanish, without waiting for a bake."""
    for modifier in vanishing.modifiers_of(player.id_data):
        if not simulation.is_linked(modifier.id_data):
            _point_at_bake(modifier, player)


def _point_at_bake(modifier: NodesModifier, player: NodesModifier) -> None:
    emitter = player.id_data
    cuts = simulation.stored(emitter).vanish and vanishing.source_of(emitter) == modifier.id_data
    files = playback.get_input(player, "Files").removesuffix("points_") + f"{REMAINS}_"
    rate = playback.get_input(player, "Frame Rate")
    playback.set_inputs(modifier, {"Files": files if cuts else "", "Frame Rate": rate})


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
    modifier.show_in_editmode = False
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
            vanishing.remove(vanishing.modifiers_of(obj))

    def reload(self, obj: Object) -> None:
        for modifier in vanishing.modifiers_of(obj):
            modifier.id_data.update_tag()
        super().reload(obj)

    def on_removed(self, obj: Object) -> list[bpy.types.ID]:
        vanishing.remove(vanishing.modifiers_of(obj))
        return []

    def shares_players(self, obj: Object) -> bool:
        emitter = simulation.stored(obj)
        waits = emitter.release_object or emitter.release_group
        return bool(waits and emitter.vanish and obj.procanim.bake) and not vanishing.modifiers_of(
            obj
        )

    def follow_edits(self) -> None:
        # A driver that has lost its target keeps its last value, so the source would stay cut.
        if any(not (group.library or vanishing.emitter_of(group)) for group in vanishing.groups()):
            vanishing.remove_orphans()

    def remove_orphans(self) -> None:
        vanishing.remove_orphans()
