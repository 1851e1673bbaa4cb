"""Ramp settings. Each is a node, and so needs no add-on.

That node is in the object's playback group. If materials read it, it is in a shader group instead,
which the playback group points to.
"""

from __future__ import annotations

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.ramp_stops import MAX_STOPS, Stops
from ...core.base.settings import Setting
from . import playback
from .builder import Builder, Value

#: The settings that materials read. A kind has at most one.
_FOR_MATERIALS = ("fire_color",)
#: On a playback group: the shader group with that ramp.
_MATERIAL_GROUP = "procanim_material_ramp"


def add(nodes: Builder, setting: Setting, position: Value) -> Value:
    """Add a setting's node, and return its value at `position`."""
    if setting.type == "curve":
        value = nodes.shade("FloatCurve", Value=position)
    else:
        value = nodes.shade("ValToRGB", position)
    value.node.name, value.node.label = setting.name, setting.label
    _fill(value.node, setting.default)
    return value


def linked(nodes: Builder, setting: Setting, position: Value) -> Value:
    """Return the value at `position` of a setting's node that the tree has already."""
    node = nodes.tree.nodes[setting.name]
    nodes.tree.links.new(position, node.inputs[-1])
    return node.outputs[0]


def node_of(obj: bpy.types.Object, setting: Setting) -> bpy.types.Node | None:
    modifier = playback.modifier_of(obj)
    tree = material_group(obj) if is_for_materials(setting) else modifier and modifier.node_group
    return tree.nodes.get(setting.name) if tree else None


def is_for_materials(setting: Setting) -> bool:
    return setting.name in _FOR_MATERIALS


def material_group(obj: bpy.types.Object) -> bpy.types.NodeTree | None:
    """Return the shader group that maps a position to its ramp's colour. Older files have none."""
    modifier = playback.modifier_of(obj)
    return modifier.node_group.get(_MATERIAL_GROUP) if modifier else None


def add_material_group(obj: bpy.types.Object, setting: Setting) -> None:
    """Give the object a new `material_group`, with the setting's default."""
    make_own(obj)
    tree = bpy.data.node_groups.new(f"{obj.name} {setting.label}", "ShaderNodeTree")
    tree.interface.new_socket("Position", socket_type="NodeSocketFloat")
    tree.interface.new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    nodes = Builder(tree)
    nodes.node("NodeGroupOutput", add(nodes, setting, nodes.out("NodeGroupInput")))
    nodes.arrange()
    playback.require_modifier(obj).node_group[_MATERIAL_GROUP] = tree


def are_shared(obj: bpy.types.Object) -> bool:
    """Return whether a change would reach another object too, as after duplicating."""
    modifier = playback.modifier_of(obj)
    if modifier is None:
        return False
    group = modifier.node_group
    return bool(group.library) or group.users - group.use_fake_user > 1


def make_own(obj: bpy.types.Object) -> None:
    """Give the object its own copy of a shared node group, and so of its ramps."""
    modifier = playback.modifier_of(obj)
    if modifier and are_shared(obj):
        modifier.node_group = modifier.node_group.copy()
        if tree := material_group(obj):
            modifier.node_group[_MATERIAL_GROUP] = tree.copy()


def read(obj: bpy.types.Object, setting: Setting) -> Stops:
    """Return a ramp as stops joined by straight lines. One that the artist smoothed is sampled."""
    node = node_of(obj, setting)
    if node is None:
        return setting.default
    samples = np.linspace(0, 1, MAX_STOPS).tolist()
    if setting.type == "gradient":
        ramp = node.color_ramp
        if (ramp.color_mode, ramp.interpolation) == ("RGB", "LINEAR"):
            return tuple((element.position, *element.color) for element in ramp.elements)
        return tuple((x, *np.maximum(ramp.evaluate(x), 0).tolist()) for x in samples)
    curve = node.mapping.curves[0]
    stops = tuple(tuple(point.location) for point in curve.points)
    straight = len(stops) == 2 or all(point.handle_type == "VECTOR" for point in curve.points)
    if straight and len(stops) <= MAX_STOPS and all(0 <= x <= 1 and y >= 0 for x, y in stops):
        return stops
    node.mapping.initialize()
    return tuple((x, max(node.mapping.evaluate(curve, x), 0)) for x in samples)


def write(obj: bpy.types.Object, setting: Setting, stops: Stops) -> None:
    """Set a ramp's stops, for this object alone."""
    make_own(obj)
    if is_for_materials(setting) and node_of(obj, setting) is None:
        add_material_group(obj, setting)
    node = node_of(obj, setting)
    if node is None:
        raise InputError(
            f"its node group has lost the node '{setting.name}'. "
            "Remove the modifier and bake again."
        )
    _fill(node, stops)
    node.id_data.update_tag()


def _fill(node: bpy.types.Node, stops: Stops) -> None:
    if hasattr(node, "color_ramp"):
        _fill_gradient(node.color_ramp, stops)
    else:
        _fill_curve(node.mapping, stops)


def _fill_gradient(ramp: bpy.types.ColorRamp, stops: Stops) -> None:
    ramp.color_mode, ramp.interpolation = "RGB", "LINEAR"
    while len(ramp.elements) > 1:
        ramp.elements.remove(ramp.elements[-1])
    ramp.elements[0].position = stops[0][0]
    for stop in stops[1:]:
        ramp.elements.new(stop[0])
    for element, stop in zip(ramp.elements, stops, strict=True):
        element.color = stop[1:]


def _fill_curve(mapping: bpy.types.CurveMapping, stops: Stops) -> None:
    if len(stops) == 1:  # A curve has at least two points.
        stops = ((0, stops[0][1]), (1, stops[0][1]))
    points = mapping.curves[0].points
    while len(points) > 2:
        points.remove(points[1])
    while len(points) < len(stops):
        points.new(0.5, 0.5)
    for point, stop in zip(points, stops, strict=True):
        point.location, point.handle_type = stop, "VECTOR"
    mapping.extend = "HORIZONTAL"
    # With room above, so that the default's flat line is not lost in the widget's upper edge.
    mapping.clip_max_y = min(1.25 * max(1, *(value for _, value in stops)), 100)
    mapping.update()
    mapping.reset_view()
