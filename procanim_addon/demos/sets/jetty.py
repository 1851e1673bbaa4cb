"""A wooden jetty on a sunny bay. Its deck is at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.props import rgba
from ...blender.assets.solids import Solid, box, lathe, moved, tube
from ...core.base.settings import Values
from . import lights, scenery, skies, terrain

_SUN = (-0.7, -0.62, 0.36)
_SKY = [(0, "#f6dfc0"), (0.06, "#cfdcdc"), (0.2, "#7fb2d8"), (0.55, "#3a72b8")]
_SEA = -0.8


def build(collection: bpy.types.Collection, _obj: bpy.types.Object, _: Values) -> bpy.types.World:
    random = np.random.default_rng(6)
    timber = surfaces.mottled("Deck", ["#5f4c3a", "#96805f", "#b5a488"], (9, 0.7, 9))
    boards = [
        box((x, -1.5 + random.uniform(-0.04, 0.04), -0.03), (0.2, 6, 0.06))
        for x in np.arange(-9, 9, 0.22)
    ]
    solids.add(collection, "Deck", timber, *boards, box((0, -1.6, -0.2), (18, 5.9, 0.2)))
    tarred = surfaces.mottled("Piles", ["#3a2c22", "#77624a"], (12, 12, 1))
    pile = lathe([(0.13, _SEA), (0.13, 0.52), (0.1, 0.56)], 16)
    solids.add(
        collection,
        "Piles",
        tarred,
        *(moved(pile, (x, 1.6, random.uniform(-0.1, 0.05))) for x in np.arange(-7.7, 9, 2.2)),
    )
    staves = [(0.25 + 0.07 * np.sin(np.pi * t), 0.8 * t) for t in np.linspace(0, 1, 9)]
    hoops = [
        lathe([(radius + 0.008, z - 0.02), (radius + 0.008, z + 0.02)])
        for radius, z in (staves[i] for i in (1, 3, 5, 7))
    ]
    oak = surfaces.mottled("Barrels", ["#5c3a20", "#a8763f"], (16, 16, 0.4))
    iron = surfaces.mottled("Hoops", ["#24262a", "#44403c"], 9)
    for spot in ((-2.75, 1.1, 0), (-3.4, 0.8, 0)):
        solids.add(collection, "Barrel", oak, moved(lathe(staves), spot))
        solids.add(collection, "Hoops", iron, moved(solids.joined(hoops), spot))
    sea = scenery.water("Sea", "#79b4c4", (0.9, 2.6, 0), 0.42, 0.03)
    props.floor(collection, "Sea", 900, sea).location.z = _SEA
    shore = surfaces.mottled("Shore", ["#35502f", "#77794c"], 0.06)
    solids.add(collection, "Headland", shore, terrain.hills(260, 520, 26, 120)).location.z = (
        _SEA - 7
    )
    scenery.fade(shore, lambda _: rgba("#b5c6d4"), -100, 650)
    hulls, sails = zip(
        *(_boat(*spot) for spot in ((17, 42, 20), (-17, 70, -25), (30, 130, 10))), strict=True
    )
    solids.add(
        collection, "Hulls", surfaces.random_per_island("Hulls", ["#8f2a22", "#1f3f66"]), *hulls
    )
    solids.add(
        collection,
        "Sails",
        surfaces.random_per_island("Sails", ["#f2ead8", "#fff8ea"], 0.2),
        *sails,
    )
    lights.sun(collection, _SUN, (1.0, 0.86, 0.66), 4.6, 0.02)
    return skies.cloudy(
        "Bay", lambda n: skies.clear(n, _SKY, _SUN, 1), ["#fff4e4", "#c9c6d4"], 0.44, "#7f8ca0"
    )


def _boat(x: float, y: float, heading: float) -> tuple[Solid, Solid]:
    along = np.linspace(-1, 1, 9)
    hull = tube(np.column_stack([2.4 * along, 0 * along, 0.25 * along**2]), 0.55 - 0.45 * along**4)
    corners = [
        (0.3, 0, 0.9),
        (0.3, 0, 6.2),
        (-2.2, 0.4, 1),
        (0.45, 0, 5.4),
        (0.6, 0.3, 0.8),
        (2.3, 0, 0.6),
    ]
    rig = solids.joined(
        [
            Solid(np.array(corners), [(0, 1, 2), (3, 4, 5)]),
            tube([(0.36, 0, 0), (0.36, 0, 6.4)], 0.04),
        ]
    )
    return moved(hull, (x, y, _SEA), (0, 0, heading)), moved(rig, (x, y, _SEA), (0, 0, heading))
