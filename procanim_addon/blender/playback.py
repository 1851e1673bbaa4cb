"""Plays a cache with stock Geometry Nodes, so that a baked file needs no add-on."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy

from ..core import ply
from ..core.cache import Manifest
from ..core.errors import InputError
from ..core.kinds import Kind
from ..core.settings import RAMPS, Setting
from . import compat
from .nodes import Builder, Value

#: Marks ProcAnim's node groups, and holds the version of their inputs.
_MARK, _VERSION = "procanim_playback", 1

#: Inputs that ProcAnim fills in, by name: socket type and default.
Wiring = dict[str, tuple[str, Any]]

_CACHE_INPUTS: Wiring = {
    "Files": ("String", ""),
    "Viewport Files": ("String", ""),
    "First Frame": ("Int", 1),
    "Last Frame": ("Int", 1),
    "Frame Rate": ("Float", 24.0),
}


#: For kinds whose cache leaves out a column that is the same for all: input by setting.
AS_BAKED = {"emitter": {"lifetime": "Baked Lifetime", "radius": "Baked Radius"}}
AS_BAKED["explosion"] = {"size": "Baked Size", "particle_count": "Baked Count"}
#: For kinds whose bakes differ in their outputs: by output, the input that says it is there.
IF_BAKED = {"explosion": {"points": "Has Points", "volume": "Has Volume"}}
#: Settings for the Volume object, which the modifier has no way to hand on.
_OF_THE_VOLUME = ("volume_material",)

#: `bake_time` as a driver's expression, and the inputs that its variables read.
TIME = "min(max(first + (frame - first - offset) * speed, first), last)"
CLOCK = {"first": "First Frame", "last": "Last Frame", "offset": "Time Offset", "speed": "Speed"}


def in_modifier(setting: Setting) -> bool:
    """Whether a setting lives on the modifier, where its keys play without the add-on."""
    fits = setting.type in ("float", "bool", "material") and setting.name not in _OF_THE_VOLUME
    return setting.is_look and fits


def modifier_of(obj: bpy.types.Object) -> bpy.types.NodesModifier | None:
    for modifier in obj.modifiers:
        if modifier.type == "NODES" and modifier.node_group and _MARK in modifier.node_group:
            return modifier
    return None


def require_modifier(obj: bpy.types.Object) -> bpy.types.NodesModifier:
    if modifier := modifier_of(obj):
        return modifier
    raise InputError("its modifier is gone. Bake to get it back.")


def identifier(modifier: bpy.types.NodesModifier, label: str) -> str:
    for item in modifier.node_group.interface.items_tree:
        if item.item_type == "SOCKET" and item.in_out == "INPUT" and item.name == label:
            return item.identifier
    raise InputError(
        f"the node group '{modifier.node_group.name}' has lost its input '{label}'. "
        "Rename the input back, or remove the modifier and bake again."
    )


def has_input(modifier: bpy.types.NodesModifier | None, label: str) -> bool:
    return modifier is not None and label in modifier.node_group.interface.items_tree


def get_input(modifier: bpy.types.NodesModifier, label: str) -> Any:
    return compat.get_input(modifier, identifier(modifier, label))


def input_path(modifier: bpy.types.NodesModifier, label: str) -> str:
    """An input's data path from the object, as keys and drivers have it."""
    owner, name = compat.modifier_input(modifier, identifier(modifier, label))
    return owner.path_from_id() + (name if name.startswith("[") else f".{name}")


def set_inputs(modifier: bpy.types.NodesModifier, values: dict[str, Any]) -> None:
    for label, value in values.items():
        present = get_input(modifier, label)
        if (tuple(present) if isinstance(value, tuple) else present) != value:
            compat.set_input(modifier, identifier(modifier, label), value)
            modifier.id_data.update_tag()


def drive(
    block: Any,
    path: str,
    source: bpy.types.Object,
    expression: str,
    reads: dict[str, str],
    index: int = 0,
) -> None:
    """Make a driver, unless it is there just so. `reads` are `source`'s data paths by variable."""
    drivers = (block.animation_data or block.animation_data_create()).drivers
    if curve := drivers.find(path, index=index):
        targets = {variable.name: variable.targets[0] for variable in curve.driver.variables}
        present = {name: t.data_path for name, t in targets.items() if t.id == source}
        if present == reads and curve.driver.expression == expression:
            return
        drivers.remove(curve)
    curve = drivers.new(path, index=index)
    curve.keyframe_points.clear()  # They would map the value to itself, but not exactly.
    driver = curve.driver
    driver.type = "SCRIPTED"
    for name, data_path in reads.items():
        variable = driver.variables.new()
        variable.name, variable.targets[0].id = name, source
        variable.targets[0].data_path = data_path
    driver.expression = expression
    block.update_tag()


def reload(obj: bpy.types.Object) -> None:
    """Show a frame whose file has only just appeared."""
    obj.update_tag()
    if volume := obj.procanim.volume:
        volume.data.filepath = volume.data.filepath  # Else it remembers that the file was missing.
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def cache_inputs(folder: str, manifest: Manifest | None) -> dict[str, Any]:
    """The modifier's inputs that play the bake in `folder`, or nothing."""
    if manifest is None:
        return {"Files": "", "Viewport Files": ""}
    preview = "points_preview" if "points_preview" in manifest.stems() else "points"
    as_baked, if_baked = AS_BAKED.get(manifest.kind, {}), IF_BAKED.get(manifest.kind, {})
    statics = {"Static Files": f"{folder}/static_", "Has Bevel": "bevel" in manifest.statics()}
    return {
        **(statics if manifest.statics() else {}),
        "Files": f"{folder}/points_",
        "Viewport Files": f"{folder}/{preview}_",
        "First Frame": manifest.frame_start,
        "Last Frame": manifest.frame_end,
        "Frame Rate": manifest.fps,
        **{label: float(manifest.settings[name]) for name, label in as_baked.items()},
        **{label: name in manifest.outputs for name, label in if_baked.items()},
    }


def add_modifier(
    obj: bpy.types.Object,
    kind: Kind,
    wiring: Wiring,
    build: Callable[[Builder, dict[str, Value]], Value],
    takes_geometry: bool = False,
) -> bpy.types.NodesModifier:
    """Give `obj` its playback modifier. `build` makes the geometry from the group's inputs."""
    name = f"ProcAnim {kind.name.title()}"
    # Ramps are nodes, so a kind that has them needs a group for each object.
    shared = not any(setting.type in RAMPS for setting in kind.settings.values())
    group = bpy.data.node_groups.get((name, None)) if shared else None
    if group is None or group.get(_MARK) != _VERSION or not _has_inputs(group, kind):
        group = _new_group(name, kind, _CACHE_INPUTS | wiring, takes_geometry)
        nodes = Builder(group)
        nodes.node("NodeGroupOutput", build(nodes, nodes.node("NodeGroupInput")))
        nodes.arrange()
    modifier = obj.modifiers.new("ProcAnim", "NODES")
    modifier.node_group = group
    return modifier


def _has_inputs(group: bpy.types.NodeTree, kind: Kind) -> bool:
    wanted = {setting.label for setting in kind.settings.values() if in_modifier(setting)}
    return wanted | set(_CACHE_INPUTS) <= {item.name for item in group.interface.items_tree}


def _new_group(
    name: str, kind: Kind, wiring: Wiring, takes_geometry: bool
) -> bpy.types.GeometryNodeTree:
    group = bpy.data.node_groups.new(name, "GeometryNodeTree")
    group[_MARK] = _VERSION
    group.is_modifier = True
    interface = group.interface
    interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    if takes_geometry:
        interface.new_socket("Geometry", socket_type="NodeSocketGeometry")
    for setting in filter(in_modifier, kind.settings.values()):
        socket_type = f"NodeSocket{setting.type.title()}"
        socket = interface.new_socket(
            setting.label, description=setting.description, socket_type=socket_type
        )
        socket.default_value = setting.default
        if setting.type == "float":
            socket.min_value, socket.max_value = setting.limits
    panel = interface.new_panel("Set by ProcAnim", default_closed=True)
    for label, (socket_type, default) in wiring.items():
        socket = interface.new_socket(label, socket_type=f"NodeSocket{socket_type}", parent=panel)
        socket.default_value = default
    return group


def frame_shown(obj: bpy.types.Object, frame: float) -> float:
    """The frame of the bake that shows at a scene's frame; `bake_time` is the same in nodes."""
    modifier = modifier_of(obj)
    if modifier is None:
        return frame

    def value(label: str) -> float:
        path = input_path(modifier, label)
        keyed = [curve for curve in compat.fcurves(obj) if curve.data_path == path]
        return keyed[0].evaluate(frame) if keyed else get_input(modifier, label)

    first = value("First Frame")
    return first + (frame - first - value("Time Offset")) * value("Speed")


def bake_time(nodes: Builder, inputs: dict[str, Value]) -> Value:
    first, frame = inputs["First Frame"], nodes.node("GeometryNodeInputSceneTime")["Frame"]
    elapsed = nodes.math("SUBTRACT", nodes.math("SUBTRACT", frame, first), inputs["Time Offset"])
    time = nodes.math("MULTIPLY_ADD", elapsed, inputs["Speed"], first)
    return nodes.shade("Clamp", time, first, inputs["Last Frame"])


def files_to_play(nodes: Builder, inputs: dict[str, Value]) -> Value:
    thin = nodes.math("MULTIPLY", nodes.geo("IsViewport"), inputs["Thin Viewport"])
    return nodes.switch("STRING", thin, inputs["Files"], inputs["Viewport Files"])


def play_points(nodes: Builder, inputs: dict[str, Value], time: Value) -> Value:
    """The cached points at any time, in world space, with `id`, `velocity` and `rotation`.

    The nearest frame is moved along its velocity. Between frames it is blended with the next
    nearest, row by row, so that slow motion has no steps.
    """
    files = files_to_play(nodes, inputs)
    nearest = nodes.math("FLOOR", nodes.math("ADD", time, 0.5))
    offset = nodes.math("SUBTRACT", time, nearest)
    second = nodes.math("ADD", nearest, nodes.math("SIGN", offset))
    near, far = import_frame(nodes, files, nearest), import_frame(nodes, files, second)

    velocity = nodes.shade("CombineXYZ", *(nodes.attribute(name) for name in ("vx", "vy", "vz")))
    parts = [nodes.attribute(name) for name in ("qw", "qx", "qy", "qz")]
    scaled = (nodes.math("DIVIDE", part, ply.UNIT) for part in parts)
    rotation = nodes.out("FunctionNodeQuaternionToRotation", *scaled)
    stride = nodes.vector("SCALE", velocity, nodes.math("DIVIDE", 1.0, inputs["Frame Rate"]))

    def position_from(frame: Value) -> Value:
        ahead = nodes.vector("SCALE", stride, nodes.math("SUBTRACT", time, frame))
        return nodes.vector("ADD", nodes.geo("InputPosition"), ahead)

    def of_far(data_type: str, field: Value) -> Value:
        return nodes.geo("SampleIndex", far, field, nodes.geo("InputIndex"), data_type=data_type)

    here, there = position_from(nearest), of_far("FLOAT_VECTOR", position_from(second))
    # A point that jumped, as round a wrapping box, must not be drawn on its way across.
    reach = nodes.vector("LENGTH", stride)
    reach = nodes.math("MULTIPLY", nodes.math("ADD", reach, of_far("FLOAT", reach)), 1.5)
    steady = nodes.math("LESS_THAN", nodes.vector("DISTANCE", here, there), reach)
    share = nodes.math("ABSOLUTE", offset)
    turned = nodes.mix("ROTATION", share, rotation, of_far("QUATERNION", rotation))
    position = nodes.mix("VECTOR", nodes.math("MULTIPLY", share, steady), here, there)

    def posed(position: Value, rotation: Value) -> Value:
        points = nodes.store(near, "rotation", "QUATERNION", rotation)
        return nodes.geo("SetPosition", points, Position=position)

    # The switches keep the second file from being read on a whole frame, or used while missing.
    alone = posed(here, rotation)
    blended = nodes.switch("GEOMETRY", same_count(nodes, near, far), alone, posed(position, turned))
    points = nodes.switch("GEOMETRY", nodes.math("GREATER_THAN", share, 1e-4), alone, blended)
    shown = nodes.vector("SCALE", velocity, inputs["Speed"])
    points = nodes.geo("SetID", nodes.store(points, "velocity", "FLOAT_VECTOR", shown))
    return nodes.remove(points, "vx", "vy", "vz", "qw", "qx", "qy", "qz")


def import_frame(nodes: Builder, files: Value, frame: Value) -> Value:
    number = nodes.out("FunctionNodeValueToString", frame, 0)
    return import_file(nodes, files, number, nodes.out("FunctionNodeInputString", string=".ply"))


def import_file(nodes: Builder, *parts: Value) -> Value:
    path = nodes.geo("StringJoin")
    for part in reversed(parts):  # The last one linked comes first.
        nodes.tree.links.new(part, path.node.inputs["Strings"])
    return nodes.geo("ImportPLY", path)


def point_count(nodes: Builder, mesh: Value) -> Value:
    return nodes.geo("AttributeDomainSize", mesh, component="MESH")


def same_count(nodes: Builder, one: Value, other: Value) -> Value:
    return nodes.math("COMPARE", point_count(nodes, one), point_count(nodes, other), 0.5)


def own_matrix(nodes: Builder) -> Value:
    return nodes.node("GeometryNodeObjectInfo", nodes.geo("SelfObject"))["Transform"]


def to_object(nodes: Builder, place: Value) -> Value:
    """A place in the world, in the object's own space."""
    inverse = nodes.out("FunctionNodeInvertMatrix", own_matrix(nodes))
    return nodes.out("FunctionNodeTransformPoint", place, inverse)


def into_object_space(nodes: Builder, instances: Value) -> Value:
    """Undo the object's own transform, so that world-space instances land where they were baked."""
    inverse = nodes.out("FunctionNodeInvertMatrix", own_matrix(nodes))
    transform = nodes.out("FunctionNodeMatrixMultiply", inverse, nodes.geo("InstanceTransform"))
    return nodes.geo("SetInstanceTransform", instances, Transform=transform)
