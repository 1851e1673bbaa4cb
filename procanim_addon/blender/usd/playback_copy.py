"""A temporary copy of a simulation, from which to read what its nodes make of the bake."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import bpy

from ..base.scratch import Helpers
from ..nodes import playback
from ..nodes.playback import FROM_USD, READERS


def playback_copy(
    obj: bpy.types.Object,
    made: Helpers,
    retimed: bool,
    inputs: dict[str, Any],
    kept: Container[str] = (),
) -> bpy.types.Object:
    """Return a copy of `obj` that has only the playback modifier, with these inputs.

    It shows every point of the cache, whatever Thin Viewport and Play from USD say. Unless
    `retimed`, its frames are those of the bake. Modifiers whose names are `kept` stay too.
    """
    copy = made.link(obj.copy())
    copy.procanim.kind, copy.hide_viewport = "", False  # No handler is to take it for a duplicate.
    modifier = playback.require_modifier(copy)
    for other in [other for other in copy.modifiers if other != modifier]:
        if other.name in kept:
            other.show_viewport = True
        else:
            copy.modifiers.remove(other)
    modifier.show_viewport = True
    fixed: dict[str, Any] = (
        {"Thin Viewport": False} if playback.has_input(modifier, "Thin Viewport") else {}
    )
    fixed |= inputs
    fixed |= {} if retimed else {"Time Offset": 0.0, "Speed": 1.0}
    fixed |= {READERS: None, FROM_USD: False} if playback.has_input(modifier, READERS) else {}
    playback.set_inputs(modifier, fixed)
    for label in fixed if copy.animation_data else ():
        if isinstance(fixed[label], float | bool):  # A driver has the last word over any keys.
            path = playback.input_path(modifier, label)
            playback.drive(copy, path, copy, repr(float(fixed[label])), {})
    return copy
