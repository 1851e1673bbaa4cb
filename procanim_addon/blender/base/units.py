"""Unit Scale: conversion between Blender's units and metres.

Jobs, caches, presets, the API's settings and the playback nodes' world are in metres. Objects are
in Blender's units, and so is a property that Blender shows as a length, a speed or an acceleration,
since it multiplies those by Unit Scale to show them.
"""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...core.base.job import Arrays
from ...core.base.settings import Setting
from .scenes import scene_of

#: In m/s². Blender's default gravity has the same number, and so has ProcAnim's.
EARTH = (0.0, 0.0, -9.81)
#: The power of length in the arrays of a frame that have any.
_POWERS = dict.fromkeys(("position", "velocity", "radius", "depth", "shift", "lift"), 1) | {
    "cell_area": 2
}
_POWERS |= dict.fromkeys(("entered", "airborne", "settled", "gone"), 3) | {"voxel_size": 1}


def as_typed(value: float) -> float:
    """Return the shortest decimal that equals this float32, such as 0.1 for 0.10000000149."""
    return float(str(np.float32(value)))


def scale(scene: bpy.types.Scene) -> float:
    """Return the metres in one of the scene's units. With no unit system, Unit Scale is ignored."""
    settings = scene.unit_settings
    return 1.0 if settings.system == "NONE" else as_typed(settings.scale_length)


def of(obj: bpy.types.Object) -> float:
    """Return the `scale` of an object's scene."""
    # Finding an object's scene takes as long as the scene has objects.
    scales = set(map(scale, bpy.data.scenes))
    return scales.pop() if len(scales) == 1 else scale(scene_of(obj))


def in_metres(matrices: Any, unit: float) -> np.ndarray:
    """Convert world matrices, (..., 4, 4), to give metres. An object's local space is unchanged."""
    return np.asarray(matrices, float) * np.array([[unit], [unit], [unit], [1.0]])


def is_scaled(setting: Setting) -> bool:
    """Return whether a setting's property is in Blender's units. Look sizes stay in metres."""
    return setting.unit in ("m", "m/s", "m/s²") and not setting.is_look


def to_stored(obj: bpy.types.Object, setting: Setting, value: Any) -> Any:
    """Convert a setting's value from metres to what its property stores."""
    if not is_scaled(setting):
        return value
    return np.divide(value, of(obj)).tolist()


def from_stored(obj: bpy.types.Object, setting: Setting, value: Any) -> Any:
    """Convert a property's number or vector to metres, as typed and within the setting's limits."""
    if setting.type == "vector":
        return tuple(_number(obj, setting, part) for part in value)
    return _number(obj, setting, value) if setting.type == "float" else value


def _number(obj: bpy.types.Object, setting: Setting, value: float) -> float:
    typed = as_typed(value)
    if not is_scaled(setting):
        return typed
    (low, high), unit = setting.limits, of(obj)
    return min(max(typed if unit == 1 else float(f"{typed * unit:.7g}"), low), high)


def from_sampled(obj: bpy.types.Object, setting: Setting, samples: np.ndarray) -> np.ndarray:
    """Convert the samples of a keyed property to metres, within the setting's limits."""
    if not is_scaled(setting):
        return samples
    low, high = np.array(setting.limits, np.float32).tolist()
    return np.clip(samples * of(obj), low, high)


def stored_limits(setting: Setting) -> tuple[Any, Any]:
    """Return a property's hard limits, which must leave room for any Unit Scale."""
    low, high = setting.limits
    return (0.0 if low >= 0 else -1e18, 1e18) if is_scaled(setting) else (low, high)


def _clipped(group: bpy.types.PropertyGroup, setting: Setting) -> np.ndarray:
    limits = np.array(to_stored(group.id_data, setting, setting.limits), np.float32)
    return np.array(getattr(group, setting.name), np.float32).clip(*limits)


def is_in_limits(group: bpy.types.PropertyGroup, setting: Setting) -> bool:
    """Return whether a property is within its setting's limits. Blender clamps unscaled ones."""
    return not is_scaled(setting) or np.array_equal(
        _clipped(group, setting), getattr(group, setting.name), equal_nan=True
    )


def keep_in_limits(group: bpy.types.PropertyGroup, setting: Setting) -> None:
    """Clamp a property that was just assigned to its setting's limits, which are in metres."""
    if not is_in_limits(group, setting):
        setattr(group, setting.name, _clipped(group, setting).tolist())


def frame_in_scene(frame: Arrays, unit: float) -> Arrays:
    """Convert a cached frame from metres to the units of the scene that it was baked in."""
    if unit == 1:
        return frame
    return frame | {n: frame[n] / unit**power for n, power in _POWERS.items() if n in frame}


def gravity(scene: bpy.types.Scene) -> tuple[float, ...]:
    """Return the scene's gravity in m/s².

    Blender leaves the number alone when Unit Scale changes, so that at 0.01 things fall as if a
    hundred times larger. Users do not intend that, so a gravity that is still the default is taken
    as the Earth's.
    """
    if not scene.use_gravity:
        return (0.0, 0.0, 0.0)
    typed = tuple(map(as_typed, scene.gravity))
    return typed if typed == EARTH else tuple(float(f"{x * scale(scene):.7g}") for x in typed)
