"""Adding and removing simulations, and their settings and presets."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy

from ..blender.bake import removal, setup
from ..blender.base import user_folders
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, object_of, require_registered, simulation_of
from ..core.base.errors import InputError, about
from ..core.pipeline import presets as preset_files
from ..core.solvers.registry import kind_named
from .bakes import free
from .live import set_live


def add(
    kind: str,
    obj: Target | None = None,
    preset: str | None = None,
    name: str | None = None,
    **settings: Any,
) -> bpy.types.Object:
    """Add a simulation, on a new object or on `obj`, and return that object.

    A preset brings its helpers too, such as a leader, unless `settings` name others. The kind
    "curves" is no simulation: it adds the animated objects of one of its presets.
    """
    require_registered()
    if kind == preset_files.CURVES:
        if obj or settings or not preset:
            raise InputError(
                "Curves take a preset and no settings. For your own keys use set_curve."
            )
        from .demos import add_curves  # That module imports this one.

        return add_curves(preset, name)
    loaded = (
        preset_files.load(preset, user_folders.presets(), kind_named(kind).name) if preset else None
    )
    target = None if obj is None else object_of(obj)
    return setup.add(kind_named(kind), target, loaded, name, settings)


def update(obj: Target, **settings: Any) -> None:
    """Change settings. If one is refused, none is changed."""
    found = simulation_of(obj)
    with about(found.name):
        setup.update(found, settings)


def settings(obj: Target) -> dict[str, Any]:
    """Return every setting's present value, by name."""
    found = simulation_of(obj)
    declared = simulation.kind_of(found).settings
    values = {name: simulation.value_of(found, setting) for name, setting in declared.items()}
    values["frame_start"], values["frame_end"] = simulation.frame_range(found)
    return values


def presets(kind: str | None = None) -> list[str]:
    """Return the names of the built-in presets, and then of the user's own."""
    if kind not in (None, preset_files.CURVES):
        kind_named(kind)
    return list(preset_files.paths(user_folders.presets(), kind))


def apply_preset(obj: Target, preset: str) -> None:
    """Give a simulation a preset's settings. Its objects, material and frame range stay.

    So do its vertex groups and, if the preset is partial, all the settings that it does not name.
    """
    found = simulation_of(obj)
    loaded = preset_files.load(preset, user_folders.presets(), found.procanim.kind)
    with about(found.name):
        setup.apply_preset(found, loaded)


def save_preset(obj: Target, name: str) -> Path:
    """Save a simulation's settings as a preset of the user's, and return its file."""
    found = simulation_of(obj)
    kind = simulation.kind_of(found)
    values = {k: v for k, v in settings(found).items() if preset_files.is_stored(kind.settings[k])}
    values = {k: v for k, v in values.items() if k not in kind.kept_by_presets}
    staged_as = found.procanim.stage or kind.plain_preset
    return preset_files.save(name, kind.name, values, staged_as, user_folders.presets())


def remove(obj: Target) -> None:
    """Free a simulation's bakes and take it off its object, which stays."""
    found = simulation_of(obj)
    set_live(found, False)
    free(found)
    removal.remove(found)
