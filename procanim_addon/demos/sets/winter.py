"""A frosty clearing among spruces, at sundown. The ground is at z = 0."""

from __future__ import annotations

import math

import bpy
import numpy as np
from mathutils import Vector

from ...blender.assets import homestead, props, solids, surfaces
from ...blender.assets.props import rgba, srgb
from ...blender.assets.solids import Solid, lathe, moved
from ...blender.nodes.builder import Builder, Value
from ...blender.nodes.shading import new_material, new_world
from ...core.base.settings import Values
from . import lights, scenery, skies, terrain

_SUN = (-0.75, 0.62, 0.26)
_SKY = [(0.0, "#e9c3b4"), (0.07, "#c9b4c4"), (0.2, "#7f8fb8"), (0.45, "#3f5688")]
_AMBIENT, _SNOW = "#7088bd", (0.86, 0.89, 0.93, 1)


def build(collection: bpy.types.Collection, _: bpy.types.Object, layout: Values) -> bpy.types.World:
    """With `about_chimney`, the hut is scenery too, and its chimney's top is at the origin."""
    random = np.random.default_rng(6)
    ground = new_material("Frost", srgb("#c8d0dc"), _frost)
    needles = new_material("Spruce", srgb("#16261f"), _spruce)
    props.floor(collection, "Ground", 400, ground)
    solids.add(collection, "Hills", ground, moved(terrain.hills(70, 150, 22, 40), turn=(0, 0, -30)))
    solids.add(collection, "Spruces", needles, *_wood(random))
    straw = surfaces.random_per_island("Straw", ["#6b5230", "#a88a52"])
    solids.add(collection, "Grass", straw, *_tufts(random))
    for material in (ground, needles):
        scenery.fade(material, _sky, 6, 75)

    lights.sun(collection, _SUN, (1.0, 0.6, 0.33), 5.0, 0.04)
    amber = (1.0, 0.5, 0.17)
    lights.lamp(collection, "Lantern", homestead.LANTERN - (0, 0.12, 0.2), amber, 70, 0.05, 0.06)
    if layout.get("about_chimney"):
        homestead.build(collection)
        for part in collection.objects:
            part.location -= Vector(homestead.CHIMNEY) * (part.parent is None)
    return new_world("Sundown", _world)


def _sky(nodes: Builder) -> Value:
    return skies.clear(nodes, _SKY, _SUN, 0.7)


def _world(nodes: Builder) -> Value:
    # Matte things are lit by one even colour, which a draft's few samples find without noise.
    matte = nodes.node("ShaderNodeLightPath")["Is Diffuse Ray"]
    seen, even = (nodes.shade("Background", colour) for colour in (_sky(nodes), rgba(_AMBIENT)))
    return nodes.shade("MixShader", matte, seen, even)


def _frost(nodes: Builder) -> Value:
    """Return the colour of old snow, trodden through to the turf in the yard."""
    place = surfaces.object_position(nodes)
    worn = nodes.remap(nodes.vector("LENGTH", place), 3.5, 7.0, 0.55, 0.1)
    options = {"Scale": 1.6, "Detail": 4.0, "Roughness": 0.75, "noise_dimensions": "2D"}
    patches = nodes.math("SUBTRACT", nodes.shade("TexNoise", place, **options), worn)
    colour = nodes.mix("RGBA", nodes.remap(patches, -0.08, 0.1, 0.0, 1.0), rgba("#5a5140"), _SNOW)
    return surfaces.diffuse_gloss(nodes, colour)


def _spruce(nodes: Builder) -> Value:
    """Return the colour of a spruce, with old snow on the boughs."""
    up = props.height(nodes, nodes.node("ShaderNodeNewGeometry")["Normal"])
    clumps = nodes.shade("TexNoise", surfaces.object_position(nodes), Scale=2.2, Detail=2.0)
    laden = nodes.remap(nodes.math("MULTIPLY_ADD", clumps, 1.3, up), 1.15, 1.35, 0.0, 1.0)
    return surfaces.diffuse_gloss(nodes, nodes.mix("RGBA", laden, rgba("#1c3029"), _SNOW))


def _tree(random: np.random.Generator) -> Solid:
    """Return a tree one metre tall: a trunk with whorls of drooping boughs."""
    parts = [lathe([(0.014, 0.0), (0.002, 1.0)], 5)]
    for z in np.linspace(0.14, 0.97, 17):
        for angle in (np.arange(8) + random.uniform(0, 1, 8)) * math.tau / 8:
            reach = (0.27 * (1 - z) + 0.015) * random.uniform(0.7, 1.15)
            outline = [(0, 0, 0.12), (0.6, -0.3, -0.38), (1, 0, -0.45), (0.6, 0.3, -0.38)]
            points = np.array([*outline, (0.6, 0, -0.08)]) * reach
            bough = Solid(points, [(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)])
            parts.append(
                moved(bough, (0, 0, z + random.normal(0, 0.01)), (0, 0, math.degrees(angle)))
            )
    return solids.joined(parts)


def _wood(random: np.random.Generator) -> list[Solid]:
    """Plant a wood behind and to the right of the yard, which leaves the way open for the sun."""
    kinds, trees = [_tree(random) for _ in range(4)], []
    for number in range(90):
        bearing, distance = math.radians(random.uniform(5, 112)), 12.5 + 40 * random.random() ** 1.6
        place = (distance * math.cos(bearing), distance * math.sin(bearing), 0)
        turn = (0, 0, random.uniform(0, 360))
        trees.append(
            moved(kinds[number % 4], place, turn, random.uniform(4.5, 7.5) + distance / 12)
        )
    return trees


def _tufts(random: np.random.Generator) -> list[Solid]:
    """Plant dead grass, which shows the snow's depth."""
    blades: list[Solid] = []
    width = np.array((0.004, -0.003, 0))
    for centre in random.uniform((-6, -6, 0), (7, 5, 0), (150, 3)):
        tall = random.uniform(0.08, 0.3) + 0.25 * (random.random() < 0.15)
        for _ in range(0 if (np.abs(centre - homestead.HUT) < 2.6).all() else 14):
            root = centre + random.normal(0, (0.04, 0.04, 0))
            tip = root + tall * random.normal((0.25, 0, 1), (0.25, 0.25, 0.15))
            blades.append(Solid(np.array([root - width, root + width, tip]), [(0, 1, 2)]))
    return blades
