"""A castle's paved yard at dusk, with kegs of powder in its middle. The ground is at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import keys, props, solids, surfaces
from ...blender.assets.props import rgba
from ...blender.assets.solids import Solid, box, lathe, moved
from ...blender.base.scenes import scene_of
from ...blender.nodes.builder import Builder, Value
from ...core.base.settings import Values
from . import firelight, lights, ramparts, scenery, skies, terrain

_SKY = [(0, "#f0a060"), (0.1, "#d08c70"), (0.2, "#6c6a94"), (0.33, "#2f4a80"), (0.6, "#14285a")]
#: Where the wall stands, and its height.
_WALL, _PARAPET = 36.0, 4.2
#: Each one's x, y, height and radius. They are low where the flags fly against the sky.
_TOWERS = ((-43, 35, 6, 2.6), (-12, 35, 5.6, 2), (12, 35, 5.6, 2), (42, 35, 6, 2.6))
_KEEP = ((3.5, 62, 9, 2.8), (-1, 60, 12, 1.4), (-5, 64, 8, 2.2))


def build(
    collection: bpy.types.Collection, obj: bpy.types.Object, layout: Values
) -> bpy.types.World:
    paving = scenery.masonry("Flagstones", ["#5c5552", "#80756b", "#1c1a1a"], (0.75, 0.5))
    yard = props.floor(collection, "Yard", 300, paving)
    # The sky then lights birds and flags from below, as the ground would with more bounces.
    yard.scale, yard.visible_diffuse = (2, 2, 1), False
    _castle(collection)
    hills = surfaces.mottled("Hills", ["#262c44", "#3a3c55"], 0.02)
    solids.add(collection, "Hills", hills, terrain.hills(300, 600, 62, 150)).visible_shadow = False
    scenery.fade(hills, lambda _: rgba("#66608a"), -200, 700)
    _kegs(collection, scene_of(obj), layout["charges"][0]["time"])

    def sky(nodes: Builder) -> Value:
        return skies.clear(nodes, _SKY, (-0.6, 1, 0.02), 0.8)

    lights.sun(collection, (-0.8, -0.75, 0.3), (1, 0.74, 0.58), 3.2, 0.02)
    world = skies.cloudy("Dusk", sky, ("#b07f80", "#454a70"), 0.42, "#6a7299")
    firelight.add(collection, obj, world, layout["firelight"])
    return world


def _castle(collection: bpy.types.Collection) -> None:
    ashlar = scenery.masonry("Wall", ["#57504e", "#756a62", "#242124"], (1.1, 0.5), upright=True)
    wall = [box((0, _WALL, _PARAPET / 2), (130, 1.2, _PARAPET))]
    wall.append(box((0, _WALL, _PARAPET - 0.5), (130, 1.6, 0.3)))
    wall += [box((x, _WALL, _PARAPET + 0.4), (1.1, 1.2, 0.8)) for x in np.arange(-64, 65, 1.9)]
    wall += [box((x, _WALL - 0.8, 1.6), (0.8, 1, 3.2)) for x in np.arange(-61, 62, 5.6)]
    solids.add(collection, "Wall", ashlar, *wall)
    towers, roofs, windows = [], [], []
    for x, y, top, radius in (*_TOWERS, *_KEEP):
        towers.append(moved(ramparts.tower(radius, 10, 8), (x, y, top)))
        towers.append(moved(lathe([(radius, 0), (radius - 0.2, top - 0.9)], 20), (x, y, 0)))
        roof = lathe([(0.4, 0.2), (0.22, 0.75), (0.02, 1.6), (0.008, 2)], 20)
        roofs.append(moved(roof, (x, y, top), scale=2.2 * radius))
        for turn, below in ((-20, 2.4), (25, 4.6)):
            slit = box((0, 0.15 - radius, top - below), (0.36, 0.3, 0.95))
            windows.append(moved(slit, (x, y, 0), (0, 0, turn - x)))
    stone = surfaces.mottled("Towers", ["#4f4848", "#80746a"], (1.2, 1.2, 2.5))
    solids.add(collection, "Towers", stone, *towers)
    tiles = surfaces.mottled("Tiles", ["#2c3448", "#4a5570"], (2, 2, 9))
    solids.add(collection, "Roofs", tiles, *roofs)
    for material in (ashlar, stone, tiles):
        scenery.fade(material, lambda _: rgba("#77688a"), 0, 260)
    lit = solids.add(collection, "Windows", props.unlit("Window", (2.2, 0.95, 0.22)), *windows)
    lit.visible_diffuse = False  # A stray ray that found one would be a bright speck.


def _kegs(collection: bpy.types.Collection, scene: bpy.types.Scene, blast: float) -> None:
    """Build the kegs, which vanish just after `blast` seconds, while the fire hides them."""

    def girth(z: float) -> float:
        return 0.46 - 0.33 * z**2

    def stacked(solid: Solid) -> list[Solid]:
        lying = [
            moved(solid, (0.93 * (i - (3 - row) / 2), 0, 0.46 + 0.8 * row), (90, 0, 0))
            for row in range(3)
            for i in range(4 - row)
        ]
        return lying + [moved(solid, (x, y, 0.55)) for x, y in ((-2.3, -0.5), (2.35, -0.3))]

    staves = lathe([(girth(z), z) for z in np.linspace(-0.55, 0.55, 7)], 16)
    hoops = solids.joined(
        lathe([(girth(z) + 0.025, z - 0.04), (girth(z) + 0.025, z + 0.04)], 16)
        for z in (-0.48, -0.2, 0.2, 0.48)
    )
    oak = surfaces.mottled("Oak", ["#7a4524", "#c08a4e"], (7, 1, 2))
    iron = surfaces.mottled("Hoops", ["#1c1a1c", "#3a3434"], 3)
    for name, material, solid in (("Kegs", oak, staves), ("Hoops", iron, hoops)):
        part = solids.add(collection, name, material, *stacked(solid))
        for path in ("hide_render", "hide_viewport"):
            keys.insert(scene, part, path, np.array([0, blast + 0.15]), np.eye(2)[1:], "CONSTANT")
