"""A giant's worktop in the morning sun, at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.solids import box, lathe, moved, tube
from ...core.base.settings import Values
from . import lights, scenery, skies

_WALL = 3.0


def build(collection: bpy.types.Collection, _obj: bpy.types.Object, _: Values) -> bpy.types.World:
    top = scenery.planks("Worktop", ["#d2b48c", "#e6d0ac", "#a88a62"], (5.0, 0.55), 0)
    props.floor(collection, "Worktop", 14, top)
    glaze = surfaces.random_per_island("Tiles", ["#6fb5ad", "#8ccbc0", "#a5d8cc"], glow=0.1)
    tiles = [
        box((0.9 * (column + row % 2 / 2), _WALL, 0.45 * row + 0.24), (0.875, 0.04, 0.425))
        for row in range(9)
        for column in range(-9, 10)
    ]
    solids.add(collection, "Tiles", glaze, *tiles)
    china = surfaces.random_per_island("China", ["#e9e4d8", "#f2eee4"], glow=0.1)
    solids.add(collection, "Grout", china, box((0, _WALL + 0.06, 2), (18, 0.1, 4.2)))

    bowl = [
        (0.35, 0),
        (0.36, 0.06),
        (0.6, 0.17),
        (0.8, 0.38),
        (0.88, 0.62),
        (0.84, 0.62),
        (0.7, 0.4),
    ]
    jug = [
        (0.36, 0),
        (0.46, 0.15),
        (0.5, 0.45),
        (0.43, 0.8),
        (0.31, 1.1),
        (0.3, 1.25),
        (0.37, 1.45),
        (0.34, 1.45),
    ]
    turn = np.linspace(-1.7, 1.9, 12)
    handle = tube(
        np.column_stack([0.44 + 0.32 * np.cos(turn), 0 * turn, 0.86 + 0.36 * np.sin(turn)]), 0.045
    )
    crockery = [
        moved(lathe(_rounded(bowl), 48), (-1.9, 1.9, 0)),
        moved(solids.joined([lathe(_rounded(jug), 48), handle]), (1.3, 2.3, 0)),
    ]
    solids.add(collection, "Crockery", china, *crockery)
    peel = surfaces.random_per_island("Peel", ["#f07c12", "#f8981c"], glow=0.12)
    spots = [
        (-2.3, 1.8, 0.62),
        (-1.85, 1.55, 0.63),
        (-1.52, 1.95, 0.62),
        (-1.98, 2.25, 0.62),
        (-1.92, 1.9, 0.98),
        (-2.5, 0.7, 0.25),
    ]
    solids.add(collection, "Oranges", peel, *(moved(solids.ball(0.25, 12), spot) for spot in spots))

    # Out of sight, a window's bars throw their shadows across the wall.
    sun = np.array((-0.72, -0.5, 0.62))
    bars = [box((0, y, 0), (0.05, 0.13, 12)) for y in (1.5, 2.9)] + [
        box((0, 4, z), (0.05, 5, 0.13)) for z in (0, 1.7, 3.4)
    ]
    window = solids.add(collection, "Window", china, moved(solids.joined(bars), 9 * sun))
    window.visible_camera = window.visible_glossy = window.visible_transmission = False
    # Its panes, and another's opposite, are there to be mirrored in whatever is wet.
    panes = [box((0, y, z), (0.01, 2.3, 2.3)) for y in (-1.3, 1.3) for z in (-1.3, 1.3)]
    views = [
        moved(solids.joined(panes), spot, turn)
        for spot, turn in (
            ((-6.5, -4, 3.5), (0, 15, 30)),
            ((7, -3, 3), (0, -10, -20)),
            ((-1, 0.5, 8), (0, 90, 0)),
        )
    ]
    daylight = solids.add(collection, "Daylight", props.unlit("Daylight", (4, 4, 4)), *views)
    daylight.visible_camera = daylight.visible_diffuse = daylight.visible_shadow = False
    daylight.visible_transmission = False
    for part in collection.objects:
        # The wall's own shade would be found by few rays, and so be grainy.
        part.visible_diffuse &= part.name.split(".")[0] not in ("Tiles", "Grout", "Window")
    lights.sun(collection, tuple(sun), (1.0, 0.92, 0.8), 3.6, 0.025)
    return skies.graded("Morning", [(0, "#8a909c"), (1, "#989fae")])


def _rounded(profile: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Return the outline with its corners cut twice, by Chaikin's rule."""
    points = np.array(profile)
    for _ in range(2):
        cuts = np.stack([3 * points[:-1] + points[1:], points[:-1] + 3 * points[1:]], axis=1) / 4
        points = np.vstack([points[:1], cuts.reshape(-1, 2), points[-1:]])
    return [(radius, z) for radius, z in points]
