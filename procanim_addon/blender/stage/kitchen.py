"""A giant's worktop in the morning sun, at z = 0."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.settings import Values
from . import props, skies, solids, surfaces
from .solids import box, lathe, moved, tube

_WALL = 3.0


def build(collection: bpy.types.Collection, _obj: bpy.types.Object, _: Values) -> bpy.types.World:
    top = surfaces.planks("Worktop", ["#d2b48c", "#e6d0ac", "#a88a62"], (5.0, 0.55), 0.05)
    props.floor(collection, "Worktop", 14, top)
    glaze = surfaces.piecemeal("Tiles", ["#6fb5ad", "#8ccbc0", "#a5d8cc"], glow=0.1)
    tiles = [
        box((0.9 * (column + row % 2 / 2), _WALL, 0.45 * row + 0.24), (0.875, 0.04, 0.425))
        for row in range(9)
        for column in range(-9, 10)
    ]
    solids.add(collection, "Tiles", glaze, *tiles)
    china = surfaces.piecemeal("China", ["#e9e4d8", "#f2eee4"], glow=0.1)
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
        moved(lathe(bowl, 48), (-1.9, 1.9, 0)),
        moved(solids.joined([lathe(jug, 48), handle]), (2.5, 2.2, 0)),
    ]
    solids.add(collection, "Crockery", china, *crockery)
    peel = surfaces.piecemeal("Peel", ["#f07c12", "#f8981c"], glow=0.12)
    spots = [
        (-2.3, 1.8, 0.62),
        (-1.85, 1.55, 0.63),
        (-1.52, 1.95, 0.62),
        (-1.98, 2.25, 0.62),
        (-1.92, 1.9, 0.98),
        (-0.7, 2.1, 0.25),
        (1.6, 2.0, 0.25),
    ]
    solids.add(collection, "Oranges", peel, *(moved(solids.ball(0.25, 12), spot) for spot in spots))

    # Out of sight, a window's bars throw their shadows across the wall.
    sun = np.array((-0.72, -0.5, 0.62))
    bars = [box((0, y, 0), (0.05, 0.13, 12)) for y in (1.5, 2.9)] + [
        box((0, 4, z), (0.05, 5, 0.13)) for z in (0, 1.7, 3.4)
    ]
    window = solids.add(collection, "Window", china, moved(solids.joined(bars), 9 * sun))
    window.visible_camera = window.visible_glossy = window.visible_transmission = False
    props.sun(collection, tuple(sun), (1.0, 0.92, 0.8), 3.6, 0.025)
    return skies.graded("Morning", [(0, "#8f9098"), (0.5, "#a5adbd"), (1, "#c8d0de")])
