"""A keyed lamp that stands in for the light of an explosion's fire.

Cycles finds a glowing volume only by chance, so the real light would speckle a draft.
"""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np

from ...blender.assets import keys
from ...blender.base import compat, units
from ...blender.base.scenes import scene_of
from ...blender.fire.shader_parts import HAS_FIRELIGHT
from ...blender.scene import colliders
from . import lights

_COLOUR, _RADIUS = (1.0, 0.36, 0.09), 1.1
#: How far it wanders, in m, and the frames that it takes.
_FLICKER, _PACE = 1.0, 3.0


def add(
    collection: bpy.types.Collection,
    explosion: bpy.types.Object,
    world: bpy.types.World,
    rows: Sequence[Sequence[float]],
) -> None:
    """Add the keyed light of a fire. Each row is seconds, kilowatts and a position."""
    lights.lamp(collection, "Firelight", (0, 0, 0), _COLOUR, 0, 0)
    lamp, table = collection.objects[-1], np.transpose(rows)
    # It is inside the soot, which must neither glow with it nor hide it. Only colliders do that.
    lamp.data.volume_factor, lamp.visible_volume_scatter = 0, False
    blockers = [collider.obj for collider in colliders.acting_on(explosion)]
    lamp.data.use_shadow = bool(blockers)
    if blockers:
        lamp.data.shadow_soft_size = _RADIUS / units.of(explosion)
        lamp.light_linking.blocker_collection = bpy.data.collections.new("Firelight Blockers")
        for blocker in dict.fromkeys(blockers):
            lamp.light_linking.blocker_collection.objects.link(blocker)
    scene = scene_of(explosion)
    keys.insert(scene, lamp.data, "energy", table[0], 1000 * table[1:2] / units.of(explosion) ** 2)
    keys.insert(scene, lamp, "delta_location", table[0], table[2:])
    for curve in compat.fcurves(lamp):
        flicker = curve.modifiers.new("NOISE")
        flicker.strength, flicker.scale, flicker.phase = _FLICKER, _PACE, 1 + curve.array_index
    world[HAS_FIRELIGHT] = 1.0
