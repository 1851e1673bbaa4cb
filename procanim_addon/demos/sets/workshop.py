"""A cut-off saw in a dark workshop. Its wheel meets the steel at the origin."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.solids import box, cylinder, lathe, moved, tube
from ...blender.scene import colliders
from ...core.base.settings import Values
from . import lights, scenery, skies

_FLOOR, _WALL = -0.62, 2.2


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    concrete = scenery.masonry("Concrete", ["#66625e", "#75706a", "#1d1c1b"], (1.6, 1.3))
    floor = props.floor(collection, "Floor", 20, concrete)
    floor.location.z = _FLOOR
    bounce = {"restitution": 0.55, "friction": 0.12}
    colliders.add(floor, {"shape": "plane", "endless": True} | bounce)
    steel = surfaces.mottled("Steel", ["#55585e", "#8d9096"], (3, 30, 30), gloss=0.6)
    _saw(collection, steel)
    _room(collection, steel)

    paint = surfaces.mottled("Drum", ["#4a2c1c", "#1f5163", "#28627a"], 5, gloss=0.25)
    hoops = [
        (r, z + dz) for z in (0.29, 0.59) for r, dz in ((0.29, -0.03), (0.305, 0), (0.29, 0.03))
    ]
    shape = [(0.3, 0), (0.3, 0.02), (0.29, 0.03), *hoops, (0.29, 0.85), (0.3, 0.86), (0.3, 0.88)]
    for place in ((3.05, 0.55), (3.3, 1.4), (-1.3, 1.6)):
        drum = solids.add(collection, "Drum", paint, lathe([*shape, (0.28, 0.88), (0.28, 0.86)]))
        drum.location = (*place, _FLOOR)
        colliders.add(drum, {"shape": "cylinder"} | bounce)

    orange = (1.0, 0.42, 0.1)
    lights.lamp(collection, "Cut", (0.24, -0.13, -0.05), orange, 26, 0.01, flicker=0.25)
    lights.lamp(collection, "Landing", (1.45, 0, _FLOOR + 0.3), orange, 26, 0.02, flicker=0.15)
    lights.lamp(collection, "Window", (1.9, _WALL - 1.1, 1.9), (0.3, 0.55, 1.0), 45, 0.05)
    lights.lamp(collection, "Door", (-2.2, -1.6, 1.4), (0.35, 0.6, 1.0), 70, 0.05)
    obj.visible_shadow = obj.visible_diffuse = obj.visible_glossy = False
    return skies.graded("Workshop", [(0, "#0d1219"), (1, "#141c28")])


def _saw(collection: bpy.types.Collection, steel: bpy.types.Material) -> None:
    hub, flat = np.array((0.03, 0, 0.19)), (90, 0, 0)
    grit = surfaces.mottled("Wheel", ["#35302e", "#57504b"], 60)
    solids.add(collection, "Wheel", grit, moved(cylinder(0.19, 0.006), hub, flat))
    sweep = np.linspace(-0.1, math.pi + 0.25, 25)
    rim = np.column_stack([np.cos(sweep), 0 * sweep, np.sin(sweep)])
    section = ((0.07, -0.025), (0.195, -0.025), (0.21, -0.012), (0.21, 0.025), (0.07, 0.025))
    guard = np.vstack([hub + radius * rim + (0, y, 0) for radius, y in section])
    red = surfaces.mottled("Enamel", ["#8f1f14", "#c23a1e"], 12, gloss=0.25)
    body = [solids.Solid(guard, props.grid_faces(len(section), len(sweep)))]
    body += [moved(cylinder(0.075, 0.24), (-0.02, 0.15, 0.21), flat)]
    body += [tube([(0.03, 0.07, 0.19), (-0.3, 0.07, 0.14), (-0.42, 0.07, -0.1)], 0.035)]
    body += [box((-0.24, 0.03, -0.115), (0.5, 0.34, 0.05))]
    solids.add(collection, "Saw", red, *body)

    grip = [
        hub + step
        for step in ((0, 0.07, 0.1), (0.1, 0.07, 0.27), (0.2, 0.07, 0.33), (0.33, 0.07, 0.35))
    ]
    parts = [moved(cylinder(0.045, 0.03), hub, flat), moved(cylinder(0.014, 0.07, 6), hub, flat)]
    parts += [
        tube(grip, [0.014, 0.014, 0.02, 0.02]),
        tube([(-0.03, -0.5, -0.045), (-0.03, 1.3, -0.045)], 0.045, 20),
    ]
    parts += [box((-0.45, 0.2, -0.16), (0.95, 0.9, 0.04))]
    for x in (-0.86, -0.05):
        parts += [box((x, y, -0.4), (0.05, 0.05, 0.45)) for y in (-0.2, 0.6)]
        parts += [box((x, 0.2, -0.48), (0.03, 0.8, 0.03))]
    solids.add(collection, "Bench", steel, *parts)


def _room(collection: bpy.types.Collection, steel: bpy.types.Material) -> None:
    brick = scenery.masonry("Brick", ["#6e4434", "#4d342c", "#55504a"], (0.24, 0.08), upright=True)
    solids.add(collection, "Wall", brick, box((1, _WALL + 0.1, 1.4), (16, 0.2, 4.2)))
    panes = [
        box((1.1 + 0.3 * column, _WALL - 0.01, 0.5 + 0.36 * row), (0.27, 0.01, 0.33))
        for column in range(5)
        for row in range(4)
    ]
    glass = surfaces.random_per_island("Panes", ["#1c3552", "#3a6690"], glow=0.9)
    solids.add(collection, "Window", glass, *panes)
    parts = [box((1.7, _WALL, 1.04), (1.58, 0.02, 1.52)), box((1.7, _WALL, 0.27), (1.7, 0.2, 0.05))]
    parts += [tube([(-7, _WALL - 0.06, z), (9, _WALL - 0.06, z)], 0.025) for z in (-0.2, -0.1)]
    for index, x in enumerate(np.linspace(-0.4, 0.35, 6)):
        lean = 0.13 * math.sin(5 * index)
        ends = [(x, _WALL - 0.45, _FLOOR), (x + lean, _WALL - 0.04, 1.2 + 3 * lean)]
        parts.append(tube(ends, 0.018 + 0.008 * (index % 3)))
    solids.add(collection, "Stock", steel, *parts)
