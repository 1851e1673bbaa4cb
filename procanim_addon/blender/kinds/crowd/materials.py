"""Copies of a character's materials, in which each agent has its own colour."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...base import compat, dependencies, digests
from ...characters import rig
from ...nodes.builder import Builder, Value
from ...nodes.shading import READY
from . import hidden

#: Attributes of each agent's instance: a number from 0 to 1, for the artist's own materials; and
#: its change of hue, saturation and brightness, each from -1 to 1 at full Color Variation.
RANDOM, TINT = "agent_random", "agent_tint"
#: Attributes that stand for texture coordinates, which would slide over a mesh that nodes deform.
GENERATED, OBJECT = "procanim_generated", "procanim_object"

#: An agent's four numbers are its id times these, modulo the prime: the R4 sequence, which spreads
#: any run of ids evenly. Every product fits a float32 exactly.
_PRIME, _STEPS = 4093, (3506, 3004, 2573, 2204)
#: How far round the colour wheel a hue may turn either way, at full Color Variation.
_TURN = 0.8
_ORIGINAL = "procanim_original"
_COLOR_INPUTS = ("Base Color", "Color", "Diffuse Color", "Diffuse", "Albedo")
_TEXTURES = {"TEX_NOISE", "TEX_VORONOI", "TEX_WAVE", "TEX_MAGIC", "TEX_GRADIENT"}
_TEXTURES |= {"TEX_CHECKER", "TEX_BRICK", "TEX_GABOR"}
_LAYOUT = ("location", "width", "height", "label", "hide", "color", "use_custom_color", "bl_")


def numbers(ids: np.ndarray) -> np.ndarray:
    """Return (n, 4) numbers from 0 to 1, as `with_colors` makes them for these agents."""
    return np.outer(np.asarray(ids) % _PRIME + 1, _STEPS) % _PRIME / _PRIME


def with_colors(nodes: Builder, points: Value, variation: Value) -> Value:
    """Store `RANDOM` and `TINT` on points, by their ids."""
    key = nodes.math("ADD", nodes.math("MODULO", nodes.geo("InputID"), _PRIME), 1)
    products = (nodes.math("MODULO", nodes.math("MULTIPLY", key, step), _PRIME) for step in _STEPS)
    random, *others = (nodes.math("DIVIDE", product, _PRIME) for product in products)
    tint = nodes.vector("MULTIPLY_ADD", nodes.shade("CombineXYZ", *others), (2,) * 3, (-1,) * 3)
    points = nodes.store(points, RANDOM, "FLOAT", random)
    return nodes.store(points, TINT, "FLOAT_VECTOR", nodes.vector("SCALE", tint, variation))


def is_animal(armature: bpy.types.Object) -> bool:
    """Return whether a character keeps all its hues. A person has clothes, which may take any."""
    return len(rig.skeleton_of(armature).legs) > 2


def color_as_agent(obj: bpy.types.Object, agent: int, variation: float, animal: bool) -> None:
    """Give an object with a character's mesh the colour that an agent has in its crowd."""
    random, *others = numbers(np.array([agent]))[0].tolist()
    obj[RANDOM], obj[TINT] = random, [(2 * number - 1) * variation for number in others]
    for slot in obj.material_slots:
        if original := slot.material:
            slot.link = "OBJECT"
            slot.material = copy = original.copy()
            copy.pop(READY, None)
            if copy.node_tree:
                _tint(Builder(copy.node_tree), original, animal)


def for_agents(material: bpy.types.Material, animal: bool) -> bpy.types.Material:
    """Return a hidden copy of a material, tinted and with its patterns fixed to the body."""
    copy = hidden.marked(material.copy(), f"Crowd {material.name}")
    copy.pop(READY, None)
    copy[_ORIGINAL] = material.name
    if copy.node_tree:
        nodes = Builder(copy.node_tree)
        _fix_coordinates(nodes)
        _tint(nodes, material, animal)
    return copy


def original_name(copy: bpy.types.Material) -> str:
    return copy.get(_ORIGINAL, copy.name)


def coordinates_read(copy: bpy.types.Material) -> set[str]:
    """Return which of `GENERATED` and `OBJECT` a copy needs on its mesh."""
    nodes = copy.node_tree.nodes if copy.node_tree else ()
    return {node.attribute_name for node in nodes if node.type == "ATTRIBUTE"} & {GENERATED, OBJECT}


def _fix_coordinates(nodes: Builder) -> None:
    for node in list(nodes.tree.nodes):
        targets: dict[str, list[Value]] = {}
        if node.type == "TEX_COORD":
            targets[GENERATED] = [link.to_socket for link in node.outputs["Generated"].links]
            if not node.object:
                targets[OBJECT] = [link.to_socket for link in node.outputs["Object"].links]
        elif node.type in _TEXTURES:
            targets[GENERATED] = [s for s in node.inputs if s.name == "Vector" and not s.is_linked]
        for name, sockets in targets.items():
            for socket in sockets:
                stored = nodes.node("ShaderNodeAttribute", attribute_name=name)["Vector"]
                nodes.tree.links.new(stored, socket)


def _tint(nodes: Builder, original: bpy.types.Material, animal: bool) -> None:
    """Tint the colour of each shader, unless the material already varies by agent."""
    if any(getattr(node, "attribute_name", "") in (RANDOM, TINT) for node in nodes.tree.nodes):
        return
    # The mannequin's wood is as brown as skin, and takes any stain.
    is_stained = original.get(READY) == "Mannequin"
    for node in list(nodes.tree.nodes):
        if node.type in ("EMISSION", "BSDF_TRANSPARENT") or all(
            output.type != "SHADER" for output in node.outputs
        ):
            continue
        colors = (s for name in _COLOR_INPUTS for s in node.inputs if s.name == name)
        if socket := next((s for s in colors if s.type == "RGBA" and s.enabled), None):
            source = socket.links[0].from_socket if socket.is_linked else _constant(nodes, socket)
            given = {"Color": nodes.mix("RGBA", 0, source, None)}  # The source may be a number.
            for label, value in (("Keep Skin", not is_stained), ("Turn", _TURN * (not animal))):
                given[label] = nodes.shade("Value")
                given[label].default_value = value
            nodes.tree.links.new(nodes.group(".ProcAnim Agent Color", _tinted, given), socket)


def _constant(nodes: Builder, socket: Value) -> Value:
    """Return a new node's output with an input's colour, which takes over any keys and drivers."""
    color = nodes.shade("RGB")
    color.default_value = socket.default_value
    path, animation = socket.path_from_id("default_value"), nodes.tree.animation_data
    if any(curve.data_path == path for curve in compat.fcurves(nodes.tree)):
        animation.action = hidden.marked(animation.action.copy(), "Crowd Colors")
    for curve in _curves(nodes.tree):
        if curve.data_path == path:
            curve.data_path = color.path_from_id("default_value")
    return color


def _curves(tree: bpy.types.NodeTree) -> list[bpy.types.FCurve]:
    return [*compat.fcurves(tree), *dependencies.drivers(tree)]


def _tinted(nodes: Builder, inputs: dict[str, Value]) -> Value:
    """Shift a colour's hue, except that of skin, hair or hide, which only lightens or darkens."""
    own = nodes.node("ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name=TINT)
    turn, richer, lighter = nodes.xyz(own["Vector"])
    hue, saturation, value = nodes.node(
        "ShaderNodeSeparateColor", inputs["Color"], mode="HSV"
    ).values()
    from_brown = nodes.math("PINGPONG", nodes.math("ADD", hue, 0.95), 0.5)
    is_brown = nodes.remap(from_brown, 0.055, 0.09, inputs["Keep Skin"], 0)
    is_orange = nodes.math(
        "MULTIPLY", nodes.remap(saturation, 0.85, 0.92, 0, 1), nodes.remap(value, 0.5, 0.7, 0, 1)
    )
    is_skin = nodes.math("MULTIPLY", is_brown, nodes.math("SUBTRACT", 1, is_orange))
    turn = nodes.math("MULTIPLY", turn, nodes.mix("FLOAT", is_skin, inputs["Turn"], 0))
    # The farther a hue turns, the more it is muted. Pure greens and magentas look like plastic.
    muted = nodes.math("MULTIPLY_ADD", nodes.math("ABSOLUTE", turn), -0.5, 1)
    richness = nodes.math("MULTIPLY_ADD", richer, 0.2, muted)
    factor = nodes.math(
        "POWER",
        2.0,
        nodes.math(
            "MULTIPLY_ADD", lighter, 1.5, nodes.math("MULTIPLY", nodes.math("ABSOLUTE", turn), -2)
        ),
    )
    brightest = nodes.math("MAXIMUM", value, 0.9)  # What is nearly white can only darken.
    return nodes.shade(
        "CombineColor",
        nodes.math("FRACT", nodes.math("ADD", hue, turn)),
        nodes.shade("Clamp", nodes.math("MULTIPLY", saturation, richness)),
        nodes.math("MINIMUM", nodes.math("MULTIPLY", value, factor), brightest),
        mode="HSV",
    )


def describe(material: bpy.types.Material | None) -> Any:
    """Return plain values that change when a copy of the material would."""
    if material is None:
        return None
    found: list[Any] = [_values(material)]
    if tree := material.node_tree:
        keyed = {(curve.data_path, curve.array_index) for curve in _curves(tree)}
        found += map(digests.keys_digest, _curves(tree))
        for node in tree.nodes:
            sockets = (s for s in (*node.inputs, *node.outputs) if hasattr(s, "default_value"))
            found += [node.bl_idname, _values(node, keyed), *(_values(s, keyed) for s in sockets)]
            named = (getattr(node, name, None) for name in ("image", "node_tree", "object"))
            found += [block.name_full for block in named if block]
            if ramp := getattr(node, "color_ramp", None):
                found += map(_values, (ramp, *ramp.elements))
            for curve in getattr(getattr(node, "mapping", None), "curves", ()):
                found += map(_values, curve.points)
        found += [
            (k.from_socket.path_from_id(), k.to_socket.path_from_id(), k.is_muted)
            for k in tree.links
        ]
    return digests.digest(found)


def _values(struct: Any, keyed: digests.Channels | None = None) -> list[Any]:
    if isinstance(struct, bpy.types.NodeSocket):
        return list(digests.stored_values(struct, keyed or set(), ["default_value"]))
    skip = (
        _LAYOUT
        if isinstance(struct, bpy.types.Node)
        else ("tag", "paint_", "use_fake", "use_ex", "use_nodes")
    )
    return list(digests.stored_values(struct, keyed or set(), skip=skip))
