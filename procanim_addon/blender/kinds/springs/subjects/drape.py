"""A square of cloth above a globe on a stand."""

from __future__ import annotations

import bpy
import numpy as np

from .....core.base.settings import Values
from ....assets import parts, solids, surfaces
from . import fabrics

_RADIUS = 0.33


def make(obj: bpy.types.Object, layout: Values) -> None:
    u, v = parts.uv_grid(layout["points"], layout["points"])
    x, y = (u - 0.5) * layout["size"], (v - 0.5) * layout["size"]
    # A sheet that is dead flat and central would fall into four equal folds.
    parts.sheet(obj, x, y, 0.006 * np.sin(7 * x + 3 * y) * np.sin(6 * y - 2 * x + 1))
    fabrics.dress(obj, layout["fabric"])
    parts.subdivide(obj, 1, layout.get("solidify", 0))


def furnish(obj: bpy.types.Object, layout: Values) -> None:
    height = layout["height"]
    marble = surfaces.mottled("Marble", ["#bdb6aa", "#efe9dd"], 6, gloss=0.15)
    globe = parts.collider(parts.prop(obj, "Globe", marble, solids.ball(_RADIUS, 24)), "sphere")
    globe.location.z += height
    brass = surfaces.mottled("Brass", ["#b98a3c", "#e2bd6e"], 9, gloss=0.6)
    stem = parts.prop(
        obj, "Stem", brass, solids.moved(solids.cylinder(0.04, height), (0, 0, height / 2))
    )
    foot = parts.prop(obj, "Foot", brass, solids.moved(solids.cylinder(0.2, 0.04), (0, 0, 0.02)))
    for part in (stem, foot):
        parts.collider(part, "cylinder")
    parts.ground(obj)
    if "turn" in layout:
        parts.key(globe, "rotation_euler", 2, [(at, np.radians(by)) for at, by in layout["turn"]])
