"""Unit Scale: between Blender's units and metres.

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
_POWERS = dict.fromkeys(("position", "velocity", "radius", "depth"), 1) | {"cell_area": 2}
_POWERS |= dict.fromkeys(("entered", "airborne", "settled", "gone"), 3)


def as_typed(value: float) -> float:
    """The shortest decimal that is this float32: 0.1 as it was typed."""
    return float(str(np.float32(value)))


def scale(scene: bpy.types.Scene) -> float:
    """Metres in one of the scene's units. With no unit system, Blender ignores Unit Scale."""
    settings = scene.unit_settings
    return 1.0 if settings.system == "NONE" else as_typed(settings.scale_length)


def of(obj: bpy.types.Object) -> float:
    """The `scale` of an object's scene."""
    # Finding an object's scene takes as long as the scene has objects.
    scales = set(map(scale, bpy.data.scenes))
    return scales.pop() if len(scales) == 1 else scale(scene_of(obj))


def in_metres(matrices: Any, unit: float) -> np.ndarray:
    """World matrices, (..., 4, 4), that lead to metres. An object's own space stays as it is."""
    return np.asarray(matrices, float) * np.array([[unit], [unit], [unit], [1.0]])


def is_scaled(setting: Setting) -> bool:
    """Whether its property is in Blender's units. Look sizes are plain inputs of the nodes."""
    return setting.unit in ("m", "m/s", "m/s²") and not setting.is_look


def to_stored(obj: bpy.types.Object, setting: Setting, value: Any) -> Any:
    """What a setting's property holds for a value in metres."""
    if not is_scaled(setting):
        return value
    return np.divide(value, of(obj)).tolist()


def from_stored(obj: bpy.types.Object, setting: Setting, value: Any) -> Any:
    """A property's number or vector in metres, as it was typed, and within the setting's limits."""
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
    """`from_stored`, for the samples of a keyed property."""
    if not is_scaled(setting):
        return samples
    low, high = np.array(setting.limits, np.float32).tolist()
    return np.clip(samples * of(obj), low, high)


def stored_limits(setting: Setting) -> tuple[Any, Any]:
    """A property's hard limits, which must leave room for any Unit Scale."""
    low, high = setting.limits
    return (0.0 if low >= 0 else -1e18, 1e18) if is_scaled(setting) else (low, high)


def _clipped(group: bpy.types.PropertyGroup, setting: Setting) -> np.ndarray:
    limits = np.array(to_stored(group.id_data, setting, setting.limits), np.float32)
    return np.array(getattr(group, setting.name), np.float32).clip(*limits)


def is_in_limits(group: bpy.types.PropertyGroup, setting: Setting) -> bool:
    """Blender itself holds the properties that are not scaled to their limits."""
    return not is_scaled(setting) or np.array_equal(
        _clipped(group, setting), getattr(group, setting.name), equal_nan=True
    )


def keep_in_limits(group: bpy.types.PropertyGroup, setting: Setting) -> None:
    """Bring a property that was just assigned back within its setting's limits, in metres."""
    if not is_in_limits(group, setting):
        setattr(group, setting.name, _clipped(group, setting).tolist())


def frame_in_scene(frame: Arrays, unit: float) -> Arrays:
    """A frame of a cache, in the units of the scene that it was baked in."""
    if unit == 1:
        return frame
    return frame | {n: frame[n] / unit**power for n, power in _POWERS.items() if n in frame}


def gravity(scene: bpy.types.Scene) -> tuple[float, ...]:
    """The scene's gravity in m/s².

    Blender leaves the number alone when Unit Scale changes, so that at 0.01 things fall as if a
    hundred times larger. Nobody chose that: a gravity that is still the default is the Earth's.
    """
    if not scene.use_gravity:
        return (0.0, 0.0, 0.0)
    typed = tuple(map(as_typed, scene.gravity))
    return typed if typed == EARTH else tuple(float(f"{x * scale(scene):.7g}") for x in typed)
