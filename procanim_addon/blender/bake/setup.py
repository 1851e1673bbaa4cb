"""Makes simulation objects and changes their settings, wholly or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ...core.base.errors import InputError, about
from ...core.base.settings import POINTERS, Setting, Values
from ...core.pipeline.presets import Preset, is_stored
from ...core.solvers.kind import Kind
from ...core.solvers.registry import KINDS
from ..base import timeline, units
from ..base.scenes import scene_of
from ..kinds import adapters
from ..nodes import playback, ramps
from ..scene import colliders, simulation
from ..scene.properties import FORMAT
from . import storage

#: Settings changed inside `collected_changes`, or None outside it.
_changed: list[Setting] | None = None


def on_change(obj: bpy.types.Object, setting: Setting) -> None:
    """Update the look after a setting's property has been assigned. Blender calls this."""
    if setting.name == "custom_range" and simulation.is_simulation(obj):
        _start_from_the_scenes_range(obj)
    if _changed is not None:
        _changed.append(setting)
    elif simulation.is_simulation(obj):
        adapters.of(obj).changed(obj, setting)
        if simulation.is_linked(obj):
            return
        adapters.of(obj).fit_to_choice(obj, [setting.name])
        if more := adapters.of(obj).after_edit(obj, setting):
            update(obj, more)


def _start_from_the_scenes_range(obj: bpy.types.Object) -> None:
    stored = simulation.stored(obj)
    span = timeline.span(scene_of(obj))
    for end, frame in zip(("frame_start", "frame_end"), span, strict=True):
        if stored.custom_range and not stored.is_property_set(end):
            setattr(stored, end, frame)


@contextmanager
def collected_changes() -> Iterator[list[Setting]]:
    """Yield a list of the settings that are assigned inside, which then update no look."""
    global _changed
    outer, _changed = _changed, []
    try:
        yield _changed
    finally:
        _changed = outer


@contextmanager
def _one_refresh(obj: bpy.types.Object) -> Iterator[None]:
    """Update the look once for all changes inside, since sampling a model can take seconds."""
    with collected_changes() as changed:
        yield
    if changed:
        adapters.of(obj).changed(obj, max(changed, key=lambda setting: setting.is_look))


def checked(kind: Kind, settings: Values) -> Values:
    """Return the settings checked, except for the pointers, which need the object."""
    declared = {name: kind.setting(name) for name in settings}
    return {
        name: value if declared[name].type in POINTERS else declared[name].checked(value)
        for name, value in settings.items()
    }


@contextmanager
def _undone_on_error() -> Iterator[None]:
    """Remove the data-blocks that were made inside, if InputError is raised."""

    def blocks() -> set[bpy.types.ID]:
        kinds = "objects", "collections", "meshes", "images", "armatures"
        return {block for kind in kinds for block in getattr(bpy.data, kind)}

    before = blocks()
    try:
        yield
    except InputError:
        bpy.data.batch_remove(blocks() - before)
        raise


def _resolved(obj: bpy.types.Object, settings: Values) -> Values:
    """Return the settings checked and ready to store, with shorthands and names resolved."""
    kind, adapter = simulation.kind_of(obj), adapters.of(obj)
    values = adapter.coerce(obj, colliders.coerce(obj, checked(kind, settings)))
    return {name: simulation.checked_value(kind.setting(name), values[name]) for name in values}


def update(obj: bpy.types.Object, settings: Values, defaults: Values | None = None) -> None:
    """Check and store settings, over any `defaults`, and bring the playback up to date."""
    simulation.require_editable(obj)
    with _undone_on_error():
        values = _resolved(obj, (defaults or {}) | settings)
    adapters.of(obj).ensure_playback(obj)
    storage.relink(obj)
    with _one_refresh(obj):
        simulation.store_values(obj, values)
        for setting in map(simulation.kind_of(obj).setting, values):
            if ramps.is_for_materials(setting):  # It has no property that would announce it.
                on_change(obj, setting)
    # Only now is it known whether the model is a built-in one.
    if modifier := playback.modifier_of(obj):
        playback.store_sizes(modifier, values)
    adapters.of(obj).fit_to_choice(obj, settings)


def _preset_values(obj: bpy.types.Object, preset: Preset | None, given: Values) -> Values:
    """Return all that a preset can hold, suited to the object."""
    kind, named = simulation.kind_of(obj), preset.settings if preset else {}
    # Defaults are stored too, so that a later release may change them without changing old files.
    defaults = {
        name: setting.default for name, setting in kind.settings.items() if is_stored(setting)
    }
    return _suited(obj, defaults | adapters.of(obj).defaults(obj, named, given) | named)


def _suited(obj: bpy.types.Object, values: Values) -> Values:
    """Adapt default or preset values to the object and to its scene's gravity."""
    if values.get("gravity") == units.EARTH:  # Any other is part of a preset's effect.
        values = values | {"gravity": units.gravity(scene_of(obj))}
    return values | adapters.of(obj).suggest(obj, values)


def apply_preset(obj: bpy.types.Object, preset: Preset) -> None:
    """Give a simulation a preset's settings. Its vertex groups and relations stay."""
    kind = simulation.kind_of(obj)
    if preset.partial:
        values = adapters.of(obj).partial_preset(obj, preset.settings)
    else:
        values = _preset_values(obj, preset, {}) | adapters.of(obj).fitted_preset(obj, preset.scene)
    update(obj, {name: value for name, value in values.items() if name not in kind.kept_by_presets})
    if not preset.partial:
        obj.procanim.stage = preset.stage


def add(
    kind: Kind,
    obj: bpy.types.Object | None,
    preset: Preset | None,
    name: str | None,
    settings: Values,
) -> bpy.types.Object:
    """Add a simulation to an object, or to a new one, and return that object."""
    title = name or (
        obj.name if obj else (preset.name if preset else kind.name).replace("_", " ").title()
    )
    with about(title), _undone_on_error():
        if obj:
            _require_free(obj, kind)
            if preset and "pins" in preset.scene and "pin_group" not in settings:
                simulation.require_own_mesh(obj)
        target = obj or _new_object(title, kind)
        target.procanim.kind, target.procanim.format = kind.name, FORMAT
        try:
            given = _resolved(target, settings)
        except InputError:
            target.procanim.kind = ""
            raise
    target.procanim.order = 1 + max(each.procanim.order for each in simulation.all_simulations())
    update(target, given, _preset_values(target, preset, given))
    adapters.result_of(target).on_added(target)
    if preset:
        target.procanim.stage = preset.stage
        companions = adapters.of(target).add_helpers(target, preset.scene, given) or {}
        shared = {key: value for key, value in given.items() if key not in kind.vertex_groups}
        for companion, own in companions.items():
            add(kind, companion, None, None, preset.settings | own | shared)
    if obj is None:
        adapters.of(target).place(target)
    return target


def _require_free(obj: bpy.types.Object, kind: Kind) -> None:
    simulation.require_editable(obj)
    if simulation.is_simulation(obj):
        present = obj.procanim.kind
        article = "an" if present[0] in "aeiou" else "a"
        what = f"is {article}" if present not in KINDS or KINDS[present].takes_article else "has"
        raise InputError(f"it {what} {present} already. Change its settings instead.")
    adapters.named(kind.name).result.require_carrier(obj, kind.name)


def _new_object(name: str, kind: Kind) -> bpy.types.Object:
    obj = bpy.data.objects.new(name, adapters.named(kind.name).result.new_data(name))
    obj.location = bpy.context.scene.cursor.location
    simulation.active_collection().objects.link(obj)
    return obj
