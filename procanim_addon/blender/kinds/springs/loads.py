"""Suits new cloth and jelly to each other, so that the cloth can bear the jelly.

A fabric's springs are linear, and a jelly as dense as water would stretch them by metres. Only the
object that is being set up is changed.
"""

from __future__ import annotations

import bpy

from ....core.base.settings import Values
from ...base import units
from ...base.scenes import scene_of
from ...scene import simulation

#: In s²/m: the mass that makes cloth sag moderately, over its stiffness and the load's width.
_BEARABLE = 0.005
#: About where the threads of a woven fabric have pulled straight.
_WOVEN_MAX_STRETCH = 0.1


def _met(obj: bpy.types.Object, topology: str) -> list[bpy.types.Object]:
    """Return the other objects of this topology that the object would collide with."""
    return [
        other
        for other in scene_of(obj).objects
        if other != obj
        and simulation.is_kind(other, "springs")
        and simulation.stored(other).together
        and simulation.stored(other).topology == topology
    ]


def bearable_mass(jelly: bpy.types.Object, size: float) -> float:
    """Return the most that a jelly `size` metres wide may weigh for the scene's cloth."""
    cloths = map(simulation.stored, _met(jelly, "cloth"))
    yielding = [cloth.stiffness for cloth in cloths if not (cloth.max_stretch or cloth.tear_strain)]
    return _BEARABLE * size * min(yielding, default=float("inf"))


def limit_for(cloth: bpy.types.Object, fabric: Values) -> Values:
    """Return a Max Stretch for a fabric, if the scene has a jelly that is too heavy for it."""
    for jelly in _met(cloth, "solid") if "stiffness" in fabric else ():
        size = max(jelly.dimensions) * units.of(jelly)
        if simulation.stored(jelly).mass > _BEARABLE * size * fabric["stiffness"]:
            return {"max_stretch": _WOVEN_MAX_STRETCH}
    return {}
