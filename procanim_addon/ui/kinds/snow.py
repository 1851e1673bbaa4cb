"""What Add Snow does with a selection."""

from __future__ import annotations

import bpy
import numpy as np

from ... import api
from ...blender.base import units
from ...blender.base.placement import world_bounds
from ...blender.sampling import gas_domain
from ...blender.scene import colliders

KIND = "snow"
#: The defaults suit a box of this height. In a lower one they would bury what is in it.
_USUAL_HEIGHT = 4.0
_SCALED = ("time_lapse", "flake_size", "dusting")


def candidates(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The objects that Add Snow would let it snow on."""
    solids = list(filter(colliders.counts_as_member, context.selected_objects))
    return [obj for obj in solids if obj.type != "CURVE" or world_bounds([obj])]


def add_over(solids: list[bpy.types.Object], context: bpy.types.Context) -> bpy.types.Object:
    """Gentle snow in a box that stands round them. They become colliders."""
    bounds = world_bounds(solids)
    if bounds is None:
        raise api.InputError("What is selected has no faces to snow on. Select a mesh, or nothing.")
    low, high = bounds
    width, depth, height = ((high - low) * units.scale(context.scene)).tolist()
    room = max(height / 2, max(width, depth) / 8, 0.01)
    size = np.array([width + 2 * room, depth + 2 * room, height + room])
    snow = api.add(KIND)
    snow.data.clear_geometry()
    gas_domain.give_box(snow, size.tolist())
    snow.location = (*(low + high)[:2] / 2, low[2])
    shrink, usual = min(size[2] / _USUAL_HEIGHT, 1), api.settings(snow)
    api.update(snow, **{name: float(f"{usual[name] * shrink:.2g}") for name in _SCALED})
    present = api.colliders(context.scene)
    for obj in (obj for obj in solids if obj not in present):
        api.add_collider(obj)
    return snow
