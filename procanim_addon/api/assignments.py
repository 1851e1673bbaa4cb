"""Changes settings that are given as text: NAME.setting=VALUE."""

from __future__ import annotations

from typing import Any

import bpy

from ..blender.bake import setup
from ..blender.base import dependencies
from ..blender.kinds.explosion import charges
from ..blender.nodes import playback
from ..blender.scene import colliders, simulation, sources
from ..blender.scene.lookup import object_of
from ..core.base.errors import InputError, about, unknown
from ..core.base.settings import POINTERS, Setting, Values
from ..core.base.typed_text import require_within_limits
from ..core.physics.colliders.settings import SETTINGS as COLLIDER_SETTINGS
from ..core.physics.fire.sources.layout import SETTINGS as SOURCE_SETTINGS
from ..core.solvers.explosion.charges_layout import SETTINGS as CHARGE_SETTINGS
from .collision import add_collider, collider_settings
from .explosion import charge_settings, update_charge
from .gas_sources import source_settings, update_source

#: Names a source's setting where its object has another of that name, as an emitter has `radius`.
_SOURCE = "source_"


def apply(assignments: list[str], candidates: list[bpy.types.Object]) -> None:
    """Parse and apply a list of NAME.setting=VALUE."""
    assign(parse(assignments, candidates))


def parse(assignments: list[str], candidates: list[bpy.types.Object]) -> dict[str, str]:
    """Return the values by NAME.setting. NAME. may be left out if there is one candidate."""
    values = {}
    for assignment in assignments:
        target, equals, value = assignment.partition("=")
        require_within_limits(f"--set {target[:80]}", assignment)
        if not equals or not (whole := in_full(target, candidates)):
            raise InputError(f"--set {assignment} is incomplete. Write NAME.setting=VALUE.")
        values[whole] = value
    return values


def in_full(target: str, candidates: list[bpy.types.Object]) -> str:
    """Return a target as NAME.setting, or "" if it has no NAME and none can be assumed."""
    name, _, setting = target.rpartition(".")
    if not name and len(candidates) != 1:
        return ""
    return f"{name or candidates[0].name}.{setting.strip()}"


def assign(values: Values) -> None:
    """Change settings, by NAME.setting."""
    changes: dict[str, Values] = {}
    for target, value in values.items():
        name, _, setting = target.rpartition(".")
        changes.setdefault(name, {})[setting] = value
    for name, settings in changes.items():
        _set(name, settings)


def _owner(name: str) -> Any:
    return bpy.data.objects.get(name) or bpy.data.collections.get(name)


def _roles(name: str) -> tuple[dict[str, Setting], bool, bool]:
    """Return its settings as a simulation, whether it is a collider, and whether it is a charge."""
    obj = bpy.data.objects.get(name)
    own = simulation.kind_of(obj).settings if simulation.is_simulation(obj) else {}
    is_collider = colliders.is_own(_owner(name)) or bool(obj and colliders.of_object(obj))
    return own, is_collider, bool(obj and (charges.is_marked(obj) or charges.users(obj)))


def settings_of(name: str) -> dict[str, Setting]:
    """Return all that can be set on the object or collection of this name."""
    own, is_collider, is_charge = _roles(name)
    fuel = CHARGE_SETTINGS if is_charge else {}
    others = (COLLIDER_SETTINGS if is_collider else {}) | own | fuel
    obj = bpy.data.objects.get(name)
    given = SOURCE_SETTINGS if obj and (sources.is_marked(obj) or sources.users(obj)) else {}
    return others | {_SOURCE * (key in others) + key: setting for key, setting in given.items()}


def _is_of_source(setting: Setting | None) -> bool:
    return setting is not None and setting is SOURCE_SETTINGS.get(setting.name)


def declared(target: str) -> Setting:
    """Return the setting that NAME.setting means. Raise unless this file can change it."""
    name, _, setting = target.rpartition(".")
    if _owner(name) is None:
        marked = filter(colliders.is_marked, bpy.data.collections)
        names = [block.name for block in (*bpy.data.objects, *marked)]
        acting = {c.obj.name for scene in bpy.data.scenes for c in colliders.in_scene(scene)}
        raise unknown("object", name, [n for n in names if n in acting or settings_of(n)] or names)
    with about(name):
        if not (settings := settings_of(name)):
            raise InputError("it is no simulation, collider, charge or source. Name one that is.")
        if setting not in COLLIDER_SETTINGS or not colliders.holder_of(_owner(name)):
            simulation.require_editable(_owner(name))
        if setting not in settings:
            raise unknown("setting", setting, settings)
    return settings[setting]


def value_of(target: str) -> Any:
    """Return the present value of NAME.setting, with a data-block as its name."""
    setting, name = declared(target), target.rpartition(".")[0]
    if _is_of_source(setting):
        return source_settings(name)[setting.name]
    if setting is CHARGE_SETTINGS.get(setting.name):
        return charge_settings(name)[setting.name]
    if setting is COLLIDER_SETTINGS.get(setting.name):
        return collider_settings(name)[setting.name]
    value = simulation.value_of(_owner(name), setting)
    return simulation.name_of(setting, value) if setting.type in POINTERS else value


def is_animated(target: str) -> bool:
    """Return whether NAME.setting has keys or a driver, which would override a given value."""
    setting, name = declared(target), target.rpartition(".")[0]
    owner = _owner(name)
    if not isinstance(owner, bpy.types.Object):
        return False
    if _is_of_source(setting):
        path = f"{sources.PROPERTY}.{setting.name}"
    elif setting is CHARGE_SETTINGS.get(setting.name):
        path = f"{charges.PROPERTY}.{setting.name}"
    elif setting is COLLIDER_SETTINGS.get(setting.name):
        path = f"{colliders.PROPERTY}.{setting.name}"
    elif playback.in_modifier(setting) and (modifier := playback.modifier_of(owner)):
        if setting.on_demand and not playback.has_input(modifier, setting.label):
            return False
        path = playback.input_path(modifier, setting.label)
    else:
        path = simulation.data_path(owner, setting)
    return dependencies.is_animated(owner, path)


def _set(name: str, settings: Values) -> None:
    """Change a simulation, a collider, a charge, a source, or an object that is several."""
    own, is_collider, is_charge = _roles(name)
    known = settings_of(name)
    if any(map(_is_of_source, known.values())):
        for key in settings.keys() - known.keys():
            declared(f"{name}.{key}")
        given = {key: value for key, value in settings.items() if _is_of_source(known[key])}
        if given:
            update_source(name, **{known[key].name: value for key, value in given.items()})
        settings = {key: value for key, value in settings.items() if key not in given}
    if is_charge:
        fuel = {k: v for k, v in settings.items() if k in CHARGE_SETTINGS or not is_collider}
        update_charge(name, **fuel)
        settings = {key: value for key, value in settings.items() if key not in fuel}
    theirs = {
        key: value
        for key, value in settings.items()
        if is_collider and key not in own and (key in COLLIDER_SETTINGS or not own)
    }
    if theirs:
        add_collider(name, **collider_settings(name) | theirs)
    if rest := {key: value for key, value in settings.items() if key not in theirs}:
        obj = object_of(name)
        with about(name):
            simulation.kind_of(obj)
            setup.update(obj, rest)
