"""A dark, panelled room with a pool of light on its parquet. The floor is at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.solids import box, moved
from ...core.base.settings import Values
from . import lights, scenery, skies

_WALL, _BAY = 3.0, 1.3


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    boards = scenery.planks("Parquet", ["#4a2c1a", "#7a4c2a", "#1c110a"], (0.9, 0.13), 0.12)
    props.floor(collection, "Parquet", 12, boards).rotation_euler.z = 0.785
    paint = surfaces.mottled("Panelling", ["#245054", "#2a5c60"], 1.2)
    wall = [box((0, _WALL + 0.1, 2.5), (16, 0.2, 5))]
    wall += [
        box((0, _WALL, z), (16, deep, tall))
        for z, deep, tall in ((0.09, 0.07, 0.18), (0.9, 0.09, 0.05), (0.85, 0.05, 0.05))
    ]
    beads = []
    for x in _BAY * np.arange(-5, 6):
        for z, tall in ((0.51, 0.44), (2.2, 2.3)):
            wall.append(moved(solids.frame((_BAY - 0.24, 0.2, tall), 0.035), (x, _WALL + 0.075, z)))
            beads.append(
                moved(solids.frame((_BAY - 0.37, 0.2, tall - 0.13), 0.01), (x, _WALL + 0.09, z))
            )
    solids.add(collection, "Wall", paint, *wall)
    solids.add(
        collection, "Gilding", surfaces.mottled("Gilding", ["#a8803a", "#d8b464"], 8, 0.3), *beads
    )
    lights.spot(collection, "Key", (-3.2, -1.9, 3.2), (0.2, 0.3, 0.7), (1.0, 0.9, 0.76), 1250, 85)
    lights.spot(collection, "Rim", (3.0, 1.6, 3.0), (0, 0, 0.7), (0.6, 0.78, 1.0), 620, 55)
    obj.visible_glossy = False  # Folds that mirror each other would speckle a draft.
    return skies.graded("Salon", [(0, "#262a30"), (1, "#30343c")])
