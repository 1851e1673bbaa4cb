"""Curve types on F-curves.

`target` is a data-block or a part of one, such as a pose bone, and `data_path` is as for
`keyframe_insert`. Without an `index`, all of the property's channels are meant; a quaternion's four
always change together. A refusal leaves every channel as it was.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import bpy

from ..blender.curves import channel as channels
from ..blender.curves import convert, keys, live
from ..blender.curves.channel import Channel
from ..core.base.errors import InputError, unknown
from ..core.base.settings import Setting, number
from ..core.curves import polyline
from ..core.curves.chain import CONTINUITIES
from ..core.curves.splines import DENSITY, TENSION, TOLERANCE, TYPES, Style

#: The kind that stands for Blender's own interpolation.
BLENDER = "blender"

_WRAP = Setting("wrap", "bool", False, "")
_INDEX = Setting("index", "int", 0, "", minimum=-1)
_FRAME = number("frame", 0, "", minimum=-1e9)


@dataclass(frozen=True)
class CurveInfo:
    """A channel's curve type and settings, as `curve_info` returns them."""

    kind: str
    tension: float
    period: float | None  # In frames, if it wraps.
    points: bpy.types.FCurve  # Its keys are the control points: the channel, or its companion.
    problem: str  # Why the curve does not follow its points just now, if it does not.


def _editable(target: Any, data_path: str | None, index: int | None) -> list[Channel]:
    found = _channels(target, data_path, index)
    if any(not channel.record and keys.is_marked(channel.curve) for channel in found):
        live.refresh()  # It may have been renamed since the last update.
    return found


def _channels(target: Any, data_path: str | None, index: int | None) -> list[Channel]:
    if isinstance(target, bpy.types.FCurve):
        return [channels.of_curve(target)]
    if isinstance(target, str):
        if target not in bpy.data.objects:
            raise unknown("object", target, bpy.data.objects.keys())
        target = bpy.data.objects[target]
    if not isinstance(target, bpy.types.bpy_struct) or not isinstance(data_path, str):
        raise InputError("Give an animated data-block and the path of a property, or an F-curve.")
    index = -1 if index is None else _INDEX.checked(index)
    return channels.of_property(target, data_path, None if index < 0 else index)


def set_curve(
    target: Any,
    data_path: str | None = None,
    index: int | None = None,
    kind: str | None = "catmull_rom",
    tension: float = 0.5,
    wrap: bool = False,
) -> None:
    """Give channels a curve type. "blender", or None, goes back to the keys and handles they had.

    `wrap` repeats the keys with the period of the scene's frame range as it is now.
    """
    name = str(kind or BLENDER).lower().replace("-", "_")
    if name not in (*TYPES, BLENDER):
        raise unknown("curve type", name, (*TYPES, BLENDER))
    chosen, scene = _editable(target, data_path, index), bpy.context.scene
    if name == BLENDER:
        convert.restore(chosen)
    else:
        period = scene.frame_end - scene.frame_start + 1 if _WRAP.checked(wrap) else None
        convert.set_style(chosen, Style(name, TENSION.checked(tension), period))
    live.watch()


def set_continuity(
    target: Any,
    data_path: str | None = None,
    index: int | None = None,
    *,
    frames: float | Iterable[float],
    continuity: str | int,
) -> None:
    """Make the control points at `frames` "c0" (a corner), "c1", "c2" or "auto"; 0 to 2 will do."""
    name = f"c{continuity}" if isinstance(continuity, int) else str(continuity).lower()
    if name not in CONTINUITIES:
        raise unknown("continuity", name, CONTINUITIES)
    listed = [_FRAME.checked(f) for f in (frames if isinstance(frames, Iterable) else [frames])]
    convert.set_continuity(_editable(target, data_path, index), listed, CONTINUITIES.index(name))


def sample_curve(
    target: Any,
    data_path: str | None = None,
    index: int | None = None,
    density: int | None = None,
    tolerance: float | None = None,
) -> None:
    """Replace typed curves by plain linear keys: `density` a segment, or within `tolerance`."""
    if (density is None) == (tolerance is None):
        raise InputError("Give either a density or a tolerance.")
    if density is None:
        sampler = functools.partial(polyline.to_tolerance, tolerance=TOLERANCE.checked(tolerance))
    else:
        sampler = functools.partial(polyline.by_density, density=DENSITY.checked(density))
    convert.sample_to_keys(_editable(target, data_path, index), sampler)
    live.watch()


def curve_info(target: Any, data_path: str | None = None, index: int = 0) -> CurveInfo | None:
    """Return a channel's curve type, or None if it has Blender's own interpolation."""
    channel = _channels(target, data_path, index)[0]
    style = channel.style
    if style is None:
        return None
    problem = channel.record["problem"]
    return CurveInfo(style.kind, style.tension, style.period, channel.controls_curve, problem)


def refresh_curves() -> None:
    """Rebuild edited curves now. Blender does so by itself at its next update."""
    live.refresh()
