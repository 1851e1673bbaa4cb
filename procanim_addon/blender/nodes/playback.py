"""The modifier that plays a cache with stock nodes, so that a baked file needs no add-on."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ...core.base.errors import InputError
from ...core.base.settings import RAMPS, Setting, Values
from ...core.cache.manifest import Manifest
from ...core.solvers.kind import Kind
from ...core.solvers.registry import KINDS
from ..base import compat, dependencies, timeline, units
from ..base.scenes import scene_of
from . import scene_nodes
from .builder import Builder, Value
from .scene_nodes import NEUTRAL, PERIOD, STRETCHING, UNIT_SCALE

#: Marks ProcAnim's node groups, and holds the version of their inputs.
_MARK, _VERSION = "procanim_playback", 1

#: Inputs that ProcAnim fills in, by name: socket type and default.
Wiring = dict[str, tuple[str, Any]]
#: Makes the geometry from a group's inputs.
Build = Callable[[Builder, dict[str, Value]], Value]

_CACHE_INPUTS: Wiring = {
    "Files": ("String", ""),
    "Viewport Files": ("String", ""),
    "First Frame": ("Int", 1),
    "Last Frame": ("Int", 1),
    "Frame Rate": ("Float", 24.0),
}
#: The inputs that a group gains when it first plays from USD.
READERS, FROM_USD = "USD Readers", "From USD"


#: Settings for the Volume object and its lamps, which the modifier has no way to hand on.
_OF_THE_VOLUME = ("volume_material", "firelight")

#: The inputs that the variables of `time_expression` read.
CLOCK = {"first": "First Frame", "last": "Last Frame", "offset": "Time Offset", "speed": "Speed"}
_ELAPSED = "(frame - first - offset) * speed"


def time_expression(obj: bpy.types.Object) -> str:
    """Return `cache_nodes.bake_time` as a driver's expression, for the bake that plays now."""
    if period := period_played(obj):
        return f"(first + fmod(fmod({_ELAPSED}, {period}) + {period}, {period}))"
    return f"min(max(first + {_ELAPSED}, first), last)"


def in_modifier(setting: Setting) -> bool:
    """Return whether a setting is stored on the modifier, where keys need no add-on."""
    fits = setting.type in ("float", "bool", "material") and setting.name not in _OF_THE_VOLUME
    return setting.is_look and fits


def modifier_of(obj: bpy.types.Object) -> bpy.types.NodesModifier | None:
    """Return the object's playback modifier, or None."""
    for modifier in obj.modifiers:
        if modifier.type == "NODES" and modifier.node_group and _MARK in modifier.node_group:
            return modifier
    return None


def require_modifier(obj: bpy.types.Object) -> bpy.types.NodesModifier:
    if modifier := modifier_of(obj):
        return modifier
    raise InputError("its modifier is gone. Bake to get it back.")


def identifier(modifier: bpy.types.NodesModifier, label: str) -> str:
    """Return the socket identifier of the input with this label, or raise InputError."""
    for item in modifier.node_group.interface.items_tree:
        if item.item_type == "SOCKET" and item.in_out == "INPUT" and item.name == label:
            return item.identifier
    raise InputError(
        f"the node group '{modifier.node_group.name}' has lost its input '{label}'. "
        "Rename the input back, or remove the modifier and bake again."
    )


def has_input(modifier: bpy.types.NodesModifier | None, label: str) -> bool:
    return modifier is not None and label in modifier.node_group.interface.items_tree


def labels_ending(modifier: bpy.types.NodesModifier, end: str) -> list[str]:
    """Return the label of an input, and those of its twins for further looks."""
    return [
        item.name for item in modifier.node_group.interface.items_tree if item.name.endswith(end)
    ]


def get_input(modifier: bpy.types.NodesModifier, label: str) -> Any:
    return compat.get_input(modifier, identifier(modifier, label))


def ready_materials(modifier: bpy.types.NodesModifier) -> list[bpy.types.Material | None]:
    """Return the built-in materials, which are on the inputs whose labels start with "Ready"."""
    return [
        get_input(modifier, item.name)
        for item in modifier.node_group.interface.items_tree
        if getattr(item, "socket_type", "") == "NodeSocketMaterial"
        and item.name.startswith("Ready ")
    ]


def input_path(modifier: bpy.types.NodesModifier, label: str) -> str:
    """Return an input's data path from the object, as keys and drivers have it."""
    owner, name = compat.modifier_input(modifier, identifier(modifier, label))
    return owner.path_from_id() + (name if name.startswith("[") else f".{name}")


def set_inputs(modifier: bpy.types.NodesModifier, values: dict[str, Any]) -> None:
    """Set inputs by label. Only a real change makes Blender evaluate the object again."""
    for label, value in values.items():
        present = get_input(modifier, label)
        if (tuple(present) if isinstance(value, tuple) else present) != value:
            compat.set_input(modifier, identifier(modifier, label), value)
            modifier.id_data.update_tag()
            if isinstance(value, bpy.types.Object | bpy.types.Collection):
                # Only this has Blender add the value to the dependency graph.
                modifier.node_group = modifier.node_group


def drive(
    block: Any,
    path: str,
    source: bpy.types.Object,
    expression: str,
    reads: dict[str, str],
    index: int = 0,
) -> None:
    """Add a driver, unless an equal one exists. `reads` are `source`'s data paths by variable."""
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


def cache_inputs(folder: str, manifest: Manifest | None) -> dict[str, Any]:
    """Return the inputs that every kind has, set to play the bake in `folder`, or nothing."""
    if manifest is None:
        return {"Files": "", "Viewport Files": ""}
    preview = "points_preview" if "points_preview" in manifest.stems() else "points"
    return {
        "Files": f"{folder}/points_",
        "Viewport Files": f"{folder}/{preview}_",
        "First Frame": manifest.frame_start,
        "Last Frame": manifest.last_frame,
        "Frame Rate": manifest.fps,
    }


def match_scales(modifier: bpy.types.NodesModifier, manifest: Manifest | None) -> None:
    """Have the nodes play a bake at its own Unit Scale, and under the scene's Time Stretching.

    Look sizes stay as large as they were beside the scene's objects.
    """
    before = unit_played(modifier.id_data)
    _set_scales(modifier, manifest)
    if (ratio := unit_played(modifier.id_data) / before) != 1:
        for label, factor in _size_factors(modifier, ratio).items():
            set_inputs(modifier, {label: _times(get_input(modifier, label), factor)})
            _scale_keys(modifier, label, factor)


def _size_factors(modifier: bpy.types.NodesModifier, ratio: float) -> dict[str, float]:
    """Return factors, by label, that keep Look sizes the same in Blender units.

    `ratio` is how many times longer such a unit becomes.
    """
    kind = KINDS.get(modifier.id_data.procanim.kind)
    settings = filter(in_modifier, kind.settings.values()) if kind else ()
    factors = {setting.label: ratio for setting in settings if setting.unit == "m"}
    for label in labels_ending(modifier, "Built In"):
        # A built-in model and a point's radius are in metres, and the artist's model is not.
        if kind:
            power = bool(get_input(modifier, label)) - kind.scales_by_radius
            factors[label.replace("Built In", kind.setting("scale").label)] = ratio**power
    return {label: by for label, by in factors.items() if by != 1 and has_input(modifier, label)}


def _times(value: float, factor: float) -> float:
    """Multiply and round, so that scaling there and back gives the number that was typed."""
    return float(f"{value * factor:.6g}")


def _scale_keys(modifier: bpy.types.NodesModifier, label: str, factor: float) -> None:
    obj, path = modifier.id_data, input_path(modifier, label)
    if all(curve.data_path != path for curve in compat.fcurves(obj)):
        return
    action = obj.animation_data.action
    if action.library or action.users - action.use_fake_user > 1:
        obj.animation_data.action = action.copy()
    for curve in (curve for curve in compat.fcurves(obj) if curve.data_path == path):
        for key in curve.keyframe_points:
            for point in (key.co, key.handle_left, key.handle_right):
                point.y *= factor
        curve.update()


def _to_scenes_scale(modifier: bpy.types.NodesModifier) -> dict[str, float]:
    """Return the `_size_factors` of its next bake, if it plays one of another Unit Scale."""
    ratio = units.of(modifier.id_data) / unit_played(modifier.id_data)
    return {} if ratio == 1 else _size_factors(modifier, ratio)


def look_value(modifier: bpy.types.NodesModifier, setting: Setting) -> Any:
    """Return the value of a setting that is `in_modifier`, with sizes at the scene's Unit Scale."""
    if setting.on_demand and not has_input(modifier, setting.label):
        return setting.default
    value, factor = (
        get_input(modifier, setting.label),
        _to_scenes_scale(modifier).get(setting.label),
    )
    return _times(value, factor) if factor else value


def store_sizes(modifier: bpy.types.NodesModifier, values: Values) -> None:
    """Store those of these values that are sizes, so that `look_value` returns them."""
    factors, kind = _to_scenes_scale(modifier), KINDS[modifier.id_data.procanim.kind]
    for name, value in values.items():
        setting = kind.setting(name)
        if in_modifier(setting) and setting.label in factors:
            set_inputs(modifier, {setting.label: value / factors[setting.label]})


def _set_scales(modifier: bpy.types.NodesModifier, manifest: Manifest | None) -> None:
    obj, group = modifier.id_data, modifier.node_group
    scene = scene_of(obj)
    unit = manifest.unit_scale if manifest else units.scale(scene)
    period = manifest.period if manifest else 0
    for label, value in {
        UNIT_SCALE: unit,
        STRETCHING: timeline.stretch(scene),
        PERIOD: period,
    }.items():
        if value != NEUTRAL[label] and not has_input(modifier, label) and not group.library:
            scene_nodes.add_input(group, label)
            # Blender gives those that have the group already 0, the default of a new input.
            for user in filter(None, map(modifier_of, bpy.data.objects)):
                if user.node_group == group:
                    set_inputs(user, {label: NEUTRAL[label]})
        if has_input(modifier, label):
            set_inputs(modifier, {label: float(np.float32(value))})


def add_modifier(
    obj: bpy.types.Object,
    kind: Kind,
    wiring: Wiring,
    build: Build,
    takes_geometry: bool = False,
) -> bpy.types.NodesModifier:
    """Give `obj` its playback modifier."""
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
    _set_scales(modifier, None)
    return modifier


def _has_inputs(group: bpy.types.NodeTree, kind: Kind) -> bool:
    wanted = {setting.label for setting in _first_settings(kind)}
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
    for setting in _first_settings(kind):
        _new_setting(group, setting)
    _new_wiring(group, wiring, interface.new_panel("Set by ProcAnim", default_closed=True))
    return group


def _first_settings(kind: Kind) -> list[Setting]:
    """Return the settings that a new group has inputs for."""
    return [each for each in kind.settings.values() if in_modifier(each) and not each.on_demand]


def _new_setting(group: bpy.types.NodeTree, setting: Setting) -> None:
    socket_type = f"NodeSocket{setting.type.title()}"
    socket = group.interface.new_socket(
        setting.label, description=setting.description, socket_type=socket_type
    )
    socket.default_value = setting.default
    if setting.type == "float":
        socket.min_value, socket.max_value = setting.limits


def _new_wiring(group: bpy.types.NodeTree, wiring: Wiring, panel: Any) -> None:
    for label, (socket_type, default) in wiring.items():
        socket = group.interface.new_socket(
            label, socket_type=f"NodeSocket{socket_type}", parent=panel
        )
        socket.default_value = default


def add_setting(modifier: bpy.types.NodesModifier, setting: Setting) -> None:
    """Add a setting's input to a group that no other object has."""
    _new_setting(modifier.node_group, setting)
    set_inputs(modifier, {setting.label: setting.default})  # Blender has given it 0.


def add_wiring(modifier: bpy.types.NodesModifier, wiring: Wiring) -> None:
    """Add inputs that ProcAnim fills in, to a group that no other object has."""
    group = modifier.node_group
    panel = next((item for item in group.interface.items_tree if item.item_type == "PANEL"), None)
    _new_wiring(group, wiring, panel)
    set_inputs(modifier, {label: default for label, (_, default) in wiring.items()})


def unit_played(obj: bpy.types.Object) -> float:
    """Return the metres in a Blender unit, as the object's nodes play its bake."""
    return _factor(obj, UNIT_SCALE)


def stretch_played(obj: bpy.types.Object) -> float:
    """Return the factor that Time Stretching applies to the velocities of its motion blur."""
    return _factor(obj, STRETCHING)


def period_played(obj: bpy.types.Object) -> int:
    """Return the frames after which the object's nodes repeat its bake, or 0."""
    modifier = modifier_of(obj)
    return round(get_input(modifier, PERIOD)) if has_input(modifier, PERIOD) else 0


def wrapped(obj: bpy.types.Object, frames: Any) -> Any:
    """Return frames of the object's bake as they fall in its loop, if it plays one."""
    if period := period_played(obj):
        first = get_input(require_modifier(obj), "First Frame")
        return first + (frames - first) % period
    return frames


def _factor(obj: bpy.types.Object, label: str) -> float:
    modifier = modifier_of(obj)
    return units.as_typed(get_input(modifier, label)) if has_input(modifier, label) else 1.0


def frame_shown(obj: bpy.types.Object, frame: float) -> float:
    """Return the bake's frame that shows at a frame of the keys, like `cache_nodes.bake_time`.

    It may lie outside the bake. `Manifest.played` says what shows then.
    """
    modifier = modifier_of(obj)
    if modifier is None:
        return frame

    def value(label: str) -> float:
        path = input_path(modifier, label)
        curves = filter(dependencies.plays, compat.fcurves(obj))
        keyed = [curve for curve in curves if curve.data_path == path]
        return keyed[0].evaluate(frame) if keyed else get_input(modifier, label)

    first = value("First Frame")
    return first + (frame - first - value("Time Offset")) * value("Speed")
