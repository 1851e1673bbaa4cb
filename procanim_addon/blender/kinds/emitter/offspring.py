"""Draws children and trails with a look of their own.

A node group gains the inputs, ramps and nodes of such a look when it is first used. So an emitter
without one has none of them, and the groups of older files can have one too.
"""

from __future__ import annotations

import bpy

from ....core.base.settings import Values
from ....core.solvers.emitter.look import CHILD, OFFSPRING, OWN, Look
from ....core.solvers.registry import KINDS
from ...nodes import playback, ramps, scene_nodes
from ...nodes.builder import Builder, Value, shared_name
from ...scene import simulation
from . import playback as graph
from .particles import Inputs

_SPLIT = ".ProcAnim Split Offspring"


def has_own(obj: bpy.types.Object, look: Look) -> bool:
    return getattr(simulation.stored(obj), look.switch) == OWN


def is_wired(modifier: bpy.types.NodesModifier | None, look: Look) -> bool:
    return playback.has_input(modifier, look.label("Form"))


def in_use(obj: bpy.types.Object) -> list[Look]:
    """Return the further looks that the emitter is drawn with."""
    modifier = playback.modifier_of(obj)
    return [look for look in OFFSPRING if has_own(obj, look) and is_wired(modifier, look)]


def implied(values: Values) -> Values:
    """Return the switches that are meant by giving one of a look's settings."""
    given = (look for look in OFFSPRING if values.keys() & look.settings.keys())
    return {look.switch: OWN for look in given if look.switch not in values}


def inherited(values: Values, main: Values) -> Values:
    """Return the `main` look's values, for the settings of each look that `values` turn on."""
    looks = (look for look in OFFSPRING if values.get(look.switch) == OWN)
    return {look.name(name): main[name] for look in looks for name in look.bases if name in main}


def starting_values(obj: bpy.types.Object, values: Values) -> Values:
    """Return what a look that `values` turn on for the first time takes over from the main one."""
    modifier, declared = playback.modifier_of(obj), KINDS["emitter"].settings
    new = {
        look.switch: OWN
        for look in OFFSPRING
        if values.get(look.switch) == OWN and not _has_settings(modifier, look)
    }
    if modifier is None or not new:
        return {}
    main = {name: simulation.value_of(obj, declared[name]) for name in CHILD.bases}
    return inherited(new, main | values)


def _has_settings(modifier: bpy.types.NodesModifier | None, look: Look) -> bool:
    return playback.has_input(modifier, look.label("Scale"))


def follow(obj: bpy.types.Object, look: Look) -> None:
    """Turn a look on or off in the nodes, as its switch says."""
    modifier, is_on = playback.require_modifier(obj), has_own(obj, look)
    if is_on and not is_wired(modifier, look) and _parts(modifier.node_group):
        values = starting_values(obj, {look.switch: OWN})
        for setting in look.settings.values():
            simulation.make_room(obj, setting)
        _wire(modifier, look)
        simulation.store_values(obj, values)
    if is_wired(modifier, look):
        playback.set_inputs(modifier, {look.label("Look"): is_on})


def notices(obj: bpy.types.Object) -> list[str]:
    modifier = playback.modifier_of(obj)
    return [
        f"Its node group has been changed too much to draw a {look.group}. "
        "Remove the modifier and bake again."
        for look in OFFSPRING
        if modifier and has_own(obj, look) and not is_wired(modifier, look)
    ]


def _parts(group: bpy.types.NodeTree) -> dict[str, bpy.types.Node]:
    """Return the main look's sub-groups by name, or none if the artist has taken them apart."""
    parts: dict[str, bpy.types.Node] = {}
    for node in group.nodes:
        if node.type == "GROUP":
            parts.setdefault(shared_name(node.node_tree), node)
    if not parts.keys() >= {graph.CLOCK, graph.PLAY, graph.STYLE, graph.PLACE}:
        return {}
    is_whole = parts[graph.STYLE].inputs["Points"].is_linked and parts[graph.PLACE].outputs[0].links
    return parts if is_whole else {}


def _wire(modifier: bpy.types.NodesModifier, look: Look) -> None:
    """Take a look's particles from the main one's, and join them to its result once drawn."""
    group = modifier.node_group
    wiring = {look.label(label): socket for label, socket in graph.OF_A_LOOK.items()}
    playback.add_wiring(modifier, wiring | {look.label("Look"): ("Bool", False)})
    parts, before, nodes = _parts(group), set(group.nodes), Builder(group)
    given = nodes.node("NodeGroupInput")
    labels = [*graph.OF_A_LOOK, *(setting.label for setting in look.bases.values()), "Look"]
    inputs = given | {socket.name: socket for socket in parts[graph.CLOCK].outputs}
    inputs |= {label: given[look.label(label)] for label in labels if look.label(label) in given}

    main_points, placed = parts[graph.STYLE].inputs["Points"], parts[graph.PLACE].outputs[0]
    is_trail = nodes.attribute("trail")
    is_child = nodes.math(
        "MULTIPLY", nodes.attribute("generation"), nodes.math("SUBTRACT", 1, is_trail)
    )
    inputs |= {"Points": main_points.links[0].from_socket}
    inputs |= {"Chosen": is_child if look is CHILD else is_trail}
    split = nodes.group(_SPLIT, _split, inputs, "Points", "Chosen", "Look")
    group.links.new(split["Rest"], main_points)

    settings = (look.settings[look.name(name)] for name in graph.RAMPS)
    curves = [ramps.linked(nodes, setting, nodes.attribute("life")) for setting in settings]
    # As an instance of its own, since a point cloud has only one material.
    hidden = {"Show Emitter": nodes.out("FunctionNodeInputBool"), "Points": split["Own"]}
    drawn = nodes.switch(
        "GEOMETRY", inputs["Look"], None, graph.drawn(nodes, inputs | hidden, *curves)
    )
    targets = [link.to_socket for link in placed.links]
    for link in placed.links:
        group.links.remove(link)
    joined = nodes.join(placed, drawn)
    for target in targets:
        group.links.new(joined, target)

    added = [node for node in group.nodes if node not in before]
    for node in (node for node in added if node.type == "GROUP"):
        scene_nodes.adapt(group, node)
        _link_as(parts[graph.PLAY], node)
    nodes.arrange()


def _link_as(model: bpy.types.Node, node: bpy.types.Node) -> None:
    """Give a node's unlinked inputs what another has, as the readers of Play from USD."""
    for socket in node.inputs:
        if not socket.is_linked and (same := model.inputs.get(socket.name)) and same.is_linked:
            node.id_data.links.new(same.links[0].from_socket, socket)


def _split(nodes: Builder, inputs: Inputs) -> dict[str, Value]:
    points = inputs["Points"]
    own, rest = nodes.node("GeometryNodeSeparateGeometry", points, inputs["Chosen"]).values()
    return {"Own": own, "Rest": nodes.switch("GEOMETRY", inputs["Look"], points, rest)}
