"""How a simulation's Time Offset and Speed affect when its frames show, and those that read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ..base import compat, dependencies, timeline
from ..base.digests import keys_digest
from ..base.scenes import scene_of
from ..nodes import playback
from . import simulation

#: The playback inputs that retime a bake, with the values at which they do nothing.
NEUTRAL = {"Time Offset": 0.0, "Speed": 1.0}


def _paths(obj: bpy.types.Object) -> list[str]:
    modifier = playback.modifier_of(obj)
    return [playback.input_path(modifier, label) for label in NEUTRAL] if modifier else []


def timing_of(obj: bpy.types.Object) -> list[Any]:
    curves = {c.data_path: c for c in compat.fcurves(obj) if dependencies.plays(c)}
    return [
        keys_digest(curves[path])[2:] if path in curves else obj.path_resolve(path)
        for path in _paths(obj)
    ]


def relative(obj: bpy.types.Object, source: bpy.types.Object) -> list[Any]:
    """Return the source's timing as plain values, or nothing if it makes no difference to `obj`.

    It makes none if `obj` plays with the same timing, because the two then stay in step.
    """
    timing = timing_of(source)
    together = simulation.frame_range(obj)[0] == simulation.frame_range(source)[0]
    if timing in ([], [0, 1]) or (timing == timing_of(obj) and (together or timing[1] == 1)):
        return []
    return timing


def are_in_step(obj: bpy.types.Object, other: bpy.types.Object) -> bool:
    """Return whether two simulations always show the same frame of their bakes."""
    return not (relative(obj, other) or relative(other, obj))


def spans_showing(obj: bpy.types.Object, frames: Iterable[int]) -> list[tuple[int, int]]:
    """Return the first and last frames of the keys between which these frames of its bake show."""
    times, timing = np.array(sorted(frames), int), timing_of(obj)
    if len(times) and timing not in ([], [0, 1]):
        first, last = timeline.span(scene_of(obj))
        wanted, times = times, np.arange(first, last + 1)
        if all(isinstance(value, float) for value in timing):
            shown = playback.frame_shown(obj, first) + timing[1] * (times - first)
        else:
            shown = np.array([playback.frame_shown(obj, time) for time in times.tolist()])
        times = times[np.isin(np.floor(shown + 0.5), wanted)]
    runs = np.split(times, np.flatnonzero(np.diff(times) > 1) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run)]


def fault(source: bpy.types.Object) -> str:
    """Return the end of a sentence if other simulations cannot follow the source's timing."""
    strips = dependencies.nla_strips(source)
    curves = [c for strip in strips for c in compat.action_fcurves(strip.action, strip)]
    if {curve.data_path for curve in curves + dependencies.drivers(source)} & set(_paths(source)):
        return (
            "has a driver or NLA strip on its Time Offset or Speed, "
            "which other simulations cannot follow. Give them plain keys."
        )
    return ""
