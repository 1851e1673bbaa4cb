"""A dark gallery with a polished floor, strips of light, and a round dais under the origin."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.props import srgb
from ...blender.assets.solids import box, lathe, moved
from ...blender.nodes.shading import new_material
from ...core.base.settings import Values
from . import lights, skies

_FLOOR = -1.95


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    mirror = new_material(
        "Polish", srgb("#20242e"), lambda n: n.shade("BsdfAnisotropic", (0.16, 0.17, 0.22, 1), 0.06)
    )
    props.floor(collection, "Floor", 40, mirror).location.z = _FLOOR
    slate = surfaces.mottled("Slate", ["#343a4a", "#434a5e"], 1.5)
    steps = [(2.3, 0), (2.3, 0.08), (2.28, 0.1), (1.9, 0.1), (1.9, 0.2), (1.88, 0.22)]
    solids.add(collection, "Dais", slate, moved(lathe(steps, 96), (0, 0, _FLOOR)))
    ring = lathe([(1.905, 0.11), (1.905, 0.135)], 96)
    solids.add(
        collection, "Dais Light", props.unlit("Ring", (0.3, 1.6, 2.6)), moved(ring, (0, 0, _FLOOR))
    )

    fins, strips = [], []
    for index, degrees in enumerate(np.arange(-90, 91, 3.0)):
        spot = (-8 * math.sin(math.radians(degrees)), 8 * math.cos(math.radians(degrees)), _FLOOR)
        fins.append(moved(box((0, 0.3, 4), (0.3, 0.4, 8)), spot, (0, 0, degrees)))
        if index % 6 == 3:
            strips.append(moved(box((0, 0.05, 2.4), (0.035, 0.03, 4.2)), spot, (0, 0, degrees)))
    solids.add(collection, "Fins", slate, *fins)
    solids.add(collection, "Strips", props.unlit("Strip", (0.25, 0.5, 1.3)), *strips)
    lights.lamp(collection, "Key", (-2.5, -3, 4), (1.0, 0.92, 0.85), 1100, 0.1)
    lights.lamp(collection, "Rim", (2.5, 4.5, 1), (0.3, 0.45, 1.0), 500, 0.1)
    obj.visible_shadow = obj.visible_diffuse = False
    return skies.graded("Gallery", [(0, "#090b14"), (1, "#141a2a")])
