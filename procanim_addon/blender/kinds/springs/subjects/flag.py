"""A flag and its pole."""

from __future__ import annotations

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts, solids, surfaces
from . import fabrics

_WIDTH, _HEIGHT, _POLE = 2.4, 1.5, 0.035


def make(obj: bpy.types.Object, _: Values) -> None:
    u, v = parts.uv_grid(31, 49)
    # A first ripple, since a flat flag in line with the wind would catch none of it.
    parts.sheet(obj, u * _WIDTH, 0.04 * u * np.sin(9 * u + 3 * v), (v - 1) * _HEIGHT)
    parts.add_group(obj, parts.PINS, u == 0)
    fabrics.dress(obj, "ensign")
    parts.subdivide(obj, 2)


def furnish(obj: bpy.types.Object, layout: Values) -> None:
    x, _, top = layout["location"]
    paint = surfaces.mottled("Pole", ["#d8d4ca", "#f2efe8"], 3, gloss=0.15)
    shaft = solids.moved(solids.cylinder(_POLE, top + 0.12, 24), (0, 0, top / 2 + 0.06))
    pole = parts.collider(parts.prop(obj, "Pole", paint, shaft), "cylinder")
    gilt = surfaces.mottled("Gilt", ["#d9a43c", "#f6d074"], 9, gloss=0.5)
    fittings = [solids.moved(solids.ball(0.07), (0, 0, top + 0.21))]
    fittings += [solids.lathe([(0.05, top + 0.1), (0.055, top + 0.12), (0.02, top + 0.16)], 16)]
    for z in np.linspace(top - _HEIGHT + 0.02, top - 0.02, 5):
        fittings.append(solids.moved(solids.cylinder(x, 0.018, 16), (0.012, 0, z)))
    trim = parts.prop(obj, "Fittings", gilt, *fittings)
    trim.parent, trim.location = pole, (0, 0, 0)
