"""The sizes and positions that suit an explosion's box."""

from __future__ import annotations

import bpy
from mathutils import Vector

from ....core.base.settings import Values
from ...base import units
from ...fire.domain import to_world
from ...scene import simulation

#: A charge's radius as a share of its fireball's width, and that as a share of the domain's.
_RADIUS, _FIREBALL = 1 / 8, 3 / 8


def default_radius(obj: bpy.types.Object) -> float:
    """Return a new charge's radius, in Blender's units."""
    return _RADIUS * simulation.stored(obj).size


def default_location(obj: bpy.types.Object) -> Vector:
    """Return a new charge's position: low in the middle, so that the fireball can rise."""
    return to_world(obj) @ Vector((0, 0, 0.15))


def suggest(obj: bpy.types.Object, settings: Values) -> Values:
    """Return a smaller `size` if the fireball would fill the box."""
    width = max(map(abs, to_world(obj).to_scale()[:2])) * units.of(obj)
    too_small = 0.01 < width < settings["size"] / (2 * _FIREBALL)
    return {"size": round(_FIREBALL * width, 4)} if too_small else {}
