"""Has metaballs evaluated as they render. A copy cannot be used, as it would join their family."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy


@contextmanager
def refined(objects: Iterable[bpy.types.Object]) -> Iterator[None]:
    """Give the metaballs among some objects their render resolution in the viewport."""
    own = {obj.data for obj in objects if obj.type == "META"}
    before = {each: each.resolution for each in own if each.resolution != each.render_resolution}
    _set_resolutions({each: each.render_resolution for each in before})
    try:
        yield
    finally:
        _set_resolutions(before)


def _set_resolutions(values: dict[bpy.types.MetaBall, float]) -> None:
    if values:
        # A plain assignment would also copy all of its other settings to the rest of its family.
        every = [values.get(each, each.resolution) for each in bpy.data.metaballs]
        bpy.data.metaballs.foreach_set("resolution", every)
    for each in values:
        each.update_tag()
