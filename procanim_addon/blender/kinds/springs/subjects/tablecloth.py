"""A cloth that is thrown over a table with sharp edges."""

from __future__ import annotations

import itertools

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts, solids, surfaces
from . import fabrics

_TOP, _HEIGHT, _BOARD = (1.25, 0.85), 0.75, 0.035
_CLOTH, _SPACING = (1.85, 1.45), 0.027
#: A turned leg, as (radius, height).
_LEG = [(0.016, 0), (0.024, 0.03), (0.017, 0.06), (0.034, 0.44), (0.022, 0.5), (0.038, 0.54)]
_LEG += [(0.024, 0.58), (0.036, 0.61), (0.036, _HEIGHT - _BOARD)]


def make(obj: bpy.types.Object, _: Values) -> None:
    u, v = parts.uv_grid(*(round(side / _SPACING) + 1 for side in reversed(_CLOTH)))
    # It is arched, so that the air spreads it as it sinks. One that sags slides into a fold.
    slope = 0.5 * (0.47 - u) + 0.08 * np.sin(4 * np.pi * u)
    step = _CLOTH[0] / (u.shape[1] - 1)
    x, z = (np.cumsum(step * part, axis=1) for part in (np.cos(slope), np.sin(slope)))
    y = (v - 0.5) * _CLOTH[1]
    ripples = 0.008 * np.sin(7 * x + 3 * y) * np.sin(6 * y - 2 * x + 1)
    parts.sheet(obj, x - x.mean(), y, z - z.max() - 0.1 * y**2 + ripples)
    fabrics.dress(obj, "cotton")
    parts.subdivide(obj, 1)


def furnish(obj: bpy.types.Object, _: Values) -> None:
    under, inset = _HEIGHT - _BOARD, np.array(_TOP) / 2 - 0.1
    top = solids.box((0, 0, _HEIGHT - _BOARD / 2), (*_TOP, _BOARD))
    apron = solids.box((0, 0, under - 0.04), (*(2 * inset + 0.03), 0.09))
    legs = (
        solids.moved(solids.lathe(_LEG, 16), (*(inset * signs), 0))
        for signs in itertools.product((-1, 1), repeat=2)
    )
    oak = surfaces.mottled("Oak", ["#a9713c", "#d3a066"], (2, 24, 24), gloss=0.15)
    parts.collider(parts.prop(obj, "Table", oak, top, apron, *legs), "mesh")
    parts.ground(obj)
