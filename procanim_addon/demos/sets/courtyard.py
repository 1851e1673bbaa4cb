"""A stone basin before a lamplit arcade, at the blue hour. The water is at z = 0."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ...blender.assets import props, solids, surfaces
from ...blender.assets.props import srgb
from ...blender.assets.solids import box, lathe, moved
from ...blender.bake import setup
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, no_light_sampling
from ...blender.scene import colliders, simulation
from ...core.base.settings import Values
from . import lights, scenery, skies

_CENTRE, _GROUND = (2.0, 0, 0), -0.35
_BAY, _WALL = 2.6, 9.0


def build(collection: bpy.types.Collection, obj: bpy.types.Object, _: Values) -> bpy.types.World:
    stone = surfaces.mottled("Stone", ["#8b8579", "#b9b09e"], 3)
    rim = [(3.3, _GROUND), (3.3, -0.25), (3.2, -0.2), (3.2, 0.04), (3.3, 0.08), (3.3, 0.15)]
    rim += [(3.26, 0.18), (2.98, 0.18), (2.94, 0.15), (2.94, -0.2)]
    basin = solids.add(collection, "Basin", stone, moved(lathe(rim, 96), _CENTRE))
    water = scenery.water("Water", "#6f9fb4", (5, 5, 0), 0.16, 0.08)
    pool = solids.add(collection, "Water", water, moved(lathe([(3, -0.1), (3, 0)]), _CENTRE))
    colliders.add(pool, {"shape": "plane", "endless": True, "kill": True})
    _fittings(collection, stone)

    paving = scenery.masonry("Paving", ["#6d6a6b", "#8a837c", "#2c2b2e"], (0.9, 0.6))
    floor = props.floor(collection, "Paving", 60, paving)
    floor.location.z = _GROUND
    walls = _arcade(collection)
    lights.lamp(collection, "Flood", (1.4, -3.4, 2.4), (0.75, 0.88, 1.0), 300, 0.1)
    lights.sun(collection, (0.5, -0.3, 0.7), (0.35, 0.5, 1.0), 0.5, 0.02)
    if simulation.is_kind(obj, "crowd"):
        for solid in (basin, *walls):
            colliders.add(solid, {})
        setup.update(obj, {"ground": floor, "colliders": [basin, *walls]})
        # People fill the square, beyond the flood's reach.
        lights.sun(collection, (-0.75, -0.5, 0.4), (1.0, 0.84, 0.66), 2.0, 0.05)
        lights.sun(collection, (0.9, 0.7, 0.5), (0.5, 0.65, 1.0), 1.6, 0.1)
    else:
        obj.visible_shadow = obj.visible_diffuse = False
    return skies.graded("Blue Hour", [(0, "#5a5f8f"), (0.2, "#2a3d70"), (0.5, "#17254d")])


def _fittings(collection: bpy.types.Collection, stone: bpy.types.Material) -> None:
    brass = surfaces.mottled("Brass", ["#b98a3c", "#e2bd6e"], 9, gloss=0.6)
    spout = [(0.1, -0.45), (0.1, -0.3), (0.065, -0.26), (0.045, -0.04), (0.06, -0.02), (0.06, 0)]
    solids.add(collection, "Nozzle", brass, moved(lathe(spout), (0, 0, 0.4), (0, 19, 0)))
    foot = [(0.3, -0.1), (0.3, 0.07), (0.24, 0.1), (0.2, 0.1)]
    plinths = [moved(lathe(foot), (-0.12, 0, 0))]
    for x, y, top in ((1.9, -0.27, 0.45), (3.1, 0.27, 1.0)):
        post = [(0.3, -0.1), (0.3, 0.08), (0.2, 0.14), (0.15, 0.2), (0.13, top)]
        plinths.append(moved(lathe(post), (x, y, 0)))
    solids.add(collection, "Plinths", stone, *plinths)


def _arcade(collection: bpy.types.Collection) -> list[bpy.types.Object]:
    """Build the arcade, and return what one can walk into.

    Its glow is painted, as a lamp in each arch would make drafts noisy.
    """
    centres = _CENTRE[0] + _BAY * np.arange(-6, 7)
    angles, spring = np.linspace(0, math.pi, 15), 1.9
    walls, trim, pots, shrubs, lanterns = [], [], [], [], []
    for x in centres:
        arch = np.column_stack([x + np.cos(angles), 0 * angles + _WALL, spring + np.sin(angles)])
        top = np.column_stack([arch[:, :2], 0 * angles + 4.2])
        walls.append(solids.Solid(np.vstack([arch, top]), props.grid_faces(2, len(angles))))
        pier = x + _BAY / 2
        walls.append(box((pier, _WALL + 0.25, 1.9), (_BAY - 2, 0.5, 4.6)))
        trim += [solids.tube(arch, 0.07, 4), box((pier, _WALL + 0.2, spring), (0.76, 0.66, 0.14))]
        pot = lathe([(0.2, 0), (0.3, 0.5), (0.34, 0.52), (0.34, 0.58)], 16)
        pots.append(moved(pot, (pier, _WALL - 0.8, _GROUND)))
        cone = [
            (0.42 * math.sin(math.pi * (0.12 + 0.88 * t) ** 0.6), 1.9 * t) for t in angles / math.pi
        ]
        shrubs.append(solids.roughened(moved(lathe(cone, 14), (pier, _WALL - 0.8, 0.2)), 0.07, 0.1))
        lanterns.append(moved(solids.ball(0.1), (x, _WALL + 1, 2.1)))
        trim.append(solids.tube([(x, _WALL + 1, 2.15), (x, _WALL + 1, 3.5)], 0.012, 4))
    trim += [
        box((_CENTRE[0], _WALL, z), (36, depth, 0.16)) for z, depth in ((3.4, 0.2), (4.2, 0.6))
    ]
    walls.append(box((_CENTRE[0], _WALL + 1.3, 3.8), (36, 2.4, 0.3)))
    ashlar = scenery.masonry("Ashlar", ["#8f8478", "#a59a8a", "#4a4540"], (0.6, 0.3), upright=True)
    piers = solids.add(collection, "Arcade", ashlar, *walls)
    solids.add(collection, "Mouldings", surfaces.mottled("Trim", ["#9a9184", "#b5ab9b"], 2), *trim)
    solids.add(collection, "Pots", surfaces.mottled("Clay", ["#8a4a30", "#b06a45"], 4), *pots)
    yews = solids.add(
        collection, "Shrubs", surfaces.mottled("Yew", ["#0c1d12", "#3a5e35"], 14), *shrubs
    )
    bulbs = solids.add(collection, "Lanterns", props.unlit("Lantern", (9, 5, 1.8)), *lanterns)
    bulbs.visible_diffuse = False  # A stray ray that found one would be a white speck.

    def lamplit(nodes: Builder) -> Value:
        x, _, z = nodes.xyz(surfaces.object_position(nodes))
        across = nodes.math("PINGPONG", nodes.math("SUBTRACT", x, _CENTRE[0]), _BAY / 2)
        away = nodes.vector("DISTANCE", nodes.shade("CombineXYZ", across, 0.0, z), (0, 0, 2.1))
        shades = ["#d98a3d", "#8f4c22", "#4d2a1a", "#24171a"]
        return nodes.shade(
            "Emission", surfaces.gradient(nodes, nodes.math("DIVIDE", away, 2.6), shades)
        )

    plaster = no_light_sampling(new_material("Plaster", srgb("#8f4c22"), lamplit))
    solids.add(
        collection, "Back Wall", plaster, box((_CENTRE[0], _WALL + 1.6, 1.7), (36, 0.2, 4.2))
    )
    return [piers, yews]
