"""Finds the force field objects that act on a simulation, and puts them into its job.

The functions are those of `adapters.Adapter`, for any kind with `fields` and `field_weight`.
"""

from __future__ import annotations

import bpy
import numpy as np

from ...core.base.job import Arrays
from ...core.physics import field_layout as layout
from ...core.physics.gas_wind.settings import BLAST_FIELD
from ..base import dependencies, units
from ..base.scenes import scene_of
from ..scene import simulation
from .samples import Channel, Request, Samples

_UNSUPPORTED = {"noise": "Noise Amount", "use_absorption": "Absorption"}
_UNSUPPORTED_OF_GUIDE = {"guide_kink_amplitude": "Kink", "use_guide_path_weight": "Weights"}
#: Blender has several names for one value, and only the name that has the keys is animated.
_ALIASES = {
    "strength": ("linear_drag",),
    "flow": ("inflow",),
    "harmonic_damping": ("quadratic_drag",),
    "size": ("rest_length",),
}


def _animated_names(source: bpy.types.Object) -> set[str]:
    paths = (path for path, _ in dependencies.animated_channels(source))
    return {path.removeprefix("field.") for path in paths if path.startswith("field.")}


def _candidates(obj: bpy.types.Object) -> list[bpy.types.Object]:
    settings = simulation.stored(obj)
    weight = simulation.data_path(obj, simulation.kind_of(obj).settings["field_weight"])
    is_off = simulation.stored_value(obj, "field_weight") == 0
    if is_off and (weight, 0) not in dependencies.animated_channels(obj):
        return []
    pool = settings.fields.all_objects if settings.fields else scene_of(obj).objects
    # A blast field is for Blender's own physics. Simulations get the shock from their gas.
    return [
        source
        for source in pool
        if source.field
        and BLAST_FIELD not in source
        and (source.field.type != "NONE" or "type" in _animated_names(source))
    ]


def _takes_guides(obj: bpy.types.Object) -> bool:
    return "guide" in simulation.kind_of(obj).settings


def _why_no_guide(obj: bpy.types.Object, source: bpy.types.Object) -> str:
    if not _takes_guides(obj):
        return "a Curve Guide carries only particles, flocks, smoke and fire"
    if source.type != "CURVE" or not source.data.splines:
        return "a Curve Guide has to be on a curve"
    return "the simulation has a Guide of its own" if simulation.stored(obj).guide else ""


def _why_ignored(obj: bpy.types.Object, source: bpy.types.Object) -> str:
    """Return why a field does not act, or "". The answer is the same on every frame."""
    field, animated = source.field, _animated_names(source)
    if source == obj:
        return "a field does not act on its own object"
    if field.type == "GUIDE" and "type" not in animated:
        return _why_no_guide(obj, source)
    if field.type in ("FORCE", "HARMONIC") and simulation.is_kind(obj, "snow"):
        return "it would have to squeeze the air that carries the snow"
    for name, choices in layout.MENUS.items():
        menu, choice = field.bl_rna.properties[name], getattr(field, name)
        if name in animated:
            return f"its {menu.name} is animated"
        if not choice:  # Left over from another Type, such as a Line that became a vortex.
            return f"it has no {menu.name} chosen"
        if choice not in choices:
            acting = ("GUIDE", *choices) if name == "type" and _takes_guides(obj) else choices
            *others, last = (menu.enum_items[known].name for known in acting)
            return (
                f"its {menu.name} is {menu.enum_items[choice].name}, "
                f"and only {', '.join(others)} and {last} act"
            )
    if not field.apply_to_location and "apply_to_location" not in animated:
        return "its Affect Location is off"
    return ""


def _names(source: bpy.types.Object) -> list[str]:
    """Return the names of the field properties that fill `layout.VALUES`."""
    names, animated = [*layout.NUMBERS, *layout.SWITCHES], _animated_names(source)
    if source.field.type in ("HARMONIC", "DRAG"):
        names[names.index("flow")] = "harmonic_damping"
    return [next((a for a in _ALIASES.get(name, ()) if a in animated), name) for name in names]


def _acting(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [source for source in _candidates(obj) if not _why_ignored(obj, source)]


def inputs(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [source for source in _acting(obj) if source.field.type != "GUIDE"]


def curve_guides(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the Curve Guide fields that act. They are no forces, and `guide_arrays` reads them."""
    return [source for source in _acting(obj) if source.field.type == "GUIDE"]


def channels(obj: bpy.types.Object) -> list[Channel]:
    return [(source, f"field.{name}") for source in inputs(obj) for name in _names(source)]


def request(obj: bpy.types.Object) -> Request:
    return Request(inputs(obj), channels=channels(obj))


def describe(obj: bpy.types.Object) -> list[list[int]]:
    """Return the choices in each field's menus. Its numbers reach the fingerprint as channels."""
    return [
        [choices.index(getattr(source.field, name)) for name, choices in layout.MENUS.items()]
        for source in inputs(obj)
    ]


def static(obj: bpy.types.Object) -> Arrays:
    choices = describe(obj)
    return {layout.CHOICES: np.array(choices, np.int32)} if choices else {}


def _values(source: bpy.types.Object, samples: Samples, unit: float) -> np.ndarray:
    """Return a field's sampled numbers, with distances in metres.

    Strength and Flow are in newtons at any Unit Scale.
    """
    lengths = ["size", "rest_length", "distance_min", "distance_max"]
    if source.field.falloff_type == "TUBE":  # A cone's are angles.
        lengths += ["radial_min", "radial_max"]
    columns = {name: samples.values[source, f"field.{name}"] for name in _names(source)}
    return np.column_stack([c * unit if name in lengths else c for name, c in columns.items()])


def animated(obj: bpy.types.Object, samples: Samples) -> Arrays:
    sources = inputs(obj)
    if not sources:
        return {}
    poses = [samples.matrices[source][:, :3, [3, 2]].swapaxes(1, 2) for source in sources]
    values = [_values(source, samples, units.of(obj)) for source in sources]
    return {
        layout.POSES: np.stack(poses, axis=1),
        layout.VALUES: np.stack(values, axis=1, dtype=np.float64),
    }


def _has_own_flow(source: bpy.types.Object) -> bool:
    """Return whether a field's Flow is other than none, or the 1 that Blender gives a Wind."""
    return source.field.flow not in (0, 1) or "flow" in _animated_names(source)


def notices(obj: bpy.types.Object, wind_flow: bool = True) -> list[str]:
    """Return a sentence for each field that is ignored, wholly or in part.

    `wind_flow` is whether the kind feels the Flow of a Wind.
    """
    sentences = []
    for source in _candidates(obj):
        lacking = _UNSUPPORTED_OF_GUIDE if source.field.type == "GUIDE" else _UNSUPPORTED
        used = _animated_names(source) | {n for n in lacking if getattr(source.field, n)}
        if reason := _why_ignored(obj, source):
            sentences.append(f"The field '{source.name}' is ignored: {reason}.")
        elif parts := [label for name, label in lacking.items() if name in used]:
            sentences.append(
                f"The field '{source.name}' acts without its {' and '.join(parts)}, "
                "which ProcAnim does not support."
            )
        elif not wind_flow and source.field.type == "WIND" and _has_own_flow(source):
            sentences.append(f"The Flow of the Wind '{source.name}' has no effect here.")
    return sentences
