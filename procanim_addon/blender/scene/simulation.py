"""Reads and writes the settings of a simulation object."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy

from ...core.base.errors import InputError, unknown
from ...core.base.formats import require_supported
from ...core.base.progress import Notifier
from ...core.base.settings import OBJECTS, POINTERS, RAMPS, Setting, Values
from ...core.solvers.kind import TOGETHER, Kind
from ...core.solvers.registry import kind_named
from ..base import timeline, units
from ..base.scenes import scene_of
from ..nodes import playback, ramps
from ..nodes.builder import Builder
from .properties import FORMAT, chosen_name

#: Before a name, it means the collection where an object has that name too.
_COLLECTION = "collection:"


def is_simulation(obj: bpy.types.Object | None) -> bool:
    # Merely reading `procanim` would store an empty group on every object in the file.
    return obj is not None and obj.is_property_set("procanim") and bool(obj.procanim.kind)


def is_kind(obj: bpy.types.Object | None, kind: str) -> bool:
    return obj is not None and is_simulation(obj) and obj.procanim.kind == kind


def all_simulations(scene: bpy.types.Scene | None = None) -> list[bpy.types.Object]:
    """Return the simulations of a scene, or of the whole file."""
    return [obj for obj in (scene or bpy.data).objects if is_simulation(obj)]


def by_uid(blocks: Any, session_uid: int) -> Any:
    """Find a data-block again. Unlike a reference or a name, this survives undo and renaming."""
    return next((block for block in blocks if block.session_uid == session_uid), None)


def kind_of(obj: bpy.types.Object) -> Kind:
    """Return a simulation's kind. Raises InputError for other objects, and for a newer format."""
    if not is_simulation(obj):
        raise InputError("this object is not a ProcAnim simulation. Add one to it first.")
    require_supported(obj.procanim.format, FORMAT, "its setup")
    return kind_named(obj.procanim.kind)


def stored(obj: bpy.types.Object) -> bpy.types.PropertyGroup:
    """Return the property group that holds a simulation's settings."""
    return getattr(obj.procanim, obj.procanim.kind)


def stored_value(obj: bpy.types.Object, name: str) -> Any:
    """Return what a setting's property holds, or what an older file meant by leaving it unset.

    That is stored as a file is read, but Blender does not announce every reading.
    """
    group, former = stored(obj), kind_named(obj.procanim.kind).former_defaults
    is_former = name in former and not group.is_property_set(name)
    return former[name] if is_former else getattr(group, name)


def data_path(obj: bpy.types.Object, setting: Setting) -> str:
    return f"procanim.{obj.procanim.kind}.{setting.name}"


def frame_rate(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def frame_range(obj: bpy.types.Object) -> tuple[int, int]:
    """Return its first and last frame, in the frames of keys (before Time Stretching)."""
    own = stored(obj)
    return (own.frame_start, own.frame_end) if own.custom_range else timeline.span(scene_of(obj))


def loops(obj: bpy.types.Object) -> bool:
    """Return whether it is set to loop, or plays a loop for being solved with one that is."""
    own, together = (getattr(stored(obj), name, False) for name in ("loop", TOGETHER))
    return bool(own or (together and playback.period_played(obj)))


def can_stop_early(obj: bpy.types.Object) -> bool:
    """Return whether a shorter bake gives the same first frames."""
    return kind_of(obj).result.frame_by_frame and not loops(obj)


def range_to_show(obj: bpy.types.Object, first: int, last: int) -> tuple[int, int]:
    """Return its frame range, widened to cover these frames of the scene.

    A custom range and a loop's stay as they are.
    """
    start, end = frame_range(obj)
    first, last = timeline.covering(scene_of(obj), first, last)
    is_fixed = stored(obj).custom_range or loops(obj)
    return (start, end) if is_fixed else (min(start, first), max(end, last))


def is_linked(block: bpy.types.ID) -> bool:
    """Return whether a data-block comes from another file, as it is or with overrides."""
    return bool(block.library or block.override_library)


def bakeable(objects: list[bpy.types.Object], notify: Notifier) -> list[bpy.types.Object]:
    """Return the simulations that are not linked, and tell `notify` of the others."""
    for obj in filter(is_linked, objects):
        notify(f"'{obj.name}' is linked from another file, so it is baked there and not here.")
    return [obj for obj in objects if not is_linked(obj)]


def require_editable(obj: bpy.types.Object) -> None:
    if is_linked(obj):
        raise InputError(
            "it is linked from another file. Change it there, or make it local "
            "(Object > Relations > Make Local)."
        )


def require_own_mesh(obj: bpy.types.Object) -> None:
    if is_linked(obj.data):
        raise InputError(
            "its mesh is linked from another file, so it cannot be given pins. Make that local too "
            "(Object > Relations > Make Local > Selected Objects and Data)."
        )


def add_playback(
    obj: bpy.types.Object,
    wiring: playback.Wiring,
    build: playback.Build,
    takes_geometry: bool = False,
) -> bpy.types.NodesModifier | None:
    """Give the object its playback modifier and return that, or None if it has one already."""
    if playback.modifier_of(obj):
        return None
    return playback.add_modifier(obj, kind_of(obj), wiring, build, takes_geometry)


def value_of(obj: bpy.types.Object, setting: Setting) -> Any:
    """Return a setting's present value. Lengths are in metres."""
    if setting.type in RAMPS:
        return tuple(tuple(map(units.as_typed, stop)) for stop in ramps.read(obj, setting))
    if not playback.in_modifier(setting):
        value = stored_value(obj, setting.name)
    else:
        modifier = playback.modifier_of(obj)
        value = playback.look_value(modifier, setting) if modifier else setting.default
    return units.from_stored(obj, setting, value)


def notices(obj: bpy.types.Object) -> list[str]:
    """Return a sentence for each setting that a change of Unit Scale has put out of range."""
    return [
        f"At this Unit Scale its {setting.label} is out of range, so "
        f"{value_of(obj, setting):g} {setting.unit} is used."
        for setting in kind_of(obj).settings.values()
        if setting.type == "float" and not units.is_in_limits(stored(obj), setting)
    ]


def solver_values(obj: bpy.types.Object) -> Values:
    """Return the plain settings that decide the motion, except for the frame range."""
    return {
        name: value_of(obj, setting)
        for name, setting in kind_of(obj).settings.items()
        if not setting.is_look
        and not setting.unused
        and setting.type not in POINTERS
        and name not in ("custom_range", "frame_start", "frame_end")
    }


def collection_of(obj: bpy.types.Object) -> bpy.types.Collection:
    """Return the collection in which to put what belongs with an object."""
    own = (c for c in obj.users_collection if not is_linked(c))
    return next(own, scene_of(obj).collection)


def active_collection() -> bpy.types.Collection:
    """Return the collection in which to put a new object."""
    active = bpy.context.collection
    return active if active and not is_linked(active) else bpy.context.scene.collection


def new_collection(
    obj: bpy.types.Object, title: str, members: Iterable[bpy.types.Object] = ()
) -> bpy.types.Collection:
    """Make a collection for one of a simulation's settings, named after it and in its scene."""
    collection = bpy.data.collections.new(f"{obj.name} {title}")
    scene_of(obj).collection.children.link(collection)
    for member in dict.fromkeys(members):
        collection.objects.link(member)
    return collection


def deleted_target(obj: bpy.types.Object, setting: Setting) -> str:
    """Return the name of what a pointer setting was set to, if that has been deleted."""
    target = getattr(stored(obj), setting.name)
    if target is None:
        return getattr(stored(obj), chosen_name(setting))
    # Deleting in the viewport only unlinks an object that a property still points to.
    is_unlinked = isinstance(target, bpy.types.Object) and not target.users_collection
    return target.name if is_unlinked else ""


def objects_of(obj: bpy.types.Object, name: str) -> list[bpy.types.Object]:
    """Return the object that a setting holds, or all those in its collection, nested ones too.

    The simulation itself and a deleted object are left out. The order does not depend on names.
    """
    target = getattr(stored(obj), name)
    if isinstance(target, bpy.types.Collection):
        return [member for member in target.all_objects if member != obj]
    is_there = isinstance(target, bpy.types.Object) and target != obj and target.users_collection
    return [target] if is_there else []


def name_in(simulation: str, setting: str, number: int) -> str:
    """Return the name of one of `objects_of`, which may have gone since the bake began."""
    obj = bpy.data.objects.get(simulation)
    members = objects_of(obj, setting) if obj and is_simulation(obj) else []
    return members[number].name if number < len(members) else f"number {number + 1}"


def name_of(setting: Setting, target: bpy.types.ID | None) -> str:
    """Return the text from which `checked_value` finds a pointer setting's value again."""
    if target is None:
        return ""
    is_collection = setting.type == OBJECTS and isinstance(target, bpy.types.Collection)
    return _COLLECTION * (is_collection and target.name in bpy.data.objects) + target.name


def _named(setting: Setting, name: str) -> bpy.types.ID | None:
    types = setting.type.split(" or ")
    if setting.type == OBJECTS and name.startswith(_COLLECTION) and name not in bpy.data.objects:
        types, name = ["collection"], name.removeprefix(_COLLECTION)
    tables = [getattr(bpy.data, f"{each}s") for each in types]
    found = next((blocks[name] for blocks in tables if name in blocks), None)
    if found is None and name.lower() not in ("", "none"):
        raise unknown(" or ".join(types), name, (b.name for blocks in tables for b in blocks))
    return found


def checked_value(setting: Setting, value: Any) -> Any:
    """Check a value and return it ready to store. A data-block may be given by its name."""
    if setting.type not in POINTERS:
        return setting.checked(value)
    if isinstance(value, str):
        return _named(setting, value)
    types = tuple(getattr(bpy.types, each.title()) for each in setting.type.split(" or "))
    if value is not None and not isinstance(value, types):
        raise InputError(
            f"{setting.name} cannot be {value!r}. Give a Blender {setting.type} or its name."
        )
    try:
        if value is not None and value.is_embedded_data:
            raise InputError(
                f"{setting.name} cannot be the scene's own collection. "
                "Put the objects in a collection of their own."
            )
        return value and value.original
    except ReferenceError:
        raise InputError(f"the {setting.name} has been deleted. Choose another.") from None


def _lacks_room(obj: bpy.types.Object, setting: Setting) -> bool:
    if setting.type in RAMPS:
        return ramps.node_of(obj, setting) is None
    is_input = playback.in_modifier(setting)
    return is_input and not playback.has_input(playback.modifier_of(obj), setting.label)


def _is_shown(obj: bpy.types.Object, setting: Setting, values: Values) -> bool:
    """Return whether the setting that this one `needs` allows it, once `values` are stored."""
    other, *wanted = setting.needs
    return values.get(other, getattr(stored(obj), other)) in wanted


def make_room(obj: bpy.types.Object, setting: Setting) -> None:
    """Give the object a node group of its own, with the input or the ramp of a setting."""
    ramps.make_own(obj)
    modifier = playback.require_modifier(obj)
    if _lacks_room(obj, setting) and setting.type in RAMPS:
        ramps.add(Builder(modifier.node_group), setting, None)
    elif _lacks_room(obj, setting):
        playback.add_setting(modifier, setting)


def store_values(obj: bpy.types.Object, values: Values) -> None:
    """Store checked values. Setting either end of the frame range turns the custom range on."""
    settings = kind_of(obj).settings
    if "custom_range" not in values and values.keys() & {"frame_start", "frame_end"}:
        start, end = frame_range(obj)
        values = {"custom_range": True, "frame_start": start, "frame_end": end} | values
    for name, value in values.items():
        if settings[name].on_demand and _lacks_room(obj, settings[name]):
            if value == settings[name].default and not _is_shown(obj, settings[name], values):
                continue
            make_room(obj, settings[name])
        if playback.in_modifier(settings[name]):
            playback.set_inputs(playback.modifier_of(obj), {settings[name].label: value})
        elif settings[name].type not in RAMPS:
            setattr(stored(obj), name, units.to_stored(obj, settings[name], value))
        elif value != value_of(obj, settings[name]):  # Else keep the widget's own smooth handles.
            ramps.write(obj, settings[name], value)
