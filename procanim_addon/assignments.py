"""Changes settings that are given as text: NAME.setting=VALUE."""

from __future__ import annotations

import bpy

from . import api
from .blender import simulation
from .blender.colliders import store as colliders
from .blender.explosion import charges
from .core.colliders.settings import SETTINGS as COLLIDER_SETTINGS
from .core.errors import InputError
from .core.explosion.charges_layout import SETTINGS as CHARGE_SETTINGS


def apply(assignments: list[str], candidates: list[bpy.types.Object]) -> None:
    changes: dict[str, dict[str, str]] = {}
    for assignment in assignments:
        target, equals, value = assignment.partition("=")
        name, _, setting = target.rpartition(".")
        if not equals or not (name or len(candidates) == 1):
            raise InputError(f"--set {assignment} is incomplete. Write NAME.setting=VALUE.")
        changes.setdefault(name or candidates[0].name, {})[setting.strip()] = value
    for name, settings in changes.items():
        _set(name, settings)


def _set(name: str, settings: dict[str, str]) -> None:
    """Change a simulation, a collider, a charge, or an object that is two of those."""
    obj = bpy.data.objects.get(name)
    owner = obj or bpy.data.collections.get(name)
    own = simulation.kind_of(obj).settings if simulation.is_simulation(obj) else {}
    is_collider = colliders.is_marked(owner) or bool(obj and colliders.of_object(obj))
    if obj and (charges.is_marked(obj) or charges.users(obj)):
        fuel = {k: v for k, v in settings.items() if k in CHARGE_SETTINGS or not is_collider}
        api.update_charge(obj, **fuel)
        settings = {key: value for key, value in settings.items() if key not in fuel}
    theirs = {
        key: value
        for key, value in settings.items()
        if is_collider and key not in own and (key in COLLIDER_SETTINGS or not own)
    }
    if theirs:
        api.add_collider(name, **api.collider_settings(name) | theirs)
    if rest := {key: value for key, value in settings.items() if key not in theirs}:
        api.update(name, **rest)
