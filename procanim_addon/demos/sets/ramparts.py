"""The top of a castle's tower, high over mountains. Its floor is at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.props import rgba
from ...blender.assets.solids import Solid, box, lathe, moved
from ...core.base.settings import Values
from . import lights, scenery, skies, terrain

_SUN = (-0.85, -0.36, 0.3)
_SKY = [(0, "#d5e0e6"), (0.08, "#a9c8e6"), (0.25, "#5f9ad8"), (0.6, "#2c62b4")]


def build(collection: bpy.types.Collection, _obj: bpy.types.Object, _: Values) -> bpy.types.World:
    stone = surfaces.mottled("Sandstone", ["#7d705e", "#b3a184", "#cdbd9e"], 3.5)
    solids.add(collection, "Tower", stone, tower(1.7, 10, 12))
    far_stone = surfaces.mottled("Far Sandstone", ["#8d806c", "#c3b194"], 1.5)
    tiles = surfaces.mottled("Tiles", ["#8f3f2a", "#b8623c"], (2, 2, 9))
    for x, y, top, radius in ((-7.6, 26, 0.4, 1.6), (-6.4, 36, -2.4, 1.6), (14, 30, -1.6, 2.0)):
        solids.add(collection, "Turret", far_stone, moved(tower(radius, 12, 14), (x, y, top)))
        roof = lathe([(0.95 * radius, 0.5), (0.5 * radius, 2.0), (0.06, 4.6), (0.02, 5.6)], 24)
        solids.add(collection, "Roof", tiles, moved(roof, (x, y, top)))
    rock = surfaces.mottled("Mountains", ["#2c4a34", "#4f6a44", "#7d7f6c"], 0.03)
    for near, far, tall, size in ((120, 260, 42, 70), (280, 700, 95, 130)):
        solids.add(
            collection, "Mountains", rock, terrain.hills(near, far, tall, size)
        ).location.z = -42
    props.floor(collection, "Valley", 900, rock).location.z = -41
    for part in collection.objects:
        part.visible_diffuse = part.data.materials[0] != rock
    scenery.fade(rock, lambda _: rgba("#a9c4e0"), -120, 720)
    lights.sun(collection, _SUN, (1.0, 0.92, 0.78), 5.6, 0.02)
    return skies.cloudy(
        "Fair", lambda n: skies.clear(n, _SKY, _SUN, 0), ["#fffaf2", "#c3cddf"], 0.47, "#6f7b94"
    )


def tower(radius: float, merlons: int, courses: int) -> Solid:
    """Build a tower block by block, as a brick texture would not go round it."""
    random, count = np.random.default_rng(2), 3 * merlons
    blocks = [lathe([(radius - 0.12, 0.5 - 0.25 * courses), (radius - 0.12, 0)])]
    for course in range(courses):
        for index in range(count):
            if course < 2 and index % 3 == 2:
                continue
            out = radius - 0.12 - 0.1 * (course > 4) + random.uniform(0, 0.025)
            block = box((out, 0, 0.9 - 0.25 * course), (0.3, 6.2 * radius / count, 0.238))
            blocks.append(
                moved(
                    block,
                    turn=(0, 0, 360 / count * (index + 0.5 * (course > 1) * (course % 2 == 0))),
                )
            )
    return solids.joined(blocks)
