"""A round net of triangles with a fixed rim, and two plungers that shake it."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix

from .....core.base.settings import Values
from ....assets import parts, props, solids, surfaces
from ....assets.props import srgb
from ....nodes.builder import Builder, Value
from ....nodes.shading import new_material, no_light_sampling
from ....scene import simulation
from .. import drawing

_RINGS, _RADIUS = 36, 1.75
_APART, _PERIOD, _STROKE = 0.52, 0.6, 0.11


def make(obj: bpy.types.Object, _: Values) -> None:
    cells, spacing = range(-2 * _RINGS, 2 * _RINGS + 1), _RADIUS / _RINGS
    inside = ((a, b) for a in cells for b in cells if a * a + a * b + b * b < (_RINGS + 0.5) ** 2)
    index = {cell: row for row, cell in enumerate(inside)}
    faces = [
        [index[corner] for corner in corners]
        for a, b in index
        for corners in (((a, b), (a + 1, b), (a, b + 1)), ((a, b), (a + 1, b - 1), (a + 1, b)))
        if all(corner in index for corner in corners)
    ]
    points = np.array([(a + b / 2, b * np.sqrt(0.75), 0) for a, b in index]) * spacing
    radii = np.linalg.norm(points, axis=1)
    held = radii > _RADIUS - spacing / 2
    points[held] *= _RADIUS / radii[held, None]
    obj.data.from_pydata(points.tolist(), [], faces, shade_flat=False)
    if simulation.value_of(obj, simulation.kind_of(obj).setting("material")) is None:
        neon = no_light_sampling(new_material("Glowing Strain", srgb("#28a8f0"), _neon))
        simulation.store_values(obj, {"material": neon})

    glow = props.unlit("Plunger", (2.4, 2.0, 1.5))
    for x in (-_APART, _APART):
        nearest = int(np.linalg.norm(points - (x, 0, 0), axis=1).argmin())
        gripped = np.linalg.norm(points - points[nearest], axis=1) < 1.4 * spacing
        held |= gripped
        plunger = parts.prop(obj, "Plunger", glow, solids.ball(0.07))
        plunger.visible_diffuse = False
        plunger.location = np.add(obj.location, points[nearest])
        _shake(plunger)
        hook = parts.modifier_before(obj, "Hook", "HOOK")
        hook.object = plunger
        hook.vertex_indices_set(np.flatnonzero(gripped).tolist())
        hook.matrix_inverse = Matrix.Translation(-points[nearest])
    parts.add_group(obj, parts.PINS, held)

    steel = surfaces.mottled("Hoop", ["#8a93a8", "#aab2c4"], 3, gloss=0.5)
    turn = np.linspace(0, 2 * np.pi, 97)
    hoop = solids.tube(_RADIUS * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]), 0.025)
    drum = solids.lathe(
        [
            (0.8 * _RADIUS, -0.43),
            (_RADIUS, -0.3),
            (_RADIUS, 0),
            (0.99 * _RADIUS, 0),
            (0.99 * _RADIUS, -0.3),
        ],
        96,
    )
    black = surfaces.mottled("Drum", ["#0c0e18", "#141826"], 2)
    for name, material, solid in (("Hoop", steel, hoop), ("Drum", black, drum)):
        parts.prop(obj, name, material, solid).location = obj.location


def _neon(nodes: Builder) -> Value:
    strain = nodes.node("ShaderNodeAttribute", attribute_name=drawing.STRAIN)
    share = nodes.math(
        "MULTIPLY_ADD", next(s for s in strain.values() if s.type == "VALUE"), 7.0, 0.15
    )
    stops = [
        (0, (0.03, 0.005, 0.2)),
        (0.15, (0.005, 0.05, 0.35)),
        (0.3, (0.01, 0.5, 0.95)),
        (0.55, (1.0, 0.2, 0.6)),
        (0.9, (2.4, 1.1, 0.25)),
    ]
    return nodes.shade("Emission", nodes.ramp(share, stops))


def _shake(plunger: bpy.types.Object) -> None:
    """Key the shaking. It starts after the first frame, so that the net's rest shape is flat."""
    rest = plunger.location.z
    keys = [(0, rest), *((_PERIOD * (n + 1) / 2, rest + _STROKE * (-1) ** n) for n in range(40))]
    parts.key(plunger, "location", 2, keys)
