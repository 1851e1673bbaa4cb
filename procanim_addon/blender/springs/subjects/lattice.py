"""A round net of triangles with a fixed rim, and two plungers that shake it."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix

from ....core.settings import Values
from ...stage import props, solids, surfaces
from . import parts

_RINGS, _RADIUS = 30, 1.75
_APART, _PERIOD, _STROKE = 0.52, 0.75, 0.13


def make(obj: bpy.types.Object, _: Values) -> None:
    cells = range(-_RINGS, _RINGS + 1)
    index = {
        cell: row
        for row, cell in enumerate((a, b) for a in cells for b in cells if abs(a + b) <= _RINGS)
    }
    faces = [
        [index[corner] for corner in corners]
        for a, b in index
        for corners in (((a, b), (a + 1, b), (a, b + 1)), ((a, b), (a + 1, b - 1), (a + 1, b)))
        if all(corner in index for corner in corners)
    ]
    a, b = np.array(list(index)).T
    points = np.column_stack([a + b / 2, b * np.sqrt(0.75), 0 * a])
    # Each hexagonal ring is pushed out to a circle.
    ring = np.abs([a, b, a + b]).max(axis=0)
    points *= (_RADIUS / _RINGS * ring / np.maximum(np.linalg.norm(points, axis=1), 1))[:, None]
    obj.data.from_pydata(points.tolist(), [], faces, shade_flat=False)

    held = ring == _RINGS
    chrome = props.unlit("Plunger", (2.4, 2.0, 1.5))
    for x in (-_APART, _APART):
        nearest = int(np.linalg.norm(points - (x, 0, 0), axis=1).argmin())
        gripped = np.linalg.norm(points - points[nearest], axis=1) < 1.4 * _RADIUS / _RINGS
        held |= gripped
        plunger = parts.prop(obj, "Plunger", chrome, solids.ball(0.07))
        plunger.location = np.add(obj.location, points[nearest])
        _shake(plunger)
        hook = parts.ahead(obj, "Hook", "HOOK")
        hook.object = plunger
        hook.vertex_indices_set(np.flatnonzero(gripped).tolist())
        hook.matrix_inverse = Matrix.Translation(-points[nearest])
    parts.add_group(obj, parts.PINS, held)

    steel = surfaces.mottled("Hoop", ["#8a93a8", "#aab2c4"], 3, gloss=0.5)
    turn = np.linspace(0, 2 * np.pi, 97)
    hoop = solids.tube(_RADIUS * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]), 0.025)
    parts.prop(obj, "Hoop", steel, hoop).location = obj.location


def _shake(plunger: bpy.types.Object) -> None:
    """Still until the first frame, so that the net's rest shape is flat."""
    rest = plunger.location.z
    keys = [(0, rest), *((_PERIOD * (n + 1) / 2, rest + _STROKE * (-1) ** n) for n in range(40))]
    parts.key(plunger, "location", 2, keys)
